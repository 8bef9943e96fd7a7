"""A request as the search takes it, and what draws it to an item apart from fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from outfit.model.model import Model
from outfit.search.plans import Plan
from outfit.search.query import Query

# Beside one unit of fit, or of popularity.
HABIT_WEIGHT = 2.0
# A style or some words ask for something other than the usual, so habit gives way to them.
STEERED_HABITS, WORDS_WEIGHT = 0.3, 1.5
# A target is a mixture, and no pure style, if its second style has this share.
LEAST_MIXED_SHARE = 0.1


@dataclass(frozen=True)
class Brief:
    query: Query
    plans: list[Plan]
    looks: int
    beta: float
    beam_width: int
    popularity: float = 1.0

    @cached_property
    def is_mixture(self) -> bool:
        return self.query.style is not None and self.query.style.topk(2).values[1].item() >= LEAST_MIXED_SHARE


@dataclass(frozen=True)
class Appeal:
    """In logits: being often worn, having been worn with the query's items, and matching the request's words."""

    popularity: np.ndarray  # Of every item, as is `steering`.
    weight: float
    companions: np.ndarray  # Sorted rows.
    habits: np.ndarray  # Of those.
    steering: np.ndarray | None

    @classmethod
    def for_brief(cls, model: Model, brief: Brief) -> Self:
        # The paper's search knows nothing of habits.
        weight, steering = brief.popularity * model.recipe.blend, brief.query.steering
        if steering is not None or brief.query.style is not None:
            weight *= STEERED_HABITS
        if steering is not None and model.recipe.blend:
            steering = steering * WORDS_WEIGHT
        companions, familiarity = brief.query.companions(model)
        habits = weight * HABIT_WEIGHT * familiarity
        return cls(
            model.popularity,
            weight,
            companions,
            habits,
            None if steering is None else steering.numpy(),
        )

    def of(self, rows: np.ndarray) -> np.ndarray:
        appeal = self.weight * self.popularity[rows]
        if len(self.companions):
            places = self.companions.searchsorted(rows).clip(max=len(self.companions) - 1)
            appeal += self.habits[places] * (self.companions[places] == rows)
        return appeal if self.steering is None else appeal + self.steering[rows]


@dataclass(frozen=True)
class Lane:
    """One plan of one request. A batch's lanes are searched side by side."""

    brief: Brief
    plan: Plan
    appeal: Appeal

    @property
    def query(self) -> Query:
        return self.brief.query
