"""The transistor that selects a 1T1R cell."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from circuits.errors import CircuitError
from circuits.netlist.part import Part
from circuits.parts.model_file import ModelFile, Pins
from circuits.quantities import AnyCase, Number

if TYPE_CHECKING:
    from circuits.readers.spice.library import Library

BREAKDOWN = 0.47e9
"""V/m that a gate oxide bears for years: 5.45 V on the 11.6 nm of a 5 V transistor, and 1.95 V on 4.15 nm."""


class Access(ModelFile):
    """With `file`, a MOSFET takes the place of each `1t1r` switch, between the device and the return line.

    Voltages are from the chip's ground. As on a chip, a negative pulse swaps the two lines, so none goes below that.
    """

    file: str | None = Field(
        None, description="A SPICE file with a model card or a PDK's subcircuit, relative to the design file."
    )
    name: Annotated[str, Field(coerce_numbers_to_str=True)] | None = Field(
        None, description="The subcircuit or card, if the file holds several."
    )
    section: Annotated[str, AnyCase] | None = Field(None, description="The `.lib` section, which picks the corner.")
    pins: Pins | None = Field(None, description="The drain, gate, source and body, if the file has another order.")
    gate: Number | None = Field(
        None, description="On the selected word line, V; by default a tenth below its rating, and at most 5 V."
    )
    idle: Number = Field(0.0, description="On the other word lines, V.")
    body: Number = Field(0.0, description="On the well, V.")

    def model_post_init(self, context: Any) -> None:
        if self.file is not None:
            self._check_file("access")
        elif stated := [key for key, value in self if value not in (None, {}, 0)]:
            raise CircuitError(f"{stated[0]} needs a file")

    def __getstate__(self) -> dict[Any, Any]:
        """A worker is sent only what the part uses of a PDK."""
        state = super().__getstate__()
        if self.library:
            state["__pydantic_private__"] = {
                **state["__pydantic_private__"],
                "_library": self._library.only(self.statements),
            }
        return state

    def part(self) -> Part:
        """Its ports are the drain, gate, source and body."""
        from circuits.readers.spice.transistor import transistor

        return transistor(*self._request())

    def rating(self, terminals: str) -> float | None:
        """The most volts across "gs" or "ds": as the card states them, or else from the oxide's thickness."""
        cards = [x.settings for x in self.part().elements if x.kind == "model" and x.fields[0] in ("nmos", "pmos")]
        ratings = []
        for card in cards:
            if (stated := card.get(f"v{terminals}_max")) is not None:
                ratings.append(stated.value or 0.0)
            elif (oxide := card.get("toxe", card.get("tox"))) is not None:
                ratings.append(float(f"{BREAKDOWN * (oxide.value or 0.0):.3g}"))
        return min(ratings, default=None)

    @property
    def selected(self) -> float:
        """Volts on the selected word line."""
        return min(round((self.rating("gs") or 5.5) / 1.1, 1), 5.0) if self.gate is None else self.gate

    @property
    def source(self) -> tuple[str | None, ...]:
        return *super().source, self.section

    def _read(self, path: Path) -> "Library":
        from circuits.readers.spice.library import Library

        return Library.read(path, self.section or "")
