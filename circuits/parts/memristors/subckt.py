"""A user's own memristor, from a SPICE file."""

from typing import Annotated, Any, Literal

from pydantic import Field

from circuits.netlist.part import Part
from circuits.parts.memristors.base import Device, check_range
from circuits.parts.model_file import ModelFile, Pins
from circuits.quantities import AnyCase, Positive

_MEASURED = "It does not change the model, and is measured in ngspice if left out."


class Subckt(ModelFile, Device):
    """A subcircuit in the ngspice, LTspice or PSpice dialect."""

    model: Annotated[Literal["subckt"], AnyCase] = Field("subckt", description="The device model.")
    file: str = Field(description="The SPICE file that holds the subcircuit, relative to the design file.")
    pins: Pins | None = Field(None, description="The top and bottom terminals; the first two pins by default.")
    r_low: Positive | None = Field(None, description=f"The lowest resistance that it reaches, Ω. {_MEASURED}")
    r_high: Positive | None = Field(None, description=f"The highest resistance that it reaches, Ω. {_MEASURED}")

    def model_post_init(self, context: Any) -> None:
        if self.r_low and self.r_high:
            check_range(self.r_low, self.r_high)
        self._check_file("memristor")

    def part(self) -> Part:
        from circuits.readers.spice.wrappers import memristor

        return memristor(*self._request())

    def values(self) -> dict[str, float]:
        return dict(self.part().parameters)

    def stated_resistances(self) -> tuple[float | None, None, float | None]:
        return self.r_low, None, self.r_high
