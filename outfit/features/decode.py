"""Image files, as users have them, to upright sRGB pixels on white."""

import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from outfit.core.errors import OutfitError
from outfit.core.pacing import give_way
from outfit.features.containers import complete_progressive_jpeg, lacks_end_marker, repair_container

MAX_BYTES = 100_000_000
MAX_PIXELS = 110_000_000
# Pillow reads dozens more, one of them by running Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP")
STRIP_PIXELS = 2_000_000
# What makes a photo upright, by its EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# MAX_PIXELS takes the place of this warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class PhotoError(OutfitError):
    """One photo cannot be used. The message completes "the photo ..."."""


def check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise PhotoError(f"is larger than the limit of {MAX_BYTES // 10**6} MB")


def open_photo(data: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """Read the header alone, so that an oversized photo is refused before it costs anything."""
    check_length(len(data))
    too_large = PhotoError(f"is larger than the limit of {max_pixels / 1e6:g} megapixels")
    try:
        image = Image.open(io.BytesIO(repair_container(data)), formats=FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise PhotoError(f"is not an image in a known format ({', '.join(FORMATS)})") from None
    except Exception as error:  # Decoders raise all sorts on damaged input.
        raise PhotoError(f"is damaged: {error}") from None
    if image.width * image.height > max_pixels:
        raise too_large
    return image


def is_plain_jpeg(image: Image.Image, data: bytes) -> bool:
    """Whether any JPEG decoder, a GPU's or a browser's, gives the pixels that `decode_photo` would."""
    return (
        image.format == "JPEG"
        and image.mode == "RGB"
        and data.endswith(b"\xff\xd9")
        and _to_srgb(image.info.get("icc_profile"), "RGB") is None
        and _get_orientation(image) == 1
    )


def decode_photo(image: Image.Image, least_side: int) -> Image.Image:
    """The pixels of an opened photo. A large one is shrunk by a whole factor, to sides of at least `least_side`."""
    try:
        profile = image.info.get("icc_profile")
        image = _load_pixels(image, least_side)
        factor = max(1, min(image.size) // least_side)
        image = _stacked([_shrunk(strip, factor) for strip in _upright_strips(image, factor)])
        if image.mode == "RGBA":
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        transform = _to_srgb(profile, image.mode)
        return transform.apply(image) if transform else image.convert("RGB")
    except Exception as error:
        raise PhotoError(f"is damaged: {error}") from None


def _load_pixels(image: Image.Image, least_side: int) -> Image.Image:
    """A progressive JPEG without its end marker is accepted only if its scans are complete."""
    candidates = [image]
    file = image.fp if isinstance(image, JpegImageFile) and image.info.get("progressive") else None
    if isinstance(file, io.BytesIO) and lacks_end_marker(data := file.getvalue()):
        completed = complete_progressive_jpeg(data, len(image.getbands()))
        candidates = [Image.open(io.BytesIO(copy), formats=FORMATS) for copy in completed] or candidates
    for candidate in candidates:
        candidate.draft(None, (least_side, least_side))
        candidate.load()
    if len(candidates) > 1 and candidates[0].tobytes() != candidates[1].tobytes():
        raise OSError("image file is truncated")
    return candidates[0]


def _get_orientation(image: Image.Image) -> int:
    """Invalid EXIF data is ignored, as browsers do."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Pillow's EXIF parser raises many types on damaged input.
        return 1
    return orientation if orientation in TURNS else 1


def _upright_strips(image: Image.Image, factor: int) -> Iterator[Image.Image]:
    """From the top down. Turning or converting a large photo whole would take several times its memory."""
    orientation = _get_orientation(image)
    sideways, backwards = orientation in (5, 6, 7, 8), orientation in (3, 4, 7, 8)
    width, height = image.size[::-1] if sideways else image.size
    rows = factor * max(1, STRIP_PIXELS // (width * factor))
    for top in range(0, height, rows):
        give_way()
        bottom = min(top + rows, height)
        start, end = (height - bottom, height - top) if backwards else (top, bottom)
        box = (start, 0, end, width) if sideways else (0, start, width, end)
        strip = image if rows >= height else image.crop(box)
        yield strip.transpose(TURNS[orientation]) if orientation in TURNS else strip


def _shrunk(image: Image.Image, factor: int) -> Image.Image:
    if image.mode.startswith("I"):
        # `convert` clips 16-bit grey instead of scaling it.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    return image.reduce(factor) if factor > 1 else image


def _stacked(strips: list[Image.Image]) -> Image.Image:
    first = strips[0]
    if len(strips) == 1:
        return first
    whole = Image.new(first.mode, (first.width, sum(strip.height for strip in strips)))
    for number, strip in enumerate(strips):
        whole.paste(strip, (0, number * first.height))
    return whole


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if the colours need no change. A profile that does not fit the pixels is ignored, as browsers do."""
    if profile:
        with suppress(OSError, ImageCms.PyCMSError):
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not ImageCms.getProfileDescription(source).startswith("sRGB"):
                return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
