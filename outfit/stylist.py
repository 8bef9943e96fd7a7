"""The public interface to a trained model. The command and the HTTP endpoint answer through it too."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np
import torch

from outfit.core.errors import NothingFitsError, OutfitError
from outfit.core.options import (
    CompleteOptions,
    CurateOptions,
    ExplainOptions,
    FilterOptions,
    GenerateOptions,
    PageOptions,
    PhotoOptions,
    RecommendOptions,
    ReplaceOptions,
    StyleChoice,
)
from outfit.core.results import (
    Curated,
    Decision,
    Explanation,
    KnownLook,
    Look,
    PageLook,
    Queue,
    Recommendation,
    StyleSummary,
    Suggestion,
)
from outfit.curation.deciding import curate
from outfit.curation.pages import product_pages
from outfit.curation.queue import review_queue
from outfit.curation.tables import export_decisions
from outfit.data.tables import named_content
from outfit.explain.explainer import Explainer
from outfit.features.request_encoder import EncodedRequest, RequestEncoder, needs_encoder
from outfit.model.decisions import list_decisions
from outfit.model.model import Model
from outfit.requests import (
    CompleteRequest,
    CurateRequest,
    ExplainRequest,
    GenerateRequest,
    LookRequest,
    PageRequest,
    QueueRequest,
    RecommendRequest,
    ReplaceRequest,
    Request,
    ScoreRequest,
    SimilarRequest,
)
from outfit.search.describe import known_look
from outfit.search.lanes import Brief
from outfit.search.looks import ALL_REFUSED, find_looks, generate_brief, recommend_briefs, replace_brief
from outfit.search.query import read_items, read_wishes
from outfit.search.similar import similar
from outfit.search.suggest import complete, recommend_items
from outfit.storage.files import absolute, write_bytes
from outfit.storage.versions import open_stored


@dataclass(frozen=True)
class _Pending:
    """An answer that waits for looks, which are searched for with the rest of the batch."""

    briefs: list[Brief]
    finish: Callable[[list[Look]], Any] = lambda looks: looks or NothingFitsError(f"Nothing fits: {ALL_REFUSED}.")


class Stylist:
    """Bad input raises `OutfitError`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._encoder = RequestEncoder(model.encoder_name)
        self._explaining: Explainer | None = None
        self._own_decision_ids: set[str] = set()  # This caller may overrule these without confirmation.

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu") -> Self:
        return cls(Model.load(folder, device))

    @property
    def model(self) -> Model:
        if time.time() >= self._model.prices_until:
            self._model = self._model.priced_now()
        return self._model

    @property
    def version(self) -> str:
        return self.model.stored.version

    def generate(
        self,
        items: Sequence[str] = (),
        style: StyleChoice | None = None,
        n: int = 3,
        **options: Unpack[GenerateOptions],
    ) -> list[Look]:
        """Up to `n` different looks that keep `items`, best first."""
        return self._ask(GenerateRequest, items=items, style=style, n=n, **options)

    def complete(
        self, items: Sequence[str] = (), slot: str | None = None, n: int = 10, **options: Unpack[CompleteOptions]
    ) -> list[Suggestion]:
        """The items that go best with `items`."""
        return self._ask(CompleteRequest, items=items, slot=slot, n=n, **options)

    def replace(self, items: Sequence[str], item: str, n: int = 3, **options: Unpack[ReplaceOptions]) -> list[Look]:
        """`items` with another in place of `item`, in up to `n` ways, best first."""
        return self._ask(ReplaceRequest, items=items, item=item, n=n, **options)

    def score(self, items: Sequence[str] = (), **options: Unpack[PhotoOptions]) -> float:
        """How well two or more items go together, from 0 to 1, whatever their order."""
        return self._ask(ScoreRequest, items=items, **options)

    def explain(self, items: Sequence[str] = (), n: int = 3, **options: Unpack[ExplainOptions]) -> Explanation:
        """Whether the outfit clashes and, if so, which item and attribute do, with replacements."""
        return self._ask(ExplainRequest, items=items, n=n, **options)

    def recommend(self, items: Sequence[str], n: int = 10, **options: Unpack[RecommendOptions]) -> Recommendation:
        """The style of a wish list or wardrobe, with items and looks in it."""
        return self._ask(RecommendRequest, items=items, n=n, **options)

    def similar(self, item: str, n: int = 10, **options: Unpack[FilterOptions]) -> list[Suggestion]:
        """Items in stock that could stand in for `item`, most alike first."""
        return self._ask(SimilarRequest, item=item, n=n, **options)

    def look(self, items: Sequence[str] = (), **options: Unpack[PhotoOptions]) -> KnownLook:
        """These very items as a look, with what has been decided of it."""
        return self._ask(LookRequest, items=items, **options)

    def looks(self, item: str, n: int = 3, **options: Unpack[PageOptions]) -> list[PageLook]:
        """The looks for an item's product page: approved ones, the shop's own, and then generated ones."""
        with suppress(NothingFitsError):
            return self._ask(PageRequest, item=item, n=n, **options)
        return []

    def queue(self, order: str = "doubtful", n: int = 50, slot: str | None = None, start: int = 0) -> Queue:
        """Looks that product pages show and that nobody has decided on, the most "doubtful" or "visible" first."""
        return self._ask(QueueRequest, order=order, n=n, slot=slot, start=start)

    def curate(self, file: str | Path | None = None, **decisions: Unpack[CurateOptions]) -> Curated:
        """Store decisions with the model, or those of a table. This Stylist then has the model's newest version."""
        model, (name, table) = self.model, named_content(file) if file else ("", None)
        request, known = CurateRequest.parse({**decisions, "table": table}), (model.stored, model.catalog)
        curated = curate(model.stored.folder, request, known, name, self._own_decision_ids)
        self._own_decision_ids.update(decision.decision_id for decision in curated.decided)
        stored = open_stored(model.stored.folder, "model")
        if stored.differs_only_in_decisions(model.stored):
            self._model = model.with_decisions_of(stored)
        else:
            self._model = Model.from_stored(stored, str(model.device))
        return curated

    def decisions(self, history: bool = False) -> list[Decision]:
        """Return the active decisions, oldest first. With `history`, the overruled and undone ones too."""
        decisions = self.model.decisions
        return list_decisions(decisions.with_states if history else decisions.standing)

    def export_decisions(self, file: str | Path) -> None:
        """As a CSV file that `curate` reads."""
        write_bytes(absolute(file), export_decisions(self.model.decisions))

    def styles(self) -> list[StyleSummary]:
        model = self.model

        def still_offered(outfits: list[list[str]]) -> list[list[str]]:
            present = ([item for item in outfit if model.catalog.is_published_id(item)] for outfit in outfits)
            return [outfit for outfit in present if outfit and model.curation.allows(outfit)]

        ordered = sorted(model.styles, key=lambda style: style.index)
        return [replace(style, outfits=still_offered(style.outfits)) for style in ordered]

    @torch.inference_mode()
    def answer(self, requests: Sequence[Request], encoded: Sequence[EncodedRequest | None] | None = None) -> list[Any]:
        """Answer any mix of requests as one batch. A bad request has its `OutfitError` in place of an answer."""
        answers = []
        pages = iter(product_pages(self.model, [each for each in requests if isinstance(each, PageRequest)]))
        for request, own in zip(requests, encoded or [None] * len(requests), strict=True):
            try:
                own = own or (self._encoded(request) if needs_encoder(request) else EncodedRequest())
                answers.append(next(pages) if isinstance(request, PageRequest) else self._start(request, own))
            except OutfitError as error:
                answers.append(error)
        briefs = [brief for answer in answers if isinstance(answer, _Pending) for brief in answer.briefs]
        looks = iter(find_looks(self.model, briefs))
        return [
            answer.finish([look for _ in answer.briefs for look in next(looks)])
            if isinstance(answer, _Pending)
            else answer
            for answer in answers
        ]

    def scores(self, outfits: Sequence[Sequence[str]]) -> np.ndarray:
        """`score` for many outfits."""
        return self.model.judge(self.model.compatibility, outfits)

    def mixtures(self, outfits: Sequence[Sequence[str]]) -> np.ndarray:
        """Each outfit's `style`, as a look has it."""
        model = self.model
        return np.array([model.by_number(shares) for shares in model.judge(model.network.style.mixtures, outfits)])

    def _ask(self, kind: type[Request], **fields: Any) -> Any:
        if "photos" in fields:
            fields["photos"] = [_photo_fields(photo) for photo in fields["photos"]]
        (answer,) = self.answer([kind.parse(fields)])
        if isinstance(answer, OutfitError):
            raise answer
        return answer

    def _start(self, request: Request, encoded: EncodedRequest) -> Any:
        model = self.model
        if isinstance(request, ExplainRequest):
            return self._explainer.explain(request, encoded)
        if isinstance(request, SimilarRequest):
            return similar(model, request)
        if isinstance(request, QueueRequest):
            return review_queue(model, request)
        assert not isinstance(request, PageRequest)
        items = self._without(request.items, request.item) if isinstance(request, ReplaceRequest) else request.items
        query = read_items(model, items, getattr(request, "photos", []), encoded)
        if isinstance(request, LookRequest):
            return known_look(model, query)
        if isinstance(request, ReplaceRequest) and not query.ids:
            raise OutfitError("items: a look needs another item or a photo, beside the one to replace.")
        if isinstance(request, ScoreRequest):
            if len(query.ids) < 2:
                raise OutfitError("items: a score needs at least two different items or photos.")
            return model.compatibility(query.outfit).item()
        query = read_wishes(model, query, request, encoded)
        if isinstance(request, CompleteRequest):
            return complete(model, query, request)
        if isinstance(request, GenerateRequest):
            return _Pending([generate_brief(model, query, request)])
        if isinstance(request, ReplaceRequest):
            return _Pending([replace_brief(model, query, request)])
        style = model.network.style.mixtures(query.outfit)[0]
        query = query if query.style is not None else replace(query, style=style)
        suggestions = recommend_items(model, query, request)

        def finish(looks: list[Look]) -> Recommendation:
            distinct = sorted({tuple(look.item_ids): look for look in looks}.values(), key=lambda look: -look.score)
            return Recommendation(model.by_number(style.tolist()), suggestions, distinct[: request.looks])

        return _Pending(recommend_briefs(model, query, request), finish)

    def _without(self, items: list[str], item: str) -> list[str]:
        rows, (row,) = self.model.catalog.rows(items), self.model.catalog.rows([item])
        if row not in rows:
            raise OutfitError(f'item: "{item}" is not one of the look\'s items.')
        return [each for each, own in zip(items, rows, strict=True) if own != row]

    def _encoded(self, request: Request) -> EncodedRequest:
        if self._encoder.encoder_name != self.model.encoder_name:
            self._encoder = RequestEncoder(self.model.encoder_name)
        return self._encoder.encode(request)

    @property
    def _explainer(self) -> Explainer:
        """For the model as it is now, with its prices and decisions."""
        if not self._explaining or self._explaining.model is not self.model:
            self._explaining = Explainer(self.model)
        return self._explaining


def _photo_fields(photo: Any) -> Any:
    """From Python a photo may be just its bytes or its path."""
    if isinstance(photo, str | Path):
        return {"data": Path(photo).read_bytes()}
    return {"data": photo} if isinstance(photo, bytes) else photo
