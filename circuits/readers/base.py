"""What both readers are given: a file as it was read, and what the design says about it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

MAX_SIZE = 100_000
"""Terms in one formula, when it is written out."""


class Request(NamedTuple):
    """The keys of a design's table, with its `temperature` in °C. The last three are for one language only."""

    name: str | None
    parameters: tuple[tuple[str, float], ...]
    pins: tuple[str, ...] | None
    temperature: float
    dialect: str | None = None
    time_step: str | None = None
    initial: tuple[tuple[str, float], ...] = ()


class ReadFile(ABC):
    """A model file, or one `section` of it, as it was read. Two are equal if they have the same name and content.

    `paths` are the file and those that it takes statements from.
    """

    def __init__(self, path: Path, paths: set[Path], content: Iterable[str], section: str = "") -> None:
        self.path, self.paths, self.section = path, paths, section
        self.digest = hashlib.sha256(repr([path.name + section, *content]).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def title(self, name: str) -> str:
        """That of a part which is made from the subcircuit or module of this name."""
        return f"Translated from {self.path.name}, {name}"

    @abstractmethod
    def excerpt(self, used: Container[str]) -> str:
        """One file that holds only what is `used`, includes too."""
