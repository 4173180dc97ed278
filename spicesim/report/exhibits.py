"""The pictures of a report, each inside its own address, with what to say under it."""

import base64
import io
import math
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from circuits.closed_form import beta_eq13
from circuits.quantities import engineering
from spicesim.design import Design
from spicesim.io.runs import verified
from spicesim.report.run_figures import bars_figure, map_figure, sampling, transfer_figure, waveform_figure
from spicesim.report.style import to_svg
from spicesim.report.sweep_figures import narrow_figures
from spicesim.report.verdict import SOLVERS, beta_summary, reference_of
from spicesim.results.beta import place
from spicesim.results.run import SavedRun
from spicesim.results.sweep import Sweep

MAX_DOTS = 20_000
LOSSLESS_BYTES = 200_000
"""A larger picture goes into the page as a JPEG."""

STRESS = {
    "wire_drop": ("wire drop", "V"),
    "device_voltage": ("peak device voltage", "V"),
    "device_current": ("peak device current", "A"),
}
LOOP = {"pulses": "pulses", "missed": "cells that missed their β"}


class Exhibit(NamedTuple):
    address: str
    caption: str


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def drawn(figure: Figure, caption: str) -> Exhibit:
    """Text stays text, which is sharp at any size, and the browser has glyphs that matplotlib lacks."""
    with rc_context({"svg.fonttype": "none", "savefig.dpi": 180}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return Exhibit(_address("svg+xml", to_svg(figure).encode(errors="replace")), caption)


def waveforms(run: SavedRun) -> Iterator[Exhibit]:
    if (found := run.waveforms) is not None:
        current = engineering(found.attrs["current"], "A")
        yield drawn(waveform_figure(found, "write"), f"The write, for a requested current of {current}.")
        caption = "The read: a negative half, then a positive one. β is sampled at the dot."
        if run.design.divider.floor:
            caption += " The divider works only on a positive V3, so β means nothing in the first half."
        yield drawn(waveform_figure(found, "read"), caption)


def _worst_cell(run: SavedRun) -> list[int] | None:
    """The index of the largest β error, if there is anything to compare β with."""
    return run.summary.get("worst") or ((beta_summary(run) or {}).get("eq13") or {}).get("pixel")


def _expected(run: SavedRun, currents: Any, pick: Any) -> Any:
    """The reference's β for some of the cells: `pick` takes them from a map, and they have `currents`."""
    assert run.data is not None
    if "expected" in run.data:
        return pick(run.data["expected"].to_numpy())
    return beta_eq13(currents * run.design.pulse.width, run.design) if reference_of(run) else None


def transfer(run: SavedRun) -> Iterator[Exhibit]:
    if (summary := beta_summary(run)) is None or run.data is None:
        return
    currents, beta = (run.data[name].to_numpy() for name in ("currents", "beta"))
    cells = np.random.default_rng(0).choice(beta.size, min(beta.size, MAX_DOTS), replace=False)
    worst = _worst_cell(run)
    extremes = [currents.argmin(), currents.argmax(), *([np.ravel_multi_index(worst, beta.shape)] if worst else [])]
    cells = np.union1d(cells, extremes)
    currents, reference = currents.ravel()[cells], reference_of(run) or ""
    expected = _expected(run, currents, lambda values: values.ravel()[cells])
    caption = f"All {beta.size:,} cells."
    if cells.size < beta.size:
        caption = f"{cells.size:,} of the {beta.size:,} cells, with the extreme currents and the largest residual."
    caption += "" if expected is None else f" The residual is β less that of {reference}."
    names = SOLVERS[summary["engine"]], reference
    yield drawn(transfer_figure(currents, beta.ravel()[cells], expected, names), caption)


def maps(run: SavedRun) -> Iterator[Exhibit]:
    if run.kind == "sweep" or (data := run.data) is None:
        return
    shape = np.atleast_2d(data["beta"]).shape
    count, word = math.prod(shape[:-2]), "source" if run.kind == "fuse" else "map"

    def plane(values: Any, number: int) -> Any:
        return np.reshape(np.asarray(values), (count, *shape[-2:]))[number][sampling(shape)]

    def worst(name: str) -> int:
        """Of the planes that tie for the peak, the one that shows most of it."""
        sizes = np.abs(data[name].to_numpy()).reshape(count, -1)
        return int((sizes.mean(axis=1) * (sizes.max(axis=1) >= 0.999 * sizes.max())).argmax())

    def shown(values: Any, number: int, quantity: str, unit: str, remark: str = "", **style: Any) -> Exhibit:
        words = f"{quantity[0].upper() if quantity[0].isascii() else quantity[0]}{quantity[1:]}"
        if "pattern" in data.coords:
            words += f", in the pattern “{data['pattern'][number].item()}”"
        elif count > 1:
            words += f", of {word} {number + 1} of {count}"
        words += remark + (". Cells are sampled to fit." if values.shape != shape[-2:] else ".")
        return drawn(map_figure(values, shape, quantity, unit, **style), words)

    def error(number: int) -> Exhibit:
        expected = _expected(run, plane(data["currents"], number), lambda values: plane(values, number))
        remark, mark = f": β less that of {reference_of(run)}", cell * (number == worst_plane)
        remark += f". The ring marks the worst cell, at {place(cell)}" * bool(mark)
        return shown(plane(data["beta"], number) - expected, number, "β error", "", remark, signed=True, mark=mark)

    index = ([0] * len(shape) + (_worst_cell(run) or []))[-len(shape) :]
    worst_plane, cell = int(np.ravel_multi_index(index, shape)) // math.prod(shape[-2:]), index[-2:]
    yield shown(plane(data["currents"], 0), 0, "write current", "A")
    yield shown(plane(data["beta"], 0), 0, "β", "")
    if reference_of(run):
        yield from map(error, sorted({0, worst_plane}))
    for name, quantity in LOOP.items():
        if name in data and data[name].any():
            number = worst(name)
            yield shown(plane(data[name], number), number, quantity, "", ", where they are most" * (count > 1))
    for name, (quantity, unit) in STRESS.items():
        if run.tile is not None and (values := np.atleast_2d(run.tile[name])).any():
            corner = "from row {top} and column {left}".format(**run.tile.attrs)
            corner += f" of {word} {run.tile.attrs['plane'] + 1}" * (count > 1)
            figure = map_figure(values[sampling(values.shape)], values.shape, quantity, unit)
            yield drawn(figure, f"{quantity.capitalize()}, in the tile that draws the most current, {corner}.")
        elif run.tile is None and name in data and data[name].any():
            number = worst(name)
            yield shown(plane(data[name], number), number, quantity, unit, ", where it is worst" * (count > 1))


def budget(run: SavedRun) -> Iterator[Exhibit]:
    if found := run.summary.get("budget"):
        shares = {cause["name"]: cause["share"] for cause in found["causes"]}
        shares |= {"interaction": found["interaction"], "in all": found["error"]}
        yield drawn(bars_figure(shares, "β error at the worst cell"), "What each cause adds, with its sign.")


def with_unit(design: Design, label: str) -> str:
    """A design key with the unit that its description gives. Any other label stays as it is."""
    section, _, key = label.partition(".")
    fields = type(getattr(design, section)).model_fields if section in Design.model_fields else {}
    if key not in fields:
        return label
    others = {"pulse.gain": "A", "variation.age": "s", "device.mobility": "m²/V/s"}
    others["pulse.compliance"] = "V" if design.pulse.drive == "current" else "A"
    if label in others:
        return f"{label} ({others[label]})"
    if re.search(r"resistance$|^r(\d+|_\w+)$", key):
        return f"{label} (Ω)"
    unit = re.search(r", (Ω|V|A|s|F|Hz|J|m|m/s|V/V)[.:; ]", fields[key].description or "")
    return f"{label} ({unit[1]})" if unit else label


def sweep(run: SavedRun) -> Iterator[Exhibit]:
    if run.kind == "sweep" and run.data is not None and run.summary["worst"]:
        yield from starmap(drawn, narrow_figures(Sweep(run.data), partial(with_unit, run.design)))


def comparisons(run: SavedRun) -> Iterator[dict[str, Any]]:
    """For each view of a fusion: its name, the fused picture, and the sources' with their names."""
    for view, files in run.summary.get("views", {}).items():
        pictures = {name: _picture(verified(run.path, run.manifest, file)) for name, file in files.items()}
        fused = pictures.pop("fused")
        sources = [Exhibit(x, f"{int(k) + 1}: {run.summary['sources'][int(k)]}") for k, x in pictures.items()]
        with Image.open(run.path / files["fused"]) as image:
            aspect = image.width / image.height
        yield {"view": view, "aspect": aspect, "fused": fused, "sources": sources}


def _picture(path: Path) -> str:
    if path.stat().st_size <= LOSSLESS_BYTES:
        return _address("png", path.read_bytes())
    with Image.open(path) as image, io.BytesIO() as jpeg:
        image.save(jpeg, "JPEG", quality=88, subsampling=0, icc_profile=image.info.get("icc_profile"))
        return _address("jpeg", jpeg.getvalue())
