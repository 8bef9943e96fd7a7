"""Weighing what a row's categories and its title say of its slot."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from outfit.data.lexicon import SKIP, UPPER_SLOTS, Lexicon, Named
from outfit.data.sheet import name_key

# A department such as "Swimwear" outweighs a category and a title that both say "shorts".
DEPARTMENT, CATEGORY, TITLE, GENERIC = 6.0, 3.0, 2.0, 0.5
TITLE_DEPARTMENT = 3.5
# Each coarser category counts for this share of the one before, as does a doubtful word beside a sure one.
FADING = 0.5
CLEAR_LEAD = 1.4
CLOTHES = ("outerwear", "top", "one-piece", "bottom", "shoes")
# Shops file bags, jewellery and shoes under these too, so a title is the better guide.
ACCESSORIES = re.compile(
    r"((wo)?mens?|ladies|kids|boys|girls|clothing|fashion|other|all|damen|herren)*"
    r"(accessor(y|ies)|accessoires?|accesorios?|complementos)"
)
ALTERNATIVES = re.compile(r"&|,|/|\b(?:and|und|et|y)\b", re.IGNORECASE)


class Vote(NamedTuple):
    weights: dict[str, float]
    sure: bool = False
    is_final: bool = False  # Its finest step names a thing that is not worn, whatever the title says.
    is_ensemble: bool = False  # A category such as "Suits" or "Co-ords", which also lists the single garments.


class Verdict(NamedTuple):
    slot: str | None
    hints: tuple[str, ...] | None = None  # The slots that the words favour, unless they settle the matter.
    by_title: bool = False
    category: str | None = None  # The path that named the slot.


def steps_of(category: str) -> list[str]:
    """The steps of a path such as "Women > Shoes > Boots"."""
    return [step.strip() for step in re.split(r"[>/|»\u203a]", category) if step.strip()] or [category]


def own_slot(paths: Sequence[str], own: Mapping[str, str]) -> str | None:
    """By the user's mapping, which is keyed by `name_key`."""
    names = (*paths, *(step for path in paths for step in reversed(steps_of(path))))
    return next(filter(None, (own.get(name_key(name)) for name in names)), None)


def read_path(path: str, words: Lexicon) -> Vote:
    # "Leggings/Tights" is a choice, and "Women/Tops/Jackets" a path.
    is_choice = path.count("/") == 1 and len(steps_of(path)) == 2
    steps = [path] if is_choice else steps_of(path)[::-1]
    departments = [_department(step, words) for step in steps]
    place, vote = next(
        ((place, vote) for place, step in enumerate(steps) if (vote := _read_step(step, words)).weights),
        (len(steps), Vote({})),
    )
    if "other" in departments:
        return Vote({"other": DEPARTMENT}, sure=True)
    if SKIP in departments:
        # "Sporting Goods > Shorts" are worn. "Lighting > Pendants" are not, unless the title says otherwise.
        if vote.sure and place < departments.index(SKIP) and set(vote.weights) <= set(CLOTHES):
            return Vote(vote.weights)
        return Vote({SKIP: CATEGORY}, sure=True, is_final=vote.is_final)
    if not vote.weights and any(ACCESSORIES.fullmatch(name_key(step)) for step in steps_of(path) if "&" not in step):
        return Vote({"accessory": GENERIC})
    return vote


def _department(step: str, words: Lexicon) -> str | None:
    """ "Lingerie & Tops" is no department, though "Health & Beauty" is."""
    mixed = ALTERNATIVES.search(step) and not set(words.name(step).slots) <= {"other", SKIP}
    is_path = step.count("/") == 1 and words.department(step.partition("/")[0])
    return words.department(step) if is_path or not mixed or "accessories" in step.lower() else None


def _read_step(step: str, words: Lexicon) -> Vote:
    """ "Coats & Jackets" names one slot, "Shoes & Bags" two, and "Bag Accessories" none."""
    parts = [part for part in ALTERNATIVES.split(step) if "accessor" not in part.lower() or "hair" in part.lower()]
    named = [each for each in map(words.name, parts) if each.slots]
    sure = [each for each in named if each.sure]
    slots = list(dict.fromkeys(slot for each in sure or named for slot in each.slots))
    weight = CATEGORY * (1 if sure else FADING) / max(1, len(slots))
    is_ensemble = slots == ["one-piece"] and all(words.is_ensemble(part) for part in parts if words.name(part).slots)
    return Vote(dict.fromkeys(slots, weight), bool(sure) and len(slots) == 1, slots == [SKIP], is_ensemble)


def weigh(votes: Sequence[tuple[str, Vote]], title: Named) -> Verdict:
    """`votes` are of the row's category paths, finest first."""
    totals: dict[str, float] = defaultdict(float)
    votes = [(path, vote) for path, vote in votes if vote.weights]
    is_single_garment = title.sure and title.slots[0] in (*UPPER_SLOTS, "bottom")
    for rank, (_, vote) in enumerate(sorted(votes, key=lambda pair: max(pair[1].weights.values()) <= GENERIC)):
        effective_rank = rank + 2 * (vote.is_ensemble and is_single_garment)
        for slot, weight in vote.weights.items():
            totals[slot] += weight * (1 if weight == DEPARTMENT else FADING**effective_rank)
    by_categories = max(totals, key=lambda slot: totals[slot], default=None)
    for slot in title.slots:
        weight = TITLE_DEPARTMENT if title.is_department else TITLE if title.sure else TITLE * FADING
        totals[slot] += weight / len(title.slots)
    if not totals:
        return Verdict(None, ())

    best, *others = sorted(totals, key=lambda slot: -totals[slot])
    backers = [(path, vote) for path, vote in votes if best in vote.weights]
    if best == SKIP:
        # Nothing is left out while some of its words say that it is worn.
        named = [slot for _, vote in votes if vote.sure for slot in vote.weights] + list(title.slots * title.sure)
        worn = [slot for slot in named if slot != SKIP]
        if not worn or any(vote.is_final for _, vote in backers):
            return Verdict(SKIP, category=backers[0][0] if backers else None)
        return Verdict(worn[0], tuple(dict.fromkeys([worn[0], "other"])), by_title=worn[0] in title.slots)
    lead = totals[best] - (totals[others[0]] if others else 0)
    is_settled = lead >= CLEAR_LEAD and any(vote.sure for _, vote in backers)
    hints = tuple(dict.fromkeys("other" if slot == SKIP else slot for slot in (best, *others)))
    return Verdict(best, None if is_settled else hints, best != by_categories, backers[0][0] if backers else None)
