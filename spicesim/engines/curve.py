"""The `curve` engine: identical, independent cells make β a function of current, which ngspice samples."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from circuits.arrays.subarrays import Floats, Subarrays
from spicesim.design import Design
from spicesim.engines.audit import FINEST, against_finer, choose, passed, settle
from spicesim.engines.run import EngineRun, blockwise
from spicesim.engines.spice import CELLS_PER_DECK, simulate_batches
from spicesim.errors import SimulationError
from spicesim.solvers.ngspice.readings import sampled_beta, stress
from spicesim.solvers.simulation import Peaks, Readings

MAX_KNOTS = 4000
SUSPECT_KNOTS = 300
"""A curve that needs more may be following the errors of too long a time step."""


def unsuited(design: Design) -> str | None:
    """Why this engine cannot simulate the design, if it cannot."""
    if design.topology.wired:
        return f"the cells of a {design.array.topology} array are not independent"
    return None if design.variation.identical_cells else "variation makes the cells differ"


class Cubic:
    """Between each two knots, the cubic through the four nearest."""

    def __init__(self, x: Floats, y: Floats) -> None:
        near = np.clip(np.arange(len(x) - 1) - 1, 0, len(x) - 4)[:, None] + np.arange(4)
        self.x, self.width = x[:-1], np.diff(x)
        powers = ((x[near] - self.x[:, None]) / self.width[:, None])[:, :, None] ** np.arange(4)
        self.terms = np.linalg.solve(powers, y[near][:, :, None])[:, :, 0].T.copy()

    def __call__(self, x: Floats) -> Floats:
        piece = np.searchsorted(self.x[1:], x)
        t = (x - self.x[piece]) / self.width[piece]
        c0, c1, c2, c3 = (term[piece] for term in self.terms)
        return c0 + t * (c1 + t * (c2 + t * c3))


def _at(subarrays: Subarrays, currents: Floats) -> Subarrays:
    """The one cell of `subarrays`, at other currents."""
    return subarrays.with_currents(currents[:, None, None])


def _sample(run: EngineRun, cells: Subarrays, refinement: int) -> Floats:
    """Rows of β, energy and each of the `Peaks`."""
    batches = simulate_batches(replace(run, peaks=True), cells, refinement, "curve")
    return np.hstack([[sampled_beta(*batch).ravel(), *stress(*batch)] for batch in batches])


def _few(ranked: Floats) -> Floats | None:
    """The distinct ones among these sorted currents, if they are few enough to simulate each."""
    distinct = [ranked[0]]
    while (start := np.searchsorted(ranked, distinct[-1] + 1e-12 * abs(distinct[-1]), "right")) < len(ranked):
        distinct.append(ranked[start])
        if len(distinct) > 2 * CELLS_PER_DECK:
            return None
    return np.array(distinct)


def _interpolate(run: EngineRun, subarrays: Subarrays, refinement: int, density: int) -> tuple[Readings, int]:
    """The readings of all `subarrays`, and the refinement, at least the given one, that they were found at.

    A higher `density` starts from more knots, and asks more of the curve between them.
    """
    scale = 50 * abs(run.design.pulse.gain)  # Knots are spaced evenly below this current, and by ratio above it.
    ranked = np.sort(subarrays.currents, axis=None)

    def place(currents: Floats) -> Floats:
        return np.arcsinh(currents / scale)

    def below(knots: Floats) -> NDArray[np.intp]:
        """How many currents lie under each."""
        return np.searchsorted(ranked, scale * np.sinh(knots))

    def sample(knots: Floats) -> Floats:
        return _sample(run, _at(subarrays, scale * np.sinh(knots)), refinement)

    def readings(curve: Callable[[Floats], Floats], energy: Floats) -> tuple[Readings, int]:
        beta = blockwise(lambda currents: curve(place(currents)), subarrays.currents, run.jobs)
        return Readings(beta, Peaks(*table[2:].max(axis=1).tolist()), float(energy.sum())), refinement

    if (distinct := _few(ranked)) is not None:
        table = sample(knots := place(distinct))
        return readings(lambda x: np.interp(x, knots, table[0]), np.interp(place(ranked), knots, table[1]))

    knots = np.linspace(place(ranked[0]), place(ranked[-1]), density * CELLS_PER_DECK)
    if knots[1] < 0 < knots[-2]:  # Flat pixels are common, so they get a knot of their own.
        knots[np.abs(knots).argmin()] = 0
    table = sample(knots)
    unsettled, trusted = np.ones(len(knots) - 1, bool), False
    while (split := np.flatnonzero(unsettled & (np.diff(below(knots)) > 0))).size:
        if len(knots) > MAX_KNOTS:
            raise SimulationError(f"β is too rough a function of current for {MAX_KNOTS:,} points to follow")
        if run.watch.elapsed > run.design.simulation.time_limit:
            raise SimulationError("the curve was not found within simulation.time_limit")
        if len(knots) > SUSPECT_KNOTS and not trusted:
            cells, trusted = _at(subarrays, scale * np.sinh(knots)), True
            needed = settle(run, cells[choose(cells.currents, table[0, :, None, None])], refinement)
            if needed > refinement:
                return _interpolate(run, subarrays, needed, density)
        found = sample(probes := (knots[split] + knots[split + 1]) / 2)
        # Adding the probe cuts a smooth curve's error sixteen-fold. A large rise could match by symmetry alone.
        rough = np.abs(found[0] - Cubic(knots, table[0])(probes)) > run.tolerance(table[0]) / (2 * density)
        rough |= np.abs(np.diff(table[0])[split]) > 0.2 * np.ptp(table[0]) + 1e-3
        unsettled[split] = rough = rough & (np.diff(knots)[split] > 1e-12 * np.abs(probes))
        unsettled = np.insert(unsettled, split + 1, rough)
        knots, table = np.insert(knots, split + 1, probes), np.insert(table, split + 1, found, axis=1)

    # The energy is summed over narrow bands of current, each at its mean.
    starts = np.unique(below(np.interp(np.arange(1, 8 * len(knots) - 8) / 8, np.arange(len(knots)), knots)))
    starts = np.append(0, starts[(starts > 0) & (starts < len(ranked))])
    counts, cubic = np.diff(starts, append=len(ranked)), Cubic(knots, table[0])
    energy = counts * Cubic(knots, table[1])(place(np.add.reduceat(ranked, starts) / counts))
    return readings(lambda x: np.clip(cubic(x), table[0].min(), table[0].max()), energy)


def solve(run: EngineRun, subarrays: Subarrays) -> Readings:
    run, refinement = run.for_sample(), 1
    for density in (1, 2, 6):
        readings, refinement = _interpolate(run, subarrays, refinement, density)
        if passed(audit := against_finer(run, subarrays, readings.beta, refinement)):
            return replace(readings, audit=audit)
        refinement = settle(run, subarrays[choose(subarrays.currents, readings.beta)], min(refinement + 1, FINEST))
    raise SimulationError(f"the curve failed its audit: it is {audit.worst:.1e} from fresh runs of ngspice")
