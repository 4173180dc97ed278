"""Takes blocks of columns through their phases: loads each block, switches its rows and samples its readouts."""

from typing import Any

from circuits.arrays.subarrays import Floats
from circuits.programs.phases import SAMPLE, WRITE, Phases
from spicesim.solvers.native import layout as at
from spicesim.solvers.native.block import Block, Cells
from spicesim.solvers.native.charging import charged, hold
from spicesim.solvers.native.jit import SOURCES, entry, inner
from spicesim.solvers.native.network import forget
from spicesim.solvers.native.stepper import integrate


@inner
def _copy(source: Floats, top: int, first: int, columns: int, into: Floats) -> None:
    """Fill the flat `into` from (`top`, `first`) on. Spare columns repeat the last real one."""
    used = min(columns, source.shape[1] - first)
    for k in range(into.size // columns):
        line, row = source[top + k, min(first, source.shape[1] - 1) :], into[k * columns :]
        for n in range(used):
            row[n] = line[n]
        for n in range(max(used, 0), columns):
            row[n] = line[-1]


@inner
def _load(block: Block, out: Cells, top: int, first: int) -> None:
    columns, count = block.lanes.shape[1], block.cells.shape[1]
    for k in range(len(out.state)):
        _copy(out.state[k], top, first, columns, block.states[at.STATE, k * count : (k + 1) * count])
    for k in range(len(block.values)):
        _copy(out.values[k], top, first, columns, block.values[k])
    _copy(out.stuck, top, first, columns, block.cells[at.STUCK])
    if len(block.transistor.knots):
        _copy(out.shift, top, first, columns, block.cells[at.SHIFT])


@inner
def _store(block: Block, out: Cells, top: int, first: int) -> None:
    rows, columns = block.mesh.g.shape
    for k in range(len(out.state) * rows):
        line, row = out.state[k // rows, top + k % rows, first:], block.states[at.STATE, k * columns :]
        for n in range(min(columns, line.size)):
            line[n] = row[n]


@inner
def _catch_up(block: Block, linearise: Any, rates: Any, out: Cells, row: int, first: int, seen: Floats) -> bool:
    """Load a lumped row, and bring it from what it has `seen` to the present. False if the solver failed.

    It waits under the mean voltage that its open switch has had. The wires took some of that: up to the selected row
    if that was the nearer one, and otherwise up to this one.
    """
    lanes, segment = block.lanes, block.mesh.column_ohms + block.mesh.row_ohms
    _load(block, out, row, first)
    for n in range(lanes.shape[1]):
        lanes[at.LEFT, n] = lanes[at.LENGTH, n] = seconds = lanes[at.TIME, n] - seen[1, n]
        farther, nearer = (row + 1) * (lanes[at.CHARGE, n] - seen[2, n]), lanes[at.MOMENT, n] - seen[3, n]
        lost = segment * (nearer if abs(nearer) < abs(farther) else farther)
        lanes[at.LEVEL, n] = (lanes[at.FLUX, n] - seen[0, n] - lost) / max(seconds, 1e-300)
    _copy(lanes, at.FLUX, 0, lanes.shape[1], seen.reshape(-1))
    if block.settings.lumped == at.FROZEN or not max(lanes[at.LEFT]):
        return True
    block.cells[at.SERIES], block.cells[at.FACTOR] = block.settings.opened, 1.0
    forget(block)
    solved = integrate(block, linearise, rates, row, at.ALONE, 0.0, False, out, first)
    _store(block, out, row, first)
    return solved


@inner
def _place_leak(block: Block, row: int, rows: int) -> None:
    """Split the wire that leads to the selected `row` at the place where the idle rows leak, on average.

    An idle row beyond the selected one sees the same voltage as that does, so it counts as being at its place.
    """
    segment, shared = block.mesh.column_ohms + block.mesh.row_ohms, 1 - row / (2 * (rows - 1))
    block.line[0], block.line[1] = (row + 1) * segment * (1 - shared), (row + 1) * segment * shared


@inner
def _begin(block: Block, phases: Phases, p: int, row: int, first: int) -> None:
    """Set the sources of phase `p`, and close the switches of the block's `row`."""
    cells, lanes, settings, columns = block.cells, block.lanes, block.settings, block.lanes.shape[1]
    sources = (at.FORCED, phases.current), (at.LEVEL, phases.level), (at.GATE, phases.gate), (at.LEFT, phases.duration)
    for lane, values in sources:
        _copy(values, p, first, columns, lanes[lane])
    for n in range(columns):
        lanes[at.LENGTH, n], lanes[at.LIMITED, n] = lanes[at.LEFT, n], 0.0
        lanes[at.TIME, n] += lanes[at.LEFT, n]
    if not settings.passive:
        cells[at.SERIES], cells[at.WORD] = settings.opened, 0.0
        cells[at.WORD, row * columns : (row + 1) * columns] = 1.0
        cells[at.SERIES, row * columns : (row + 1) * columns] = settings.closed


@inner
def _sample(block: Block, row: int, column: int, found: Floats) -> None:
    """`found` is this row's, from the block's first column on."""
    lanes, columns = block.lanes, block.lanes.shape[1]
    for n in range(min(columns, found.shape[1]) if column < 0 else 1):
        place = n if column < 0 else column
        cell = row * columns + place
        found[at.SAMPLED_V2, place], found[at.SAMPLED_OUT2, place] = lanes[at.V2, n], lanes[at.OUT2, n]
        found[at.RESISTANCE, place] = block.cells[at.VOLTS, cell] / block.cells[at.AMPS, cell]
        found[at.AMPLIFIER, place] = max(abs(lanes[at.OUT1, n]), abs(lanes[at.OUT2, n]))


def _compile(sources: str) -> Any:
    @entry
    def advance(block: Block, linearise: Any, rates: Any, phases: Phases, out: Cells) -> bool:
        """Carry all of `out` through `phases`, a block of columns at a time. False if the solver failed."""
        lanes, columns, lumped = block.lanes, block.lanes.shape[1], block.settings.lumped
        for first in range(0, out.state.shape[2], columns):
            seen, work = out.seen[first // columns], out.charged[first // columns]
            _copy(out.readout, 0, first, columns, block.readout.reshape(-1))
            _copy(seen[-1], 0, 0, columns, lanes[at.FLUX : at.MOMENT + 1].reshape(-1))
            lanes[at.LEAK_VOLTS] = at.NONE
            loaded = -1
            for p in range(len(phases.kind)):
                top, row = (phases.row[p], 0) if lumped else (0, phases.row[p])
                column, writing = phases.column[p], phases.kind[p] == WRITE
                for other in range(len(seen) - 1 if block.settings.lumped == at.EVERY_PHASE else 0):
                    if other != top and p:
                        if not _catch_up(block, linearise, rates, out, other, first, seen[other]):
                            return False
                        loaded = -1
                if lumped and top != loaded:
                    if not _catch_up(block, linearise, rates, out, top, first, seen[top]):
                        return False
                    _place_leak(block, top, len(seen) - 1)
                elif top != loaded:
                    _load(block, out, top, first)
                forget(block)  # The last phase is a bad guess: with no source on, its error would be all there is.
                block.cells[at.FACTOR] = 1.0
                if phases.aged[p]:
                    _copy(out.drift, top, first, columns, block.cells[at.FACTOR])
                loaded = top
                _begin(block, phases, p, row, first)
                solved = settles = True
                if block.settings.charging[2 if writing else 0]:
                    solved = charged(block, linearise, rates, phases.row[p], writing, out, first, work)
                    lanes[at.LENGTH], settles = 0.0, phases.kind[p] == SAMPLE  # The sample is of the circuit at rest.
                if solved and settles:
                    bias = phases.row_bias[p]
                    solved = integrate(block, linearise, rates, phases.row[p], column, bias, writing, out, first)
                    hold(block, work)
                if not solved:
                    return False
                if phases.kind[p] == SAMPLE:
                    _sample(block, row, column, out.found[:, top + row, first:])
                _store(block, out, top, first)
                _copy(lanes, at.FLUX, 0, columns, seen[top].reshape(-1))
            _copy(lanes, at.FLUX, 0, columns, seen[-1].reshape(-1))
        return len(sources) > 0

    return advance


advance = _compile(SOURCES)
