import numpy as np
import pytest

from outfit.features.arrays import head_inputs
from outfit.training.heads import train_head, zero_shot_head


def photos(labels, seed):
    vectors = np.random.default_rng(seed).normal(size=(len(labels), 16))
    return vectors + 3 * np.eye(16)[[len(label) for label in labels]]


@pytest.mark.parametrize("common", [["solid"], ["solid", "floral"]])
def test_a_rare_value_is_not_drowned(common):
    labels = common * 300 + ["dots"] * 10
    head = train_head(photos(labels, 0), labels)
    predicted = (head_inputs(photos(["dots"] * 100, 1)) @ head.weights).argmax(1)
    assert np.mean(predicted == head.values.index("dots")) > 0.8
    assert min(head.aucs(photos(labels, 2), labels).values()) > 0.9


def test_too_few_labels_train_nothing():
    assert train_head(np.ones((6, 4)), ["solid"] * 3 + ["dots", None, None]) is None


def test_zero_shot_picks_the_nearest_phrase():
    directions = {"a photo of plain top": [1, 0], "a photo of top with {dots}": [0, 1]}
    phrases = {"solid": "plain {}", "dots": "{} with {dots}"}
    head = zero_shot_head(lambda texts: np.array([directions[text] for text in texts]), phrases, "top")
    assert head.aucs(np.array([[5, 1], [1, 2]]), ["solid", "dots"]) == {"solid": 1, "dots": 1}
