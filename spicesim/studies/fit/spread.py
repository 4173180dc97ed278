"""How much the parameters change from one cycle, or one file, to the next."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.parts.memristors import HP, Memdiode, Vteam, Yakopcic
from spicesim.studies.fit.bench import FINE, SERIES
from spicesim.studies.fit.descent import NUDGE, Problem, descend, nudged
from spicesim.studies.fit.estimates import BestFit
from spicesim.studies.fit.search import independent, rms

MOST_CYCLES, POINTS = 30, 300
SCAN = 0.6 * np.sinh(np.linspace(-3, 3, 23)) / np.sinh(3)
"""Changes of a coordinate, closest together near none."""

CONFINED = 12
"""A cost that is smooth never seems confined by more than this many times its curvature, however it is sampled."""

VARYING: dict[type, tuple[str, ...]] = {
    HP: ("r_low", "r_high", "r_initial", "mobility"),
    Vteam: ("r_low", "r_high", "r_initial", "v_on", "v_off"),
    Yakopcic: ("a1", "a2", "vp", "vn"),
    Memdiode: ("i_on", "i_off", "v_set", "v_reset"),
}
"""The levels and the thresholds. With more, each cycle would trade one for another, and overstate their spreads."""


class CycleSpread(NamedTuple):
    """Relative standard deviations; and the residual that is left when each cycle has its own values."""

    deviations: dict[str, float]
    residual: float


def spread_of(fit: BestFit) -> CycleSpread | None:
    """Each cycle is fitted again, from the state in which the common fit begins it. None for a single cycle."""
    whole, record = fit.problem, fit.problem.record
    determined = [name for name, estimate in fit.estimates.items() if estimate.determined and name != SERIES]
    names = [name for name in VARYING.get(type(whole.coordinates.device), determined) if name in fit.estimates]
    if len(record.cycles) < 2 or not names:
        return None
    common, centre = replace(whole, tolerance=FINE, speeds=(1,)).over(names, whole.values(fit.point), fit.point)
    common = replace(common, centre=centre, spread=np.full(len(names), 0.5))
    chosen = set(np.linspace(0, len(record.cycles) - 1, MOST_CYCLES).round().tolist())
    values, variances, squares, start = [], [], np.zeros(2), None
    for n, cycle in enumerate(record.cycles):
        start = start if n and record.run[cycle.start] == record.run[cycle.start - 1] else None
        problem = replace(common, record=record[cycle].thinned(POINTS), start=start)
        onwards = record[cycle.start : cycle.stop + 1].runs()[0]
        start = replace(problem, record=onwards).traced(centre[None, None])[1][0, :, 0]
        if n not in chosen:
            continue
        point = _fitted(problem, centre)
        misfit = problem.misfit(point)
        problem = replace(problem, noise=(rms(misfit) + 1e-9) * np.sqrt(len(misfit) / independent(misfit)))
        found = descend(problem, point[None], 6)
        if np.isfinite(found.costs[0]):
            sets = np.array(list(problem.coordinates.parameters(nudged(found.points[0])).values()))
            slopes = (sets[:, 1:] - sets[:, :1]) / NUDGE
            values.append(sets[:, 0])
            curvature = _with_jumps(problem, found.points[0], found.curvatures[0])
            variances.append(np.diag(slopes @ np.linalg.pinv(curvature) @ slopes.T))
            measured = problem.record.current
            squares += np.sum((problem.currents(found.points)[0] - measured) ** 2), np.sum(measured**2)
    if len(values) < 2:
        return None
    seen, expected, means = np.var(values, axis=0, ddof=1), np.median(variances, axis=0), np.mean(values, axis=0)
    # Only what noise would seldom give is a spread: three standard deviations of a variance.
    real = seen > expected * (1 + 3 * np.sqrt(2 / (len(values) - 1)))
    shares = np.sqrt(np.maximum(seen - expected, 0)) / np.abs(means)
    deviations = {
        name: float(f"{min(share, 2):.2g}")
        for name, share, kept in zip(common.coordinates.free, shares, real, strict=True)
        if kept
    }
    return CycleSpread(deviations, float(np.sqrt(squares[0] / squares[1])))


def _fitted(problem: Problem, point: Floats) -> Floats:
    """An abrupt switch gives no slope to follow from one sample to the next, so each coordinate is also scanned."""
    for _ in range(2):
        for axis in np.eye(len(point)):
            points = point + np.outer(SCAN, axis)
            point = points[problem.tried(points).argmin()]
        point = descend(problem, point[None], 12).points[0]
    return point


def _with_jumps(problem: Problem, point: Floats, curvature: Floats) -> Floats:
    """Slopes call an abrupt switch's threshold unknown, though it must lie between two samples.

    Where a scan confines a coordinate more than its slopes do, it is taken as uniform over the width that fits as well.
    """
    costs = np.array([problem.tried(point + np.outer(SCAN, axis)) for axis in np.eye(len(point))])
    widths = (costs <= costs.min(axis=1, keepdims=True) + 1) @ np.gradient(SCAN)
    confined = 12 / widths**2
    return curvature + np.diag(confined * (confined > CONFINED * np.diag(curvature)))
