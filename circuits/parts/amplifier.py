"""The operational amplifiers of the readout."""

import math
from functools import lru_cache
from typing import Any

from pydantic import Field

from circuits.errors import CircuitError
from circuits.netlist.expressions import clip, current, parameter, term, voltage
from circuits.netlist.part import Element, Part, element
from circuits.parts.model_file import ModelFile, Pins
from circuits.quantities import BOLTZMANN, ZERO_CELSIUS, NonNegative, Number, Positive, engineering

DYNAMIC = ("second_pole", "output_resistance", "slew_rate", "voltage_noise")
"""The figures that have effect only beside a `bandwidth`."""

FIGURES = ("gain", "bandwidth", "bias_current", *DYNAMIC)
"""Those that a file has of its own."""

POLE = 1e-12
"""The farads on which each inner pole is made."""

NOISELESS = ("noisy", term(0))
"""For a resistor that only shapes a model's response."""


class Powered(ModelFile):
    """A part whose file may have supply pins."""

    supply: Positive | None = Field(None, description="On the positive supply pin of a `file`, V.")
    negative_supply: Number | None = Field(None, description="On its negative supply pin, V; −`supply` by default.")

    @property
    def supplies(self) -> tuple[float, float] | None:
        """Volts on the positive and negative supply pins."""
        low = self.negative_supply
        if low is not None and not low < (self.supply or -math.inf):
            raise CircuitError("negative_supply needs a supply above it")
        return (self.supply, -self.supply if low is None else low) if self.supply else None

    def _refuse_keys_of_a_file(self) -> None:
        for key in ("name", "parameters", "pins", "dialect", "supply", "negative_supply"):
            if getattr(self, key) not in (None, {}):
                raise CircuitError(f"{key} needs a file" + "; the built-in amplifier has rail" * ("supply" in key))


class Amplifier(Powered):
    """Every op-amp of the readout. A limit that is left out is ideal. With `file`, each is the user's subcircuit."""

    gain: Positive | None = Field(None, description="Open-loop gain, V/V.")
    bandwidth: Positive | None = Field(None, description="Gain-bandwidth product, Hz.")
    input_capacitance: NonNegative | None = Field(
        None,
        description="From each input to ground, F: common-mode plus differential. "
        "With a `bandwidth`, 8 pF by default; added to that of a `file`.",
    )
    second_pole: NonNegative | None = Field(
        None, description="Hz, or 0 for none; twice `bandwidth` by default. It and the next three need a `bandwidth`."
    )
    output_resistance: NonNegative | None = Field(
        None, description="Open-loop, at high frequency, Ω. A typical 300 Ω by default."
    )
    slew_rate: Positive | None = Field(None, description='V/s: 20 V/µs is "20meg".')
    voltage_noise: NonNegative | None = Field(None, description="White noise at the input, V/√Hz.")
    offset: Number = Field(0.0, description="Input offset, V; added to that of a `file`.")
    bias_current: Number = Field(0.0, description="Current into each input, A.")
    rail: Positive | None = Field(
        None,
        description="The output stays within ± this, V; a `file` has its own limits, and is only checked against it.",
    )
    negative_rail: Number | None = Field(None, description="The lowest output, V; −`rail` by default.")
    pins: Pins | None = Field(
        None, description="The + and − inputs, the supplies if any, and the output, if `file` has another order."
    )

    def model_post_init(self, context: Any) -> None:
        if self.negative_rail is not None and not self.negative_rail < (self.rail or -math.inf):
            raise CircuitError("negative_rail needs a rail above it")
        if self.file is None:
            self._refuse_keys_of_a_file()
            return
        if own := [key for key in FIGURES if getattr(self, key)]:
            resets = " ".join(f"--set amplifier.{key}=default" for key in own)
            raise CircuitError(f"a file has its own {' and '.join(own)}; leave that out, or use {resets}")
        self._check_file("opamp")

    @property
    def typical(self) -> dict[str, tuple[float, str]]:
        """The figures, with their units, that no real amplifier is without, and that this one leaves unstated."""
        if not self.bandwidth:
            return {}
        usual = {
            "input_capacitance": (8e-12, "F"),
            "second_pole": (2 * self.bandwidth, "Hz"),
            "output_resistance": (300.0, "Ω"),
        }
        return {key: figure for key, figure in usual.items() if getattr(self, key) is None}

    def dynamic(self, key: str) -> float:
        """A figure that goes with a bandwidth, as it is simulated: stated, or typical, or else 0."""
        stated = getattr(self, key) if self.bandwidth else None
        return stated or self.typical.get(key, (0.0,))[0]

    @property
    def input_farads(self) -> float:
        return self.input_capacitance or self.dynamic("input_capacitance")

    @property
    def rails(self) -> tuple[float, float]:
        high = self.rail or math.inf
        return -high if self.negative_rail is None else self.negative_rail, high

    def part(self) -> Part:
        """Its ports are the + input, the − input and the output, and `offset` is its parameter."""
        if self.file is None:
            return _built_in(self)
        from circuits.readers.spice.wrappers import opamp

        return opamp(*self._request(), self.offset, self.supplies, self.input_farads)


@lru_cache(64)
def _built_in(amplifier: Amplifier) -> Part:
    elements = []
    for pin in "pn":
        if amplifier.bias_current:
            elements.append(element("i", f"bias{pin}", f"in{pin} 0", amplifier.bias_current))
        if farads := amplifier.input_farads:
            elements.append(element("c", f"in{pin}", f"in{pin} 0", farads))
    if amplifier.gain or amplifier.bandwidth or amplifier.rail:
        elements += _stages(amplifier)
    else:
        # A nullor: the inputs are held together, and the output supplies the current for it. A gain of 1e9 in its
        # place adds enough rounding noise to stall ngspice.
        elements += [
            element("v", "inputs", "inn inp", parameter("offset", amplifier.offset)),
            element("f", "cancel", "inp inn", 1, senses=[current("inputs")]),
            element("f", "out", "0 out", 1, senses=[current("inputs")]),
        ]
    typical = ", ".join(f"{key} {engineering(*figure)}" for key, figure in amplifier.typical.items())
    return Part(
        "Operational amplifier",
        ("inp", "inn", "out"),
        tuple(elements),
        parameters={"offset": amplifier.offset},
        notes=(f"typical figures stand in for those that the design leaves out: {typical}",) * bool(typical),
    )


def _stages(amplifier: Amplifier) -> list[Element]:
    """A transconductance charges the node `inner`. The output follows that through the second pole."""
    gain, bandwidth = amplifier.gain, amplifier.bandwidth
    gm, offset = math.tau * bandwidth * POLE if bandwidth else 1.0, parameter("offset", amplifier.offset)
    if most := amplifier.dynamic("slew_rate") * POLE:
        elements = [element("bi", "in", "0 inner", clip((voltage("inp", "inn") + offset) * gm, -most, most))]
    else:
        elements = [
            element("g", "in", "0 inner", gm, senses=[voltage("inp", "inn")]),
            element("i", "offset", "0 inner", offset * gm),
        ]
    if gain:
        elements.append(element("r", "gain", "inner 0", gain / gm, NOISELESS))
    if bandwidth:
        elements.append(element("c", "pole", "inner 0", POLE))
    if density := amplifier.dynamic("voltage_noise"):  # A data sheet's figure, which holds at any temperature.
        of_one_ohm = math.sqrt(4 * BOLTZMANN * (amplifier.temperature + ZERO_CELSIUS))
        elements += [
            element("r", "noise", "noise 0", 1),
            element("g", "noise", "0 inner", gm * density / of_one_ohm, senses=[voltage("noise")]),
        ]
    driven = voltage("inner")
    if siemens := math.tau * amplifier.dynamic("second_pole") * POLE:
        elements += [
            element("g", "second", "0 second", siemens, senses=[voltage("inner", "second")]),
            element("c", "second", "second 0", POLE),
        ]
        driven = voltage("second")
    if ohms := amplifier.dynamic("output_resistance"):
        driven += current("out") * ohms
        if gain:  # The gain is that under load, so at rest the inner node makes up for this drop.
            elements.append(element("bi", "load", "inner 0", current("out") * (ohms * gm / gain)))
    if amplifier.rail:  # Keeps the inner node from winding up at a rail.
        elements.append(element("bi", "unwind", "inner 0", (driven - voltage("out")) * gm))
    return [*elements, element("bv", "out", "out 0", clip(driven, *amplifier.rails))]
