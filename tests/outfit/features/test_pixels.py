import io
import random
import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image

from outfit.features.pixels import prepare_photos
from tests.photo_files import garment, saved

SIZE = (64, 64)
GREY = garment((90, 90, 90))


def turned(orientation, transpose):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return saved(garment().transpose(transpose), exif=exif)


def transparent_palette():
    image = garment(1, 0, mode="P")
    image.putpalette([0, 0, 0, 190, 30, 40])
    return saved(image, "PNG", transparency=0)


def sixteen_bit():
    return saved(Image.fromarray(np.asarray(GREY.convert("L")).astype(np.uint16) * 257), "PNG")


def on_nothing(kind):
    return saved(garment((190, 30, 40, 255), (0, 0, 0, 0), mode="RGBA"), kind)


# Any name but "cpu" takes the GPU's route, through torchvision's batched decoder.
DEVICES = ["cpu", "cuda" if torch.cuda.is_available() else "cpu:0"]
FORMS = {
    "JPEG": (lambda: saved(garment()), garment()),
    "progressive": (lambda: saved(garment(), progressive=True), garment()),
    "WebP": (lambda: saved(garment(), "WEBP"), garment()),
    "AVIF": (lambda: saved(garment(), "AVIF"), garment()),
    "transparent PNG": (lambda: on_nothing("PNG"), garment()),
    "transparent WebP": (lambda: on_nothing("WEBP"), garment()),
    "transparent palette": (transparent_palette, garment()),
    "transparent grey": (lambda: saved(garment((90, 255), (0, 0), mode="LA"), "PNG"), GREY),
    "CMYK": (lambda: saved(garment().convert("CMYK")), garment()),
    "grey": (lambda: saved(GREY.convert("L")), GREY),
    "16-bit": (sixteen_bit, GREY),
    "turned": (lambda: turned(6, Image.Transpose.ROTATE_90), garment()),
    "mirrored": (lambda: turned(2, Image.Transpose.FLIP_LEFT_RIGHT), garment()),
    "24 megapixels": (lambda: saved(garment(size=(4000, 6000))), garment()),
    "damaged profile": (lambda: saved(garment(), icc_profile=b"nonsense"), garment()),
}


@pytest.mark.filterwarnings("ignore:The image decoding")
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_photo_gives_the_same_pixels(form, device):
    make, original = FORMS[form]
    batch = prepare_photos([make()], SIZE, device)
    expected = np.asarray(original.resize(SIZE, Image.Resampling.BICUBIC), float)
    assert batch.errors == [None]
    assert np.abs(batch.pixels[0].permute(1, 2, 0).cpu().numpy() - expected).mean() < 2
    thumbnail = Image.open(io.BytesIO(batch.thumbnails[0]))
    assert thumbnail.height == 200 > thumbnail.width


@pytest.mark.filterwarnings("ignore:The image decoding")
@pytest.mark.parametrize("device", DEVICES)
def test_bad_files_cost_only_their_own_rows(device):
    red, blue = saved(garment()), saved(garment("blue", size=(100, 90)))
    batch = prepare_photos([b"", red, red[: len(red) // 2], b"<html>Not found</html>", blue], SIZE, device)
    assert [error and error.split(":")[0][:15] for error in batch.errors] == [
        "is not an image", None, "is damaged", "is not an image", None,
    ]  # fmt: skip
    assert batch.pixels[:, :, 45, 25].argmax(1).tolist() == [0, 2]


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_an_oversized_photo_is_refused_from_its_header(side):
    png = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    bomb = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    assert prepare_photos([bomb], SIZE).errors == ["is larger than the limit of 110 megapixels"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "GIF"])
def test_a_damaged_file_gives_pixels_or_an_error(kind):
    rng, good = random.Random(0), saved(garment(size=(32, 32)), kind)
    files = [bytes(rng.randrange(256) if rng.random() < 0.01 else byte for byte in good) for _ in range(20)]
    batch = prepare_photos(files, SIZE, max_pixels=10_000)
    assert len(batch.pixels) == batch.errors.count(None) < len(files)


def cropped(image):
    return prepare_photos([saved(image, "PNG")], SIZE, crop=True).pixels[0].float()


def test_a_cropped_garment_is_the_same_in_other_light_and_in_a_wider_frame():
    photo, wide = garment(backdrop=(240, 240, 240)), Image.new("RGB", (400, 440), (240, 240, 240))
    wide.paste(photo, (130, 20))
    assert (cropped(photo) - cropped(photo.point(lambda level: round(0.9 * level)))).abs().mean() < 1
    filled = [(cropped(each)[1] < 128).float().mean().item() for each in (photo, wide)]
    assert min(filled) > 0.38  # Of the whole photos, it fills 0.19 and 0.08.


def test_a_photo_with_no_garment_is_kept_whole():
    assert cropped(Image.new("RGB", (80, 120), (20, 40, 60))).mean((1, 2)).tolist() == [20, 40, 60]
