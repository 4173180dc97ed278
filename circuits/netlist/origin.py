"""Where in a model file something was written, so that an error can name the line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from circuits.errors import CircuitError


class Fault(CircuitError):
    """Something wrong with the statement that is being read, whose `blame` adds the place."""


class Line(NamedTuple):
    """One statement in lower case, with its continuation lines."""

    path: Path
    number: int
    text: str

    @property
    def word(self) -> str:
        return self.text.split(maxsplit=1)[0]

    def error(self, cause: object) -> CircuitError:
        return CircuitError(f"{self.path}, line {self.number}: {cause}")

    @contextmanager
    def blame(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise self.error(fault) from None
        except RecursionError:
            raise self.error("this is nested too deeply") from None
