"""A model file's statements, without comments and commands, and with its includes in place."""

import re
from collections.abc import Iterator
from pathlib import Path

from circuits.errors import CircuitError
from circuits.netlist.origin import Line
from circuits.quantities import nearest
from circuits.text import read_text

MAX_BYTES = 100_000_000
MAX_DEPTH = 16
MAX_INCLUDES = 1000

# What a listing becomes on its way through a PDF or a word processor.
_TYPESET = str.maketrans("µμ−–‐∗ˆ‘’“”\xa0\ufeff\x1a", "uu---*^''\"\"   ")
_COMMENT = re.compile(r";|(?<!\S)\$(?!\w)|^\$|(?<!\S)//")
_FILE = re.compile(r"""\S+\s+(?:"([^"]+)"|'([^']+)'|(.+?\.\w+(?!\S)|\S+))\s*(\S*)""")


def read_lines(path: Path, section: str = "") -> tuple[list[Line], list[str]]:
    """Those of one `.lib` section, or those outside all; and the names of the file's sections."""
    reader = _Reader()
    names = [name for name in reader.sections(path) if name]
    if section and section not in names:
        raise CircuitError(f"{path} has no section {section!r}; {nearest(section, names)}")
    return list(reader.expand(path, section, ())), names


def _statements(path: Path, text: str) -> Iterator[Line]:
    """In the file's own letter case, which the names of included files need."""
    statements: list[tuple[int, list[str]]] = []
    control, joined = 0, False
    for number, raw in enumerate(text.translate(_TYPESET).split("\n"), 1):
        line = _COMMENT.split(raw.strip(), maxsplit=1)[0].strip()
        if control or line.lower().startswith(".control"):
            control = 0 if line.lower().startswith(".endc") else control or number
            if re.match(r"(?i)(tran|options?)\s", line):  # These say how the model starts, and how warm it is.
                statements.append((number, [f".{line}"]))
        elif line.strip("\\") and line[0] not in "*#":
            if statements and (joined or line[0] == "+"):
                statements[-1][1].append(line.removeprefix("+").rstrip("\\"))
            else:
                statements.append((number, [line.rstrip("\\")]))
            joined = line.endswith("\\")
    if control:
        raise Line(path, control, "").error(".control has no .endc")
    return (Line(path, number, " ".join(parts)) for number, parts in statements)


class _Reader:
    def __init__(self) -> None:
        self.files: dict[Path, dict[str, list[Line]]] = {}
        self.size = self.includes = 0

    def sections(self, path: Path) -> dict[str, list[Line]]:
        """The statements of each `.lib name` … `.endl`, and under "" the rest."""
        if path not in self.files:
            lines = list(_statements(path, read_text(path, MAX_BYTES)))
            sectioned = any(line.word.lower() == ".endl" for line in lines)
            sections: dict[str, list[Line]] = {"": []}
            current = sections[""]
            for line in lines:
                if sectioned and (start := re.fullmatch(r"\.lib\s+(\w+)", line.text.lower())):
                    current = sections.setdefault(start[1], [])
                elif line.word.lower() == ".endl":
                    current = sections[""]
                else:
                    current.append(line)
            self.files[path] = sections
        return self.files[path]

    def expand(self, path: Path, section: str, trail: tuple[tuple[Path, str], ...]) -> Iterator[Line]:
        trail = (*trail, (path.resolve(), section))
        for line in self.sections(path)[section]:
            self.size += len(line.text)
            if self.size > MAX_BYTES:
                raise line.error(f"with its includes, the model is larger than the limit of {MAX_BYTES / 1e6:g} MB")
            if line.word.lower() in (".inc", ".incl", ".include", ".lib"):
                yield from self.expand(*self.included(line, trail), trail)
            else:
                yield line._replace(text=line.text.lower())

    def included(self, line: Line, trail: tuple[tuple[Path, str], ...]) -> tuple[Path, str]:
        if not (match := _FILE.fullmatch(line.text)):
            raise line.error(f"{line.word} needs the name of one file")
        path = line.path.parent / (match[1] or match[2] or match[3]).replace("\\", "/")
        section = match[4].lower()
        self.includes += 1
        if len(trail) > MAX_DEPTH or self.includes > MAX_INCLUDES:
            raise line.error(f"includes are limited to {MAX_DEPTH} levels and {MAX_INCLUDES} in all")
        try:
            if not path.exists() and path.parent.is_dir():  # Files from Windows name each other in any case.
                path = next((other for other in path.parent.iterdir() if other.name.lower() == path.name.lower()), path)
            sections = self.sections(path)
        except (CircuitError, OSError) as error:
            raise line.error(f"cannot include {error}") from None
        if (path.resolve(), section) in trail:
            raise line.error(f"{path.name} includes itself")
        if section not in sections:
            raise line.error(f"{path.name} has no section {section}")
        return path, section
