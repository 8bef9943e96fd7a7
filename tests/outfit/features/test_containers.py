import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from outfit.features.decode import PhotoError, decode_photo, is_plain_jpeg, open_photo

PHOTO = Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 48, 3), np.uint8))
PNG_HEADER_BYTES, PNG_END_BYTES = 33, 12
JPEG_OPTIONS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


def encode_photo(image_format, **options):
    PHOTO.save(file := io.BytesIO(), image_format, **options)
    return file.getvalue()


def decode_bytes(data):
    image = open_photo(data)
    is_plain_jpeg(image, data)
    return decode_photo(image, 64).tobytes()


def build_chunk(chunk_type, content, crc_error=0):
    body = chunk_type + content
    return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body) ^ crc_error)


LARGE_STREAM = zlib.compress(b" " * 3_000_000)
FAULTY_CHUNKS = {
    "invalid EXIF": build_chunk(b"eXIf", b"not TIFF data"),
    "large XMP": build_chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + LARGE_STREAM),
    "large comment": build_chunk(b"zTXt", b"Comment\0\0" + LARGE_STREAM),
    "large profile": build_chunk(b"iCCP", b"Profile\0\0" + LARGE_STREAM),
    "wrong checksum": build_chunk(b"eXIf", b"II*\0", crc_error=1),
    "short resolution": build_chunk(b"pHYs", b"\0"),
}


@pytest.mark.parametrize("position", [PNG_HEADER_BYTES, -PNG_END_BYTES])
@pytest.mark.parametrize("fault", FAULTY_CHUNKS)
def test_png_with_faulty_metadata_is_decoded(fault, position):
    png = encode_photo("PNG")
    assert decode_bytes(png[:position] + FAULTY_CHUNKS[fault] + png[position:]) == PHOTO.tobytes()


@pytest.mark.parametrize("image_format", ["JPEG", "WEBP"])
def test_invalid_exif_is_ignored(image_format):
    expected = decode_bytes(encode_photo(image_format))
    assert decode_bytes(encode_photo(image_format, exif=b"Exif\0\0not TIFF data")) == expected


@pytest.mark.parametrize("missing_bytes", [1, 2])
@pytest.mark.parametrize("options", JPEG_OPTIONS)
def test_jpeg_without_end_marker_is_decoded(options, missing_bytes):
    jpeg = encode_photo("JPEG", **options)
    assert decode_bytes(jpeg[:-missing_bytes]) == decode_bytes(jpeg)


@pytest.mark.parametrize(
    "data", [encode_photo("PNG"), *(encode_photo("JPEG", **options) for options in JPEG_OPTIONS)], ids=len
)
def test_truncated_photo_is_rejected(data):
    last_scan = data.rfind(b"\xff\xda")
    for length in [*range(100, len(data) - 60, 37), *[last_scan] * data.startswith(b"\xff\xd8")]:
        with pytest.raises(PhotoError):
            decode_bytes(data[:length])
