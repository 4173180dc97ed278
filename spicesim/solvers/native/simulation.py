"""A circuit held open in the compiled solver."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from circuits.arrays.subarrays import Floats, Subarrays
from circuits.circuit import Circuit
from circuits.closed_form import eq13_applies
from circuits.netlist.part import SPEED
from circuits.parts.sampled import NO_TRANSISTOR, TransistorTable
from circuits.parts.settled import Settler, settled_readout, stated
from circuits.programs.phases import Phases, joined
from circuits.programs.pulse import Drive
from spicesim.errors import SimulationError
from spicesim.solvers.native import layout
from spicesim.solvers.native.block import Cells, new_block
from spicesim.solvers.native.charging import ROWS
from spicesim.solvers.native.kernel import kernel_of
from spicesim.solvers.native.readout import coefficients
from spicesim.solvers.native.sequencer import advance
from spicesim.solvers.native.stepper import STIFF_STEPS
from spicesim.solvers.simulation import DETAIL, Peaks, Readings, Solver

FEW_CELLS = 256
"""For so few, each call of the kernel would cost more than its work."""

_DETAIL_ROWS = (layout.RESISTANCE, layout.DEVICE_VOLTAGE, layout.DEVICE_CURRENT, layout.WIRE_DROP, layout.AMPLIFIER)


class Native(Solver):
    """`tolerance` is a step's error in a state, for each unit of its scale. `readout` is needed where that had to be
    measured, and `transistor` holds the access transistor's figures. `detail` follows each cell's stress. For `lumped`,
    see `Settings`.

    It steps explicitly until a device proves stiff, and implicitly from then on. Setting `abandoned` ends it early.
    """

    def __init__(
        self,
        circuit: Circuit,
        drive: Drive,
        subarrays: Subarrays,
        tolerance: float,
        *,
        readout: Settler | None = None,
        transistor: TransistorTable = NO_TRANSISTOR,
        detail: bool = False,
        lumped: int = layout.WHOLE,
        abandoned: threading.Event | None = None,
    ) -> None:
        super().__init__(circuit, drive, subarrays)
        built_in = circuit.readout, circuit.divider, stated(circuit.amplifier), circuit.amplifier.offset
        self.readout = readout(subarrays.readout) if readout else settled_readout(*built_in, subarrays.readout)
        self.transistor = transistor
        if eq13_applies(circuit):  # The logit follows the charge, so errors do not grow.
            tolerance *= 6 if circuit.pulse.compliance else 60
        self.kernel, self.lumped, self.tolerance, self.abandoned = (
            kernel_of(circuit.device),
            lumped,
            tolerance,
            abandoned,
        )
        self.varied: Mapping[str, Floats] = {name: self.topology.lanes(x) for name, x in subarrays.device.items()}
        shape = rows, lanes = self.topology.subarray[0], self.lanes
        self.width = lanes if self.topology.shared_rows else min(lanes, 64 if lumped or rows == 1 else 32)
        stuck, drift, shift = (
            self.topology.lanes(subarrays.cells[name]) if name in subarrays.cells else np.full(shape, normal)
            for name, normal in (("stuck", 0.0), ("drift", 1.0), ("threshold", 0.0))
        )
        self.cells = Cells(
            state=self.kernel.start(self.varied, shape),
            values=np.empty((0, *shape)),
            stuck=stuck,
            drift=drift,
            shift=shift,
            readout=coefficients(self.readout, len(subarrays) if subarrays.readout else 1),
            found=np.zeros((7, *shape)),
            totals=np.zeros((5, self.width)),
            seen=np.zeros((-(-lanes // self.width), rows + 1, 4, self.width)),
            charged=np.zeros((-(-lanes // self.width), ROWS, self.width)),
            detail=detail,
        )
        self.start = self.cells.state.copy()
        self._use(implicit=self.kernel.relaxation * circuit.pulse.width > 3 * STIFF_STEPS)

    def restart(self) -> None:
        self.cells.state[...], self.cells.seen[...], self.cells.charged[...] = self.start, 0.0, 0.0

    def change_speed(self, speed: Floats) -> None:
        if self.waiting:
            self.advance(joined(self.waiting))
        self.waiting, self.varied = [], {**self.varied, SPEED: self.topology.lanes(speed)}
        self.cells.values[...] = self.kernel.constants(self.compiled, self.varied, self.cells.stuck.shape)

    def _use(self, *, implicit: bool) -> None:
        self.compiled = self.kernel.compiled(implicit=implicit)
        self.block = new_block(
            self.circuit,
            self.kernel,
            self.readout,
            self.transistor,
            self.width,
            self.tolerance,
            lumped=self.lumped,
            implicit=implicit,
        )
        self.cells = self.cells._replace(
            values=self.kernel.constants(self.compiled, self.varied, self.cells.stuck.shape)
        )

    def advance(self, phases: Phases) -> None:
        if self.abandoned and self.abandoned.is_set():
            raise SimulationError("the run was abandoned")
        carried = [(x, x.copy()) for x in (self.cells.state, self.cells.totals, self.cells.seen, self.cells.charged)]
        while not advance(self.block, self.compiled.linearise, self.compiled.rates, phases, self.cells):
            if self.block.settings.implicit:
                raise SimulationError("the native solver did not converge; --engine ngspice may cope with this design")
            for values, before in carried:
                values[...] = before
            self._use(implicit=True)

    def sample(self, writes: Iterable[Phases], reads: Iterable[Phases], rows: Sequence[int]) -> Floats:
        at_once = self.lumped or self.cells.stuck.size <= FEW_CELLS
        for phases in [joined([*writes, *reads])] if at_once else chain(writes, reads):
            self.advance(phases)
        found = self.cells.found
        with np.errstate(divide="ignore", invalid="ignore"):
            beta, largest = self.readout.sample(found[layout.SAMPLED_V2, rows], found[layout.SAMPLED_OUT2, rows])
        if self.cells.detail:
            found[layout.AMPLIFIER, rows] = np.maximum(found[layout.AMPLIFIER, rows], largest)
        if not np.isfinite(beta).all():
            raise SimulationError("the native solver's β is not finite: no read current reaches R14")
        return self.topology.from_lanes(beta)

    def readings(self, beta: Floats) -> Readings:
        found, totals = self.cells.found, self.cells.totals
        self.cells = self.cells._replace(found=np.zeros_like(found), totals=np.zeros_like(totals))
        rows = zip(DETAIL, _DETAIL_ROWS, strict=True) if self.cells.detail else ()
        detail = {name: self.topology.from_lanes(found[row]) for name, row in rows}
        return Readings(
            beta, Peaks(*totals[: layout.ENERGY].max(axis=1).tolist()), float(totals[layout.ENERGY].sum()), detail
        )
