"""The read pulse and the readout's resistors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from eseries import E192

from circuits.arrays.subarrays import Floats, Subarrays
from circuits.programs.phases import READ, new_phases
from circuits.readout_bench import ReadoutBench
from spicesim.engines import native
from spicesim.engines.compiled import TOLERANCE, opener
from spicesim.engines.dynamics import bench_of, loops_of, noise_of, settling_of
from spicesim.engines.ideal import BRIEF_READ
from spicesim.engines.readout import lag_tolerance
from spicesim.engines.stand_in import built_in
from spicesim.engines.transistor import as_switch, series_resistance
from spicesim.studies.check.advice import trim
from spicesim.studies.check.reference import Reference
from spicesim.studies.check.testbench import Testbench
from spicesim.studies.size import constraints, standard
from spicesim.studies.size.board import Draft, line_limit, rounded

LEVELS = np.linspace(0, 1, 33)
"""Shares of full scale at which the ideal cell is tried."""

MOST_CHANGES = 4

Better = Callable[[float, float], float]
"""The next value of a key to try, given its present one and how many times too poor the result is."""


def with_readout(board: Draft, span: tuple[float, float], current: float = math.inf) -> Draft:
    """A read of at most `current`, long enough to settle, and resistors that read the ohms of `span` as 0 and 1."""
    design, limits, (zero, top) = board.design, board.design.limits, span
    volts = min(min(design.amplifier.rail or math.inf, line_limit(design)) - limits.headroom, limits.device_voltage)
    most = constraints.READ_VOLTS * max(volts, 1e-3) / (top + zero), constraints.READ_AMPERES * limits.device_current
    if design.transistor:
        current = min(current, constraints.TRANSISTOR_DROP * design.access.selected / as_switch(design.access).on)
    board = board.with_({"pulse.read_current": rounded(min(*most, current), 2, math.floor)})

    above_floor = constraints.FLOOR_MARGIN * (design.divider.floor or 0) / board.design.pulse.read_current
    r14 = standard.at_least(max(above_floor, constraints.LEAST_SENSE * (top - zero)))
    board = _with_network(board.with_({"readout.r14": r14}), top + zero + r14)
    # κ = K·R11·R14/R12 is to span the range.
    r11, r12 = standard.ratio((top - zero) / (design.readout.k * board.design.readout.r14))
    if "readout.r12" in board.kept:
        r11 = standard.at_least(r11 / r12 * design.readout.r12, E192)
    board = trimmed(board.with_({"readout.r11": r11, "readout.r12": r12, "target.r_zero": rounded(zero, 6)}))

    topology, ohms = design.topology, top + zero + r14 + max(trim(board.design), 0)
    lag = board.design.lag + constraints.UNKNOWN_LAG * bench_of(design).from_file
    lag += 2 * max(topology.subarray) * topology.capacitance * ohms
    seconds, share = constraints.SHORTEST_READ
    width = max(constraints.SETTLING_TIME * lag, seconds, share * design.pulse.width)
    return trimmed(board.with_({"pulse.read_width": rounded(width, 1, math.ceil)}))


def _with_network(board: Draft, ohms: float) -> Draft:
    """R3 to R10 for a cell of up to `ohms`, and the feedback capacitor that puts a zero at their loop's crossover."""
    amplifier, network = board.design.amplifier, constraints.NETWORK
    if not board.design.readout.buffers:
        network = standard.nearest(min(constraints.LOADING * ohms, constraints.MOST_NETWORK))
    board = board.with_({"readout.r_network": network})
    bandwidth, farads = (
        constraints.UNKNOWN_AMPLIFIER if amplifier.file else (amplifier.bandwidth, amplifier.input_farads)
    )
    if not (bandwidth and farads):
        return board.with_({"readout.feedback_capacitance": None})
    feedback = math.sqrt(farads / (math.tau * bandwidth * board.design.readout.r_network))
    return board.with_({"readout.feedback_capacitance": standard.capacitor(max(feedback, constraints.LEAST_FEEDBACK))})


def with_each_readout(board: Draft) -> Iterator[Draft]:
    """The board; and then, if its buffers take a share of so brief a write, one without them, whose read is slow."""
    yield board
    design, readout = board.design, board.design.readout
    ohms = readout.r1 + readout.r14 + readout.kappa * (design.pulse.drive == "current")
    share = ohms * built_in(design).amplifier.input_farads / design.pulse.width
    if (
        readout.buffers
        and "readout.buffers" not in board.kept
        and share > constraints.CHARGING * design.limits.beta_error
    ):
        zero = design.target.r_zero or readout.r1
        span = zero, zero + readout.kappa
        yield with_readout(board.with_({"readout.buffers": False}), span, design.pulse.read_current)


def tuned(board: Draft) -> Draft:
    """With the feedback capacitor, the divider's band and the read that ngspice shows the readout to need."""
    limits = board.design.limits

    def improved(board: Draft, key: str, shortfall: Callable[[ReadoutBench], float], better: Better) -> Draft:
        """`shortfall` is over 1 while the value of `key` will not do. It stays if changing it does not help."""
        now = shortfall(bench_of(board.design))
        for _ in range(MOST_CHANGES):
            if not 1 < now < math.inf or key in board.kept:
                break
            changed = board.with_({key: better(board.design.value(key), now)})
            if not (then := shortfall(bench_of(changed.design))) < 0.97 * now:
                break
            board, now = changed, then
        return board

    def unstable(bench: ReadoutBench) -> float:
        margin = min((loop.margin for loop in loops_of(bench) if "difference" in loop.amplifier), default=180.0)
        return math.exp((limits.phase_margin + constraints.SPARE_MARGIN - margin) / 10)

    def noisy(bench: ReadoutBench) -> float:
        noise = noise_of(bench) if bench.divider.bandwidth else None
        return noise.value / (constraints.SPARE_NOISE * limits.noise) if noise else 0.0

    def unsettled(bench: ReadoutBench) -> float:
        return settling_of(bench).value / (constraints.SPARE_SETTLING * limits.settling)

    def larger(farads: float, _: float) -> float:
        return standard.capacitor(max(2 * farads, constraints.LEAST_FEEDBACK))

    board = improved(board, "readout.feedback_capacitance", unstable, larger)
    board = improved(board, "divider.bandwidth", noisy, lambda hertz, over: rounded(hertz / over**2, 1, math.floor))
    width = rounded(max(constraints.SETTLING_TIME * board.design.lag, board.design.pulse.read_width), 1, math.ceil)
    board = board.with_({"pulse.read_width": width})
    board = improved(board, "pulse.read_width", unsettled, lambda seconds, _: rounded(2 * seconds, 1, math.ceil))
    # A check counts what the native solver misses of a readout's lag. Whole images need leave to miss as much.
    missed = lag_tolerance(board.design)
    if not board.design.simulation.tolerance and TOLERANCE < missed < limits.beta_error:
        return board.with_({"simulation.tolerance": rounded(missed, 1, math.ceil)})
    return board


def trimmed(board: Draft) -> Draft:
    """R1 makes up for the parts in series with the middle cell, and a voltage pulse is meant to drive through them.

    R1 lifts a transistor's source, and so raises the resistance that it makes up for.
    """
    zero = board.design.target.r_zero or board.design.readout.r1
    for _ in range(4 if board.design.transistor else 1):
        design, in_series = board.design, None
        if design.pulse.drive == "voltage":
            in_series = rounded(design.pulse.source_resistance + series_resistance(design), 5)
        ideal, within = max(zero + trim(built_in(design)), zero / 10), constraints.TRIM_ERROR * design.limits.beta_error
        r1 = sum(standard.in_series(ideal, within * design.readout.kappa))
        board = board.with_({"readout.r1": rounded(r1, 8), "target.series_resistance": in_series})
    return board


def _below_threshold(reference: Reference, currents: Floats, allowed: float) -> bool:
    """Each half of the read moves the device by no more than is `allowed`, or else in proportion to its current.

    Past a threshold, the halves undo each other only in a perfectly symmetric device on a line without capacitance.
    """
    cell = reference.cell.changed({"pulse.read_width": BRIEF_READ * (pulse := reference.cell.pulse).read_width})
    if native.unsuited(cell):
        return True
    shares = np.array([0, 1, -1, constraints.FAINT, -constraints.FAINT])
    solver = opener(cell, Subarrays(np.tile(currents, len(shares))[:, None, None]))()
    solver.write([0], solver.subarrays.currents)
    amperes = pulse.read_current * shares.repeat(len(currents))
    solver.waiting.append(new_phases(1, solver.lanes, kind=READ, duration=pulse.read_width, current=amperes))
    untouched, *moved = solver.read([0]).reshape(len(shares), -1)
    whole, faint = np.abs(np.subtract(moved, untouched)).reshape(2, -1).max(axis=1)
    return bool(whole <= max(allowed, 2 * faint / constraints.FAINT))


def with_harmless_read(board: Draft, bench: Testbench) -> Draft:
    """The strongest read that leaves an ideal cell alone, and the readout for what that read finds.

    A device that is not linear reads lower under a stronger current, so its span is measured, not assumed.
    """
    limits, currents = board.design.limits, LEVELS * board.design.pulse.full_current
    allowed = constraints.READ_SHIFT * min(limits.disturbance, limits.beta_error)

    tails = {f"variation.{key}": min(constraints.TAILS * x, 2) for key, x in board.design.variation.device.items()}

    def ideal(current: float) -> Reference:
        return Reference.of(board.design.changed({"pulse.read_current": current}), bench)

    current = board.design.pulse.read_current
    # A faint read shows up one so strong that it switches the device however brief it is.
    faint = np.ptp(ideal(current / 1e3).beta(currents))
    for _ in range(20):
        reference = ideal(current)
        beta = reference.beta(currents)
        # In a nominal device, the read's two halves may undo each other.
        built = replace(reference, cell=reference.cell.changed(tails))
        shift, swing = np.abs(built.as_read(currents) - built.beta(currents)).max(), np.ptp(beta)
        volts = bench.run(reference.cell, np.zeros(1)).peak_voltage  # A device that rectifies takes far more one way.
        harmless = (
            shift <= allowed * swing
            and swing > faint / 2
            and _below_threshold(reference, currents, allowed * swing)
            and volts < constraints.STRESS_MARGIN * line_limit(board.design)
        )
        if harmless or "pulse.read_current" in board.kept:
            break
        current = rounded(constraints.READ_STEP * current, 2, math.floor)
    low, high = reference.zero + np.array([beta.min(), beta.max()]) * reference.cell.readout.kappa
    return with_readout(board, reference.span(low, high), current) if 0 < low < high / 1.001 else board
