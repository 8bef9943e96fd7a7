"""Find the discordant attribute: the block that, copied from a near compatible prototype, mends the most."""

from dataclasses import dataclass

import numpy as np

from outfit.core.results import Prototype
from outfit.core.slots import SLOT_INDEX
from outfit.explain.attributes import Attribute
from outfit.explain.pairs import Kind
from outfit.explain.trained import CLEAR_SHARE, TrainedPaicm
from outfit.networks.paicm import COMPATIBLE

NEAR_PROTOTYPES = 8
FIRST_MINOR_SLOT = SLOT_INDEX["jewellery"]  # Nobody changes a sweater to suit a ring, unless there is nothing else.
# A guess from a photo is worse grounds for blame than a label, and another category is the largest change to ask for.
ZERO_SHOT_TRUST = 0.5
CATEGORY_TRUST = 0.5
# A value that is read from a photo is named only from this probability on, and a colour from this share of the garment.
SURE_VALUE, SURE_COLOUR = 0.8, 0.5


@dataclass(frozen=True)
class Edit:
    attribute: Attribute
    block: slice
    vector: np.ndarray  # The item's, with the better block copied in.
    partner: int | None = None  # A position in the outfit.
    prototype: Prototype | None = None
    gain: float = 0.0  # By the towers, discounted for doubt about the attribute.


def best_edit(paicm: TrainedPaicm, vectors: np.ndarray, slots: list[int], weak: int) -> Edit | None:
    """The edit of the item at `weak` that the towers like best, if any prototype has one that they like at all.

    The paper takes the furthest block of the one nearest prototype. That block is often a harmless difference, so
    every block of several near prototypes is tried.
    """
    item, slot = vectors[weak], slots[weak]
    blocks = paicm.attributes.by_slot[slot]
    kinds = {other: (min(slot, theirs), max(slot, theirs)) for other, theirs in enumerate(slots)}
    kinds = {other: kind for other, kind in kinds.items() if kind in paicm.prototypes}
    if not kinds or not blocks:
        return None
    partners = {other: paicm.tower(vectors[other : other + 1], slots[other])[0] for other in kinds}
    outfit = np.mean(list(partners.values()), axis=0)
    inside = paicm.network.blocks[slot, :, : len(blocks)].numpy().T > 0  # (attributes, width)
    trust = np.array([_trust(attribute, item[block]) for attribute, block in blocks])

    sources, copied = [], []
    main = {other: kind for other, kind in kinds.items() if slots[other] < FIRST_MINOR_SLOT}
    for other, kind in (main or kinds).items():
        side = kind.index(slot)
        near = _by_distance(paicm, kind, side, item, vectors[other])[:NEAR_PROTOTYPES]
        sources += [(other, index) for index in near.tolist()]
        copied.append(paicm.prototypes[kind][COMPATIBLE, side, near])
    offered = np.concatenate(copied)
    # A value that most good pairs have, such as "solid", is a poor culprit.
    usual = np.mean([paicm.prototypes[kind][COMPATIBLE, kind.index(slot)] for kind in kinds.values()], axis=(0, 1))
    trust *= [1 - usual[block][item[block].argmax()] for _, block in blocks]
    edited = np.where(inside, offered[:, None], item)  # (sources, attributes, width)
    changes = paicm.tower(edited, slot) - paicm.tower(item[None], slot)
    gains = np.einsum("sah,sh->sa", changes, np.stack([partners[other] for other, _ in sources]) + outfit)
    usable = gains * np.stack([_differs(offered[:, block], item[block]) for _, block in blocks], axis=1)
    # The mean, since an attribute of many values nearly always has one that gains by luck.
    discord = np.where(usable.max(0) * trust > 0, trust * gains.mean(0), -np.inf)
    number = int(discord.argmax())
    if discord[number] == -np.inf:
        return None
    # Of the values that gain, prefer one that many of the prototypes agree on.
    values = offered[:, blocks[number][1]]
    source = int((usable[:, number] * (values @ values.mean(0))).argmax())
    other, index = sources[source]
    gain = float(trust[number] * usable[source, number])
    return Edit(*blocks[number], edited[source, number], other, paicm.in_words(kinds[other], index), gain)


def taboo_edit(paicm: TrainedPaicm, vectors: np.ndarray, slots: list[int], place: int) -> Edit | None:
    """If the item at `place` breaks a taboo, the edit to the value that usually stands in its place."""
    attributes, item, slot = paicm.attributes, vectors[place], slots[place]
    for taboo in paicm.taboos:
        if slot not in taboo.slots or not taboo.holds(attributes, side := taboo.slots.index(slot), item):
            continue
        for other, theirs in enumerate(slots):
            if theirs == taboo.slots[1 - side] and taboo.holds(attributes, 1 - side, vectors[other]):
                attribute, block = attributes.by_slot[slot][taboo.attributes[side]]
                edited = item.copy()
                edited[block] = np.arange(len(attribute.values)) == taboo.instead[side]
                kind = taboo.slots[0], taboo.slots[1]
                nearest = int(_by_distance(paicm, kind, side, edited, vectors[other])[0])
                return Edit(attribute, block, edited, other, paicm.in_words(kind, nearest))
    return None


def edit_towards(paicm: TrainedPaicm, item: np.ndarray, slot: int, better: np.ndarray) -> Edit | None:
    """Where no prototype speaks, the clearest difference between an item and a better one."""
    blocks = paicm.attributes.by_slot[slot]
    weights = [_trust(attribute, item[block]) * _differs(better[block], item[block]) for attribute, block in blocks]
    if not any(weights):
        return None
    attribute, block = blocks[int(np.argmax(weights))]
    edited = item.copy()
    edited[block] = better[block]
    return Edit(attribute, block, edited)


def _by_distance(paicm: TrainedPaicm, kind: Kind, side: int, item: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """The compatible prototypes, nearest to this pair first."""
    own, theirs = paicm.prototypes[kind][COMPATIBLE, [side, 1 - side]]
    return np.argsort(np.square(own - item).sum(1) + np.square(theirs - partner).sum(1))


def _trust(attribute: Attribute, shares: np.ndarray) -> float:
    """How far an item's value of this attribute can be blamed. An unknown or private one cannot."""
    if attribute.private:
        return 0.0
    trust = float(shares.max())
    if trust < (SURE_COLOUR if attribute.predictor == "histogram" else SURE_VALUE):
        return 0.0
    if attribute.predictor == "zero-shot" and trust < 1:
        return ZERO_SHOT_TRUST * trust
    return CATEGORY_TRUST * trust if attribute.column == "category" else trust


def _differs(blocks: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Whether each block clearly has another value than `shares`."""
    return (blocks.argmax(-1) != shares.argmax()) & (blocks.max(-1) >= CLEAR_SHARE)
