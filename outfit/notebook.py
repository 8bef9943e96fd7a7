"""The Stylist that users import: it can also be trained in the process, and its answers display as pictures."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from outfit import stylist
from outfit.core.errors import OutfitError
from outfit.core.pictured import Pictured, PicturedList
from outfit.core.results import StyleSummary
from outfit.storage.files import absolute
from outfit.storage.workspace import Workspace


class Stylist(stylist.Stylist):
    @classmethod
    def fit(
        cls,
        items: Any,
        outfits: Any = None,
        *,
        images: str | Path | None = None,
        out: str | Path | None = None,
        orders: Any = None,
        rules: str | Path | None = None,
        project: str | Path | None = None,
        recipe: str = "default",
        device: str = "auto",
        force: bool = False,
        **settings: Any,
    ) -> Self:
        """As `outfit run` trains, with no Ray. A table is a path or a DataFrame, and `settings` are the recipe's.

        `out` is the workspace, a temporary one unless given. With the same one, a second call does only what is new.
        """
        from outfit.data.frames import as_file
        from outfit.pipeline.ingesting import ingest_project
        from outfit.pipeline.stages import Stages
        from outfit.storage.locks import folder_lock

        if recipe == "paicm":
            raise OutfitError('The recipe "paicm" only explains. Every other recipe trains it too.')
        workspace = Workspace(out or tempfile.mkdtemp(prefix="outfit-"))
        with folder_lock(workspace.root, wait=0):
            # Not in the workspace, since a table of orders may name customers.
            with tempfile.TemporaryDirectory() as scratch:
                tables = {"items": items, "outfits": outfits, "orders": orders}
                paths: dict[str, Any] = {
                    name: as_file(table, name, scratch) for name, table in tables.items() if table is not None
                }
                # A DataFrame has no folder that its photos' paths could start from.
                images = images or (None if project or isinstance(items, str | Path) else ".")
                paths |= {name: absolute(path) for name, path in (("images", images), ("rules", rules)) if path}
                ingest_project(project, None, workspace, force=force, **paths)
            Stages(workspace, device).run(recipe, settings)
        return cls.load(workspace.model(recipe))

    def styles(self) -> list[StyleSummary]:
        return self._pictured(super().styles())

    def _ask(self, kind: Any, **fields: Any) -> Any:
        return self._pictured(super()._ask(kind, **fields))

    def _pictured(self, answer: Any) -> Any:
        answer, draw = PicturedList(answer) if isinstance(answer, list) else answer, partial(_draw, self.model)
        for each in (answer, *(answer if isinstance(answer, Sequence) else ())):
            if isinstance(each, Pictured):
                each.draw_with(draw)
        return answer


def _draw(model: Any, answer: Any) -> str:
    from outfit.reports.answers import render_answer

    return render_answer(model, answer)
