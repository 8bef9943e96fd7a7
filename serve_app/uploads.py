"""What a caller's photos may cost to decode. A small file can hold a great many pixels."""

import io

from PIL import Image

from outfit.features.decode import PhotoError, decode_photo, open_photo

MAX_DECODING_BYTES = 450_000_000
# Photos that together take more than this are shrunk apart from other requests.
ORDINARY_DECODING_BYTES = 16_000_000
MAX_ASPECT = 20
# Some decoders keep copies of their own beside Pillow's four bytes a pixel.
BYTES_PER_PIXEL = {"WEBP": 16, "AVIF": 16, "TIFF": 12}


def decoding_bytes(data: bytes) -> int:
    """About the memory that decoding takes, from the header alone."""
    image = open_photo(data)
    pixels, per_pixel = image.width * image.height, _bytes_per_pixel(image)
    if pixels * per_pixel > MAX_DECODING_BYTES:
        most = int(MAX_DECODING_BYTES / per_pixel / 1e6)
        raise PhotoError(f"is larger than the limit of {most} megapixels for this kind of {image.format}")
    # Shrinking goes by the shorter side, so a sliver would stay whole.
    if 4 * pixels > ORDINARY_DECODING_BYTES and max(image.size) > MAX_ASPECT * min(image.size):
        raise PhotoError(f"is more than {MAX_ASPECT} times as long as it is wide")
    return int(pixels * per_pixel)


def shrink(data: bytes, least_side: int) -> bytes:
    """A small file that decodes to the very same pixels."""
    file = io.BytesIO()
    decode_photo(open_photo(data), least_side).save(file, "BMP")
    return file.getvalue()


def _bytes_per_pixel(image: Image.Image) -> float:
    if image.format not in ("JPEG", "MPO"):
        return BYTES_PER_PIXEL.get(image.format or "", 4)
    # A JPEG is decoded at a fraction of its size, but a progressive one is first held whole.
    return 2 * len(image.getbands()) if image.info.get("progressive") else 0.5
