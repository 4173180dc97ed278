"""Resistive lines with a conductance to ground at each node, solved by recurrence from the far end.

With Y the conductance seen at node k, looking away from the line's end, and r the segment that leads to it:
Y[k] = g[k] + a[k+1]·Y[k+1], a[k] = 1/(1 + r·Y[k]), J[k] = j[k] + a[k+1]·J[k+1], v[k] = a[k]·(v[k−1] + r·J[k]).
Nothing divides by r, so an ideal line is no special case. Columns run along axis 0, and are solved side by side.
"""

import numpy as np

from circuits.arrays.subarrays import Floats
from spicesim.solvers.native.jit import inner

ABREAST = 4
"""Rows that are solved together, as each step along one has to wait for the last."""


@inner
def factor_columns(g: Floats, r: float, a: Floats, y: Floats) -> None:
    """Fill `a`, and `y` with the conductance that each column shows at its end."""
    y[:] = 0.0
    for k in range(g.shape[0] - 1, -1, -1):
        gk, ak = g[k], a[k]
        for c in range(y.size):
            total = gk[c] + y[c]
            ak[c] = share = 1 / (1 + r * total)
            y[c] = share * total


@inner
def gather_columns(a: Floats, j: Floats, gathered: Floats, end: Floats) -> None:
    """Fill `gathered` with J, and `end` with the current that each column would push into a grounded end."""
    end[:] = 0.0
    for k in range(a.shape[0] - 1, -1, -1):
        ak, jk, into = a[k], j[k], gathered[k]
        for c in range(end.size):
            into[c] = total = jk[c] + end[c]
            end[c] = ak[c] * total


@inner
def spread_columns(a: Floats, r: float, end: Floats, v: Floats) -> None:
    """Turn `v` from J into the voltages that follow from those at the ends."""
    last = end
    for k in range(a.shape[0]):
        ak, vk = a[k], v[k]
        for c in range(end.size):
            vk[c] = ak[c] * (last[c] + r * vk[c])
        last = vk


@inner
def factor_rows(g: Floats, r: float, a: Floats, y: Floats) -> None:
    y[:] = 0.0
    for top in range(0, y.size, ABREAST):
        for k in range(g.shape[1] - 1, -1, -1):
            for row in range(top, min(top + ABREAST, y.size)):
                total = g[row, k] + y[row]
                a[row, k] = share = 1 / (1 + r * total)
                y[row] = share * total


@inner
def solve_rows(a: Floats, r: float, conductance: Floats, top: int, v: Floats, end: Floats) -> None:
    """Turn `ABREAST` rows of `v` from the currents into their nodes into their voltages, and likewise those of `end`.

    `conductance` is the source's and the row's own together. Rows past the last are spare, and hold zeros.
    """
    a0, a1, a2, a3, v0, v1, v2, v3 = (
        a[top],
        a[top + 1],
        a[top + 2],
        a[top + 3],
        v[top],
        v[top + 1],
        v[top + 2],
        v[top + 3],
    )
    j0 = j1 = j2 = j3 = 0.0
    for back in range(v0.size):
        k = np.uint64(v0.size - 1 - back)  # Unsigned, so that it is not tested for counting from the end.
        j0, j1, j2, j3 = (
            a0[k] * j0 + a0[k] * v0[k],
            a1[k] * j1 + a1[k] * v1[k],
            a2[k] * j2 + a2[k] * v2[k],
            a3[k] * j3 + a3[k] * v3[k],
        )
        v0[k], v1[k], v2[k], v3[k] = r * j0, r * j1, r * j2, r * j3
    for n, gathered in enumerate((j0, j1, j2, j3)):
        end[top + n] = (end[top + n] + gathered) / conductance[top + n]
    j0, j1, j2, j3 = end[top], end[top + 1], end[top + 2], end[top + 3]
    for n in range(v0.size):
        j0, j1, j2, j3 = a0[n] * j0 + v0[n], a1[n] * j1 + v1[n], a2[n] * j2 + v2[n], a3[n] * j3 + v3[n]
        v0[n], v1[n], v2[n], v3[n] = j0, j1, j2, j3
