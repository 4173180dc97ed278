"""Which row of the solver's arrays holds what."""

NONE = 1e300
"""A limit that is never reached."""

VOLTS, AMPS, OHMS, OFFSET, SELECTOR, SERIES, FACTOR, STUCK, STAGE, DAMPING, CHANGE, MOVING = range(12)
"""The rows of `Block.cells`. VOLTS, AMPS, OHMS and OFFSET are the device's; SELECTOR is the selector's voltage; SERIES
is the switch's ohms; FACTOR is the drift; and STAGE is the seconds of an implicit stage. The rest are of a step of
Newton's method: the share of it that is taken, its change in the current, and whether it was still large."""

ACCESS, ACCESS_OFFSET, WORD, SHIFT = range(12, CELL_ROWS := 16)
"""Of a transistor, whose tangent's ohms are SERIES: its voltage and its tangent's offset; 1 if it is on; and the shift
of its threshold."""

STATE, KNOWN, LOWEST, HIGHEST, STEP, WORST, SLOPES = range(7)
"""The rows of `Block.states`. KNOWN is a stage's explicit part, and seven rows from SLOPES are the stages' rates."""

FORCED, LEVEL, GATE, V1, V2, OUT1, OUT2, SUPPLY, LIMITED, POWER, DRIVEN, ACROSS = range(12)
"""The rows of `Block.lanes`, one value for each column: its source, as in `Phases`; the readout's voltages; the
source's voltage, side of its limit, power and current; and V1 − V2."""

WAS_LIMITED, LEFT, LENGTH, ERROR, FAILED = range(12, 17)
"""Of the step: LIMITED at its start, the seconds left, its length, its error and whether a stage failed."""

FLUX, TIME, CHARGE, MOMENT = range(17, 21)
"""What the idle rows have been through: ∫ACROSS·dt, ∫dt, ∫DRIVEN·dt, and that charge times the segments it crossed."""

EARLIER, WORK = 21, 24
"""Three rows each, for POWER, DRIVEN and ACROSS: their values at the step's start, and their means over it."""

LEAK, PUSHED, GROUNDED, LEAK_OFFSET, LEAK_BODY, LEAK_VOLTS, LEAK_V2 = range(27, 34)
"""Beside its cells, a column passes LEAK·ACROSS − PUSHED, and loses GROUNDED amperes. The rest are of the lumped
transistors: their share of PUSHED, their current into the body, and the voltages at which they were looked up."""

CROSSING, LANE_ROWS = 34, 35
"""1 if the source or an amplifier has not come to rest on one side of its limit."""

SAMPLED_V2, SAMPLED_OUT2, RESISTANCE, AMPLIFIER, WIRE_DROP, DEVICE_VOLTAGE, DEVICE_CURRENT = range(7)
"""The first axis of `Cells.found`."""

SOURCE_AMPS, SOURCE_VOLTS, DEVICE_AMPS, DEVICE_VOLTS, ENERGY = range(5)
"""The entries of `Cells.totals`: four peaks, and the joules that the sources deliver."""

ALONE = -2
"""In place of a column: each cell is by itself across the voltage LEVEL."""

WHOLE, WHEN_SELECTED, EVERY_PHASE, FROZEN = range(4)
"""How a 1T1R column is lumped: not at all; or its other rows catch up when selected, after every phase, or never."""
