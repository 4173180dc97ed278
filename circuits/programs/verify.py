"""Write and verify: pulse, read and correct, until each cell reads near enough."""

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.programs.program import Board, Mask, Program
from circuits.programs.response import Response

CAUTION = (0.8, 1.0)
"""The share of its way that a cell is sent: first, while its speed is unknown, and then. Past the ADC's range, no read
says how far it has gone."""

ONE_WAY = (0.45, 0.72)
"""The same for a device that can only be erased. It leaves room for twice the speed, and then for 4.5 standard
deviations of two writes that each vary by 5%."""

SURPRISE, SPEEDS = 2.5, (0.1, 4.0)
"""The most by which one step changes the estimate of a cell's speed; and its range, beside the nominal speed."""

OVERSHOOT = 1.15
"""A step leaves room for a cell that is so much faster than was thought, before the end of the ADC's range."""

SEARCH = (1 / 32, 1 / 3)
"""The first and the largest step of a cell that is past the ADC's range, as shares of that range. Steps double."""


def off_aim(reading: Floats, aims: Floats, was_off: Mask, tolerance: float, window: tuple[float, float]) -> Mask:
    """A cell that has once read within the tolerance is allowed twice that, or noise would keep waking it.

    So is one at an end of the ADC's `window`, where noise can do no harm.
    """
    strict = was_off & (reading > window[0]) & (reading < window[1])
    return np.abs(reading - aims) > np.where(strict, tolerance, 2 * tolerance)


class Verify:
    """Keeps an estimate of each cell's `position`: where its pulses should have taken it, as far as its read agrees.

    `window` is the range of the ADC, at whose ends a read is only a bound.
    """

    def __init__(self, program: Program, response: Response, window: tuple[float, float]) -> None:
        self.program, self.response, self.window = program, response, window
        self.position: Floats | None = None

    def __call__(self, board: Board, aims: Floats, *, known: bool = False) -> None:
        """If the cells' speed is `known` to be nominal, the first pulse goes the whole way."""
        response, tolerance = self.response, self.program.tolerance
        if self.position is None or not self.program.reset:
            self.position = np.full(aims.shape, response.positions[0])
        position, speed = self.position, np.ones(aims.shape)
        # An aim at the end of the range is met from just inside it, where a read still tells where the cell is.
        low, high = max(self.window[0], response.readings.min()), min(self.window[1], response.readings.max())
        inside = np.clip(np.nan_to_num(aims), low + tolerance / 4, high - tolerance / 4)
        goal = response.position(inside)
        blur = np.abs(response.position(inside + tolerance / 2) - response.position(inside - tolerance / 2)) / 2 + 1e-9
        off = np.abs(np.clip(response.reading(position), *self.window) - aims) > tolerance
        unread, search = ~np.isnan(aims), np.zeros(aims.shape)
        first_search, widest = np.multiply(SEARCH, np.ptp(response.position([low + tolerance, high - tolerance])))
        caution = CAUTION if response.reversible else ONE_WAY
        ends = np.sort(response.position(self.window))
        for count in range(self.program.pulses):
            wanted = (goal[off] - position[off]) * caution[count > 0 or known]
            wanted = np.clip(wanted, *((end - position[off]) / OVERSHOOT for end in ends))
            wanted = np.copysign(np.maximum(np.abs(wanted), search[off]), goal[off] - position[off])
            pulses = np.zeros(aims.shape)
            pulses[off] = response.pulse(position[off], wanted / speed[off])
            erased = (pulses < 0) & (not response.reversible)  # Such a cell has gone too far, and starts again.
            pulses[erased], wanted[erased[off]] = -1, response.positions[0] - position[erased]
            board.write(pulses * response.full)
            reading = board.read((off | unread).any(axis=1))

            was, before = off, position[off]
            off = off_aim(reading, aims, was | unread, tolerance, self.window)
            position[was] += wanted
            seen = was | off
            position[seen] = self._agreeing(position[seen], reading[seen])
            if not off.any():
                break
            # A step that is small beside the blur of a read says little of the speed.
            ratio = ((position[was] - before) * wanted + 4 * blur[was] ** 2) / (wanted**2 + 4 * blur[was] ** 2)
            blind = (reading <= self.window[0]) | (reading >= self.window[1])
            passed = response.sign * (reading - inside)[was] * wanted > 0
            ratio = np.select(
                [erased[was], blind[was] & passed, blind[was] | ((search[was] > 0) & response.reversible)],
                [1, OVERSHOOT**2, 1],
                ratio,
            )
            speed[was] = np.clip(speed[was] * np.clip(ratio, 1 / SURPRISE, SURPRISE), *SPEEDS)
            search = np.where(blind & ~erased, np.clip(2 * search, first_search, widest), 0)
            if not response.reversible:
                search = np.minimum(search, np.abs(goal - position) + blur)
            unread[:] = False

    def _agreeing(self, position: Floats, reading: Floats) -> Floats:
        """The nearest position that could have given this reading."""
        slack = self.program.tolerance / 8
        below = np.where(reading <= self.window[0], -np.inf, reading - slack)
        above = np.where(reading >= self.window[1], np.inf, reading + slack)
        first, second = self.response.position(below), self.response.position(above)
        return np.clip(position, np.minimum(first, second), np.maximum(first, second))
