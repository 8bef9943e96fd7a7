"""Encoding a request's photos and words: the slow part, which a server keeps apart from requests by id."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from outfit.core.errors import OutfitError
from outfit.features.arrays import Features
from outfit.features.photo_encoder import PhotoEncoder
from outfit.features.text_encoder import TextEncoder, load_text_encoder
from outfit.requests import Request


@dataclass(frozen=True)
class EncodedRequest:
    photos: Features | None = None
    text: np.ndarray | None = None  # A unit vector among the features, if the encoder has a text side.


def needs_encoder(request: Request) -> bool:
    return bool(getattr(request, "photos", None) or getattr(request, "text", None))


def photo_mistake(number: int, error: str) -> OutfitError:
    return OutfitError(f"photos: photo {number} {error}.")


class RequestEncoder:
    """Each side of the encoder is loaded when it is first needed."""

    def __init__(self, encoder_name: str) -> None:
        self.encoder_name = encoder_name
        self._last_text: tuple[str, np.ndarray | None] = ("", None)

    def loaded(self, for_text: bool) -> Self:
        """Load now, so that a failure to load can be told from a mistake in a request."""
        _ = self.photo_encoder, for_text and self._text_encoder
        return self

    def encode(self, request: Request) -> EncodedRequest:
        features = None
        if photos := getattr(request, "photos", None):
            encoded = self.photo_encoder.encode([photo.data for photo in photos])
            for number, error in enumerate(encoded.errors, 1):
                if error:
                    raise photo_mistake(number, error)
            features = encoded.features
        return EncodedRequest(features, self._encode_text(getattr(request, "text", None) or ""))

    def _encode_text(self, text: str) -> np.ndarray | None:
        # A batch job often asks with the same words for every item.
        last = self._last_text
        if text != last[0]:
            vector = self._text_encoder.encode([text])[0] if text and self._text_encoder else None
            last = self._last_text = (text, vector)
        return last[1]

    @cached_property
    def photo_encoder(self) -> PhotoEncoder:
        return PhotoEncoder(self.encoder_name)

    @cached_property
    def _text_encoder(self) -> TextEncoder | None:
        return load_text_encoder(self.encoder_name)
