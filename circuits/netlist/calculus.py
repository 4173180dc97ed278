"""Derivatives of expressions, and whether they are straight lines."""

import math
from collections.abc import Callable, Container, Sequence

from circuits.netlist.expressions import Term, apply, ordered, term, where

ZERO, ONE = term(0), term(1)

# The slope of each function of one argument, from the argument x and the function's value y.
_SLOPES: dict[str, Callable[[Term, Term], Term]] = {
    "exp": lambda x, y: y,
    "ln": lambda x, y: 1 / x,
    "log10": lambda x, y: 1 / math.log(10) / x,
    "sqrt": lambda x, y: 0.5 / apply("max", y, 1e-150),  # Finite at 0, where the argument has often stopped moving.
    "sin": lambda x, y: apply("cos", x),
    "cos": lambda x, y: -apply("sin", x),
    "tan": lambda x, y: 1 + y * y,
    "asin": lambda x, y: 1 / apply("sqrt", 1 - x * x),
    "acos": lambda x, y: -1 / apply("sqrt", 1 - x * x),
    "atan": lambda x, y: 1 / (1 + x * x),
    "sinh": lambda x, y: apply("cosh", x),
    "cosh": lambda x, y: apply("sinh", x),
    "tanh": lambda x, y: 1 - y * y,
    "asinh": lambda x, y: 1 / apply("sqrt", x * x + 1),
    "acosh": lambda x, y: 1 / apply("sqrt", x * x - 1),
    "atanh": lambda x, y: 1 / (1 - x * x),
    "abs": lambda x, y: where(x < 0, -1, 1),
}


def derivatives(terms: Sequence[Term], variable: Term) -> list[Term]:
    """Of terms without tables, by one of their leaves. A jump, such as a comparison's, has no slope."""
    slope: dict[Term, Term] = {}
    for x in ordered(terms):
        slopes = [slope[part] for part in x.parts]
        slope[x] = ONE if x is variable else ZERO if all(d.equals(0) for d in slopes) else _chain(x, slopes)
    return [slope[x] for x in terms]


def _chain(y: Term, slopes: list[Term]) -> Term:
    if y.kind in _SLOPES:
        return _SLOPES[y.kind](y.parts[0], y) * slopes[0]
    if y.kind == "?":
        return where(y.parts[0], slopes[1], slopes[2])
    if len(slopes) == 1:
        return ZERO
    (a, b), (da, db) = y.parts, slopes
    match y.kind:
        case "+" | "-":
            return apply(y.kind, da, db)
        case "*":
            return da * b + a * db
        case "/":
            return (da - y * db) / b
        case "min" | "max":
            return where(a > b if y.kind == "min" else a < b, db, da)
        case "pow":
            return b * a ** (b - 1) * da + (ZERO if db.equals(0) else y * apply("ln", a) * db)
    return ZERO


def is_linear(x: Term, variable: Term) -> bool:
    """Whether it depends on the variable, and as a straight line."""
    return degrees([x], {variable})[x] == 1


def degrees(terms: Sequence[Term], variables: Container[Term]) -> dict[Term, int]:
    """For the terms and all their parts: 0 if free of the `variables`, 1 if linear in them, and otherwise 2."""
    degree: dict[Term, int] = {}
    for x in ordered(terms):
        of = [degree[part] for part in x.parts]
        if not any(of):
            degree[x] = int(x in variables)
        elif x.kind in ("+", "-") or (x.kind == "?" and not of[0]) or (x.kind == "/" and not of[1]):
            degree[x] = max(of)
        else:
            degree[x] = min(sum(of), 2) if x.kind == "*" else 2
    return degree
