"""A device under a record's source: on its compiled kernel for many sets of parameters at once, or in ngspice."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.benches import device_deck
from circuits.netlist.expressions import apply, current
from circuits.netlist.part import element
from circuits.parts.memristors import Device, Memdiode
from spicesim.solvers import trace
from spicesim.solvers.native.kernel import Kernel, kernel_of
from spicesim.solvers.native.layout import CELL_ROWS
from spicesim.solvers.ngspice import run_deck
from spicesim.studies.fit.record import Record

SERIES = "series (Ω)"
"""The source's ohms, as one more parameter. No parameter of a part can have this name."""

ROUGH, FINE, EXACT = 3e-2, 1e-3, 2e-5
"""A step's error, as a share of a state: for a search, for its last steps, and for the result."""

VECTOR = 4
"""The kernel works on so many sets at once."""


def kernel_for(device: Device) -> Kernel:
    """One that serves any values of its parameters. Raises `Uncompilable`."""
    return kernel_of(device.with_every_term() if isinstance(device, Memdiode) else device)


def traced(
    device: Device, sets: Mapping[str, Floats], record: Record, tolerance: float, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """Amperes, of shape (groups, times, sets), and the last states. A group that has no solution is NaN.

    Each array of `sets` has the shape (groups, sets). Each run of the record begins from the `start` states, or reset.
    """
    kernel = kernel_for(device)
    compiled, states = kernel.compiled(implicit=True), len(kernel.states)
    groups, count = next(iter(sets.values())).shape if sets else (1, 1)
    padded = np.minimum(np.arange(lanes := -(-count // VECTOR) * VECTOR), count - 1)
    varied: dict[str, Any] = device.values() | {name: values[:, padded] for name, values in sets.items()}

    def by_group(rows: Floats) -> Floats:
        return np.moveaxis(np.broadcast_to(rows, (len(rows), groups, lanes)), 0, 1).copy()

    values = by_group(kernel.constants(compiled, varied, (groups, lanes)))
    series = by_group(np.array([varied.get(SERIES, [[record.series]])], float))
    first = kernel.start(varied, (groups, lanes)) if start is None else start[:, None, None]
    unbounded = np.full(compiled.inner - states, math.inf)
    work = trace.Work(
        np.empty((CELL_ROWS, lanes)),
        np.empty((values.shape[1], lanes)),
        np.empty((3 * compiled.unknowns, lanes)),
        np.empty((states, lanes)),
        np.empty((trace.LANE_ROWS, lanes)),
        np.empty((4, compiled.inner, lanes)),
        np.append(kernel.lowest, -unbounded),
        np.append(kernel.highest, unbounded),
        np.empty(2),
        tolerance,
    )
    currents = []
    for run in record.runs():
        currents.append(np.empty((groups, len(run.time), lanes)))
        last = by_group(first)
        work.limits[:] = record.compliance[run.run[0], ::-1] * (-1, 1)
        trace.trace(work, compiled.linearise, run.time, run.voltage, (values, series, last), currents[-1])
    return (np.hstack(currents) if len(currents) > 1 else currents[0])[..., :count], last[..., :count]


def replayed(device: Device, record: Record) -> Floats:
    """The amperes that ngspice finds at the record's times."""
    part, amperes, currents = device.part(), current("probe_station"), []
    for run in record.runs():
        drop = amperes * record.series
        for sign, limit in zip((1, -1), record.compliance[run.run[0]].tolist(), strict=True):
            if math.isfinite(limit):  # Past its limit, the source's ohms are so high that it passes only 1e-4 more.
                drop += sign * apply("max", sign * amperes - limit, 0) * (1e4 * np.abs(run.voltage).max() / limit)
        source = element("bv", "probe_station", f"probe_station {part.ports[0]}", drop)
        probed = replace(part, ports=("probe_station", part.ports[1]), elements=(source, *part.elements))
        time = run.time - run.time[0]
        found = run_deck(device_deck(probed, np.c_[time, run.voltage].tolist(), spans=len(time) // 32 + 12))
        currents.append(np.interp(time, found.time, found.data[2]))
    return np.concatenate(currents)
