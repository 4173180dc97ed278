"""Expressions, in the few operations that every ngspice reads alike. Constants are folded as they are built."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
LOGIC = {
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&&": np.logical_and,
    "||": np.logical_or,
}
PLAIN = "exp log10 sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh floor ceil".split()  # noqa: SIM905
OPERATIONS: dict[str, Any] = {
    **ARITHMETIC,
    **LOGIC,
    **{name: getattr(np, name) for name in PLAIN},
    "ln": np.log,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "pow": np.power,
    "sgn": np.sign,
    "?": np.where,
}
"""What each operation means. Besides these, "pwl" is a table of literal points, which `segments` writes out."""


@dataclass(frozen=True, eq=False)
class Term:
    """`kind` is an operation on `parts`, or a leaf: number, parameter, time, v (of two nodes), i (of an element), or
    variable (an unknown of the compiled solver).

    `value` is None if the term changes during a run, and otherwise its value with nominal parameters. Terms may share
    their parts; `size` counts them as if written out.
    """

    kind: str
    parts: tuple["Term", ...] = ()
    value: float | None = None
    names: tuple[str, ...] = ()
    size: int = 1

    def __add__(self, other: "Term | float") -> "Term":
        return apply("+", self, other)

    def __radd__(self, other: float) -> "Term":
        return apply("+", other, self)

    def __sub__(self, other: "Term | float") -> "Term":
        return apply("-", self, other)

    def __rsub__(self, other: float) -> "Term":
        return apply("-", other, self)

    def __mul__(self, other: "Term | float") -> "Term":
        return apply("*", self, other)

    def __rmul__(self, other: float) -> "Term":
        return apply("*", other, self)

    def __truediv__(self, other: "Term | float") -> "Term":
        divisor = term(other)
        # A B source adds 1e-32 to each divisor, which would swamp a constant such as h².
        if self.value is None and divisor.value is not None:
            return self * apply("/", 1, divisor)
        return apply("/", self, divisor)

    def __rtruediv__(self, other: float) -> "Term":
        return term(other) / self

    def __neg__(self) -> "Term":
        return self * -1

    def __pow__(self, exponent: "Term | float") -> "Term":
        """For a base that is not negative."""
        return apply("pow", self, exponent)

    def __lt__(self, other: "Term | float") -> "Term":
        return apply("<", self, other)

    def __gt__(self, other: "Term | float") -> "Term":
        return apply(">", self, other)

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth until the circuit runs; use where()")

    def equals(self, number: float) -> bool:
        """Whether it is this number, whatever the parameters are."""
        return self.kind == "number" and self.value == number


def term(value: Term | float) -> Term:
    return value if isinstance(value, Term) else Term("number", value=float(value))


def parameter(name: str, nominal: float) -> Term:
    return Term("parameter", value=nominal, names=(name,))


def voltage(high: str, low: str = "0") -> Term:
    return term(0) if high == low else Term("v", names=(high, low))


def current(element: str) -> Term:
    return Term("i", names=(element,))


def apply(kind: str, *arguments: Term | float) -> Term:
    parts = tuple(map(term, arguments))
    if kind == "?" and parts[0].kind == "number":
        return parts[1] if parts[0].value else parts[2]
    if kind == "?" and parts[1].kind == parts[2].kind == "number" and parts[1].value == parts[2].value:
        return parts[1]
    if kind in ARITHMETIC:
        left, right = parts
        neutral = 0 if kind in "+-" else 1
        if right.equals(neutral) or (left.equals(neutral) and kind in "+*"):
            return left if right.equals(neutral) else right
        if kind in "*/" and ((left.equals(0) and right.value is None) or (kind == "*" and _vanishes(left, right))):
            return term(0)
    value, values = None, [part.value for part in parts if part.value is not None]
    if len(values) == len(parts):
        with np.errstate(all="ignore"):
            value = float(OPERATIONS[kind](*values))
        if not math.isfinite(value) or (kind != "?" and any(map(math.isnan, values))):
            value = math.nan  # An error only if it is printed: it may be in a branch that is never taken.
        if all(part.kind == "number" for part in parts):
            return term(value)
    return Term(kind, parts, value, size=1 + sum(part.size for part in parts))


def _vanishes(*factors: Term) -> bool:
    return any(x.equals(0) for x in factors) and not any(math.isnan(x.value or 0) for x in factors)


def where(condition: Term, then: Term | float, otherwise: Term | float) -> Term:
    return apply("?", condition, then, otherwise)


def clip(x: Term, low: Term | float, high: Term | float) -> Term:
    """An infinite limit is left out."""
    x = x if low == -math.inf else apply("max", x, low)
    return x if high == math.inf else apply("min", x, high)


def straightened_sinh(x: Term, reach: float) -> Term:
    """sinh, continued as a straight line past ±`reach`, where Newton's first guesses would overflow it."""
    held = clip(x, -reach, reach)
    return apply("sinh", held) + math.cosh(reach) * (x - held)


def segments(x: Term, points: Sequence[Term], *, extend: bool = True) -> Term:
    """Straight lines through the pairs in `points`; level beyond them, unless `extend`."""
    xs, ys = points[::2], points[1::2]
    total = ys[0]
    for n, ((x0, x1), (y0, y1)) in enumerate(zip(pairwise(xs), pairwise(ys), strict=True)):
        within = clip(x, -math.inf if extend and n == 0 else x0, math.inf if extend and n == len(xs) - 2 else x1)
        total += (within - x0) * ((y1 - y0) / (x1 - x0))
    return total


def ordered(terms: Iterable[Term]) -> Iterator[Term]:
    """Each of the terms and of all their parts once, with parts before what is made of them."""
    seen: set[Term] = set()
    waiting = [(x, False) for x in reversed(list(terms))]
    while waiting:
        x, ready = waiting.pop()
        if ready:
            yield x
        elif x not in seen:
            seen.add(x)
            waiting += [(x, True), *((part, False) for part in reversed(x.parts))]


def parameters_of(terms: Iterable[Term]) -> dict[str, float]:
    """The nominal value of each one that the terms use."""
    return {x.names[0]: x.value or 0.0 for x in ordered(terms) if x.kind == "parameter"}


def exponentials(x: Term) -> list[Term]:
    """The parts that are the exp or sinh of something that changes during a run, innermost first."""
    return [y for y in ordered([x]) if y.kind in ("exp", "sinh") and y.value is None]


def rewritten(terms: Iterable[Term], change: Callable[[Term], Term]) -> list[Term]:
    """The terms, with `change` applied to every part from the leaves up."""
    terms, done = list(terms), dict[Term, Term]()
    for x in ordered(terms):
        parts = tuple(done[part] for part in x.parts)
        done[x] = change(x if parts == x.parts else apply(x.kind, *parts))
    return [done[x] for x in terms]


def substituted(terms: Iterable[Term], values: Mapping[Term, Term]) -> list[Term]:
    """The terms, with others in place of some parts that hold none of each other."""
    return rewritten(terms, lambda x: values.get(x, x))


def with_nodes(terms: Iterable[Term], nodes: Mapping[str, Term]) -> list[Term]:
    """The terms, with other expressions for the voltages of some `nodes`."""

    def change(x: Term) -> Term:
        if x.kind != "v" or nodes.keys().isdisjoint(x.names):
            return x
        high, low = (nodes.get(node, voltage(node)) for node in x.names)
        return high - low

    return rewritten(terms, change)


def without_tables(terms: Iterable[Term]) -> list[Term]:
    return rewritten(terms, lambda x: segments(x.parts[0], x.parts[1:]) if x.kind == "pwl" else x)


def evaluate(terms: Sequence[Term], leaf: Callable[[Term], Any]) -> list[Any]:
    """Numbers or arrays for terms without tables. `leaf` gives those of the leaves that are not numbers."""
    done: dict[Term, Any] = {}
    with np.errstate(all="ignore"):
        for x in ordered(terms):
            if x.parts:
                value = OPERATIONS[x.kind](*(done[part] for part in x.parts))
                done[x] = 1.0 * value if x.kind in LOGIC else value
            else:
                done[x] = x.value if x.kind == "number" else leaf(x)
    return [done[x] for x in terms]
