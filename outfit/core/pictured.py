"""Answers that a notebook shows as pictures. How to draw one is no field of it, so it is never compared or stored."""

from collections.abc import Callable
from typing import Any
from weakref import finalize

_drawers: dict[int, Callable[[Any], str]] = {}


class Pictured:
    def draw_with(self, draw: Callable[[Any], str]) -> None:
        _drawers[id(self)] = draw
        finalize(self, _drawers.pop, id(self), None)

    def _repr_html_(self) -> str | None:
        return draw(self) if (draw := _drawers.get(id(self))) else None


class PicturedList(list[Any], Pictured):
    pass
