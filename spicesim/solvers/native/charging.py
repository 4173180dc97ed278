"""The readout's input capacitance, where it is not small beside the write.

It is far too fast to be stepped like a state. So a phase is cut into pieces that grow from a fraction of its time
constant. In each, by the implicit midpoint rule, a capacitor C at U volts draws 2·C/h·(V − U), which keeps the charge.
"""

from typing import Any

from circuits.arrays.subarrays import Floats
from spicesim.solvers.native import layout as at
from spicesim.solvers.native.block import Block, Cells
from spicesim.solvers.native.jit import inner
from spicesim.solvers.native.network import source_line
from spicesim.solvers.native.readout import G1, G2, J1, J2
from spicesim.solvers.native.stepper import integrate

HELD1, HELD2, REST, PIECE, FLUX, OWN_G1, OWN_J1, OWN_G2, OWN_J2 = range(ROWS := 9)
"""The rows of `work`: the capacitors' volts; the seconds left of the phase, and in this piece; ∫(V1 − V2)·dt at the
piece's start; and the readout's own terms."""


@inner
def hold(block: Block, work: Floats) -> None:
    """After a phase that has settled."""
    for n in range(work.shape[1]):
        work[HELD1, n], work[HELD2, n] = block.lanes[at.V1, n], block.lanes[at.V2, n]


@inner
def charged(
    block: Block, linearise: Any, rates: Any, row: int, writing: bool, out: Cells, first: int, work: Floats
) -> bool:
    """As `integrate`, with the capacitors' volts carried in `work` from phase to phase.

    A current source leaves V1 charged, and that charge goes through the next cell, so then reads come here too.
    """
    lanes, k, columns = block.lanes, block.readout, block.lanes.shape[1]
    farads1, farads2, seconds, growth = block.settings.charging
    for n in range(columns):
        work[REST, n] = lanes[at.LEFT, n]
        work[OWN_G1, n], work[OWN_J1, n], work[OWN_G2, n], work[OWN_J2, n] = k[G1, n], k[J1, n], k[G2, n], k[J2, n]
    # At its edge, a voltage pulse lies whole across the cell. A very short first piece shows that peak.
    unfinished, length = True, seconds if farads1 else seconds / 50
    while unfinished:
        for n in range(columns):
            piece = work[REST, n] if work[REST, n] < 1.3 * length else length
            rate = 2 / piece if piece else 0.0
            lanes[at.LEFT, n] = lanes[at.LENGTH, n] = work[PIECE, n] = piece
            work[FLUX, n] = lanes[at.FLUX, n]
            k[G1, n], k[J1, n] = work[OWN_G1, n] + rate * farads1, work[OWN_J1, n] - rate * farads1 * work[HELD1, n]
            k[G2, n], k[J2, n] = work[OWN_G2, n] + rate * farads2, work[OWN_J2, n] - rate * farads2 * work[HELD2, n]
        if not integrate(block, linearise, rates, row, -1, 0.0, writing, out, first):
            return False
        unfinished, length = False, max(seconds, length * growth)
        for n in range(columns):
            if work[PIECE, n]:  # The source's current all ends in the readout, which gives the mean of V2.
                across, (g, j) = (lanes[at.FLUX, n] - work[FLUX, n]) / work[PIECE, n], source_line(block, n)
                j -= k[J1, n] + k[J2, n] + lanes[at.GROUNDED, n]
                v2 = (j - (g + k[G1, n]) * across) / (g + k[G1, n] + k[G2, n])
                work[HELD1, n], work[HELD2, n] = 2 * (v2 + across) - work[HELD1, n], 2 * v2 - work[HELD2, n]
            work[REST, n] -= work[PIECE, n]
            unfinished |= work[REST, n] > 0
    for n in range(columns):
        k[G1, n], k[J1, n], k[G2, n], k[J2, n] = work[OWN_G1, n], work[OWN_J1, n], work[OWN_G2, n], work[OWN_J2, n]
    return True
