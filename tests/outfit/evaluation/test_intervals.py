import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from outfit.evaluation.intervals import auc, mean_share


@pytest.mark.parametrize("hits", [0, 13, 50])
def test_independent_questions_get_wilsons_interval(hits):
    estimate = mean_share((np.arange(50) < hits).astype(float))
    assert (estimate.low, estimate.high) == pytest.approx(binomtest(hits, 50).proportion_ci(method="wilson"), abs=1e-4)


def test_repeating_a_question_does_not_narrow_its_interval():
    credits = (np.arange(40) % 3 == 0).astype(float)
    once, repeated = mean_share(credits), mean_share(credits.repeat(5), np.arange(40).repeat(5))
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_auc_shares_ties_as_scikit_learn_does():
    random = np.random.default_rng(0)
    real, fake = random.integers(1, 6, 70), random.integers(0, 5, 90)
    assert auc(real, fake).value == pytest.approx(roc_auc_score([1] * 70 + [0] * 90, [*real, *fake]))
    assert auc(np.ones(5), np.ones(9)).value == 0.5


def test_the_auc_interval_holds_the_truth_95_times_in_100():
    random = np.random.default_rng(0)
    estimates = [auc(random.normal(1, 1, 100), random.normal(0, 1, 100)) for _ in range(600)]
    truth = 0.76025  # The normal distribution at 1 / sqrt(2).
    assert np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]) == pytest.approx(0.95, abs=0.025)
