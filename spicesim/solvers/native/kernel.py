"""A device's equations, compiled: one step of Newton's method, and the rates of its states.

Within a step, the device is the straight line voltage = ohms·current + offset. That is all that the array sees of it.
Its other unknowns are eliminated, and follow the current along straight lines of their own.
"""

import importlib.util
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.netlist.calculus import ONE, ZERO, degrees, derivatives
from circuits.netlist.equations import AMPS, VOLTS, Equations, Uncompilable, eliminated, reduced
from circuits.netlist.expressions import (
    ARITHMETIC,
    LOGIC,
    OPERATIONS,
    Term,
    apply,
    clip,
    evaluate,
    ordered,
    substituted,
    where,
)
from circuits.parts.memristors import Device
from spicesim.cache import cached_file
from spicesim.solvers.native import layout

MAX_OPERATIONS = 4000
LEAST_OHMS, MOST_OHMS = 1e-4, 1e15

_MODULE = """\
import numpy as np

from spicesim.solvers.native.jit import cosh, exp, kernel, ln, power, select, sinh, tanh
"""
_FUNCTION = """

@kernel
def {name}(cells, values, unknowns, other):
    for n in range(cells.shape[1]):
        {body}
"""
_NAMES = {"pow": "power", "?": "select", **{name: name for name in ("exp", "ln", "sinh", "cosh", "tanh", "min", "max")}}


@dataclass(frozen=True)
class Compiled:
    """Both functions take `Block.cells`, `values` and `unknowns`. Last, `linearise` takes the states that an implicit
    stage starts from, and `rates` the array to fill.

    The unknowns are the states, then inner voltages and currents up to `inner`, and then the arguments of exponentials.
    """

    linearise: Any
    rates: Any
    constants: list[Term]
    nonlinear: bool
    inner: int
    unknowns: int


class Kernel:
    """The solver holds each state divided by its scale, between `lowest` and `highest`."""

    def __init__(self, device: Device) -> None:
        self.part = device.part().with_speed()
        self.equations = equations = reduced(self.part)
        self.states = {Term("variable"): state for state in equations.states.values()}
        scaled = {x: u * state.scale for x, (u, state) in zip(equations.states, self.states.items(), strict=True)}
        self.residuals = substituted(equations.residuals, scaled)
        self.rates = substituted([state.rate / state.scale for state in self.states.values()], scaled)
        self.lowest = np.array([state.low / state.scale for state in self.states.values()])
        self.highest = np.array([state.high / state.scale for state in self.states.values()])
        self._explicit = self._source(implicit=False)  # Raises now if the equations cannot be solved.

    @cache  # noqa: B019  (Kernels are few, and are kept anyway.)
    def compiled(self, *, implicit: bool) -> Compiled:
        """An `implicit` kernel also solves for the states at the end of a stage, as a stiff device needs."""
        source, constants, nonlinear, inner, unknowns = self._source(implicit=True) if implicit else self._explicit
        module = _imported(source)
        return Compiled(module.linearise, module.rates, constants, nonlinear, inner, unknowns)

    def constants(self, compiled: Compiled, varied: Mapping[str, Floats], shape: tuple[int, ...]) -> Floats:
        """What the kernel needs of the parameters, for cells of this `shape`, with one more axis in front."""
        return _stacked(evaluate(compiled.constants, _parameters(varied)), shape)

    def start(self, varied: Mapping[str, Floats], shape: tuple[int, ...]) -> Floats:
        """The states after a reset, likewise."""
        if len(self.states) == len(self.part.states):
            values = evaluate([state.start for state in self.states.values()], _parameters(varied))
        else:
            values = _operating_point(self._at_rest, _parameters(varied))
        return _stacked([x / state.scale for x, state in zip(values, self.states.values(), strict=True)], shape)

    @cached_property
    def relaxation(self) -> float:
        """Per second: how fast the quickest state of an unbiased device returns to its start."""
        starts = {x: (state.start.value or 0) / state.scale for x, state in self.states.items()}
        slopes = [derivatives([rate], x)[0] for x, rate in zip(self.states, self.rates, strict=True)]
        with np.errstate(all="ignore"):
            return -float(np.nanmin([0, *evaluate(slopes, lambda x: starts.get(x, x.value or 0.0))]))

    @cached_property
    def _at_rest(self) -> Equations:
        return reduced(self.part, running=False)

    def _source(self, *, implicit: bool) -> tuple[str, list[Term], bool, int, int]:
        states, inner = list(self.states), self.equations.inner
        known, stage, stuck = [Term("variable") for _ in states], Term("variable"), Term("variable")
        residuals, solved = self.residuals, inner
        if implicit:
            residuals, solved = [*map(self._stage, states, known, [stage] * len(states)), *residuals], states + inner
        degree = degrees(residuals, {*solved, VOLTS, AMPS})
        nonlinear = bool(solved) or degree[residuals[-1]] > 1
        ohms, offset, moves = self._newton_step(residuals, solved, nonlinear)
        # Unless the port's equation is linear in the current, that has to converge too.
        watched = [AMPS] * (degrees(residuals, {AMPS})[residuals[-1]] > 1)
        unknowns = [*states, *inner, *watched, *_exponents([x for x, power in degree.items() if power])]
        slopes = {x: derivatives(unknowns, x) for x in moves}
        count, first = len(unknowns), 0 if implicit else len(states)

        inputs = {x: f"unknowns[{n}, n]" for n, x in enumerate(states + inner)}
        inputs |= {x: f"other[{n}, n]" for n, x in enumerate(known)}
        rows = {VOLTS: layout.VOLTS, AMPS: layout.AMPS, stage: layout.STAGE, stuck: layout.STUCK}
        inputs |= {x: f"cells[{row}, n]" for x, row in rows.items()}
        outputs = {f"cells[{layout.OHMS}, n]": ohms, f"cells[{layout.OFFSET}, n]": offset}
        for n, x in list(enumerate(unknowns))[first:]:
            if n >= len(states + inner):
                outputs[f"unknowns[{n}, n]"] = x
            for k in (0, 1):
                change = sum((slopes[y][n] * move[k] for y, move in moves.items()), ZERO)
                outputs[f"unknowns[{(k + 1) * count + n}, n]"] = change
        printer = _LoopPrinter(inputs)
        source = _MODULE + printer.function("linearise", outputs)
        rates = {f"other[{n}, n]": where(stuck > 0, 0, rate) for n, rate in enumerate(self.rates)}
        source += printer.function("rates", rates)
        return source, list(printer.constants), nonlinear, len(states + inner + watched), count

    def _stage(self, x: Term, known: Term, stage: Term) -> Term:
        """x = known + stage·rate, unless that would take x past a bound at which it already is."""
        n = list(self.states).index(x)
        residual = x - known - stage * self.rates[n]
        for side, bound in ((-1, float(self.lowest[n])), (1, float(self.highest[n]))):
            if math.isfinite(bound):
                residual = where(
                    apply("&&", apply(">=", side * x, side * bound), side * residual < 0), x - bound, residual
                )
        return residual

    def _newton_step(
        self, residuals: list[Term], solved: list[Term], nonlinear: bool
    ) -> tuple[Term, Term, dict[Term, tuple[Term, Term]]]:
        """The ohms and the offset; and for each unknown, its change as shift + slope·(change in the current)."""
        columns = [*(derivatives(residuals, x) for x in (*solved, VOLTS, AMPS)), residuals]
        trial = {VOLTS: 0.1, AMPS: 1e-5} | dict.fromkeys(self.equations.inner, 0.05)
        trial |= {x: (state.start.value or 0) / state.scale for x, state in self.states.items()}
        rows = [list(row) for row in zip(*columns, strict=True)]
        pivots, ((by_volts, by_amps, residual),) = eliminated(rows, len(solved), lambda x: trial.get(x, x.value or 0.0))
        if by_volts.equals(0) and by_amps.equals(0):
            raise Uncompilable("a loop of capacitors and voltage sources, or a node that only sources feed")
        if not nonlinear:
            if by_volts.equals(0):
                raise Uncompilable("a current that does not depend on the voltage")
            ohms = ZERO + LEAST_OHMS if by_amps.equals(0) else clip(by_amps / -by_volts, -MOST_OHMS, MOST_OHMS)
            return ohms, substituted([residual], {VOLTS: ZERO, AMPS: ZERO})[0] / -by_volts, {}
        # Neither an open nor a short, in the slope alone: Newton's method still ends on the true curve.
        leak = 1e-7 * apply("abs", AMPS) + 1 / MOST_OHMS
        inverse = 1 / (by_amps * leak - by_volts)
        ohms, gap = (by_amps - by_volts * LEAST_OHMS) * inverse, residual * inverse
        moves = {x: (-(r + dv * gap), -(di + dv * ohms)) for x, (dv, di, r) in zip(solved, pivots, strict=True)}
        return ohms, VOLTS + gap - ohms * AMPS, {**moves, VOLTS: (gap, ohms), AMPS: (ZERO, ONE)}


@lru_cache(32)
def kernel_of(device: Device) -> Kernel:
    """Raises `Uncompilable`. Nothing is compiled until it is used."""
    return Kernel(device)


def _exponents(terms: Sequence[Term]) -> list[Term]:
    """The arguments whose rise makes an exponential grow."""
    rising = dict.fromkeys(x.parts[0] for x in terms if x.kind in ("exp", "sinh", "cosh"))
    return [*rising, *(-x for x in dict.fromkeys(x.parts[0] for x in terms if x.kind in ("sinh", "cosh")))]


def _parameters(varied: Mapping[str, Floats]) -> Callable[[Term], Any]:
    return lambda x: varied.get(x.names[0], x.value)


def _stacked(values: Sequence[Any], shape: tuple[int, ...]) -> Floats:
    stack = np.empty((len(values), *shape))
    for row, value in zip(stack, values, strict=True):
        row[...] = value
    return stack


def _operating_point(equations: Equations, parameter: Callable[[Term], Any]) -> list[Any]:
    """The states of the unbiased device, by Newton's method from zero."""
    unknowns = [*equations.inner, AMPS]
    values: dict[Term, Any] = dict.fromkeys([*unknowns, VOLTS], 0.0)

    def leaf(x: Term) -> Any:
        return values[x] if x in values else parameter(x)

    columns = [*(derivatives(equations.residuals, x) for x in unknowns), equations.residuals]
    rows = [list(row) for row in zip(*columns, strict=True)]
    steps = [step for (step,) in eliminated(rows, len(unknowns), lambda x: x.value or 0.0)[0]]
    for _ in range(200):
        found = evaluate(steps, leaf)
        values |= {x: values[x] - step for x, step in zip(unknowns, found, strict=True)}
        if all(
            np.all(np.abs(step) <= 1e-9 * np.abs(values[x]) + 1e-15) for x, step in zip(unknowns, found, strict=True)
        ):
            return evaluate([state.rate for state in equations.states.values()], leaf)
    raise Uncompilable("an operating point that the compiled solver cannot find")


class _LoopPrinter:
    """Prints loops over cells. What depends on parameters alone goes into `constants`, the rows of `values`."""

    def __init__(self, inputs: Mapping[Term, str]) -> None:
        self.inputs, self.constants = inputs, dict[Term, int]()

    def function(self, name: str, outputs: Mapping[str, Term]) -> str:
        statements: dict[str, str] = {}  # By their text, so that nothing is worked out twice.
        held: dict[Term, str] = {}

        def kept(text: str) -> str:
            return statements.setdefault(text, f"t{len(statements)}")

        def operand(x: Term) -> str:
            if x.kind == "number":
                return f"({x.value!r})" if math.isfinite(x.value or 0) else "np.nan"
            return (
                held[x] if x.value is None else kept(f"values[{self.constants.setdefault(x, len(self.constants))}, n]")
            )

        for x in ordered(outputs.values()):
            if x.value is None:
                held[x] = kept(_operation(x, list(map(operand, x.parts))) if x.parts else self.inputs[x])
        stores = [f"{place} = {operand(x)}" for place, x in outputs.items()]
        if len(statements) > MAX_OPERATIONS:
            raise Uncompilable(f"equations of more than {MAX_OPERATIONS:,} operations")
        body = "\n        ".join([*(f"{name} = {text}" for text, name in statements.items()), *stores, "pass"])
        return _FUNCTION.format(name=name, body=body)


def _operation(x: Term, operands: list[str]) -> str:
    if x.kind in ARITHMETIC:
        return f" {x.kind} ".join(operands)
    if x.kind in ("&&", "||"):
        return f"np.float64(({operands[0]} != 0) {x.kind[0]} ({operands[1]} != 0))"
    if x.kind in LOGIC:
        return f"np.float64({operands[0]} {x.kind} {operands[1]})"
    if x.kind == "pow" and any(map(x.parts[1].equals, range(1, 9))):
        return " * ".join(operands[:1] * int(x.parts[1].value or 0))
    return f"{_NAMES.get(x.kind) or 'np.' + OPERATIONS[x.kind].__name__}({', '.join(operands)})"


@cache
def _imported(source: str) -> Any:
    """Numba caches only functions that live in a file."""
    from spicesim.solvers.native.jit import SOURCES

    path = cached_file(SOURCES + source, ".py", source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
