"""Figures of a sweep. Call them inside `style.styled()`."""

import textwrap
import tomllib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from spicesim.limits import Limits
from spicesim.report.style import BLUE, COLOURS, GREEN, PHONE_WIDTH, RED
from spicesim.results.sweep import Sweep

LABELS = {"yield": "yield", "beta_error": "worst cell's β error", "q_abf": "fusion quality, Q^AB/F"}
MAX_COLUMNS, MAX_LINES = 4, 6


class Chart(NamedTuple):
    """`draw` takes `rows` panels, one above another."""

    draw: Callable[..., None]
    rows: int
    caption: str


def sweep_figure(result: Sweep) -> Figure:
    """The charts side by side."""
    charts = list(_charts(result))
    rows = charts[0].rows
    figure = Figure(figsize=(max(4.2 * len(charts), 6.5), max(2.5 * rows + 0.5, 3.4)))
    panels = figure.subplots(rows, len(charts), sharex="col", sharey="row" if rows > 1 else False, squeeze=False)
    for chart, column in zip(charts, panels.T, strict=True):
        chart.draw(*column)
    for panel in panels[:, 1:].flat if rows > 1 else ():
        panel.set_ylabel("")
    figure.suptitle(charts[0].caption)
    return figure


def narrow_figures(result: Sweep, with_unit: Callable[[str], str]) -> Iterator[tuple[Figure, str]]:
    """Each chart alone, as wide as a phone, and its caption. `with_unit` adds the unit to a design key."""
    for chart in _charts(result):
        figure = Figure(figsize=(PHONE_WIDTH, 2.0 * chart.rows + 1.0))
        panels = figure.subplots(chart.rows, sharex=True, squeeze=False)[:, 0]
        chart.draw(*panels)
        panels[-1].set_xlabel(textwrap.fill(with_unit(panels[-1].get_xlabel()), 32, break_long_words=False))
        if legend := panels[0].get_legend():  # In a narrow panel it would hide the data.
            handles, names = panels[0].get_legend_handles_labels()
            title, across = with_unit(legend.get_title().get_text()), max(1, 40 // (max(map(len, names)) + 6))
            figure.legend(handles, names, title=title, loc="outside upper center", ncols=across, columnspacing=1)
            legend.remove()
        yield figure, chart.caption.replace("\n", ". ") + "."


def _charts(result: Sweep) -> Iterator[Chart]:
    """Each measure against the most influential axes; or, for a single point, the spread over its trials."""
    data, ranked = result.data, result.influence()
    measures = [name for name in LABELS if name in data]
    if axes := [row["parameter"] for row in ranked if row["parameter"] in result.axes]:
        caption = f"Trials at each point: {data.sizes['trial']:,}\nBands: the yield's 95% interval; the trials' range"
        for axis in axes[:MAX_COLUMNS]:
            other = next((name for name in axes if name != axis), None)
            yield Chart(partial(_along, result, axis, other), len(measures), caption)
        return
    (point,) = result.points()
    caption = f"Yield {point['yield']:.1%} of {point['trials']:,} trials "
    caption += f"(95% interval {point['yield_low']:.1%} to {point['yield_high']:.1%})"
    caption += f"; {point['failed']:,} simulations failed" * bool(point["failed"])
    for measure in measures[1:]:
        yield Chart(partial(_histogram, result, measure), 1, caption)
    if ranked:
        yield Chart(partial(_sources, ranked), 1, "What each source of variation adds to the β error")


def _along(result: Sweep, axis: str, other: str | None, *panels: Axes) -> None:
    """A line for each of some values of the `other` axis, with any further axes at the point of the best yield."""
    data = result.data
    best = np.unravel_index(data["yield"].to_numpy().argmax(), data["yield"].shape)
    held = {name: at for name, at in zip(result.axes, best, strict=True) if name not in (axis, other)}
    plane, x = data.isel(held), data[axis].to_numpy().tolist()
    count = data.sizes[other] if other else 1
    lines = np.linspace(0, count - 1, min(count, MAX_LINES)).round().astype(int)
    for panel, measure in zip(panels, LABELS, strict=False):
        for later, at, colour in zip(range(len(lines))[::-1], lines, COLOURS, strict=False):
            line = plane.isel({other: at}) if other else plane
            band(panel, x, *_spread(line, measure), colour, _shown(line[other].item()) if other else None, later)
        panel.set_ylabel(LABELS[measure])
    yields, errors = panels[:2]
    yield_axis(yields)
    if other:
        yields.legend(title=other, fontsize=8, title_fontsize=8, frameon=True)
    yields.set_title("\n".join(f"{name} = {_shown(plane[name].item())}" for name in held), fontsize=8)
    _draw_limit(errors, result, upright=False)
    if data["beta_error"].max() > 30 * data["beta_error"].min() > 0:
        errors.set_yscale("log")
        errors.yaxis.set_major_formatter(FuncFormatter(_shown))
    panels[-1].set_xlabel(axis)
    scale_x(panels[-1], x)


def _histogram(result: Sweep, measure: str, panel: Axes) -> None:
    values, passed = result.data[measure].to_numpy(), result.data["passed"].to_numpy()
    known = np.isfinite(values)
    bins: Any = 30
    if measure == "beta_error" and known.any() and np.nanmax(values) > 30 * np.nanmin(values) > 0:
        bins = np.geomspace(0.99 * np.nanmin(values), 1.01 * np.nanmax(values), 40)
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter(FuncFormatter(_shown))
    groups = [values[known & passed], values[known & ~passed]]
    panel.hist(groups, bins, stacked=True, color=[GREEN, RED], label=["passed", "missed a limit"])
    panel.set(xlabel=LABELS[measure], ylabel="trials")
    panel.locator_params("y", integer=True)
    if measure == "beta_error":
        panel.legend()
        _draw_limit(panel, result, upright=True)


def _sources(ranked: Sequence[dict[str, Any]], panel: Axes) -> None:
    panel.barh([row["parameter"] for row in ranked], [row["beta_error"] for row in ranked], 0.6, color=BLUE)
    panel.set(xlabel="mean β error added by each source alone", ylim=(len(ranked), -1))


def band(
    panel: Axes,
    x: Sequence[Any],
    middle: Any,
    low: Any,
    high: Any,
    colour: str,
    label: str | None = None,
    later: int = 0,
) -> None:
    """A line in a band; or, against words, points with bars.

    It is wider for each line that is to be drawn `later`, so that it shows around any that equals it.
    """
    middle, low, high = (np.asarray(values, float) for values in (middle, low, high))
    if isinstance(x[0], str):
        bars = np.maximum([middle - low, high - middle], 0)
        beside = np.arange(len(x)) + 0.08 * ((len(panel.containers) + 1) // 2) * (-1) ** len(panel.containers)
        panel.errorbar(beside, middle, bars, fmt="o", color=colour, label=label, capsize=3, markersize=4)
        panel.set_xticks(range(len(x)), x)
        panel.set_xlim(-0.5, len(x) - 0.5)
        return
    order = np.argsort(x)
    panel.plot(
        np.take(x, order), middle[order], "o-", color=colour, label=label, lw=1.2 + 1.3 * later, ms=3 + 2 * later
    )
    panel.fill_between(np.take(x, order), low[order], high[order], color=colour, alpha=0.12, linewidth=0)


def _draw_limit(panel: Axes, result: Sweep, *, upright: bool) -> None:
    """That of the β error, unless the sweep changed it."""
    attributes = result.data.attrs
    if "limits.beta_error" in result.axes or "limits.beta_error" in attributes["corners"].lower():
        return
    limit = tomllib.loads(attributes["design"]).get("limits", {}).get("beta_error", Limits().beta_error)
    (panel.axvline if upright else panel.axhline)(limit, color="black", linestyle="--", linewidth=1, zorder=4)
    place, axes = ((limit, 1), panel.get_xaxis_transform()) if upright else ((0, limit), panel.get_yaxis_transform())
    panel.annotate("limit", place, (3, -10 if upright else 3), xycoords=axes, textcoords="offset points")


def scale_x(panel: Axes, values: Sequence[Any]) -> None:
    """Logarithmic, with room for a zero, where the values crowd at the low end."""
    if isinstance(values[0], str):
        panel.tick_params("x", labelrotation=30 * (sum(map(len, values)) > 36))
        return
    positive = [value for value in values if value > 0]
    if min(values) >= 0 and len(positive) > 2 and np.median(positive) < 0.25 * max(positive):
        if min(values) > 0:
            panel.set_xscale("log")
        else:
            panel.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(min(positive))), linscale=0.5)
            panel.set_xlim(-0.1 * min(positive), 1.4 * max(positive))
        panel.xaxis.set_minor_formatter("")
    panel.xaxis.set_major_formatter(FuncFormatter(_shown))


def yield_axis(panel: Axes) -> None:
    panel.set_ylim(-0.04, 1.04)
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def _shown(value: Any, _: object = None) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _spread(line: Any, measure: str) -> tuple[Any, Any, Any]:
    if measure == "yield":
        return line["yield"], line["yield_low"], line["yield_high"]
    values = line[measure]
    return values.mean("trial"), values.reduce(np.fmin.reduce, "trial"), values.reduce(np.fmax.reduce, "trial")
