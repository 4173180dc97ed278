"""The test bench of a readout: a resistor in a cell's place, under the read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from circuits.benches import VENDOR_OPTIONS
from circuits.circuit import Circuit
from circuits.deck import Deck, Source
from circuits.netlist.expressions import straightened_sinh, voltage
from circuits.netlist.part import Part, element
from circuits.netlist.writer import behaviour, subcircuit, warmed
from circuits.parts.amplifier import Amplifier
from circuits.parts.readout import Divider, Readout, readout_part
from circuits.programs.clock import READ_EDGE
from circuits.small_signal import NOISE, SmallSignalDeck

LOOP_BAND = (1e-2, 1e10)
NOISE_BAND = (1e-1, 1e11)
"""Hz. What is slower than that is drift, and not noise."""

HELD = 0.5
"""The share of a read's width for which its current is held past the sample."""

SLOW = 1e5
"""A ramp that lasts so many reads leaves the readout at rest throughout."""

LOOSE_OPTIONS = f"{VENDOR_OPTIONS[0]} reltol=0.1 vntol=1e-2"
"""Accepts a guess that is known to be right. Rounding in a model's high gains would keep ngspice searching."""

FINE_OPTIONS = f"{VENDOR_OPTIONS[0]} reltol=1e-4 trtol=1"
"""Steps that follow a ringing of which nothing is known beforehand."""

CELL = ("beta", "v1", "v2", "bcell#branch", "vread#branch")
_RESISTOR = "Bcell top v2 V=v(ohms)*i(bcell)"

Guess = Mapping[str, float]
"""The volts of nodes near the operating point. ngspice often cannot find that of several vendors' models unaided."""


@dataclass(frozen=True)
class ReadoutBench:
    """All that the readout's own behaviour depends on, so designs that differ in the rest share their measurements.

    `ohms` read as 0 and as 1, `farads` are on each of V1 and V2, and `selector` is its I₀ and V₀. The read is `amperes`
    each way for `seconds`.
    """

    readout: Readout
    divider: Divider
    amplifier: Amplifier
    ohms: tuple[float, float]
    farads: float
    selector: tuple[float, float] | None
    amperes: float
    seconds: float

    @staticmethod
    def of(circuit: Circuit, line: float) -> "ReadoutBench":
        """The cell stands behind the farads of a whole `line`."""
        readout, array = circuit.readout, circuit.array
        ohms = readout.r1, readout.r1 + readout.kappa
        selector = (array.selector_current, array.selector_voltage) if array.selector_current else None
        read = circuit.pulse.read_current, circuit.pulse.read_width
        return ReadoutBench(readout, circuit.divider, circuit.amplifier, ohms, line, selector, *read)

    @property
    def from_file(self) -> bool:
        return bool(self.readout.file or self.amplifier.file)

    @property
    def volts(self) -> float:
        """V1 in the read of a cell at β = 1."""
        return self.amperes * (self.readout.r1 + self.readout.kappa + self.readout.r14)

    @property
    def charging(self) -> float:
        """Seconds: the sum of the two lines' time constants."""
        return self.farads * (self.ohms[1] + 2 * (self.readout.r1 + self.readout.r14))

    @property
    def part(self) -> Part:
        return readout_part(self.readout, self.divider)

    @cached_property
    def _opened(self) -> tuple[Part, dict[str, str]]:
        if self.readout.file:
            return self.readout.opened()
        probes = {name: f"loop{n}" for n, name in enumerate(self.readout.amplifiers)}
        elements = [one for one in self.part.elements if one.kind != "x"]
        for one, probe in zip((one for one in self.part.elements if one.kind == "x"), probes.values(), strict=True):
            elements += [
                replace(one, nodes=(*one.nodes[:2], probe)),
                element("v", probe, f"{probe} {one.nodes[2]}", 0),
                element("i", probe, f"0 {probe}", 0),
            ]
        return replace(self.part, elements=tuple(elements)), probes

    @property
    def probes(self) -> dict[str, str]:
        """For each block that may be an op-amp, the node that it drives in a `loop_deck`. A source of 0 V joins that
        to the block's old output, and one of 0 A feeds it."""
        return self._opened[1]

    def _circuit(self, title: str, cell: list[str], guess: Guess, readout: Part | None = None) -> str:
        lines = [f"* spicesim: {title}", *warmed(self.amplifier.temperature)]
        lines += [subcircuit("opamp", self.amplifier.part())] * (not self.readout.file)
        lines += [subcircuit("readout", readout or self.part), "Xreadout v1 v2 beta readout", *cell]
        lines += [f"C{node} {node} 0 {self.farads!r}" for node in ("v1", "v2")]
        if self.selector:
            amperes = self.selector[0] * straightened_sinh(voltage("v1", "top") / self.selector[1], 30)
            lines.append(f"Bselector v1 top I={behaviour(amperes)}")
        else:
            lines.append("Vselector v1 top 0")
        return "\n".join([*lines, *(f".nodeset v({node})={volts!r}" for node, volts in guess.items())])

    def _at_the_sample(self, title: str, ohms: float, guess: Guess, readout: Part | None = None) -> str:
        return self._circuit(title, [f"Rcell top v2 {ohms!r}", f"Iin 0 v1 dc {self.amperes!r} ac 0"], guess, readout)

    @property
    def _options(self) -> tuple[str, ...]:
        """Transistors take no notice of a guess at first, so they need Newton's method to run its course."""
        part = self.readout.part() if self.readout.file else self.amplifier.part()
        loose = self.from_file and not any(one.kind in "qjm" for one in part.elements)
        return (LOOSE_OPTIONS, *VENDOR_OPTIONS) if loose else VENDOR_OPTIONS

    def noise_deck(self, ohms: float, guess: Guess) -> SmallSignalDeck:
        circuit = self._at_the_sample("the noise in beta", ohms, guess)
        return SmallSignalDeck(circuit, (NOISE,), ("iin",), NOISE_BAND, 40, self._options, noise="beta")

    def input_deck(self, guess: Guess) -> SmallSignalDeck:
        """V1, the cell's top and V2 for an ampere at a frequency that the readout can follow, at β = 1."""
        circuit, hertz = self._at_the_sample("the readout's inputs", self.ohms[1], guess), 0.1 / self.seconds
        return SmallSignalDeck(circuit, ("v1", "top", "v2"), ("iin",), (hertz, 10 * hertz), 1, self._options)

    def loop_deck(self, ohms: float, guess: Guess) -> SmallSignalDeck:
        """A voltage and then a current go in at each of the `probes`, which saves a voltage and a current."""
        part, probes = self._opened
        inputs = tuple(f"{kind}.xreadout.{kind}{probe}" for probe in probes.values() for kind in "vi")
        vectors = tuple(x for probe in probes.values() for x in (f"xreadout.{probe}", f"v.xreadout.v{probe}#branch"))
        circuit = self._at_the_sample("loop gains", ohms, guess, part)
        return SmallSignalDeck(circuit, vectors, inputs, LOOP_BAND, 20, self._options)

    def ramp_deck(self, beyond: float) -> tuple[Deck, list[float]]:
        """The read's current comes on, and then the resistance rises, to `beyond` times that which reads as 1.

        It saves the `CELL` and the files' free nodes. Also gives the instants at which the current is on, and at which
        the resistance is each of `ohms`.
        """
        (low, high), slow = self.ohms, SLOW * self.seconds
        ohms = [(0, low / 2), (0.1 * slow, low / 2), (0.15 * slow, low), (0.8 * slow, high), (slow, beyond * high)]
        sources = [Source("iin", "0 source", [(0, 0), (0.1 * slow, self.amperes)]), Source("vohms", "ohms 0", ohms)]
        nodes = [f"xreadout.{node}" for node in _free(self.part) if self.readout.file]
        for instance in (one.label for one in self.part.elements if one.kind == "x"):
            nodes += [f"xreadout.{instance}.{node}" for node in _free(self.amplifier.part())]
        circuit = self._circuit("a readout at rest", [_RESISTOR, "Vread source v1 0"], {})
        deck = Deck(circuit, (*CELL, *nodes), slow, slow / 200, sources, VENDOR_OPTIONS, at_rest=True, most_steps=5000)
        return deck, [time for time, _ in ohms[1:4]]

    def step_deck(self, before: float, ohms: float, step: float, guess: Guess) -> Deck:
        """From rest at the sample of a row of `before` ohms, through the read of the next row, and `HELD` past it.

        A file may have loops that were not found, so it gets edges that are sharp enough to set them ringing.
        """
        width, amperes, unknown = self.seconds, self.amperes, bool(self.readout.file)
        edge = min(READ_EDGE * width, max(1e-8, 1e-7 * width) if unknown else width)
        read = [(0, amperes), (edge, -amperes), (width, -amperes), (width + edge, amperes), (2 * width, amperes)]
        sources = [Source("iin", "0 v1", read), Source("vohms", "ohms 0", [(0, before), (edge, ohms)])]
        circuit = self._circuit("from one row to the next", [_RESISTOR], guess)
        options = (*[FINE_OPTIONS] * unknown, *VENDOR_OPTIONS)
        stop = (2 + HELD) * width
        return Deck(
            circuit, ("beta",), stop, step, sources, options, at_rest=True, most_steps=int(stop / step) + 20_000
        )


def _free(part: Part) -> list[str]:
    """The inner nodes on no voltage source. A guess at one of the others forces a current that throws ngspice off."""
    held = {node for one in part.elements if one.forced_voltage is not None or one.kind == "l" for node in one.nodes}
    return sorted({node for one in part.elements for node in one.nodes} - {"0", *part.ports, *held})
