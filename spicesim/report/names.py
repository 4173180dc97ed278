"""The names that outputs may have. This loads no drawing library, so that a bad name is refused at once."""

from collections.abc import Sequence
from pathlib import Path

from spicesim.errors import InputError
from spicesim.report.text import listed

FIGURES = (".png", ".svg", ".pdf")


def check_suffix(path: Path, what: str, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: {what} is saved as {listed(suffixes, 'or')}")
