"""The pulses that take a written tile back to its start."""

from typing import NamedTuple

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.programs.program import Board
from circuits.programs.response import Experiment, Response
from circuits.programs.verify import Verify

MOST_ERASES = 4
AT_START = 0.005
"""The β within which a stop counts as the device's start. The readout's charge writes a little as a pulse ends."""


class Reset(NamedTuple):
    """The `pulse`, so many `times`. With an `anchor`, each cell is first brought to that reading by write and verify.

    A device that stops at its start needs no anchor. The HP device has no stop, and near its start every state reads
    alike, so it is sent back from the middle of its range, where a read places it best.
    """

    pulse: float
    times: int
    anchor: float | None = None
    complete: bool = True

    def pulses(self, rows: int) -> list[tuple[float, int]]:
        """The reset's pulses in turn: each one's share of full scale, and the number of rows that get it.

        The last is an empty pulse on one row, during which the lines discharge.
        """
        return [(self.pulse, rows)] * self.times + [(0.0, 1)]


def planned(experiment: Experiment, response: Response | None, window: tuple[float, float], tolerance: float) -> Reset:
    """The reset after which a nominal cell is written as a new one is; or else the most that is tried.

    Without a `response`, no write moves the cell, and so it needs none.
    """
    if response is None:
        return Reset(-1.0, 0)
    ends = np.clip(response.readings[[0, -1]], *window)
    middle = float(response.position(ends.mean()))
    anchor = float(experiment(middle))
    for count in range(1, MOST_ERASES + 1):
        from_empty, from_full = experiment(np.array([0.0, 1.0]), *[-1.0] * count, 0.0, middle)
        if abs(from_full - from_empty) < tolerance / 4 and abs(from_full - anchor) < AT_START:
            return Reset(-1.0, count + 1)  # One more, for a slow cell.
    for count in range(1, MOST_ERASES + 1):
        low, high = 0.0, 1.0
        for _ in range(3):
            pulses = np.linspace(low, high, 33)
            short = response.sign * (experiment(middle, *[-pulses] * count, 0.0, middle) - anchor) > tolerance / 50
            if short.all():
                break
            low, high = pulses[max(int(short.argmin()) - 1, 0)], pulses[short.argmin()]
        else:
            return Reset(-float(high), count, anchor)
    return Reset(-1.0, MOST_ERASES, complete=False)


def reset_and_write(board: Board, currents: Floats, full: float, reset: Reset, verify: Verify | None) -> None:
    """`currents` is NaN for a cell outside the image, and `full` is full scale. Only an anchor needs `verify`."""
    used = ~np.isnan(currents)
    if verify and reset.anchor is not None:
        verify(board, np.where(used, reset.anchor, np.nan), known=True)
        assert verify.position is not None
        verify.position[used] = np.clip(currents[used] / full, *verify.response.positions[[0, -1]])
    for share, rows in reset.pulses(len(used)):
        board.write((used | (reset.anchor is None)) * share * full, None if share else np.arange(len(used)) < rows)
    board.write(np.nan_to_num(currents), np.ones(len(used), bool))
