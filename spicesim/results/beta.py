"""A map of β, with the evidence for it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.quantities import duration, engineering
from spicesim.results.display import Result


def peak_index(values: Floats) -> tuple[int, ...]:
    """Where the values are largest in size."""
    return tuple(map(int, np.unravel_index(np.abs(values).argmax(), values.shape)))


def place(pixel: Sequence[int], plane: str = "map") -> str:
    """An index in words. Rows and columns count from 0, as on a map's axes, and planes from 1, as files do."""
    *planes, row, column = (0, 0, *pixel)[-max(len(pixel), 2) :]
    return "".join(f"{plane} {n + 1}, " for n in planes) + f"row {row}, column {column}"


@dataclass(frozen=True)
class Comparison:
    """The size of β − reference: its worst value, its RMS and the index of the worst pixel."""

    worst: float
    rms: float
    pixel: tuple[int, ...]

    @classmethod
    def of(cls, beta: Floats, reference: Floats) -> "Comparison":
        error = np.asarray(beta - reference)
        pixel, flat = peak_index(error), error.ravel()
        return cls(abs(float(error[pixel])), float(np.sqrt(np.einsum("i,i", flat, flat) / flat.size)), pixel)


@dataclass(frozen=True)
class Audit:
    """The worst difference from a fresh ngspice run of some `cells`. `array` is set if a smaller array stood in."""

    worst: float
    tolerance: float
    cells: int
    array: tuple[int, int] | None = None

    @property
    def run(self) -> str:
        """What β was compared with, in words. A stand-in may be written several times over."""
        stand_in = ", written on a smaller {}×{} array".format(*self.array) if self.array else ""
        return f"a fresh ngspice run of {self.cells:,} cells{stand_in}"


@dataclass(frozen=True)
class LoopCost:
    """What `[program]` spent: the `pulses` for a cell on average and at `most`, and the cells that `missed` their aim.

    `aim` is the gap from the β that a controller was asked for, if one was. `calibration` is the seconds and joules
    of measuring the array, which is done once, and is not in the map's own.
    """

    pulses: float
    most: int
    missed: int
    aim: Comparison | None
    calibration: tuple[float, float] | None = None

    @classmethod
    def of(
        cls, maps: Mapping[str, Floats], aim: Comparison | None, calibration: tuple[float, float] | None
    ) -> "LoopCost | None":
        if "pulses" not in maps and not aim:
            return None
        pulses, missed = maps.get("pulses", np.ones(1)), maps.get("missed", np.zeros(1))
        return cls(float(pulses.mean()), int(pulses.max()), int(missed.sum()), aim, calibration)

    def __str__(self) -> str:
        text = f"{self.pulses:.3g} a cell on average, and {self.most} at most"
        if self.calibration:
            seconds, joules = self.calibration
            return f"{text}; calibration takes {duration(seconds)} and {engineering(joules, 'J')}, once"
        return text + f"; {self.missed:,} cells missed their β" * bool(self.aim)


@dataclass(frozen=True, repr=False)
class BetaMap(Result):
    """β in the shape of `currents` (amperes), after any read noise and the ADC.

    `eq13` and `eq8` are None where the closed form does not describe the design. `peak_current` and `peak_voltage`
    are the largest at any source, and `device_current` and `device_voltage` in any device of any tile, in
    amperes and volts. `energy` is the joules that the sources deliver for the whole map, `seconds` the hardware's time
    for it, and `frame_time` that for the slowest tile. `decks` holds a sample of what ngspice ran. `detail`, if it was
    asked for, holds maps in the shape of `beta`: `resistance` (Ω, at the read), `device_voltage` and `device_current`
    (peaks), `wire_drop` (V, peak in the cell's write) and `amplifier` (V, the larger output at the sample). Under a
    `loop`, it always holds each cell's `pulses`, and 1 where it `missed`.
    """

    beta: Floats
    currents: Floats
    engine: str
    audit: Audit | None
    eq13: Comparison | None
    eq8: Comparison | None
    peak_current: float
    peak_voltage: float
    device_current: float
    device_voltage: float
    energy: float
    frame_time: float
    ngspice: str | None = None
    seconds: float = 0.0
    loop: LoopCost | None = None
    notes: tuple[str, ...] = ()
    decks: Mapping[str, str] = field(default_factory=dict, repr=False)
    detail: Mapping[str, Floats] = field(default_factory=dict, repr=False)

    def summary(self) -> dict[str, Any]:
        """All but the arrays and decks, for JSON."""
        evidence = {"audit": self.audit, "eq13": self.eq13, "eq8": self.eq8, "loop": self.loop}
        return {
            "engine": self.engine,
            "ngspice": self.ngspice,
            "shape": list(self.beta.shape),
            "beta_min": float(self.beta.min()),
            "beta_max": float(self.beta.max()),
            **{name: value and asdict(value) for name, value in evidence.items()},
            "peak_current": self.peak_current,
            "peak_voltage": self.peak_voltage,
            "device_current": self.device_current,
            "device_voltage": self.device_voltage,
            "energy": self.energy,
            "frame_time": self.frame_time,
            "seconds": self.seconds,
            "notes": list(self.notes),
        }
