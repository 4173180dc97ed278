"""The data that the transient kernels share: a block of columns, solved side by side."""

from typing import NamedTuple

import numpy as np

from circuits.arrays.passive import UNSELECTED
from circuits.arrays.subarrays import Floats
from circuits.circuit import Circuit
from circuits.parts.sampled import TransistorTable
from circuits.parts.settled import SettledReadout
from spicesim.solvers.native.kernel import Kernel
from spicesim.solvers.native.layout import CELL_ROWS, HIGHEST, LANE_ROWS, LEAK, LOWEST, NONE, SLOPES
from spicesim.solvers.native.mesh import Mesh, new_mesh
from spicesim.solvers.native.readout import TERMS

NEGLIGIBLE = 2e-6
"""A charging time, as a share of a write, that is left out."""


class Settings(NamedTuple):
    """The design's scalars. A limit that is absent is NONE, and a part that is absent is 0.

    If `lumped`, a block holds only the selected row of a 1T1R array. The other rows are one leak, and catch up later.
    The columns of a `passive` array share their steps. A device has `states`, which with its other unknowns make
    `inner`. `tolerance` is a step's error in a state, for each unit of its scale.
    Newton's method has `converged` after so small a step, as its error is then about the square of that.
    """

    passive: bool
    biased: bool
    lumped: int
    nonlinear: bool
    implicit: bool
    states: int
    inner: int
    closed: float
    opened: float
    selector_current: float
    selector_voltage: float
    driver: float
    most_volts: float
    most_amps: float
    limit_conductance: float
    rail: tuple[float, float]
    charging: tuple[float, float, float, float]
    tolerance: float
    converged: float


class Block(NamedTuple):
    """`cells`, `values` and `unknowns` have a row for each quantity, over the flattened (rows, columns). So has
    `states`, over (states, rows, columns). `unknowns` holds the values of the kernel's unknowns, then their shifts and
    their slopes.

    For independent columns, `line` holds the ohms of a segment and its return, and then those that lead to the leak.
    """

    settings: Settings
    cells: Floats
    values: Floats
    unknowns: Floats
    states: Floats
    lanes: Floats
    readout: Floats
    mesh: Mesh
    line: Floats
    transistor: TransistorTable


class Cells(NamedTuple):
    """Any number of columns; the last two axes are (rows, columns). `state` is carried from call to call.

    So are `seen` and `charged`, which have a first axis for the blocks. `seen` holds the lanes FLUX to MOMENT as each
    lumped row last saw them, and last as they are now. `charged` is the `work` of the function of that name.

    Peaks in each cell are followed only with `detail`.
    """

    state: Floats
    values: Floats
    stuck: Floats
    drift: Floats
    shift: Floats
    readout: Floats
    found: Floats
    totals: Floats
    seen: Floats
    charged: Floats
    detail: bool


def _charging(
    circuit: Circuit, settled: SettledReadout, line: float, tolerance: float
) -> tuple[float, float, float, float]:
    """For `charged_write`: the farads on V1 and V2, the first piece's seconds, and the factor by which pieces grow.

    `line` is the farads of one line's transistors. All are 0 where the charging is too brief to matter, or where writes
    do not reach the readout.
    """
    readout, pulse, (on_v1, on_v2) = circuit.readout, circuit.pulse, (farads + line for farads in settled.farads)
    on_v1 *= pulse.drive == "current"  # A voltage source charges its own at once.
    slowest = (on_v1 + on_v2) * (readout.r1 + readout.r14) + on_v1 * readout.kappa
    if circuit.topology.shared_rows or slowest < NEGLIGIBLE * pulse.width:
        return 0.0, 0.0, 0.0, 0.0
    pace = 7 if on_v1 else 20  # V1 follows the device's resistance, which V2 hardly does.
    growth = 1 + min(pace * (tolerance * pulse.width / slowest) ** (1 / 3), 1.0)
    return on_v1, on_v2, (growth - 1) * max(on_v1, on_v2) * readout.r1 / 2, growth


def new_block(
    circuit: Circuit,
    kernel: Kernel,
    readout: SettledReadout,
    transistor: TransistorTable,
    columns: int,
    tolerance: float,
    *,
    lumped: int,
    implicit: bool,
) -> Block:
    array, pulse, topology, compiled = (
        circuit.array,
        circuit.pulse,
        circuit.topology,
        kernel.compiled(implicit=implicit),
    )
    settings = Settings(
        passive=topology.shared_rows,
        biased=array.scheme in UNSELECTED,
        lumped=lumped,
        nonlinear=compiled.nonlinear,
        implicit=implicit,
        states=len(kernel.states),
        inner=compiled.inner,
        closed=array.closed * topology.wired,
        opened=transistor.off_ohms or array.switch_off,
        selector_current=array.selector_current or 0.0,
        selector_voltage=array.selector_voltage,
        driver=1 / (pulse.source_resistance + topology.driver_switch),
        most_volts=pulse.compliance if pulse.compliance and pulse.drive == "current" else NONE,
        most_amps=pulse.compliance if pulse.compliance and pulse.drive == "voltage" else NONE,
        limit_conductance=pulse.limit_conductance,
        rail=(max(readout.rails[0], -NONE), min(readout.rails[1], NONE)),
        charging=_charging(circuit, readout, array.rows * transistor.farads, tolerance),
        tolerance=tolerance,
        converged=min(max(0.5 * tolerance**0.5, 1e-6), 1e-4) if implicit else 1e-6,
    )
    rows = 1 if lumped else topology.subarray[0]
    count = rows * columns
    states = np.zeros((SLOPES + 7, settings.states * count))
    states[LOWEST], states[HIGHEST] = np.clip([kernel.lowest, kernel.highest], -NONE, NONE).repeat(count, axis=1)
    lanes = np.zeros((LANE_ROWS, columns))
    lanes[LEAK] = bool(lumped) * (array.rows - 1) / settings.opened
    return Block(
        settings,
        cells=np.zeros((CELL_ROWS, count)),
        values=np.zeros((len(compiled.constants), count)),
        unknowns=np.zeros((3 * compiled.unknowns, count)),
        states=states,
        lanes=lanes,
        readout=np.zeros((TERMS, columns)),
        mesh=new_mesh(rows, columns, *topology.segments),
        line=np.array([sum(topology.segments), 0.0]),
        transistor=transistor if lumped else transistor._replace(others=0.0),
    )
