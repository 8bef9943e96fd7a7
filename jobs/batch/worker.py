"""The actor that turns a shard of requests into a part of the output."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
import torch

from jobs.batch.entries import read_fields
from jobs.batch.output import SHARD_SIZE, Output
from outfit.core.errors import NothingFitsError, OutfitError, StorageError
from outfit.core.results import Look, PageLook
from outfit.model.model import Model
from outfit.requests import GenerateRequest, PageRequest
from outfit.search.plans import is_valid
from outfit.storage.versions import Stored
from outfit.stylist import Stylist

Asked = GenerateRequest | PageRequest | OutfitError
Answer = list[Look] | OutfitError
# A rerun may get past these, so they stop the job and are not written as a request's answer.
MACHINE_FAULTS = (OSError, StorageError, MemoryError, torch.OutOfMemoryError, torch.AcceleratorError)


@dataclass(frozen=True)
class Batch:
    model: Stored
    output: Output
    defaults: dict[str, Any]  # For each field that a request does not give.
    styles: list[Any]  # A request with no style of its own is answered once for each.
    pages: bool = False  # Whether each request is for an item's product page.


class LookMaker:
    def __init__(self, batch: Batch, device: str, threads: int, ledger: Any) -> None:
        torch.set_num_threads(threads)
        self.batch, self.ledger = batch, ledger
        self.stylist = Stylist(Model.from_stored(batch.model, device))
        self.requests = batch.output.open_requests()

    def __call__(self, shards: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        for shard in shards["shard"].tolist():
            # Ray runs a task again if its worker dies, even just after the write.
            if not self.batch.output.has_part(shard):
                self._write(shard)
        return shards

    def _write(self, shard: int) -> None:
        if self.ledger:
            ray.get(self.ledger.begin.remote(shard))
        asked = [each for entry in self.requests.read_row_group(shard).to_pylist() for each in self._parse(**entry)]
        rows = []
        for start in range(0, len(asked), SHARD_SIZE):
            some = asked[start : start + SHARD_SIZE]
            answers = iter(self._answer(shard, [each for _, each in some if not isinstance(each, OutfitError)]))
            for head, request in some:
                answer = request if isinstance(request, OutfitError) else next(answers)
                rows += [head | row | {"model_version": self.stylist.version} for row in self._rows(request, answer)]
        self.batch.output.write_part(shard, rows)
        if self.ledger:
            self.ledger.written.remote(shard)

    def _parse(self, line: int, fields: str) -> list[tuple[dict[str, Any], Asked]]:
        """The columns that name each request of an entry, with that request or its fault."""
        catalog = self.stylist.model.catalog
        head: dict[str, Any] = {"line": line}
        try:
            values = read_fields(fields, catalog)
            name = values.pop("request_id", values.pop("id", None))
            head["request_id"] = None if name is None else _storable(str(name))
            if "error" in values:
                raise OutfitError(values["error"])
            if not any(map(values.get, ("items", "photos", "text"))):
                raise OutfitError('The request has no "items".')
            if self.batch.pages:
                (item,) = values["items"]
                return [(head | {"query": [item]}, PageRequest.parse(self.batch.defaults | {"item": item}))]
            own = values.pop("style", None)
            parsed: list[tuple[dict[str, Any], Asked]] = []
            for style in self.batch.styles if own is None and "like" not in values else [own]:
                request = GenerateRequest.parse(self.batch.defaults | values | {"style": style})
                head["query"] = request.items
                # A size's SKU becomes its item's id, which is how looks name it.
                request = request.model_copy(
                    update={"items": [catalog.ids[row] for row in catalog.rows(request.items)]}
                )
                parsed.append((head | {"query": _given(request), "asked_style": _style_text(style)}, request))
            return parsed
        except Exception as error:
            return [(head, _requests_fault(error))]

    def _search(self, requests: list[Any]) -> list[Answer]:
        """Requests are searched together, so one that breaks the search is found by halving them."""
        try:
            return self.stylist.answer(requests)
        except Exception as error:
            fault = _requests_fault(error)
        if len(requests) <= 1:
            return [fault for _ in requests]
        half = len(requests) // 2
        return self._search(requests[:half]) + self._search(requests[half:])

    def _answer(self, shard: int, requests: list[Any]) -> list[Answer]:
        if not self.ledger:
            return self._search(requests)
        answers: dict[int, Answer] = {}
        barred: dict[int, list[str]] = {place: [] for place in range(len(requests))}
        # Each round bars at least one more item from every request that is left, so the rounds end.
        while barred:
            used_up = ray.get(self.ledger.used_up.remote())
            capped = [_without(requests[place], used_up + own) for place, own in barred.items()]
            answers.update(zip(barred, self._search(capped), strict=True))
            wishes = [_added(requests[place], answers[place]) for place in barred]
            refusals = ray.get(self.ledger.claim.remote(shard, wishes))
            barred = {place: own + more for (place, own), more in zip(barred.items(), refusals, strict=True) if more}
        return [answers[place] for place in range(len(requests))]

    def _rows(self, request: Any, answer: Answer) -> list[dict[str, Any]]:
        if isinstance(answer, OutfitError):
            capped = self.ledger and isinstance(answer, NothingFitsError)
            return [{"error": _storable(f"{answer}{' Items used up by --cap count as excluded.' if capped else ''}")}]
        return [vars(look) | {"rank": rank} | self._checked(request, look) for rank, look in enumerate(answer, 1)]

    def _checked(self, request: Any, look: Look) -> dict[str, Any]:
        if not isinstance(look, PageLook):
            return {"source": "generated", "replaced": [], "valid": is_valid(self.stylist.model, request, look)}
        # A person's look may layer as it likes.
        given = GenerateRequest(items=[request.item] if look.source == "generated" else look.item_ids)
        return {"replaced": list(map(vars, look.replaced)), "valid": is_valid(self.stylist.model, given, look)}


def _requests_fault(error: Exception) -> OutfitError:
    if isinstance(error, MACHINE_FAULTS):
        raise error
    return error if isinstance(error, OutfitError) else OutfitError(f"The request could not be answered: {error!r}")


def _given(request: GenerateRequest) -> list[str]:
    """What the request brings to each of its looks, as they name it."""
    return [*request.items, *(f"photo-{number}" for number in range(1, len(request.photos) + 1))]


def _without(request: GenerateRequest, items: list[str]) -> GenerateRequest:
    return request.model_copy(update={"exclude": request.exclude + items})


def _added(request: GenerateRequest, answer: Answer) -> Counter[str]:
    looks = [] if isinstance(answer, OutfitError) else answer
    return Counter(item for look in looks for item in look.item_ids if item not in _given(request))


def _style_text(style: Any) -> str | None:
    return _storable(",".join(f"{name}={share}" for name, share in style.items()) if isinstance(style, dict) else style)


def _storable(value: Any) -> str | None:
    """JSON can spell half of a surrogate pair, which Parquet cannot hold."""
    return None if value is None else str(value).encode(errors="replace").decode()
