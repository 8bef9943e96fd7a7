"""Image files to features: the one path for extraction and for uploads."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from outfit.core.errors import OutfitError
from outfit.core.limits import ENCODERS_PER_GPU
from outfit.features.accelerate import FastNetwork
from outfit.features.arrays import BACKDROP_WIDTH, Features
from outfit.features.backbone import load_backbone
from outfit.features.colour import COLOUR_BINS
from outfit.features.decode import MAX_PIXELS
from outfit.features.encoder_names import split_name
from outfit.features.garment import measure_colours
from outfit.features.pixels import prepare_photos

# Small batches keep a CPU's activations in its cache.
CPU_BATCH = 8
# Around int8 products they are fp32. For more photos, glibc would give their memory back after every layer.
ROUNDED_BATCH = 4
LARGEST_GPU_BATCH = 256
# For a decoded photo, its resized copies, and a base-sized network's activations.
GPU_BYTES_PER_PHOTO = 24_000_000


def gpu_batch(free_bytes: int) -> int:
    """A power of two, so that halving it ends at 1."""
    fitting = max(1, free_bytes // ENCODERS_PER_GPU // GPU_BYTES_PER_PHOTO)
    return min(LARGEST_GPU_BATCH, 2 ** (fitting.bit_length() - 1))


@dataclass(frozen=True)
class Encoded:
    features: Features
    thumbnails: list[bytes | None]
    errors: list[str | None]  # Each completes "the photo ...".


class PhotoEncoder:
    def __init__(
        self, name: str, device: str = "cpu", max_pixels: int = MAX_PIXELS, compiled: bool = False, exact: bool = False
    ) -> None:
        """With `exact`, nothing is rounded to int8."""
        backbone = load_backbone(name)
        self.device, self.max_pixels, self.size = device, max_pixels, backbone.size
        self.crop, self.compiled = bool(split_name(name)[1]), compiled
        # Whole photos are read as they were for the models that were first trained on them.
        self.network = FastNetwork(backbone, device, rounded=self.crop and bool(backbone.detail_width) and not exact)
        self.width = self.network.width - backbone.detail_width
        cpu_batch = ROUNDED_BATCH if self.network.rounded else CPU_BATCH
        self._use_batches_of(cpu_batch if device == "cpu" else gpu_batch(torch.cuda.mem_get_info(device)[0]))

    def encode(self, photos: list[bytes]) -> Encoded:
        """A photo that cannot be used costs only its own row."""
        while True:
            # The error's traceback holds the batch's memory, so the next try begins outside its handler.
            with suppress(torch.OutOfMemoryError):
                return self._encode(photos)
            if self.batch_size == 1:
                raise OutfitError("The GPU has no memory left for one photo. Free some, or use --device cpu.")
            self._use_batches_of(self.batch_size // 2)
            torch.cuda.empty_cache()

    def _use_batches_of(self, size: int) -> None:
        self.batch_size = size
        if self.compiled:
            self.network.compile(size)

    @torch.inference_mode()
    def _encode(self, photos: list[bytes]) -> Encoded:
        thumbnails: list[bytes | None] = []
        errors: list[str | None] = []
        outputs: list[tuple[Tensor, ...]] = []
        for start in range(0, len(photos), self.batch_size):
            batch = prepare_photos(
                photos[start : start + self.batch_size], self.size, self.device, self.max_pixels, self.crop
            )
            thumbnails += batch.thumbnails
            errors += batch.errors
            if len(batch.pixels):
                # Results stay on the device, so a GPU works on this batch while the next one's headers are read.
                outputs.append((*measure_colours(batch.scenes), self.network(batch.pixels)))

        present = np.array([error is None for error in errors], bool)
        widths = COLOUR_BINS, BACKDROP_WIDTH, self.network.width
        colours, backdrops, vectors = arrays = [np.zeros((len(photos), width), np.float16) for width in widths]
        for array, parts in zip(arrays, zip(*outputs, strict=True), strict=False):
            array[present] = torch.cat(parts).half().cpu().numpy()
        pooled, details = (part.copy() for part in np.hsplit(vectors, [self.width]))
        return Encoded(Features(present, pooled, colours, backdrops, details), thumbnails, errors)
