"""Opens the compiled solver, with the shortcuts that a pilot run shows to be harmless. Numba loads only then."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from circuits.arrays.subarrays import Floats, Subarrays
from spicesim.design import Design
from spicesim.engines.audit import by_drive
from spicesim.engines.parts import drive_of, tiled
from spicesim.engines.readout import settler
from spicesim.engines.run import EngineRun
from spicesim.engines.transistor import table_of
from spicesim.solvers.native.layout import EVERY_PHASE, FROZEN, WHEN_SELECTED, WHOLE
from spicesim.solvers.simulation import Readings, Solver

TOLERANCE = 1e-4
"""The error allowed in β."""

STEP_ERROR = 3e-4
"""A step's error in a state, for each unit of that. It keeps β within half the tolerance on random designs."""

LEAST_PILOTED = 8192
"""Columns times the square of their rows, below which a shortcut saves less than its pilot costs."""

PILOT = 8

PEAK_ERROR = 0.01
"""The share by which a shortcut may change a peak of voltage or current."""


class Shortcuts(NamedTuple):
    """How a column's unselected rows are `lumped`, and whether the capacitance on its lines is left out."""

    lumped: int = WHOLE
    uncharged: bool = False

    @property
    def by_cell(self) -> bool:
        """The time is in proportion to the cells, and not to the square of the rows."""
        return self.lumped in (WHEN_SELECTED, FROZEN)


def step_error(run: EngineRun) -> float:
    return STEP_ERROR * run.tolerance(np.zeros(1), TOLERANCE)


def opener(
    design: Design,
    subarrays: Subarrays,
    error: float = STEP_ERROR * TOLERANCE,
    shortcuts: Shortcuts = Shortcuts(),  # noqa: B008
    *,
    idle: float = 1.0,
    **options: Any,
) -> Callable[[], Solver]:
    """Opens the solver on these subarrays, from any thread. What it needs is measured now.

    Each idle transistor stands for `idle` of them. `options` are `Native`'s.
    """
    from spicesim.solvers.native.simulation import Native

    settle, transistor = settler(design), table_of(design).in_parallel(idle)
    options |= {"readout": settle, "transistor": transistor, "lumped": shortcuts.lumped}
    if shortcuts.uncharged:
        options["readout"] = lambda varied: settle(varied)._replace(farads=(0.0, 0.0))
        options["transistor"] = transistor._replace(farads=0.0)
    return partial(Native, design, drive_of(design), subarrays, error, **options)


def shortcuts_for(run: EngineRun, subarrays: Subarrays, passes: int = 1) -> Shortcuts:
    """Those that each change β by under a tenth of the tolerance on a sample of columns, and no peak by much.

    The columns include the most heavily driven. They are made short, with as much wire and leakage in all, which only
    makes the test harder to pass.
    """
    design, tolerance = run.design, run.tolerance(np.zeros(1), TOLERANCE)
    rows, currents, array = design.topology.subarray[0], subarrays.currents, design.array
    times, (down, across) = max(rows / PILOT, 1), design.topology.segments
    small = passes * len(subarrays) * rows**2 < LEAST_PILOTED
    if design.topology.shared_rows or small or array.switch_off / times <= array.closed:
        return Shortcuts()
    changes = {"switch_off": array.switch_off / times, "column_resistance": down * times}
    changes |= {"row_resistance": across * times, "rows": min(rows, PILOT)}
    short = design.changed({f"array.{key}": value for key, value in changes.items()})
    chosen = [*by_drive(subarrays, PILOT), currents.argmin() // rows, currents.argmax() // rows]
    sample = spread_over(short, currents[chosen])

    @cache
    def pilot(shortcuts: Shortcuts) -> Readings:
        solver = opener(short, sample, step_error(run), shortcuts, idle=times)()
        return solver.readings(solver.single_pulse())

    def taken(found: Shortcuts, allowed: float = tolerance / 10, **change: Any) -> Shortcuts:
        """With one more shortcut, if that is harmless."""
        quick, full = pilot(found._replace(**change)), pilot(found)
        near = np.abs(quick.beta - full.beta).max() < allowed and np.allclose(quick.peaks, full.peaks, PEAK_ERROR, 0)
        return found._replace(**change) if near else found

    found = taken(Shortcuts(), uncharged=True)
    for lumped in (WHEN_SELECTED, EVERY_PHASE):
        if rows > 1 and found.lumped == WHOLE:
            found = taken(found, lumped=lumped)
    # The rows of a long column wait for so many times as long.
    return taken(found, tolerance / 10 / times, lumped=FROZEN) if found.lumped == WHEN_SELECTED else found


def spread_over(smaller: Design, currents: Floats) -> Subarrays:
    """A smaller subarray for each of these, with an even spread of its currents from the lowest to the highest."""
    shape = smaller.topology.subarray
    spread = np.quantile(currents, np.linspace(0, 1, math.prod(shape)), axis=(1, 2), method="nearest")
    return tiled(smaller, np.random.default_rng(0).permuted(spread.T, axis=1).reshape(-1, *shape)).subarrays
