"""Keeps ngspice's trial values finite, by changing a device only where no real circuit can take it.

ngspice does not limit Newton's steps in a behavioural source. One step along the tangent of an exponential can reach
kilovolts, from which it overflows, or needs thousands of iterations to come back.
"""

import math
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from circuits.netlist.calculus import degrees, derivatives, is_linear
from circuits.netlist.expressions import (
    Term,
    apply,
    clip,
    evaluate,
    exponentials,
    ordered,
    rewritten,
    straightened_sinh,
    substituted,
    voltage,
    with_nodes,
    without_tables,
)
from circuits.netlist.part import Part, State
from circuits.netlist.writer import OVERSHOOT

MOST_AMPERES = 1e5
"""Past this, an exponential current goes on as a straight line."""

MOST_RATE = 1e18
"""No state changes by more than this many times its scale in a second."""

LEAST_LAG, LAG_SHARE = 1e-13, 1e-8
"""A state that runs away closes on its stop with a time constant of these seconds, plus this share of the time so far.
ngspice's shortest step is a share of its longest, so in a slow run it could not find the instant of a sudden stop.
A state that walls hold takes at least as long to change by its own size."""


@lru_cache(64)
def guarded(device: Part) -> Part:
    elements = tuple(
        replace(x, fields=(_straightened(x.terms[0], device),)) if x.kind == "bi" else x for x in device.elements
    )
    states = {node: replace(state, rate=_limited(node, state)) for node, state in device.states.items()}
    return replace(device, elements=elements, states=states)


def _limited(node: str, state: State) -> Term:
    (rate,) = rewritten([state.rate], _finite)
    lag, x = LEAST_LAG + LAG_SHARE * Term("time"), voltage(node)
    if state.runaway:
        return clip(rate, (state.low - OVERSHOOT - x) / lag, (state.high + OVERSHOOT - x) / lag)
    if not exponentials(state.rate):
        return rate
    most = (state.scale + apply("abs", x)) / lag if may_have_walls(node, state) else MOST_RATE * state.scale
    return clip(rate, -most, most)


def may_have_walls(node: str, state: State) -> bool:
    """Its range is not known, and its rate is no straight line in it. A steep wall stops it as suddenly as a clamp."""
    if state.ends or math.isfinite(state.high - state.low):
        return False
    x = Term("variable")
    (rate,) = without_tables(with_nodes([state.rate], {node: x}))
    return degrees([rate], {x})[rate] == 2


def _finite(x: Term) -> Term:
    """ngspice stops at a sinh or cosh that overflows, even in a choice that is not taken."""
    return apply(x.kind, clip(x.parts[0], -200, 200)) if x.kind in ("sinh", "cosh") and x.value is None else x


def _straightened(amperes: Term, device: Part) -> Term:
    if any(x.kind == "pwl" for x in ordered([amperes])):
        return amperes
    for growth in reversed(exponentials(amperes)):
        if not _bounded(growth, device) and (factor := _least_factor(amperes, growth, device)):
            reach, (argument,) = max(math.log(2 * MOST_AMPERES / factor), 1), growth.parts
            held = apply("min", argument, reach)
            line = (
                apply("exp", held) * (1 + argument - held)
                if growth.kind == "exp"
                else straightened_sinh(argument, reach)
            )
            (amperes,) = substituted([amperes], {growth: line})
    return amperes


def _bounded(x: Term, device: Part) -> bool:
    """Whether it depends only on states that have two stops."""
    held = {"0", *(node for node, state in device.states.items() if math.isfinite(state.high - state.low))}
    return all(y.kind == "v" and held.issuperset(y.names) for y in ordered([x]) if y.value is None and not y.parts)


def _least_factor(amperes: Term, growth: Term, device: Part) -> float:
    """The least that the current is of this exponential, at any state and a small drive; 0 unless it is a multiple."""
    stand_in = Term("variable")
    (amperes,) = substituted([amperes], {growth: stand_in})
    if not is_linear(amperes, stand_in):
        return 0.0
    random = np.random.default_rng(0)
    nodes: dict[str, Any] = defaultdict(lambda: random.uniform(-0.1, 0.1, 256), {"0": 0.0})
    for node, state in device.states.items():
        nodes[node] = random.choice([*(state.ends or ()), state.start.value or 0], 256)

    def leaf(x: Term) -> Any:
        return nodes[x.names[0]] - nodes[x.names[1]] if x.kind == "v" else x.value or 1e-6

    factors = np.abs(np.atleast_1d(evaluate(derivatives([amperes], stand_in), leaf)[0]))
    return float(min(factors[(factors > 1e-80) & np.isfinite(factors)], default=0.0))
