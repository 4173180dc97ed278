"""Calibration: each cell is measured once at many levels, and then written with one corrected pulse."""

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.programs.response import Response

LEVELS = 64
STEEP_SHARE = 0.3
"""Of the levels, those that go where the nominal curve is steep. The rest are even: a built cell's may be anywhere."""


def levels(response: Response) -> Floats:
    """The pulses that measure a cell, as shares of full scale."""
    positions = np.union1d(response.positions, [0, 1])
    travel = np.abs(response.reading(positions) - response.readings[0])
    along = STEEP_SHARE * travel / travel[-1] + (1 - STEEP_SHARE) * positions
    return np.interp(np.linspace(0, 1, LEVELS), along, positions)


def corrected(response: Response, pulses: Floats, readings: Floats, aims: Floats, ends: tuple[float, float]) -> Floats:
    """The pulse that takes each cell to its aim, of shape (tiles, cells), from its `readings` after each of `pulses`.

    As a position, what a cell reads is nearly a straight line in the pulse. Between two readings it is taken for the
    parabola nearest to four that lie inside the `ends` of the ADC.
    """
    aims, window = response.position(aims), np.sort(response.position(ends))
    readings, cells = np.maximum.accumulate(response.position(readings)), np.arange(readings.shape[1])
    first = np.minimum((readings <= window[0]).sum(axis=0), len(pulses) - 4)
    last = np.maximum((readings < window[1]).sum(axis=0) - 4, first)
    near = np.clip(np.arange(len(pulses) - 1)[:, None] - 1, first, last)[..., None] + np.arange(4)
    width = np.diff(pulses)
    x = (pulses[near] - pulses[:-1, None, None]) / width[:, None, None]
    powers = x[..., None, :] ** np.arange(3)[:, None]
    terms = np.linalg.solve(powers @ powers.mT, powers @ readings[near, cells[:, None]][..., None])[..., 0]

    piece = np.zeros(aims.shape, np.intp)
    for reading in readings[1:-1]:
        piece += reading < aims
    c0, c1, c2 = (terms[piece, cells, power] for power in range(3))
    share, step = np.full(aims.shape, 0.5), 0.25
    for _ in range(12):  # Bisection, as noise may leave the parabola with a dip.
        share += np.copysign(step, aims - (c0 + share * (c1 + share * c2)))
        step /= 2
    return np.where(aims <= readings[0], pulses[0], pulses[piece] + share * width[piece])
