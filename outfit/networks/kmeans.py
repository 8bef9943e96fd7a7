"""Seeded k-means in torch, so that serving and training workers need not import scikit-learn."""

import torch
from torch import Tensor


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    lengths = centres.square().sum(1) / 2
    return torch.cat([(part @ centres.T - lengths).argmax(1) for part in points.split(8192)])


def kmeans(points: Tensor, count: int, rounds: int = 20, tries: int = 1) -> Tensor:
    """The (count, width) centres of the tightest of `tries` runs."""
    generator = torch.Generator().manual_seed(0)
    results = []
    for _ in range(tries):
        picks = torch.randperm(max(len(points), count), generator=generator)[:count] % len(points)
        centres = points[picks.to(points.device)]
        for _ in range(rounds):
            clusters = nearest(points, centres)
            sizes = clusters.bincount(minlength=count).unsqueeze(1)
            sums = torch.zeros_like(centres).index_add_(0, clusters, points)
            centres = torch.where(sizes > 0, sums / sizes.clamp(min=1), centres)
        results.append(((points - centres[nearest(points, centres)]).square().sum().item(), centres))
    return min(results, key=lambda result: result[0])[1]
