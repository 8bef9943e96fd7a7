"""What is chosen on validation outfits after training: the blend, gamma, the score's calibration, and beta."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from outfit.core.errors import NothingFitsError
from outfit.data.rivals import Rivals
from outfit.model.blend import Blend
from outfit.model.model import Model
from outfit.networks.style import style_similarity
from outfit.networks.tensors import PAD, Outfits
from outfit.requests import GenerateRequest
from outfit.search.lanes import Brief
from outfit.search.look_sets import search
from outfit.search.looks import generate_brief
from outfit.search.query import Query, catalog_query
from outfit.search.suggest import blank_scores, blend_terms, colour_echo

GAMMAS = (0.0, 0.2, 0.5, 1.0)
BETAS = (2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 32.0)
GAMMA_QUESTIONS = 2_000
BLEND_QUESTIONS = 4_000
RIVALS = 15
SLOT_RIVALS = 384
MOST_COLUMNS = 16
# Keeps a few validation outfits from moving the blend far.
PULL = 5.0
STEERED_LOOKS = 192
WANTED_HIT_RATE = 0.93
REAL_UNDER_HALF = 0.15
INTRUDED_SHARE = 0.05
# The calibration's terms, as sums of the columns of `Model.evidence` and an intercept.
EVIDENCE_TERMS = np.array(
    [
        [1, -2, 0, 0, 0, 0, 0],  # The mean fit of a large outfit,
        [0, 2, 0, 0, 0, 0, 0],  # and of a pair.
        [0, 0, 0, 1, -2, 0, 0],  # The weakest fit, likewise.
        [0, 0, 0, 0, 2, 0, 0],
        [0, 0, 0, 0, 0, 1, 0],  # Having been worn together.
        [0, 0, 1, 0, 0, 0, 0],  # Smallness and the intercept, which may have either sign.
        [0, 0, 0, 0, 0, 0, 1],
    ],
    float,
)


def _rivals(model: Model, valid: Tensor, rows: Tensor, kinds: np.ndarray) -> Tensor:
    """For each of `rows`, an item of its kind, drawn as often as it occurs in the `valid` outfits."""
    rivals = Rivals(valid[valid != PAD].numpy(), kinds, np.random.default_rng(model.recipe.seed))
    return torch.from_numpy(rivals.of(rows.numpy())).masked_fill(rows == PAD, PAD)


def _questions(model: Model, valid: Tensor, most: int) -> Iterator[tuple[Query, np.ndarray]]:
    """An outfit with a blank, and its candidates: the right one, then others of its category."""
    blanks, answers = Outfits(model.items, valid).blanks()
    step = -(-len(answers) // most)
    answers = answers[::step].unsqueeze(1)
    candidates = torch.cat([answers, _rivals(model, valid, answers.expand(-1, RIVALS), model.catalog.kinds)], dim=1)
    for members, rows in zip(blanks.members[::step].numpy(), candidates.numpy(), strict=True):
        yield catalog_query(model, members[members != PAD]), rows


def choose_blend(model: Model, valid: Tensor) -> Blend:
    """The weights that make the missing item likeliest: within its category by fit, and in its slot with popularity."""
    catalog, random = model.catalog, np.random.default_rng(model.recipe.seed)
    columns = list(dict.fromkeys(["colour", *model.info["tag_columns"]]))[:MOST_COLUMNS]
    questions = []
    for query, rows in _questions(model, valid, BLEND_QUESTIONS):
        slot = catalog.slots[rows[0]]
        first, last = catalog.slot_starts[slot : slot + 2]
        rows = np.concatenate([rows, random.integers(first, last, SLOT_RIVALS)])
        fit = blank_scores(model, query, rows, torch.zeros(len(rows)), 0)
        popularity = model.habits.popularity(model.items.seen[rows])
        echo = colour_echo(model, query, torch.from_numpy(rows))
        questions.append(torch.column_stack([popularity, fit, blend_terms(model, query, rows, columns), echo]))
    terms, split = torch.stack(questions), len(Blend().popularity)
    # A new item counts as an average one. A fitted weight would be far higher, as held-out outfits hold the new items.
    credit = model.habits.newcomers_credit()
    terms[:, :, : split - 1] += terms[:, :, split - 1 : split] * credit
    terms[:, :, [split - 1, split + 2]] = 0
    in_category, in_slot = terms[:, : RIVALS + 1, split:], torch.cat([terms[:, :1], terms[:, RIVALS + 1 :]], dim=1)
    start = F.pad(torch.tensor([*Blend().popularity, Blend().fit]), (0, terms.shape[2] - split - 1))
    weights = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        likelihood = (in_category @ weights[split:]).log_softmax(1)[:, 0].sum()
        likelihood = likelihood + (in_slot @ weights).log_softmax(1)[:, 0].sum()
        total = (PULL * (weights - start).square().sum() - likelihood) / len(terms)
        total.backward()
        return total

    optimizer.step(loss)
    worn = weights[: split - 1].detach()
    fit, familiarity, *others, echo = weights[split:].tolist()
    # A split that keeps pairs apart makes having been worn together look like a fault.
    chosen = Blend(fit, [max(0.0, familiarity), *others], columns, [*worn.tolist(), float(worn @ credit)], echo)
    return chosen if fit > 0.1 else Blend()


def choose_gamma(model: Model, valid: Tensor) -> Model:
    """The gamma that ranks the missing item highest among others of its category."""
    if model.recipe.gamma is not None:
        return model
    ranks = []
    for query, rows in _questions(model, valid, GAMMA_QUESTIONS):
        alike = style_similarity(query.outfit, model.items.style_vectors[rows])
        scores = blank_scores(model, query, rows, torch.zeros(len(rows)), 0) + torch.tensor(GAMMAS).outer(alike)
        ranks.append(1 + ((scores >= scores[:, :1]) & torch.from_numpy(rows != rows[0])).sum(1))
    return model.with_settings(gamma=GAMMAS[(1 / torch.stack(ranks)).mean(0).argmax()])


def calibrate(model: Model, valid: Tensor, unseen: bool) -> list[float]:
    """Logistic regression of real outfits, and parts of them, against fakes. `unseen`: training did not have them.

    In most fakes every item is swapped within its category. In the others one item is, within its slot.
    """
    generator = torch.Generator().manual_seed(model.recipe.seed)
    shuffled = valid.gather(1, torch.rand(valid.shape, generator=generator).masked_fill(valid == PAD, 2).argsort(dim=1))
    real = torch.cat([shuffled, *(shuffled.masked_fill(torch.arange(valid.shape[1]) >= size, PAD) for size in (2, 3))])
    intruded = torch.cat([_rivals(model, valid, real[:, :1], model.catalog.slots), real[:, 1:]], dim=1)
    members = torch.cat([real, real, _rivals(model, valid, real, model.catalog.kinds), intruded])
    evidence = torch.cat([model.evidence(Outfits(model.items, part)) for part in members.split(256)])
    evidence[:, -1] *= unseen
    inputs = F.pad(evidence, (0, 1), value=1).numpy() @ EVIDENCE_TERMS.T
    shares = np.repeat([1, 1, 2 * (1 - INTRUDED_SHARE), 2 * INTRUDED_SHARE], len(real))
    used = np.ones(len(EVIDENCE_TERMS), bool)
    used[2:5] = model.recipe.network == "set"  # The paper scores an outfit by its likelihood alone.
    # A better fit must never score lower, so a term whose weight comes out negative is dropped.
    while True:
        regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
        (weights,) = regression.fit(inputs * used, np.arange(len(members)) < 2 * len(real), shares).coef_
        if weights[:-2].min() >= 0:
            break
        used[weights[:-2].argmin()] = False
    # A handful of validation outfits may leave no fit in the score at all.
    if not (weights[[0, 2]].any() and weights[[1, 3]].any()):
        return plain_calibration(model, valid)
    # Where fakes are often as good as real outfits, even odds would put half of the shop's own under one half.
    weights[-1] -= min(
        0, *(np.quantile(inputs[:count] @ weights, REAL_UNDER_HALF) for count in (len(valid), len(real)))
    )
    return (weights @ EVIDENCE_TERMS).tolist()


def plain_calibration(model: Model, outfits: Tensor) -> list[float]:
    """The mean fit as it is, moved so that few of these outfits score under one half. It weighs nothing."""
    fits = torch.cat([model.evidence(Outfits(model.items, part))[:, 0] for part in outfits.split(256)])
    return [1.0, 0.0, 0.0, -min(0.0, fits.quantile(REAL_UNDER_HALF).item())]


def choose_beta(model: Model, valid: Tensor) -> Model:
    """The gentlest steering under which the requested style nearly always leads the look."""
    if model.recipe.beta is not None:
        return model
    rows = np.random.default_rng(model.recipe.seed).choice(valid[valid != PAD].unique().numpy(), STEERED_LOOKS)
    briefs, hit_rates = briefs_around(model, rows, itertools.cycle(torch.eye(model.recipe.styles)), 1), {}
    for beta in BETAS:
        found = search(model, [replace(brief, beta=beta) for brief in briefs])
        hits = [
            brief.query.style[model.items.style_logits[[*brief.query.rows, *look.rows]].sum(0).argmax()].item()
            for brief, (look,) in zip(briefs, found, strict=True)
            if brief.query.style is not None
        ]
        hit_rates[beta] = sum(hits) / max(1, len(hits))
        if hit_rates[beta] >= WANTED_HIT_RATE:
            return model.with_settings(beta=beta)
    return model.with_settings(beta=min(beta for beta in BETAS if hit_rates[beta] >= max(hit_rates.values()) - 0.02))


def briefs_around(model: Model, rows: np.ndarray, styles: Iterable[Tensor | None], looks: int) -> list[Brief]:
    """For those of these items that a look can be made around, whatever is in stock."""
    request, briefs = GenerateRequest(in_stock=False, n=looks), []
    for row, style in zip(rows, styles, strict=False):
        with suppress(NothingFitsError):
            briefs.append(generate_brief(model, catalog_query(model, np.array([row]), style), request))
    return briefs
