"""The search for one model in one polarity: many short descents on an excerpt, then the best of them on more."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.netlist.expressions import ordered
from circuits.parts.memristors import Device, Memdiode
from fusion.threads import each
from spicesim.solvers.ngspice import cores
from spicesim.studies.fit.bench import FINE, SERIES
from spicesim.studies.fit.coordinates import Coordinates
from spicesim.studies.fit.descent import Problem, Weighting, descend
from spicesim.studies.fit.guesses import guesses
from spicesim.studies.fit.record import Record

GUESSES = 192
GLIMPSE, EXCERPT = (2, 200), (12, 1500)
"""The cycles and the points that a search sees: at first, and at the end."""

INDEPENDENT = 60
"""A model's misfit is smooth, so a loop is worth only about this many independent points."""

LEEWAY = 1.3
"""The factor by which a simulator with coarse steps may err in a rate that grows exponentially."""

EXTRAS = (
    ("g_leak",),
    ("r_off",),
    ("r_on",),
    ("x_initial",),
    ("v_snap", "i_snap"),
    ("gamma", "tau_off"),
    ("r_series",),
    ("beta_on", "beta_off"),
)
"""A memdiode does without these if they keep their defaults."""


def model_of(device: Device) -> str:
    return str(device.model_dump()["model"])


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def correlation(misfit: Floats) -> float:
    """That of neighbours: near 0 for noise, and near 1 for a model's misfit."""
    return max(float(misfit[1:] @ misfit[:-1] / (misfit @ misfit + 1e-300)), 0)


def is_noise(misfit: Floats, tails: float = 12) -> bool:
    """`tails` is the most kurtosis; that of even Gaussian noise is 3."""
    return correlation(misfit) < 0.3 and bool(np.mean(misfit**4) < tails * np.mean(misfit**2) ** 2)


def independent(misfit: Floats) -> float:
    """How many independent points the misfits are worth."""
    alike = correlation(misfit)
    return min(max(len(misfit) * (1 - alike) / (1 + alike), INDEPENDENT), len(misfit))


class Search:
    """`points` are the best so far, in order, and `misfit` holds the first one's weighted misfits."""

    def __init__(self, device: Device, free: Sequence[str], record: Record, *, swapped: bool) -> None:
        self.model = model_of(device)
        self.swapped, self.record = swapped, record.reversed() if swapped else record
        glimpse, self.random = self.record.excerpt(*GLIMPSE), np.random.default_rng(0)
        coordinates = Coordinates(device, free, device.values() | {SERIES: record.series}, glimpse)
        self.pool = coordinates.points(guesses(device, glimpse, GUESSES))
        centre, spread = np.median(self.pool, axis=0), 1.5 + self.pool.std(axis=0)
        self.problem = Problem(coordinates, glimpse, Weighting.of(record), centre, spread)
        self.misfit = np.full(len(glimpse), 0.1)
        self.points = self._screened(self.pool)
        self.rivals: list[dict[str, float]] = []

    @property
    def error(self) -> float:
        return rms(self.misfit)

    @property
    def only_noise(self) -> bool:
        """Whether the misfits are small, unlike their neighbours, and not owed to a few points."""
        return self.error < 0.02 and is_noise(self.misfit)

    @property
    def refined(self) -> bool:
        return self.problem.tolerance == FINE

    def residual(self) -> float:
        """That of the best point, as a share of the RMS current."""
        record = self.record.excerpt(100, 20_000)
        return record.residual(replace(self.problem, record=record).currents(self.points[:1])[0])

    def information(self, count: float) -> float:
        """Bayes's criterion for `count` independent points: a further parameter must earn its place."""
        return _information(self.misfit, self.points.shape[1], count)

    def posed(self) -> Problem:
        """With the misfit so far as the noise."""
        noise = (self.error + 1e-4) * np.sqrt(len(self.misfit) / independent(self.misfit))
        return replace(self.problem, noise=noise)

    def _screened(self, points: Floats) -> Floats:
        return points[np.argsort(self.posed().tried(points))]

    def improve(self, count: int, steps: int) -> None:
        """Descend from the best `count` points."""
        self._keep(descend(self.posed(), self.points[:count], steps).points)

    def _keep(self, points: Floats) -> None:
        """These points in order, behind the best so far if that is still better.

        Each is traced by itself. A descent may end with a switch so near a sample that other steps put it on the far
        side, and the cost that the descent saw is then not to be had again.
        """
        problem = self.posed()
        before, *costs = (problem.tried(point[None])[0] for point in (self.points[0], *points))
        self.points = np.vstack([self.points[: int(before < min(costs))], points[np.argsort(costs)]])
        self.misfit = problem.misfit(self.points[0])

    def hop(self, count: int, steps: int, tries: int = GUESSES // 2) -> None:
        """Descend from new points near the best. An abrupt switch gives no slope to follow from sample to sample."""
        kept, random = self.points[:3], self.random
        shape = tries, kept.shape[1]
        near = kept[random.integers(len(kept), size=tries)]
        near += random.normal(size=shape) * (random.random(shape) < 0.3) * random.choice([0.01, 0.05, 0.3], (tries, 1))
        fresh = random.random(shape) < 0.25
        fresh[np.arange(tries), random.integers(shape[1], size=tries)] = True
        mixed = self._screened(np.where(fresh, random.permutation(self.pool)[:tries], near))[::3] if count else near
        self.points = np.vstack([kept[:2], self._screened(near)[:1], mixed[:count]])
        self.improve(len(self.points), steps)
        # Such a switch also spoils every long step, so the parameters that only conduct take theirs alone.
        problem, space = self.posed(), self.problem.coordinates
        part = space.device.part()
        terms = [*(x for element in part.elements for x in element.terms), *(x.start for x in part.states.values())]
        conducting = {x.names[0] for x in ordered(terms) if x.kind == "parameter"}
        moving = np.array([name in conducting for name in space.free])
        self._keep(np.vstack([descend(problem, self.points[:1], steps, moving=moving).points, self.points[1:3]]))

    def deepen(self) -> None:
        self.improve(6, 20)
        self.hop(4, 15)

    def explore(self) -> None:
        """Hop until that has failed to help three times, or only noise is left."""
        failures = 0
        for _ in range(8):
            before = self.error
            self.hop(4, 15)
            failures += self.error > 0.98 * before
            if failures == (1 if self.only_noise else 3):
                break

    def refine(self) -> None:
        """Go on with more of the record, and finer steps."""
        self.problem = replace(self.problem, record=self.record.excerpt(*EXCERPT), tolerance=FINE)
        self.misfit = self.problem.misfit(self.points[0])
        for _ in range(3):
            before = self.error
            self.hop(0, 15, 48)
            if self.error > 0.97 * before:
                break
        self._simplify()

    def steady(self) -> None:
        """Keep an abrupt switch clear of the samples, if that costs little.

        Least squares likes a switch that is under way just at a sample. Another simulator would then miss that sample.
        """
        speeds, before = (1 / LEEWAY, LEEWAY), (self.problem, self.points, self.misfit)
        slow, fast, own = (self.problem.currents(self.points[:1], speed)[0] for speed in (*speeds, 1))
        if np.abs(slow + fast - 2 * own).max() > 0.1 * self.record.peak:
            self.problem = replace(self.problem, speeds=speeds)
            self.hop(2, 15, 64)
            if self.error > 1.2 * rms(before[2]) + 0.005:
                self.problem, self.points, self.misfit = before

    def _simplify(self) -> None:
        """Do without each of a memdiode's `EXTRAS` that does not earn its place."""
        if not isinstance(self.problem.coordinates.device, Memdiode):
            return
        count, defaults = independent(self.misfit), Memdiode().values()
        for names in EXTRAS:
            old = self.problem.coordinates
            if not set(names) < set(old.free):
                continue
            free = [name for name in old.free if name not in names]
            problem, point = self.posed().over(free, {**old.fixed, **{x: defaults[x] for x in names}}, self.points[0])
            points = descend(problem, point[None], 15, 0.1).points
            misfit = problem.misfit(points[0])
            if _information(misfit, len(free), count) < self.information(count):
                self.rivals.append(self.problem.values(self.points[0]))
                self.pool = self.pool[:, [old.free.index(name) for name in problem.coordinates.free]]
                self.problem, self.points, self.misfit = problem, points, misfit


def _information(misfit: Floats, parameters: int, count: float) -> float:
    return float(2 * count * np.log(rms(misfit) + 1e-4) + parameters * np.log(count))


def ranked(tasks: Sequence[tuple[Device, list[str]]], record: Record) -> list[Search]:
    """A search for each model in each polarity, the best first. Those that fall far behind are given no more time."""

    def begun(task: tuple[Device, list[str], bool]) -> Search:
        search = Search(*task[:2], record, swapped=task[2])
        search.improve(12, 8)
        return search

    def near(searches: list[Search], factor: float) -> list[Search]:
        return [x for x in searches if x.error <= factor * (min(x.error for x in searches) + 2e-4)]

    searches = each(begun, [(*task, swapped) for task in tasks for swapped in (False, True)], cores())
    live = [x for n in range(len(tasks)) for x in near(searches[2 * n : 2 * n + 2], 1.5)]
    each(Search.deepen, live, cores())
    each(Search.explore, live := near(live, 4), cores())
    # More of the record may change the order, unless one of them already leaves only noise.
    live = near(live, 1.05 if min(live, key=lambda x: x.error).only_noise else 1.5)
    each(Search.refine, live, cores())
    count = independent(min(live, key=lambda x: x.error).misfit)
    # A swap of the terminals has to earn its place too.
    live.sort(key=lambda x: x.information(count) + np.log(count) * x.swapped)
    return live + sorted((x for x in searches if x not in live), key=lambda x: x.error)
