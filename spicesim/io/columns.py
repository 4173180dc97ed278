"""A table's columns as numbers in SI units: which of them to read, and in what unit.

Nothing is left out or scaled on a guess. What can be read in two ways is refused, for --columns or --unit to settle.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from circuits.errors import CircuitError
from circuits.quantities import nearest, parse_quantity
from spicesim.errors import InputError
from spicesim.io.headings import SYMBOLS, Unit, axis_of, given_units, quantity_of, units_in
from spicesim.io.tables import NUMERIC, Table, counts, read_table

_QUANTITY = re.compile(r"\b(?:time|volt|curr|[tvi](?![a-z]))", re.IGNORECASE)
_SUFFIX = re.compile(r"[^\W\d]+$")


@dataclass(frozen=True)
class Reading:
    """What was read from a file. `values` are in SI units, and `units` are those of the file's `columns`."""

    path: Path
    values: NDArray[Any]
    columns: list[str]
    units: Sequence[Unit | None]
    left_out: list[str]

    def __str__(self) -> str:
        def some(names: list[str]) -> str:
            return ", ".join(names if len(names) <= 6 else [*names[:3], "…", names[-1]])

        unit = self.summary()["unit"]
        size = f"{'×'.join(map(str, self.values.shape or (1,)))} values" + f" in {unit}" * bool(unit)
        parts = [size, some(self.columns), self.left_out and f"left out {some(self.left_out)}"]
        return f"{self.path}: {'; '.join(part for part in parts if part)}"

    def summary(self) -> dict[str, Any]:
        unit = ", ".join(dict.fromkeys(str(unit) for unit in self.units if unit)) or None
        shape = list(self.values.shape)
        return {"file": self.path, "shape": shape, "columns": self.columns, "unit": unit, "left_out": self.left_out}


def read_record(
    path: Path, quantities: tuple[str, ...], columns: str | None = None, units: Sequence[str] = ()
) -> Reading:
    """One column for each of `quantities`, in that order: by `columns`, by the headings, or by position."""
    return record_of(read_table(path), quantities, columns, units, quantities)


def headed_as(table: Table, quantity: str) -> list[int]:
    """The columns whose headings name the quantity, but for those that count the rows or hold only words."""
    found = [n for n, heading in enumerate(table.headings) if quantity_of(heading) == quantity]
    return [n for n in found if not (_is_index(table, n) or _is_text(table, n))]


def record_of(
    table: Table, quantities: tuple[str, ...], columns: str | None, units: Sequence[str], usual: tuple[str, ...]
) -> Reading:
    """As `read_record`. The `units` may be of any of the `usual` quantities."""
    given = given_units(units, usual)
    every = range(len(table.columns))
    chosen = _assigned(table, columns, quantities) if columns else {}
    rest = [n for n in every if n not in chosen.values()]
    in_order = f"give --columns with their names or numbers, in the order {','.join(quantities)}"
    for quantity in (x for x in quantities if x not in chosen):
        if table.headings:
            found = [n for n in rest if quantity_of(table.headings[n]) == quantity]
            found = [n for n in headed_as(table, quantity) if n in rest] or found
            if len(found) != 1:
                among = _listed(table, found or every)
                raise table.error(table.top, f"{len(found) or 'no'} columns of {quantity} in {among}; {in_order}")
        elif len(every) != len(quantities):
            raise table.error(table.top, f"{len(every)} columns have no headings; {in_order}")
        elif titled := [n for n, text in table.titles.items() if len(_QUANTITY.findall(text)) > 1]:
            raise table.error(titled[-1], f"this may be a title, or headings that miss their columns; {in_order}")
        else:
            found = [rest.pop(0)]
        chosen[quantity] = found[0]
    picks = [chosen[quantity] for quantity in quantities]
    stated = [_unit(table, chosen[quantity], quantity, given) or Unit(quantity) for quantity in quantities]
    names = [f"{table.name(chosen[quantity])} as {quantity}" for quantity in quantities]
    left_out = [table.name(n) for n in every if n not in picks]
    return Reading(table.path, _numbers(table, picks, stated), names, stated, left_out)


def read_grid(path: Path, quantity: str, columns: str | None, given: Mapping[str, Unit]) -> Reading:
    """A map of "current" or "beta": a row of it on each line, or a cell on each line beside its row and column."""
    table = read_table(path)
    every = range(len(table.columns))
    everything = (columns or "").strip().lower() == "all"
    picks = list(every) if everything else picked(table, columns) if columns else _map_columns(table, quantity)
    _refuse_lost_row(table, columns)
    if not everything:
        _refuse_unheaded_doubts(table, picks, asked=bool(columns))

    units = [_unit(table, n, quantity, given) if quantity in SYMBOLS else None for n in picks]
    if None in units and (scaled := [unit for unit in units if unit and unit.size != 1]):
        bare = table.name(picks[units.index(None)])
        raise table.error(table.top, f"{bare!r} has no unit, where another column is in {scaled[0]}; give --unit")
    units = [unit or (Unit(quantity) if quantity in SYMBOLS else None) for unit in units]
    values = _numbers(table, picks, units)
    axes = {axis_of(table.headings[n]): n for n in every if n not in picks and _is_index(table, n)}
    names, used = list(map(table.name, picks)), set(picks)
    if len(picks) == 1 and {"row", "column"} <= set(axes):
        if (placed := _placed(table, values[:, 0], axes["row"], axes["column"])) is not None:
            values, used = placed, used | {axes["row"], axes["column"]}
            names += [f"{table.name(axes[axis])} as the {axis}" for axis in ("row", "column")]
        elif not columns:
            problem = f"{_listed(table, [axes['row'], axes['column']])} do not name each cell of a map once"
            raise table.error(table.top, f"{problem}; --columns {picks[0] + 1} reads the values as a list")
    return Reading(path, values, names, units, [table.name(n) for n in every if n not in used])


def stated_unit(
    quantity: str, labels: Mapping[str, str], titles: Mapping[str, str], given: Mapping[str, Unit]
) -> Unit | None:
    """The one unit that a column's own `labels`, the file's `titles` and --unit agree on. Keys name the places."""
    found = {(place, text, unit) for place, text in labels.items() for unit in units_in(text, quantity)}
    own = bool(found)
    for place, text in titles.items():
        found |= {(place, text, unit) for unit in units_in(text, quantity, title=True) if unit or not own}
    stated = {unit for *_, unit in found}
    if (asked := given.get(quantity)) and (not stated or {asked, None} & stated):
        return asked
    if not asked and None not in stated and len(stated) <= 1:
        return next(iter(stated), None)
    place, text, unit = min(found, key=lambda entry: (entry[2] is not None, entry[0]))
    text = text.strip(' \t,;"')
    if asked:
        raise InputError(f"{place}: {text!r} states {unit}, but --unit gives {asked}")
    others = " or ".join(sorted(map(str, stated - {unit})))
    problem = (
        f"{text!r} states {unit}, but the file also states {others}" if unit else f"the unit of {text!r} is unclear"
    )
    raise InputError(f"{place}: {problem}; give the unit of {quantity}, as in --unit m{SYMBOLS[quantity]}")


def in_si(values: NDArray[Any], unit: Unit | None) -> NDArray[Any]:
    """By a whole divisor, so that 12 µA is the same number as 12e-6 A."""
    if not unit or unit.size == 1:
        return values
    return values.astype(float) * float(unit.size.numerator) / float(unit.size.denominator)


def _unit(table: Table, column: int, quantity: str, given: Mapping[str, Unit]) -> Unit | None:
    heading = table.headings[column] if table.headings else ""
    other = quantity_of(heading)
    if other in SYMBOLS and other != quantity and units_in(heading, other) and quantity not in given:
        raise table.error(table.top, f"{heading!r} is in a unit of {other}; to read it as {quantity}, give --unit")
    titles = {f"{table.path}, line {n}": text for n, text in table.titles.items()}
    return stated_unit(quantity, {f"{table.path}, line {table.top}": heading}, titles, given)


def _listed(table: Table, columns: Iterable[int]) -> str:
    names = [repr(table.name(n)) for n in columns]
    return ", ".join(names[:8]) + ", …" * (len(names) > 8)


def picked(table: Table, text: str) -> list[int]:
    """The columns of --columns: headings, with or without their units, numbers from 1, or ranges such as 2-5."""
    picks: list[int] = []
    headings = [heading.casefold() for heading in table.headings]
    for name in [text] if text.casefold() in headings else map(str.strip, text.split(",")):
        found = [n for n, x in enumerate(headings) if x == name.casefold()]
        found = found or [n for n, x in enumerate(headings) if re.split(r"\s*[(\[]", x)[0] == name.casefold()]
        if len(found) > 1:
            raise table.error(table.top, f"{len(found)} columns are headed {name!r}; give --columns a number")
        if not found and (span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", name)):
            if not 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(table.columns):
                raise InputError(f"--columns {name}: {table.path} has columns 1 to {len(table.columns)}")
            found = list(range(int(span[1]) - 1, int(span[2] or span[1])))
        if not found:
            hint = nearest(name, table.headings[:50]) if headings else "it has no headings, so give numbers from 1"
            raise InputError(f"--columns: {table.path} has no column {name!r}; {hint}")
        picks += found
    if len(set(picks)) < len(picks):
        raise InputError(f"--columns {text} names a column twice")
    return picks


def _assigned(table: Table, text: str, quantities: tuple[str, ...]) -> dict[str, int]:
    """The column of each quantity in --columns: "current=I2", a heading that says what it holds, or in order."""
    names = [name.strip() for name in text.split(",")]
    if not table.headings and len(names) == len(table.columns) and not re.search(r"[\d=]", text):
        names = [f"{name}={n}" for n, name in enumerate(names, 1) if name not in ("", "-")]  # The missing headings.
    chosen: dict[str, int] = {}
    loose: list[int] = []
    for name in names:
        role, equals, column = name.partition("=")
        if equals and name not in table.headings:
            quantity, picks = quantity_of(role), picked(table, column)
            if quantity not in quantities or quantity in chosen or len(picks) > 1:
                raise InputError(f"--columns {text}: give one column for each of {', '.join(quantities)}")
        else:
            picks = picked(table, name)
            quantity = None if name[:1].isdigit() else quantity_of(table.name(picks[0]))
        if quantity in quantities and quantity not in chosen:
            chosen[quantity] = picks[0]
        else:
            loose += picks
    missing = [quantity for quantity in quantities if quantity not in chosen]
    chosen |= zip(missing, loose, strict=False)
    if (loose and len(loose) != len(missing)) or len(set(chosen.values())) < len(chosen):
        raise InputError(f"--columns {text}: give one column for each of {', '.join(quantities)}")
    return chosen


def _is_index(table: Table, column: int) -> bool:
    """Headed as a row, a column or a count, with whole numbers. A single letter may be anything, so it must count."""
    heading = table.headings[column] if table.headings else None
    if heading is None or len(table.columns) == 1 or not axis_of(heading):
        return False
    if not all(re.fullmatch(r"\d{1,15}(?:\.0*)?", cell) for cell in table.columns[column]):
        return False
    return len(heading) > 1 or counts([str(n) for n in sorted({int(float(x)) for x in table.columns[column]})])


def _is_text(table: Table, column: int) -> bool:
    cells = table.columns[column]
    return not any(map(NUMERIC.match, cells)) and any(re.search(r"\w", cell) for cell in cells)


def _map_columns(table: Table, quantity: str) -> list[int]:
    """All but those that number the rows, hold only words, or are headed as another quantity."""
    every = range(len(table.columns))
    kinds = {n: quantity_of(table.headings[n]) if table.headings else None for n in every if not _is_index(table, n)}
    # Words in c2, between c1 and c3, are bad values and not labels.
    stems = {n: re.sub(r"\d+|(?<![^_]).$", "#", heading) for n, heading in enumerate(table.headings)}
    labels = {n for n in kinds if _is_text(table, n) and (table.headings or (n == 0 and len(table.lines) > 1))}
    numbered = {stems.get(n) for n in kinds if n not in labels} - {None}
    named = [n for n, kind in kinds.items() if kind == quantity]
    kinds = {n: kind for n, kind in kinds.items() if n not in labels or stems.get(n) in numbered}
    unnamed = [n for n, kind in kinds.items() if kind is None and (not named or any(table.columns[n]))]
    if named and unnamed:
        problem = f"{table.name(named[0])!r} holds {quantity}, and {_listed(table, unnamed)} may or may not"
    elif not named and (not unnamed or len(unnamed) < len(kinds)):
        problem = f"none of {_listed(table, every)} is headed as {quantity}"
    else:
        return named or unnamed
    raise table.error(table.top, f"{problem}; give --columns the names or numbers to read, or all")


def _refuse_lost_row(table: Table, columns: str | None) -> None:
    """One word above a column, or the same above each, may be a heading or a first row that went wrong."""
    if len(set(table.headings)) != 1 or (columns or "").casefold() == (word := table.headings[0]).casefold():
        return
    if not (quantity_of(word) or re.match(r"(?i)value|data|col", word)) or re.search(r"(?<!\S)[-−]\d", word):
        remedy = "put # before it" + f", or give --columns {word!r}" * (len(table.headings) == 1)
        raise table.error(table.top, f"{word!r} is not a number; if it is a heading or a title, {remedy}")


def _refuse_unheaded_doubts(table: Table, picks: list[int], *, asked: bool) -> None:
    """Counts that may number the rows or the columns, and commas that may be decimal ones."""
    first = [column[0] for column in table.columns]
    several = len(table.lines) > 1 and len(first) > 1
    if not several and table.headings:
        return
    last = "".join(table.columns[n][-1] for n in picks)
    measured = several and not last.isdecimal()
    if measured and not table.headings and counts(first):
        problem = f"{', '.join(first[:3])}… may be column numbers; delete them"
        raise table.error(table.top, f"{problem}, or give --columns all if they are values")
    if asked:
        return
    for n in picks if measured else ():
        if counts(table.columns[n]) and not quantity_of(table.name(n)) and (table.headings or n == 0):
            problem = f"{table.name(n)!r} counts from {first[n]}, so it may number the rows"
            raise table.error(table.top, f"{problem}; give --columns the names or numbers to read, or all")
    if table.separator == "," and len(first) == 2 and not table.headings:
        pairs = [f"{a},{b}" for a, b in zip(*table.columns, strict=True)]
        alike = all(re.fullmatch(r"-?\d+,\d+(?:[eE][-+]?\d+)?", pair) for pair in pairs)
        if alike and (table.titles or any(re.search(r"^-|,0\d", pair) for pair in pairs)):
            problem = f"{pairs[0]} may be one number or two"
            raise table.error(table.top, f"{problem}; use a decimal point for one, or give --columns all for two")


def _placed(table: Table, values: NDArray[Any], *axes: int) -> NDArray[Any] | None:
    """The map, if the columns `axes` name each of its cells once."""
    rows, columns = (np.array(table.columns[n], float).astype(int) for n in axes)
    rows, columns = rows - rows.min(), columns - columns.min()
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    if height * width != len(values) or len(np.unique(rows * width + columns)) != len(values):
        return None
    return values[np.argsort(rows * width + columns)].reshape(height, width)


def _numbers(table: Table, picks: list[int], units: Sequence[Unit | None]) -> NDArray[np.float64]:
    """Of shape (lines, picks), in SI units."""
    try:
        values = np.array([in_si(np.array(table.columns[n], float), x) for n, x in zip(picks, units, strict=True)]).T
        if np.isfinite(values).all():
            return np.ascontiguousarray(values)
    except ValueError:
        pass
    rows = dict(zip(table.lines, zip(*(table.columns[n] for n in picks), strict=True), strict=True))
    marked = [(line, cell) for line, row in rows.items() for cell in row if "," in cell]
    pointed = next((cell for row in rows.values() for cell in row if "." in cell), None)
    if marked and pointed:
        both = " and ".join(dict.fromkeys([marked[0][1], pointed]))
        raise table.error(marked[0][0], f"commas and points are mixed in {both}; use no thousands separator")
    if table.separator != ";" and marked and all(re.fullmatch(r"[-−]?[1-9]\d{0,2},\d{3}", cell) for _, cell in marked):
        raise table.error(marked[0][0], f"the comma in {marked[0][1]} may mark thousands or decimals; write it without")

    def number(line: int, cell: str, unit: Unit | None) -> float:
        try:
            return _number(cell.replace(",", ".") if cell.count(",") == 1 else cell, unit)
        except CircuitError as error:
            raise table.error(line, str(error)) from None

    return np.array([[number(line, *pair) for pair in zip(row, units, strict=True)] for line, row in rows.items()])


def _number(cell: str, unit: Unit | None) -> float:
    """A cell with a suffix of its own is not scaled again."""
    if not cell or cell.lower() == "nan":
        raise CircuitError("a cell is NaN" if cell else "a cell is empty")
    value = parse_quantity(cell)
    if not (suffix := _SUFFIX.search(cell)):
        return value * unit.size.numerator / unit.size.denominator if unit else value
    symbol = SYMBOLS[unit.quantity].lower() if unit else ""
    known = re.fullmatch(rf"(?:meg|[tgkmuµμnpf]?)(?:{symbol})?", suffix[0].lower())
    if not known or (unit and unit.size != 1 and parse_quantity(f"1{suffix[0]}") != float(unit.size)):
        raise CircuitError(f"{cell!r} is in a column of {unit or 'plain numbers'}; write it in that unit")
    return value
