"""What makes an outfit wearable."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from outfit.core.settings import Settings
from outfit.core.slots import Slot

NEVER_LAYERED = ("one-piece", "bottom", "shoes")

Slots = Annotated[list[Slot], Field(max_length=16)]


class SlotRules(Settings):
    cores: list[Annotated[Slots, Field(min_length=1)]] = Field(
        default=[["top", "bottom"], ["one-piece"]],
        min_length=1,
        max_length=6,
        description="A look has exactly one of these",
    )
    required: Slots = Field(default=["shoes"], description="Slots that every look fills")
    most: dict[Slot, Annotated[int, Field(ge=0, le=3)]] = Field(
        default={}, description='The most items in a slot: 1 unless given, and 0 for "other"'
    )

    @property
    def core_slots(self) -> set[Slot]:
        return {slot for core in self.cores for slot in core}

    def capacity(self, slot: Slot) -> int:
        """How far the search fills a slot."""
        return self.most.get(slot, 0 if slot == "other" else 1)

    def accepts(self, slot: Slot, count: int) -> bool:
        """Whether a caller may bring this many. A shirt under a cardigan is fine; two pairs of shoes are not."""
        return count <= self.capacity(slot) or (slot not in self.most and slot not in NEVER_LAYERED)

    def has_room(self, slots: Iterable[Slot], slot: Slot) -> bool:
        counts = Counter(slots)
        core = self.core_slots & {*counts, slot}
        fits_core = slot not in self.core_slots or any(core <= set(choice) for choice in self.cores)
        return fits_core and counts[slot] < self.capacity(slot)

    def is_wearable(self, slots: Iterable[Slot], brought: Iterable[Slot] = ()) -> bool:
        """`brought` are the slots of the query's own items, which are among `slots` and may be layered."""
        counts, own = Counter(slots), Counter(brought)
        return (
            any(self.core_slots & set(counts) == set(core) for core in self.cores)
            and all(counts[slot] for slot in self.required)
            and all(
                count <= max(1, self.capacity(slot)) or (count == own[slot] and self.accepts(slot, count))
                for slot, count in counts.items()
            )
        )
