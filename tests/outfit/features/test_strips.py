import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from outfit.features import decode


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("mode", "kind"), [("RGB", "JPEG"), ("RGBA", "PNG"), ("P", "PNG"), ("RGB", "TIFF")])
def test_shrinking_in_strips_gives_the_pixels_of_shrinking_whole(orientation, mode, kind, monkeypatch):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (101, 67, 4), np.uint8)).convert(mode)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    noise.save(file := io.BytesIO(), kind, exif=exif)
    (whole := Image.open(file)).draft(None, (16, 16))
    whole = ImageOps.exif_transpose(whole).convert("RGBA")
    whole = whole.reduce(min(whole.size) // 16)
    expected = Image.alpha_composite(Image.new("RGBA", whole.size, "white"), whole).convert("RGB")

    monkeypatch.setattr(decode, "STRIP_PIXELS", 100)
    assert np.array_equal(decode.decode_photo(decode.open_photo(file.getvalue()), 16), expected)
