"""Finds the states of a behavioural model, and the limits that its equations keep them within.

Most models hold a state as the voltage on a grounded capacitor. Both solvers follow it far better once they know its
range: a hard stop needs no search for the instant at which it is reached, and a window's edge loses no digits.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from circuits.netlist.calculus import degrees, derivatives
from circuits.netlist.expressions import (
    LOGIC,
    Term,
    apply,
    clip,
    evaluate,
    ordered,
    substituted,
    term,
    voltage,
    with_nodes,
    without_tables,
)
from circuits.netlist.part import Part, State

EDGE = 1e-9
"""A state stays this share of its range inside its limits, so that the model's own tests of them never fire."""

LOGIT_SCALE = 12.0
"""A logit changes by this much between the middle of its range and 6e-6 from an end."""

LOGIT_ENDS = (-40, 40)
"""There, it is at the ends of its range to the last digit."""

DRIVES = 1024
MAX_CANDIDATES = 200


class Limit(NamedTuple):
    """No drive takes the state past `place`. If `window`, no drive moves it there at all."""

    place: Term
    window: bool


def with_states(part: Part) -> Part:
    """The same circuit, with a `State` for each started node that has only grounded capacitors and forced currents."""
    for node in [node for node in part.starts if node not in part.ports]:
        touching = [x for x in part.elements if node in x.nodes]
        stores = [x for x in touching if x.kind == "c" and "0" in x.nodes]
        feeds = [x for x in touching if x.forced_current is not None]
        probed = {name for x in part.elements for name in x.probes("i")}
        probed |= {x.names[0] for x in ordered(state.rate for state in part.states.values()) if x.kind == "i"}
        switched = any(node in x.probes("v") for x in part.elements if x.kind == "s")
        if not stores or len(stores + feeds) < len(touching) or switched or probed & {x.name for x in touching}:
            continue
        rate, others = term(0), [x for x in part.elements if x not in touching]
        for x in feeds:
            amperes = x.forced_current
            assert amperes is not None
            rate += amperes * ((x.nodes[1] == node) - (x.nodes[0] == node))
            if set(x.nodes) - {node, "0"}:  # Its other end still carries the current.
                nodes = tuple("0" if end == node else end for end in x.nodes)
                others.append(replace(x, kind="bi", nodes=nodes, fields=(amperes,), senses=()))
        rate /= sum((x.terms[0] for x in stores), term(0))
        state, volts = _normalised(node, rate, part.starts[node])
        state = replace(state, original=volts, line=(feeds or stores)[0].line)
        starts = {other: start for other, start in part.starts.items() if other != node}
        part = replace(part, elements=tuple(others), states={**part.states, node: state}, starts=starts)
        part = part.rewritten(partial(with_nodes, nodes={node: volts}))
    return part


def _normalised(node: str, rate: Term, start: Term) -> tuple[State, Term]:
    """The state, and the old node's voltage in terms of it. The state's rate still reads the old node."""
    state = Term("variable")
    low, high = limits(state, without_tables(with_nodes([rate], {node: state}))[0], start, {})
    if any(limit and limit.window and limit.place.value == start.value for limit in (low, high)):
        low = high = None  # It starts where it can never move from, and must stay exactly there.
    if not (low and high):
        return State(rate, start, scale=abs(start.value or 0) or 1e-3), voltage(node)
    return between(node, voltage(node), rate, start, low, high)


def between(node: str, old: Term, rate: Term, start: Term, low: Limit, high: Limit) -> tuple[State, Term]:
    """A state on `node` for a quantity with two limits, and the quantity in terms of it. Its rate still reads `old`."""
    span = high.place - low.place
    share = clip((start - low.place) / span, EDGE, 1 - EDGE)
    if not (low.window and high.window):
        return State(rate / span, share, EDGE, 1 - EDGE, ends=(EDGE, 1 - EDGE)), low.place + span * voltage(node)
    # With a window at both ends, the distance from an end grows exponentially, so its logit is followed instead.
    now = clip(0.5 + 0.5 * apply("tanh", voltage(node) / 2), EDGE, 1 - EDGE)
    rate = rate * span / ((old - low.place) * (high.place - old))
    return State(rate, apply("ln", share / (1 - share)), scale=LOGIT_SCALE, ends=LOGIT_ENDS), low.place + span * now


def random_leaves(signs: Mapping[Term, int]) -> Callable[[Term], Any]:
    """Random drives of every size, of which the first is none at all, and parameters that are a little off.

    The leaves that have `signs` change theirs together.
    """
    random, leaves = np.random.default_rng(0), dict[tuple[str, ...], Any]()
    polarity = np.resize([1, -1], DRIVES)

    def leaf(x: Term) -> Any:
        if x.kind == "time":
            return 1.0
        if (key := (x.kind, *x.names)) not in leaves:
            if x.kind == "parameter":
                leaves[key] = (x.value or 0) * random.uniform(0.98, 1.02, DRIVES)
            else:
                sign = signs[x] * polarity if x in signs else random.choice([-1, 1], DRIVES)
                leaves[key] = np.append(0, (sign * 10 ** random.uniform(-9, 3, DRIVES))[1:])
        return leaves[key]

    return leaf


def limits(
    state: Term, rate: Term, start: Term, signs: Mapping[Term, int], tested: Sequence[Term] = ()
) -> tuple[Limit | None, Limit | None]:
    """The nearest places below and above the start that the state can reach but not pass.

    The rate is tried at each place where its expression changes its nature, under `random_leaves`, so that a limit
    follows the parameters under mismatch. The caller may know of more such places, at which the state is `tested`.
    """
    places, drawn = [*tested, *_landmarks(rate, state)], random_leaves(signs)

    def at(value: Any) -> Callable[[Term], Any]:
        return lambda x: value if x is state else drawn(x)

    def rates(tried: Any) -> Any:
        """A few places at a time, as each part of a long formula keeps an array."""
        blocks = np.array_split(tried, len(tried) // 16 + 1)
        return np.vstack([np.broadcast_to(evaluate([rate], at(block))[0], block.shape) for block in blocks])

    first, *values = (np.broadcast_to(x, DRIVES) for x in evaluate([start, *places], at(None)))
    where, found = np.array(values), []
    for side in (-1, 1):
        size = np.abs(where) + np.abs(first) + np.array([[_cancelled(place)] for place in places]) + 1e-30
        past, edge, near, inside = (side * rates(where + side * step * size) for step in (1e-12, -1e-12, -1e-6, -1e-2))
        with np.errstate(invalid="ignore", over="ignore"):
            stops = ~(past > 1e-8 * np.abs(inside)).any(axis=1) & (near > 0).any(axis=1)
            still = ~(np.abs(edge - edge[:, :1]) > 1e-8 * (np.abs(inside) + np.abs(edge))).any(axis=1)
        distance = side * (np.array([place.value for place in places]) - start.value)
        nearest = int(np.argmin(np.where(stops := stops & (distance >= 0), distance, math.inf)))
        found.append(Limit(places[nearest], bool(still[nearest])) if stops[nearest] else None)
    low, high = found
    return (None, None) if low and high and low.place.value == high.place.value else (low, high)


def _cancelled(x: Term) -> float:
    """How much a constant loses in its sums. Near a place such as a − b, the rate rounds as a and b do."""
    if x.kind in ("+", "-"):
        return sum(_cancelled(part) + abs(part.value or 0) for part in x.parts) - abs(x.value or 0)
    if x.kind == "*":
        return sum(_cancelled(a) * abs(b.value or 0) for a, b in (x.parts, x.parts[::-1]))
    return _cancelled(x.parts[0]) / abs(x.parts[1].value or 1) if x.kind == "/" else 0.0


def _landmarks(rate: Term, state: Term) -> list[Term]:
    """The values of the state at which a linear part of the rate is 0 or ±1, or equals what it is compared with."""
    terms = list(ordered([rate]))
    compared = [x.parts[0] - x.parts[1] for x in terms if x.kind in (*LOGIC, "min", "max")]
    degree, places = degrees([*terms, *compared], {state}), [term(0)]
    lines = [x for x in (*compared, *terms) if degree[x] == 1]
    at_zero = substituted(lines, {state: term(0)})
    for offset, slope in zip(at_zero, derivatives(lines, state), strict=True):
        if offset.value is not None and slope.value:
            places += [(level - offset) / slope for level in (0, 1, -1)]
    return [place for place in places if math.isfinite(place.value or 0)][:MAX_CANDIDATES]
