"""The options that commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spicesim.errors import InputError

if TYPE_CHECKING:
    from spicesim.design import Design
    from spicesim.io.columns import Reading
    from spicesim.runs.record import Recording

DesignOption = Annotated[str, typer.Option("--design", help="A preset's name, or a TOML design file.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change one design key; may be repeated."),
]
EngineOption = Annotated[str, typer.Option("--engine", help="auto, ngspice, curve, native or closed-form.")]
JobsOption = Annotated[int | None, typer.Option("--jobs", min=1, help="Cores to use; all by default.")]
RunDirOption = Annotated[
    Path | None, typer.Option("--run-dir", help="A new folder for the design, decks, data and report.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Let --run-dir replace an earlier run.")]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A folder that --run-dir made.")]
ColumnsOption = Annotated[
    str | None, typer.Option("--columns", help="The table's columns to read: headings, or numbers from 1, with commas.")
]
UnitOption = Annotated[
    list[str] | None, typer.Option("--unit", help="The table's unit where it states none, such as uA; may be repeated.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def chosen_design(source: str, settings: list[str] | None) -> "Design":
    from spicesim.design import load_design, parse_settings

    return load_design(source, parse_settings(settings or []))


def given_map(path: Path | None, variable: str, columns: str | None, units: list[str] | None) -> "Reading | None":
    """The map of "currents" or "beta" in an optional file."""
    if path is not None:
        from spicesim.io.maps import map_reading

        return map_reading(path, variable, columns, units or ())
    if columns or units:
        raise InputError(f"--{'columns' if columns else 'unit'} describes the file of --{variable}, and none is given")
    return None


def recording(run_dir: Path | None, overwrite: bool) -> "Recording":
    from spicesim.runs.record import Recording

    return Recording(run_dir, overwrite, ["spicesim", *sys.argv[1:]])
