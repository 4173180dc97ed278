"""The I–V sweeps in an instrument's file: one for each sheet, each block of rows, or each pair of columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spicesim.io.columns import Reading, headed_as, picked, record_of
from spicesim.io.tables import Table, counts, read_tables

TIMED = ("time", "voltage", "current")


def read_sweeps(
    path: Path, columns: str | None = None, units: Sequence[str] = (), *, times: bool = True
) -> list[Reading]:
    """The columns of each are time, voltage and current; or the last two, if there is no time or `times` is false."""
    tables = read_tables(path)
    if len(tables) > 1:  # A workbook also has sheets of settings and of calculations.
        tables = [table for table in tables if _is_sweep(table, columns)] or tables
    return [
        record_of(part, TIMED if _is_timed(part, choice, times) else TIMED[1:], choice, units, TIMED)
        for table in tables
        for choice in _choices(table, columns)
        for part in [_filled(table, choice)]
    ]


def _is_sweep(table: Table, columns: str | None) -> bool:
    names = {name.split("=")[-1].strip().casefold() for name in (columns or "").split(",")}
    named = names & {heading.casefold() for heading in table.headings if heading}
    return bool(named or (headed_as(table, "voltage") and headed_as(table, "current")))


def _choices(table: Table, columns: str | None) -> list[str | None]:
    """A value of --columns for each sweep in the table."""
    if columns:
        if not (span := re.search(r"(?i)\b(?:current|i)=(\d+-\d+)", columns)):
            return [columns]
        return [f"{columns[: span.start(1)]}{n + 1}{columns[span.end(1) :]}" for n in picked(table, span[1])]
    if not table.headings:
        return [_unheaded(table)]
    volts, amperes, seconds = (headed_as(table, quantity) for quantity in ("voltage", "current", "time"))
    # A source that holds the other terminal at one voltage sweeps nothing, and its current is not the one to take.
    swept = [n for n in volts if len(set(table.columns[n]) - {""}) > 1]
    if len(volts) + len(amperes) == 2 or not (swept and amperes):
        return [None]

    def source(n: int) -> str:
        """What a heading says besides its quantity and unit: the 1 of V1 and of I1."""
        return re.sub(r"(?i)volt(?:age)?|curr(?:ent)?|[(\[]\w?[VA][)\]]|[VI]|\W", "", table.headings[n])

    choices: list[str | None] = []
    for v in swept:
        own = [n for n in amperes if source(n) == source(v)] or amperes
        peers = [n for n in swept if source(n) == source(v)]
        if len(own) != len(peers):
            return [_without_repeats(table, swept, own)]
        clock = f",time={seconds[swept.index(v)] + 1}" if len(seconds) == len(swept) > 1 else ""
        choices.append(f"voltage={v + 1},current={own[peers.index(v)] + 1}{clock}")
    shared = len({str(choice).split(",")[1] for choice in choices}) < len(choices)
    return [_without_repeats(table, swept, amperes)] if shared else choices


def _values(table: Table, column: int) -> NDArray[np.float64]:
    """Only to tell columns apart, so all are NaN unless they are plain numbers."""
    try:
        return np.array([cell.replace(",", ".") for cell in table.columns[column]], float)
    except ValueError:
        return np.full(len(table.lines), np.nan)


def _unheaded(table: Table) -> str | None:
    """A first column that goes up and down is no time, so the order is a source meter's: V, I, and perhaps time."""
    if len(table.columns) < len(TIMED) or len(table.lines) < len(TIMED):
        return None
    with np.errstate(invalid="ignore"):
        steps = [np.diff(_values(table, n)) for n in range(len(table.columns))]
    if np.mean(steps[0] < 0) < 0.2:
        return None
    clocks = [n for n, step in enumerate(steps) if n > 1 and (step > 0).all() and not counts(table.columns[n])]
    return "voltage=1,current=2" + (f",time={clocks[0] + 1}" if len(clocks) == 1 else "")


def _without_repeats(table: Table, volts: list[int], amperes: list[int]) -> str | None:
    """One sweep, if the other columns only repeat its voltage or its current, as a value that was read back does.

    Of the voltages, the largest is the source's: the others fall away under compliance.
    """
    sizes = {n: np.abs(_values(table, n)) for n in (*volts, *amperes)}
    v, i = max(volts, key=lambda n: sizes[n].sum()), amperes[0]
    for kept, columns in ((v, volts), (i, amperes)):
        if any(np.mean(np.isclose(sizes[n], sizes[kept], rtol=0.01, atol=0)) < 0.5 for n in columns):
            return None
    return f"voltage={v + 1},current={i + 1}"


def _filled(table: Table, choice: str | None) -> Table:
    """Sweeps side by side may differ in length, so the rows below the end of this one are left off."""
    used = [int(n) - 1 for n in re.findall(r"=(\d+)(?:,|$)", choice or "") if 0 < int(n) <= len(table.columns)]
    end = len(table.lines)
    while len(used) > 1 and end > 1 and not any(table.columns[n][end - 1] for n in used):
        end -= 1
    return replace(table, lines=table.lines[:end], columns=[column[:end] for column in table.columns])


def _is_timed(table: Table, choice: str | None, wanted: bool) -> bool:
    if len([name for name in (choice or "").split(",") if name.strip() not in ("", "-")]) == len(TIMED):
        return True
    if table.headings:
        return wanted and bool(headed_as(table, "time"))
    return not choice and len(table.columns) != 2
