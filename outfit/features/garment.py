"""Tell the garment from the backdrop, and measure the colours of each. Batched, on the device that holds the pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from outfit.features import colour

GRID = 56
# Differences in RGB, on a scale of 0..1.
LEAST_OUTLINE = 0.022
FAINT_EDGE, CLEAR_EDGE = 0.012, 0.04
MOST_GRADING = 0.25
# Brightness, on the same scale.
DARK_BACKDROP, LIGHT_BACKDROP, LEVELLED_BACKDROP = 0.5, 0.7, 0.95


def measure_colours(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """(n, 3, h, w) uint8 to the garments' histograms (n, COLOUR_BINS) and the backdrops (n, 24)."""
    rgb = _sampled(pixels)
    histograms = rgb.new_zeros(len(rgb), colour.COLOUR_BINS)
    histograms.scatter_add_(1, _bins(rgb).flatten(1), _garment_weights(rgb).flatten(1))
    middle = GRID // 2
    backdrops = rgb[:, :, [0, 0, 0, middle, middle, -1, -1, -1], [0, middle, -1, 0, -1, 0, middle, -1]]
    return F.normalize(histograms, p=1), backdrops.transpose(1, 2).flatten(1)


def exposure_gains(pixels: Tensor) -> Tensor:
    """(n,): the factor that brings each photo's backdrop to one brightness. A dark one says nothing of the light."""
    # The mean of the border's middle half is finer than its median, which moves in whole steps.
    border = _border(_sampled(pixels)).sort(2).values
    level = border[..., GRID : 3 * GRID].mean(2).amax(1).clamp(min=1e-3)
    trust = ((level - DARK_BACKDROP) / (LIGHT_BACKDROP - DARK_BACKDROP)).clamp(0, 1)
    return (LEVELLED_BACKDROP / level).pow(trust)


def garment_boxes(pixels: Tensor) -> Tensor:
    """(n, 4): the top, bottom, left and right of each garment, in 0..1. The whole photo if it shows none.

    A faint edge counts in part. With a threshold, a shadow would be in one copy of a photo and out of the next.
    """
    rgb = F.adaptive_avg_pool2d(pixels / 255, GRID)
    across, down = (rgb.diff(dim=dim).abs().amax(1) for dim in (3, 2))
    sides = []
    for steps in (across.amax(2), down.amax(1)):
        sure = ((steps - FAINT_EDGE) / (CLEAR_EDGE - FAINT_EDGE)).clamp(0, 1)
        sure = sure + (1 - sure.amax(1, keepdim=True))
        sides += [1 - sure.cummax(1).values.mean(1), sure.flip(1).cummax(1).values.mean(1)]
    return torch.stack(sides, dim=1)


def _sampled(pixels: Tensor) -> Tensor:
    """Sampled, not averaged: black and white stripes are not grey."""
    rows, columns = (torch.linspace(0, side - 1, GRID, device=pixels.device).long() for side in pixels.shape[2:])
    return pixels[:, :, rows[:, None], columns].contiguous() / 255


def _usual_backdrop(rgb: Tensor) -> Tensor:
    return _border(rgb).median(2).values[..., None, None]


def _border(rgb: Tensor) -> Tensor:
    return torch.cat([rgb[..., 0], rgb[..., -1], rgb[:, :, 0], rgb[:, :, -1]], 2)


def _garment_weights(rgb: Tensor) -> Tensor:
    """(n, GRID, GRID): how much each pixel counts.

    Pixels inside the outline count, fully where they differ from the backdrop and a little where they do not. So the
    gap under a bag's handle hardly counts, and a white shirt on white still does.
    """
    contrast = (rgb - _backdrop(rgb)).abs().amax(1)
    strongest = contrast.flatten(1).topk(GRID * GRID // 100).values[:, -1, None, None]
    distinct = contrast > (0.3 * strongest).clamp(0.03, 0.12)

    across = F.pad(rgb.diff(dim=3).abs().amax(1), (0, 1))
    down = F.pad(rgb.diff(dim=2).abs().amax(1), (0, 0, 0, 1))
    outline = (torch.maximum(across, down) > LEAST_OUTLINE) | (contrast > MOST_GRADING)
    inside = _between(outline, 1) & _between(outline, 2)
    # The rim is shadow, or garment blended with backdrop.
    core = inside & inside.roll(1, 1) & inside.roll(-1, 1) & inside.roll(1, 2) & inside.roll(-1, 2)
    # The floor gives a photo that is all one colour, such as a swatch, that colour.
    return (core + 0.1 * inside) * (distinct + 0.1) + 1e-6


def _backdrop(rgb: Tensor) -> Tensor:
    """The photo as it would be with no garment: each row shades from its left end to its right end."""
    usual = _usual_backdrop(rgb)
    ends = rgb[..., [0, -1]]
    ends = torch.where((ends - usual).abs().amax(1, keepdim=True) > MOST_GRADING, usual, ends)
    return torch.lerp(ends[..., :1], ends[..., 1:], torch.linspace(0, 1, GRID, device=rgb.device))


def _between(marks: Tensor, dim: int) -> Tensor:
    """True from the first mark to the last along `dim`."""
    seen = marks.cumsum(dim, dtype=torch.int16)
    return (seen > 0) & (marks | (seen < seen.narrow(dim, -1, 1)))


def _bins(rgb: Tensor) -> Tensor:
    def bucket(values: Tensor, edges: tuple[float, ...]) -> Tensor:
        return torch.bucketize(values, values.new_tensor(edges))

    red, green, blue = rgb.unbind(1)
    value = rgb.amax(1)
    chroma = value - rgb.amin(1)
    spread = chroma.clamp(min=1e-6)
    sector = torch.where(value == green, 2 + (blue - red) / spread, 4 + (red - green) / spread)
    hue = 60 * torch.where(value == red, (green - blue) / spread, sector) % 360

    bins = bucket(hue, colour.HUE_EDGES) % len(colour.HUE_EDGES)
    bins = bins * (len(colour.SATURATION_EDGES) + 1) + bucket(chroma / value.clamp(min=1e-6), colour.SATURATION_EDGES)
    bins = bins * (len(colour.VALUE_EDGES) + 1) + bucket(value, colour.VALUE_EDGES)
    at_black, at_white = colour.LEAST_CHROMA
    grey = chroma < at_black + (at_white - at_black) * value
    return torch.where(grey, bucket(value, colour.GREY_EDGES), colour.GREY_BINS + bins)
