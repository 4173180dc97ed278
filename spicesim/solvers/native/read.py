"""The DC read of a passive crossbar."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays.subarrays import Floats
from spicesim.errors import InputError, SimulationError
from spicesim.solvers.native.jit import SOURCES, entry
from spicesim.solvers.native.mesh import CONDUCTANCE, CURRENT, VOLTAGE, Mesh, factor, new_mesh, solve
from spicesim.solvers.ngspice import job_count

MAX_CELLS = 8192**2
TOLERANCE = 1e-12
STIFF = 2.0**100
"""Siemens of an ideal voltage source."""


def _compile(sources: str) -> Any:
    @entry
    def read(mesh: Mesh, voltages: Floats, currents: Floats) -> bool:
        factor(mesh)
        for n in range(len(voltages)):
            for k in range(voltages.shape[1]):
                mesh.row_ends[CURRENT, k] = STIFF * voltages[n, k]
            mesh.row[:] = 0.0
            if solve(mesh, TOLERANCE) < 0:
                return False
            for c in range(currents.shape[1]):
                currents[n, c] = STIFF * mesh.column_ends[VOLTAGE, c]
        return len(sources) > 0

    return read


_read = _compile(SOURCES)


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        if not np.iscomplexobj(values):
            return np.asarray(values, dtype=float)
    except (ValueError, TypeError):
        pass
    raise InputError(f"{name} must be a rectangular array of real numbers")


def read_array(
    resistances: ArrayLike, voltages: ArrayLike, wire_resistance: ArrayLike = 0.0, *, jobs: int | None = None
) -> Floats:
    """The amperes that flow out of each column, for `voltages` on the rows.

    `resistances` is (rows, columns), in ohms, with inf for an open cell. Rows are driven from the left and
    columns are grounded below the last row, each through one more segment. `wire_resistance` is the ohms of a
    segment, or a pair (row, column). `voltages` is (rows,) for a result of (columns,); or (rows, n), one vector
    in each column as in badcrossbar, for a result of (n, columns).
    """
    ohms, volts = _numbers("resistances", resistances), _numbers("voltages", voltages)
    wires = _numbers("wire_resistance", wire_resistance)
    if ohms.ndim != 2 or not 0 < ohms.size <= MAX_CELLS:
        raise InputError(
            f"resistances must have the shape (rows, columns) and 1 to {MAX_CELLS:,} cells, not {ohms.shape}"
        )
    if not ohms.min() > 0:
        raise InputError(f"resistances must be above zero, and one is {ohms.min():g}")
    rows, columns = ohms.shape
    if volts.ndim not in (1, 2) or len(volts) != rows:
        raise InputError(f"voltages must have the shape ({rows},) or ({rows}, n), one for each row, not {volts.shape}")
    if not np.isfinite(volts).all():
        raise InputError("voltages must be finite")
    if wires.shape not in ((), (2,)) or not (np.isfinite(wires).all() and wires.min() >= 0):
        raise InputError(
            "wire_resistance must be a finite number of ohms, not negative, or a pair (row, column) of them"
        )
    row_ohms, column_ohms = np.broadcast_to(wires, 2).tolist()

    def solved(vectors: Floats) -> Floats:
        mesh, currents = new_mesh(rows, columns, column_ohms, row_ohms), np.empty((len(vectors), columns))
        np.divide(1, ohms[::-1], out=mesh.g)  # A mesh's columns end at row 0.
        mesh.row_ends[CONDUCTANCE] = mesh.column_ends[CONDUCTANCE] = STIFF
        if not _read(mesh, np.ascontiguousarray(vectors[:, ::-1]), currents):
            raise SimulationError("the DC solver did not converge")
        return currents

    vectors = volts.reshape(rows, -1).T
    superposed = len(vectors) > rows  # The array is linear, so one solve for each row serves any number of vectors.
    basis = np.eye(rows) if superposed else vectors
    threads = min(job_count(jobs), len(basis))
    if threads < 2 or len(basis) * ohms.size < 20_000:
        currents = solved(basis)
    else:
        with ThreadPoolExecutor(threads) as pool:
            currents = np.vstack(list(pool.map(solved, np.array_split(basis, threads))))
    currents = vectors @ currents if superposed else currents
    return currents[0] if volts.ndim == 1 else currents
