"""How `complete` weighs the network's fit beside other evidence. The defaults are fit and log popularity alone."""

from dataclasses import dataclass, field

from torch import Tensor

from outfit.networks.habits import Habits


@dataclass(frozen=True)
class Blend:
    fit: float = 1.0
    terms: list[float] = field(default_factory=list)  # Of `blend_terms`, for these columns:
    columns: list[str] = field(default_factory=list)
    popularity: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0])  # Of `Habits.popularity`.
    echo: float = 0.0  # Of `colour_echo`.

    def popularity_of(self, habits: Habits, seen: Tensor) -> Tensor:
        terms = habits.popularity(seen)
        return terms @ terms.new_tensor(self.popularity)
