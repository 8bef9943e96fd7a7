"""Repairs of image files whose pixels are complete, and which browsers display, but which Pillow rejects."""

import re
import struct
import zlib
from collections.abc import Iterator

from PIL import PngImagePlugin

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# The ancillary chunks that affect the displayed pixels.
DISPLAY_CHUNKS = (b"tRNS", b"iCCP", b"eXIf")
JPEG_START, JPEG_END, JPEG_SCAN_START = b"\xff\xd8", b"\xff\xd9", b"\xff\xda"
# libjpeg reads a few bytes past the last block. Padding this short cannot complete a truncated scan.
JPEG_LOOKAHEAD = bytes(16)
# The header of a progressive scan that gives the last bit of one component's last coefficient.
FINAL_SCAN_HEADER = re.compile(rb"\xff\xda\x00\x08\x01..[\x01-\x3f]\x3f[\x00\x10]", re.DOTALL)
SCAN_PADDING_BYTES = 4096


def repair_container(data: bytes) -> bytes:
    """Drop a PNG's unusable metadata, or let a sequential JPEG be decoded without its end marker."""
    if data.startswith(PNG_SIGNATURE):
        chunks = list(_filter_png_chunks(memoryview(data)))
        return data if sum(map(len, chunks)) == len(data) else b"".join(chunks)
    return data + JPEG_LOOKAHEAD if data.startswith(JPEG_START) and lacks_end_marker(data) else data


def lacks_end_marker(jpeg: bytes) -> bool:
    return not jpeg.endswith(JPEG_END) and jpeg.rfind(JPEG_END) < jpeg.rfind(JPEG_SCAN_START)


def complete_progressive_jpeg(data: bytes, component_count: int) -> list[bytes]:
    """Return two copies with an end marker, or none if a scan is missing.

    The copies have different padding before the marker, so their pixels are equal only if the last scan is complete.
    """
    if len(FINAL_SCAN_HEADER.findall(data)) < component_count:
        return []
    return [data + padding * SCAN_PADDING_BYTES + JPEG_END for padding in (b"\x00", b"\xaa")]


def _filter_png_chunks(data: memoryview) -> Iterator[memoryview]:
    """Yield the ranges of `data` between the ancillary chunks that are dropped."""
    start, position = 0, len(PNG_SIGNATURE)
    while position + 8 <= len(data):
        length, chunk_type = struct.unpack_from(">I4s", data, position)
        if chunk_type == b"IEND" or not chunk_type.isalpha():
            break
        end = position + length + 12
        if chunk_type[:1].islower() and not (chunk_type in DISPLAY_CHUNKS and _is_usable_chunk(data[position:end])):
            if position > start:
                yield data[start:position]
            start = end
        position = end
    yield data[start:]


def _is_usable_chunk(chunk: memoryview) -> bool:
    if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
        return False
    if chunk[4:8] != b"iCCP":
        return True
    decompressor = zlib.decompressobj()
    try:
        decompressor.decompress(bytes(chunk[8:-4]).partition(b"\0\0")[2], PngImagePlugin.MAX_TEXT_CHUNK)
    except zlib.error:
        return False
    return decompressor.eof
