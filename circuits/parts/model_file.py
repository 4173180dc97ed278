"""The keys that name a subcircuit in a user's file. The translator is imported only when one does."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr

from circuits.errors import CircuitError
from circuits.netlist.part import ROOM, Part
from circuits.netlist.writer import subcircuit
from circuits.quantities import AnyCase, Number, Parameters
from circuits.readers.base import ReadFile, Request

_already_read: ContextVar[Mapping[object, ReadFile] | None] = ContextVar("already_read", default=None)
_ambient: ContextVar[float] = ContextVar("ambient", default=ROOM)


def _lower_keys(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    names = [str(name).strip().lower() for name in table]
    if twice := [name for name in names if names.count(name) > 1]:
        raise CircuitError(f"{twice[0]} is given twice, as letter case does not matter")
    return dict(zip(names, table.values(), strict=True))


def _pin_names(pins: Any) -> Any:
    pins = pins.replace(",", " ").split() if isinstance(pins, str) else pins
    return [str(pin).strip("[]\"' ").lower() for pin in pins] if isinstance(pins, list | tuple) else pins


Table = Annotated[dict[str, Number], BeforeValidator(_lower_keys)]
Pins = Annotated[tuple[str, ...], BeforeValidator(_pin_names)]


class ModelFile(Parameters):
    """A part that may come from a file. The file is read once, and travels with the part when it is pickled."""

    file: str | None = Field(None, description="A SPICE file that holds the subcircuit, relative to the design file.")
    name: Annotated[str, Field(coerce_numbers_to_str=True)] | None = Field(
        None, description="The subcircuit's or module's name, if the file holds several."
    )
    parameters: Table = Field({}, description="A table of values for the model's own parameters.")
    pins: Pins | None = Field(None, description="The subcircuit's pins, if they are not in the usual order.")
    dialect: Annotated[Literal["ngspice", "ltspice", "pspice"], AnyCase] | None = Field(
        None, description="Whose rules powers of negative numbers follow; those of algebra by default."
    )
    _library: Any = PrivateAttr(None)
    _temperature: float = PrivateAttr(default_factory=lambda: _ambient.get())

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"parameters"}))

    @property
    def temperature(self) -> float:
        """°C, as `at_temperature` had it when the part was made."""
        return self._temperature

    @property
    def library(self) -> ReadFile | None:
        """The file as it was read."""
        return self._library

    @property
    def statements(self) -> frozenset[str]:
        """Those of the file that the part is made from."""
        return self.part().statements

    @abstractmethod
    def part(self) -> Part: ...

    @property
    def paths(self) -> set[Path]:
        """The file, and those that it takes statements from."""
        return self.library.paths if self.library else set()

    @property
    def source(self) -> tuple[str | None, ...]:
        """What decides the text that is read."""
        return type(self).__name__, self.file

    def _read(self, path: Path) -> ReadFile:
        from circuits.readers.spice.library import Library

        return Library.read(path)

    def _request(self) -> tuple[Any, Request]:
        """What a reader needs: the file as `_read` gives it, read only once, and the keys."""
        assert self.file is not None
        try:
            self._library = self._library or (_already_read.get() or {}).get(self.source) or self._read(Path(self.file))
        except OSError as error:
            raise CircuitError(f"cannot read {self.file}: {error.strerror}") from None
        parameters = tuple(self.parameters.items())
        return self._library, Request(self.name, parameters, self.pins, self.temperature, self.dialect)

    def _check_file(self, name: str) -> None:
        """Print the part as the subcircuit `name`, as some faults of a file show only then."""
        subcircuit(name, self.part())


@contextmanager
def at_temperature(celsius: float) -> Iterator[None]:
    """New parts are this warm."""
    token = _ambient.set(celsius)
    try:
        yield
    finally:
        _ambient.reset(token)


@contextmanager
def files_of(*parts: Parameters) -> Iterator[None]:
    """New parts take their files as these parts read them, even on a machine that lacks the files."""
    read: dict[object, ReadFile] = {p.source: p.library for p in parts if isinstance(p, ModelFile) and p.library}
    token = _already_read.set(read)
    try:
        yield
    finally:
        _already_read.reset(token)
