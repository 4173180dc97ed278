"""The points of a sweep: each corner at each combination of the grid's values."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from circuits.errors import CircuitError
from circuits.quantities import parse_quantity
from spicesim.design import Design, parse_settings, plain_key
from spicesim.errors import InputError
from spicesim.results.sweep import names_a_file

MAX_POINTS = 20_000
MAX_TRIALS = 1_000_000
MAX_KEYS = 20
CORNER = "corner"

_RANGE = re.compile(r"([^:/\\]+?)\.\.([^:/\\]+)(?::\s*(points|step|log)\s*=(.+))?", re.IGNORECASE)
_RELATIVE = re.compile(r"(\+-|\+/-|±|\+|-)\s*(\d+\.?\d*|\.\d+)\s*%")
_RANGES = "write a range as 0..10:points=6, 0..10:step=2 or 1..100:log=3"


@dataclass(frozen=True)
class Grid:
    """`axes` holds each dimension's labels, and `designs` the points, with the last axis changing fastest."""

    axes: dict[str, list[Any]]
    designs: list[Design]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    def place(self, point: int) -> dict[str, Any]:
        index = np.unravel_index(point, self.shape)
        return {key: labels[n] for (key, labels), n in zip(self.axes.items(), index, strict=True)}


def parse_grid(options: Iterable[str]) -> dict[str, str]:
    """From strings of the form "section.key=values"."""
    grid: dict[str, str] = {}
    for option in options:
        key, _, values = (part.strip() for part in option.partition("="))
        if not values:
            raise InputError(f"--grid needs section.key=values, such as array.wire_resistance=0,1,2, not {option!r}")
        if key in grid:
            raise InputError(f"--grid names {key} twice; list all its values in one")
        grid[key] = values
    return grid


def parse_corners(options: Iterable[str]) -> dict[str, dict[str, Any]]:
    """From strings of the form "name:section.key=value,section.key=value". A name alone is the design as it is."""
    corners: dict[str, dict[str, Any]] = {}
    for option in options:
        name, _, rest = (part.strip() for part in option.partition(":"))
        settings = [setting for setting in rest.split(",") if setting.strip()]
        if not name or "=" in name or not all(setting.partition("=")[2].strip() for setting in settings):
            raise InputError(f"--corner needs name:section.key=value,section.key=value, not {option!r}")
        if name in corners:
            raise InputError(f"there are two corners named {name}")
        corners[name] = parse_settings(settings)
    return corners


def build_grid(design: Design, grid: Mapping[str, Any], corners: Mapping[str, Mapping[str, Any]], trials: int) -> Grid:
    """Every point is validated here, so a bad one stops the sweep before it starts."""
    values = {plain_key(key): _values(design, plain_key(key), given) for key, given in grid.items()}
    if len(values) < len(grid):
        raise InputError("the grid names one key twice, in two spellings")
    settings = {str(name): _corner(design, name, changes, values) for name, changes in corners.items()}
    points = max(len(corners), 1) * math.prod(map(len, values.values()))
    if points > MAX_POINTS or points * trials > MAX_TRIALS or len(values) > MAX_KEYS:
        raise InputError(
            f"this sweep has {len(values)} keys, {points:,} points and {points * trials:,} trials in all; "
            f"the limits are {MAX_KEYS}, {MAX_POINTS:,} and {MAX_TRIALS:,}"
        )

    designs = []
    for (name, changes), *chosen in itertools.product(settings.items() or [("", {})], *values.values()):
        point = dict(zip(values, chosen, strict=True))
        try:
            designs.append(design.changed(changes | point))
        except InputError as error:
            raise InputError(f"at {described(({CORNER: name} if corners else {}) | point)}: {error}") from None

    axes: dict[str, list[Any]] = {CORNER: list(settings)} if corners else {}
    stride = points // max(len(corners), 1)
    for key, given in values.items():
        stride //= len(given)
        axes[key] = _labels(key, [designs[n * stride].value(key) for n in range(len(given))])
    return Grid(axes, designs)


def corner_settings(design: Design, corners: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each corner's keys, with a change such as +10% worked out."""
    return {str(name): _corner(design, name, changes, {}) for name, changes in corners.items()}


def described(place: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}" for key, value in place.items()
    )


def _labels(key: str, values: list[Any]) -> list[Any]:
    """Values as the design holds them, so that "1k" is 1000. An axis is all numbers or all words."""
    if not all(type(value) in (int, float) for value in values):
        values = ["default" if value is None else str(value) for value in values]
    if len(set(values)) < len(values):
        twice = next(a for a, b in itertools.pairwise(sorted(values)) if a == b)
        raise InputError(f"{key} has the value {twice} twice")
    return values


def _corner(design: Design, name: str, changes: Mapping[str, Any], grid: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(changes, Mapping):
        raise InputError(f"corner {name} must map design keys to values")
    corner = {}
    for given, value in changes.items():
        if (key := plain_key(given)) in grid:
            raise InputError(f"{key} is set both by the grid and by corner {name}")
        corner[key], *more = _expanded(design, key, value)
        if more:
            raise InputError(f"corner {name} gives {key} several values; a corner takes one, and a grid many")
    return corner


def _values(design: Design, key: str, given: Any) -> list[Any]:
    if isinstance(given, str):
        given = [item for item in given.split(",") if item.strip()]
        if any(re.fullmatch(r"0\d+\w*", item.strip()) for item in given[1:]):
            raise InputError(f"{key}: commas part the values, so write 1000 or 1k for 1,000, and 0.05 for 0,05")
    elif not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0:
        given = [given]
    expanded = (value for item in given for value in _expanded(design, key, item))
    values = list(itertools.islice(expanded, MAX_POINTS + 1))
    if not 0 < len(values) <= MAX_POINTS:
        raise InputError(f"{key} needs from 1 to {MAX_POINTS:,} values")
    return values


def _expanded(design: Design, key: str, item: Any) -> list[Any]:
    """What one item of a list stands for: itself, a range, or a change from the design's value."""
    if not isinstance(item, str):
        return [item]
    text = item.strip().strip("\"'")
    if names_a_file(key):
        return [text]
    if match := _RELATIVE.fullmatch(text):
        if type(nominal := design.value(key)) not in (int, float) or not nominal:
            design.changed({key: 1} if nominal is None else {})  # Names the nearest key to an unknown one.
            raise InputError(f"{key}: {text} is relative to the design's value, which is {nominal}; give numbers")
        signs = {"+": [1], "-": [-1]}.get(match[1], [-1, 0, 1])
        return _tidy(nominal * (1 + sign * float(match[2]) / 100) for sign in signs)
    if text.endswith("%"):
        raise InputError(f"{key}: write 1% as 0.01; with a sign, +1% or +-1% is a change from the design's value")
    if match := _RANGE.fullmatch(text):
        try:
            start, stop, amount = map(parse_quantity, (match[1], match[2], match[4] or "5"))
        except CircuitError as error:
            raise InputError(f"{key}: {error}; {_RANGES}") from None
        return _range(key, start, stop, (match[3] or "points").lower(), amount)
    if ":" in text or ".." in text:  # Tools disagree on whether 0:2:10 holds a step or a count, and where.
        raise InputError(f"{key}: {text!r} is not a value; {_RANGES}")
    return [None if text.lower() == "default" else text]


def _range(key: str, start: float, stop: float, kind: str, amount: float) -> list[float]:
    count = amount
    if kind == "step":
        count = np.floor(abs((stop - start) / amount) + 1e-9) + 1 if amount else 0
    if not (2 <= count <= MAX_POINTS and count == int(count) and math.isfinite(stop - start)):
        raise InputError(f"{key}: a range needs finite ends and a whole number of points from 2 to {MAX_POINTS:,}")
    if kind == "step":
        return _tidy(start + math.copysign(amount, stop - start) * np.arange(count))
    if kind == "log" and not start * stop > 0:
        raise InputError(
            f"{key}: a logarithmic range cannot reach or cross zero; list 0 beside it, as in 0,1..100:log=3"
        )
    return _tidy((np.geomspace if kind == "log" else np.linspace)(start, stop, int(count)))


def _tidy(values: Iterable[float]) -> list[float]:
    """0.3 in place of 0.30000000000000004, so that a point can be selected by the number one would type."""
    listed = list(values)
    noise = 1e-14 * max(map(abs, listed)) * (min(listed) < 0 < max(listed))
    return [float(f"{value:.12g}") if abs(value) > noise else 0.0 for value in listed]
