"""The layout of a table in a text file: its titles, its headings and its cells. No cell is a number yet."""

import csv
import re
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise, takewhile, zip_longest
from pathlib import Path

from circuits.errors import CircuitError
from circuits.text import read_text
from spicesim.errors import InputError
from spicesim.io.headings import axis_of, unit_named
from spicesim.io.workbooks import SUFFIXES, read_sheets

MAX_BYTES = 1_000_000_000
MAX_TITLES = 10_000
MAX_LABEL = 2000

NUMERIC = re.compile(
    r"(?!\d+[-/]\d+[-/]\d|\d+[.:]\d+[.:]\d\d|\W*10[\^⁻])[^\w\s]{0,3} ?\d(?:\S|\s(?=\d{3}))*(?:\s[^\W\d]{1,4})?$"
    r"|[+-]?(?:nan|n/a|(?-i:NA)|inf|infinity)$|#(?:n/a|[\w/]+[!?])",
    re.IGNORECASE,
)
"""A cell that stands for a number, even a bad or a missing one."""

_COMMENT = re.compile(r'\s*"?(?:#(?!N/A|[A-Z/0]+[!?,;\t])|%(?!\d)|//|```)|sep=.$')
_SPACED_CELL = re.compile(r'"[^"]*"|\S*\d [kmuµμnp]?[AVs](?!\S)|[(\[]\S+|\S+(?: in \S+| ?[(\[][^)\]]{0,40}[)\]]\S*)?')
_QUOTED = re.compile(rf'(?<![^\n,;\t])"(?:[^"]|""){{0,{MAX_LABEL}}}"(?![^\n,;\t])')
_PROSE = re.compile(r"\b(?:currents|values|units?)\b", re.IGNORECASE)

_TAG = re.compile(r'[ "]*Data(?:(?P<name>Name)|Value)[ "]*[,;\t]', re.IGNORECASE)
"""Keysight's EasyEXPERT starts each line with what it holds. The others are settings."""

Rows = dict[int, list[str]]


@dataclass(frozen=True)
class Table:
    """`columns` hold the cells of the `lines`. `headings` has one for each column or none, from line `top`."""

    path: Path
    titles: dict[int, str]
    top: int
    headings: list[str]
    lines: list[int]
    columns: list[tuple[str, ...]]
    separator: str

    def name(self, column: int) -> str:
        return (self.headings and self.headings[column]) or f"column {column + 1}"

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}")


def read_table(path: Path) -> Table:
    """The one table of a file."""
    first, *others = read_tables(path)
    if others:
        raise others[0].error(others[0].top, f"a second table begins here, of {len(others) + 1}; keep just one")
    return first


def read_tables(path: Path) -> list[Table]:
    """Cells between commas, semicolons, tabs, bars or spaces. Below the first number, every line is a row.

    Another table begins with each sheet of a spreadsheet, and wherever the headings are given again.
    """
    try:
        if path.suffix.lower() not in SUFFIXES:
            return _blocks(path, _numbered(read_text(path, MAX_BYTES)))
        sheets = {
            name: text
            for name, text in read_sheets(path).items()
            if re.search(r"(?m)(?:^|\t)-?\d[-+.\de]*(?:\t|$)", text)
        }
        if not sheets:
            raise InputError(f"{path} holds no numbers")
        return [x for name, text in sheets.items() for x in _blocks(Path(f"{path}[{name}]"), _numbered(text))]
    except CircuitError as error:
        raise InputError(str(error)) from None
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}") from None


def _blocks(path: Path, lines: dict[int, str]) -> list[Table]:
    if tagged := {n: found for n, line in lines.items() if (found := _TAG.match(line))}:
        for above, below in pairwise(tagged):
            strays = [n for n in range(above + 1, below) if lines.get(n, "").strip(' \t,;"')]
            if strays and not tagged[below]["name"]:
                raise InputError(f"{path}, line {strays[0]}: this stands among the data, but does not start DataValue")
        lines = {n: lines[n][found.end() :] for n, found in tagged.items()}
        starts = [n for n, found in tagged.items() if found["name"]][1:]
    else:
        whole = _table(path, lines)
        starts = [n for n in whole.lines if whole.headings and lines[n] == lines[whole.top] and n != whole.top]
        if not starts:
            return [whole]
        # Each block may have as many lines of titles above its headings as the first has.
        cells = dict(zip(whole.lines, whole.columns[0], strict=True))
        for k, start in enumerate(starts):
            titles = range(start - 1, start - whole.top, -1)
            starts[k] = min(takewhile(lambda n: not NUMERIC.match(cells.get(n, "")), titles), default=start)
    edges = [0, *starts, max(lines) + 1]
    return [_table(path, {n: lines[n] for n in range(a, b) if n in lines}) for a, b in pairwise(edges)]


def counts(cells: tuple[str, ...] | list[str]) -> bool:
    """Whether the cells are 0, 1, 2… or 1, 2, 3…"""
    return cells[0] in ("0", "1") and all(cell == str(n) for n, cell in enumerate(cells, int(cells[0])))


def _numbered(text: str) -> dict[int, str]:
    """The lines by their numbers. A quoted cell, such as a wrapped heading, may run over several."""
    lines = (_QUOTED.sub(lambda cell: cell[0].replace("\n", "\r"), text) if '"' in text else text).split("\n")
    numbers = accumulate((1 + line.count("\r") for line in lines), initial=1)
    return {n: line.replace("\r", " ") for n, line in zip(numbers, lines, strict=False)}


def _table(path: Path, lines: dict[int, str]) -> Table:
    steps = [n for n, line in lines.items() if line.startswith("Step Information:")]  # As LTspice exports a .step.
    if len(steps) > 1:
        raise InputError(f"{path} holds {len(steps)} stepped runs, the second from line {steps[1]}; export just one")
    comments = {n: line for n, line in lines.items() if n in steps or _COMMENT.match(line)}
    body = {n: line for n, line in lines.items() if n not in comments and line.strip(' \t,;|"\xa0')}
    separator = _separator(body)
    rows = {n: _cells(line, separator) for n, line in body.items()}
    if not (first := _first_row(rows)):
        raise InputError(f"{path} holds no numbers")
    data = {n: row for n, row in rows.items() if n >= first}
    titles = dict(sorted((comments | {n: line for n, line in body.items() if n < first}).items()))
    if len(titles) > MAX_TITLES:
        raise InputError(f"{path} has more than the limit of {MAX_TITLES:,} lines of titles and comments")

    if separator == "\t" and all(not any(row[1::2]) for row in data.values()):
        # Some programs put two tabs between numbers, and one between headings.
        named = [row for n, row in rows.items() if n < first]
        if named and all(_trimmed(named[-1])) and len(_trimmed(named[-1])) == len(_trimmed(data[first][::2])):
            data = {n: row[::2] for n, row in data.items()}
    margin = min(next((k for k, cell in enumerate(row) if cell), 0) for row in data.values())
    width = max(len(_trimmed(row)) for row in data.values())
    corner, *numbers = _trimmed(data[first])[margin:] or [""]
    # pandas heads a map with ",0,1,2".
    if numbers and len(data) > 1 and margin + len(numbers) + 1 == width and counts(numbers) and axis_of(corner):
        heads = {first: _trimmed(data.pop(first))}
    else:
        above = {n: line for n, line in titles.items() if n < first}
        heads = _heading_rows(above, comments, separator, lines[first], width)
    headings = [_heading(*cells) for cells in zip_longest(*heads.values(), fillvalue="")][margin:]

    first = min(data)
    for n, row in data.items():
        if len(row) < width and not headings:
            other = next(n for n, row in data.items() if len(row) >= width)
            (a, here), (b, there) = sorted([(n, len(row)), (other, width)], reverse=True)
            raise InputError(f"{path} is ragged: line {a} has {here} values, and line {b} has {there}")
    end = max(width, margin + len(headings))
    columns = [column[1:] for column in zip_longest([""] * end, *data.values(), fillvalue="")][margin:end]
    if len(columns) == 1:  # Here an empty line is an empty cell, and to skip it would shift the rest.
        inside = range(min({first, *heads} - set(comments)), max(data))
        gaps = [n for n, line in lines.items() if n not in body and n not in comments and (n in inside or line == '""')]
        if gaps:
            raise InputError(f"{path}, line {min(gaps)}: a cell is empty; fill it, or delete the line")
    for n, heading in enumerate(headings[1:]):  # A Keithley's buffer gives each value's unit in the next column.
        if heading.lower() == "unit" and len(set(columns[n + 1])) == 1:
            unit = columns[n + 1][0].removesuffix(" DC")
            headings[n] = _heading(headings[n], unit) if unit_named(unit) else headings[n]
    titles = {n: line[:MAX_LABEL] for n, line in titles.items() if n not in heads}
    return Table(path, titles, min(heads, default=first), headings, list(data), columns, separator)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        plain = not re.search(r"[^\d\s.eE+-]", line)
        return line.split() if plain else [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    return list(map(str.strip, row))


def _trimmed(row: list[str]) -> list[str]:
    return row[: next((n for n in range(len(row), 0, -1) if row[n - 1]), 0)]


def _separator(body: dict[int, str]) -> str:
    """That of the last lines of numbers."""
    starts_a_cell = re.compile(r'(?:^|[,;\t|]|  )[\s"]*[-+−(]?[.,]?\d')
    last = next((line for line in reversed(body.values()) if starts_a_cell.search(line)), "")
    if re.fullmatch(r" *(?:-?\d+,\d[-+\deE]* +)+[-+\d,eE]+ *", last):  # Decimal commas, between spaces.
        return " "
    near = [line for line in islice(reversed(body.values()), 5) if NUMERIC.match(line)]  # The last may be cut short.
    text = "".join(map(str.strip, [last, *near])).replace(",\t", ",")
    marks = [mark for mark in ";\t|," if mark in text] or [" "]
    # A label may hold another mark.
    return next((x for x in marks if any(NUMERIC.match(c) and c.count(",") < 2 for c in _cells(last, x))), marks[0])


def _first_row(rows: Rows) -> int | None:
    """The first line of data. A bad row must be refused, so only a line that is unlike a row passes for a title."""

    def pattern(n: int) -> list[bool]:
        return [bool(NUMERIC.match(cell)) for cell in rows[n] if cell]

    last = next((found for n in reversed(rows) if any(found := pattern(n))), None)
    if last is None:
        return None
    first = next(n for n in rows if (found := pattern(n)) == last or found[:1] == [True])
    for n in reversed([n for n in rows if n < first]):
        if not (any(found := pattern(n)) and (len(found) == len(last) or 2 * sum(found) > len(found))):
            break
        first = n
    return first


def _heading_rows(above: dict[int, str], comments: dict[int, str], separator: str, row: str, width: int) -> Rows:
    """The last line above the data if it has a cell for each column, or the last two if the second holds units."""

    def cells(n: int) -> list[str]:
        line = _COMMENT.sub("", above[n], count=1) if n in comments else above[n]
        line = line.removesuffix("\tComment")  # LabVIEW heads a last column that it leaves off the rows.
        return [line.strip(' \t,;"')] if width == 1 and separator == " " else _cells(line, separator)

    def heads(n: int) -> bool:
        spaced = separator == " " or (", " in above[n] and ", " not in row)
        sentence = width > 1 and spaced and _PROSE.search(above[n])
        remark = n in comments and (width == 1 or any(map(NUMERIC.match, cells(n))))
        return width <= len(_trimmed(cells(n))) <= max(width, len(_cells(row, separator))) and not (sentence or remark)

    def holds_units(row: list[str]) -> bool:
        letters = row[row.index("A") :][:2] == ["A", "B"] if "A" in row else False
        return len(row) >= width and not letters and (any(map(unit_named, row)) or not "".join(row).strip("-–()[]"))

    for lines in ([n for n in above if n not in comments], [n for n in above if n in comments]):
        if len(lines) > 1 and heads(lines[-2]) and holds_units(cells(lines[-1])):
            return {n: cells(n)[: len(_trimmed(cells(lines[-2])))] for n in lines[-2:]}
        if lines and heads(lines[-1]):
            names = _trimmed(cells(lines[-1]))
            return {lines[-1]: [f"({name})" for name in names] if all(map(unit_named, names)) else names}
    return {}


def _heading(name: str, unit: str = "") -> str:
    unit = unit.strip("-–()[] ")
    return (f"{name} ({unit})" if unit else name).strip()[:MAX_LABEL]
