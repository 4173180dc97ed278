"""One trial: a built array, checked and perhaps used to fuse. This is all that runs on a worker."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

import spicesim
from circuits.errors import CircuitError
from fusion.method import FusionError
from spicesim.design import Design
from spicesim.engines.ideal import nominal
from spicesim.engines.mapping import default_mapping
from spicesim.errors import InputError, SimulationError
from spicesim.results.beta import BetaMap
from spicesim.solvers import ngspice
from spicesim.studies.check import check

TrialOutcome = dict[str, Any]
"""What a trial gave, as JSON: `values`, `exceeded`, `engine`, `audits` and `notes`; or else `error`."""

QUALITY = ("q_abf", "mi", "psnr")


@dataclass(frozen=True)
class TrialImages:
    """The images that each trial fuses, with `white` as their full brightness unless their values show it."""

    sources: list[NDArray[Any]]
    truth: NDArray[Any] | None
    white: float | None
    method: str


class Task(NamedTuple):
    """`key` is (purpose, point, trial). The design holds the trial's own seed."""

    key: tuple[str, int, int]
    design: Design
    engine: str
    audit: bool = False


def trial_seed(seed: int, trial: int) -> int:
    """Trial 0 is the design's own array. 48 bits are few enough to pass through a spreadsheet unrounded."""
    return int(np.random.SeedSequence([seed, trial]).generate_state(1, np.uint64)[0]) >> 16 if trial else seed


def built(design: Design, trial: int) -> Design:
    """The design with this trial's seed."""
    variation = design.variation.model_copy(update={"seed": trial_seed(design.variation.seed, trial)})
    return design.model_copy(update={"variation": variation})


def releases(_: None) -> tuple[str, str]:
    """Of spicesim and ngspice, where the trials run. A missing ngspice is reported here, and not by each trial."""
    return spicesim.__version__, ngspice.version()


def run_trial(task: Task, images: TrialImages | None) -> TrialOutcome:
    start = time.monotonic()
    try:
        try:
            outcome = _measure(task, images)
        except SimulationError as error:
            if "its process ended" not in str(error):
                raise
            _tidied(error)  # Something killed ngspice, which need not be this circuit's doing.
            outcome = _measure(task, images)
    except (SimulationError, InputError, CircuitError, FusionError, MemoryError) as error:
        outcome = {"error": _tidied(error)}
    return outcome | {"seconds": round(time.monotonic() - start, 4)}


def _tidied(error: Exception) -> str:
    """The message. A thousand failures must not leave a thousand folders; `check` with the seed makes one again."""
    if isinstance(error, SimulationError):
        return error.discard()
    return str(error) or "there is not enough memory"


def _measure(task: Task, images: TrialImages | None) -> TrialOutcome:
    result = check(task.design, engine=task.engine, jobs=1, budget=False, audit=task.audit)
    values = {finding.name: finding.value for finding in result.findings}
    values["beta_rms"] = float(np.sqrt(np.mean(result.error**2)))
    if loop := result.beta.loop:
        values |= {"pulses": loop.pulses, "frame_time": result.frame_time, "frame_energy": result.frame_energy}
        values["missed"] = loop.missed
    maps = [result.beta]
    if images:
        scores, beta = _fuse(task, images)
        values |= scores
        maps.append(beta)
    return {
        "values": values,
        "exceeded": [finding.name for finding in result.failures],
        "engine": "native" if any(found.engine == "native" for found in maps) else "ngspice",
        "audits": [(found.audit.worst, found.audit.cells, found.audit.array) for found in maps if found.audit],
        "notes": [note for found in maps for note in found.notes if note.startswith("ngspice simulated")],
    }


def _fuse(task: Task, images: TrialImages) -> tuple[dict[str, float], BetaMap]:
    from fusion.methods import find_method
    from spicesim.studies.fuse import fuse
    from spicesim.studies.score import score

    mapping = _mapping(task.design.changed(nominal(task.design)), find_method(images.method).scale)
    options: dict[str, Any] = {"engine": task.engine, "jobs": 1, "audit": task.audit, "align": False}
    fused = fuse(images.sources, images.method, task.design, mapping=mapping, white=images.white, **options)
    if fused.beta is None:
        raise InputError(f"with these options, {images.method} does not use the circuit")
    scores = score(images.sources, fused.image, images.truth, white=images.white)
    return {name: float(scores[name]) for name in QUALITY if name in scores}, fused.beta


@lru_cache(8)
def _mapping(design: Design, scale: Literal["level", "share"]) -> Callable[[NDArray[Any]], NDArray[np.float64]]:
    """For most devices it takes ngspice to find, and the trials of a point share it."""
    return default_mapping(design, scale)
