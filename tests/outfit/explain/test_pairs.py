import numpy as np
import pytest

from outfit.explain.pairs import CANDIDATES, count_tables, pairs_in, ranking_figures, retrieval_questions


def test_pairs_are_distinct_and_join_two_slots():
    pairs = pairs_in([[0, 1, 2], [0, 2], [3]], np.array([1, 1, 3, 4]))
    assert {kind: rows.tolist() for kind, rows in pairs.items()} == {(1, 3): [[0, 2], [1, 2]]}


def test_no_wrong_answer_is_a_true_partner():
    pairs = np.unique(np.random.default_rng(0).integers(30, size=(300, 2)), axis=0)
    true = set(map(tuple, pairs.tolist()))
    questions = retrieval_questions(pairs)
    assert questions.shape == (len(pairs), 1 + CANDIDATES)
    for item, right, *wrong in questions.tolist():
        assert (item, right) in true
        assert not true & {(item, each) for each in wrong}


def test_nothing_is_asked_where_every_pair_is_true():
    assert len(retrieval_questions(np.array([[0, 2], [1, 2]]))) == 0


@pytest.mark.parametrize(
    ("scores", "auc", "mrr"),
    [([3, 1, 2], 1, 1), ([2, 1, 3], 0.5, 1 / 2), ([0, 1, 2], 0, 1 / 3), ([1, 1, 1], 0.5, (1 + 1 / 2 + 1 / 3) / 3)],
)
def test_ranking_figures_share_ties(scores, auc, mrr):
    assert ranking_figures(np.array([scores])) == pytest.approx({"auc": auc, "mrr": mrr})


def test_count_tables_prefer_values_that_meet():
    colours = np.array([[0, 1, 0, 1]])
    score = count_tables(np.array([[0, 2], [1, 3]] * 20), colours)
    assert ranking_figures(score(np.array([[0, 2, 3], [1, 3, 2]])))["auc"] == 1
