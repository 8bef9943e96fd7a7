"""The figures that choose an epoch, a trial, and whether a model goes live."""

import math
from statistics import fmean

import torch
from torch import Tensor

from outfit.networks.compatibility import Compatibility
from outfit.networks.network import Network
from outfit.networks.tensors import Outfits

# What perfectly usable styles are worth beside accuracy.
STYLE_WORTH = 0.1
WRONG_ANSWERS = 3


def validation_figures(
    network: Network, outfits: Outfits, categories: Tensor, rejected: Tensor | None = None
) -> dict[str, float]:
    """ "objective" is the figure to maximise. `categories` has a number for each of the outfits' items.

    `rejected` are held-out looks of the same items, which should fit worse than the outfits do.
    """
    accuracies, styles = (
        _accuracies(network.compatibility, outfits, categories),
        style_figures(*_leanings(network, outfits)),
    )
    usability = styles["style_balance"] * styles["style_agreement"]
    figures = {"objective": fmean(accuracies.values()) + STYLE_WORTH * usability, **accuracies, **styles}
    if rejected is not None and len(rejected):
        good, bad = (_weakest_fits(network, each) for each in (outfits, Outfits(outfits.items, rejected)))
        figures["rejected_auc"] = torch.searchsorted(bad.sort().values, good).double().mean().item() / len(bad)
        figures["objective"] += figures["rejected_auc"] * len(bad) / (len(good) + len(bad))
    return figures


def _weakest_fits(network: Network, outfits: Outfits) -> Tensor:
    return network.compatibility.item_fits(outfits).masked_fill(~outfits.mask, math.inf).amin(1)


def style_figures(mixtures: Tensor, first: Tensor, second: Tensor) -> dict[str, float]:
    """From the mixtures of outfits and of their two halves. Each figure is at most 1.

    Agreement is how much more often two halves of one outfit have the same leading style than two of any outfits do.
    Merging real styles raises the second share, and splitting one lowers the first, so no K is favoured for itself.
    """
    styles, first, second = mixtures.shape[1], first.argmax(1), second.argmax(1)
    shares = [leaders.bincount(minlength=styles) / len(mixtures) for leaders in (mixtures.argmax(1), first, second)]
    return {
        "style_balance": (2 * styles * shares[0]).clamp(max=1).square().mean().item(),
        "style_sharpness": 1 - torch.special.entr(mixtures).sum(1).mean().item() / math.log(styles),
        "style_agreement": ((first == second).float().mean() - shares[1] @ shares[2]).clamp(min=0).item(),
    }


def _leanings(network: Network, outfits: Outfits) -> tuple[Tensor, Tensor, Tensor]:
    return network.style.mixtures(outfits), *network.style.halves(outfits)


def _accuracies(network: Compatibility, outfits: Outfits, categories: Tensor) -> dict[str, float]:
    """FITB against items of the answer's category, and of its slot."""
    items, (blanks, answers) = outfits.items, outfits.blanks()
    queries, targets = network.queries(blanks, items.slots[answers]), network.targets(items.vectors)
    kinds = {"fitb_category": categories, "fitb_slot": items.slots}
    return {name: _expected_accuracy(queries, targets, answers, kind) for name, kind in kinds.items()}


def _expected_accuracy(queries: Tensor, targets: Tensor, answers: Tensor, kinds: Tensor) -> float:
    """Averaged over every draw of wrong answers of the right one's kind, which is far steadier than one draw."""
    counts, beaten = answers.bincount().float(), []
    for kind in kinds.unique():
        rivals, asked = (kinds == kind).nonzero()[:, 0], kinds[answers] == kind
        logits, own = queries[asked] @ targets[rivals].T, rivals == answers[asked].unsqueeze(1)
        weights = counts[rivals] * ~own
        wins = ((logits < logits[own].unsqueeze(1)) * weights).sum(1)
        beaten.append((wins / weights.sum(1))[weights.sum(1) > 0])
    return torch.cat(beaten).pow(WRONG_ANSWERS).mean().nan_to_num().item()
