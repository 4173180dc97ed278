"""What a model carries from one step to the next, in the limit of short steps.

A variable that is read before it is written is one of these: a constant; the time of the last step; a copy of something
that is worked out in each step; or a state, which an update x ← F(x, h) over a step h moves at the rate ∂F/∂h.
"""

import math
import re
from functools import partial
from typing import Any

import numpy as np

from circuits.netlist.expressions import LOGIC, Term, evaluate, ordered, substituted
from circuits.netlist.part import parameter_name
from circuits.netlist.states import DRIVES, random_leaves
from circuits.readers.verilog_a.algebra import (
    COMPARISONS,
    Algebra,
    holds,
    leaves,
    other_choice,
    outcomes,
    without_choice,
)
from circuits.readers.verilog_a.edges import settle_tests
from circuits.readers.verilog_a.execution import Execution
from circuits.readers.verilog_a.model import Integral, Kept, Model
from circuits.readers.verilog_a.operators import Operators
from circuits.readers.verilog_a.pieces import CLOSE, Piece, Pieces, size_of
from circuits.readers.verilog_a.polarity import polarities
from circuits.readers.verilog_a.reach import is_read
from circuits.readers.verilog_a.rest import Rest

MAX_PASSES = 20
_STEP_NAME = re.compile(r"d_?t|(delta|step)_?t(ime)?|(t|time)_?(step|delta)")


def later_step(rest: Rest, operators: Operators) -> tuple[Model, Execution]:
    """Each variable is taken to stay as the first step left it, until a pass shows that it does not."""
    first, make = rest.first, rest.make
    starts = {key: x for key, x in first.values.items() if key[0] != "("}
    starts = dict(zip(starts, make.rewritten(starts.values(), rest.leaf), strict=True))
    moving: dict[str, Term] = {}
    for _ in range(MAX_PASSES):
        step = Execution(first.module, operators, starts | moving)
        ended = {key: x for key, x in step.values.items() if key[0] != "("}
        if not (more := [key for key, x in ended.items() if key not in moving and x is not starts.get(key, make.zero)]):
            break
        moving |= {key: make.unknown("kept", key) for key in more}
    else:
        raise step.lines[more[0]].error(f"a value takes more than {MAX_PASSES} steps to reach this variable")

    def kept(key: str) -> Kept:
        return Kept(key.split(".")[-1], step.lines.get(key, step.line), ended[key], starts.get(key, make.zero))

    model = Model(first.module, make, step.entries | {leaf: kept(key) for key, leaf in moving.items()})
    for leaf, integral in model.all(Integral).items():
        began = first.entries.get(leaf)
        integral.start = rest.value((began if isinstance(began, Integral) else integral).start)
    model.prune()
    return model, step


def step_from_clock(model: Model, clock: Term, h: Term) -> None:
    """The time, less that of the last step, is `h`. Both are positive."""
    make = model.make
    last = {x for x, kept in model.all(Kept).items() if set(outcomes(kept.new)) in ({clock}, {clock, x})}

    def change(x: Term) -> Term:
        if x.kind in ("-", *COMPARISONS) and clock in x.parts and not last.isdisjoint(x.parts):
            way = 1 if x.parts[0] is clock else -1
            return make("*", way, h) if x.kind == "-" else make(x.kind, way, 0)
        if x.kind in COMPARISONS and {*x.parts} in ({clock, make.zero}, {h, make.zero}):
            return make(x.kind, *(y is not make.zero for y in x.parts))
        return x

    model.rewrite(change)
    for x in last:
        if isinstance(kept := model.entries[x], Kept) and kept.new is not clock:
            raise kept.line.error(
                f"{kept.name} keeps the time of an event, and only that of the last step can be translated"
            )
    model.prune()
    if user := model.user(clock):
        raise user.line.error(f"{user.name} follows the clock, and cells are written at different times")


def step_from_parameter(model: Model, h: Term, limits: list[Term]) -> Term | None:
    """Nothing in x + a·b·f says which factor is a time. So it is the one that the design names, or that `$bound_step`
    is given, or that is called a time step; and then it must act as one."""
    module, make = model.module, model.make
    feeding = [kept.new for x, kept in model.all(Kept).items() if holds(kept.new, x) and not holds(kept.new, h)]
    found = [x for x in leaves(*feeding) if x.kind == "parameter"]
    if module.request.time_step:
        with module.line.blame():
            key = parameter_name(module.keys[module.parameter(module.request.time_step)])
        if not (found := [x for x in found if x.names[0] == key]):
            raise module.line.error(f"no variable is moved on by {module.request.time_step}; leave time_step out")
    else:
        found = [x for x in found if x in limits] or [x for x in found if _STEP_NAME.fullmatch(x.names[0])]
    if len(found) != 1:
        return None
    for entry in model.entries.values():
        if isinstance(entry, Kept | Integral):
            entry.start = make.put(entry.start, {found[0]: make.zero})
    model.rewrite(lambda x: make.own(x.value) if x.kind in LOGIC and x.value is not None and holds(x, found[0]) else x)
    model.put({found[0]: h})
    model.notes.append(f"{found[0].names[0]} is taken as the length of each time step, so its value has no effect")
    return found[0]


def drop_unread(model: Model) -> None:
    """A variable that each of several conditions writes may never be read before it is written. Twins become one."""
    make, twins = model.make, dict[Term, Term]()
    for x, kept in model.all(Kept).items():
        if set(outcomes(kept.new)) <= {x, kept.start}:
            model.put({x: kept.start})
        elif not is_read(make, model.terms, x):
            model.rewrite(partial(other_choice, x))
            model.put({x: make.zero})
    model.prune()
    model.put({x: twins.setdefault(kept.new, x) for x, kept in model.all(Kept).items()})
    model.prune()


def euler_states(model: Model, h: Term) -> None:
    """Turn each variable that moves on from its own last value into an `Integral`, and let the step vanish."""
    make = model.make
    for x in ordered(model.terms):
        if x.kind == "/" and holds(x.parts[1], h) and make.put(x.parts[1], {h: make.zero}).equals(0):
            raise (model.user(h) or model.module).line.error("a formula divides by the time step; use ddt()")
    model.rewrite(partial(_by_direction, make, h))
    for x, kept in model.all(Kept).items():
        if holds(make.put(without_choice(make, kept.new, x), {h: make.zero}), x) and holds(kept.new, h):
            with kept.line.blame():
                _euler_state(model, x, kept, h)
    model.put({h: make.zero})
    model.prune()


def _by_direction(make: Algebra, h: Term, x: Term) -> Term:
    """A test of a step's own change, as in dx > 0 or abs(dx), goes by the sign of its rate."""
    if x.kind not in (*COMPARISONS, "min", "max", "abs", "sgn") or not holds(x, h):
        return x
    gap = make("-", *x.parts) if x.parts[1:] else x.parts[0]
    if not make.put(gap, {h: make.zero}).equals(0):
        return x
    rate = make.put(make.slope(gap, h), {h: make.zero})
    if x.kind in ("min", "max"):
        return make("?", make("<" if x.kind == "min" else ">", rate, 0), *x.parts)
    if x.kind in ("abs", "sgn"):
        return make("*", make("sgn", rate), gap if x.kind == "abs" else 1)
    return make(x.kind, rate, 0)


def _euler_state(model: Model, x: Term, kept: Kept, h: Term) -> None:
    make, start, pieces = model.make, kept.start, Pieces(model.make, x, [h])
    if start.value is None or not math.isfinite(start.value):
        raise next((make.obstacles[y] for y in leaves(start) if y in make.obstacles), None) or kept.line.error(
            f"the initial value of {kept.name} is not a finite constant"
        )
    jumps = kept.line.error(f"{kept.name} jumps within a step; only states that move at a rate can be translated")

    def jumping(piece: Piece) -> bool:
        return not _stays(make, piece.terms[0], x, h, size_of(start, piece.near))

    low, high = (next(filter(jumping, pieces.outwards([kept.new], start.value, way)), None) for way in (-1, 1))
    if (low and low.near is None) or (high and high.near is None):
        raise jumps
    stops = [piece.near if piece else None for piece in (low, high)]
    if low and high and stops[0].value == stops[1].value:  # type: ignore[union-attr]
        raise jumps
    size, stepped = size_of(start, *stops), kept.new
    settle_tests(model, pieces, start, stops[0], stops[1])
    integral = model.entries[x] = Integral(
        kept.name, kept.line, make.put(make.slope(kept.new, h), {h: make.zero}), start, *stops
    )
    others = {y: other.start for y, other in model.all(Integral).items()} | {
        y: k.start for y, k in model.all(Kept).items()
    }
    terms = [make.put(y, {y: value for y, value in others.items() if y is not x}) for y in (stepped, integral.rate)]
    for way, stop in zip((-1, 1), stops, strict=True):
        if stop is not None and not _stops(terms, x, h, stop, way * size, random_leaves(polarities(model))):
            raise kept.line.error(f"{kept.name} does not simply stop at {stop.value:g}: it sticks there, or jumps")


def _stays(make: Algebra, new: Term, x: Term, h: Term, size: float) -> bool:
    """Whether a step of no length leaves the state as it is, whichever way each condition goes.

    It is tried near its own `size`, since an exact solution such as ln(exp(x)) gives it back only to within rounding.
    """
    new = make.put(new, {h: make.zero})
    if outcomes(new) == [x]:
        return True
    random, drawn = np.random.default_rng(0), dict[Term, Any]()
    conditions = {
        y: Term("variable", names=("condition",)) for y in ordered([new]) if y.kind in LOGIC and y.value is None
    }
    (new,) = substituted([new], conditions)

    def leaf(y: Term) -> Any:
        if y.value is None and y not in drawn:
            drawn[y] = random.integers(0, 2, DRIVES) if y.names == ("condition",) else random.uniform(0.1, 1, DRIVES)
        return drawn.get(y, y.value)

    drawn[x] = size * random.uniform(0.5, 1, DRIVES)
    moved = np.abs(evaluate([new], leaf)[0] - drawn[x])
    return bool(not np.isnan(moved).all() and not np.any(moved > 1e-11 * size))


def _stops(terms: list[Term], x: Term, h: Term, stop: Term, outwards: float, leaf: Any) -> bool:
    """Whether a short step from the stop leaves the state there if its rate is outwards, and moves it if not."""
    (place,) = evaluate([stop], leaf)
    (rate,) = evaluate(terms[1:], lambda y: place if y is x else leaf(y))
    with np.errstate(all="ignore"):
        length = 100 * CLOSE * np.abs(outwards / np.broadcast_to(rate, DRIVES))
        (new,) = evaluate(terms[:1], lambda y: place if y is x else length if y is h else leaf(y))
        moved = (new - place) / outwards
        wrong = np.where(rate * outwards > 0, np.abs(moved) > 2 * CLOSE, moved == 0)
    return not np.any(wrong & np.isfinite(length) & (length > 0))


def present_values(model: Model) -> None:
    """Replace each variable that keeps nothing of its own by its value in this step, which it lags by one."""
    make = model.make
    while ready := [(x, kept) for x, kept in model.all(Kept).items() if not is_read(make, [kept.new], x)]:
        x, kept = ready[0]
        now = make.put(without_choice(make, kept.new, x), {x: kept.start})
        tests = [y for y in ordered(model.terms) if y.kind in (*COMPARISONS, "sgn") and holds(y, x)]
        for test in tests:
            gap = make("-", *test.parts) if test.parts[1:] else test.parts[0]
            before, after = evaluate([gap, make.put(gap, {x: now})], random_leaves({}))
            if np.any(before != 0) and np.all((after == 0) | np.isnan(after)):
                raise kept.line.error(f"{kept.name} is compared with its value in the step before; use ddt()")
        del model.entries[x]
        model.put({x: now})
        model.prune()


def as_if_present(model: Model, x: Term) -> Term:
    """With the variables that are still kept at what they would be if their conditions always held."""
    make = model.make
    return make.put(x, {y: without_choice(make, kept.new, y) for y, kept in model.all(Kept).items()})


def refuse_kept(model: Model) -> None:
    for x, kept in model.all(Kept).items():
        if holds(without_choice(model.make, kept.new, x), x):
            raise kept.line.error(
                f"{kept.name} is worked out from its own last value, and not over a time step; "
                "if a parameter is the length of the step, name it in device.time_step"
            )
        raise kept.line.error(f"{kept.name} is a latch: it keeps its last value until a condition sets it at a stroke")
