"""Tiles that a controller writes step by step, in either solver, and their audit by replay in ngspice."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from circuits.arrays.subarrays import Floats, Subarrays
from circuits.arrays.tiling import Tiling
from circuits.programs.program import Controller
from circuits.programs.reset import Reset
from spicesim.design import Design
from spicesim.engines import compiled, erased, native
from spicesim.engines.audit import compare, finer, passed
from spicesim.engines.cost import announce, native_seconds, ngspice_seconds
from spicesim.engines.parts import check_amplifier, drive_of, tiled
from spicesim.engines.run import EngineRun
from spicesim.engines.spice import subarrays_per_deck
from spicesim.engines.tile import Port, Step, Tile
from spicesim.errors import SimulationError
from spicesim.results.beta import Audit
from spicesim.solvers.ngspice import run_decks
from spicesim.solvers.ngspice.readings import sampled_beta
from spicesim.solvers.ngspice.simulation import Ngspice
from spicesim.solvers.simulation import Peaks, Readings, Rehearsal, Solver

FRAMES = 8
"""What a tile in a loop costs, roughly, in single writes and reads."""

Opener = Callable[[], Solver]


class LoopJob(NamedTuple):
    """`controller` makes a controller, which gets the `values` of each tile. If `aimed`, those are its β.

    If all that it does is to `erase` the tile and write it, that is given too.
    """

    controller: Callable[[], Controller]
    values: Floats
    aimed: bool
    erase: Reset | None = None


def solve(run: EngineRun, job: LoopJob, engine: str) -> Readings:
    """Readings in the shape of the job's values, which has three axes."""
    design = run.design
    tiling = _tiling(design, job.values.shape[1:])
    count = len(job.values) * math.prod(-(-a // b) for a, b in zip(job.values.shape[1:], tiling.shape, strict=True))
    subarrays, jobs = count * FRAMES * len(tiling.subarrays), 1 if design.program.reset else min(run.jobs, count)
    if engine == "ngspice":
        announce(design, "ngspice", ngspice_seconds(design, subarrays, 3) / jobs)
        refinement, audit = _converged(run, job)
        opener = live(design, tiling.subarrays, refinement, detail=run.detail)
        return replace(_assembled(run, job, tiling, opener, jobs), audit=audit)

    shortcuts = compiled.shortcuts_for(run, tiling.subarrays, count * FRAMES)
    if not (found := erased.interpolated(run, job.values, job.erase, shortcuts) if job.erase else None):
        announce(design, "the native solver", native_seconds(design, subarrays, shortcuts.by_cell) / jobs)
    evidence = _native_audit(run, job, shortcuts) if run.audit else None
    opener = compiled.opener(design, tiling.subarrays, compiled.step_error(run), shortcuts, detail=run.detail)
    found = found or _assembled(run, job, tiling, opener, jobs)
    native.hold_to_table(run, found)
    return replace(found, audit=evidence)


def live(design: Design, subarrays: Subarrays, refinement: int, *, detail: bool = False) -> Opener:
    check_amplifier(design.amplifier)
    return lambda: Ngspice(design, drive_of(design), subarrays, refinement, design.simulation.timeout, detail=detail)


def _tiling(design: Design, shape: tuple[int, ...]) -> Tiling:
    """The part of the array that a map of this shape uses, with currents that span the source's range."""
    whole, least = (design.array.rows, design.array.columns), design.topology.subarray
    rows, columns = (max(min(a, b), c) for a, b, c in zip(shape, whole, least, strict=True))
    levels = np.linspace(0, design.pulse.full_current, rows * columns).reshape(columns, rows).T
    tiling = tiled(design, levels)
    tiling.subarrays = replace(tiling.subarrays, speed=None)  # Each write draws its own.
    return tiling


def _places(shape: tuple[int, ...], tile: tuple[int, ...]) -> list[tuple[int, slice, slice]]:
    planes, height, width = shape
    return [
        (plane, slice(y, y + tile[0]), slice(x, x + tile[1]))
        for plane in range(planes)
        for y in range(0, height, tile[0])
        for x in range(0, width, tile[1])
    ]


def _tiles(
    design: Design, job: LoopJob, tiling: Tiling, opener: Opener, numbers: range
) -> Iterator[tuple[Readings, Tile]]:
    """These tiles in turn, on one array."""
    places, controller = _places(job.values.shape, tiling.shape), job.controller()
    with closing(opener()) as simulation:
        for number in numbers:
            values, part = np.full(tiling.shape, np.nan), job.values[places[number]]
            values[: len(part), : part.shape[1]] = part
            if number != numbers[0] and not design.program.reset:
                simulation.restart()
            tile = Tile(design, tiling, simulation, number, values)
            controller(Port(tile), values.copy())
            yield tile.finish(aimed=job.aimed), tile


def _assembled(run: EngineRun, job: LoopJob, tiling: Tiling, opener: Opener, jobs: int) -> Readings:
    places, maps = _places(job.values.shape, tiling.shape), dict[str, Floats]()
    costs, done = np.zeros((len(places), 2 + len(Peaks._fields))), [0]

    def write(numbers: range) -> None:
        for number, (found, _) in zip(numbers, _tiles(run.design, job, tiling, opener, numbers), strict=True):
            for name, values in {"beta": found.beta, **found.detail}.items():
                whole = maps[name] if name in maps else maps.setdefault(name, np.empty(job.values.shape))
                part = whole[places[number]]
                part[...] = values[: len(part), : part.shape[1]]
            costs[number] = found.energy, found.seconds, *found.peaks
            if done[0] < 0:
                return
            done[0] += 1
            if run.progress:
                run.progress(done[0], len(places))

    with ThreadPoolExecutor(jobs) as pool:
        try:
            list((pool.map if jobs > 1 else map)(write, (range(n, len(places), jobs) for n in range(jobs))))
        finally:
            done[0] = -jobs  # After an error or Ctrl-C, the other threads end too.
    (energy, seconds), peaks = costs[:, :2].sum(axis=0).tolist(), Peaks(*costs[:, 2:].max(axis=0).tolist())
    return Readings(maps.pop("beta"), peaks, energy, maps, seconds=seconds, slowest=float(costs[:, 1].max()))


def _stand_in(design: Design, job: LoopJob) -> tuple[Design, LoopJob, Tiling]:
    """An array that ngspice follows quickly through every pass, with values from the lowest to the highest."""
    rows, columns = (2, 1) if design.amplifier.file else (3, 2)
    array = design.array
    small = design.changed({"array.rows": min(array.rows, rows), "array.columns": min(array.columns, columns)})
    shape = 1 + design.program.reset, small.array.rows, small.array.columns
    known = job.values[~np.isnan(job.values)][:: max(job.values.size // 20_000, 1)]
    spread = np.quantile(known, np.linspace(0, 1, max(math.prod(shape), 2))[::-1], method="nearest")[: math.prod(shape)]
    values = np.random.default_rng(0).permuted(spread).reshape(shape)
    return small, job._replace(values=values), _tiling(small, shape[1:])


def _steps(design: Design, job: LoopJob, tiling: Tiling, opener: Opener) -> list[Step]:
    return [step for _, tile in _tiles(design, job, tiling, opener, range(len(job.values))) for step in tile.steps]


def _reads(steps: list[Step]) -> Floats:
    return np.concatenate([step.beta for step in steps if step.beta is not None], axis=1)


def _replayed(run: EngineRun, subarrays: Subarrays, steps: list[Step], refinement: int) -> Floats:
    """Every read, when ngspice is given the same pulses. Two live loops would part ways at the first close decision."""
    design, plans, size = run.design, [], subarrays_per_deck(run)
    check_amplifier(design.amplifier)
    for which in (slice(start, start + size) for start in range(0, len(subarrays), size)):
        rehearsal = Rehearsal(design, drive_of(design), subarrays[which])
        for rows, currents, speed, _, aged in steps:
            if currents is None:
                rehearsal.read(rows, aged=aged)
            else:
                rehearsal.write(rows, currents[which], None if speed is None else speed[which])
        plans.append(rehearsal.plan(refinement, live=True, settled=run.settled))
    results = list(run_decks([plan.deck for plan in plans], run.jobs, design.simulation.timeout or 300))
    run.decks["audit"] = plans[0].with_measurements(attempt=results[0].attempt)
    return np.concatenate([sampled_beta(*pair) for pair in zip(plans, results, strict=True)])


def _labelled(audit: Audit, design: Design, small: Design) -> Audit:
    return replace(audit, array=None if small.array == design.array else (small.array.rows, small.array.columns))


def _native_audit(run: EngineRun, job: LoopJob, shortcuts: compiled.Shortcuts) -> Audit:
    small, job, tiling = _stand_in(run.design, job)

    @cache
    def tiles(design: Design) -> list[tuple[Readings, Tile]]:
        opener = compiled.opener(design, tiling.subarrays, compiled.step_error(run), shortcuts)
        return list(_tiles(design, job, tiling, opener, range(len(job.values))))

    def pair(trial: EngineRun) -> native.Pair:
        steps = [step for _, tile in tiles(trial.design) for step in tile.steps]
        return _reads(steps), partial(_replayed, trial, tiling.subarrays, steps)

    peak = max(found.peaks.source_voltage for found, _ in tiles(small))
    audit = native.audited(replace(run, design=small), pair, peak)
    if not passed(audit):
        raise SimulationError(native.failure(audit))
    return _labelled(audit, run.design, small)


def _converged(run: EngineRun, job: LoopJob) -> tuple[int, Audit]:
    """The refinement at which the live loop reads what a replay with half the step does."""
    (small, job, tiling), refinement = _stand_in(run.design, job), 2
    while True:
        steps = _steps(small, job, tiling, live(small, tiling.subarrays, refinement))
        reference = _replayed(replace(run, design=small), tiling.subarrays, steps, refinement + 1)
        if passed(audit := compare(_reads(steps), reference, run.tolerance(reference, compiled.TOLERANCE) / 2)):
            return refinement, _labelled(audit, run.design, small)
        refinement = finer(refinement, audit)
