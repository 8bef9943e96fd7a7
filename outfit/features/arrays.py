"""What extraction keeps of each photo."""

from dataclasses import dataclass

import numpy as np

BACKDROP_WIDTH = 24
# How far through a vision transformer its patches are also averaged. They hold texture that the pooled output drops.
DETAIL_DEPTHS = (0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Features:
    """One row per item, in the order asked for. An item with no usable photo has zeros, and False in `present`."""

    present: np.ndarray  # (n,) bool
    vectors: np.ndarray  # (n, width) float16: the encoder's pooled output, not normalised.
    colours: np.ndarray  # (n, bins) float16: the garment's HSV histogram, which sums to 1.
    backdrops: np.ndarray  # (n, 24) float16: RGB in 0..1 at the photo's corners and the middles of its edges.
    details: np.ndarray  # (n, depths * layer width) float16; no columns unless it is a Hugging Face transformer.


def head_inputs(vectors: np.ndarray) -> np.ndarray:
    """Unit rows, and a last column of ones for the bias."""
    vectors = vectors.astype(np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
    return np.hstack([vectors / lengths, np.ones_like(lengths)])
