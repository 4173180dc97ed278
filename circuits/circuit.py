"""The whole circuit's parameters."""

import math
from typing import Any

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from circuits.arrays.array import Array
from circuits.arrays.columns import Isolated, Switched
from circuits.arrays.passive import Passive
from circuits.arrays.topology import Topology
from circuits.errors import CircuitError
from circuits.parts.access import Access
from circuits.parts.amplifier import DYNAMIC, Amplifier
from circuits.parts.memristors import DEVICES, HP, BuiltIn, Device, model_name
from circuits.parts.readout import Adc, Divider, Readout
from circuits.programs.program import Program
from circuits.programs.pulse import Pulse
from circuits.quantities import Parameters, nearest
from circuits.variation import Variation

TOPOLOGIES: dict[str, type[Topology]] = {"isolated": Isolated, "1t1r": Switched, "passive": Passive}


class Circuit(Parameters):
    """The defaults are the ideal circuit of Dong et al., with the values of their Table 1."""

    device: SerializeAsAny[Device] = Field(default_factory=HP)
    readout: Readout = Field(default_factory=Readout)
    amplifier: Amplifier = Field(default_factory=Amplifier)
    divider: Divider = Field(default_factory=Divider)
    adc: Adc = Field(default_factory=Adc)
    pulse: Pulse = Field(default_factory=Pulse)
    array: Array = Field(default_factory=Array)
    access: Access = Field(default_factory=Access)
    program: Program = Field(default_factory=Program)
    variation: Variation = Field(default_factory=Variation)

    @field_validator("device", mode="before")
    @classmethod
    def _choose_model(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        model = model_name(table.get("model"))
        if model not in DEVICES:
            raise CircuitError(f"unknown model {model!r}; {nearest(model, DEVICES)}")
        return DEVICES[model].model_validate(table)

    @model_validator(mode="before")
    @classmethod
    def _wire_transistors(cls, tables: Any) -> Any:
        """A design that names a transistor and no topology means 1T1R."""
        if isinstance(tables, dict) and isinstance(access := tables.get("access"), dict) and access.get("file"):
            return {**tables, "array": {"topology": "1t1r", **tables.get("array", {})}}
        return tables

    def model_post_init(self, context: Any) -> None:
        for name in self.variation.model_extra or ():
            if name not in (known := self.device.values()):
                hint = nearest(name, [*known, *Variation.model_fields])
                raise CircuitError(f"variation.{name} is neither a key nor a parameter that this device uses; {hint}")
        if self.readout.file and (self.variation.resistors or self.variation.amplifier_offset):
            raise CircuitError("variation.resistors and variation.amplifier_offset cannot reach into readout.file")
        if self.variation.cycle and not self.device.part().states:
            raise CircuitError(
                "variation.cycle scales the rate of a state, and this device has none that is the voltage on a "
                "grounded capacitor with an initial value"
            )

    @property
    def temperature(self) -> float:
        """°C. All parts are made at one."""
        return self.amplifier.temperature

    @property
    def topology(self) -> Topology:
        return TOPOLOGIES[self.array.topology](self.array)

    @property
    def transistor(self) -> Access | None:
        """The one in each cell, if there is one."""
        return self.access if self.access.file and self.array.topology == "1t1r" else None

    def idle_keys(self) -> list[str]:
        """The keys that differ from their defaults, but that the rest of the design leaves without effect."""
        array, pulse, topology = self.array, self.pulse, self.topology
        idle = {
            "device": [name for name, value in self.device if isinstance(value, float)],
            "adc": ["full_scale"] * (not self.adc.bits),
            "pulse": ["transresistance"] * (pulse.drive == "current")
            + ["source_resistance"] * (pulse.drive == "current" and not topology.shared_rows),
            "array": [*topology.unused_keys]
            + ["selector_voltage"] * (not array.selector_current)
            + ["switch_on", "switch_off"] * bool(self.transistor),
            "program": ["tolerance", "pulses"] * (self.program.method != "verify" and not self.program.reset),
            "access": ["file"] * (not self.transistor),
            "variation": ["access_threshold"] * (not self.transistor),
        }
        idle["amplifier"] = [*DYNAMIC] * (not self.amplifier.bandwidth)
        if self.readout.file:
            idle["readout"] = ["r_network", "buffers", "feedback_capacitance"]
            idle |= {name: [key for key, _ in getattr(self, name)] for name in ("amplifier", "divider")}
        used = self.device.values() if isinstance(self.device, BuiltIn) else idle["device"]
        idle["device"] = [name for name in idle["device"] if name not in used]
        return [
            f"{section}.{name}"
            for section, names in idle.items()
            for name in names
            if getattr(table := getattr(self, section), name) != type(table).model_fields[name].default
        ]

    @property
    def lag(self) -> float:
        """Seconds: the sum of the readout's time constants, as far as its keys state them.

        The difference amplifiers have a noise gain of 2, and each input's capacitance charges through what feeds it.
        """
        readout, amplifier = self.readout, self.amplifier
        poles = (4 + readout.buffers) / (amplifier.bandwidth or math.inf) + 1 / (self.divider.bandwidth or math.inf)
        ohms = readout.r_network + readout.buffers * (2 * (readout.r1 + readout.r14) + readout.kappa)
        charging = ohms * amplifier.input_farads + 2 * readout.r_network * readout.feedback_capacitance
        return poles / math.tau + charging

    @property
    def rest(self) -> float:
        """Seconds for which a voltage driver holds its line at zero, between a write and a read.

        Left charged, the capacitance of a readout or of transistors would write the first cell that is read.
        """
        charged = self.readout.buffers or self.readout.file or self.transistor
        holds = charged and self.pulse.drive == "voltage" and not self.topology.shared_rows
        return self.pulse.read_width if holds else 0.0

    @property
    def frame_time(self) -> float:
        """Seconds to write and read one tile."""
        rows, columns = self.topology.subarray
        return rows * (self.pulse.width + 2 * columns * self.pulse.read_width) + self.rest
