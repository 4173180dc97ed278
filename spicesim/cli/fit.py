"""`spicesim fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spicesim.cli.options import ColumnsOption, DesignOption, JsonOption, SetOption, UnitOption, chosen_design
from spicesim.cli.output import print_fields, print_json, print_notes, print_read, read_fields

if TYPE_CHECKING:
    from spicesim.results.device import DeviceFit

SHOWN = 4
"""The most sweeps whose columns are printed."""


def fit(
    measurements: Annotated[
        list[Path], typer.Argument(help="Tables or spreadsheets of voltage and current, with or without time.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The design file to write.")],
    model: Annotated[
        str | None, typer.Option(help="hp, vteam, yakopcic or memdiode; by default the design's own, or else the best.")
    ] = None,
    hold: Annotated[
        list[str] | None, typer.Option(metavar="PARAMETER", help="Keep the design's value; may be repeated.")
    ] = None,
    free: Annotated[
        list[str] | None, typer.Option(metavar="PARAMETER", help="Fit only those that are named so; may be repeated.")
    ] = None,
    step: Annotated[
        str | None, typer.Option(metavar="SECONDS", help="From one point to the next, in place of a column of time.")
    ] = None,
    compliance: Annotated[
        str | None,
        typer.Option(
            metavar="AMPERES",
            help="The source's limit, such as 100u; 100u,10m for each polarity; or none. By default it is sought.",
        ),
    ] = None,
    series: Annotated[
        str, typer.Option(metavar="OHMS", help="Resistance between the source and the device; or fit, to find it.")
    ] = "0",
    plot: Annotated[
        Path | None, typer.Option(help="The figure of the fit and its residual; a .png beside the output by default.")
    ] = None,
    columns: ColumnsOption = None,
    units: UnitOption = None,
    design: DesignOption = "paper",
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a device model to measurements, and write a design that uses it."""
    from spicesim.errors import InputError
    from spicesim.io.atomic import Outputs, check_output, check_unnamed, replacing
    from spicesim.io.sweeps import read_sweeps
    from spicesim.report.names import FIGURES, check_suffix

    chosen = chosen_design(design, [*([f"device.model={model}"] if model else []), *(settings or [])])
    inputs = [*measurements, Path(design), *chosen.model_files()]
    check_output(output, inputs)
    named = [output, *filter(None, [plot])]
    check_output(plot := plot or output.with_suffix(".png"), inputs)
    check_suffix(plot, "a figure", FIGURES)
    if plot.resolve() == output.resolve():
        raise InputError(f"{output} cannot hold both the design and the figure; name the design DEVICE.toml")
    if plot not in named:
        check_unnamed(plot, "name the figure with --plot")
    source: dict[str, Any] = {
        "step": None if step is None else _number("--step", step),
        "compliance": None if compliance is None else [_number("--compliance", x) for x in compliance.split(",")],
        "series": None if series.strip().lower() == "fit" else _number("--series", series),
    }
    reads = [read for path in measurements for read in read_sweeps(path, columns, units or (), times=step is None)]
    times = [read.values[:, 0] if read.values.shape[1] == 3 else None for read in reads]
    volts, amperes = ([read.values[:, n] for read in reads] for n in (-2, -1))
    from spicesim.report.device import draw_fit
    from spicesim.results.device import PoorFit
    from spicesim.studies.fit import fit_device

    try:
        result = fit_device(times, volts, amperes, chosen, model=model, hold=hold or (), free=free or (), **source)
    except InputError as error:
        message = f"{error} (read {reads[getattr(error, 'sweep', 0)]})"
        if isinstance(error, PoorFit):  # The figure that belongs to an earlier design stays.
            if plot in named:
                draw_fit(error.fit, plot)
            message += f". No design is written; {plot if plot in named else '--plot FILE.png'} shows the best attempt"
        raise InputError(message) from None
    with Outputs(*named), replacing(output) as scratch:
        scratch.write_text(result.to_toml(), encoding="utf-8")
        draw_fit(result, plot)
    if as_json:
        sweeps = [read.summary() for read in reads]
        print_json({**result.summary(), **read_fields(reads[0]), "sweeps": sweeps, "output": output, "plot": plot})
        return
    for read in reads[:SHOWN]:
        print_read(read)
    if len(reads) > SHOWN:
        print_fields({"read": f"and {len(reads) - SHOWN} more sweeps"})
    _print_fit(result)
    print_fields({"wrote": f"{output} and {plot}"})


def _number(option: str, text: str) -> float:
    from circuits.errors import CircuitError
    from circuits.quantities import parse_quantity
    from spicesim.errors import InputError

    try:
        return float("inf") if option == "--compliance" and text.strip().lower() == "none" else parse_quantity(text)
    except CircuitError as error:
        raise InputError(f"{option}: {error}") from None


def _print_fit(result: "DeviceFit") -> None:
    from circuits.quantities import engineering

    others = ", ".join(f"{name} {x:.2%}" for name, x in result.rivals.items() if name != result.model)
    fields = {
        "source": result.source,
        "model": result.model,
        "residual": f"{result.residual:.2%} of the RMS current" + f" ({others})" * bool(others),
        "resistance": ", ".join(f"{name} {engineering(ohms, 'Ω')}" for name, ohms in result.resistances.items()),
        "switches at": " and ".join(f"{volts:.3g} V" for volts in result.thresholds),
    }
    for name, x in result.estimates.items():
        doubt = f"± {100 * x.error:.2g}%" if x.determined else "not determined by these data"
        fields[f"{name} "] = f"{x.value:<12.5g}{doubt}"
    fields["held"] = ", ".join(result.held)
    if result.cycle_residual is not None:
        spreads = ", ".join(f"{name} {100 * x:.2g}%" for name, x in result.variation.items()) or "none beyond the noise"
        fields["variation"] = (
            f"{spreads}, over {result.cycles} cycles; fitted one by one, they leave {result.cycle_residual:.2%}"
        )
    print_fields({label: text for label, text in fields.items() if text})
    print_notes(result.notes)
