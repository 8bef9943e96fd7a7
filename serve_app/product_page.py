"""The routes that a product page reads, and the cache behind them."""

import base64
import hashlib
import json
import weakref
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import quote

from cachetools import LRUCache
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import TypeAdapter

from outfit.core.errors import NothingFitsError, OutfitError, UnknownItemError
from outfit.core.limits import MAX_LOOKS
from outfit.core.results import LookSource, PageLook
from outfit.model.model import Model
from outfit.requests import PageRequest, Text, sizes_by_slot
from outfit.storage.checksums import of_bytes
from serve_app.connections import is_direct_request
from serve_app.rate_limit import charge_cache_miss
from serve_app.schemas import PageLooks, Problem
from serve_app.service import Service
from serve_app.settings import OpenRouteSettings

CACHED_BYTES = 64_000_000
CACHE_ENTRY_OVERHEAD_BYTES = 400
# Starts each thumbnail URL in a cached page. No catalog text can contain it, since JSON escapes its quotes.
THUMBNAIL_URL_FIELD = b'"image_url":"%s/v1/items/'
PAGE_JSON = TypeAdapter(PageLooks)
ItemPath = Annotated[str, Path(description="The item's id, or the SKU of one of its sizes", max_length=1_000)]


class PageCache:
    """Answers of one model as it is at one time. A new version, or a sale's start or end, makes another model."""

    def __init__(self) -> None:
        self._model: weakref.ref[Model] | None = None
        self._pages: LRUCache[bytes, bytes] = LRUCache(
            CACHED_BYTES, lambda page: len(page) + CACHE_ENTRY_OVERHEAD_BYTES
        )

    def get(self, model: Model, key: bytes) -> bytes | None:
        if not self._is_of(model):
            self._model = weakref.ref(model)
            self._pages.clear()
        return self._pages.get(key)

    def put(self, model: Model, key: bytes, page: bytes) -> None:
        if self._is_of(model):
            self._pages[key] = page

    def _is_of(self, model: Model) -> bool:
        return self._model is not None and self._model() is model


def page_routes(service: Service, settings: OpenRouteSettings) -> APIRouter:
    responses: Any = {429: {"description": "The client has no key, and is over its rate limit", "model": Problem}}
    router = APIRouter(prefix="/v1/items", tags=["Product page"], responses=responses)
    cache, is_open = PageCache(), bool(settings.allow_origins)

    def tagged(request: Request, content: bytes, kind: str) -> Response:
        # Anyone may keep a copy, and must ask whether it still holds. That question costs almost nothing.
        headers = {"ETag": f'"{of_bytes(content)}"', "Cache-Control": f"{'public' if is_open else 'private'}, no-cache"}
        if headers["ETag"] in (known := request.headers.get("if-none-match", "")) or known == "*":
            return Response(status_code=304, headers=headers)
        return Response(content, headers=headers, media_type=kind)

    @router.get("/{item_id:path}/looks", response_model=PageLooks, responses={304: {"description": "Not changed"}})
    async def looks(
        request: Request,
        item_id: ItemPath,
        n: Annotated[int, Query(ge=1, le=MAX_LOOKS, description="The most looks to answer with")] = 3,
        source: Annotated[list[LookSource] | None, Query(description="Only these sources, such as approved")] = None,
        size: Annotated[
            list[Text] | None, Query(description="A slot and the shopper's size there, as in top:M")
        ] = None,
    ) -> Response:
        """The looks for an item's page. A sold-out item is replaced, and the rest of its look stays."""
        stylist = service.live.stylist
        model, base_url = stylist.model, settings.public_url or _get_direct_base_url(request)
        _refuse_unknown_options(request)
        item = model.catalog.ids[_row_of(model, item_id)]
        fields = {"item": item, "n": n, "size": sizes_by_slot(sorted(set(size or [])))}
        fields |= {"source": sorted(set(source))} if source else {}
        key = hashlib.sha256(repr((fields, base_url is None)).encode()).digest()
        if (page := cache.get(model, key)) is None:
            charge_cache_miss(request.scope)
            try:
                found, _ = await service.answer(PageRequest.parse(fields), stylist)
            except NothingFitsError:
                found = []
            outfits = [_add_thumbnails(model, look, inline=base_url is None) for look in found]
            cache.put(model, key, page := PAGE_JSON.dump_json(PageLooks(item, outfits, model_version=stylist.version)))
        if base_url:
            page = page.replace(THUMBNAIL_URL_FIELD % b"", THUMBNAIL_URL_FIELD % json.dumps(base_url)[1:-1].encode())
        return tagged(request, page, "application/json")

    @router.get("/{item_id:path}/image", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
    async def image(request: Request, item_id: ItemPath) -> Response:
        """An item's thumbnail, for a catalog whose photos have no URLs."""
        model = service.live.stylist.model
        if not (thumbnail := model.thumbnail(_row_of(model, item_id))):
            raise UnknownItemError(f'Item "{item_id}" has no usable photo.')
        return tagged(request, thumbnail, "image/jpeg")

    return router


def _refuse_unknown_options(request: Request) -> None:
    """With "approved=true" ignored, a shop would publish unseen looks. A cache-buster's name starts with "_"."""
    for name in request.query_params:
        if name not in ("n", "source", "size") and not name.startswith("_"):
            raise OutfitError(f'There is no option "{name[:80]}". The options are n, source and size.')


def _row_of(model: Model, item_id: str) -> int:
    """With no hint at the nearest id, which would scan the catalog and name other items to anyone."""
    if item_id not in model.catalog:
        raise UnknownItemError(f'Item "{item_id}" is not in the catalog.')
    return int(model.catalog.rows([item_id])[0])


def _get_direct_base_url(request: Request) -> str | None:
    """Return None behind a proxy, which may have changed the scheme, host, port and path prefix without saying so."""
    return str(request.base_url).rstrip("/") if is_direct_request(request.scope) else None


def _add_thumbnails(model: Model, look: PageLook, inline: bool) -> PageLook:
    """Give each item with no photo URL a data: URL if `inline`, or else the path of the image route."""

    def build_thumbnail_url(item_id: str) -> str | None:
        if not (thumbnail := model.thumbnail(_row_of(model, item_id))):
            return None
        if inline:
            return f"data:image/jpeg;base64,{base64.b64encode(thumbnail).decode()}"
        return f"/v1/items/{quote(item_id, safe='')}/image"

    items = [replace(card, image_url=card.image_url or build_thumbnail_url(card.item_id)) for card in look.items]
    return replace(look, items=items)
