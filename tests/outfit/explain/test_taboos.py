import numpy as np

from outfit.explain.attributes import Attribute, Attributes
from outfit.explain.pairs import TOP_AND_BOTTOM
from outfit.explain.taboos import find_taboos

PATTERNS = ["solid", "floral", "striped", "dots"]
ATTRIBUTES = Attributes(Attribute("pattern", slot, PATTERNS) for slot in ("top", "bottom"))


def taboos(pairs):
    return find_taboos(ATTRIBUTES, np.eye(len(PATTERNS)), {TOP_AND_BOTTOM: pairs})


def random_pairs(count):
    return np.random.default_rng(0).choice(4, (count, 2), p=[0.55, 0.15, 0.15, 0.15])


def test_two_patterns_that_never_meet_are_a_taboo():
    pairs = random_pairs(200)
    (taboo,) = taboos(pairs[(pairs == 0).any(1)])
    assert (taboo.values, taboo.instead) == ([[1, 2, 3], [1, 2, 3]], [0, 0])


def test_chance_and_few_outfits_make_no_taboo():
    assert taboos(random_pairs(2_000)) == []
    pairs = random_pairs(30)
    assert taboos(pairs[(pairs == 0).any(1)]) == []
