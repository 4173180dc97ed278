"""`spicesim probe`."""

import re
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spicesim.cli.options import (
    ColumnsOption,
    DesignOption,
    JsonOption,
    SetOption,
    UnitOption,
    chosen_design,
    given_map,
)
from spicesim.cli.output import print_fields, print_json, print_notes, print_read, read_fields
from spicesim.errors import InputError

if TYPE_CHECKING:
    from spicesim.results.probe import Probe


def probe(
    cell: Annotated[str, typer.Option(metavar="ROW,COLUMN", help="The cell, counted from 0.")] = "0,0",
    node: Annotated[
        list[str] | None,
        typer.Option(help="Names such as out1, or patterns such as 'amp1.*', with commas; may be repeated."),
    ] = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A plot (.png, .svg or .pdf), .csv or SPICE .raw file; may be repeated."),
    ] = None,
    current: Annotated[str | None, typer.Option(help="The write current of every cell, such as -120u.")] = None,
    currents: Annotated[
        Path | None, typer.Option(help="A map of write currents (.npy, .csv or .nc), in which the cell is a pixel.")
    ] = None,
    columns: ColumnsOption = None,
    units: UnitOption = None,
    design: DesignOption = "paper",
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the waveforms of one cell, from ngspice.

    By default: the source, the device and its states, the amplifiers' outputs and β. Without --output, it also lists
    the nodes that there are.
    """
    from spicesim.solvers.ngspice import warm_up

    warm_up()
    from circuits.quantities import parse_quantity
    from spicesim.io.atomic import Outputs, check_output
    from spicesim.report.names import check_suffix
    from spicesim.report.probe import SUFFIXES, write_probe
    from spicesim.studies.probe import probe

    if not (place := re.fullmatch(r"[\s(\[]*(-?\d{1,9})[\s,]+(-?\d{1,9})[\s)\]]*", cell)):
        raise InputError(f"--cell needs a row and a column, as in 3,4, not {cell!r}")
    if current and currents:
        raise InputError("give --current or --currents, not both")
    chosen, outputs = chosen_design(design, settings), output or []
    for path in outputs:
        check_suffix(path, "a waveform", SUFFIXES)
        check_output(path, filter(None, [currents, Path(design), *chosen.model_files()]))
    read = given_map(currents, "currents", columns, units)
    amperes = read.values if read else parse_quantity(current) if current else None
    nodes = [name for names in node or [] for name in names.split(",") if name.strip()]
    result = probe(chosen, (int(place[1]), int(place[2])), nodes, currents=amperes)
    with Outputs(*outputs):
        for path in outputs:
            write_probe(path, result)
    if as_json:
        print_json({**result.summary(), **read_fields(read), "outputs": outputs})
        return
    _print(result)
    print_read(read)
    listed = textwrap.fill(", ".join(result.nodes), 100).replace("\n", "\n" + " " * 14)
    print_fields({"wrote": ", ".join(map(str, outputs))} if outputs else {"nodes": listed})


def _print(result: "Probe") -> None:
    import numpy as np

    from circuits.quantities import engineering
    from spicesim.report.text import text_table

    def shown(value: float, name: str) -> str:
        unit = result.units[name]
        return "–" if np.isnan(value) else engineering(value, unit) if unit and name != "beta" else f"{value:.5g}"

    rows = []
    for name, wave in result.waves.items():
        parts = {span: wave[result.during(span) & result.steady] for span in result.spans}
        ends = {span: [shown(end.reduce(x), name) for end in (np.fmin, np.fmax)] for span, x in parts.items()}
        ranges = {f"in the {span}": " to ".join(dict.fromkeys(pair)) for span, pair in ends.items()}
        rows.append({"node": name, **ranges, "at the sample": shown(wave[-1], name)})
    print(text_table(rows), end="\n\n")
    print_fields({"cell": f"{result.cell}, written with {engineering(result.current, 'A')}", "β": f"{result.beta:.5g}"})
    print_notes(result.notes)
