"""Linear heads over frozen features: trained from labels, or written in words."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from outfit.core.styling import photo_prompt
from outfit.features.arrays import head_inputs
from outfit.model.styling import TEXT_SCALE

MIN_EXAMPLES = 3  # Of a value, for a classifier to learn it.
PENALTY = 1 / 0.003


@dataclass(frozen=True)
class Head:
    values: list[str]
    weights: np.ndarray  # (width + 1, values), over `head_inputs`.

    def aucs(self, vectors: np.ndarray, labels: Sequence[str | None]) -> dict[str, float]:
        """One-against-the-rest AUC of each value that these labels both hold and lack."""
        labelled = np.array([label is not None for label in labels])
        shares = softmax(head_inputs(vectors[labelled]) @ self.weights, axis=1)
        truth = np.equal.outer(np.array(labels, object)[labelled], np.array(self.values, object))
        return {
            value: float(roc_auc_score(holds, share))
            for value, holds, share in zip(self.values, truth.T, shares.T, strict=True)
            if holds.any() and not holds.all()
        }


def train_head(vectors: np.ndarray, labels: Sequence[str | None]) -> Head | None:
    """Logistic regression in which rare values weigh as much as common ones. None if there are too few labels."""
    counts = Counter(labels)
    rows = [row for row, label in enumerate(labels) if label is not None and counts[label] >= MIN_EXAMPLES]
    if len({labels[row] for row in rows}) < 2:
        return None
    inputs = head_inputs(vectors[rows])[:, :-1]
    # One penalty suits every encoder only at one scale.
    mean, spread = inputs.mean(0), np.sqrt(inputs.var(0).mean()) + 1e-6
    regression = LogisticRegression(alpha=PENALTY, class_weight="balanced", max_iter=300)
    regression.fit((inputs - mean) / spread, [labels[row] for row in rows])
    slopes = regression.coef_.T / spread
    weights = np.vstack([slopes, regression.intercept_ - mean @ slopes]).astype(np.float32)
    if weights.shape[1] == 1:  # For two values, scikit-learn gives the second one's logit alone.
        weights = np.hstack([np.zeros_like(weights), weights])
    return Head(regression.classes_.tolist(), weights)


def zero_shot_head(encode: Callable[[list[str]], np.ndarray], phrases: dict[str, str], noun: str) -> Head:
    texts = encode([photo_prompt(phrase.replace("{}", noun)) for phrase in phrases.values()])
    return Head(list(phrases), np.vstack([TEXT_SCALE * texts.T, np.zeros(len(texts))]).astype(np.float32))
