"""What the operators and functions of the three dialects mean."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

from circuits.netlist.expressions import LOGIC, PLAIN, Term, apply, clip, segments, term
from circuits.netlist.origin import Fault
from circuits.quantities import BOLTZMANN, CHARGE, ZERO_CELSIUS, nearest
from circuits.readers.maths import Maths

CONSTANTS = {
    "pi": math.pi,
    "e": math.e,
    "boltz": BOLTZMANN,
    "echarge": CHARGE,
    "planck": 6.62607015e-34,
    "kelvin": -ZERO_CELSIUS,
    "gmin": 1e-12,
    "true": 1.0,
    "false": 0.0,
}
ASK = 'say which the file is for with dialect = "ngspice", "ltspice" or "pspice"'
_RANDOM = ("rand", "random", "white", "gauss", "agauss", "unif", "aunif", "mc", "flat")
_SYNONYMS = {"log": "ln", "sign": "sgn", "arctan": "atan", "arcsin": "asin", "arccos": "acos", "<>": "!="}
_SYNONYMS |= {"ternary_fcn": "?", "tbl": "table", "%": "mod"}
_MATHS = Maths(apply, least=1e-30)


class Dialect(NamedTuple):
    """The simulator that the user named, if any, and whether the file is for ngspice, if that is known.

    `note` is told of each choice that another simulator would make differently.
    """

    named: str | None
    ngspice: bool | None
    note: Callable[[str], None]
    behavioural: bool = False

    @property
    def ngspice_parameter(self) -> bool:
        """ngspice has one set of rules for behavioural sources, and another for every other value."""
        return self.named == "ngspice" and not self.behavioural


def is_truth(x: Term) -> bool:
    return x.kind in LOGIC


def _high(x: Term) -> Term:
    """LTspice's truth."""
    return x if is_truth(x) else apply(">", x, 0.5)


def _nonzero(x: Term) -> Term:
    return x if is_truth(x) else apply("!=", x, 0)


def _never_negative(x: Term) -> bool:
    if x.kind in ("number", "parameter"):
        return (x.value or 0) >= 0
    if x.kind in ("+", "*", "/", "min", "max"):
        return (any if x.kind == "max" else all)(map(_never_negative, x.parts))
    return x.kind in ("abs", "exp", "sqrt", "cosh", "pow") or is_truth(x)


def _power(dialect: Dialect, x: Term, y: Term) -> Term:
    """As in algebra, unless the user named a simulator that drops the sign of the base, or gives the real part."""
    if _never_negative(x) or dialect.named in ("pspice", "ngspice"):
        return _MATHS.magnitude(x, y)
    if dialect.named == "ltspice" and (y.value is None or y.value % 1):
        return _MATHS.real_power(x, y, x < 0)
    if not dialect.named and (y.value or 0) % 2 == 1 and (x.value is None or x.value < 0):
        dialect.note("an odd power keeps its sign, as in LTspice; for ngspice or PSpice, which drop it, set dialect")
    return _MATHS.power(x, y)


def _pwr(dialect: Dialect, x: Term, y: Term) -> Term:
    keeps_sign = dialect.ngspice is not False and dialect.behavioural and not _never_negative(x)
    if keeps_sign and dialect.ngspice is None and (x.value is None or x.value < 0):
        raise Fault(f"pwr() keeps the sign of its base in ngspice, and drops it in LTspice and PSpice; {ASK}")
    return _MATHS.signed(x, y) if keeps_sign and dialect.ngspice else _MATHS.magnitude(x, y)


def table(x: Term, points: Sequence[Term], *, extend: bool = False) -> Term:
    """Straight lines through the pairs in `points`; level beyond them, unless `extend`."""
    xs, ys = points[::2], points[1::2]
    if len(xs) != len(ys) or len(xs) < 2 or any(point.value is None for point in points):
        raise Fault("a table needs two or more pairs of constants")
    if any((b - a).value <= 0 for a, b in pairwise(xs)):  # type: ignore[operator]
        raise Fault("the inputs of a table must rise")
    if x.value is None and all(point.kind == "number" for point in points):
        return apply("pwl", x if extend else clip(x, xs[0], xs[-1]), *points)
    return segments(x, points, extend=extend)


def rounding(x: Term, points: Sequence[Term]) -> Term:
    """What ngspice adds to a TABLE source: a parabola at each corner, over a tenth of the shorter side."""
    steps = [b - a for a, b in pairwise(points[::2])]
    slopes = [(b - a) / step for (a, b), step in zip(pairwise(points[1::2]), steps, strict=True)]
    total, sides = term(0), zip([steps[0], *steps, steps[-1]], [term(0), *slopes, term(0)], strict=True)
    for corner, ((left, before), (right, after)) in zip(points[::2], pairwise(sides), strict=True):
        reach = 0.1 * apply("min", left, right)
        inside = apply("max", reach - apply("abs", x - corner), 0)
        total += inside * inside * ((after - before) / (4 * reach))
    return total


def _limit(x: Term, a: Term, b: Term) -> Term:
    """The middle one of the three."""
    return clip(x, apply("min", a, b), apply("max", a, b))


def _rounded(x: Term, *, even: bool) -> Term:
    """A half goes up, or to the `even` side. ngspice reads 0.5 as a little less, so it cannot simply be added."""
    down, up = apply("floor", x), apply("ceil", x)
    tie = apply("?", apply("cos", down * math.pi) > 0, down, up) if even else up
    return apply("?", x - down < up - x, down, apply("?", x - down > up - x, up, tie))


def _guarded(name: str, guard: Callable[[Term], Term]) -> Callable[[Term], Term]:
    """ngspice stops on an argument out of range, even in a trial that Newton's method would have left."""
    return lambda x: apply(name, x if x.value is not None else guard(x))


def _functions(dialect: Dialect) -> dict[str, tuple[int, Callable[..., Term]]]:
    """Each function's number of arguments (negative for "at least") and its meaning."""
    algebra = dialect._replace(named=None, note=lambda _: None)
    root = (lambda x: apply("abs", x)) if dialect.named == "pspice" else (lambda x: apply("max", x, 0))
    return {
        **{name: (1, partial(apply, name)) for name in (*PLAIN, "abs", "sgn")},
        **{name: (2, partial(apply, name)) for name in (*LOGIC, "+", "-", "*")},
        **{name: (1, _guarded(name, lambda x: apply("abs", x))) for name in ("ln", "log10")},
        **{name: (1, _guarded(name, lambda x: clip(x, -230, 230))) for name in ("sinh", "cosh")},
        **{name: (-2, lambda *xs, name=name: reduce(partial(apply, name), xs)) for name in ("min", "max")},
        "sqrt": (1, _guarded("sqrt", root)),
        "/": (2, lambda a, b: a / b),
        "neg": (1, lambda x: x * -1),
        "**": (2, partial(_power, dialect)),
        "pow": (2, partial(_power, algebra if dialect.ngspice_parameter else dialect)),
        "xor": (2, lambda a, b: apply("!=", _high(a), _high(b))),
        "pwr": (2, partial(_pwr, dialect)),
        "pwrs": (2, _MATHS.signed),
        "sqr": (1, lambda x: x * x),
        "hypot": (2, lambda x, y: apply("sqrt", x * x + y * y)),
        "atan2": (2, _MATHS.atan2),
        "?": (3, lambda c, a, b: apply("?", _nonzero(c), a, b)),
        "if": (3, lambda c, a, b: apply("?", _high(c), a, b)),
        "&": (2, lambda a, b: apply("&&", _high(a), _high(b))),
        "|": (2, lambda a, b: apply("||", _high(a), _high(b))),
        "!": (1, lambda x: apply("==", _high(x) if dialect.ngspice is False else x, 0)),
        "buf": (1, _high),
        "inv": (1, lambda x: apply("<=", x, 0.5)),
        "stp": (1, lambda x: apply(">", x, 0)),
        "u": (1, lambda x: apply(">", x, 0) if dialect.ngspice is False else (apply("sgn", x) + 1) * 0.5),
        "u2": (1, lambda x: clip(x, 0, 1)),
        "uramp": (1, lambda x: apply("max", x, 0)),
        "limit": (3, _limit),
        "int": (1, _MATHS.truncated),
        "round": (1, partial(_rounded, even=False)),
        "nint": (1, partial(_rounded, even=True)),
        "mod": (2, lambda a, b: a - b * _MATHS.truncated(apply("/", a, b))),
        "table": (-5, lambda x, *points: table(x, points)),
        "pwl": (-5, lambda x, *points: table(x, points, extend=True)),
    }


class Functions:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.known = dialect, _functions(dialect)

    def call(self, name: str, arguments: Sequence[Term]) -> Term:
        if name in _RANDOM:
            raise Fault(f"{name}() is random, so no result could be repeated; use [variation] in the design")
        if (known := _SYNONYMS.get(name, name)) not in self.known:
            raise Fault(f"unknown function {name}(); {nearest(name, filter(str.isalnum, self.known))}")
        count, meaning = self.known[known]
        if len(arguments) != count and not 0 < -count <= len(arguments):
            raise Fault(f"{name}() takes {'at least ' * (count < 0)}{abs(count)} arguments, not {len(arguments)}")
        return meaning(*arguments)
