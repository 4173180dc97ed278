"""What the engines take and return."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.closed_form import eq8_applies
from spicesim.design import Design
from spicesim.engines.cost import Stopwatch
from spicesim.solvers.simulation import DETAIL, Peaks, Readings

Progress = Callable[[int, int], None]
"""Called with the work done and the work in all."""


@dataclass(frozen=True)
class EngineRun:
    """The settings of one simulation. Engines add to `decks` and `notes` as they go.

    Without `peaks`, ngspice does not follow the devices' stress. `settled` says that the readout has been measured,
    and settles by the sample.
    """

    design: Design
    jobs: int
    progress: Progress | None = None
    detail: bool = False
    audit: bool = True
    peaks: bool = True
    settled: bool = False
    strictness: float = 1
    watch: Stopwatch = field(default_factory=Stopwatch)
    decks: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def tolerance(self, beta: Floats, default: float | None = None) -> float:
        """The numerical error allowed in `beta`: absolute, or relative to a quarter of a β above 4."""
        allowed = self.design.simulation.tolerance or default or (1e-5 if eq8_applies(self.design) else 3e-5)
        return allowed / self.strictness * max(1.0, float(beta.max()) / 4, float(-beta.min()) / 4)

    def for_sample(self) -> "EngineRun":
        """The same settings, for samples that the user is not waiting on."""
        return replace(self, progress=None, detail=False, peaks=False)


def gathered(parts: Iterable[Readings], shape: tuple[int, ...], run: EngineRun) -> Readings:
    """The readings of consecutive batches of subarrays, as one."""
    beta, detail = np.empty(shape), {name: np.empty(shape) for name in DETAIL if run.detail}
    peaks, energy, done = Peaks(), 0.0, 0
    for part in parts:
        batch = slice(done, done := done + len(part.beta))
        beta[batch] = part.beta
        for name, values in detail.items():
            values[batch] = part.detail[name]
        peaks = Peaks(*map(max, peaks, part.peaks))
        energy += part.energy
        if run.progress:
            run.progress(done, len(beta))
    return Readings(beta, peaks, energy, detail)


def blockwise(function: Callable[[Floats], Floats], values: Floats, jobs: int) -> Floats:
    """An elementwise `function` on `jobs` threads, in blocks that keep its intermediate arrays in the cache."""
    flat, result, size = values.ravel(), np.empty(values.size), 32_768

    def fill(start: int) -> None:
        result[start : start + size] = function(flat[start : start + size])

    with ThreadPoolExecutor(jobs) as pool:
        list((pool.map if flat.size > size else map)(fill, range(0, flat.size, size)))
    return result.reshape(values.shape)
