"""A user's own memristor, from a Verilog-A file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from circuits.errors import CircuitError
from circuits.netlist.part import Part
from circuits.parts.memristors.subckt import Subckt
from circuits.parts.model_file import Table
from circuits.quantities import AnyCase
from circuits.readers.base import ReadFile


class VerilogA(Subckt):
    """A module in Verilog-A."""

    model: Annotated[Literal["verilog-a"], AnyCase] = Field("verilog-a", description="The device model.")  # type: ignore[assignment]
    file: str = Field(description="The Verilog-A file that holds the module, relative to the design file.")
    time_step: Annotated[str, AnyCase] | None = Field(
        None, description="The parameter that the model takes as its time step, if its name or use does not show that."
    )
    initial: Table = Field({}, description="A table of starting values for states that the model holds on nodes.")

    def model_post_init(self, context: Any) -> None:
        if self.dialect:
            raise CircuitError("dialect is for SPICE files; leave it out")
        super().model_post_init(context)

    def _read(self, path: Path) -> ReadFile:
        from circuits.readers.verilog_a.source import VerilogFile

        return VerilogFile(path)

    def part(self) -> Part:
        from circuits.readers.verilog_a.device import memristor

        file, request = self._request()
        return memristor(file, request._replace(time_step=self.time_step, initial=tuple(self.initial.items())))
