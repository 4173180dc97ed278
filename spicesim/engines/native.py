"""The `native` engine: the compiled solver on all cores, audited by ngspice."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from circuits.arrays.array_deck import is_adaptive
from circuits.arrays.subarrays import Floats, Subarrays
from circuits.closed_form import eq13_applies
from circuits.netlist.equations import Uncompilable
from spicesim.design import Design
from spicesim.engines import spice
from spicesim.engines.audit import FINEST, choose, compare, finer, passed
from spicesim.engines.compiled import STEP_ERROR, TOLERANCE, opener, shortcuts_for, spread_over, step_error
from spicesim.engines.cost import announce, native_seconds
from spicesim.engines.dynamics import bench_of, has_real_readout
from spicesim.engines.parts import drive_of, initial_resistance
from spicesim.engines.readout import overdrive, unsettled
from spicesim.engines.rows import interpolated
from spicesim.engines.run import EngineRun, gathered
from spicesim.engines.stand_in import settled, without_loops
from spicesim.engines.transistor import past_table, table_of
from spicesim.errors import SimulationError
from spicesim.results.beta import Audit
from spicesim.solvers.native.kernel import kernel_of
from spicesim.solvers.simulation import Readings

BATCH = 16_384
"""Cells in one call of the kernel: enough to hide Python, and few enough for Ctrl-C to be prompt."""

FILE_TOLERANCE = 1e-3
"""The gap allowed where the readout is a file. It is known only at rest, and slews a little otherwise in a write."""

Pair = tuple[Floats, Callable[[int], Floats]]
"""The β of this solver, and that of ngspice at a given refinement."""

READOUTS = 8
"""The most built-in readouts that lag in one audit."""

STALLED = 15.0
"""Seconds after which a readout's file has stalled on the few cells of an audit."""

FAR = 100
"""A gap of so many tolerances must halve when ngspice's step is quartered. Closing it would take minutes."""


def unsuited(design: Design) -> str | None:
    """Why this engine cannot simulate the design, if it cannot."""
    array, pulse, topology, readout = design.array, design.pulse, design.topology, design.readout
    try:
        kernel_of(design.device)
    except Uncompilable as obstacle:
        return f"the device has {obstacle}"

    length = max(topology.subarray)
    if topology.capacitance:
        ohms = max(initial_resistance(design.device), readout.r1 + readout.kappa) + readout.r1 + readout.r14
        ohms += array.closed + length * sum(topology.segments)
        ohms += array.selector_voltage / (array.selector_current or math.inf)
        if (charging := 2 * length * topology.capacitance * ohms) > min(pulse.read_width / 15, pulse.width * 2e-5):
            return f"the wires' charging time of {charging:.1e} s matters beside the pulses"
    return unsettled(design, design.simulation.tolerance or TOLERANCE)


def solve(run: EngineRun, subarrays: Subarrays) -> Readings:
    """If the audit fails, and shorter steps change the result, everything is simulated again with those."""
    design = run.design
    for error in (step_error(run), step_error(run) / 300):
        readings = simulate(run, subarrays, error)
        hold_to_table(run, readings)
        if not run.audit:
            return readings
        trial, sample, beta = _sample(run.for_sample(), subarrays, readings.beta, error)
        shape = None if trial.design is design else (trial.design.array.rows, trial.design.array.columns)
        audit = audited(trial, partial(_pair, trial, sample, beta, error), readings.peaks.source_voltage)
        if passed(audit):
            return replace(readings, audit=replace(audit, array=shape))
        if np.abs(simulate(trial, sample, error / 300).beta - beta).max() < audit.worst / 10:
            break
    raise SimulationError(failure(audit))


def hold_to_table(run: EngineRun, readings: Readings) -> None:
    """A run that is not audited goes on with a note. It serves a verdict, which then fails on the supply."""
    if fault := past_table(run.design, readings.peaks.source_voltage):
        if run.audit:
            raise SimulationError(fault)
        run.notes.append(f"{fault}, so these figures are rough")


def failure(audit: Audit) -> str:
    gap = f"it is {audit.worst:.1e} from ngspice, and {audit.tolerance:.1e} is allowed"
    return f"the native solver failed its audit: {gap}"


def simulate(run: EngineRun, subarrays: Subarrays, error: float = STEP_ERROR * TOLERANCE) -> Readings:
    """The readings of all `subarrays`, not yet audited. They do not depend on the number of cores."""
    design, topology, shortcuts = run.design, run.design.topology, shortcuts_for(run, subarrays)
    if found := interpolated(run, subarrays, error, shortcuts):
        return found

    seconds = native_seconds(design, len(subarrays), shortcuts.by_cell)
    announce(design, "the native solver", seconds / min(run.jobs, len(subarrays)))
    cells, abandoned = topology.subarray[0] ** (1 if shortcuts.lumped else 2), threading.Event()
    size = 1 if topology.shared_rows else 64 * max(BATCH // (64 * cells), 1)

    def batch(start: int) -> Readings:
        solver = opener(
            design, subarrays[start : start + size], error, shortcuts, detail=run.detail, abandoned=abandoned
        )()
        return solver.readings(solver.single_pulse())

    starts = range(0, len(subarrays), size)
    drive_of(design), table_of(design)  # Measured here, and not by each thread.
    with ThreadPoolExecutor(run.jobs) as pool:
        try:
            return gathered((pool.map if len(starts) > 1 else map)(batch, starts), subarrays.currents.shape, run)
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def _sample(run: EngineRun, subarrays: Subarrays, beta: Floats, error: float) -> tuple[EngineRun, Subarrays, Floats]:
    """Some subarrays to audit, with their β. If ngspice would take long over those, smaller ones of the same design."""
    design, chosen = run.design, choose(subarrays.currents, beta)
    if from_file := bench_of(design).from_file:  # A vendor's model takes ngspice seconds over each cell.
        most, side = (4, 2) if design.topology.shared_rows else (3, 3)
    elif design.topology.shared_rows:
        most, side = 64, 6
    else:  # Other parts and pulses need a far shorter step, and a column's cost grows with the square of its rows.
        easy = eq13_applies(design) and design.pulse.coding == "amplitude" and not design.transistor
        most = side = 32 if easy else 4
    if has_real_readout(design):  # Each subarray has one of its own.
        count = max(most // beta[0].size, 1) if from_file else READOUTS
        ranked = chosen[np.argsort(beta[chosen].mean(axis=(1, 2)))]
        chosen = np.unique(ranked[np.linspace(len(ranked) - 1, 0, count).astype(int)])
    if subarrays.currents[0].size <= most:
        return run, subarrays[chosen], beta[chosen]
    array = design.array
    run = replace(
        run, design=design.changed({"array.rows": min(array.rows, side), "array.columns": min(array.columns, side)})
    )
    sample = spread_over(run.design, subarrays.currents[chosen])
    return run, sample, simulate(run, sample, error).beta


def _pair(own: EngineRun, sample: Subarrays, beta: Floats, error: float, run: EngineRun) -> Pair:
    """`beta` is that of the `own` run, and so not a stand-in's."""
    beta = beta if bench_of(run.design) == bench_of(own.design) else simulate(run, sample, error).beta
    return beta, lambda refinement: spice.simulate(run, sample, refinement, "audit").beta


def audited(run: EngineRun, pair: Callable[[EngineRun], Pair], peak_volts: float) -> Audit:
    """ngspice cannot resolve steps of femtoseconds in a deck that lasts seconds. Some vendors' models need those at
    their kinks, and so does a fast device behind a slow readout.

    The readout has been run alone, over its whole range and through a read, so a simpler one then stands in for it.
    """
    design, from_file = run.design, bench_of(run.design).from_file
    run = replace(run, settled=has_real_readout(design))
    impatient = replace(run, design=design.changed({"simulation.timeout": design.simulation.timeout or STALLED}))
    try:
        return _converged(run, *pair(impatient if from_file else run), FILE_TOLERANCE if from_file else TOLERANCE)
    except SimulationError as obstacle:
        if not (obstacle.folder and (from_file or is_adaptive(design))):
            raise
        cause = obstacle.discard()
    if from_file:
        stand_in, note = without_loops(design), "the file ran in the readout alone, and built-in parts stood in for it"
    else:
        stand_in = settled(design).changed({"pulse.read_width": design.pulse.width})
        note = "the readout ran alone, and one without lag, with a brief read, stood in for it"
    run.notes.append(f"{note} in the audit: {cause}")
    if overdrive(design, peak_volts) > 0:
        run.notes.append("the write takes the buffers' inputs past their supply, and what they then draw is left out")
    return _converged(run, *pair(replace(run, design=stand_in)), TOLERANCE)


def _converged(run: EngineRun, beta: Floats, in_ngspice: Callable[[int], Floats], default: float) -> Audit:
    """Hold `beta` against ngspice, whose step is shortened until they agree, or ngspice is seen to head elsewhere."""
    tolerance = run.tolerance(beta, default)
    audit, refinement = compare(beta, reference := in_ngspice(1), tolerance), 1
    while not passed(audit):
        earlier, gap, far = reference, audit.worst, audit.worst > FAR * tolerance
        refinement = min(finer(refinement, audit), refinement + 2 if far else FINEST)
        audit = compare(beta, reference := in_ngspice(refinement), tolerance)
        if np.abs(earlier - reference).max() < audit.worst / 10 or (far and audit.worst > gap / 2):
            break
    return audit
