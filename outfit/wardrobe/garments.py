"""Flat-lay pictures of garments: a shape from shapes.yaml, filled with a fabric."""

from functools import cache
from importlib.resources import files

import numpy as np
import yaml
from PIL import Image, ImageColor, ImageDraw, ImageFilter

SIZE = 256
SUPERSAMPLING = 3
BACKDROP = (250, 249, 247)
PATTERN_INK = (248, 244, 234)

# (red, green, blue, how much of the fabric shows). A shape is drawn once with these, and then takes any fabric.
INKS = {
    "cloth": (0, 0, 0, 255),
    "shade": (0, 0, 0, 218),
    "seam": (0, 0, 0, 175),
    "lining": (0, 0, 0, 140),
    "trim": (246, 243, 236, 0),
    "leather": (122, 84, 56, 0),
    "metal": (214, 178, 94, 0),
    "dark": (44, 42, 46, 0),
}
STROKE_WIDTHS = {"fill": 0.45, "line": 0.7, "strap": 2.6, "dots": 2.6}


def draw_garment(shape: str, colour: str, pattern: str, mirrored: bool) -> Image.Image:
    """`colour` is a CSS colour, and `pattern` is solid, stripes, dots, check or floral."""
    layers = _render_shape(shape, mirrored)
    motif = _motif(pattern)[..., None]
    fabric = np.array(ImageColor.getrgb(colour)) * (1 - motif) + np.array(PATTERN_INK) * motif
    return Image.fromarray((layers[..., :3] + layers[..., 3:] / 255 * fabric).clip(0, 255).astype(np.uint8))


@cache
def _shapes() -> dict[str, list[str]]:
    return yaml.safe_load(files(__package__).joinpath("shapes.yaml").read_text())


@cache
def _render_shape(shape: str, mirrored: bool) -> np.ndarray:
    """(SIZE, SIZE, 4), with the channels of INKS."""
    side = SIZE * SUPERSAMPLING
    # CMYK serves as four plain channels: Pillow would premultiply the fourth of RGBA when it scales.
    canvas, silhouette = Image.new("CMYK", (side, side)), Image.new("L", (side, side))
    for stroke in _shapes()[shape]:
        kind, ink, *points = stroke.split()
        for path in _paths(kind, points, mirrored):
            edge = tuple(round(channel * 0.72) for channel in INKS[ink])
            _draw_path(canvas, kind, path, INKS[ink], edge)
            _draw_path(silhouette, kind, path, (255,), (255,))

    silhouette = silhouette.reduce(SUPERSAMPLING)
    cover = np.asarray(silhouette, np.float32)[..., None] / 255
    soft = np.asarray(silhouette.filter(ImageFilter.GaussianBlur(5)), np.float32)[..., None] / 255
    layers = np.asarray(canvas.reduce(SUPERSAMPLING), np.float32) * (0.82 + 0.18 * soft)
    shadow = 0.13 * np.roll(soft, (4, 2), axis=(0, 1))
    layers[..., :3] += (1 - cover) * (1 - shadow) * BACKDROP
    return layers


def _paths(kind: str, points: list[str], mirrored: bool) -> list[np.ndarray]:
    """The stroke and its mirror image, as (n, 2) arrays. A fill that starts and ends on the axis becomes one path."""
    corners = np.array([point.rstrip("~").split(",") for point in points], dtype=float)
    curved = [point.endswith("~") for point in points]
    reflection = corners * (-1, 1) + (100, 0)
    if mirrored and kind == "fill" and corners[0, 0] == corners[-1, 0] == 50:
        return [_round_corners(np.vstack([corners, reflection[-2:0:-1]]), curved + curved[-2:0:-1])]
    halves = [corners, reflection] if mirrored else [corners]
    return halves if kind == "dots" else [_round_corners(half, curved) for half in halves]


def _round_corners(corners: np.ndarray, curved: list[bool]) -> np.ndarray:
    """Replace each control point by a quadratic Bezier curve between its neighbours."""
    t = np.linspace(0, 1, 14)[:, None]
    pieces = []
    for index, corner in enumerate(corners):
        if not curved[index]:
            pieces.append(corner[None])
            continue
        neighbours = index - 1, (index + 1) % len(corners)
        start, end = ((corners[other] + corner) / 2 if curved[other] else corners[other] for other in neighbours)
        pieces.append((1 - t) ** 2 * start + 2 * t * (1 - t) * corner + t**2 * end)
    return np.vstack(pieces)


def _draw_path(image: Image.Image, kind: str, path: np.ndarray, ink: tuple[int, ...], edge: tuple[int, ...]) -> None:
    draw, scale = ImageDraw.Draw(image), image.width / 100
    points, width = [(x, y) for x, y in path * scale], round(STROKE_WIDTHS[kind] * scale)
    if kind == "dots":
        for point in points:
            draw.circle(point, width / 2, fill=ink, outline=edge, width=2)
    elif kind == "fill":
        draw.polygon(points, fill=ink)
        draw.line([*points, points[0]], fill=edge, width=width, joint="curve")
    else:
        draw.line(points, fill=ink, width=width, joint="curve")


@cache
def _motif(pattern: str) -> np.ndarray:
    """(SIZE, SIZE): how much of each pixel the pattern's ink covers."""
    y, x = np.mgrid[: SIZE * 2, : SIZE * 2] / 2 - SIZE / 2

    def from_lattice(pitch: int) -> np.ndarray:
        """Each pixel's offset from the nearest point of a staggered grid, as a complex number."""
        return ((x + y // pitch % 2 * pitch / 2) % pitch - pitch / 2) + 1j * (y % pitch - pitch / 2)

    match pattern:
        case "stripes":
            ink = 0.95 * (y % 15 < 5)
        case "dots":
            ink = 0.95 * (abs(from_lattice(15)) < 3.2)
        case "check":
            ink = 0.28 * (x % 18 < 5) + 0.28 * (y % 18 < 5)
        case "floral":
            offset = from_lattice(23)
            ink = 0.9 * ((abs(offset) < 5.6 + 2.4 * np.cos(5 * np.angle(offset))) & (abs(offset) > 1.8))
        case _:
            ink = np.zeros_like(x)
    return ink.reshape(SIZE, 2, SIZE, 2).mean(axis=(1, 3))
