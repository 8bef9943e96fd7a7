"""The bins of the garment's HSV histogram, and the colour names that they stand for."""

import numpy as np

from outfit.core.styling import COLOUR_NAMES

# In degrees, and narrow from red to yellow, where beige, brown and khaki lie. Past the last edge, hue wraps round.
HUE_EDGES = (12, 24, 36, 48, 70, 110, 165, 195, 220, 255, 300, 342)
SATURATION_EDGES = (0.25, 0.5)
VALUE_EDGES = (0.35, 0.6, 0.82)
# A pixel with less chroma than this has no hue to speak of, and is binned by value alone. At black, and at white.
LEAST_CHROMA = (0.03, 0.075)
GREY_EDGES = (0.14, 0.24, 0.36, 0.5, 0.65, 0.82, 0.92)

GREY_BINS = len(GREY_EDGES) + 1
COLOUR_BINS = GREY_BINS + len(HUE_EDGES) * (len(SATURATION_EDGES) + 1) * (len(VALUE_EDGES) + 1)


_GREY_NAMES = "black black grey grey grey grey white white"
# A row for each hue, and in it a group for each saturation, from dark to light.
_HUE_NAMES = (
    ("brown brown pink pink", "burgundy burgundy pink pink", "burgundy burgundy red red"),
    ("brown brown beige pink", "brown brown brown pink", "brown brown orange orange"),
    ("brown brown beige beige", "brown brown beige beige", "brown brown brown orange"),
    ("khaki khaki beige beige", "khaki khaki beige yellow", "brown brown yellow yellow"),
    ("khaki khaki khaki white", "khaki khaki khaki yellow", "khaki khaki yellow yellow"),
    ("khaki khaki green green", "khaki khaki green green", "green green green green"),
    ("green green green green", "green green green green", "green green green green"),
    ("green green blue blue", "green green green blue", "green green blue blue"),
    ("navy blue blue blue", "navy blue blue blue", "navy blue blue blue"),
    ("navy grey blue blue", "navy blue blue blue", "navy blue blue blue"),
    ("purple purple purple purple", "purple purple purple purple", "purple purple purple purple"),
    ("burgundy purple pink pink", "burgundy purple pink pink", "burgundy burgundy pink pink"),
)
_BIN_NAMES = " ".join([_GREY_NAMES, *(group for row in _HUE_NAMES for group in row)]).split()
_MEMBERSHIP = np.equal.outer(_BIN_NAMES, COLOUR_NAMES).astype(np.float32)


def colour_shares(histograms: np.ndarray) -> np.ndarray:
    """(n, COLOUR_BINS) to (n, len(COLOUR_NAMES)): the share of each garment that has each named colour."""
    return histograms.astype(np.float32) @ _MEMBERSHIP
