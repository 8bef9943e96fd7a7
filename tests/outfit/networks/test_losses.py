"""Each term against a loop-by-loop reading of its equation."""

import math

import pytest
import torch
import torch.nn.functional as F

from outfit.core.recipes import Recipe
from outfit.features.colour import COLOUR_BINS
from outfit.networks.losses import MARGIN, agreement_loss, sampling_offsets
from outfit.networks.network import Network
from outfit.networks.tensors import PAD, Inputs, Outfits, pad

SLOTS = [0, 1, 1, 2, 3, 3, 4, 4, 5, 6]
WORDS = [[1, 2], [2, 3], [2, 3], [1, 4], [5, 0], [0, 0], [3, 4], [1, 5], [4, 5], [2, 5]]
# Items recur, and the last outfit repeats the first.
OUTFITS = [[0, 1, 4, 6], [3, 7, 8, 9], [2, 5, 6], [1, 5], [0, 1, 4, 6]]


def d(a, b):
    return float(a @ b / (a.norm() * b.norm()))


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    features, colours, backdrops = torch.randn(10, 12), torch.rand(10, COLOUR_BINS), torch.rand(10, 24)
    return Inputs(features, colours, backdrops, torch.zeros(10, 0), torch.tensor(SLOTS), torch.tensor(WORDS))


def paper_network(words=5, **settings):
    torch.manual_seed(1)
    network = Network(Recipe(network="bilstm", width=8, style_width=6, styles=3, **settings), 12, 0, words).eval()
    for direction in (network.compatibility.forwards, network.compatibility.backwards):
        torch.nn.init.normal_(direction.end)
    return network.requires_grad_(False)


def losses_of(network, inputs, offsets=None):
    return network.losses(
        network.read(inputs),
        torch.arange(10),
        Outfits(network.embed(inputs), pad(OUTFITS)),
        torch.zeros(10) if offsets is None else offsets,
        torch.zeros(10),
    )


def states(direction, sequence):
    state = None
    for x in sequence:
        state = direction.cell(x, state)
        yield direction.output(state[0])


def sequence_loss(direction, vectors, outfit, weights):
    """Eq. 2 and 3, or 4 and 5. Candidate x counts `weights[x]` times; the last is the end token."""
    candidates, total = [*vectors, direction.end], 0
    for h, following in zip(states(direction, vectors[outfit]), [*outfit[1:], -1], strict=True):
        terms = [weight * math.exp(h @ x) for weight, x in zip(weights, candidates, strict=True)]
        total -= math.log(terms[following] / sum(terms))
    return total / len(outfit)


@pytest.mark.parametrize(("term", "step"), [("forward", 1), ("backward", -1)])
def test_lstm_losses(inputs, term, step):
    network, offsets = paper_network(), torch.rand(10)
    direction, vectors = getattr(network.compatibility, f"{term}s"), network.embed(inputs).vectors
    weights = [*offsets.exp().tolist(), len(OUTFITS)]
    expected = sum(sequence_loss(direction, vectors, outfit[::step], weights) for outfit in OUTFITS) / len(OUTFITS)
    assert losses_of(network, inputs, offsets)[term].item() == pytest.approx(expected, rel=1e-5)


def test_vse_loss(inputs):
    network = paper_network()
    described = [item for item, words in enumerate(WORDS) if all(words)]
    u = {item: network.vse.image.weight @ inputs.features[item] for item in described}
    v = {item: sum(network.vse.text.weight[word] for word in WORDS[item]) / 2 for item in described}
    total = 0
    for item in described:
        for other in described:
            if WORDS[other] != WORDS[item]:
                total += max(0, MARGIN - d(u[item], v[item]) + d(u[item], v[other]))
                total += max(0, MARGIN - d(v[item], u[item]) + d(v[item], u[other]))
    assert losses_of(network, inputs)["vse"].item() == pytest.approx(total / len(described) ** 2, rel=1e-5)


def style_of(style, inputs, outfit):
    """z, p and r of eq. 9 to 12."""
    z = sum(style.project.weight @ inputs.features[item] for item in outfit) / len(outfit)
    p = (style.mix.weight @ z + style.mix.bias).softmax(0)
    return z, p, style.basis.T @ p


def test_style_loss(inputs):
    network, total = paper_network(), 0
    for outfit in OUTFITS:
        z, _, r = style_of(network.style, inputs, outfit)
        for other in OUTFITS:
            if other != outfit:
                total += max(0, MARGIN - d(r, z) + d(r, style_of(network.style, inputs, other)[0]))
    assert losses_of(network, inputs)["style"].item() == pytest.approx(total / len(OUTFITS) ** 2, rel=1e-5)


def test_orthogonality_loss(inputs):
    network = paper_network()
    basis = network.style.basis
    squares = sum((d(basis[i], basis[j]) - (i == j)) ** 2 for i in range(3) for j in range(3))
    assert losses_of(network, inputs)["orthogonality"].item() == pytest.approx(math.sqrt(squares), rel=1e-5)


@pytest.mark.parametrize("words", [5, 0], ids=["eq. 15", "eq. 16"])
def test_joint_loss(inputs, words):
    terms = losses_of(paper_network(words, lambda_e=2, lambda_s=3, lambda_r=0.5), inputs)
    assert ("vse" in terms) == bool(words)
    expected = terms["forward"] + terms["backward"] + 3 * terms["style"] + 0.5 * terms["orthogonality"]
    assert terms["total"] == pytest.approx(expected + 2 * terms.get("vse", 0))


def test_the_search_objective_is_eq_20(inputs):
    network, target = paper_network(), torch.tensor([0.6, 0.0, 0.4])
    lstm, items = network.compatibility, network.embed(inputs)
    lstm.meet_catalog(items.vectors)
    scrambled = Outfits(items, torch.tensor([[6, PAD, 0, 4, 1]]))
    outfit, everything = OUTFITS[0], [1] * 11
    e_f = sequence_loss(lstm.forwards, items.vectors, outfit, everything)
    e_b = sequence_loss(lstm.backwards, items.vectors, outfit[::-1], everything)
    assert lstm.likelihood(scrambled).item() == pytest.approx(-(e_f + e_b), rel=1e-5)
    closeness = network.style.closeness(scrambled.mean(items.style_logits)[None], target[None])
    expected = d(style_of(network.style, inputs, outfit)[2], network.style.basis.T @ target)
    assert closeness.item() == pytest.approx(expected, rel=1e-5)


def test_filling_a_blank_is_eq_17(inputs):
    network = paper_network()
    lstm, vectors, candidates = network.compatibility, network.embed(inputs).vectors, [3, 4, 5, 3]
    *_, before = states(lstm.forwards, vectors[[0, 1]])
    *_, after = states(lstm.backwards, vectors[[8, 6]])
    expected = F.softmax(vectors[candidates] @ before, 0) + F.softmax(vectors[candidates] @ after, 0)
    outfit = Outfits(network.embed(inputs), pad([[0, 1, 6, 8]]))
    scores = lstm.fill_blank(outfit, vectors[candidates], inputs.slots[candidates], torch.zeros(4))
    assert scores.tolist() == pytest.approx(expected.tolist(), rel=1e-5)


def test_offsets_restore_how_often_an_item_is_drawn():
    counts, generator = torch.tensor([1, 30, 400]), torch.Generator().manual_seed(0)
    drawn = (torch.rand(20_000, 16, 3, generator=generator) < counts / 1000).sum(1)
    ratio = drawn.sum(0) / (drawn > 0).sum(0)
    assert sampling_offsets(counts, 1000, 16).exp().tolist() == pytest.approx(ratio.tolist(), rel=0.02)


def test_agreement_rewards_styles_that_are_shared_and_all_used():
    pure, collapsed = torch.eye(4), torch.eye(4)[[0, 0, 0, 0]]
    assert agreement_loss(pure, pure).item() == pytest.approx(-math.log(4), abs=1e-4)
    assert agreement_loss(collapsed, collapsed).item() == pytest.approx(0, abs=1e-4)
    assert agreement_loss(pure, torch.full((4, 4), 0.25)).item() == pytest.approx(0, abs=1e-4)
