"""What a controller knows in advance: how a nominal cell answers to pulses.

A pulse is a signed share of full scale. A cell's *position* is the one pulse that would take a reset cell to where it
is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays.subarrays import Floats

Experiment = Callable[..., Floats]
"""Takes pulses, which broadcast together, and gives what a nominal cell reads after those in turn."""

STARTS = np.linspace(0, 1, 17)
"""The positions from which corrections are tried, as shares of their range."""

PULSES = np.union1d(np.linspace(0, 1, 65), np.geomspace(1e-4, 0.1, 16))
FINEST = 1 / 2000
"""The least change of a pulse to count on."""

STEPS = np.append(0, np.geomspace(1e-4, 1, 64))


@dataclass(frozen=True, eq=False)
class Response:
    """A cell at `positions` gives `readings`, which rise once multiplied by `sign`. `full` is full scale, in amperes.

    `corrections[way, start, step]` is the pulse that moves it forwards (0) or back (1) from one of `STARTS` by one of
    `STEPS`.
    """

    full: float
    sign: float
    positions: Floats
    readings: Floats
    corrections: Floats

    def position(self, reading: ArrayLike) -> Floats:
        return np.interp(self.sign * np.asarray(reading), self.sign * self.readings, self.positions)

    def reading(self, position: ArrayLike) -> Floats:
        return np.interp(np.asarray(position), self.positions, self.readings)

    @cached_property
    def reversible(self) -> bool:
        """A cell in the middle can be sent a little way back, by a pulse that a DAC can tell from none."""
        middle, span = self.position(self.readings[[0, -1]].mean(keepdims=True)), np.ptp(self.positions)
        little, more = (-self.pulse(middle, np.array([-share * span])).item() for share in (0.01, 0.05))
        return FINEST < little < more - FINEST < 1 - 2 * FINEST

    def pulse(self, position: Floats, step: Floats) -> Floats:
        """The one that moves a cell from `position` by `step`."""
        size, table, way = np.minimum(np.abs(step), 1), self.corrections, (step < 0).astype(int)
        y = np.interp(position, self.positions[[0, -1]], [0, len(STARTS) - 1 - 1e-9])
        x = np.interp(size, STEPS, np.arange(len(STEPS)) * (1 - 1e-12))
        (down, i), (across, k) = ((z % 1, z.astype(int)) for z in (y, x))
        near, far = (table[way, row, k] * (1 - across) + table[way, row, k + 1] * across for row in (i, i + 1))
        return near * (1 - down) + far * down


def measured(experiment: Experiment, full: float) -> Response | None:
    """None if full scale does not move the cell."""
    positions = np.linspace(0, 1, 129)
    readings = experiment(positions)
    if abs(swing := readings[-1] - readings[0]) < 1e-3:
        return None
    travel = np.append(0, np.abs(np.diff(readings)).cumsum())
    positions = np.union1d(positions, np.interp(np.linspace(0, travel[-1], 129), travel, positions))
    positions, rising = _rising(positions, experiment(positions) / swing, 1e-8)
    sign, readings = float(np.sign(swing)), rising * swing

    starts = positions[0] + STARTS * np.ptp(positions)
    ways = np.array([1.0, -1.0])[:, None, None]
    found = experiment(starts[:, None], ways * PULSES)
    moved = ways * (np.interp(sign * found, sign * readings, positions) - starts[:, None])
    corrections = np.array([[_inverse(row) for row in way] for way in moved])
    corrections[0, -1], corrections[1, 0] = (
        corrections[0, -2],
        corrections[1, 1],
    )  # There the nominal cell can go no further.
    return Response(full, sign, positions, readings, ways * corrections)


def _rising(x: Floats, y: Floats, least: float) -> tuple[Floats, Floats]:
    """The points at which y rises by the `least` or more, and the one before the first of them."""
    y = np.maximum.accumulate(y)
    keep = np.append(False, np.diff(y) > least)
    keep[max(int(keep.argmax()) - 1, 0)] = True
    return x[keep], y[keep]


def _inverse(moved: Floats) -> ArrayLike:
    """The pulse for each of `STEPS`. A built cell may go further than the nominal one, so the curve is carried on."""
    pulses, moved = _rising(PULSES, moved - moved[0], 1e-6)
    if len(pulses) < 2:
        return (STEPS > 0) * 1.0
    # The last pulse ran into the end of the range, so it says nothing of the slope.
    pulses, moved = (x[: max(len(x) - 1, 2)] for x in (pulses, moved))
    slope = (pulses[-1] - pulses[0]) / (moved[-1] - moved[0])
    beyond = slope * np.maximum(STEPS - moved[-1], 0)
    return np.minimum(np.interp(STEPS, moved, pulses) + beyond, 1)
