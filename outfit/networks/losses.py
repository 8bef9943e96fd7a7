"""The loss terms of Nakamura and Goto (2018), and the style terms that the default recipe adds."""

import torch
import torch.nn.functional as F
from torch import Tensor

MARGIN = 0.2
LARGE_ODD_NUMBER = 6364136223846793005


def sampling_offsets(counts: Tensor, outfits: int, batch_size: int) -> Tensor:
    """What to add to in-batch logits so that a network learns fit alone, whatever the batch size.

    A batch's distinct items stand in for the catalog in eq. 2. An item in `counts` of the `outfits` is expected there
    `batch_size * share` times but listed once, so its logit is raised by the log of that ratio. The learnt logit is
    then log P(item | context) - log P(item), and popularity can be added back by any amount.
    """
    share = (counts.double() / outfits).clamp(1e-12, 1)
    return (batch_size * share / (1 - (1 - share) ** batch_size)).log().float()


def _hinges(similarity: Tensor, different: Tensor, count: Tensor | int) -> Tensor:
    """Row i should be nearest column i. The sum is divided by the square of the count, as in Han et al. (2017)."""
    return (F.relu(MARGIN - similarity.diag().unsqueeze(1) + similarity) * different).sum() / count**2


def _different(rows: Tensor) -> Tensor:
    """(n, n): a duplicate of the right answer is no wrong one."""
    # A 64-bit hash of each row. `unique` would make the host wait for a GPU.
    kinds = (rows * rows.new_full(rows.shape[1:], LARGE_ODD_NUMBER, dtype=torch.long).cumprod(0)).sum(1)
    return kinds.unsqueeze(0) != kinds.unsqueeze(1)


def cosines(left: Tensor, right: Tensor) -> Tensor:
    return F.normalize(left, dim=1) @ F.normalize(right, dim=1).T


def vse_loss(images: Tensor, texts: Tensor, words: Tensor, counted: Tensor | None = None) -> Tensor:
    """Eq. 8. `images` and `texts` are (n, width), and `words` are the texts' sorted word numbers.

    With `counted`, the other rows only fill the shape.
    """
    counted = words.new_ones(len(words), dtype=torch.bool) if counted is None else counted
    similarity, different = cosines(images, texts), _different(words) & counted & counted.unsqueeze(1)
    count = counted.sum().clamp(min=1)
    return _hinges(similarity, different, count) + _hinges(similarity.T, different, count)


def style_loss(rebuilt: Tensor, styles: Tensor, members: Tensor) -> Tensor:
    """Eq. 13. `rebuilt` (r) and `styles` (z) are (B, style width), and `members` are the outfits' items."""
    return _hinges(cosines(rebuilt, styles), _different(members.sort(dim=1).values), len(members))


def orthogonality_loss(basis: Tensor) -> Tensor:
    """Eq. 14. `basis` is (K, style width)."""
    return torch.linalg.matrix_norm(cosines(basis, basis) - torch.eye(len(basis), device=basis.device))


def agreement_loss(first: Tensor, second: Tensor) -> Tensor:
    """Minus the mutual information between the mixtures, each (B, K), of two halves of the same outfits.

    It is lowest when a style is something that an outfit's items share, and when every style is used.
    """
    joint = (first.T @ second + second.T @ first).clamp(min=1e-8) / (2 * len(first))
    use = joint.sum(1)
    return -(joint * (joint / use.outer(use)).log()).sum()


def balance_loss(mixtures: Tensor) -> Tensor:
    """Zero when a batch uses every style equally, and steep as one falls out of use."""
    return -(mixtures.mean(0) * mixtures.shape[1]).clamp(min=1e-8).log().mean()


def rejection_loss(fits: Tensor, mask: Tensor) -> Tensor:
    """`fits` (B, L) are of rejected looks' items. One item that fits worse than chance is reason enough."""
    soft_least = mask.sum(1).log() - (-fits).masked_fill(~mask, -torch.inf).logsumexp(1)
    return F.softplus(soft_least + 1).mean()
