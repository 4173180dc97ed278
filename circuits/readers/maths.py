"""Functions that both languages have and ngspice lacks, or reads its own way, in the operations of an expression."""

import math
from collections.abc import Callable
from typing import NamedTuple

from circuits.netlist.expressions import Term


class Maths(NamedTuple):
    """`make` applies an operation. A base that moves stays `least` from zero, as ngspice stops at an infinite slope."""

    make: Callable[..., Term]
    least: float

    def magnitude(self, x: Term, y: Term) -> Term:
        """|x|^y."""
        make, base = self.make, self.make("abs", x)
        return make("pow", make("max", base, self.least) if x.value is None and (y.value or 0) < 2 else base, y)

    def signed(self, x: Term, y: Term) -> Term:
        """|x|^y, with the sign of x."""
        if x.value is None:
            return self.make("*", x, self.magnitude(x, self.make("-", y, 1)))
        return self.make("*", self.make("sgn", x), self.magnitude(x, y))

    def real_power(self, x: Term, y: Term, negative: Term) -> Term:
        """The real part of x^y where x is `negative`, and elsewhere |x|^y."""
        make = self.make
        return make("*", self.magnitude(x, y), make("?", negative, make("cos", make("*", y, math.pi)), 1))

    def power(self, x: Term, y: Term) -> Term:
        """As in algebra. The nominal exponent settles the sign, so that a model keeps its symmetry under mismatch."""
        make = self.make
        if y.value is not None and y.value % 2 == 1:
            return self.signed(x, y)
        if y.value is None and (x.value is None or x.value < 0):
            return self.real_power(x, y, make("&&", make("<", x, 0), make("==", y, make("floor", y))))
        if (x.value or 0) < 0 and (y.value or 0) % 1:
            return make("pow", x.value, y.value)  # Not a number.
        return self.magnitude(x, y)

    def truncated(self, x: Term, lift: float = 0) -> Term:
        """Rounded towards zero, once `lift` has been added to its size."""
        make = self.make
        return make("*", make("sgn", x), make("floor", make("+", make("abs", x), lift)))

    def atan2(self, y: Term, x: Term) -> Term:
        make = self.make
        turn = make("?", make("<", x, 0), make("?", make("<", y, 0), -math.pi, math.pi), 0)
        upright = make("*", math.pi / 2, make("sgn", y))
        return make("?", make("==", x, 0), upright, make("+", make("atan", make("/", y, x)), turn))
