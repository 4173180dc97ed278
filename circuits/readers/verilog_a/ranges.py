"""The `from` and `exclude` clauses of a parameter."""

import math
from collections.abc import Callable

from circuits.netlist.expressions import Term, parameters_of
from circuits.netlist.origin import Fault
from circuits.netlist.part import parameter_name
from circuits.readers.verilog_a.grammar import Tree, kind_of
from circuits.readers.verilog_a.module import Module
from circuits.readers.verilog_a.operators import Value


def check_range(module: Module, declared: Tree, value: Term, worked_out: Callable[[Tree], Value]) -> None:
    """Published defaults often lie outside their own ranges, so only what the design changes is held to them."""
    (name, _, _, *clauses), x = declared.children, value.value or 0.0
    allowed, words, involved = list[bool](), [], [value]

    def end(tree: Tree) -> float:
        sign, inner = tree.children if kind_of(tree) == "unary" else ("+", tree)
        if kind_of(inner) == "name" and inner.children[0] == "inf":
            return -math.inf if sign == "-" else math.inf
        involved.append(found := worked_out(tree).term)
        if found.value is None:
            raise Fault("the end of a range must be a constant")
        return found.value

    for clause in clauses:
        word, *rest = clause.children
        if kind_of(rest[0]) == "array":
            return
        opening, first, _, last, closing = rest if rest[1:] else ("[", rest[0], "", rest[0], "]")
        low, high = end(first), end(last)
        inside = (low <= x if opening == "[" else low < x) and (x <= high if closing == "]" else x < high)
        words.append(f"{word} {opening}{low:g}:{high:g}{closing}" if rest[1:] else f"{word} {low:g}")
        if word == "from":
            allowed.append(inside)
        elif inside:
            allowed = [False]
            break
    changed = {parameter_name(module.keys[given]) for given in module.given}
    if (name in module.given or changed & parameters_of(involved).keys()) and allowed and not any(allowed):
        raise Fault(f"{name} is {x:g}, outside its range: {' '.join(words)}")
