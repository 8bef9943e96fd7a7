"""A batch of image files to the encoder's input and to thumbnails."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from outfit.features.decode import MAX_PIXELS, PhotoError, decode_photo, is_plain_jpeg, open_photo
from outfit.features.garment import exposure_gains, garment_boxes

THUMBNAIL_SIDE = 200
# Larger JPEGs go to the CPU, which can decode them at a fraction of their size.
MAX_GPU_PIXELS = 2_500_000
MAX_RESIZE_PIXELS = 50_000_000
# A garment is cut from a photo of at least this side, so that a ring still has pixels of its own.
CROP_SOURCE_SIDE = 448
FINDING_SIDE = 224
CROP_MARGIN = 0.06
# A crop is widened rather than stretched by more than this, since a long skirt must not become a short one.
MOST_STRETCH = 1.4
LEAST_CROP = 0.2


@dataclass(frozen=True)
class PhotoBatch:
    pixels: Tensor  # (usable, 3, height, width) uint8: a row for each photo with no error.
    scenes: Tensor  # Likewise, but never cropped. Colours are measured here, against the backdrop.
    thumbnails: list[bytes | None]
    errors: list[str | None]


def prepare_photos(
    photos: list[bytes], size: tuple[int, int], device: str = "cpu", max_pixels: int = MAX_PIXELS, crop: bool = False
) -> PhotoBatch:
    """Squash each whole photo to `size` or, with `crop`, level its exposure and cut the garment out at that size."""
    errors: list[str | None] = [None] * len(photos)
    decoded: dict[int, Tensor] = {}

    def decode(index: int, plain_jpegs: list[int] | None = None) -> None:
        try:
            image = open_photo(photos[index], max_pixels)
            small = image.width * image.height <= MAX_GPU_PIXELS
            if plain_jpegs is not None and small and is_plain_jpeg(image, photos[index]):
                plain_jpegs.append(index)
            else:
                decoded[index] = torch.from_numpy(np.array(decode_photo(image, source_side(size, crop)))).permute(
                    2, 0, 1
                )
        except PhotoError as error:
            errors[index] = str(error)

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        for_gpu: list[int] = []
        list(threads.map(lambda index: decode(index, None if device == "cpu" else for_gpu), range(len(photos))))
        if for_gpu:
            try:
                decoded.update(zip(for_gpu, _decode_jpegs([photos[index] for index in for_gpu], device), strict=True))
            except RuntimeError:
                # One file that nvJPEG rejects fails its whole batch.
                list(threads.map(decode, for_gpu))

        rows = {index: row for row, index in enumerate(sorted(decoded))}
        pixels = scenes = _blank(len(rows), size, device)
        if crop:
            scenes = _blank(len(rows), (FINDING_SIDE, FINDING_SIDE), device)
        thumbnails: dict[int, bytes] = {}
        for indices in _same_shape(decoded):
            group = torch.stack([decoded[index].permute(1, 2, 0).to(device) for index in indices]).permute(0, 3, 1, 2)
            places = [rows[index] for index in indices]
            if crop:
                pixels[places], scenes[places] = _cropped(group, size)
            else:
                pixels[places] = _resize(group, size)
            scale = min(1, THUMBNAIL_SIDE / max(group.shape[2:]))
            small = _resize(group, tuple(max(1, round(side * scale)) for side in group.shape[2:]))
            arrays = small.permute(0, 2, 3, 1).contiguous().cpu().numpy()
            thumbnails.update(zip(indices, threads.map(_jpeg, arrays), strict=True))
    return PhotoBatch(pixels, scenes, [thumbnails.get(index) for index in range(len(photos))], errors)


def source_side(size: tuple[int, int], crop: bool) -> int:
    """The least side at which a photo is worth decoding."""
    return max(2 * max(size), CROP_SOURCE_SIDE * crop)


def _blank(count: int, size: tuple[int, int], device: str) -> Tensor:
    return torch.empty((count, *size, 3), dtype=torch.uint8, device=device).permute(0, 3, 1, 2)


def _cropped(photos: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """The garments at `size`, and the whole photos. Both are levelled."""
    scenes = _resize(photos, (FINDING_SIDE, FINDING_SIDE))
    gains = exposure_gains(scenes).view(-1, 1, 1, 1)
    scenes = _scaled(scenes, gains)
    height, width = photos.shape[2:]
    crops = []
    for photo, (top, bottom, left, right) in zip(photos.split(1), garment_boxes(scenes).tolist(), strict=True):
        tall, wide = (bottom - top) * height, (right - left) * width
        least = max(max(tall, wide) / MOST_STRETCH, LEAST_CROP * min(height, width))
        rows, columns = _span(top, bottom, least, height), _span(left, right, least, width)
        crops.append(_resize(photo[:, :, rows, columns].contiguous(memory_format=torch.channels_last), size))
    return _scaled(torch.cat(crops), gains), scenes


def _span(start: float, end: float, least: float, side: int) -> slice:
    """The pixels from `start` to `end` of a side, with a margin, and widened to `least` as far as the photo goes."""
    length = min(side, math.ceil(max((end - start) * side, least) * (1 + 2 * CROP_MARGIN)))
    first = min(max(round((start + end) * side / 2 - length / 2), 0), side - length)
    return slice(first, first + length)


def _scaled(pixels: Tensor, gains: Tensor) -> Tensor:
    return (pixels * gains).round_().clamp_(max=255).byte()


def _decode_jpegs(photos: list[bytes], device: str) -> list[Tensor]:
    from torchvision.io import ImageReadMode, decode_jpeg

    files = [torch.frombuffer(bytearray(photo), dtype=torch.uint8) for photo in photos]
    # nvJPEG writes from a stream of its own, into memory that torch has freed but queued kernels may still read:
    # https://github.com/pytorch/vision/pull/9606. Its hardware engine ignores stream order, so the host must wait.
    torch.cuda.synchronize(device)
    try:
        return decode_jpeg(files, ImageReadMode.RGB, device)
    finally:
        # A call that fails frees its outputs without waiting for the writes that it has begun.
        torch.cuda.synchronize(device)


def _same_shape(decoded: dict[int, Tensor]) -> Iterator[list[int]]:
    """Groups that one kernel can resize. A shop's photos mostly share a shape."""
    groups = defaultdict(list)
    for index, image in decoded.items():
        groups[image.shape].append(index)
    for (_, height, width), indices in groups.items():
        step = max(1, MAX_RESIZE_PIXELS // (height * width))
        for start in range(0, len(indices), step):
            yield indices[start : start + step]


def _resize(images: Tensor, size: tuple[int, ...]) -> Tensor:
    if images.is_cpu:
        return F.interpolate(images, size, mode="bicubic", antialias=True)
    # GPUs have no kernel for uint8.
    return F.interpolate(images.float(), size, mode="bicubic", antialias=True).round_().clamp_(0, 255).byte()


def _jpeg(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=82)
    return file.getvalue()
