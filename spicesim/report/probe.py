"""The files of a probe: a plot, a table, or a SPICE raw file."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from circuits.quantities import engineering
from spicesim.errors import InputError
from spicesim.io.atomic import replacing
from spicesim.report.names import FIGURES
from spicesim.results.probe import Probe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (*FIGURES, ".csv", ".raw")
MOST_PLOTTED = 24
RAW_TYPES = {"V": "voltage", "A": "current", "": "notype"}


def write_probe(path: Path, result: Probe) -> None:
    """By the suffix. Text keeps every digit: a read of microseconds may follow minutes of writing."""
    if (suffix := path.suffix.lower()) in FIGURES:
        from spicesim.report.style import save_figure, styled

        with styled():
            save_figure(probe_figure(result), path)
        return
    points = np.column_stack([result.time, *result.waves.values()]).tolist()
    with replacing(path) as scratch:
        scratch.write_text((_csv_text if suffix == ".csv" else _raw_text)(result, points), encoding="ascii")


def _csv_text(result: Probe, points: list[list[float]]) -> str:
    headings = ["time (s)", *(f"{name} ({unit})" if unit else name for name, unit in result.units.items())]
    lines = [",".join(headings), *(",".join(repr(x) if x == x else "" for x in point) for point in points)]
    return "\n".join(lines) + "\n"


def _raw_text(result: Probe, points: list[list[float]]) -> str:
    """The ASCII form of SPICE 3, which viewers of any make read."""
    variables = {"time": "time"} | {name: RAW_TYPES[unit] for name, unit in result.units.items()}
    lines = [
        "Title: spicesim probe of cell {}, {}".format(*result.cell),
        "Date: ",
        "Plotname: Transient Analysis",
        "Flags: real",
        f"No. Variables: {len(variables)}",
        f"No. Points: {len(points)}",
        "Variables:",
        *(f"\t{number}\t{name}\t{kind}" for number, (name, kind) in enumerate(variables.items())),
        "Values:",
        *(str(number) + "".join(f"\t{x:.16e}\n" for x in point) for number, point in enumerate(points)),
    ]
    return "\n".join(lines)


def probe_figure(result: Probe) -> "Figure":
    """A row for each node, with the whole run, the cell's write and its read side by side. Call it in `styled()`."""
    from matplotlib.figure import Figure

    from spicesim.report.run_figures import plot_wave, scaled
    from spicesim.report.style import ORANGE

    if (count := len(result.waves)) > MOST_PLOTTED:
        raise InputError(f"a plot holds up to {MOST_PLOTTED} nodes, not {count}; choose fewer, or save .csv or .raw")
    figure = Figure(figsize=(11.5, 1.1 + 1.15 * count))
    panels = figure.subplots(count, 3, sharex="col", squeeze=False)
    for column, (span, (start, end)) in zip(
        panels.T, {"run": (0.0, result.time[-1]), **result.spans}.items(), strict=True
    ):
        inside = (result.time >= start) & (result.time <= end)
        factor, label = scaled([end - start], f"time in the {span}", "s")
        time = (result.time[inside] - start) / factor
        for panel, (name, wave) in zip(column, result.waves.items(), strict=True):
            plot_wave(panel, time, wave[inside], result.steady[inside], name, result.units[name])
        column[0].set_title("The run, until this cell's sample" if span == "run" else f"This cell's {span}")
        column[-1].set(xlabel=label, xlim=(0, (end - start) / factor))
    factor = scaled([result.time[-1]], "", "s")[0]
    for panel in panels[:, 0]:
        panel.axvspan(*np.divide(result.spans["write"], factor), color=ORANGE, alpha=0.15, linewidth=0)
    figure.suptitle(f"Cell {result.cell}, written with {engineering(result.current, 'A')}: β = {result.beta:.5g}")
    return figure
