"""The schematic of a design: its array (Fig. 5a of Dong et al.) and one cell with its readout (Fig. 5b)."""

import textwrap
from itertools import pairwise
from pathlib import Path

import schemdraw
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from schemdraw import elements as elm

from circuits.circuit import Circuit
from circuits.parts.memristors.base import Bounded
from circuits.parts.model_file import ModelFile
from circuits.quantities import Parameters, engineering
from spicesim.report.style import BLUE, RED

Point = tuple[float, float]

SHOWN = 3
"""Rows and columns that are drawn, however many the array has."""

_UNITS = {"bandwidth": "Hz", "second_pole": "Hz", "bias_current": "A", "gain": "V/V", "input_capacitance": "F"}
_UNITS |= {"output_resistance": "Ω", "slew_rate": "V/s", "voltage_noise": "V/√Hz"}


def schematic(circuit: Circuit) -> Figure:
    """Call it inside `styled()`."""
    figure = Figure(figsize=(11, 9.6))
    top, bottom = figure.subplots(2, height_ratios=(5, 6))
    _ArraySheet(top, circuit).finish(_array_title(circuit))
    draw_cell(bottom, circuit, "(b) One cell and its readout")
    return figure


def draw_cell(axes: Axes, circuit: Circuit, title: str) -> None:
    _CellSheet(axes, circuit).finish(title)


def _ohms(value: float) -> str:
    return engineering(value, "Ω")


def _limits(part: Parameters) -> str:
    numbers = {key: value for key, value in part if value and isinstance(value, float)}
    given = [f"{key.replace('_', ' ')} {engineering(value, _UNITS.get(key, 'V'))}" for key, value in numbers.items()]
    if isinstance(part, ModelFile) and part.file:
        given.insert(0, _origin(part))
    return ", ".join(given) or "ideal"


def _origin(part: ModelFile) -> str:
    return f"{part.name + ' ' if part.name else ''}from {Path(part.file or '').name}"


def _array_title(circuit: Circuit) -> str:
    array = circuit.array
    facts = [f"column wire {_ohms(array.segments[0])} and row wire {_ohms(array.segments[1])} a segment"]
    if access := circuit.transistor:
        facts.append(f"word lines at {access.selected:g} V if selected, and else at {access.idle:g} V")
    else:
        facts.append(f"switches {_ohms(array.closed)} on, {_ohms(array.switch_off)} off")
    if array.topology == "isolated":
        facts = ["a source and a readout for each cell"]
    if array.topology == "passive":
        facts.append(f"unselected lines {array.scheme.replace('v/', 'at V/')}")
    if array.selector_current:
        facts.append("a selector in each cell")
    corner = ", of which a corner is drawn" if max(array.rows, array.columns) > SHOWN else ""
    return f"(a) {array.topology} array of {array.rows} × {array.columns}{corner}\n{'; '.join(facts)}"


class _Sheet:
    """Parts placed by their coordinates."""

    def __init__(self, axes: Axes, circuit: Circuit) -> None:
        self.axes, self.circuit = axes, circuit
        self.drawing = schemdraw.Drawing(canvas=axes, show=False, lw=1.1)

    def part(self, kind: type[elm.Element2Term], start: Point, end: Point, scale: float = 1.0) -> None:
        self.drawing.add(kind().endpoints(start, end).scale(scale))

    def wire(self, *points: Point) -> None:
        self.axes.plot(*zip(*points, strict=True), color="black", linewidth=1.1)

    def dot(self, *points: Point) -> None:
        self.axes.plot(*zip(*points, strict=True), "o", color="black", markersize=3.5)

    def text(self, x: float, y: float, words: str, align: str = "center", colour: str = "black") -> None:
        self.axes.text(x, y, words, ha=align, va="center", color=colour, fontsize=8.5)
        self.axes.update_datalim([(x - 1.5 * (align == "right"), y + 0.3)])

    def box(self, x: float, y: float, width: float, height: float, words: str) -> None:
        """Centred on (x, y)."""
        left, right, low, high = x - width / 2, x + width / 2, y - height / 2, y + height / 2
        self.wire((left, low), (right, low), (right, high), (left, high), (left, low))
        self.text(x, y, words)

    def ground(self, at: Point) -> None:
        self.drawing.add(elm.Ground().at(at).theta(0))

    def source(self, start: Point, end: Point, scale: float = 1.0) -> None:
        self.part(elm.SourceI if self.circuit.pulse.drive == "current" else elm.SourceV, start, end, scale)

    def transistor(self, drain: Point, source: Point) -> Point:
        """A MOSFET in a straight line, with its gate to the left of the way to the source. Returns the gate."""
        start, way = complex(*drain), complex(*source) - complex(*drain)

        def at(along: float, across: float) -> Point:
            place = start + way / 2 + way / abs(way) * complex(along, across)
            return place.real, place.imag

        self.wire(drain, at(-0.3, 0), at(-0.3, 0.3), at(0.3, 0.3), at(0.3, 0), source)
        self.wire(at(-0.42, 0.3), at(0.42, 0.3))
        self.wire(at(-0.3, 0.45), at(0.3, 0.45))
        self.wire(at(0, 0.45), at(0, 0.8))
        return at(0, 0.8)

    def finish(self, title: str) -> None:
        self.drawing.draw(show=False)
        self.axes.autoscale()
        self.axes.margins(0.03)
        self.axes.set(aspect="equal", title=title)
        self.axes.set_axis_off()


class _ArraySheet(_Sheet):
    def __init__(self, axes: Axes, circuit: Circuit) -> None:
        super().__init__(axes, circuit)
        array = circuit.array
        self.rows = [-2.0 * row for row in range(min(array.rows, SHOWN))]
        axes.update_datalim([(-1, 0), (19, -4)])  # A small array is drawn at the same scale.
        self.columns = [6.5 * column for column in range(min(array.columns, SHOWN))]
        {"isolated": self.isolated, "1t1r": self.switched, "passive": self.passive}[array.topology]()

    def isolated(self) -> None:
        for x in self.columns:
            for y in self.rows:
                self.source((x, y - 1.2), (x, y), 0.7)
                self.drawing.add(elm.Ground(lead=False).at((x, y - 1.2)).theta(0).scale(0.7))
                self.part(elm.Memristor, (x, y), (x + 2.8, y))
                self.wire((x + 0.5, y), (x + 0.5, y - 0.7), (x + 2.8, y - 0.7))
                self.dot((x + 0.5, y))
                self.box(x + 3.7, y - 0.35, 1.8, 1.2, "readout")
                self.wire((x + 4.6, y - 0.35), (x + 5, y - 0.35))
                self.text(x + 5.2, y - 0.35, "β", colour=RED)

    def line(self, points: list[Point], ohms: float) -> None:
        for start, end in pairwise(points):
            self.part(elm.Resistor if ohms else elm.Line, start, end, 0.6)
        self.dot(*points[1:])

    def switched(self) -> None:
        down, back = self.circuit.array.segments
        for x in self.columns:
            self.box(x + 2.2, 2.3, 5.2, 1.2, "source and readout → β")
            self.line([(x, y) for y in (1.7, *self.rows)], down)
            self.line([(x + 4.4, y) for y in (1.7, *self.rows)], back)
            for y in self.rows:
                if self.circuit.transistor:
                    self.part(elm.Memristor, (x, y), (x + 2.4, y))
                    self.axes.plot(*self.transistor((x + 2.4, y), (x + 4.4, y)), "o", color=BLUE, markersize=3)
                else:
                    self.part(elm.Switch, (x, y), (x + 2, y))
                    self.part(elm.Memristor, (x + 2, y), (x + 4.4, y))
                    self.axes.plot([x + 1, x + 1], [y + 0.2, y + 0.8], ":", color=BLUE)
        name, end = ("word line", 3.4) if self.circuit.transistor else ("select", 1)
        for row, y in enumerate(self.rows):
            self.axes.plot([-0.8, self.columns[-1] + end], [y + 0.8, y + 0.8], ":", color=BLUE)
            self.text(-1, y + 0.8, f"{name} {row}", "right", BLUE)

    def passive(self) -> None:
        down, across = self.circuit.array.segments
        xs = self.columns
        self.box(xs[-1] / 2, 2.4, xs[-1] + 8, 1, "column drivers; one column is switched to V1 of the readout")
        self.box(
            -6.2,
            self.rows[-1] / 2 - 0.4,
            4.4,
            2.6 - self.rows[-1],
            "row drivers;\none row is\nswitched to V2\nof the readout",
        )
        for x in xs:
            self.line([(x, 1.9), *((x, y + 0.2) for y in self.rows)], down)
        for y in self.rows:
            self.line([(-4, y - 0.3), *((x + 2.2, y - 0.3) for x in xs)], across)
            for x in xs:
                self.part(elm.Memristor, (x, y + 0.2), (x + 2.2, y + 0.2), 0.8)
                self.wire((x + 2.2, y + 0.2), (x + 2.2, y - 0.3))


class _CellSheet(_Sheet):
    def __init__(self, axes: Axes, circuit: Circuit) -> None:
        super().__init__(axes, circuit)
        self.cell()
        if circuit.readout.file:
            self.block()
            return
        self.sense()
        x = 3.8 if circuit.readout.buffers else 0.0  # The room that they take.
        for y in (9, 6):
            if circuit.readout.buffers:
                self.buffer(y)
            else:
                self.wire((3, y), (4.8, y))
        self.wire((x + 4.8, 9), (x + 6, 9))
        self.wire((x + 6, 7.75), (x + 4.8, 7.75), (x + 4.8, 3.8), (x + 13.2, 3.8), (x + 13.2, 7.75), (x + 14, 7.75))
        self.dot((x + 4.8, 6))
        first = self.amplifier(x + 6, 9, ("r3", "r4", "r6", "r5"), "V1 − V2")
        self.wire(first, (x + 13.2, first[1]), (x + 13.2, 9), (x + 14, 9))
        second = self.amplifier(x + 14, 9, ("r7", "r8", "r9", "r10"), "V1 − 2·V2")
        self.wire(second, (x + 21.3, second[1]), (x + 21.3, 4))
        self.divider(x + 19.2)
        self.remarks(f"amplifiers: {_limits(circuit.amplifier)}", f"divider: {_limits(circuit.divider)}")

    def resistor(self, name: str, start: Point, end: Point, side: float = 1) -> None:
        """Its label stands above or to the right, or with `side` = −1 below or to the left."""
        self.part(elm.Resistor, start, end)
        x, y = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
        words = f"{name.upper()} {_ohms(self.circuit.readout.resistors()[name])}"
        if start[1] == end[1]:
            self.text(x, y + 0.55 * side, words)
        else:
            self.text(x + 0.45 * side, y, words, "left" if side > 0 else "right")

    def node(self, number: int, y: float) -> None:
        self.dot((3, y))
        self.text(3.5, y + 0.35, f"V{number}", colour=BLUE)

    def cell(self) -> None:
        device, pulse, access = self.circuit.device, self.circuit.pulse, self.circuit.transistor
        self.source((-2.2, 0.4), (-2.2, 9))
        self.wire((-2.2, 9), (3, 9))
        self.ground((-2.2, 0.4))
        self.text(-1.5, 4.7, f"write\n{engineering(pulse.width, 's')}", "left")
        bottom = 7.1 if access else 6
        self.part(elm.Memristor, (3, 9), (3, bottom))
        words = f"M: {device.model_dump()['model']}"
        if isinstance(device, Bounded):
            words += f"\n{_ohms(device.r_low)} to {_ohms(device.r_high)}\nreset {device.r_initial:.6g} Ω"
        self.text(2.5, (9 + bottom) / 2, words, "right")
        if access:
            x, y = self.transistor((3, 6), (3, bottom))
            self.text(x - 0.1, y, f"word line, {access.selected:g} V", "right", BLUE)
        self.node(1, 9)
        self.node(2, 6)

    def sense(self) -> None:
        self.resistor("r1", (3, 6), (3, 3), -1)
        self.resistor("r14", (3, 3), (3, 0.4), -1)
        self.node(3, 3)
        self.ground((3, 0.4))

    def block(self) -> None:
        """The user's readout, which holds R1, R14, the amplifiers and the divider."""
        readout = self.circuit.readout
        for y in (9, 6):
            self.wire((3, y), (7, y))
        supplies = "\non {:g} V and {:g} V".format(*readout.supplies) if readout.supplies else ""
        self.box(12, 7.5, 10, 4.6, textwrap.fill(f"readout {_origin(readout)}", 40) + supplies)
        self.wire((12, 5.2), (12, 4.6))
        self.ground((12, 4.6))
        self.output(17, 7.5)
        self.remarks()

    def buffer(self, y: float) -> None:
        opamp = self.drawing.add(elm.Opamp().theta(0).flip().scale(0.7).anchor("in2").at((5.2, y)))
        minus, (x, middle) = tuple(opamp.absanchors["in1"]), opamp.absanchors["out"]
        self.wire((3, y), (5.2, y))
        self.wire((x, middle), (7.4, middle), (7.4, y - 1.7), (4.7, y - 1.7), (4.7, minus[1]), minus)
        self.wire((7.4, middle), (8, middle), (8, y), (8.6, y))
        self.dot((7.4, middle))
        self.text(6.9, y + 0.4, "buffer")

    def amplifier(self, x: float, y: float, names: tuple[str, str, str, str], output: str) -> Point:
        """A difference amplifier with its + input at (x, y). The resistors: into +, to ground, into −, feedback."""
        plus, minus = (x + 2.6, y), (x + 2.6, y - 1.25)
        opamp = self.drawing.add(elm.Opamp().theta(0).flip().anchor("in2").at((x + 3.4, y)))
        out = (x + 6.2, opamp.absanchors["out"][1])
        self.resistor(names[0], (x, y), plus)
        self.resistor(names[1], (plus[0], y + 1.5), (x + 5.6, y + 1.5))
        self.resistor(names[2], (x, minus[1]), minus, -1)
        farads = self.circuit.readout.feedback_capacitance
        self.resistor(names[3], (minus[0], y - 3), (out[0], y - 3), 1 if farads else -1)
        if farads:
            self.part(elm.Capacitor, (minus[0], y - 3.9), (out[0], y - 3.9))
            self.text(x + 4.4, y - 4.55, f"C{names[3][1:]} {engineering(farads, 'F')}")
            for side in (minus[0], out[0]):
                self.wire((side, y - 3), (side, y - 3.9))
                self.dot((side, y - 3))
        self.ground((x + 5.6, y + 1.5))
        self.wire((plus[0], y + 1.5), plus, (x + 3.4, y))
        self.wire((minus[0], y - 3), minus, (x + 3.4, minus[1]))
        self.wire(tuple(opamp.absanchors["out"]), out, (out[0], y - 3))
        self.dot(plus, minus, out)
        self.text(x + 5.9, y - 0.05, output, colour=BLUE)
        return out

    def divider(self, x: float) -> None:
        readout = self.circuit.readout
        values = f"R11 {_ohms(readout.r11)}, R12 {_ohms(readout.r12)}, K {readout.k:g}"
        self.wire((3, 3), (x - 4.2, 3))
        self.box(x, 2.8, 8.4, 2.4, f"sum and divider\nR12/(K·R11) · (V1 − 2·V2 + V3)/V3\n{values}")
        self.output(x + 4.2, 2.8)

    def output(self, x: float, y: float) -> None:
        self.wire((x, y), (x + 0.8, y))
        self.text(x + 1.1, y, "β", colour=RED)

    def remarks(self, *lines: str) -> None:
        access, bits = self.circuit.transistor, self.circuit.adc.bits
        device = self.circuit.device
        lines += (f"M: {_origin(device)}",) if isinstance(device, ModelFile) else ()
        remarks = [*lines, access and f"transistor: {_origin(access)}", bits and f"β is sampled to {bits} bits"]
        wrapped = "\n".join(textwrap.fill(line, 115, subsequent_indent="    ") for line in remarks if line)
        self.axes.text(4.8, 1.2, wrapped, va="top", fontsize=8.5)
