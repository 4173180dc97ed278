"""Figures of one device: its loops and pulse response, and a fit to a measurement."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from circuits.quantities import engineering
from spicesim.report.style import BLUE, GREY, RED, save_figure, styled
from spicesim.results.device import DeviceFit, DeviceResponse

MAX_DOTS = 5000


def _label(axes: Axes, title: str, x: tuple[str, str], y: tuple[str, str]) -> None:
    """`x` and `y` are each a quantity and its unit."""
    axes.set(title=title, xlabel=x[0], ylabel=y[0])
    axes.xaxis.set_major_formatter(EngFormatter(x[1]))
    axes.yaxis.set_major_formatter(EngFormatter(y[1]))
    axes.locator_params("x", nbins=4)


def draw_response(response: DeviceResponse, path: Path) -> None:
    with styled():
        figure = Figure(figsize=(9, 3.8))
        loops, pulses = figure.subplots(1, 2)
        figure.suptitle(f"{response.name}, in ngspice")
        for loop in response.loops:
            loops.plot(loop.voltage, loop.current, label=engineering(loop.frequency, "Hz"))
        loops.legend()
        _label(loops, "One period of a sine, from reset", ("Voltage", "V"), ("Current", "A"))

        ohms, half = response.pulsed, len(response.pulsed) // 2
        for first, volts, colour in ((0, response.volts, BLUE), (half, -response.volts, RED)):
            numbers = np.arange(first, first + half + 1)
            pulses.plot(numbers, ohms[numbers], "o-", ms=3, color=colour, label=f"{volts:+g} V", zorder=3 - bool(first))
        if ohms.max() > 30 * ohms.min() > 0:
            pulses.set_yscale("log")
            pulses.yaxis.set_minor_formatter(NullFormatter())
        pulses.legend()
        title = f"Pulses of {engineering(response.width, 's')}"
        _label(pulses, title, ("Pulse", ""), ("Small-signal resistance", "Ω"))
        save_figure(figure, path)


def draw_fit(fit: DeviceFit, path: Path) -> None:
    shown = slice(None, None, -(-len(fit.time) // MAX_DOTS))
    time, voltage, current, fitted = (x[shown] for x in (fit.time, fit.voltage, fit.current, fit.fitted))
    line = np.where(np.diff(fit.run[shown], prepend=0) == 0, fitted, np.nan)  # It breaks between runs.
    with styled():
        figure = Figure(figsize=(12, 4.6))
        figure.set_layout_engine("none")  # A fitted layout would double the time to draw.
        margins = {"left": 0.075, "right": 0.985, "bottom": 0.11, "top": 0.86, "wspace": 0.33, "hspace": 0.45}
        axes = figure.subplot_mosaic([["loop", "log", "trace"], ["loop", "log", "residual"]], gridspec_kw=margins)
        figure.suptitle(f"{fit.model} fitted to {len(fit.time):,} points, with {fit.source}")
        for name, x, size in (("loop", voltage, np.positive), ("log", voltage, np.abs), ("trace", time, np.positive)):
            axes[name].plot(x, size(current), ".", ms=3, color=GREY, label="measured")
            axes[name].plot(x, size(line), color=BLUE, lw=1.1, label="fitted")
        axes["loop"].legend()
        sizes = np.abs(current[current != 0])
        axes["log"].set(yscale="log", ylim=(np.percentile(sizes, 1) / 3, sizes.max() * 3))
        axes["log"].minorticks_off()
        axes["residual"].plot(time, current - fitted, ".", ms=3, color=RED)
        _label(axes["loop"], "The loop", ("Voltage", "V"), ("Current", "A"))
        _label(axes["log"], "On a log axis", ("Voltage", "V"), ("Size of the current", "A"))
        _label(axes["trace"], "In time", ("", "s"), ("Current", "A"))
        title = f"Residual: {fit.residual:.2%} of the RMS current"
        _label(axes["residual"], title, ("Time", "s"), ("Measured − fitted", "A"))
        save_figure(figure, path)
