"""`sweep`: plans the trials, runs those that the journal lacks, audits a sample, and labels the results."""

import hashlib
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

import spicesim
from circuits.parts.model_file import ModelFile
from circuits.quantities import duration, nearest
from spicesim.design import Design, given_design
from spicesim.engines import native
from spicesim.engines.run import Progress
from spicesim.errors import InputError, SimulationError
from spicesim.io.journal import Journal
from spicesim.results.sweep import FORMAT, Sweep
from spicesim.solvers import ngspice
from spicesim.studies.check import ENGINES
from spicesim.studies.sweep.audit import audit_tasks, judge_audits
from spicesim.studies.sweep.grid import Grid, build_grid, described
from spicesim.studies.sweep.influence import influence, source_tasks
from spicesim.studies.sweep.table import CONFIDENCE, TRIAL, Trials
from spicesim.studies.sweep.trial import Task, TrialImages, built, releases, run_trial
from spicesim.studies.sweep.workers import Cluster, Processes, Workers

log = logging.getLogger("spicesim")

PILOTS = 16
"""Points from all over the grid that run first, so that the estimate of the time is not that of one corner."""


def sweep(
    design: Design | None = None,
    grid: Mapping[str, Any] | None = None,
    *,
    corners: Mapping[str, Mapping[str, Any]] | None = None,
    trials: int = 1,
    images: Any = None,
    truth: Any = None,
    method: str = "focus",
    engine: str = "auto",
    audits: int = 4,
    jobs: int | None = None,
    scheduler: Any = None,
    journal: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """`check` each of `trials` built arrays, at each corner and each point of the grid.

    `grid` maps design keys to lists, or to text such as "1k..10k:points=4"; `corners` maps names to changes of
    the design. With `images`, each trial also fuses them by `method`, and is scored, against `truth` too if it is
    given. ngspice audits `audits` of the trials. They run on `jobs` local processes, or on the Dask cluster of
    `scheduler`, an address or a `Client`. Finished trials are kept in the folder `journal`, and never run again.
    """
    design, engine = given_design(design), engine.lower()
    for name, count in (("trials", trials), ("audits", audits), ("jobs", 1 if jobs is None else jobs)):
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"{name} must be a whole number from 1, not {count!r}")
    for name, given in (("grid", grid), ("corners", corners)):
        if not isinstance(given, Mapping | None):
            raise InputError(f"{name} must be a dictionary, not a {type(given).__name__}")
    points = build_grid(design, grid or {}, corners or {}, int(trials))
    _check_engine(points, engine)
    to_fuse = _trial_images(images, truth, method)
    table = Trials(points, int(trials))

    with ExitStack() as stack:
        kept = None
        if journal is not None:
            kept = stack.enter_context(Journal(Path(journal, f"sweep-{_fingerprint(points, to_fuse, engine)}.journal")))
            for key, outcome in kept:
                table.add(tuple(key), outcome)
        resumed, total = int((table.done & table.wanted).sum()), int(table.wanted.sum())
        if resumed:
            log.warning(f"resuming: {resumed:,} of {total:,} trials are in the journal")
        jobs = min(jobs or ngspice.cores(), total)
        workers = Cluster(scheduler) if scheduler is not None else Processes(jobs) if jobs > 1 else Workers()
        stack.enter_context(closing(workers))
        release, shared = _ngspice_release(workers), workers.share(to_fuse)

        def run(tasks: Iterable[Task], done: int, total: int) -> None:
            time_left = _TimeLeft()
            for task, outcome in workers.each(run_trial, tasks, shared):
                outcome = outcome or {"error": "every worker that tried it died, perhaps for want of memory"}
                # A run that only serves the audit or the ranking gets another chance in a resumed sweep.
                if kept and (task.key[0] == TRIAL or "error" not in outcome):
                    kept.append((task.key, outcome))
                table.add(task.key, outcome)
                done += 1
                time_left.add(outcome.get("seconds", 0), total - done, workers.count())
                if progress:
                    progress(done, total)

        run(_trial_tasks(table, engine), resumed, total)
        audited = audit_tasks(table, audits)
        rest = [task for task in (*audited, *source_tasks(table, engine)) if task.key not in table.others]
        run(rest, total, total + len(rest))

    notes = [*_notes(table), *judge_audits(table, audited)]
    data, effects = table.dataset(), influence(table)
    if effects:
        measures = list(next(iter(effects.values())))
        data = data.assign_coords(parameter=list(effects), measure=measures)
        data["influence"] = ("parameter", "measure"), [list(effect.values()) for effect in effects.values()]
    data.attrs = {
        "format": FORMAT,
        "spicesim": spicesim.__version__,
        "ngspice": release,
        "design": design.to_toml(),
        "corners": "\n".join(f"{name}: {described(changes)}" for name, changes in (corners or {}).items()),
        "method": to_fuse.method if to_fuse else "",
        "confidence": CONFIDENCE,
        "notes": "\n".join(notes),
    }
    return Sweep(data, resumed, kept.path if kept else None)


def _check_engine(grid: Grid, engine: str) -> None:
    if engine not in ENGINES:
        raise InputError(f"a sweep follows each cell's stress, which {engine!r} does not; {nearest(engine, ENGINES)}")
    for point, design in enumerate(grid.designs if engine == "native" else ()):
        if reason := native.unsuited(design):
            where = described(grid.place(point)) or "this design"
            raise InputError(f"the native engine cannot run {where}: {reason}; use --engine auto")


def _trial_images(images: Any, truth: Any, method: str) -> TrialImages | None:
    """The images are read here, so workers need no files, and a file that changes meanwhile changes nothing."""
    if images is None:
        if truth is not None:
            raise InputError("a ground truth needs the images to fuse")
        return None
    from fusion.methods import find_method
    from spicesim.imaging.frames import Frames, is_path

    if find_method(method).scale is None:
        raise InputError(f"the {method} method does not use the circuit, so every trial would score the same")
    sources: Sequence[Any] = [images] if is_path(images) else list(images)
    frames = Frames(sources, None, 1)
    count = len(frames)
    if truth is not None and len(frames := Frames([*sources, truth], None, 1)) != count + 1:
        raise InputError("the ground truth must be a single image")
    pixels, white = list(frames), None if frames.span < frames.white else frames.white
    return TrialImages(pixels[:count], None if truth is None else pixels[-1], white, method.lower())


def _fingerprint(grid: Grid, to_fuse: TrialImages | None, engine: str) -> str:
    """Of all that decides a trial's numbers. That leaves out how many there are, so a longer run builds on this one."""
    digest = hashlib.sha256(repr((FORMAT, spicesim.__version__, np.__version__, engine)).encode())
    for design in grid.designs:
        files = [part.library.digest for _, part in design if isinstance(part, ModelFile) and part.library]
        digest.update(repr((design.model_dump_json(), files)).encode())
    if to_fuse:
        digest.update(repr((to_fuse.method, to_fuse.white, len(to_fuse.sources))).encode())
        for image in (*to_fuse.sources, *([] if to_fuse.truth is None else [to_fuse.truth])):
            digest.update(f"{image.shape}{image.dtype}".encode() + image.tobytes())
    return digest.hexdigest()[:16]


def _ngspice_release(workers: Workers) -> str:
    try:
        ((_, found),) = workers.each(releases, [None])
    except ImportError as error:
        raise InputError(f"the workers need spicesim installed as it is here: {error}") from None
    if found is None:
        raise SimulationError("the worker processes die as they start")
    if found[0] != spicesim.__version__:
        raise InputError(f"the workers have spicesim {found[0]}, and this is {spicesim.__version__}")
    return found[1]


def _trial_tasks(table: Trials, engine: str) -> Iterator[Task]:
    waiting = table.wanted & ~table.done
    pilots = np.zeros_like(waiting)
    pilots[np.random.default_rng(0).permutation(len(waiting))[:PILOTS], 0] = True
    for index in np.concatenate([np.flatnonzero(waiting & pilots), np.flatnonzero(waiting & ~pilots)]):
        point, trial = divmod(int(index), table.trials)
        yield Task((TRIAL, point, trial), built(table.grid.designs[point], trial), engine)


class _TimeLeft:
    """Says once, from the first trials, how long a long sweep will take."""

    def __init__(self) -> None:
        self.start, self.seconds, self.said = time.monotonic(), list[float](), False

    def add(self, seconds: float, left: int, workers: int) -> None:
        if self.said:
            return
        self.seconds.append(seconds)
        warm = sorted(self.seconds)[:-workers]  # Each worker's first trial also loads the solver.
        elapsed = time.monotonic() - self.start
        if (len(warm) >= PILOTS and elapsed > 2) or (warm and elapsed > 20):
            self.said = True
            if (rest := float(np.mean(warm)) * left / workers) > 10:
                log.warning(f"{left:,} runs to go: about {duration(rest)} on {workers} worker{'s' * (workers > 1)}")


def _notes(table: Trials) -> Iterator[str]:
    fixed = np.count_nonzero(~table.varies)
    if table.trials > 1 and fixed == len(table.varies):
        yield (
            f"this design has no random variation, so its {table.trials:,} trials are all alike and one was simulated "
            "for each point; set a key of [variation], as in --set variation.r_high=0.002"
        )
    elif table.trials > 1 and fixed:
        yield f"{fixed:,} of the points have no random variation, so one simulation stands for all the trials of each"
    elif table.trials == 1 and table.varies.any():
        yield "each point is a single built array, which says little of the yield; --trials draws more"
    yield from (f"in some or all trials, {note}" for note in sorted(table.notes)[:3])
    swept = [key for key in table.grid.axes if key.startswith("array.")]
    if all(design.array.topology == "isolated" for design in table.grid.designs):
        for key in sorted(set(swept) - {"array.topology", "array.rows", "array.columns"}):
            yield f"isolated cells have no wires, switches or scheme, so {key} has no effect; set array.topology"
