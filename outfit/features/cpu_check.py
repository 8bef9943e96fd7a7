"""Compare a GPU's features with the CPU's. Wrong ones look like any others, and would be reused for good.

Two JPEG decoders differ a little in their pixels, and an encoder can magnify that. So the pixels are compared first,
and then the CPU's network is given the GPU's pixels.
"""

from typing import NoReturn

import numpy as np
import torch
import torch.nn.functional as F

from outfit.core.errors import OutfitError
from outfit.features.arrays import Features
from outfit.features.photo_encoder import PhotoEncoder
from outfit.features.pixels import prepare_photos

CHECKED_PHOTOS = 8
# As a mean over the photo, on a scale of 0..255.
MOST_PIXEL_DIFFERENCE = 12
# Either device may round to half precision.
LEAST_COSINE = 0.97


def check_against_cpu(photos: list[bytes], features: Features, device: str, cpu_encoder: PhotoEncoder) -> None:
    """`device` made `features`, a row for each photo. The sample is spread over them, to take in each batch."""
    usable = np.flatnonzero(features.present)
    for row in usable[np.linspace(0, len(usable) - 1, min(CHECKED_PHOTOS, len(usable))).astype(int)]:
        _check_photo(photos[row], (features.vectors[row], features.details[row]), device, cpu_encoder)


@torch.inference_mode()
def _check_photo(photo: bytes, found: tuple[np.ndarray, ...], device: str, cpu_encoder: PhotoEncoder) -> None:
    # Pillow may refuse a damaged file that nvJPEG decodes, which leaves one row.
    batches = [prepare_photos([photo], cpu_encoder.size, each, crop=cpu_encoder.crop) for each in (device, "cpu")]
    pixels = torch.cat([batch.pixels.cpu() for batch in batches])
    # Whole photos are compared, since two crops may lie a pixel apart.
    scenes = torch.cat([batch.scenes.cpu() for batch in batches])
    if (difference := (scenes[0].float() - scenes[-1]).abs().mean()) > MOST_PIXEL_DIFFERENCE:
        _refuse(f"its pixels differ by {difference:.0f} of 255")
    expected = cpu_encoder.network(pixels).float().tensor_split([cpu_encoder.width], dim=1)
    for own, wanted in zip(found, expected, strict=True):
        # Either decoding may match: Pillow takes over a batch in which nvJPEG rejects a file.
        if own.size and not (cosine := F.cosine_similarity(torch.tensor(own).float(), wanted).max()) >= LEAST_COSINE:
            _refuse(f"the cosine is {cosine:.2f}")


def _refuse(evidence: str) -> NoReturn:
    raise OutfitError(
        f"A GPU's features differ from the CPU's: for one photo, {evidence}. They were not stored. "
        "Run `outfit extract` with --device cpu, or on another GPU."
    )
