"""What a reviewer wants beside a map of β: a cell's waveforms, the worst tile's stress, and the limits."""

from typing import Any

import numpy as np
import xarray

from circuits.programs.program import Controller
from spicesim.design import Design
from spicesim.engines import simulate_beta
from spicesim.engines.cost import ngspice_seconds
from spicesim.engines.ideal import nominal
from spicesim.io.datasets import map_dataset
from spicesim.results.beta import BetaMap, place
from spicesim.results.check import Finding
from spicesim.studies.check.findings import Findings
from spicesim.studies.probe import REFINEMENT, probe, typical_current

COLUMN_SECONDS, MESH_SECONDS = 0.15, 2.0
"""The array is halved until ngspice should take less than this over the waveforms. In a column, the other cells are
switched off and matter little. In a passive array they are the sneak paths, so more of them are kept."""


def middling_current(design: Design, found: BetaMap | None) -> float:
    """The current of the map's cell that is nearest to three quarters of its range of β, or a like one."""
    if found is None:
        return typical_current(design)
    step = -(-found.beta.size // 100_000)
    beta, currents = found.beta.ravel()[::step], found.currents.ravel()[::step]
    return float(currents[np.abs(beta - beta.min() - 0.75 * np.ptp(beta)).argmin()])


def cell_waveforms(design: Design, current: float) -> tuple[xarray.Dataset, str]:
    """The write and the read of the cell with the longest wires, in ngspice, and the deck.

    Every cell is nominal, and is written with `current`. Each `time` counts from the start of its `phase`.
    `whole_wires` tells a report that the wires kept their length, which those of some stored runs did not.
    """
    design = design.changed(nominal(design))
    seconds = MESH_SECONDS if design.topology.shared_rows else COLUMN_SECONDS
    while ngspice_seconds(design, 1, REFINEMENT) > seconds and max(design.topology.subarray) > 2:
        design = _halved(design)
    rows, columns = design.topology.subarray
    found = probe(design, (rows - 1, columns - 1), currents=current, refinement=REFINEMENT)
    parts = []
    for phase, (start, _) in found.spans.items():
        inside = np.flatnonzero(found.steady & found.during(phase))
        parts.append((inside, found.time[inside] - start, np.full(len(inside), phase, object)))
    points, times, phases = map(np.concatenate, zip(*parts, strict=True))
    units = {**found.units, "beta": ""}
    return xarray.Dataset(
        {name: ("point", wave[points], {"units": units[name] or "1"}) for name, wave in found.waves.items()},
        coords={"time": ("point", times, {"units": "s"}), "phase": ("point", phases)},
        attrs={"current": current, "rows": rows, "columns": columns, "whole_wires": 1},
    ), found.deck


def _halved(design: Design) -> Design:
    """With half the rows and columns on wires of the same length, so that the furthest cell sees the same ohms."""
    rows, columns = design.topology.subarray
    fewer = {"array.rows": -(-rows // 2), "array.columns": -(-columns // 2)}
    down, across = rows / fewer["array.rows"], columns / fewer["array.columns"]
    column, row = design.topology.segments
    wires = {
        "array.column_resistance": column * down,
        "array.row_resistance": row * (across if design.topology.shared_rows else down),
        "array.wire_capacitance": design.array.wire_capacitance * down,
    }
    return design.changed(fewer | wires)


def hardest_tile(
    design: Design, found: BetaMap, jobs: int | None, controller: Controller | None = None
) -> xarray.Dataset:
    """The tile that draws the most current, simulated again to follow each cell."""
    planes = found.currents.reshape(-1, *np.atleast_2d(found.currents).shape[-2:])
    rows, columns = design.array.rows, design.array.columns
    tops, lefts = np.arange(0, planes.shape[1], rows), np.arange(0, planes.shape[2], columns)
    drawn = np.array([np.add.reduceat(np.add.reduceat(np.abs(one), tops), lefts, axis=1) for one in planes])
    plane, down, across = map(int, np.unravel_index(drawn.argmax(), drawn.shape))
    top, left = down * rows, across * columns
    currents = planes[plane, top : top + rows, left : left + columns]
    tile = simulate_beta(currents, design, engine=found.engine, jobs=jobs, detail=True, controller=controller)
    return map_dataset({"currents": currents, **tile.detail}, plane=plane, top=top, left=left)


def frame_energy(design: Design, found: BetaMap) -> float:
    """Joules for one write and read of the whole array, on average."""
    return found.energy / found.beta.size * design.array.rows * design.array.columns


def held_to_limits(design: Design, found: BetaMap, plane: str = "map") -> list[Finding]:
    """Those limits that a map of β measures. `check` judges them all, and seeks out the worst case.

    `plane` is the word for each of its maps, if there are several.
    """
    measured: list[tuple[str, Any, str, str]] = [
        ("supply", found.peak_voltage, "V", "peak at a driver"),
        ("source_current", found.peak_current, "A", "peak from a driver"),
        ("device_voltage", found.device_voltage, "V", "peak in any device of any tile"),
        ("device_current", found.device_current, "A", "peak in any device of any tile"),
        ("frame_time", found.frame_time, "s", ""),
        ("frame_energy", frame_energy(design, found), "J", "mean of the frames"),
    ]
    if found.eq13 and found.engine != "closed-form":
        measured.append(("beta_error", found.eq13.worst, "", f"from Eq. 13, at {place(found.eq13.pixel, plane)}"))
    if found.loop:
        measured.append(("pulses", found.loop.pulses, "", "mean of the cells"))
        if aim := found.loop.aim:
            measured.append(("beta_error", aim.worst, "", f"from its aim, at {place(aim.pixel, plane)}"))
    return Findings(design, found.currents, ()).transistor(found) + [
        Finding(name, float(value), limit, bool(value <= limit), unit, where=where)
        for name, value, unit, where in measured
        if (limit := getattr(design.limits, name))
    ]
