"""A map of currents, cut into the subarrays that write it."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.arrays.subarrays import Floats, Subarrays
from circuits.circuit import Circuit

SIGMAS = 5
"""No threshold is drawn from further out."""


class Tiling:
    """Currents of shape (..., height, width) on the built array. A physical cell keeps its parts from tile to tile.

    The last tiles are filled with zero current. If cells may be stuck, `stuck_at` is their low and high ohms.
    """

    def __init__(self, circuit: Circuit, currents: Floats, stuck_at: tuple[float, float] | None = None) -> None:
        array, variation = circuit.array, circuit.variation
        self.shape = currents.shape
        self._subarray = rows, columns = circuit.topology.subarray
        planes = np.atleast_2d(currents)
        self._plane = height, width = planes.shape[-2:]
        self._grid = (prod(planes.shape[:-2]), -(-height // rows), -(-width // columns))
        delivered = self.cut(circuit.pulse.delivered(planes.reshape(-1, height, width)))

        size, (down, across) = (array.rows, array.columns), (array.rows // rows, array.columns // columns)
        factors = {name: variation.factors(name, spread, size) for name, spread in variation.device.items()}
        built = {
            "device": {name: self.cut(x[None]) for name, x in circuit.device.varied(factors).items()},
            "cells": {name: self.cut(x[None]) for name, x in _faults(circuit, size, stuck_at).items()},
            "readout": _readouts(circuit, down * across),
        }
        site = None
        if any(built.values()):
            y, x = np.ogrid[: self._grid[1], : self._grid[2]]
            site = np.broadcast_to(y % down * across + x % across, self._grid).ravel()
        speed = variation.factors("cycle", variation.cycle, delivered.shape) if variation.cycle else None
        self.subarrays = Subarrays(delivered, site, built, speed)

    def place(self, circuit: Circuit, cells: NDArray[np.intp]) -> None:
        """Give each subarray the parts of the one that holds its (row, column) of `cells`."""
        if self.subarrays.site is not None:
            y, x = (cells // self._subarray).T
            self.subarrays = replace(self.subarrays, site=y * (circuit.array.columns // self._subarray[1]) + x)

    def assemble(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values of shape (subarrays, rows, columns), back in the shape of the currents."""
        (planes, down, across), (rows, columns), (height, width) = self._grid, self._subarray, self._plane
        padded = values.reshape(planes, down, across, rows, columns).swapaxes(2, 3)
        return padded.reshape(planes, down * rows, across * columns)[:, :height, :width].reshape(self.shape)

    def cut(self, planes: Floats) -> Floats:
        """Values of shape (planes, height, width) as (subarrays, rows, columns)."""
        (count, height, width), (rows, columns) = planes.shape, self._subarray
        if height % rows or width % columns:
            planes = np.pad(planes, ((0, 0), (0, -height % rows), (0, -width % columns)))
        blocks = planes.reshape(count, -1, rows, planes.shape[2] // columns, columns)
        return blocks.swapaxes(2, 3).reshape(-1, rows, columns)


def _faults(circuit: Circuit, built: tuple[int, int], stuck_at: tuple[float, float] | None) -> dict[str, Floats]:
    variation, faults = circuit.variation, {}
    if variation.stuck_low or variation.stuck_high:
        assert stuck_at
        draw = variation.stream("stuck").random(built)
        faults["stuck"] = np.select([draw < variation.stuck_low, draw >= 1 - variation.stuck_high], stuck_at, 0.0)
    if variation.drift or variation.drift_spread:
        exponents = variation.stream("drift").normal(variation.drift, variation.drift_spread, built)
        faults["drift"] = variation.age**exponents
    if variation.access_threshold and circuit.transistor:
        deviations = variation.stream("threshold").normal(size=built).clip(-SIGMAS, SIGMAS)
        faults["threshold"] = variation.access_threshold * deviations
    return faults


def _readouts(circuit: Circuit, count: int) -> dict[str, Floats]:
    variation, parts = circuit.variation, {}
    if variation.resistors:
        for name, ohms in circuit.readout.resistors().items():
            parts[name] = ohms * variation.factors(f"readout {name}", variation.resistors, (count,))
    if variation.amplifier_offset:
        for name in circuit.readout.offsets:
            parts[name] = variation.stream(name).normal(circuit.amplifier.offset, variation.amplifier_offset, count)
    return parts
