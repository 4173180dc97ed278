"""The outcomes of a sweep's trials, gathered in any order, and their statistics."""

import sys
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.arrays.subarrays import Floats
from spicesim.limits import Limits
from spicesim.studies.sweep.grid import Grid
from spicesim.studies.sweep.trial import TrialOutcome, trial_seed

TRIAL = "trial"
CONFIDENCE = 0.95
UNITS = {"source_current": "A", "device_current": "A", "frame_time": "s", "frame_energy": "J", "psnr": "dB"}
UNITS |= {"mi": "bit", "phase_margin": "°"} | dict.fromkeys(
    ("device_voltage", "supply", "headroom", "gate_voltage", "drain_voltage"), "V"
)


def interval(passes: NDArray[Any], trials: int) -> tuple[Floats, Floats]:
    """Clopper–Pearson: the yields at which so many passes, or so few, have a chance of 2.5%."""
    from scipy.special import betaincinv

    tail, fails = (1 - CONFIDENCE) / 2, trials - passes
    low = np.where(passes > 0, betaincinv(np.maximum(passes, 1), fails + 1, tail), 0.0)
    return low, np.where(fails > 0, betaincinv(passes + 1, np.maximum(fails, 1), 1 - tail), 1.0)


class Trials:
    """Each array has the shape (points, trials). A point without variation is simulated once, for all its trials."""

    def __init__(self, grid: Grid, trials: int) -> None:
        self.grid, self.trials = grid, trials
        self.varies = np.array([bool(design.variation.sources) for design in grid.designs])
        shape = len(grid.designs), trials
        self.wanted = self.varies[:, None] | (np.arange(trials) == 0)
        self.done = np.zeros(shape, bool)
        self.values: dict[str, Floats] = defaultdict(lambda: np.full(shape, np.nan))
        self.exceeded: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(shape, bool))
        self.engine, self.error = np.full(shape, "", object), np.full(shape, "", object)
        self.audit = np.full(shape, np.nan)
        self.notes: set[str] = set()
        self.others: dict[tuple[str, int, int], TrialOutcome] = {}
        """The runs that follow the trials: audits, and sources of variation alone."""

    def add(self, key: tuple[str, int, int], outcome: TrialOutcome) -> None:
        purpose, point, trial = key
        if purpose != TRIAL:
            self.others[key] = outcome
        elif trial < self.trials:  # The journal may be that of a longer run.
            at = point, trial if self.varies[point] else slice(None)
            self.done[at] = True
            self.notes.update(outcome.get("notes", ()))
            self.engine[at], self.error[at] = (sys.intern(outcome.get(name, "")) for name in ("engine", "error"))
            for name, value in outcome.get("values", {}).items():
                self.values[name][at] = value
            for name in outcome.get("exceeded", ()):
                self.exceeded[name][at] = True
            if outcome.get("engine") == "ngspice" and outcome["audits"]:
                self.audit[point, trial] = max(worst for worst, *_ in outcome["audits"])

    @property
    def failed(self) -> NDArray[np.bool_]:
        return self.error != ""

    @property
    def passed(self) -> NDArray[np.bool_]:
        return ~np.any([self.failed, *self.exceeded.values()], axis=0)

    def dataset(self) -> Any:
        """The variables that `spicesim.results.sweep.Sweep` describes, but for the influences."""
        import xarray

        points, shape = list(self.grid.axes), self.grid.shape
        limits = [name for name in Limits.model_fields if name in self.values or name == "beta_error"]
        seeds = {design.variation.seed for design in self.grid.designs}
        drawn = {seed: np.array([trial_seed(seed, trial) for trial in range(self.trials)]) for seed in seeds}
        each = {
            "seed": np.array([drawn[design.variation.seed] for design in self.grid.designs]),
            "passed": self.passed,
            "failed": self.failed,
            **{name: self.values[name] for name in [*limits, *sorted(self.values.keys() - limits)]},
            "engine": self.engine,
            "audit": self.audit,
            "error": self.error,
        }
        passes = self.passed.sum(axis=1)
        share = passes / self.trials
        # With nothing random, the verdict is certain, unless there is none.
        certain = ~self.varies & ~self.failed[:, 0]
        low, high = interval(passes, self.trials)
        high[~self.varies & ~certain] = 1
        whole = {
            "varies": self.varies,
            "yield": share,
            "yield_low": np.where(certain, share, low),
            "yield_high": np.where(certain, share, high),
        }
        data = xarray.Dataset(coords={**self.grid.axes, TRIAL: np.arange(self.trials), "limit": limits})
        for name, values in each.items():
            data[name] = [*points, TRIAL], values.reshape(*shape, -1), {"units": UNITS[name]} if name in UNITS else {}
        exceeded = np.stack([self.exceeded[name] for name in limits], axis=-1)
        data["exceeded"] = [*points, TRIAL, "limit"], exceeded.reshape(*shape, self.trials, -1)
        for name, values in whole.items():
            data[name] = points, values.reshape(shape)
        return data
