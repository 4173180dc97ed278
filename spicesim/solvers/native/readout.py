"""The settled readout: linear in V1 and V2, except where an amplifier is at a rail."""

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.parts.settled import SettledReadout
from spicesim.solvers.native.jit import scalar

A1, B1, C1, A2, B2, C2, G1, J1, G2, H1, H2, J2 = range(TERMS := 12)
"""The terms of a `SettledReadout`."""


def coefficients(readout: SettledReadout, count: int) -> Floats:
    """Of shape (TERMS, count)."""
    rows = np.empty((TERMS, count))
    for row, term in zip(rows, (*readout.stages, *readout.load), strict=True):
        row[...] = term
    return rows


@scalar
def outputs(k: Floats, n: int, v1: float, v2: float, rails: tuple[float, float]) -> tuple[float, float]:
    out1 = min(max(k[A1, n] * v1 + k[B1, n] * v2 + k[C1, n], rails[0]), rails[1])
    return out1, min(max(k[A2, n] * out1 + k[B2, n] * v2 + k[C2, n], rails[0]), rails[1])


@scalar
def load(k: Floats, n: int, out1: float, out2: float, rails: tuple[float, float]) -> tuple[float, float, float]:
    """(u, w, c): while the same amplifiers are at their rails, the readout draws u·V1 + w·V2 + c from V2."""
    free1, free2 = rails[0] < out1 < rails[1], rails[0] < out2 < rails[1]
    h2 = k[H2, n] if free2 else 0.0
    h1 = k[H1, n] + h2 * k[A2, n]
    c = k[J2, n] - h1 * (k[C1, n] if free1 else out1) - k[H2, n] * (k[C2, n] if free2 else out2)
    h1 = h1 if free1 else 0.0
    return -h1 * k[A1, n], k[G2, n] - h1 * k[B1, n] - h2 * k[B2, n], c


@scalar
def side(value: float, limit: float | tuple[float, float]) -> float:
    """1 at or above the upper limit, −1 at or below the lower, and otherwise 0. One number stands for ± itself."""
    if isinstance(limit, float):
        low, high = -limit, limit
    else:
        low, high = limit
    return (1.0 if value >= high else 0.0) - (1.0 if value <= low else 0.0)
