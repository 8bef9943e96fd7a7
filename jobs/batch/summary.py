"""A batch's figures and its sample, from one pass over its rows."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import pyarrow as pa

from outfit.evaluation.generation import overlap

SAMPLE_SIZE = 50
# Two failures have the same reason if they differ only in their ids and numbers.
PARTICULARS = re.compile(r'(?<!slot )(?<![^\s(])"[^"]*"|\d[\d,]*(\.\d+)?| Did you mean .*')


@dataclass
class Failure:
    reason: str
    first: str  # The first request's line, with its whole message.
    requests: list[str] = field(default_factory=list)


class Summary:
    def __init__(self, parts: Iterable[pa.Table]) -> None:
        self.requests = self.failed = self.looks = self.valid = self.compared = 0
        self.overlaps = 0.0
        self.added: Counter[str] = Counter()
        self._failures: dict[str, Failure] = {}
        self.sources: Counter[str] = Counter()
        self.sample: list[list[dict[str, Any]]] = []
        self._chance = random.Random(0)
        for part in parts:
            for _, rows in groupby(part.to_pylist(), lambda row: (row["line"], row["asked_style"])):
                self._add(list(rows))

    @property
    def failures(self) -> list[Failure]:
        return sorted(self._failures.values(), key=lambda failure: -len(failure.requests))

    def figures(self, catalog_size: int) -> list[tuple[str, str]]:
        figures = [("Requests", f"{self.requests:,}, of which {self.failed:,} got no look")]
        if self.looks:
            figures.append(("Looks", f"{self.looks:,}, of which {self.valid:,} are valid"))
        if set(self.sources) - {"generated"}:
            figures.append(
                ("Sources", ", ".join(f"{count:,} {source}" for source, count in sorted(self.sources.items())))
            )
        if self.compared:
            figures.append(
                ("Overlap", f"two looks of a request share {self.overlaps / self.compared:.1%} of their added items")
            )
        if self.added:
            [(item, uses)] = self.added.most_common(1)
            figures.append(
                (
                    "Coverage",
                    f"{len(self.added) / catalog_size:.1%} of the catalog ({len(self.added):,} items) is added",
                )
            )
            figures.append(("Most added", f"{item}, to {uses:,} looks"))
        return figures

    def _add(self, rows: list[dict[str, Any]]) -> None:
        first = rows[0]
        self.requests += 1
        if len(self.sample) < SAMPLE_SIZE:
            self.sample.append(rows)
        elif (place := self._chance.randrange(self.requests)) < SAMPLE_SIZE:
            self.sample[place] = rows
        if first["error"]:
            self.failed += 1
            reason = PARTICULARS.sub(lambda found: "" if found[0][0] == " " else "…", first["error"])
            failure = self._failures.setdefault(reason, Failure(reason, f"line {first['line']}: {first['error']}"))
            names = [first["request_id"], ", ".join(first["query"] or []), f"(line {first['line']})"]
            failure.requests.append(" ".join(filter(None, names)))
            return
        self.looks += len(rows)
        self.sources.update(row["source"] for row in rows)
        self.valid += sum(row["valid"] for row in rows)
        self.added.update(item for row in rows for item in row["item_ids"] if item not in first["query"])
        if (share := overlap(first["query"], [row["item_ids"] for row in rows])) is not None:
            self.overlaps += share
            self.compared += 1
