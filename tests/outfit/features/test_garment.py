import numpy as np
import pytest
from PIL import Image, ImageDraw

from outfit.core.styling import COLOUR_NAMES
from outfit.features.colour import colour_shares
from outfit.features.garment import measure_colours
from outfit.features.pixels import prepare_photos
from tests.photo_files import garment, saved

COLOURS = {
    "black": (25, 24, 27), "grey": (135, 135, 138), "white": (252, 252, 252), "beige": (214, 195, 165),
    "brown": (105, 68, 45), "khaki": (112, 108, 78), "red": (200, 28, 40), "burgundy": (105, 25, 42),
    "pink": (238, 165, 190), "orange": (238, 120, 35), "yellow": (240, 205, 50), "green": (35, 130, 80),
    "blue": (70, 115, 185), "navy": (30, 38, 68), "purple": (115, 55, 160),
}  # fmt: skip


def measure(image):
    histograms, backdrops = measure_colours(prepare_photos([saved(image, "PNG")], (224, 224)).pixels)
    return dict(zip(COLOUR_NAMES, colour_shares(histograms.numpy())[0], strict=True)), backdrops[0].numpy()


def on_graded_backdrop(colour):
    shades = np.linspace((246, 243, 235), (215, 212, 205), 320)
    image = Image.fromarray(np.repeat(shades[:, None], 240, 1).astype(np.uint8))
    image.paste(colour, mask=garment(255, 0, mode="L"))
    return image


@pytest.mark.parametrize("name", COLOUR_NAMES)
def test_the_garment_is_named_and_the_backdrop_is_not(name):
    shares, _ = measure(on_graded_backdrop(COLOURS[name]))
    assert shares[name] > 0.9
    assert sum(shares.values()) == pytest.approx(1)


def test_a_garment_may_touch_the_edge():
    image = on_graded_backdrop(COLOURS["navy"])
    ImageDraw.Draw(image).rectangle((0, 100, 100, 200), COLOURS["navy"])
    assert measure(image)[0]["navy"] > 0.9


def test_a_swatch_has_its_own_colour():
    shares, backdrop = measure(Image.new("RGB", (50, 50), COLOURS["red"]))
    assert shares["red"] == pytest.approx(1)
    assert backdrop == pytest.approx(np.tile(COLOURS["red"], 8) / 255, abs=0.01)
