import numpy as np
import pytest
import torch
import torch.nn.functional as F

from outfit.core.recipes import PaicmRecipe
from outfit.explain.pairs import TOP_AND_BOTTOM, retrieval_questions
from outfit.networks.paicm import COMPATIBLE, match
from outfit.training.loop import Loop
from outfit.training.paicm.task import PaicmExamples, PaicmTask

COLOURS, FABRICS = 4, 3


@pytest.fixture(scope="module")
def examples():
    """A top goes with a bottom of the next colour. Fabric is noise."""
    random = np.random.default_rng(0)
    colours, fabrics = np.arange(400) % COLOURS, random.integers(FABRICS, size=400)
    vectors = np.hstack([np.eye(COLOURS)[colours], np.eye(FABRICS)[fabrics]]).astype(np.float32)
    blocks = np.tile(np.eye(2, dtype=np.float32)[[0] * COLOURS + [1] * FABRICS], (9, 1, 1))
    pairs = np.stack([np.arange(200), 200 + (np.arange(200) + 1) % 200], axis=1)
    return PaicmExamples(
        vectors, blocks, {TOP_AND_BOTTOM: pairs[:150]}, {TOP_AND_BOTTOM: retrieval_questions(pairs[150:])}
    )


@pytest.mark.parametrize("factorisation", ["nmf", "kmeans"])
def test_towers_and_prototypes_find_the_planted_rule(examples, factorisation):
    recipe = PaicmRecipe(epochs=6, prototypes=12, factorisation=factorisation)
    task = PaicmTask(examples, recipe)
    *_, last = Loop(task, recipe).epochs()
    # A quarter of the wrong answers have the right colour.
    assert last.metrics["best_objective"] > 0.83
    prototypes = task.network.prototypes().detach()
    assert prototypes.min() >= 0
    assert torch.allclose(prototypes[..., :COLOURS].sum(-1), torch.tensor(1.0))
    tops, bottoms = prototypes[0, COMPATIBLE, :, :, :COLOURS].argmax(-1)
    assert ((tops + 1) % COLOURS == bottoms).all()


def test_losses_match_a_reading_of_the_paper_pair_by_pair(examples):
    recipe = PaicmRecipe(prototypes=5, hidden=8, mu=0.7, nu=0.2, factorisation="kmeans")
    task, count = PaicmTask(examples, recipe), 6
    torch.manual_seed(1)
    losses = task.losses(torch.arange(count))
    torch.manual_seed(1)
    tops, bottoms = task.vectors[task._draw(count)][0]
    network, (compatible, incompatible) = task.network, task.network.prototypes()[0]

    def score(top, bottom):
        towers = [(x @ network.weight[s] + network.bias[s, 0]).sigmoid() for x, s in ((top, 1), (bottom, 3))]
        return towers[0] @ towers[1]

    def nearest(prototypes, top, bottom):
        errors = [
            ((t - top).square().sum() + (b - bottom).square().sum(), t, b) for t, b in zip(*prototypes, strict=True)
        ]
        return min(errors, key=lambda each: each[0])

    items = prototypes = error = 0
    for i, top in enumerate(tops):
        false = [score(top, bottom) for bottom in bottoms] + [score(other, bottoms[i]) for other in tops]
        items += sum(-F.logsigmoid(score(top, bottoms[i]) - each) for each in false) / len(false)
        good_error, *good = nearest(compatible, top, bottoms[i])
        bad_error, *bad = nearest(incompatible, top, bottoms[i - 1])
        prototypes += -F.logsigmoid(score(*good) - score(*bad))
        error += good_error + bad_error
    sums = {"items": items, "prototypes": prototypes, "factorisation": error}
    sums["total"] = items + 0.7 * prototypes + 0.2 * error
    for name, total in sums.items():
        assert losses[name].item() == pytest.approx(total.item() / count, rel=1e-4)


def test_nmf_codes_rebuild_a_mixture_that_kmeans_cannot():
    prototypes = torch.eye(3).expand(2, 3, 3)
    mixture = torch.tensor([[0.7, 0.3, 0.0]])
    nearest, codes = match(mixture @ prototypes, prototypes, "nmf")
    assert nearest.tolist() == [0]
    assert torch.allclose(codes, mixture, atol=1e-4)
    assert match(mixture @ prototypes, prototypes, "kmeans")[1].tolist() == [[1, 0, 0]]
