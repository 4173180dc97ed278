"""Formulas piece by piece: with a state on one side of each place at which they test it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circuits.netlist.calculus import is_linear
from circuits.netlist.expressions import OPERATIONS, Term, evaluate
from circuits.netlist.states import random_leaves
from circuits.readers.verilog_a.algebra import COMPARISONS, Algebra, holds

MAX_PIECES = 40
CLOSE = 1e-6
"""Places that differ by less than this share of a state's size are the same."""


class Piece(NamedTuple):
    """`terms` hold from the place `near` outwards. The first piece begins at no place."""

    near: Term | None
    terms: list[Term]


class Pieces:
    """Of the state `x`. Before a test is looked at, the `vanishing` leaves are set to zero."""

    def __init__(self, make: Algebra, x: Term, vanishing: Sequence[Term] = ()) -> None:
        self.make, self.x, self.zeros = make, x, dict.fromkeys(vanishing, make.zero)
        self._tests: dict[Term, tuple[Term, float] | None] = {}

    def _test(self, y: Term) -> tuple[Term, float] | None:
        """If `y` compares the state with a constant: the place, and whether its first side is the greater above it."""
        if y not in self._tests:
            self._tests[y], make = None, self.make
            if y.kind in (*COMPARISONS, "min", "max") and y.value is None:
                gap = make.put(make("-", *y.parts), self.zeros)
                if is_linear(gap, self.x):
                    offset, slope = make.put(gap, {self.x: make.zero}), make.slope(gap, self.x)
                    if slope.value and offset.value is not None and math.isfinite(offset.value / slope.value):
                        self._tests[y] = _root(make, offset, slope), math.copysign(1, slope.value)
        return self._tests[y]

    def deciding(self, side: Callable[[Term], int | None], *, exactly: bool = False) -> Callable[[Term], Term]:
        """A change that decides tests, given on which `side` of a place the state is: 1, −1, or None if unknown.

        If it is `exactly` at those places, only a step takes it to that side.
        """

        def change(y: Term) -> Term:
            if not (test := self._test(y)) or (way := side(test[0])) is None:
                return y
            if y.kind in COMPARISONS:
                moved = not exactly or any(holds(y, leaf) for leaf in self.zeros)
                return self.make.own(float(OPERATIONS[y.kind](way * test[1] * moved, 0)))
            return y.parts[(way * test[1] > 0) == (y.kind == "min")]

        return change

    def outwards(self, terms: Sequence[Term], start: float, way: int) -> Iterator[Piece]:
        """The pieces from just beside the `start`, up if `way` is 1 and down if it is −1."""
        near, at = None, start
        for _ in range(MAX_PIECES):
            places: list[Term] = []

            def side(place: Term, at: float = at, places: list[Term] = places) -> int:
                places.append(place)
                return way if way * (at - (place.value or 0)) >= -1e-14 * abs(at) else -way

            found = self.make.rewritten(terms, self.deciding(side))
            here = [x for x in places if math.isclose(x.value or 0, at, rel_tol=1e-14)]
            yield Piece(near if near is not None else next(iter(here), None), found)
            if not (beyond := [x for x in places if way * ((x.value or 0) - at) > 0 and x not in here]):
                return
            near = min(beyond, key=lambda x: way * (x.value or 0))
            at = near.value or 0

    def at_stop(self, stop: Term, way: int, size: float, *, exactly: bool = False) -> Callable[[Term], Term]:
        """Decides the tests that follow a stop under mismatch, for a state on this side of it."""
        leaf = random_leaves({})

        def side(place: Term) -> int | None:
            return way if np.all(np.abs(np.subtract(*evaluate([place, stop], leaf))) <= CLOSE * size) else None

        return self.deciding(side, exactly=exactly)


def _root(make: Algebra, offset: Term, slope: Term) -> Term:
    if offset.kind == "-" and offset.parts[0].equals(0):
        return make("/", offset.parts[1], slope)
    return make("/", offset, make("*", -1, slope))


def size_of(*places: Term | None) -> float:
    return max(abs(x.value or 0) for x in places if x is not None) or 1.0
