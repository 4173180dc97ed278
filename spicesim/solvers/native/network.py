"""The circuit's operating point for given device states, by Newton's method."""

from typing import Any

from spicesim.solvers.native import layout as at
from spicesim.solvers.native import mesh as grid
from spicesim.solvers.native.block import Block
from spicesim.solvers.native.cell import follow, tangents
from spicesim.solvers.native.jit import inline, inner, scalar
from spicesim.solvers.native.lines import factor_columns, gather_columns, spread_columns
from spicesim.solvers.native.mesh import CONDUCTANCE, CURRENT, OWN, SCRATCH, VOLTAGE
from spicesim.solvers.native.readout import G1, J1, load, outputs, side

ITERATIONS = 12


@scalar
def source_line(block: Block, n: int) -> tuple[float, float]:
    """Column n's source as (g, j), which delivers j − g·V, on its present side of its limit."""
    settings, lanes = block.settings, block.lanes
    limited, g = lanes[at.LIMITED, n], lanes[at.GATE, n] * settings.driver
    j = lanes[at.FORCED, n] + g * lanes[at.LEVEL, n]
    if not limited:
        return g, j
    if settings.most_volts < settings.most_amps:
        return g + settings.limit_conductance, j + settings.limit_conductance * limited * settings.most_volts
    g = 1 / (1 / settings.driver + 1 / settings.limit_conductance)
    return g, lanes[at.FORCED, n] + g * (lanes[at.LEVEL, n] + limited * settings.most_amps / settings.limit_conductance)


@scalar
def _relimit(block: Block, n: int, volts: float) -> bool:
    """Put column n's source on the side of its limit where `volts` lies. True if it had to move."""
    settings, lanes = block.settings, block.lanes
    pull = lanes[at.GATE, n] * settings.driver * (lanes[at.LEVEL, n] - volts)
    old, new = lanes[at.LIMITED, n], side(volts, settings.most_volts) + side(pull, settings.most_amps)
    lanes[at.LIMITED, n] = 0.0 if old * new < 0 else new  # Jumping from one limit to the other could go on for ever.
    return old != new


@scalar
def _reamplify(block: Block, n: int, v1: float, v2: float) -> bool:
    """Store a readout's voltages. True if an amplifier reached a rail or left one."""
    lanes, rail = block.lanes, block.settings.rail
    out1, out2 = outputs(block.readout, n, v1, v2, rail)
    moved = (side(out1, rail) != side(lanes[at.OUT1, n], rail)) | (side(out2, rail) != side(lanes[at.OUT2, n], rail))
    lanes[at.V1, n], lanes[at.V2, n], lanes[at.OUT1, n], lanes[at.OUT2, n] = v1, v2, out1, out2
    return moved


@inner
def _columns(block: Block) -> bool:
    """Independent columns. A bit line and its return carry equal currents, so they act as one line."""
    mesh, lanes, k = block.mesh, block.lanes, block.readout
    ohms, lead, ends = block.line[0], block.line[1], mesh.column_ends
    a, at_leak = mesh.work[grid.COLUMN_SHARES, : mesh.g.shape[0]], ends[CURRENT]
    g, e, j = mesh.g.reshape(-1), mesh.e.reshape(-1), mesh.work[grid.RESIDUAL].reshape(-1)
    for n in range(g.size):
        j[n] = g[n] * e[n]
    factor_columns(mesh.g, ohms, a, ends[OWN])
    gather_columns(a, mesh.work[grid.RESIDUAL], mesh.column, ends[SCRATCH])
    for _ in range(ITERATIONS):  # Until no source or amplifier crosses a limit.
        crossed = 0
        for n in range(lanes.shape[1]):
            # The column passes y·(V1 − V2) − pushed.
            y, pushed = ends[OWN, n] + lanes[at.LEAK, n], ends[SCRATCH, n] + lanes[at.PUSHED, n]
            share = 1 / (1 + lead * y)
            y, pushed = share * y, share * pushed
            u, w, c = load(k, n, lanes[at.OUT1, n], lanes[at.OUT2, n], block.settings.rail)
            c += lanes[at.GROUNDED, n]
            scale = 1 / (y + w)
            ratio, shift = (y - u) * scale, -(pushed + c) * scale  # V2 = ratio·V1 + shift
            slope, drawn = u + w * ratio + k[G1, n], w * shift + c + k[J1, n]
            source_g, source_j = source_line(block, n)
            v1 = (source_j - drawn) / (source_g + slope)
            lanes[at.CROSSING, n] = _relimit(block, n, v1) | _reamplify(block, n, v1, ratio * v1 + shift)
            crossed += lanes[at.CROSSING, n] > 0
            lanes[at.SUPPLY, n], lanes[at.DRIVEN, n] = v1, slope * v1 + drawn
            lanes[at.POWER, n] = v1 * (slope * v1 + drawn)
            lanes[at.ACROSS, n] = ends[VOLTAGE, n] = across = v1 - (ratio * v1 + shift)
            at_leak[n] = across - lead * (y * across - pushed)
        if not crossed:
            break
    spread_columns(a, ohms, at_leak, mesh.column)
    return not crossed


@inner
def _passive(block: Block, row: int, column: int, bias: float) -> int:
    """One solve of a passive array, which reads `column` or else writes `row`: 1 if settled, 0 if not, −1 if failed."""
    mesh, lanes, k, settings = block.mesh, block.lanes, block.readout, block.settings
    closed, leak, down, across = 1 / settings.closed, 1 / settings.opened, mesh.column_ends, mesh.row_ends
    for n in range(lanes.shape[1]):
        g, down[CURRENT, n] = source_line(block, n)
        down[CONDUCTANCE, n] = g + leak
    for n in range(across.shape[1]):
        held = closed if (column < 0 if n == row else settings.biased) else 0.0
        across[CONDUCTANCE, n], across[CURRENT, n] = held + leak, 0.0 if n == row else held * bias
    u, w, c = load(k, 0, lanes[at.OUT1, 0], lanes[at.OUT2, 0], settings.rail)
    last_v1 = lanes[at.V1, 0]  # V1 pulls on V2 only through R3 to R10, so it may lag by an iteration.
    c += u * last_v1
    share1, share2 = closed / (closed + k[G1, 0]), closed / (closed + w)
    if column >= 0:
        down[CONDUCTANCE, column] += share1 * k[G1, 0]
        down[CURRENT, column] -= share1 * k[J1, 0]
        across[CONDUCTANCE, row] += share2 * w
        across[CURRENT, row] -= share2 * c
    # Where Newton's method has something to decide, the solver's noise must stay below what it can see.
    linear = column < 0 and not (settings.nonlinear or settings.selector_current)
    linear = linear and min(settings.most_volts, settings.most_amps) == at.NONE
    if grid.solve(mesh, 4 * settings.tolerance if linear else min(0.01 * settings.tolerance, 2e-10)) < 0:
        return -1

    moved = False
    for n in range(lanes.shape[1]):
        g, j = source_line(block, n)
        lanes[at.SUPPLY, n] = volts = down[VOLTAGE, n]
        lanes[at.DRIVEN, n], lanes[at.POWER, n] = j - g * volts, volts * (j - g * volts)
        moved |= _relimit(block, n, volts)
    for n in range(across.shape[1]):
        volts = across[VOLTAGE, n]
        amps = across[CURRENT, n] - (across[CONDUCTANCE, n] - leak) * volts if n != row or column < 0 else 0.0
        # The first column's lane accounts for the rows' drivers too.
        lanes[at.POWER, 0] += volts * amps
        lanes[at.DRIVEN, 0] = max(abs(lanes[at.DRIVEN, 0]), abs(amps))
    if column >= 0:
        v1 = share1 * (down[VOLTAGE, column] - k[J1, 0] / closed)
        v2 = share2 * (across[VOLTAGE, row] - c / closed)
        moved |= _reamplify(block, 0, v1, v2) | (abs(u * (v1 - last_v1)) > 1e-8 * abs(w * v2) + 1e-24)
    return 0 if moved else 1


@inline
def _alone(block: Block) -> None:
    """Each cell across its own voltage."""
    lanes, volts = block.lanes, block.mesh.column[0]
    for n in range(volts.size):
        volts[n] = lanes[at.LEVEL, n]


@inner
def forget(block: Block) -> None:
    """Start Newton's method from zero."""
    block.cells[at.VOLTS] = block.cells[at.AMPS] = block.cells[at.SELECTOR] = block.cells[at.ACCESS] = 0.0
    if len(block.transistor.knots):
        block.lanes[at.ACROSS] = block.lanes[at.V2] = block.mesh.column[:] = 0.0
    block.unknowns[block.settings.states : block.settings.inner] = 0.0
    block.mesh.row[:] = 0.0


@inner
def operating_point(block: Block, linearise: Any, row: int, column: int, bias: float, most: int) -> bool:
    """Solve the circuit for a stage, in at `most` so many iterations. Columns that fail are marked, and reset."""
    cells, settings, columns = block.cells, block.settings, block.lanes.shape[1]
    known, status = block.states[at.KNOWN].reshape(settings.states, cells.shape[1]), 1
    access = len(block.transistor.knots) > 0 and column != at.ALONE
    if column == at.ALONE:
        _alone(block)
    for iteration in range(most):
        if iteration == 0 or settings.nonlinear or settings.selector_current or access:
            linearise(cells, block.values, block.unknowns, known)
            tangents(block, access)
            if settings.passive:
                grid.factor(block.mesh)
        if column != at.ALONE:
            status = _passive(block, row, column, bias) if settings.passive else (1 if _columns(block) else 0)
        if status < 0:
            break
        if follow(block, access) and status:
            return True
    if settings.passive:
        block.lanes[at.FAILED] = 1.0
        forget(block)
        return False
    for n in range(cells.shape[1]):
        if cells[at.MOVING, n] or (status == 0 and block.lanes[at.CROSSING, n % columns]):
            block.lanes[at.FAILED, n % columns] = 1.0
            cells[at.VOLTS, n] = cells[at.AMPS, n] = cells[at.SELECTOR, n] = cells[at.ACCESS, n] = 0.0
            for k in range(settings.states, settings.inner):
                block.unknowns[k, n] = 0.0
    return False
