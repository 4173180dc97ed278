"""Integrates the device states through one phase, by an embedded Runge–Kutta pair.

Independent columns each take steps of their own length, so a cell's result does not depend on its neighbours.
"""

from typing import Any

import numpy as np

from circuits.arrays.subarrays import Floats
from spicesim.solvers.native import layout as at
from spicesim.solvers.native.block import Block, Cells
from spicesim.solvers.native.jit import inline, inner, scalar
from spicesim.solvers.native.mesh import VOLTAGE
from spicesim.solvers.native.network import operating_point

# Each pair is its stages, of which the last is its result, and then its other result.
_EULER_HEUN = [[1], [1 / 2, 1 / 2]]
_DORMAND_PRINCE = [
    [1 / 5],
    [3 / 40, 9 / 40],
    [44 / 45, -56 / 15, 32 / 9],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    [5179 / 57600, 0, 7571 / 16695, 393 / 640, -92097 / 339200, 187 / 2100, 1 / 40],
]
_KENNEDY_CARPENTER = [
    [1 / 4, 1 / 4],
    [8611 / 62500, -1743 / 31250, 1 / 4],
    [5012029 / 34652500, -654441 / 2922500, 174375 / 388108, 1 / 4],
    [15267082809 / 155376265600, -71443401 / 120774400, 730878875 / 902184768, 2285395 / 8070912, 1 / 4],
    [82889 / 524892, 0, 15625 / 83664, 69875 / 102672, -2260 / 8211, 1 / 4],
    [4586570599 / 29645900160, 0, 178811875 / 945068544, 814220225 / 1159782912, -3700637 / 11593932, 61727 / 225920],
]
SLIGHT, EXPLICIT, IMPLICIT = range(3)
"""Euler's and Heun's methods suffice for most reads. The explicit pair has the orders 5 and 4; the implicit one, which
is stable however stiff the device is, 4 and 3."""

_PAIRS: tuple[Any, ...] = _EULER_HEUN, _DORMAND_PRINCE, _KENNEDY_CARPENTER
STAGES = np.array([len(pair) - 1 for pair in _PAIRS])
WEIGHTS = np.zeros((3, 7, 7))
for _method, _stage in ((method, stage) for method in range(3) for stage in range(STAGES[method] + 1)):
    WEIGHTS[_method, _stage, : len(_PAIRS[_method][_stage])] = _PAIRS[_method][_stage]
WEIGHTS[range(3), STAGES] -= WEIGHTS[range(3), STAGES - 1]  # Of the other result, only its difference is needed.

STIFF_STEPS, MAX_STEPS = 1000, 20_000
"""Steps in one phase after which the explicit pair gives way to the implicit one, and that gives up."""

IMPLICIT_SLACK, MOST_RELIEF = 10.0, 1000.0
"""How much more error the implicit pair's estimate may show: in any step, and again in a fast transient."""

COLD_ITERATIONS, WARM_ITERATIONS = 200, 30


@inline
def _mix(block: Block, weights: Floats, stages: int, into: Floats) -> None:
    """The weighted sum of the stages' slopes."""
    into[:] = 0.0
    for stage in range(stages):
        weight, slope = weights[stage], block.states[at.SLOPES + stage]
        for n in range(into.size if weight else 0):
            into[n] += weight * slope[n]


@inline
def _worst(block: Block, into: Floats) -> None:
    """The largest of WORST in each column; in a passive array, in any."""
    for n in range(into.size):
        into[n] = at.NONE * block.lanes[at.FAILED, n]
    for row in block.states[at.WORST].reshape(-1, into.size):
        for n in range(into.size):
            into[n] = max(into[n], row[n]) if row[n] == row[n] else at.NONE
    if block.settings.passive:
        largest = 0.0
        for n in range(into.size):
            largest = max(largest, into[n])
        into[:] = largest


@inline
def _plan(block: Block) -> float:
    """Set each column's next step, so that it cannot jump over a device's transition. Returns the most it moves."""
    states, lanes = block.states, block.lanes
    state, slope, worst, low, high = (
        states[at.STATE],
        states[at.SLOPES],
        states[at.WORST],
        states[at.LOWEST],
        states[at.HIGHEST],
    )
    for n in range(state.size):
        stopped = state[n] >= high[n] if slope[n] > 0 else state[n] <= low[n]
        reach = 0.25 if high[n] - low[n] < at.NONE else max(0.25, 0.6 * abs(state[n]))
        worst[n] = 0.0 if stopped else abs(slope[n]) / reach
    lanes[at.FAILED] = 0.0
    _worst(block, lanes[at.ERROR])
    most = 0.0
    for n in range(lanes.shape[1]):
        length = min(lanes[at.LENGTH, n], 1 / lanes[at.ERROR, n])
        lanes[at.LENGTH, n] = length = lanes[at.LEFT, n] if 1.1 * length >= lanes[at.LEFT, n] else length
        most = max(most, length * lanes[at.ERROR, n])
    for row in states[at.STEP].reshape(-1, lanes.shape[1]):
        for n in range(row.size):
            row[n] = lanes[at.LENGTH, n]
    return most


@inner
def _note_peaks(block: Block, out: Cells, first: int, row: int, writing: bool) -> None:
    """Record the operating point of the columns whose step was accepted. Spare columns only repeat a real one."""
    lanes, cells, mesh, (rows, columns) = block.lanes, block.cells, block.mesh, block.mesh.g.shape
    error = lanes[at.ERROR]
    for total, values in (
        (at.SOURCE_AMPS, lanes[at.DRIVEN]),
        (at.SOURCE_VOLTS, lanes[at.SUPPLY]),
        (at.DEVICE_AMPS, cells[at.AMPS]),
        (at.DEVICE_VOLTS, cells[at.VOLTS]),
    ):
        peaks = out.totals[total]
        for line in values.reshape(-1, columns):
            for n in range(columns):
                peaks[n] = max(peaks[n], abs(line[n]) if error[n] <= 1 else 0.0)
    top, row = (row, 0) if block.settings.lumped else (0, row)
    for n in range(min(columns, out.state.shape[2] - first) if out.detail else 0):
        if error[n] <= 1:
            found = out.found[:, top:, first + n]
            for k in range(rows):
                found[at.DEVICE_VOLTAGE, k] = max(found[at.DEVICE_VOLTAGE, k], abs(cells[at.VOLTS, k * columns + n]))
                found[at.DEVICE_CURRENT, k] = max(found[at.DEVICE_CURRENT, k], abs(cells[at.AMPS, k * columns + n]))
            drop = mesh.column_ends[VOLTAGE, n] - mesh.column[row, n] + mesh.row[row, n] - mesh.row_ends[VOLTAGE, row]
            found[at.WIRE_DROP, row] = max(found[at.WIRE_DROP, row], abs(drop) * writing)


@scalar
def _remember(lanes: Floats, n: int) -> None:
    """The next step starts here."""
    for k in range(3):
        lanes[at.EARLIER + k, n] = lanes[at.POWER + k, n]
    lanes[at.WAS_LIMITED, n] = lanes[at.LIMITED, n]


@inline
def _set_stage(block: Block, method: int, stage: int, trial: Floats) -> None:
    """The stage's states; for an implicit stage, its known part and a first guess."""
    states, weights = block.states, WEIGHTS[method, stage - 1]
    state, step, known, low, high = (
        states[at.STATE],
        states[at.STEP],
        states[at.KNOWN],
        states[at.LOWEST],
        states[at.HIGHEST],
    )
    _mix(block, weights, stage, known)
    if method != IMPLICIT:
        for n in range(state.size):
            trial[n] = min(max(state[n] + step[n] * known[n], low[n]), high[n])
        return
    for n in range(state.size):
        known[n] = state[n] + step[n] * known[n]
        if stage == 1:
            trial[n] = state[n]
    for line in block.cells[at.STAGE].reshape(-1, block.lanes.shape[1]):
        for n in range(line.size):
            line[n] = weights[stage] * block.lanes[at.LENGTH, n]


@inline
def _judge(block: Block, method: int, trial: Floats) -> None:
    """Set each column's ERROR: that of its step, for each unit that is allowed."""
    states, lanes, tolerance, stages = block.states, block.lanes, block.settings.tolerance, STAGES[method]
    state, step, worst, low, high = (
        states[at.STATE],
        states[at.STEP],
        states[at.WORST],
        states[at.LOWEST],
        states[at.HIGHEST],
    )
    slope, end_slope = states[at.SLOPES], states[at.SLOPES + stages]
    _mix(block, WEIGHTS[method, stages], stages + 1, worst)
    scale = (30 if method == SLIGHT else 1) / tolerance  # The pairs' estimates are cautious, and Heun's is not.
    for n in range(state.size):
        # A state that rests at a bound has no error, and one that reaches or leaves a bound has a kink.
        kinked = (min(state[n], trial[n]) <= low[n]) | (max(state[n], trial[n]) >= high[n])
        size = max(1.0, min(abs(state[n]), abs(trial[n])))
        worst[n] = 0.0 if trial[n] == state[n] else abs(step[n] * worst[n]) * scale * (30 if kinked else 1) / size
        if kinked and slope[n] * end_slope[n] < 0:  # It turns round within the step, and the sum hides its rest.
            worst[n] = max(worst[n], step[n] * min(abs(slope[n]), abs(end_slope[n])) / tolerance)
    for k in range(0, state.size if method == IMPLICIT else 0, lanes.shape[1]):
        for n in range(lanes.shape[1]):
            # An error in a fast transient only shifts it in time, which matters little if it is long over by the end.
            pace = min(abs(slope[k + n]), abs(end_slope[k + n])) * (lanes[at.LEFT, n] - lanes[at.LENGTH, n])
            worst[k + n] /= IMPLICIT_SLACK * min(max(pace, 1.0), MOST_RELIEF)
    for n in range(lanes.shape[1]):
        if lanes[at.LIMITED, n] != lanes[at.WAS_LIMITED, n]:  # The estimate is far too low across this kink.
            for k in range(n, state.size, lanes.shape[1]):
                worst[k] *= 300
    _worst(block, lanes[at.ERROR])


@inner
def integrate(
    block: Block,
    linearise: Any,
    rates: Any,
    row: int,
    column: int,
    bias: float,
    writing: bool,
    out: Cells,
    first: int,
) -> bool:
    """Carry the block through the seconds in LEFT. It ends at the operating point of the final states."""
    cells, states, lanes, settings, columns = (
        block.cells,
        block.states,
        block.lanes,
        block.settings,
        block.lanes.shape[1],
    )
    shape, used = (settings.states, cells.shape[1]), min(columns, out.state.shape[2] - first)
    state, known, error = states[at.STATE], states[at.KNOWN], lanes[at.ERROR]
    trial = block.unknowns[: settings.states].reshape(-1)

    for n in range(state.size):
        trial[n] = known[n] = state[n]
    cells[at.STAGE] = error[:] = 0.0
    if not operating_point(block, linearise, row, column, bias, COLD_ITERATIONS):
        return False
    rates(cells, block.values, block.unknowns, states[at.SLOPES].reshape(shape))
    if column != at.ALONE:
        _note_peaks(block, out, first, row, writing)
    for n in range(columns):
        _remember(lanes, n)

    for attempt in range(MAX_STEPS if settings.implicit else STIFF_STEPS):
        slight = _plan(block) < 3e-3 and attempt == 0
        method = IMPLICIT if settings.implicit else SLIGHT if slight else EXPLICIT
        stages = STAGES[method]
        result = WEIGHTS[method, stages - 1]
        for k in range(3):
            for n in range(columns):
                lanes[at.WORK + k, n] = result[0] * lanes[at.EARLIER + k, n]
        for stage in range(1, stages + 1):
            _set_stage(block, method, stage, trial)
            operating_point(block, linearise, row, column, bias, WARM_ITERATIONS)
            slope = states[at.SLOPES + stage]
            if method == IMPLICIT:  # The rate itself would magnify what is left of Newton's error.
                for n in range(state.size):
                    seconds = result[stages] * states[at.STEP, n]
                    slope[n] = (trial[n] - known[n]) / seconds if seconds else 0.0
            else:
                rates(cells, block.values, block.unknowns, slope.reshape(shape))
            for k in range(3):
                mean, now = lanes[at.WORK + k], lanes[at.POWER + k]
                for n in range(columns):
                    mean[n] += result[stage] * now[n]
        _judge(block, method, trial)
        if column != at.ALONE:
            _note_peaks(block, out, first, row, writing)

        for k in range(0, state.size, columns):
            old, new, old_slope, new_slope = state[k:], trial[k:], states[at.SLOPES, k:], states[at.SLOPES + stages, k:]
            for n in range(columns):
                old[n], old_slope[n] = (new[n], new_slope[n]) if error[n] <= 1 else (old[n], old_slope[n])
        unfinished = False
        for n in range(columns):
            if error[n] <= 1:
                lanes[at.LEFT, n] -= lanes[at.LENGTH, n]
                if column != at.ALONE:
                    out.totals[at.ENERGY, n] += lanes[at.LENGTH, n] * lanes[at.WORK, n] * (n < used)
                    lanes[at.CHARGE, n] += lanes[at.LENGTH, n] * lanes[at.WORK + 1, n]
                    lanes[at.MOMENT, n] += lanes[at.LENGTH, n] * lanes[at.WORK + 1, n] * (row + 1)
                    lanes[at.FLUX, n] += lanes[at.LENGTH, n] * lanes[at.WORK + 2, n]
                _remember(lanes, n)
            if lanes[at.LEFT, n] > 0:
                unfinished = True
                if method != SLIGHT:
                    lanes[at.LENGTH, n] *= min(
                        max(0.85 / np.sqrt(np.sqrt(error[n])), 0.2), 30 if method == IMPLICIT else 5
                    )
            elif error[n] > 1:  # It has finished, but lost its operating point.
                unfinished = True
        if not unfinished:
            return True
    return False
