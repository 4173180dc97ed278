"""One look for every figure. Draw and save inside `styled()`; no figure needs pyplot or a display."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fusion.method import Array
from spicesim.io.atomic import replacing

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""
BLUE, RED, GREEN, _, ORANGE, _, BLACK = COLOURS
GREY = "#777777"
SEQUENTIAL, DIVERGING = "viridis", "PuOr_r"

PHONE_WIDTH = 3.7
"""Inches. At 100 px an inch a figure so wide fills a phone's screen, and its text is 12 px high."""

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 11,
    "font.size": 9,
    "grid.color": "#e4e4e4",
    "image.cmap": SEQUENTIAL,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "savefig.dpi": 120,
    "svg.hashsalt": "spicesim",
    "text.parse_math": False,  # A dollar sign in a user's file name stays text.
}


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(STYLE):
        yield


def show_image(axes: Axes, image: Array, title: str) -> None:
    """A grey or RGB image on the scale of 0 to 255, without axes."""
    axes.imshow(image, cmap="gray", vmin=0, vmax=255)
    axes.set_title(title)
    axes.set_axis_off()


def _save(figure: Figure, target: Any, **options: Any) -> None:
    """While a figure has a layout engine, even "none", `savefig` draws all of it twice."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.align_ylabels()  # Before the layout, it would measure every panel once for each of the others.
    with mpl.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        figure.savefig(target, **options)


def save_figure(figure: Figure, path: Path) -> None:
    """In the format of the suffix. A PNG does not name matplotlib's release, so it changes only with the picture."""
    with replacing(path) as scratch:
        _save(figure, scratch, metadata={"Software": None} if path.suffix.lower() == ".png" else None)


def to_svg(figure: Figure) -> str:
    """An <svg> element to put in a page. The same figure always gives the same text."""
    text = io.StringIO()
    _save(figure, text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().split("<svg", 1)[1]
