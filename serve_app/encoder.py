"""The slow work, kept in a deployment of its own: encoding photos and words, and publishing catalog changes."""

import asyncio
import io
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from PIL import Image

from cluster.ray_internals import keep_replica_port_on_node_address
from outfit.core.errors import OutfitError
from outfit.core.recipes import Recipe
from outfit.features.decode import PhotoError
from outfit.features.photo_encoder import Encoded
from outfit.features.pixels import source_side
from outfit.features.request_encoder import EncodedRequest, RequestEncoder, photo_mistake
from outfit.requests import CompleteRequest, Photo, Request
from outfit.storage.versions import open_stored
from serve_app.changes import CatalogChanges, publish_changes
from serve_app.errors import UnavailableError
from serve_app.lanes import Lane
from serve_app.uploads import ORDINARY_DECODING_BYTES, decoding_bytes, shrink

logger = logging.getLogger("ray.serve")

MAX_IN_PROGRESS = 8
# Half, so that ordinary photos and words always find room.
MAX_WITH_LARGE_PHOTOS = MAX_IN_PROGRESS // 2
EXPECTED_ERRORS = (OutfitError, UnavailableError, OSError)


class Encoder:
    """An error for the caller is returned rather than raised, since Ray would add a traceback to its message."""

    def __init__(self, folder: str) -> None:
        keep_replica_port_on_node_address()
        self._folder = folder
        # Two, because the models before and after a swap may have different encoders.
        self._named = lru_cache(maxsize=2)(RequestEncoder)
        self._encoding = threading.Lock()
        self._ordinary = Lane("photos and texts", MAX_IN_PROGRESS)
        self._large = Lane("large photos", MAX_WITH_LARGE_PHOTOS, lambda: self._ordinary.size)
        # Requests by id need not wait for the weights.
        threading.Thread(target=self._warm_up, daemon=True).start()

    async def encode(self, encoder_name: str, request: Request) -> EncodedRequest | Exception:
        try:
            if photos := getattr(request, "photos", None):
                costs = await asyncio.to_thread(_for_each, photos, decoding_bytes)
                if sum(costs) > ORDINARY_DECODING_BYTES:
                    small = await self._large.run(partial(self._shrink, encoder_name, photos))
                    request = request.model_copy(update={"photos": small})
            return await self._ordinary.run(partial(self._encode, encoder_name, request))
        except EXPECTED_ERRORS as error:
            return error

    async def change_catalog(self, changes: CatalogChanges) -> str | Exception:
        try:
            return await asyncio.to_thread(publish_changes, self._folder, changes, self._encode_photos)
        except EXPECTED_ERRORS as error:
            return error

    def _encode(self, encoder_name: str, request: Request) -> EncodedRequest:
        encoder = self._loaded(encoder_name, bool(getattr(request, "text", None)))
        with self._encoding:
            return encoder.encode(request)

    def _shrink(self, encoder_name: str, photos: list[Photo]) -> list[Photo]:
        encoder = self._loaded(encoder_name).photo_encoder
        least_side = source_side(encoder.size, encoder.crop)
        return [Photo(data=data) for data in _for_each(photos, partial(shrink, least_side=least_side))]

    def _encode_photos(self, encoder_name: str, photos: list[bytes]) -> Encoded:
        encoder = self._loaded(encoder_name)
        with self._encoding:
            return encoder.photo_encoder.encode(photos)

    def _loaded(self, encoder_name: str, for_text: bool = False) -> RequestEncoder:
        try:
            with self._encoding:
                return self._named(encoder_name).loaded(for_text)
        except Exception as error:  # Missing or damaged weights raise many exception types.
            logger.error("Cannot load the encoder %s: %s", encoder_name, error)
            raise UnavailableError("The photo and text encoder cannot be loaded. The server's log says why.") from None

    def _warm_up(self) -> None:
        blank = io.BytesIO()
        Image.new("RGB", (64, 64)).save(blank, "JPEG")
        # A failure is reported to the first request that needs the encoder.
        with suppress(*EXPECTED_ERRORS):
            name = Recipe.parse(open_stored(self._folder, "model").info["recipe"]).reader
            self._encode(name, CompleteRequest.parse({"photos": [{"data": blank.getvalue()}], "text": "shirt"}))


def _for_each[Result](photos: list[Photo], work: Callable[[bytes], Result]) -> list[Result]:
    results = []
    for number, photo in enumerate(photos, 1):
        try:
            results.append(work(photo.data))
        except PhotoError as error:
            raise photo_mistake(number, str(error)) from None
    return results
