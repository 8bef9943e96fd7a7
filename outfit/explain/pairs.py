"""The pairs of items that outfits hold, and how well a scorer ranks them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from outfit.core.slots import SLOT_INDEX
from outfit.data.rivals import Rivals

Kind = tuple[int, int]  # Two slots, in slot order.
Pairs = dict[Kind, np.ndarray]  # (n, 2) rows of items, each pair once.

TOP_AND_BOTTOM: Kind = (SLOT_INDEX["top"], SLOT_INDEX["bottom"])
CANDIDATES = 10
MAX_QUESTIONS = 5_000
SMOOTHING = 5


def pairs_in(outfits: Iterable[Sequence[int]], slots: np.ndarray) -> Pairs:
    """`outfits` hold rows in slot order, and `slots` gives each row's slot."""
    slot_of = slots.tolist()
    found = defaultdict(set)
    for outfit in outfits:
        for first, second in combinations(outfit, 2):
            if slot_of[first] != slot_of[second]:
                found[slot_of[first], slot_of[second]].add((first, second))
    return {kind: np.array(sorted(pairs)) for kind, pairs in sorted(found.items())}


def retrieval_questions(pairs: np.ndarray, seed: int = 0) -> np.ndarray:
    """(n, 1 + CANDIDATES): an item, its true partner, then items never paired with it.

    Those are drawn by occurrence, so that popularity scores at chance. An item with too few of them is not asked.
    """
    random = np.random.default_rng(seed)
    asked = random.permutation(pairs)[:MAX_QUESTIONS]
    drawn = Rivals(pairs[:, 1], None, random).of(asked[:, 1:].repeat(8 * CANDIDATES, 1))
    base = pairs.max() + 1
    true = np.isin(asked[:, :1] * base + drawn, pairs[:, 0] * base + pairs[:, 1])
    false_first = np.argsort(true, axis=1, kind="stable")[:, : CANDIDATES - 1]
    questions = np.hstack([asked, np.take_along_axis(drawn, false_first, 1)])
    return questions[(~true).sum(1) >= CANDIDATES - 1]


def ranking_figures(scores: np.ndarray) -> dict[str, float]:
    """Triplet AUC and MRR from (n, candidates) scores with the true partner first. Ties share the credit."""
    above, level = (scores[:, 1:] > scores[:, :1]).sum(1), (scores[:, 1:] == scores[:, :1]).sum(1)
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, scores.shape[1] + 1))])
    return {
        "auc": float(1 - (above + level / 2).mean() / (scores.shape[1] - 1)),
        "mrr": float(((harmonic[above + level + 1] - harmonic[above]) / (level + 1)).mean()),
    }


def count_tables(pairs: np.ndarray, columns: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The baseline: how much more often than chance two values meet, summed over every two `columns` of codes."""
    tables = []
    for first in columns:
        for second in columns:
            counts = np.zeros((first.max() + 1, second.max() + 1))
            np.add.at(counts, (first[pairs[:, 0]], second[pairs[:, 1]]), 1)
            expected = counts.sum(1, keepdims=True) * counts.sum(0) / len(pairs)
            tables.append((first, second, np.log((counts + SMOOTHING) / (expected + SMOOTHING))))

    def score(questions: np.ndarray) -> np.ndarray:
        return np.sum([table[a[questions[:, :1]], b[questions[:, 1:]]] for a, b, table in tables], axis=0)

    return score
