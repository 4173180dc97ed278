"""How one device behaves, and how well a model fits a measured one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from circuits.arrays.subarrays import Floats
from circuits.quantities import engineering
from spicesim.errors import InputError
from spicesim.results.display import Result

if TYPE_CHECKING:
    from spicesim.design import Design


class Loop(NamedTuple):
    """One period of a sine, from reset, in hertz, volts and amperes."""

    frequency: float
    voltage: Floats
    current: Floats

    @property
    def area(self) -> float:
        """Of both lobes, in V·A."""
        lobes = (np.trapezoid(self.current * (sign * self.voltage > 0), self.voltage) for sign in (1, -1))
        return float(np.abs(list(lobes)).sum())


@dataclass(frozen=True)
class DeviceResponse(Result):
    """From ngspice. `resistances` are the lowest, initial and highest, in ohms.

    `pulsed` is the small-signal resistance from reset and after each pulse of `width` seconds: the first half at
    `volts`, and the second at −`volts`.
    """

    name: str
    resistances: tuple[float, float, float]
    volts: float
    loops: tuple[Loop, ...]
    width: float
    pulsed: Floats

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **dict(zip(("r_low", "r_initial", "r_high"), self.resistances, strict=True)),
            "volts": self.volts,
            "loops": [{"frequency": loop.frequency, "area": loop.area} for loop in self.loops],
            "pulse_width": self.width,
            "resistance_after_each_pulse": self.pulsed.tolist(),
        }


class Estimate(NamedTuple):
    """A fitted value, and its relative standard error."""

    value: float
    error: float

    @property
    def determined(self) -> bool:
        return self.error < 0.25


@dataclass(frozen=True)
class DeviceFit(Result):
    """`design` holds the fitted device, whose current is `fitted`. The arrays are in the model's polarity.

    `residual` is the RMS misfit over the RMS current; `rivals` gives it for each model that was tried. `held` names
    the parameters that were not fitted. The device is reset wherever `run` changes. `compliance` holds, for each run,
    the size of the source's limit on positive and on negative currents, or infinity; and `series` the source's ohms.
    `variation` holds relative deviations over the `cycles`, and `cycle_residual` is left if each has its own values.
    """

    design: "Design"
    model: str
    estimates: dict[str, Estimate]
    held: tuple[str, ...]
    time: Floats
    voltage: Floats
    current: Floats
    fitted: Floats
    residual: float
    rivals: dict[str, float]
    notes: tuple[str, ...]
    run: NDArray[np.intp]
    compliance: Floats
    series: float
    cycles: int
    variation: dict[str, float]
    cycle_residual: float | None

    @property
    def undetermined(self) -> list[str]:
        return [name for name, estimate in self.estimates.items() if not estimate.determined]

    @property
    def resistances(self) -> dict[str, float]:
        """A built-in device's small-signal ohms: lowest, initial and highest."""
        stated = zip(("lowest", "initial", "highest"), self.design.device.stated_resistances(), strict=True)
        return {name: ohms for name, ohms in stated if ohms}

    @property
    def thresholds(self) -> list[float]:
        """For each polarity in which the fitted device switches abruptly, the source's volts once it has done so."""
        v, found = self.voltage, []
        with np.errstate(all="ignore"):
            change = np.abs(np.diff(np.log(self.fitted / v)))
        for sign in (1, -1):
            swept = (np.minimum(sign * v[1:], sign * v[:-1]) > 0.02 * np.ptp(v)) & (
                np.abs(np.diff(v)) < 0.05 * np.ptp(v)
            )
            jumps = np.where(swept & np.isfinite(change) & (np.diff(self.run) == 0), change, 0)
            if jumps.max() > max(np.log(2), 5 * np.median(jumps[swept]) if swept.any() else 0):
                found.append(float(v[jumps.argmax() + 1]))
        return found

    @property
    def source(self) -> str:
        """The compliance and the series resistance, in words."""
        limits = [
            " or ".join(dict.fromkeys(engineering(limit, "A") for limit in sizes[np.isfinite(sizes)]))
            for sizes in self.compliance.T
        ]
        ways = [
            f"{text} for {way} currents" for text, way in zip(limits, ("positive", "negative"), strict=True) if text
        ]
        compliance = f"compliance of {' and '.join(ways)}" if ways else "no compliance"
        return compliance + f"; {engineering(self.series, 'Ω')} in series" * bool(self.series)

    def summary(self) -> dict[str, Any]:
        limits = [[limit if np.isfinite(limit) else None for limit in run] for run in self.compliance.tolist()]
        return {
            "model": self.model,
            "parameters": {name: x.value for name, x in self.estimates.items()},
            "relative_errors": {name: x.error for name, x in self.estimates.items()},
            "undetermined": self.undetermined,
            "held": self.held,
            "residual": self.residual,
            "residual_of_each_model": self.rivals,
            "resistance": self.resistances,
            "thresholds": self.thresholds,
            "compliance": [dict(zip(("positive", "negative"), run, strict=True)) for run in limits],
            "series": self.series,
            "cycles": self.cycles,
            "variation": self.variation,
            "cycle_residual": self.cycle_residual,
            "notes": self.notes,
        }

    def to_toml(self) -> str:
        """The design file, under comments that say how far to trust it."""
        remarks = [
            f"Fitted to {len(self.time):,} points, with a residual of {self.residual:.2%} of the RMS current.",
            f"The record lasts {engineering(float(np.ptp(self.time)), 's')}, with {self.source}.",
        ]
        if self.undetermined:
            remarks.append(f"The data do not determine {', '.join(self.undetermined)}.")
        if self.variation:
            remarks.append(f"The variation of {', '.join(self.variation)} is their spread over {self.cycles} cycles.")
        return "".join(f"# {line}\n" for line in (*remarks, *self.notes)) + "\n" + self.design.to_toml()


class PoorFit(InputError):
    """No model has the record's loop. `fit` is the best that was found."""

    def __init__(self, message: str, fit: DeviceFit) -> None:
        super().__init__(message)
        self.fit = fit
