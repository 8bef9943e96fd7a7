"""The looks on a product page: approved ones, then the shop's own outfits, then generated ones."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from outfit.core.errors import NothingFitsError, OutfitError
from outfit.core.look_ids import look_id
from outfit.core.results import Card, Look, LookSource, PageLook, StandIn
from outfit.core.slots import SLOTS
from outfit.curation.stand_ins import Candidate
from outfit.model.look_lists import LookList
from outfit.model.model import Model
from outfit.requests import Filters, GenerateRequest, PageRequest
from outfit.search.describe import describe
from outfit.search.look_sets import Found, search
from outfit.search.looks import ALL_REFUSED, generate_brief, threads_for
from outfit.search.query import catalog_query

# A best-seller may be in thousands of outfits, most of them last season's.
MOST_TRIED = 200
# An outfit that shares more of its other items with one on the page waits until there is no other.
MOST_SHARED = 0.5


@dataclass
class Page:
    request: PageRequest
    row: int
    filters: Filters
    looks: list[Candidate] = field(default_factory=list)
    is_short_of_stock: bool = False
    why_empty: str = "it has no look from the sources that were asked for"

    @property
    def is_full(self) -> bool:
        return len(self.looks) >= self.request.n

    def offer(self, model: Model, candidates: Iterable[Candidate]) -> None:
        for candidate in () if self.is_full else candidates:
            if any({*candidate.item_ids} == {*look.item_ids} for look in self.looks):
                continue
            if not (mended := candidate.mended(model, self.row, self.filters)):
                self.is_short_of_stock = True
            elif all({*mended.rows} != {*look.rows} for look in self.looks):
                self.looks.append(mended)
                if self.is_full:
                    return


def product_pages(model: Model, requests: Sequence[PageRequest]) -> list[list[PageLook] | OutfitError]:
    """A page with no look has the reason, as a `NothingFitsError`."""
    pages: list[Page | OutfitError] = []
    for request in requests:
        try:
            pages.append(_curated_page(model, request))
        except OutfitError as error:
            pages.append(error)
    started = [page for page in pages if isinstance(page, Page)]
    generating = [page for page in started if "generated" in page.request.source]
    # The search ignores today's stock, so that one sale changes one item of a look. It heeds it only if that fails.
    _generate(model, [page for page in generating if not page.is_full], by_stock=False)
    _generate(model, [page for page in generating if not page.is_full and page.is_short_of_stock], by_stock=True)
    looks = iter(_page_looks(model, [look for page in started for look in page.looks]))
    return [
        page
        if isinstance(page, OutfitError)
        else [next(looks) for _ in page.looks] or NothingFitsError(f"Nothing fits: {page.why_empty}.")
        for page in pages
    ]


def _curated_page(model: Model, request: PageRequest) -> Page:
    rows = model.catalog.rows([request.item])
    if not model.catalog.is_published[rows[0]]:
        raise NothingFitsError("Nothing fits: the item is not published.")
    page = Page(request, int(rows[0]), Filters(size=request.size))
    model.catalog.meeting(model.conditions(page.filters, rows))  # A wrong size is an error, even for an empty page.
    if ban := model.curation.ban_in(rows):
        raise NothingFitsError(f"Nothing fits: {ban}.")
    if not model.catalog.has_photo[page.row]:
        raise NothingFitsError(f'Nothing fits: item "{request.item}" has no usable photo.')
    if "approved" in request.source:
        page.offer(model, _listed(model.curation.approved, model.curation.approved.holding(rows)[::-1], "approved"))
    if "shop" in request.source:
        page.offer(model, _listed(model.own_looks, _varied(model.own_looks, model.own_looks.holding(rows)), "shop"))
    return page


def _listed(looks: LookList, numbers: Iterable[int], source: LookSource) -> Iterator[Candidate]:
    for number in islice(numbers, MOST_TRIED):
        item_ids, slots = (looks.table[name][number].as_py() for name in ("item_ids", "slots"))
        yield Candidate(source, item_ids, slots, looks[number], math.nan)


def _varied(looks: LookList, numbers: np.ndarray) -> Iterator[int]:
    """In the shop's own order, with near-copies last."""
    shown: list[set[int]] = []
    copies = []
    for number in numbers[:MOST_TRIED].tolist():
        rows = set(looks[number].tolist())
        if any(len(rows & other) - 1 > MOST_SHARED * (min(len(rows), len(other)) - 1) for other in shown):
            copies.append(number)
        else:
            shown.append(rows)
            yield number
    yield from copies


def _generate(model: Model, pages: list[Page], by_stock: bool) -> None:
    catalog, asked = model.catalog, []
    for page in pages:
        if SLOTS[catalog.slots[page.row]] == "other":
            page.why_empty = 'looks are not made around items in the slot "other"'
            continue
        query, size = catalog_query(model, np.array([page.row])), page.request.size if by_stock else {}
        request = GenerateRequest(n=page.request.n, in_stock=by_stock, size=size)
        try:
            asked.append((page, generate_brief(model, query, request, model.recently_sold)))
        except NothingFitsError as error:
            page.why_empty = str(error).removeprefix("Nothing fits: ").removesuffix(".")
    briefs = [brief for _, brief in asked]
    with threads_for(model, briefs):
        for (page, _), found in zip(asked, search(model, briefs), strict=True):
            page.why_empty = ALL_REFUSED
            page.offer(model, (_generated(model, sorted({page.row, *look.rows}), look.score) for look in found))


def _generated(model: Model, rows: list[int], score: float) -> Candidate:
    ids, slots = [model.catalog.ids[row] for row in rows], [SLOTS[slot] for slot in model.catalog.slots[rows]]
    return Candidate("generated", ids, slots, np.array(rows), score)


def _page_looks(model: Model, shown: list[Candidate]) -> list[PageLook]:
    if not shown:
        return []
    nothing = catalog_query(model, np.zeros(0, np.int64))
    looks = describe(model, [(nothing, Found(frozenset(look.rows.tolist()), look.score)) for look in shown])
    rows = np.unique(np.concatenate([candidate.rows for candidate in shown]))
    cards = {card.item_id: card for card in model.storefront.cards(rows)}
    return [_page_look(look, candidate, cards) for look, candidate in zip(looks, shown, strict=True)]


def _page_look(look: Look, candidate: Candidate, cards: dict[str, Card]) -> PageLook:
    items = [cards[item] for item in look.item_ids]
    currency, *others = {card.currency for card in items}
    note = " ".join(_in_words(stand_in, cards) for stand_in in candidate.replaced) or None
    return PageLook(
        **vars(replace(look, note=note, price=None if others else look.price)),
        source=candidate.source,
        items=items,
        currency=None if others else currency,
        replaced=candidate.replaced,
        original_look_id=look_id(candidate.item_ids),
    )


def _in_words(stand_in: StandIn, cards: dict[str, Card]) -> str:
    if stand_in.by:
        return f"{cards[stand_in.by].title} stands in for an item that is not available."
    return "An item that is not available is left out."
