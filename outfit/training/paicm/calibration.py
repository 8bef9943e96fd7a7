"""Learning when to call an outfit a clash."""

import random
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression

from outfit.data.dataset import Dataset
from outfit.data.rivals import spoiled
from outfit.explain.verdict import SIZES, Verdict
from outfit.model.catalog import Catalog

OUTFITS = 400
MIN_VALID_OUTFITS = 30
FALSE_ALARMS = 0.05  # The share of real outfits that are said to clash.


def usable_slots(catalog: Catalog) -> dict[str, str]:
    """The slot of each item that can be judged."""
    items = catalog.items.select(["item_id", "slot"]).filter(catalog.has_photo)
    return dict(zip(*items.to_pydict().values(), strict=True))


def learn_verdict(opinions: Callable[[list[str]], np.ndarray], catalog: Catalog, dataset: Dataset) -> Verdict:
    """The weights that best tell an item from a random one of its slot, and limits that few real outfits break."""
    slots, outfits = usable_slots(catalog), dataset.outfits_in("valid")
    if len(outfits) < MIN_VALID_OUTFITS:
        outfits += dataset.outfits_in("train")
    outfits = [outfit for outfit in outfits if all(item in slots for item in outfit)]
    rng, swapping, by_size, swaps = random.Random(0), np.random.default_rng(0), [], []
    for size in SIZES:
        large = [outfit for outfit in outfits if len(outfit) >= size]
        drawn = rng.choices(large, k=min(OUTFITS, 4 * len(large)))
        parts = [rng.sample(each, size) if size < SIZES[-1] else each for each in drawn]
        by_size.append([opinions(part) for part in parts])
        for real, fake, new in spoiled(parts[::3], slots, swapping):
            swaps += [opinions(real)[fake.index(new)], opinions(fake)[fake.index(new)]]
    weights = _weigh(np.array(swaps)) if swaps else np.ones(opinions(list(slots)[:2]).shape[1])
    limits = [0.0]
    for judged in by_size:
        weakest = [(each @ weights).min() for each in judged]
        limits.append(float(np.quantile(weakest, FALSE_ALARMS)) if judged else limits[-1])
    return Verdict(weights.tolist(), limits[1:])


def _weigh(opinions: np.ndarray) -> np.ndarray:
    """Rows take turns: the opinions of an item, then of the one swapped in for it."""
    regression = LogisticRegression().fit(opinions, np.arange(len(opinions)) % 2 == 0)
    return regression.coef_[0].clip(min=1e-3)
