"""The files of a sweep, and the command that repeats one of its trials."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spicesim.errors import InputError
from spicesim.io.atomic import check_output
from spicesim.io.sheets import write_rows
from spicesim.report.names import check_suffix
from spicesim.results.sweep import Sweep


def check_outputs(outputs: Sequence[Path], points: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse, before the work, what could not be written after it."""
    paths, inputs = [*outputs, *filter(None, [points])], list(inputs)
    for path in paths:
        check_output(path, inputs)
        check_suffix(path, "a sweep", (".nc", ".csv", ".png"))
    if points:
        check_suffix(points, "the table of points", (".csv",))
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("two outputs have the same name")


def write_sweep(path: Path, result: Sweep) -> None:
    """Everything as netCDF, the trials as CSV, or the figure as PNG, by the suffix."""
    kind = path.suffix.lower()
    if kind == ".csv":
        write_rows(path, result.trials())
    elif kind == ".png":
        from spicesim.report.style import save_figure, styled
        from spicesim.report.sweep_figures import sweep_figure

        with styled():
            save_figure(sweep_figure(result), path)
    else:
        from spicesim.io.datasets import write_dataset

        write_dataset(path, result.data)


def trial_command(
    design: Sequence[str], point: Mapping[str, Any], corners: Mapping[str, Mapping[str, Any]], seed: int, engine: str
) -> list[str]:
    """`design` holds the options that gave the sweep's design, and `point` the trial's value on each axis."""
    keys = {**corners.get(point.get("corner", ""), {}), **point, "variation.seed": seed}
    settings = [f"{key}={'default' if value is None else value}" for key, value in keys.items() if key != "corner"]
    options = [word for setting in settings for word in ("--set", setting)]
    return ["spicesim", "check", *design, *options, *["--engine", engine] * (engine != "auto")]
