"""A measured record of time, voltage and current, and its runs and cycles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.arrays.subarrays import Floats
from spicesim.errors import InputError
from spicesim.studies.fit.compliance import source_limits, with_source_voltage

MIN_POINTS, MAX_POINTS = 20, 2_000_000
LEAST_OHMS = 0.5

MeasuredSweep = tuple[ArrayLike | None, ArrayLike, ArrayLike]
"""Time, if it is known, voltage and current."""


class BadSweep(InputError):
    """`sweep` counts from 0."""

    def __init__(self, message: str, sweep: int) -> None:
        super().__init__(message)
        self.sweep = sweep


@dataclass(frozen=True, eq=False)
class Record:
    """Seconds, the source's volts, and amperes. The device is reset at each point at which `run` changes.

    `compliance` holds, for each run, the size of the source's limit on positive and on negative currents. `series` is
    the ohms between the source and the device.
    """

    time: Floats
    voltage: Floats
    current: Floats
    run: NDArray[np.intp]
    compliance: Floats
    series: float = 0.0

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, points: Any) -> "Record":
        columns = {name: getattr(self, name)[points] for name in ("time", "voltage", "current", "run")}
        return replace(self, **columns)

    def reversed(self) -> "Record":
        """As seen with the terminals swapped."""
        return replace(self, voltage=-self.voltage, current=-self.current, compliance=self.compliance[:, ::-1])

    def runs(self) -> list["Record"]:
        edges = [0, *np.flatnonzero(np.diff(self.run)) + 1, len(self)]
        return [self[a:b] for a, b in pairwise(edges)]

    @cached_property
    def cycles(self) -> list[slice]:
        """A cycle ends where the voltage, having been both ways, next leaves zero as it first did."""
        edges = [0]
        for run in self.runs():
            v, first = run.voltage, edges[-1]
            side = (v > max(0.3 * v.max(), -0.05 * v.min())) * 1 - (v < min(0.3 * v.min(), -0.05 * v.max()))
            far = np.flatnonzero(side)
            turns = far[1:][np.diff(side[far]) != 0]
            for turn, earlier in zip(turns[1:-1:2], turns[::2], strict=False):
                edges.append(first + earlier + np.flatnonzero(v[earlier:turn] * side[turn] <= 0)[-1])
            edges.append(first + len(run))
        return [slice(a, b) for a, b in pairwise(edges)]

    @cached_property
    def floor(self) -> float:
        """The amperes below which the record says little: well above its noise, and above the least of its currents."""
        size = np.abs(self.current[self.biased])
        quiet = np.abs(self.current[1:-1]) <= np.percentile(size, 20)
        noise = np.median(np.abs(np.diff(self.current, 2))[quiet]) if quiet.any() else 0
        return float(max(5 * noise, np.percentile(size, 5), 1e-9 * self.peak))

    @cached_property
    def limited(self) -> NDArray[np.bool_]:
        """Where the source is at its compliance."""
        return np.abs(self.current) > 0.97 * self.compliance[self.run, 1 * (self.current < 0)]

    @cached_property
    def biased(self) -> NDArray[np.bool_]:
        """Elsewhere the current is only the meter's offset."""
        return np.abs(self.voltage) > 1e-3 * np.abs(self.voltage).max()

    @cached_property
    def peak(self) -> float:
        return float(np.abs(self.current).max())

    @cached_property
    def reach(self) -> tuple[float, float]:
        """The size of the highest voltage each way, or a share of the other's if it never goes that way."""
        up, down = float(self.voltage.max()), -float(self.voltage.min())
        return max(up, 0.1 * down), max(down, 0.1 * up)

    @cached_property
    def slew(self) -> float:
        """Volts a second: those of a triangle wave with the record's peaks and cycles."""
        return float(2 * np.ptp(self.voltage) * len(self.cycles) / np.ptp(self.time))

    def lag(self, eta: Floats) -> Floats:
        """A rate of exp(eta·(v − v0)) per second switches a device this many volts past v0."""
        return np.log(eta * self.slew) / eta

    def residual(self, amperes: Floats) -> float:
        """The RMS of the error in `amperes`, over the RMS of the measured current."""
        return float(np.nan_to_num(np.linalg.norm(amperes - self.current) / np.linalg.norm(self.current), nan=np.inf))

    def thinned(self, count: int) -> "Record":
        """About `count` points, spread evenly in time, and those on both sides of each jump in voltage or current."""
        if len(self) <= count:
            return self
        jumps = np.abs(np.diff(self.voltage)) > 0.075 * np.ptp(self.voltage)
        steps = np.abs(np.diff(self.current))
        switches = steps > max(0.1 * np.ptp(self.current), np.partition(steps, -count // 10)[-count // 10])
        path = np.append(0, np.cumsum(np.diff(self.time) / np.ptp(self.time) + jumps / max(count / 4, jumps.sum())))
        picks = np.searchsorted(path, np.linspace(0, path[-1], count)).clip(0, len(path) - 1)
        edges = np.flatnonzero((jumps & (jumps.sum() < 2 * count)) | switches | (np.diff(self.run) != 0))
        return self[np.unique(np.concatenate([picks, edges, edges + 1]))]

    def excerpt(self, cycles: int, points: int) -> "Record":
        """The first so many cycles, in about so many points."""
        return self[: self.cycles[:cycles][-1].stop].thinned(points)


def checked_record(
    sweeps: Sequence[MeasuredSweep], step: float | None, compliance: tuple[float, float] | None, series: float
) -> tuple[Record, list[str]]:
    """The sweeps as one record, and notes of any change to their values. Without `compliance`, it is sought.

    Each sweep begins a run, except that one of a single polarity goes on from one of the other, as a reset from a set.
    """
    columns, notes, ways, run, end = list[tuple[Any, ...]](), [], set[int](), -1, 0.0
    for n, sweep in enumerate(sweeps):
        try:
            t, v, i = _checked_sweep(*sweep, step)
        except InputError as error:
            raise BadSweep(f"sweep {n + 1}: " * (len(sweeps) > 1) + str(error), n) from None
        own = {sign for sign in (1, -1) if (sign * v).max() > 0.05 * np.abs(v).max()}
        if -1 in own and i.min() >= 0:
            i = i * np.sign(v)
            notes.append("The currents were sizes, so each was given the sign of its voltage.")
        elif v @ i < 0:
            i = -i
            notes.append("The current flowed against the voltage, as a source sees it, so it was negated.")
        run, ways = (run, ways | own) if ways and not ways & own else (run + 1, own)
        t = t - t[0] + end + np.median(np.diff(t)) if columns else t
        columns.append((t, v, i, np.full(len(t), run)))
        end = t[-1]
    time, voltage, current, runs = map(np.concatenate, zip(*columns, strict=True))
    if len(time) > MAX_POINTS:
        raise InputError(f"a fit takes up to {MAX_POINTS:,} points, not {len(time):,}")
    record = Record(time, voltage, current, runs, np.empty((0, 2)), series)
    limits = [source_limits(one.voltage, one.current, compliance) for one in record.runs()]
    record = replace(record, compliance=np.array(limits))
    if ((source := with_source_voltage(voltage, record.limited)) != voltage).any():
        notes.append("The voltage was read at the device. Where compliance pulled it down, the source's is used.")
    return replace(record, voltage=source), list(dict.fromkeys(notes))


def _checked_sweep(
    time: ArrayLike | None, voltage: ArrayLike, current: ArrayLike, step: float | None
) -> tuple[Floats, Floats, Floats]:
    if time is None and step is None:
        raise InputError("there are no times; give the seconds from one point to the next, as in --step 0.1")
    try:
        v, i = np.asarray(voltage, float), np.asarray(current, float)
        t = np.asarray(np.arange(v.size) * step if step else time, float)
    except (TypeError, ValueError):
        raise InputError("time, voltage and current must be lists of numbers") from None
    if t.ndim != 1 or not t.shape == v.shape == i.shape:
        raise InputError("time, voltage and current must be lists of the same length")
    if not MIN_POINTS <= len(t) <= MAX_POINTS:
        raise InputError(f"a fit takes from {MIN_POINTS} to {MAX_POINTS:,} points, not {len(t):,}")
    for name, column in (("time", t), ("voltage", v), ("current", i)):
        if not (valid := np.abs(column) < 1e30).all():  # Meters write 9.9e37 for a reading out of range.
            raise InputError(f"the {name} of point {valid.argmin() + 1} is {column[valid.argmin()]:g}; remove that row")
        if not np.ptp(column):
            raise InputError(f"the {name} never changes, so there is nothing to fit")
    restarts = np.flatnonzero(np.diff(t) < 0) + 1
    if len(restarts) and np.diff([0, *restarts, len(t)]).min() >= MIN_POINTS and (t[restarts] <= t[1]).all():
        gaps = np.diff(t)  # The clock starts again with each cycle.
        t = np.append(0, np.cumsum(np.where(gaps < 0, np.median(gaps), gaps)))
    if (late := np.diff(t) <= 0).any():
        raise InputError(
            f"time must rise, but point {late.argmax() + 2} is at {t[late.argmax() + 1]:g} s; --step replaces the times"
        )
    if (ohms := np.linalg.norm(v) / np.linalg.norm(i)) < LEAST_OHMS:
        raise InputError(
            f"the record is of about {ohms:.2g} Ω, too little for a memristor; "
            "the voltage and the current may be swapped, or the current not in amperes, as --unit uA would say"
        )
    return t, v, i
