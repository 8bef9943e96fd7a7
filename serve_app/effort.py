"""What a request will cost, judged before any work is done. A `generate` with the default settings costs about 1."""

from outfit.core.errors import OutfitError
from outfit.core.rules import SlotRules
from outfit.core.slots import SLOTS
from outfit.model.model import Model
from outfit.requests import (
    Filters,
    GenerateRequest,
    Not,
    PageRequest,
    QueueRequest,
    RecommendRequest,
    ReplaceRequest,
    Request,
)

MOST_ORDINARY_EFFORT = 3
MOST_MODERATE_EFFORT = 30
MOST_EFFORT = 2_500

USUAL = GenerateRequest()
# How many of each make one unit of effort.
LISTED_IDS = 10_000
WISHED_ITEMS = 500
FILTERED_ITEMS = 500_000
STEERED_ITEMS = 50_000


def effort(model: Model, request: Request) -> float:
    if isinstance(request, QueueRequest):
        return MOST_MODERATE_EFFORT
    if isinstance(request, PageRequest):
        return request.n / USUAL.n + len(request.size) * len(model.catalog) / FILTERED_ITEMS
    if not isinstance(request, Filters):
        return 1
    search = _search_effort(model.recipe.rules, request)
    if search > MOST_EFFORT:
        raise OutfitError(
            f"This search is {search:,.0f} times the usual one, and the limit is {MOST_EFFORT:,}. "
            "Lower n or beam_width, or give rules with fewer cores or items."
        )
    listed = len(request.exclude) + len(getattr(request, "candidates", None) or [])
    filters = (wanted.values if isinstance(wanted, Not) else wanted for wanted in request.where.values())
    listed += sum(len(wanted) for wanted in filters if isinstance(wanted, list))
    scans = (len(request.where) + len(request.size)) / FILTERED_ITEMS + bool(
        getattr(request, "text", None)
    ) / STEERED_ITEMS
    return search + listed / LISTED_IDS + scans * len(model.catalog)


def _search_effort(usual_rules: SlotRules, request: Filters) -> float:
    if isinstance(request, RecommendRequest):
        return request.looks / USUAL.n + len(request.items) / WISHED_ITEMS
    if not isinstance(request, GenerateRequest):
        return request.n / USUAL.n / len(SLOTS) if isinstance(request, ReplaceRequest) else 1
    # A narrow beam takes as many steps as a usual one.
    beams = request.n / USUAL.n * max(1, request.beam_width / USUAL.beam_width)
    given = len(request.items) + len(request.photos)
    return beams * _look_size(request.rules or usual_rules, given) / _look_size(usual_rules, 1)


def _look_size(rules: SlotRules, given: int) -> int:
    """For each core, each step scores a look that holds the given items and those of the steps before."""
    steps = max(1, sum(map(rules.capacity, SLOTS)))
    return len(rules.cores) * steps * (given + steps)
