"""A readout's loops, settling and noise, measured in ngspice. Each is measured once for a test bench."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.circuit import Circuit
from circuits.readout_bench import CELL, Guess, ReadoutBench
from spicesim.engines.parts import check_amplifier
from spicesim.engines.transistor import line_capacitance
from spicesim.errors import SimulationError
from spicesim.solvers.ngspice import Waveforms, run_deck

LEAST_GAIN = 10.0
"""A block whose loop gain is below this at every frequency is no op-amp with feedback."""

LEAST_MARGIN = 0.5
"""Degrees. Under this, a loop's Q is over 100 and it is as good as an oscillator."""

RINGING = 10.0
"""Degrees of margin below which a step rings for more than ten periods."""

TIME_CONSTANTS = 12
"""After so many, a ringing is too small to matter."""

BEYOND = 1.25
"""A readout is measured up to this many times the resistance that reads as 1."""

HOPELESS = 0.05
"""A β so far from settled is of no use, and is not worth the many seconds that ngspice takes over a ringing."""

STEPS_IN_READ, STEPS_IN_PERIOD = 200, 40
"""The latter keeps what Gear's method takes from a ringing under 1% in each period."""


class FeedbackLoop(NamedTuple):
    """An amplifier's phase `margin`, in degrees, at its `crossover` in Hz, with a cell of `ohms`."""

    margin: float
    crossover: float
    amplifier: str
    ohms: float

    @property
    def oscillates(self) -> bool:
        return self.margin < LEAST_MARGIN


class Measured(NamedTuple):
    """A `value` in units of β, for the worse cell, which has `ohms`."""

    value: float
    ohms: float


class Ramp(NamedTuple):
    """A readout at rest, as the current comes on and then, from the point `reading` on, as the resistance rises.

    `guesses` and `beta` are for the two resistances of the bench.
    """

    waveforms: Waveforms
    reading: int
    guesses: tuple[Guess, ...]
    beta: tuple[float, ...]


def has_real_readout(circuit: Circuit) -> bool:
    """It lags, or is a file, and so takes most of ngspice's time over a cell."""
    return bool(circuit.lag or circuit.amplifier.file or circuit.readout.file)


def bench_of(circuit: Circuit) -> ReadoutBench:
    return ReadoutBench.of(circuit, line_capacitance(circuit))


@lru_cache(16)
def ramp_of(bench: ReadoutBench) -> Ramp:
    check_amplifier(bench.amplifier)
    try:
        return _ramp(bench, BEYOND)
    except SimulationError as error:  # Some models cannot be taken into their rails.
        error.discard()
        return _ramp(bench, 1.0)


def _ramp(bench: ReadoutBench, beyond: float) -> Ramp:
    deck, instants = bench.ramp_deck(beyond)
    result = run_deck(deck)
    reading, *points = (int(np.abs(result.time - instant).argmin()) for instant in instants)
    nodes = deck.vectors[len(CELL) :]
    guesses = (dict(zip(nodes, result.rows(nodes)[:, n].tolist(), strict=True)) for n in points)
    return Ramp(result, reading, tuple(guesses), tuple(result["beta"][points].tolist()))


def _cells(bench: ReadoutBench) -> list[tuple[float, Guess]]:
    return list(zip(bench.ohms, ramp_of(bench).guesses if bench.from_file else ({}, {}), strict=True))


@lru_cache(64)
def loops_of(bench: ReadoutBench) -> tuple[FeedbackLoop, ...]:
    """Every loop that can be opened and has a crossover, at both resistances, the least stable first.

    Each is probed with the others closed. Tian's method injects a voltage and a current in turn, and so holds whatever
    the impedances on the two sides of the probe are.
    """
    names, loops = list(bench.probes), list[FeedbackLoop]()
    if not names or not (bench.from_file or bench.amplifier.bandwidth):
        return ()
    for ohms, guess in _cells(bench):
        data = run_deck(bench.loop_deck(ohms, guess)).data
        sweeps, found = data.reshape(len(data), len(names), 2, -1), list[str]()
        for n, name in enumerate(names):
            (v1, v2), (i1, i2) = sweeps[1 + 2 * n : 3 + 2 * n, n]
            returned = 2 * (i1 * v2 - v1 * i2) + v1 + i2
            gain = returned / np.where(returned == 1, 1e-16, 1 - returned)
            # The loops inside an op-amp's model are its own affair.
            if np.abs(gain).max() > LEAST_GAIN and not any(name.startswith(f"{outer}.") for outer in found):
                found.append(name)
                loops += [FeedbackLoop(*crossing, name, ohms) for crossing in _crossings(sweeps[0, 0, 0].real, gain)]
    return tuple(sorted(loops))


def _crossings(hertz: Floats, gain: Floats) -> list[tuple[float, float]]:
    """The margin and the frequency wherever the gain falls through 1. Feedback of the wrong sign starts at −180°."""
    level, phase = np.log(np.abs(gain) + 1e-300), np.degrees(np.unwrap(np.angle(gain)))
    phase -= 360 * (phase[0] > 45)
    falls = [np.s_[n + 1 : n - 1 if n else None : -1] for n in np.flatnonzero((level[:-1] > 0) & (level[1:] <= 0))]
    return [
        (180 + float(np.interp(0, level[x], phase[x])), math.exp(np.interp(0, level[x], np.log(hertz[x]))))
        for x in falls
    ]


def oscillation(bench: ReadoutBench) -> FeedbackLoop | None:
    return next((loop for loop in loops_of(bench) if loop.oscillates), None)


@lru_cache(64)
def settling_of(bench: ReadoutBench) -> Measured:
    """How far β is from its value at rest, at the sample or after it, when each resistance is read after the other.

    It is infinite for a readout that oscillates.
    """
    if loop := oscillation(bench):
        return Measured(math.inf, loop.ohms)
    step = bench.seconds / STEPS_IN_READ
    for loop in loops_of(bench):  # Long steps would damp a ringing, which dies as exp(−margin·π·crossover·t).
        if math.radians(loop.margin) * math.pi * loop.crossover * bench.seconds < TIME_CONSTANTS:
            step = min(step, 1 / (STEPS_IN_PERIOD * loop.crossover))
    cells = _cells(bench)

    @cache
    def read(n: int) -> Waveforms:
        before, guess = cells[1 - n]
        return run_deck(bench.step_deck(before, bench.ohms[n], step, guess))

    worst = Measured(0.0, bench.ohms[1])
    for n in (1, 0):
        try:
            # An operating point that starts from a guess stops a little short, so a file's comes from the ramp.
            at_rest = ramp_of(bench).beta[n] if bench.from_file else read(1 - n)["beta"][0]
            after = read(n)["beta"][read(n).time >= 2 * bench.seconds * (1 - 1e-9)]
        except SimulationError as error:
            if "stalled" not in str(error):
                raise
            error.discard()  # Only an oscillation takes so many steps.
            return Measured(math.inf, bench.ohms[n])
        worst = max(worst, Measured(float(np.abs(after - at_rest).max()), bench.ohms[n]))
        if bench.from_file and worst.value > HOPELESS:
            break
    return worst


@lru_cache(64)
def noise_of(bench: ReadoutBench) -> Measured | None:
    """The RMS noise in β at the sample. None if nothing limits its band, so that it has no finite value."""
    found = []
    for ohms, guess in _cells(bench):
        hertz, density = run_deck(bench.noise_deck(ohms, guess)).data.real
        power, top = np.trapezoid(density**2, hertz), hertz >= hertz[-1] / 10
        if not np.trapezoid(density[top] ** 2, hertz[top]) <= power / 50:
            return None
        found.append(Measured(math.sqrt(power), ohms))
    return max(found)
