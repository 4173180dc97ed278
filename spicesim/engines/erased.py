"""A large map on an array that is erased before each tile. An erase that leaves no trace lets `rows` interpolate it."""

from dataclasses import replace
from functools import partial

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.programs.reset import Reset
from spicesim.engines import rows
from spicesim.engines.compiled import Shortcuts, step_error
from spicesim.engines.parts import tiled
from spicesim.engines.run import EngineRun
from spicesim.solvers.simulation import Readings, Solver


def interpolated(run: EngineRun, currents: Floats, reset: Reset, shortcuts: Shortcuts) -> Readings | None:
    """As `reset_and_write` on each tile of `currents`, which has three axes. None if that has to be simulated."""
    design, pulse, (_, height, width) = run.design, run.design.pulse, currents.shape
    down, across = design.array.rows, min(design.array.columns, width)
    whole = np.pad(currents, ((0, 0), (0, -height % down), (0, -width % across)))
    tiling = tiled(design, whole)
    if not (found := rows.interpolated(run, tiling.subarrays, step_error(run), shortcuts, partial(_tile, reset))):
        return None
    seconds = design.frame_time + sum(count for _, count in reset.pulses(down)) * pulse.width
    pulses = reset.times + 1.0 * (pulse.delivered(currents) != 0)
    return replace(
        found,
        beta=tiling.assemble(found.beta)[:, :height, :width],
        detail={"pulses": pulses, "missed": np.zeros_like(pulses)},
        seconds=seconds * whole.size / (down * across),
        slowest=seconds,
    )


def _tile(reset: Reset, solver: Solver) -> Floats:
    """In the tile before, each cell held its neighbour's value."""
    currents, every = solver.subarrays.currents, range(solver.topology.subarray[0])
    solver.write(every, np.roll(currents, 1, axis=1))
    solver.readings(solver.read(every))
    for share, count in reset.pulses(len(every)):
        solver.write(every[:count], np.full_like(currents[:, :count], share * solver.circuit.pulse.full_current))
    return solver.single_pulse()
