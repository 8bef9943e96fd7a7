"""What the pages share: templates that escape users' text, and pictures inside the file."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from outfit.core.settings import fingerprint

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from outfit.model.model import Model

_templates = Environment(
    loader=PackageLoader("outfit.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Tile:
    name: str
    title: str
    slot: str
    picture: str | None


@dataclass(frozen=True)
class MadeWith:
    """What every report names, and is told from other reports by."""

    version: str | None  # Of the model.
    settings: Mapping[str, Any]
    inputs: str = ""  # A fingerprint of whatever else it depends on.

    @property
    def label(self) -> str:
        return f"{self.version or 'no-model'}-{fingerprint(self.settings, self.inputs)[:8]}"


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)


def tiles(model: Model, item_ids: list[str]) -> list[Tile]:
    """A request's own photo is not in the catalog, and is shown by its name."""
    return [_tile(model, item) if item in model.catalog else Tile(item, "", "", None) for item in item_ids]


def _tile(model: Model, item_id: str) -> Tile:
    (row,) = model.catalog.rows([item_id])
    title, category, slot = (model.catalog.items[name][row].as_py() for name in ("title", "category", "slot"))
    thumbnail = model.thumbnail(row)
    name = " · ".join(filter(None, (item_id, title or category)))
    return Tile(name, title or category or "", slot, _data_uri("image/jpeg", thumbnail) if thumbnail else None)


def chart_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return _data_uri("image/svg+xml", svg.getvalue())


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
