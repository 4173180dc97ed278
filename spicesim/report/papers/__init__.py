"""The files of `spicesim reproduce`: a figure and tables for each item, and a page of the findings."""

import re
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

from spicesim.io.atomic import replacing
from spicesim.io.sheets import write_rows
from spicesim.results.papers import Reproduced


def write_item(name: str, result: Reproduced, drawing: str | None, folder: Path) -> list[Path]:
    """`drawing` is "module:function" in this package. An item that was left out has no files."""
    files = []
    if drawing and (result.tables or result.pictures or result.circuit):
        from spicesim.report.style import save_figure, styled

        with styled():
            figure = resolve_name(f"{__name__}.{drawing}")(result)
            figure.suptitle(result.title)
            save_figure(figure, path := folder / f"{name}.png")
        files.append(path)
    for suffix, rows in result.tables.items():
        write_rows(path := folder / f"{name}{suffix}.csv", rows)
        files.append(path)
    return files


def write_findings(results: Mapping[str, Reproduced], files: Mapping[str, list[Path]], path: Path) -> None:
    lines = ["# What reproduces", "", "`spicesim reproduce` wrote this page and the files that it names."]
    for name, result in results.items():
        links = ", ".join(f"[{file.name}]({file.name})" for file in files[name])
        lines += [
            "",
            f"## {_escaped(result.title)}",
            "",
            " ".join([links and f"{links}.", *map(_escaped, result.notes)]),
        ]
        if result.findings:
            lines += ["", "| claim | holds | measurement |", "|---|---|---|"]
        lines += [
            f"| {f.claim} | {'yes' if f.holds else '**no**'} | {_escaped(f.measurement)} |" for f in result.findings
        ]
    with replacing(path) as scratch:
        scratch.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="replace")


def _escaped(text: str) -> str:
    """Users' file names appear in titles and measurements, and must stay text."""
    return re.sub(r"[\\`*<>|\[\]]", r"\\\g<0>", " ".join(text.split()))
