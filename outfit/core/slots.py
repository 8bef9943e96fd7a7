"""Slots: the places in an outfit that items fill."""

from typing import Literal, get_args

# In the paper's order, from outer garments to accessories. Models store positions in this tuple: only append to it.
Slot = Literal["outerwear", "top", "one-piece", "bottom", "shoes", "bag", "jewellery", "accessory", "other"]
SLOTS: tuple[Slot, ...] = get_args(Slot)
SLOT_INDEX: dict[str, int] = {slot: index for index, slot in enumerate(SLOTS)}
# Outerwear, tops, one-pieces and bottoms come first.
LAST_CLOTHES_SLOT = SLOT_INDEX["bottom"]

# "other" holds what can be scored but is not part of a street look: underwear, swimwear, wallets, things not worn.
WEARABLE_SLOTS = SLOTS[:-1]
