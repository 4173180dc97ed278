"""Whether a readout settles by the sample, and what the native solver may then take it for."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from circuits.circuit import Circuit
from circuits.parts.settled import SettledReadout, Settler, settled_readout, stated
from circuits.readout_bench import CELL, ReadoutBench
from spicesim.engines.amplifier import figures
from spicesim.engines.dynamics import HOPELESS, RINGING, bench_of, loops_of, ramp_of, settling_of
from spicesim.errors import InputError, SimulationError
from spicesim.solvers.ngspice import run_deck

SETTLED = 15
"""Time constants after which a readout without loops that could ring needs no measuring."""


def settler(circuit: Circuit) -> Settler:
    bench = bench_of(circuit)
    if bench.from_file:
        return _characterised(bench)
    return partial(settled_readout, bench.readout, bench.divider, stated(bench.amplifier), bench.amplifier.offset)


@lru_cache(64)
def _characterised(bench: ReadoutBench) -> Settler:
    """A linear model, which gives the load on the cell and the effect of each built part. What it misses of β in the
    nominal readout is measured over the whole range, and added."""
    model = partial(_settled_file, bench)
    ramp = ramp_of(bench)
    beta, v1, v2 = ramp.waveforms.rows(CELL)[:3, ramp.reading :]
    knots, first = np.unique(model({}).beta(v1, v2), return_index=True)

    def corrected(varied: Mapping[str, Any]) -> SettledReadout:
        linear = model(varied)

        def sample(v2: Any, out2: Any) -> tuple[Any, Any]:
            modelled, largest = linear.sample(v2, out2)
            return modelled + np.interp(modelled, knots, beta[first] - knots), largest

        return linear._replace(sample=sample)

    return corrected


def _settled_file(bench: ReadoutBench, varied: Mapping[str, Any]) -> SettledReadout:
    readout, amplifier = bench.readout, bench.amplifier
    if not readout.file:
        return settled_readout(readout, bench.divider, figures(bench), amplifier.offset, varied)

    # The solver follows V1 itself, and the model of β is Eq. 12.
    _, v1, v2, through, forced = ramp_of(bench).waveforms.rows(CELL)
    one = np.ones_like(v1)
    g1, j1 = np.linalg.lstsq(np.transpose([v1, one]), forced - through)[0]
    g2, h1, j2 = np.linalg.lstsq(np.transpose([v2, -v1, one]), through)[0]
    if not 0 < 1 / g2 < 1e4 * bench.ohms[1]:
        raise InputError(f"{readout.file} must take the cell's current from its V2 pin to ground, as R1 and R14 do")

    def sample(v2: Any, v1: Any) -> tuple[Any, Any]:
        return ((v1 - v2) / (v2 * g2) - readout.r1) / readout.kappa, 0.0

    load = g1, j1, g2, h1, 0.0, j2
    return SettledReadout((1.0, 0.0, 0.0) * 2, load, (-math.inf, math.inf), _input_capacitance(bench), sample)


@lru_cache(64)
def _input_capacitance(bench: ReadoutBench) -> tuple[float, float]:
    """The farads that a readout's file puts on V1 and V2."""
    hertz, v1, top, v2 = run_deck(bench.input_deck(ramp_of(bench).guesses[1])).data[:, 0]
    through = (top - v2) / bench.ohms[1]
    on_v1, on_v2 = (
        max(y.imag / (math.tau * hertz.real) - bench.farads, 0.0) for y in ((1 - through) / v1, through / v2)
    )
    return float(on_v1), float(on_v2)


def lag_error(circuit: Circuit) -> float:
    """The β by which the settled readout may miss the real one."""
    readout, pulse, bench = circuit.readout, circuit.pulse, bench_of(circuit)
    # In a write, the amplifiers reach the cell only through R5 and R10, which carry this share of its current.
    # Their input capacitance also shorts R4, which doubles the load on V1.
    ohms = readout.r1 + readout.r14 + readout.kappa * bool(circuit.amplifier.input_farads)
    in_write = ohms / readout.loading * min(circuit.lag / pulse.width, 1) * (not readout.file)
    if bench.from_file or circuit.amplifier.bandwidth or circuit.lag + bench.charging > pulse.read_width / SETTLED:
        return max(in_write / 2, settling_of(bench).value)
    return in_write / 2


def lag_tolerance(circuit: Circuit) -> float:
    """A tolerance under which the readout is not `unsettled`, with some room."""
    return 3 * lag_error(circuit)


def unsettled(circuit: Circuit, tolerance: float) -> str | None:
    """Why the settled readout would use up more than half of `tolerance`, if it would."""
    try:
        if math.isinf(left := lag_error(circuit)):
            return "the readout oscillates"
        if left > tolerance / 2:
            return f"the readout has not settled by the sample, where β is still {left:.1e} off"
        settler(circuit)
    except SimulationError as error:
        return f"the readout could not be measured: {error.discard()}"
    return None


def overdrive(circuit: Circuit, peak_volts: float) -> float:
    """The volts by which a write of that height takes the buffers' inputs past a file's supply; or less than 0."""
    if not (circuit.readout.buffers and (supplies := circuit.amplifier.supplies)) or circuit.topology.shared_rows:
        return -math.inf
    return peak_volts - (supplies[0] if circuit.pulse.gain > 0 else -supplies[1])


def refuse_oscillation(circuit: Circuit) -> None:
    """Or a ringing that swamps β. ngspice would take minutes for each cell, or else damp it by long steps."""
    try:
        loop = next((loop for loop in loops_of(bench_of(circuit)) if loop.margin < RINGING), None)
        swamped = loop and settling_of(bench_of(circuit)).value > HOPELESS
    except SimulationError as error:
        error.discard()  # The simulation itself may yet succeed.
        return
    if loop and swamped:
        raise InputError(
            f"the readout {'oscillates' if loop.oscillates else 'still rings at the sample'}, so β has no value: the "
            f"{loop.amplifier} has a phase margin of {loop.margin:.1f}°; `spicesim check` says what to change"
        )
