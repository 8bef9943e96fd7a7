"""What a product page shows of items: title, price, currency, link and photo."""

import re
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from outfit.core.project import Project
from outfit.core.results import Card
from outfit.data.items import ROLE_NAMES
from outfit.data.public import TEMPLATE_FIELD
from outfit.data.sheet import name_key

# A page may follow these. "javascript:" is no link, and a password or a signature is not for shoppers.
WEB_ADDRESS = re.compile(r"https?://[^\s/@]+(/.*)?", re.IGNORECASE)
SECRET = re.compile(r"[?&][\w-]*(signature|sig|token|key|credential|password|auth)=", re.IGNORECASE)


class Storefront:
    def __init__(self, items: pa.Table, project: Project) -> None:
        self.settings, given, names = project.storefront, project.items.columns, items.column_names

        def column(role: str) -> str | None:
            wanted = [getattr(given, role)] if role in given.model_fields_set else ROLE_NAMES[role]
            return next((name for key in wanted if key for name in names if name_key(name) == name_key(key)), None)

        self.link, self.currency = column("link"), column("currency")
        templated = TEMPLATE_FIELD.findall(f"{self.settings.link} {self.settings.image}")
        read = {"item_id", "slot", "title", "category", "price", "image", "image_url", self.link, self.currency}
        self.items = items.select([name for name in names if name in read or name in templated])

    def cards(self, rows: np.ndarray) -> list[Card]:
        return [self._card(cells) for cells in self.items.take(rows).to_pylist()]

    def _card(self, cells: dict[Any, Any]) -> Card:
        settings, own_currency = self.settings, cells.get(self.currency)
        link = _filled(settings.link, cells) or cells.get(self.link) or ""
        # With no `image`, the photo came over HTTP, and an older URL shows another.
        images = [_filled(settings.image, cells), cells["image"], cells["image"] and cells.get("image_url")]
        return Card(
            item_id=cells["item_id"],
            slot=cells["slot"],
            title=cells["title"] or cells["category"] or cells["slot"],
            price=cells["price"],
            currency=own_currency if own_currency and own_currency.isalpha() else settings.currency or own_currency,
            link=link if _is_public(link) or re.match(r"/[^/\\\s]", link) else None,
            image_url=next(filter(_is_public, images), None),
        )


def _filled(template: str | None, cells: dict[str, Any]) -> str | None:
    if not template or any(cells.get(name) is None for name in TEMPLATE_FIELD.findall(template)):
        return None
    return TEMPLATE_FIELD.sub(lambda field: quote(str(cells[field[1]])), template)


def _is_public(url: str | None) -> bool:
    return bool(url and WEB_ADDRESS.fullmatch(url) and not SECRET.search(url))
