"""Lists in words, and tables for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def text_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """A column for each key, with numbers to four decimals and to the right."""
    columns = []
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key, "") for row in rows]
        cells = [key, *(f"{value:.4f}" if isinstance(value, float) else str(value) for value in values)]
        justify = str.rjust if any(isinstance(value, float) for value in values) else str.ljust
        columns.append([justify(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
