"""The readout of Fig. 5(b), reconstructed from Eq. 8 and 11."""

import math
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from circuits.netlist.expressions import clip, parameter, term, voltage
from circuits.netlist.part import Part, element
from circuits.parts.amplifier import NOISELESS, POLE, Powered
from circuits.parts.model_file import Pins
from circuits.quantities import NonNegative, Number, Parameters, Positive, Whole

Bits = Annotated[Whole, Field(ge=1, le=32)]

WIRING = {
    "r1": "v2 v3",
    "r14": "v3 0",
    "r3": "v1 plus1",
    "r4": "plus1 0",
    "r5": "minus1 out1",
    "r6": "v2 minus1",
    "r7": "out1 plus2",
    "r8": "plus2 0",
    "r9": "v2 minus2",
    "r10": "minus2 out2",
}
BUFFERED = {"r3": "buffered1 plus1", "r6": "buffered2 minus1", "r9": "buffered2 minus2"}

AMPLIFIERS = {
    "first difference amplifier": "plus1 minus1 out1",
    "second difference amplifier": "plus2 minus2 out2",
    "buffer of V1": "v1 buffered1 buffered1",
    "buffer of V2": "v2 buffered2 buffered2",
}
"""The + input, the − input and the output of each."""


class Readout(Powered):
    """What turns memristance M into β = r12/(k·r11) · (M − r1)/r14 (Eq. 12).

    A `file` is the whole of it, with R1, R14, the amplifiers and the divider. Eq. 12 then says what it aims at.
    """

    r1: Positive = Field(100.0, description="R1, Ω: the memristance that reads as β = 0.")
    r14: Positive = Field(1.0, description="R14, Ω: senses the current.")
    r11: Positive = Field(19.9e3, description="R11 of the divider, Ω.")
    r12: Positive = Field(1.0, description="R12 of the divider, Ω.")
    k: Positive = Field(1.0, description="Gain K of the divider's multiplier, 1/V.")
    r_network: Positive = Field(2.5e6, description="Each of R3 to R10, Ω.")
    buffers: bool = Field(False, description="Followers on V1 and V2 drive R3 to R10, which can then be small.")
    feedback_capacitance: NonNegative = Field(0.0, description="Across each of R5 and R10, F.")
    pins: Pins | None = Field(None, description="V1, V2, the supplies if any, and β, if `file` has another order.")

    def model_post_init(self, context: Any) -> None:
        if self.file is None:
            self._refuse_keys_of_a_file()
        else:
            self._check_file("readout")

    def part(self) -> Part:
        """The file's, or else Fig. 5(b) with an ideal divider. Its ports are V1, V2 and β."""
        if self.file is None:
            return readout_part(self, Divider())
        from circuits.readers.spice.wrappers import readout

        return readout(*self._request(), self.supplies)

    def opened(self) -> tuple[Part, dict[str, str]]:
        """The file's part with a probe at the output of each instance that may be an op-amp, and their nodes."""
        from circuits.readers.spice.wrappers import opened_readout

        return opened_readout(*self._request(), self.supplies)

    @property
    def amplifiers(self) -> dict[str, list[str]]:
        """The nodes of each op-amp, by its name. Those in a file are not known."""
        count = 0 if self.file else 4 if self.buffers else 2
        return {name: nodes.split() for name, nodes in list(AMPLIFIERS.items())[:count]}

    @property
    def outputs(self) -> list[str]:
        """The op-amps' output nodes."""
        return [nodes[-1] for nodes in self.amplifiers.values()]

    @property
    def offsets(self) -> list[str]:
        """The parameters that hold the op-amps' offsets."""
        return [f"offset{n + 1}" for n in range(len(self.amplifiers))]

    @property
    def loading(self) -> float:
        """The R of Eq. 8: R3 to R10 as the cell sees them, which behind buffers is as good as infinite."""
        return 1e30 if self.buffers else self.r_network

    @property
    def kappa(self) -> float:
        """κ of Eq. 13: the ohms of memristance that make one unit of β."""
        return self.k * self.r11 * self.r14 / self.r12

    def resistors(self) -> dict[str, float]:
        network = {f"r{number}": self.r_network for number in range(3, 11)}
        return {"r1": self.r1, "r14": self.r14, "r11": self.r11, "r12": self.r12, **network}


class Divider(Parameters):
    """The stage that divides V1 − 2·V2 + V3 by V3. A limit that is left out is ideal."""

    floor: Positive | None = Field(None, description="A smaller or negative V3 counts as this, V.")
    offset: Number = Field(0.0, description="Added to the numerator, V.")
    rail: Positive | None = Field(None, description="β stays within ± this, V.")
    bandwidth: Positive | None = Field(None, description="Its one pole, Hz.")


class Adc(Parameters):
    """The converter that samples β."""

    bits: Bits | None = Field(None, description="Resolution; β is left analogue without it.")
    full_scale: Positive = Field(1.0, description="It converts β from 0 to this.")

    @property
    def step(self) -> float:
        """The β between two codes; 0 without a converter."""
        return self.full_scale / (2**self.bits - 1) if self.bits else 0.0

    @property
    def window(self) -> tuple[float, float]:
        """The β of its lowest and its highest code."""
        return (0.0, (2**self.bits - 1) * self.step) if self.bits else (-math.inf, math.inf)


@lru_cache(64)
def readout_part(readout: Readout, divider: Divider, varied: tuple[str, ...] = ()) -> Part:
    """Its ports are V1, V2 and β, and it uses `opamp`. Resistors and offsets that are `varied` are its parameters."""
    if readout.file:
        return readout.part()
    nominal = {**readout.resistors(), **dict.fromkeys(readout.offsets, 0.0)}
    value = {name: parameter(name, x) if name in varied else term(x) for name, x in nominal.items()}
    wiring = WIRING | BUFFERED if readout.buffers else WIRING
    elements = [element("r", name[1:], nodes, value[name]) for name, nodes in wiring.items()]
    if farads := readout.feedback_capacitance:
        elements += [element("c", name[1:], wiring[name], farads) for name in ("r5", "r10")]
    for n, nodes in enumerate(readout.amplifiers.values(), 1):
        offset = [("offset", value[f"offset{n}"])] * (f"offset{n}" in varied)
        elements.append(element("x", f"amp{n}", " ".join(nodes), "opamp", *offset))

    v3, rail = voltage("v3"), divider.rail or math.inf
    quotient = (voltage("out2") + v3 + divider.offset) / clip(v3, divider.floor or -math.inf, math.inf)
    beta = clip(value["r12"] / (readout.k * value["r11"]) * quotient, -rail, rail)
    if divider.bandwidth:  # With no node for the raw quotient, whose rounding noise would stall ngspice.
        ohms = 1 / (math.tau * divider.bandwidth * POLE)
        elements += [
            element("bi", "divider", "0 beta", beta / ohms),
            element("r", "pole", "beta 0", ohms, NOISELESS),
            element("c", "pole", "beta 0", POLE),
        ]
    else:
        elements.append(element("bv", "divider", "beta 0", beta))
    title = "Readout of Fig. 5(b): out1 = V1 - V2, out2 = V1 - 2*V2, beta = R12/(K*R11)*(out2 + V3)/V3"
    return Part(title, ("v1", "v2", "beta"), tuple(elements), parameters={name: nominal[name] for name in varied})
