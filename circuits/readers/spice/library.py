"""A model file's definitions, found but not yet interpreted, so that a fault in an unused one does no harm."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from circuits.errors import CircuitError
from circuits.netlist.origin import Line
from circuits.quantities import nearest
from circuits.readers.base import ReadFile
from circuits.readers.spice.lines import read_lines
from circuits.readers.spice.syntax import NAME, Cursor, Tree

_FUNCTION = re.compile(rf"\.(?:func|function|params?)\s+({NAME})\s*\(([\w\s,]*)\)\s*=?(.*)")
_PARAMETERS = (".param", ".params", ".parameter", ".parameters")
_SUBCIRCUIT, _ENDS = (".subckt", ".macro"), (".ends", ".eom")
_SYNTAXES = {
    "ngspice": re.compile(r"\?.*:|=\s*'|\b(?:cur|vol)\s*=|^\.csparam"),
    "ltspice or pspice": re.compile(
        r"\b(?:if|stp|sdt|idt|pwrs|limit|table|[vi]switch)\s*\(|^\.params\b|\b(?:rser|[rc]par)\s*="
    ),
}
_SYNTAX_TITLE = ".title from a file with the syntax of {}"
_SETTINGS = (
    re.compile(r"\.(?:step\s+(?:lin\s+)?)?(temp)\b\s*=?(.+)"),
    re.compile(r"\.tran\b.*\b(uic|skipbp)\b()"),
)
_OPTION = re.compile(rf"({NAME})\s*=\s*(\{{.*?\}}|'.*?'|[^\s,]+)")


class Definition(NamedTuple):
    """`body` is a parameter's tree (or the error in its statement), a function's arguments and text, the rest of
    a .model statement, or a subcircuit's `Subcircuit`."""

    line: Line
    body: Any


@dataclass(eq=False)
class Subcircuit:
    """A subcircuit, or the file around them. `defined` is keyed by kind and name."""

    header: Line | None = None
    defined: dict[tuple[str, str], list[Definition]] = field(default_factory=lambda: defaultdict(list))
    statements: list[Line] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)

    def names(self, kind: str) -> list[str]:
        return [name for found, name in self.defined if found == kind]

    def find(self, kind: str, name: str) -> Definition | None:
        if (kind, name) not in self.defined:
            return None
        first, *others = found = self.defined[kind, name]
        if faults := [one.body for one in found if isinstance(one.body, CircuitError)]:
            raise faults[0]
        for other in others:
            if _content(other) != _content(first):
                where = f"line {first.line.number}" + f" of {first.line.path}" * (first.line.path != other.line.path)
                raise other.line.error(f"{name} is already defined on {where}; keep one of them")
        return first

    def declare(self, line: Line, cursor: Cursor) -> None:
        try:
            with line.blame():
                found: dict[str, Tree | CircuitError] = {**cursor.assignments()}
        except CircuitError as error:
            found = dict.fromkeys(re.findall(rf"\b({NAME})\s*=", line.text), error)
            if self.header:
                found[""] = error  # Reported if this subcircuit is used, whichever parameters are.
        for name, body in found.items():
            self.defined["parameter", name].append(Definition(line, body))


def _content(definition: Definition) -> Any:
    if not isinstance(block := definition.body, Subcircuit):
        return block
    inner = {key: list(map(_content, found)) for key, found in block.defined.items()}
    return block.pins, [line.text for line in block.statements], inner


class Library(ReadFile):
    """One `section` of a file, or all that is outside its `sections`, with its includes.

    `ngspice` says whether its syntax is ngspice's, if it shows.

    `settings` holds the text of each option, of `temp` and of `uic`, and `globals` the `.global` nodes.
    """

    @classmethod
    def read(cls, path: Path, section: str = "") -> "Library":
        return cls(path, section, *read_lines(path, section))

    def __init__(self, path: Path, section: str, lines: list[Line], sections: list[str]) -> None:
        super().__init__(path, {path, *(line.path for line in lines)}, (line.text for line in lines), section)
        self.sections, self.lines, self.top = sections, lines, Subcircuit()
        self.syntaxes = [
            name
            for name, signs in _SYNTAXES.items()
            if any(signs.search(line.text) or line.text == _SYNTAX_TITLE.format(name) for line in lines)
        ]
        self.ngspice = self.syntaxes == ["ngspice"] if len(self.syntaxes) == 1 else None
        self.settings: dict[str, list[Definition]] = defaultdict(list)
        self.globals = {node for line in lines if line.word == ".global" for node in line.text.split()[1:]}
        blocks = [self.top]
        for line in lines:
            with line.blame():
                self._place(line, blocks)
        if header := blocks[-1].header:
            raise header.error("this subcircuit has no .ends")

    def _place(self, line: Line, blocks: list[Subcircuit]) -> None:
        block, cursor = blocks[-1], Cursor(line.text.removeprefix(line.word))
        if line.word in _SUBCIRCUIT:
            blocks.append(inner := Subcircuit(line))
            block.defined["subcircuit", cursor.word("a name")].append(Definition(line, inner))
            inner.pins = cursor.words()
            inner.declare(line, cursor)
        elif line.word in _ENDS:
            del blocks[max(len(blocks) - 1, 1) :]
        elif function := _FUNCTION.fullmatch(line.text):
            body = (function[2].replace(",", " ").split(), function[3].strip())
            block.defined["function", function[1]].append(Definition(line, body))
        elif line.word in _PARAMETERS:
            block.declare(line, cursor)
        elif line.word == ".model":
            name = cursor.word("a name")
            block.defined["model", name].append(Definition(line, cursor.text[cursor.at :].strip()))
        else:
            block.statements.append(line)
            options = _OPTION.findall(line.text) if line.word.startswith(".opt") else []
            for name, text in options + [found.groups() for form in _SETTINGS if (found := form.match(line.text))]:
                self.settings[name].append(Definition(line, text))

    def _kept(self, used: Container[str]) -> list[Line]:
        kept, inside = [Line(self.path, 0, _SYNTAX_TITLE.format(name)) for name in self.syntaxes], [True]
        for line in self.lines:
            wanted = line.text in used and (inside[-1] or line.word.startswith((".opt", ".tran")))
            if line.word in _ENDS and len(inside) > 1:
                kept += [line._replace(text=".ends")] * inside.pop()
            elif line.word in _SUBCIRCUIT:
                inside.append(wanted)
            kept += [line] * wanted
        return kept

    def only(self, used: Container[str]) -> "Library":
        """With only the `used` statements."""
        return Library(self.path, self.section, self._kept(used), self.sections)

    def excerpt(self, used: Container[str]) -> str:
        """A file of only the `used` statements, which is read as this one is."""
        kept = [line.text for line in self._kept(used)]
        kept = [f".lib {self.section}", *kept, ".endl"] if self.section else kept
        return "\n".join(["* The statements that the part uses, from a model file and its includes.", *kept, ""])

    def subcircuit(self, name: str | None) -> tuple[str, Definition]:
        """The one of that name; or else the only one that no other uses."""
        names = self.top.names("subcircuit")
        if not names:
            raise CircuitError(
                f'{self.path} holds no .subckt; Verilog-A needs device.model = "verilog-a", Spectre and encrypted '
                "models cannot be read, and one inside a .lib section needs a file that says `.lib FILE SECTION`"
            )
        if name is None:
            blocks = [self.top.defined["subcircuit", name][0].body for name in names]
            calls = [line.text for block in blocks for line in block.statements if line.text[0] == "x"]
            used = {word for text in calls for word in text.partition("=")[0].split()[-3:]}
            if len(outer := [name for name in names if name not in used] or names) > 1:
                raise CircuitError(f"{self.path} holds several subcircuits; set name to one of {', '.join(outer[:20])}")
            name = outer[0]
        if not (found := self.top.find("subcircuit", name := name.strip().lower())):
            raise CircuitError(f"{self.path} has no subcircuit {name!r}; {nearest(name, names[:1000])}")
        return name, found
