"""A passive crossbar's DC solution, with a Norton source at the end of each line.

The rows are eliminated exactly. Conjugate gradients then solve for the columns, preconditioned by the columns'
own exact solution. A cell passes g·(column − row − e) from its column to its row.
"""

from typing import NamedTuple

import numpy as np

from circuits.arrays.subarrays import Floats
from spicesim.solvers.native.jit import inner
from spicesim.solvers.native.lines import (
    ABREAST,
    factor_columns,
    factor_rows,
    gather_columns,
    solve_rows,
    spread_columns,
)

CONDUCTANCE, CURRENT, VOLTAGE, OWN, SCRATCH = range(5)
"""The rows of `column_ends` and `row_ends`: the source, the solution, and the line's own conductance."""

ROW, COLUMN_SHARES, ROW_SHARES, RESIDUAL, DIRECTION, PUSHED, RESPONSE = range(7)
"""The planes of `work`, which have spare rows. The first is `row` itself; the shares are the a of `lines`."""


class Mesh(NamedTuple):
    """`g` and `e` and the sources go in. `column` and `row` come out, and `row` is the next solve's first guess."""

    column_ohms: float
    row_ohms: float
    g: Floats
    e: Floats
    column: Floats
    row: Floats
    column_ends: Floats
    row_ends: Floats
    work: Floats
    work_ends: Floats


def new_mesh(rows: int, columns: int, column_ohms: float, row_ohms: float) -> Mesh:
    # Spare rows also keep the planes from lying whole pages apart, where they would compete for lines of the cache.
    planes, ends = np.zeros((10, rows + ABREAST - 1, columns)), np.ones((2, rows + ABREAST - 1))
    (g, e, column), row, work = planes[:3, :rows], planes[3, :rows], planes[3:]
    column_ends, row_ends = np.zeros((5, columns)), np.zeros((4, rows))
    return Mesh(float(column_ohms), float(row_ohms), g, e, column, row, column_ends, row_ends, work, ends)


@inner
def factor(mesh: Mesh) -> None:
    """Needed whenever `g` changes."""
    rows = mesh.g.shape[0]
    factor_columns(mesh.g, mesh.column_ohms, mesh.work[COLUMN_SHARES, :rows], mesh.column_ends[OWN])
    factor_rows(mesh.g, mesh.row_ohms, mesh.work[ROW_SHARES, :rows], mesh.row_ends[OWN])


@inner
def _solve_columns(mesh: Mesh, j: Floats, v: Floats, sources: float) -> None:
    a, ends = mesh.work[COLUMN_SHARES, : v.shape[0]], mesh.column_ends
    gather_columns(a, j, v, ends[SCRATCH])
    for c in range(v.shape[1]):
        ends[VOLTAGE, c] = (sources * ends[CURRENT, c] + ends[SCRATCH, c]) / (ends[CONDUCTANCE, c] + ends[OWN, c])
    spread_columns(a, mesh.column_ohms, ends[VOLTAGE], v)


@inner
def _follow_rows(mesh: Mesh, scratch: Floats) -> None:
    """Solve the columns for the present rows."""
    for k in range(len(scratch)):
        g, e, row, into = mesh.g[k], mesh.e[k], mesh.row[k], scratch[k]
        for c in range(into.size):
            into[c] = g[c] * (row[c] + e[c])
    _solve_columns(mesh, scratch, mesh.column, 1.0)


@inner
def _follow_columns(mesh: Mesh, residual: Floats) -> float:
    """Solve the rows for the present columns, and find the columns' `residual`. Returns the cells' power."""
    rows, columns = mesh.g.shape
    ends, (conductance, end), power = mesh.row_ends, (mesh.work_ends[0], mesh.work_ends[1]), 0.0
    for top in range(0, rows, ABREAST):
        for k in range(top, min(top + ABREAST, rows)):
            g, e, row, column, into = mesh.g[k], mesh.e[k], mesh.row[k], mesh.column[k], residual[k]
            conductance[k], end[k] = ends[CONDUCTANCE, k] + ends[OWN, k], ends[CURRENT, k]
            for c in range(columns):
                into[c] = row[c]
                row[c] = g[c] * (column[c] - e[c])
        solve_rows(mesh.work[ROW_SHARES], mesh.row_ohms, conductance, top, mesh.work[ROW], end)
        for k in range(top, min(top + ABREAST, rows)):
            g, row, column, into = mesh.g[k], mesh.row[k], mesh.column[k], residual[k]
            ends[VOLTAGE, k] = end[k]
            for c in range(columns):
                into[c] = g[c] * (row[c] - into[c])
                power += g[c] * ((column[c] - row[c]) ** 2 + 1e-8 * row[c] ** 2)  # Not zero if all float together.
    return power


@inner
def _dot(x: Floats, y: Floats) -> float:
    total = 0.0
    for k in range(x.shape[0]):
        xk, yk = x[k], y[k]
        for c in range(xk.size):
            total += xk[c] * yk[c]
    return total


@inner
def solve(mesh: Mesh, tolerance: float) -> int:
    """The number of iterations that brought the residual to `tolerance`, relative and in energy; −1 if none did."""
    rows, columns = mesh.g.shape
    work, z, (conductance, end) = mesh.work, mesh.column, (mesh.work_ends[0], mesh.work_ends[1])
    # With T the columns' own matrix, `pushed` is T·direction, and `response` is how the rows follow `direction`.
    residual, direction, pushed, response = work[RESIDUAL, :rows], work[DIRECTION], work[PUSHED], work[RESPONSE]
    _follow_rows(mesh, residual)
    goal, last = tolerance**2 * _follow_columns(mesh, residual), np.inf
    for iteration in range(1000 + 20 * (rows + columns)):
        _solve_columns(mesh, residual, z, 0.0)
        size = _dot(residual, z)
        if not size > goal:
            _follow_rows(mesh, residual)
            if size <= goal:
                return iteration
            break
        keep, last, curvature = size / last, size, 0.0
        for top in range(0, rows, ABREAST):
            for k in range(top, min(top + ABREAST, rows)):
                g, p, w, zk, end[k] = mesh.g[k], direction[k], response[k], z[k], 0.0
                for c in range(columns):
                    p[c] = zk[c] + keep * p[c]
                    w[c] = g[c] * p[c]
            solve_rows(work[ROW_SHARES], mesh.row_ohms, conductance, top, response, end)
            for k in range(top, min(top + ABREAST, rows)):
                g, p, q, w, rk = mesh.g[k], direction[k], pushed[k], response[k], residual[k]
                for c in range(columns):
                    q[c] = rk[c] + keep * q[c]
                    curvature += p[c] * (q[c] - g[c] * w[c])
        step = size / curvature
        for k in range(rows):
            g, q, w, row, rk = mesh.g[k], pushed[k], response[k], mesh.row[k], residual[k]
            mesh.row_ends[VOLTAGE, k] += step * end[k]
            for c in range(columns):
                row[c] += step * w[c]
                rk[c] -= step * (q[c] - g[c] * w[c])
    work[DIRECTION] = work[PUSHED] = 0.0  # The next solve must not start from what is not a number.
    return -1
