"""The limits of each state, and the state as the solvers hold it."""

import math
import re
from dataclasses import replace

from circuits.netlist.calculus import degrees
from circuits.netlist.expressions import Term, clip, exponentials, voltage
from circuits.netlist.part import State
from circuits.netlist.states import EDGE, LOGIT_ENDS, Limit, between, limits
from circuits.quantities import engineering
from circuits.readers.verilog_a.algebra import leaves
from circuits.readers.verilog_a.edges import settle_tests
from circuits.readers.verilog_a.memory import as_if_present
from circuits.readers.verilog_a.model import Integral, Model
from circuits.readers.verilog_a.pieces import CLOSE, Pieces, size_of
from circuits.readers.verilog_a.polarity import polarities

FASTEST = 1e-10
"""Seconds in which a state with an exponential rate may cross its whole range."""

Limits = tuple[Limit | None, Limit | None]


def _clamps(model: Model, x: Term, start: Term) -> tuple[float, float] | None:
    """The places past which no formula notices the state, as in `x = idt(…); x = min(max(x, low), high);`."""
    ends = []
    for way in (-1, 1):
        *_, (near, terms) = Pieces(model.make, x).outwards(model.terms, start.value or 0, way)
        if near is None or x in set(leaves(*terms)):
            return None
        ends.append(near.value or 0)
    return (ends[0], ends[1]) if ends[0] < ends[1] else None


def limits_of(model: Model) -> dict[Term, Limits]:
    """On each side, the stop that is written, or else a nearer place that the rate does not pass."""
    found, signs = {}, polarities(model)
    for x, integral in model.all(Integral).items():
        if integral.start.value is None or not math.isfinite(integral.start.value):
            raise integral.line.error(f"the initial value of {integral.name} is not a finite constant")
        size, sides = size_of(integral.start, integral.low, integral.high), list[Limit | None]()
        rate, pieces = as_if_present(model, integral.rate), Pieces(model.make, x)
        tested = [piece.near for way in (-1, 1) for piece in pieces.outwards([rate], integral.start.value, way)]
        implied = limits(x, rate, integral.start, signs, [place for place in tested if place is not None])
        for way, stop, limit in zip((-1, 1), (integral.low, integral.high), implied, strict=True):
            beyond = way * ((limit.place.value or 0) - (stop.value or 0)) if limit and stop is not None else 0
            if stop is not None and not (limit and limit.window and abs(beyond) <= CLOSE * size):
                limit = Limit(stop, False)
            sides.append(limit and limit._replace(place=model.make.put(limit.place, {})))
        low, high = found[x] = sides[0], sides[1]
        if low and high and not (low.place.value or 0) < (high.place.value or 0):
            raise integral.line.error(f"the lower limit of {integral.name} is not below its upper one")
        if not (low and high) or any(y.window and y.place.value == integral.start.value for y in (low, high)):
            low, high = found[x] = tuple(None if y is None else Limit(y, False) for y in (integral.low, integral.high))  # type: ignore[assignment]
        reached = [
            y.place if y and not y.window and stop is None else None
            for y, stop in ((low, integral.low), (high, integral.high))
        ]
        settle_tests(model, pieces, integral.start, reached[0], reached[1])
    model.prune()
    return found


def as_states(model: Model, found: dict[Term, Limits]) -> tuple[dict[str, State], dict[str, str]]:
    """By node: each as a state of order 1, and its name in the file. The model's formulas then read those nodes."""
    make, made = model.make, dict[str, tuple[Integral, State]]()
    for n, (x, integral) in enumerate(model.all(Integral).items()):
        node, (low, high) = f"s{n}_{re.sub('[^a-z0-9]', '', integral.name.lower())[:16]}", found[x]
        if low and high:
            state, value = between(node, x, integral.rate, integral.start, low, high)
            if low.window and high.window:
                state = _logit_stops(state, integral, low.place, high.place)
            elif exponentials(integral.rate):
                state = replace(state, rate=clip(state.rate, -1 / FASTEST, 1 / FASTEST), runaway=True)
                model.notes.append(
                    f"the rate of {integral.name} is capped at its whole range in {engineering(FASTEST, 's')}"
                )
        elif not (low or high) and (ends := _clamps(model, x, integral.start)):
            unit = ends[1] - ends[0]
            state = State(integral.rate / unit, (integral.start - ends[0]) / unit, ends=(0, 1))
            value = ends[0] + unit * voltage(node)
            model.notes.append(
                f"the model clamps {integral.name} but not its integral, which runs on and has to come back, "
                "as in any Verilog-A simulator"
            )
        else:
            origin = (low or high or Limit(make.zero, False)).place
            unit = _unit(model, x, integral.start, origin) * (-1 if high else 1)
            start, value = (integral.start - origin) / unit, origin + unit * voltage(node)
            state = (
                State(integral.rate / unit, clip(start, EDGE, math.inf), EDGE)
                if low or high
                else State(integral.rate / unit, start)
            )
        integral.rate, integral.start = make.put(state.rate, {}), state.start
        integral.low = integral.high = None
        made[node] = integral, replace(state, original=value)
        model.put({x: make.put(value, {})})
    states = {node: replace(state, rate=integral.rate) for node, (integral, state) in made.items()}
    return states, {node: integral.name for node, (integral, _) in made.items()}


def _logit_stops(state: State, integral: Integral, low: Term, high: Term) -> State:
    """A model may keep its state just inside a window, so that it can always come back."""
    span, ends = (high.value or 0) - (low.value or 0), []
    for stop, end in ((integral.low, low), (integral.high, high)):
        share = 0 if stop is None else abs((stop.value or 0) - (end.value or 0)) / span
        ends.append(-math.log(share) if share > 1e-15 else math.inf)
    return replace(state, low=-ends[0], high=ends[1], ends=(max(-ends[0], LOGIT_ENDS[0]), min(ends[1], LOGIT_ENDS[1])))


def _unit(model: Model, x: Term, start: Term, origin: Term) -> float:
    """Its size at the start; or, from zero, the least change that moves any linear formula of it by 1."""
    if size := abs((start.value or 0) - (origin.value or 0)) or abs(start.value or 0):
        return size
    degree = degrees(model.terms, {x})
    lines = [part for y in degree if degree[y] == 2 or y in model.terms for part in (y, *y.parts) if degree[part] == 1]
    slopes = [abs(slope) for y in lines if (slope := model.make.slope(y, x).value)]
    return 1 / max(slopes, default=1e3)
