"""Builds expressions so that two which are written alike are one object, and a model's formulas can be compared."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from circuits.netlist.calculus import derivatives
from circuits.netlist.expressions import LOGIC, Term, apply, ordered, term, voltage
from circuits.netlist.origin import Fault, Line

MAX_OPERATIONS = 500_000
MAX_DEPTH = 200
COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")


class Algebra:
    """Calling it applies an operation. A product is kept as a constant times the rest, so that physical constants are
    multiplied out once, and no divisor is as small as they are.

    `obstacles` holds the error for each leaf that stands for something that cannot be translated.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Term] = {}
        self._depth: dict[Term, int] = {}
        self._operations = 0
        self.obstacles: dict[Term, Exception] = {}
        self.zero, self.one = self.own(0), self.own(1)

    def own(self, x: Term | float) -> Term:
        """The one object for a leaf, or for an operation on objects from here."""
        x = term(x)
        if (kept := self._known.setdefault((x.kind, x.parts, x.names, None if x.parts else x.value), x)) is x:
            self._depth[x] = 1 + max((self._depth.get(part, 0) for part in x.parts), default=0)
            if self._depth[x] > MAX_DEPTH:
                raise Fault(f"written out, this formula is nested more than {MAX_DEPTH} levels deep")
        return kept

    def unknown(self, *names: str) -> Term:
        return self.own(Term("variable", names=names))

    def obstacle(self, line: Line, cause: str) -> Term:
        """It is an error only if it turns out to affect the terminals."""
        self.obstacles[leaf := self.unknown("obstacle", str(line), cause)] = line.error(cause)
        return leaf

    def across(self, high: str, low: str) -> Term:
        if high == low:
            return self.zero
        return self.own(voltage(high, low)) if high > low else self("*", -1, self.own(voltage(low, high)))

    def __call__(self, kind: str, *arguments: Term | float) -> Term:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise Fault(f"the model takes more than {MAX_OPERATIONS:,} operations to translate")
        parts = [x if isinstance(x, Term) else self.own(x) for x in arguments]
        simpler = self._simpler(kind, parts)
        return self.own(apply(kind, *parts)) if simpler is None else simpler

    def _simpler(self, kind: str, parts: list[Term]) -> Term | None:
        a, b, moving = parts[0], parts[-1], [x for x in parts if x.kind != "number"]
        if kind == "?":
            return self._choice(*parts)
        if kind in ("&&", "||") and len(moving) == 1:
            settled = bool((b if a is moving[0] else a).value)
            return self.own(settled) if settled == (kind == "||") else moving[0]
        if kind in COMPARISONS and a.kind in LOGIC and b.kind == "number" and (kind, b.value) != ("==", 0):
            return self("?", a, self(kind, 1, b), self(kind, 0, b))
        if len(moving) == 1 and moving[0].kind == "?" and all(x.kind == "number" for x in moving[0].parts[1:]):
            condition, *values = moving[0].parts
            return self("?", condition, *(self(kind, *(y if x is moving[0] else x for x in parts)) for y in values))
        if (kind == "-" and a is b and a.value == a.value) or (kind == "*" and (a.equals(0) or b.equals(0))):
            return self.zero
        if kind == "-" and a.kind == b.kind == "v" and a.names[1] == b.names[1]:
            return self.across(a.names[0], b.names[0])
        if kind in ("*", "/") and None in (a.value, b.value):
            return self._product(kind, a, b)
        return self.zero if kind == "/" and a.equals(0) and b.value and math.isfinite(b.value) else None

    def _choice(self, condition: Term, then: Term, otherwise: Term) -> Term | None:
        if then is otherwise:
            return then
        if then.equals(1) and otherwise.equals(0):
            return condition
        return self("==", condition, 0) if then.equals(0) and otherwise.equals(1) else None

    def _product(self, kind: str, a: Term, b: Term) -> Term:
        (first, left), (second, right) = self.factors(a), self.factors(b)
        if left.kind == right.kind == "exp":  # Each may overflow where both together do not.
            rest = self("exp", self("+" if kind == "*" else "-", left.parts[0], right.parts[0]))
        else:
            rest = self.own(apply(kind, left, right))
        return self.own(apply("*", self(kind, first, second), rest))

    def factors(self, x: Term) -> tuple[Term, Term]:
        """A constant, and the rest."""
        if x.value is not None:
            return x, self.one
        return (x.parts[0], x.parts[1]) if x.kind == "*" and x.parts[0].value is not None else (self.one, x)

    def rewritten(self, terms: Iterable[Term], change: Callable[[Term], Term]) -> list[Term]:
        """The terms, with `change` applied to every part from the leaves up."""
        terms, done = list(terms), dict[Term, Term]()
        for x in ordered(terms):
            parts = tuple(done[part] for part in x.parts)
            done[x] = change(
                self.own(x) if parts == x.parts and (x in self._depth or not parts) else self(x.kind, *parts)
            )
        return [done[x] for x in terms]

    def put(self, x: Term, values: Mapping[Term, Term]) -> Term:
        """With other expressions for some leaves."""
        return self.rewritten([x], lambda y: values.get(y, y))[0]

    def slope(self, x: Term, leaf: Term) -> Term:
        return self.put(derivatives([x], leaf)[0], {})

    def root(self, line: Term, leaf: Term) -> Term:
        """The value of the leaf at which a formula that is linear in it is zero."""
        return self("/", self.put(line, {leaf: self.zero}), self("*", -1, self.slope(line, leaf)))


def leaves(*terms: Term) -> list[Term]:
    return [x for x in ordered(terms) if not x.parts and x.kind != "number"]


def holds(x: Term, leaf: Term) -> bool:
    return any(y is leaf for y in ordered([x]))


def outcomes(x: Term) -> list[Term]:
    """What a tree of choices can give."""
    found, waiting = dict[Term, None](), [x]
    while waiting:
        if (y := waiting.pop()) not in found:
            found[y] = None
            waiting += y.parts[1:] if y.kind == "?" else ()
    return [y for y in found if y.kind != "?"]


def other_choice(old: Term, x: Term) -> Term:
    """If `x` is a choice between `old` and something else, the latter."""
    return x.parts[1 + (x.parts[1] is old)] if x.kind == "?" and old in x.parts[1:] else x


def without_choice(make: Algebra, x: Term, old: Term) -> Term:
    """With no choice that gives `old`."""
    return make.rewritten([x], partial(other_choice, old))[0]
