"""Verilog-A's operators and mathematical functions, with its rules for integers."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from circuits.netlist.expressions import LOGIC, PLAIN, Term
from circuits.netlist.origin import Fault
from circuits.readers.maths import Maths
from circuits.readers.verilog_a.algebra import COMPARISONS, Algebra, leaves

_LEVELS = ("||", "&&", "|", "^", "&", "== != === !==", "< <= > >=", "<< >>", "+ -", "* / %", "**")
PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_BITS = {"&": operator.and_, "|": operator.or_, "^": operator.xor, "<<": operator.lshift, ">>": operator.rshift}
_AS_LOGIC = {"&": "&&", "|": "||", "^": "!="}
_SCALES = dict(zip("TGMKkmunpfa", (12, 9, 6, 3, 3, -3, -6, -9, -12, -15, -18), strict=True))
_NAMES = {"log": "log10", "limexp": "exp", "$limexp": "exp"}

# Newton's trial values may leave a function's domain, where ngspice would stop.
_DOMAINS = {
    "sqrt": (1e-200, math.inf),
    "ln": (1e-200, math.inf),
    "log10": (1e-200, math.inf),
    "acosh": (1 + 1e-12, math.inf),
    **dict.fromkeys(("asin", "acos", "atanh"), (-1 + 1e-12, 1 - 1e-12)),
}


class Value(NamedTuple):
    term: Term
    integer: bool = False


class Operators:
    """`fixed` collects the parameters whose nominal value made a choice, so that they cannot vary from cell to cell."""

    def __init__(self, algebra: Algebra) -> None:
        self.make, self.fixed, self.strings = algebra, set[Term](), dict[str, int]()
        self.maths = Maths(algebra, least=1e-100)
        self.functions: dict[str, tuple[int, Callable[..., Term]]] = {
            "pow": (2, self._power),
            "hypot": (2, lambda x, y: algebra("sqrt", algebra("+", algebra("*", x, x), algebra("*", y, y)))),
            "atan2": (2, self.maths.atan2),
            "expm1": (1, lambda x: algebra("-", algebra("exp", x), 1)),
            "ln1p": (1, lambda x: self._plain("ln", algebra("+", x, 1))),
        }

    def number(self, text: str) -> Value:
        digits = text.replace("_", "")
        value = float(f"{digits[:-1]}e{_SCALES[digits[-1]]}" if digits[-1] in _SCALES else digits)
        if not math.isfinite(value):
            raise Fault(f"{text[:40]} is too large a number")
        return Value(self.make.own(value), digits.isdigit() and value < 2**31)

    def settled(self, x: Term, what: str) -> float:
        """The value of something that must be known before the run."""
        if x.value is None or not math.isfinite(x.value):
            raise Fault(f"{what} must be a finite constant")
        self.fixed.update(leaves(x))
        return x.value

    def truth(self, x: Term) -> Term:
        return x if x.kind in LOGIC else self.compared("!=", x, self.make.zero)

    def compared(self, sign: str, a: Term, b: Term) -> Term:
        """Mismatch changes no sign or order of magnitude, and makes no two things equal. Such tests are decided now."""
        result = self.make(sign, a, b)
        if result.value is None or math.isnan(result.value) or LOGIC.keys() & {a.kind, b.kind}:
            return result
        low, high = sorted((a.value or 0, b.value or 0), key=abs)
        if {a.kind, b.kind} <= {"parameter", "number"} and (not high or low / high < 1e-3):
            return self.make.own(result.value)
        if sign in ("==", "!=") and "?" not in (a.kind, b.kind):
            return self.make.own(self.settled(result, "this") if a.value == b.value else result.value)
        return result

    def stored(self, value: Value, integer: bool) -> Term:
        """A real is rounded to an integer, with halves away from zero."""
        return self._whole(value.term, 0.5) if integer and not value.integer else value.term

    def _whole(self, x: Term, lift: float) -> Term:
        if x.value is not None and math.isfinite(x.value):
            x = self.make.own(self.settled(x, "this"))
        return x if x.kind in LOGIC else self.maths.truncated(x, lift)

    def unary(self, sign: str, x: Value) -> Value:
        if sign == "!":
            return Value(self.make("==", self.truth(x.term), 0), True)
        if sign == "~":
            return self.binary("^", x, Value(self.make.own(-1), True))
        return Value(self.make("*", -1 if sign == "-" else 1, x.term), x.integer)

    def binary(self, sign: str, left: Value, right: Value) -> Value:
        make, a, b, integer = self.make, left.term, right.term, left.integer and right.integer
        if sign in _AS_LOGIC and all(x.kind in LOGIC or x.equals(0) or x.equals(1) for x in (a, b)):
            return Value(make(_AS_LOGIC[sign], a, b), True)
        if sign in _BITS:
            first, second = (int(self.settled(x, f"each side of {sign}")) for x in (a, b))
            if not integer or (sign in ("<<", ">>") and not (first >= 0 and 0 <= second < 32)):
                raise Fault(f"{sign} needs integers, and a shift needs small ones that are not negative")
            result = make.own(_BITS[sign](first, second))
        elif sign in ("&&", "||"):
            return Value(make(sign, self.truth(a), self.truth(b)), True)
        elif sign[:2] in COMPARISONS:
            return Value(self.compared(sign[:2], a, b), True)
        elif sign == "%":
            _refuse_raw_draws(a)
            result = make("-", a, make("*", b, self._whole(make("/", a, b), 1e-12)))
        else:
            result = self._power(a, b) if sign == "**" else make(sign, a, b)
            if integer and sign in ("/", "**"):
                result = self._whole(result, 1e-12)
        if integer and not -(2**31) <= (result.value or 0) < 2**31 and not math.isnan(result.value or 0):
            raise Fault("this overflows an integer of 32 bits; write one of its numbers with a decimal point")
        return Value(result, integer)

    def function(self, written: str, arguments: Sequence[Value]) -> Value | None:
        """None if it is not a mathematical function."""
        name, terms = _NAMES.get(written, written.removeprefix("$")), [x.term for x in arguments]
        if name not in (*PLAIN, "ln", "abs", "min", "max", *self.functions):
            return None
        count, function = self.functions.get(name, (1 + (name in ("min", "max")), None))
        if len(terms) != count:
            raise Fault(f"{written}() takes {count} argument{'s' * (count > 1)}, not {len(terms)}")
        if name == "abs":
            _refuse_raw_draws(terms[0])
        integer = name in ("abs", "min", "max") and all(x.integer for x in arguments)
        return Value(function(*terms) if function else self._plain(name, *terms), integer)

    def _plain(self, name: str, x: Term, *others: Term) -> Term:
        if name in _DOMAINS and x.value is None:
            low, high = _DOMAINS[name]
            x = self.make("max", x, low) if high == math.inf else self.make("min", self.make("max", x, low), high)
        return self.make(name, x, *others)

    def _power(self, x: Term, y: Term) -> Term:
        if y.equals(0) or y.equals(1):
            return x if y.value else self.make.one
        return self.make("pow", x, y) if x.kind == y.kind == "number" else self.maths.power(x, y)


def _refuse_raw_draws(x: Term) -> None:
    """These are how a model makes a positive number of $random, whose mean is then far from that of $random."""
    if x.value is not None and any(leaf.names[0] in ("$random", "$arandom") for leaf in leaves(x)):
        raise Fault("this use of $random has no mean that can be told; use $rdist_uniform")
