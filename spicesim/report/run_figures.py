"""Figures of a circuit's run, each narrow enough to read on a phone. Call them inside `style.styled()`."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from circuits.arrays.subarrays import Floats
from circuits.quantities import engineering
from spicesim.report.style import BLUE, COLOURS, DIVERGING, GREY, ORANGE, PHONE_WIDTH, RED, SEQUENTIAL

MAX_SIDE = 520
"""Cells on a side of a map; a larger one is sampled."""

MAP_MARGINS = 0.68, 0.2, 0.45, 0.65
"""Inches to the left, to the right, below and above. They are fixed, since fitting them takes longer than drawing."""


def scaled(values: Any, quantity: str, unit: str) -> tuple[float, str]:
    """What to divide `values` by so that they read well, and their axis's label."""
    peak = float(np.nanmax(np.abs(values), initial=0))
    power = int(np.clip(np.floor(np.log10(peak) / 3), -5, 4)) * 3 if 0 < peak < np.inf else 0
    if unit:
        return 10.0**power, f"{quantity} ({engineering(10.0**power, unit).split()[1]})"
    return (1.0, quantity) if peak >= 0.01 or not power else (10.0**power, f"{quantity} (× 1e{power})")


def _stack(heights: tuple[float, ...]) -> tuple[Figure, Any]:
    figure = Figure(figsize=(PHONE_WIDTH, sum(heights) + 0.5))
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    for panel in panels:
        panel.locator_params(nbins=5)
    return figure, panels


def plot_wave(panel: Axes, time: Floats, wave: Floats, steady: Any, name: str, unit: str) -> None:
    """The axis spans what lies outside the pulses' edges, in which β is 0/0 and two switches may cross over."""
    settled = wave[steady & np.isfinite(wave)]
    if not settled.size:
        panel.text(0.5, 0.5, "not simulated", transform=panel.transAxes, ha="center", va="center", color=GREY)
        panel.set(ylabel=name.replace("beta", "β"), yticks=[])
        return
    low, high = settled.min(), settled.max()
    margin = max(0.08 * (high - low), 1e-4 * max(-low, high)) or 1.0  # A flat line's last digits are not blown up.
    factor, label = scaled(settled, name.replace("_", "\n"), unit) if unit and name != "beta" else (1.0, name)
    panel.plot(time, wave / factor, color=BLUE, linewidth=1)
    panel.set(ylabel=label.replace("beta", "β"), ylim=((low - margin) / factor, (high + margin) / factor))
    panel.locator_params(nbins=4)


def _pair(panel: Axes, time: Floats, phase: Any, quantity: str, unit: str) -> None:
    driver, device = (phase[f"{part}_{quantity}"].to_numpy() for part in ("source", "device"))
    factor, label = scaled([driver, device], quantity, unit)
    panel.plot(time, driver / factor, color=BLUE, label="driver")
    panel.plot(time, device / factor, "--", color=RED, label="device")
    panel.axhline(0, color=GREY, linewidth=0.6)
    panel.set_ylabel(label)


def waveform_figure(waveforms: Any, name: str) -> Figure:
    """The "write", with the device's resistance; or the "read", with β and any other voltages that were kept."""
    phase = waveforms.isel(point=waveforms["phase"] == name)
    others = [x for x in phase if phase[x].attrs["units"] == "V" and not x.startswith(("source", "device"))]
    figure, (currents, voltages, *between, last) = _stack((1.2,) * (3 + bool(others and name == "read")))
    factor, label = scaled(phase["time"], f"time in the {name}", "s")
    time = phase["time"].to_numpy() / factor
    last.set_xlabel(label)
    _pair(currents, time, phase, "current", "A")
    _pair(voltages, time, phase, "voltage", "V")
    figure.legend(*currents.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    if name == "write":
        volts, amperes = phase["device_voltage"].to_numpy(), phase["device_current"].to_numpy()
        flowing = np.abs(amperes) > 1e-3 * np.abs(amperes).max()
        ohms = np.divide(volts, amperes, out=np.full_like(volts, np.nan), where=flowing)
        factor, label = scaled(ohms, "device V/I", "Ω")
        last.plot(time, ohms / factor, color=RED)
        last.set_ylabel(label)
        last.axhline(0, color=GREY, linewidth=0.6)
        return figure
    for panel in between:
        factor, label = scaled([phase[x] for x in others], "readout", "V")
        for node, colour, dashes in zip(others, COLOURS[2:], cycle(("-", "--"))):
            panel.plot(time, phase[node] / factor, dashes, color=colour, linewidth=1, label=node)
        panel.set_ylabel(label)
        panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderpad=0, labelspacing=0.1)
    beta = phase["beta"].to_numpy()
    last.plot(time, beta, color=BLUE)
    last.plot(time[-1], beta[-1], "o", color="black", markersize=4)
    low, high = min(0, np.nanmin(beta)), max(1, np.nanmax(beta))
    last.set(ylabel="β", ylim=(low - 0.1 * (high - low), high + 0.1 * (high - low)))
    below = beta[-1] > (low + high) / 2
    offset = {"xytext": (0, -16 if below else 9), "textcoords": "offset points", "ha": "right"}
    last.annotate(f"{beta[-1]:.4f}", (time[-1], beta[-1]), bbox={"color": "white", "alpha": 0.8, "pad": 1}, **offset)
    return figure


def transfer_figure(currents: Floats, beta: Floats, expected: Floats | None, names: tuple[str, str]) -> Figure:
    """β against current, over its residual from `expected`. `names` are those of the two.

    Currents far past the curve's steep part are drawn at the edge, so that they do not squeeze it.
    """
    figure, panels = _stack((2.9,) if expected is None else (2.2, 1.4))
    steep = (beta > beta.min() + 0.01 * np.ptp(beta)) & (beta < beta.max() - 0.01 * np.ptp(beta))
    reach = 1.6 * np.abs(currents[steep]).max() if steep.sum() > 20 else np.inf
    far = np.abs(currents) > (reach if np.abs(currents).max() > 1.5 * reach else np.inf)
    placed = np.where(far, np.copysign(reach, currents), currents)
    factor, label = scaled(placed, "write current", "A")
    size = 2.5 if currents.size > 100 else 6

    def scatter(panel: Axes, values: Floats, label: str | None = None) -> None:
        panel.plot(placed[~far] / factor, values[~far], ".", color=BLUE, markersize=size, rasterized=True, label=label)
        if far.any():
            furthest = currents[np.abs(currents).argmax()]
            words = label and f"off the axis, to {engineering(furthest, 'A')}"
            panel.plot(placed[far] / factor, values[far], "x", color=BLUE, markersize=5, rasterized=True, label=words)

    if expected is not None:
        order = np.argsort(placed[~far])
        line = placed[~far][order] / factor, expected[~far][order]
        panels[0].plot(*line, color=ORANGE, linewidth=1.1, zorder=3, label=names[1], rasterized=True)
        unit, words = scaled(beta - expected, "residual", "")
        scatter(panels[1], (beta - expected) / unit)
        panels[1].axhline(0, color=GREY, linewidth=0.6)
        panels[1].set_ylabel(words)
    scatter(panels[0], beta, names[0])
    panels[0].set_ylabel("β")
    panels[-1].set_xlabel(label)
    figure.legend(loc="outside upper center", ncols=2, columnspacing=1, handletextpad=0.4, markerscale=1.4)
    return figure


def sampling(shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of a map that are drawn."""
    down, across = (slice(None, None, -(-side // MAX_SIDE)) for side in shape[-2:])
    return down, across


def map_figure(
    values: Floats, shape: tuple[int, ...], quantity: str, unit: str, *, signed: bool = False, mark: Sequence[int] = ()
) -> Figure:
    """`values` is the `sampling` of a map of `shape`. The cell at the row and column `mark` gets a ring."""
    rows, columns = shape[-2:]
    left, right, below, above = MAP_MARGINS
    width = PHONE_WIDTH - left - right
    height = width * float(np.clip(rows / columns, 0.25, 1))
    figure = Figure(figsize=(PHONE_WIDTH, below + height + above))
    figure.set_layout_engine("none")

    def axes_at(bottom: float, inches: float) -> Axes:
        total = figure.get_figheight()
        return figure.add_axes((left / PHONE_WIDTH, bottom / total, width / PHONE_WIDTH, inches / total))

    panel, bar = axes_at(below, height), axes_at(below + height + 0.1, 0.12)
    factor, label = scaled(values, quantity, unit)
    reach = float(np.abs(values).max()) / factor or 1.0
    picture = panel.imshow(
        values / factor,
        cmap=DIVERGING if signed else SEQUENTIAL,
        clim=(-reach, reach) if signed else None,
        extent=(-0.5, columns - 0.5, rows - 0.5, -0.5),
        aspect="equal" if 0.25 <= rows / columns <= 2 else "auto",
        interpolation="nearest",
    )
    for colour, width in (("white", 3.5), ("black", 1.5)) if mark else ():
        panel.plot(mark[1], mark[0], "o", ms=13, mfc="none", mec=colour, mew=width, clip_on=False, zorder=5)
    panel.set(xlabel="column", ylabel="row")
    panel.grid(False)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ticks: Any = MaxNLocator(4)
    if uniform := not signed and np.ptp(values) <= 1e-4 * np.abs(values).max():  # The colours would blow up noise.
        ticks = [level := float(f"{values.flat[0] / factor:.4g}")]
        picture.set_clim(level - reach, level + reach)
    figure.colorbar(picture, bar, location="top", label=f"{label}, uniform" if uniform else label, ticks=ticks)
    return figure


def bars_figure(bars: dict[str, float], quantity: str) -> Figure:
    """Signed contributions, in the order given."""
    figure = Figure(figsize=(PHONE_WIDTH, 0.7 + 0.26 * len(bars)))
    panel = figure.subplots()
    factor, label = scaled(list(bars.values()), quantity, "")
    panel.barh(list(bars), np.divide(list(bars.values()), factor), 0.65, color=BLUE)
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set(xlabel=label, ylim=(len(bars) - 0.4, -0.6))
    panel.locator_params("x", nbins=4)
    return figure
