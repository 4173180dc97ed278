"""The verdict on a design, with the evidence for it."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from circuits.arrays.subarrays import Floats
from circuits.quantities import engineering
from spicesim.results.beta import BetaMap
from spicesim.results.display import Result

WORST_FOUND = "worst found"
"""The name of the last pattern, if the search from the others found a worse one."""


def label(limit: str) -> str:
    """A key of `[limits]`, in words."""
    return limit.replace("beta", "β").replace("_", " ")


def shown(number: float, unit: str) -> str:
    """A measurement with its unit."""
    if not math.isfinite(number):
        return "no value"
    if unit == "°":
        return f"{number:.1f}°"
    if unit in ("s", "") and 999.5 <= number < 1e9:  # Nobody counts in kiloseconds.
        return f"{number:,.0f} {unit}".rstrip()
    return engineering(number, unit) if unit else f"{number:.3g}"


@dataclass(frozen=True)
class Finding:
    """One measurement against the key of `[limits]` that has its `name`.

    `unit` is empty for β. The limit is a minimum if `at_least`. `cell` is the row and column of the worst cell,
    if one stands out, and `where` says it in words, with the pattern. `advice` is empty for a pass.
    """

    name: str
    value: float
    limit: float
    passed: bool
    unit: str = ""
    at_least: bool = False
    cell: tuple[int, int] | None = None
    where: str = ""
    advice: str = ""

    @property
    def label(self) -> str:
        return label(self.name)

    @property
    def judged(self) -> bool:
        return not math.isnan(self.value)

    @property
    def excess(self) -> float:
        """How many times its limit it is, or its limit is of it if that is a minimum."""
        over, under = (self.limit, self.value) if self.at_least else (self.value, self.limit)
        return over / under if under > 0 and self.judged else math.inf

    def shown(self, number: float) -> str:
        """`value` or `limit`, with its unit."""
        return shown(number, self.unit)


@dataclass(frozen=True)
class Cause:
    """What one cause adds to β: with its sign at the worst cell, and the `largest` size in any cell tried."""

    name: str
    share: float
    largest: float


@dataclass(frozen=True)
class Budget:
    """The signed `error` of the worst cell is the sum of the causes' shares and their `interaction`.

    The cause that does most to make the error comes first.
    """

    error: float
    causes: tuple[Cause, ...]
    interaction: float


@dataclass(frozen=True)
class Check(Result, leading=("passed",)):
    """`beta.currents`, `beta.beta`, `beta.detail` and `expected` share one shape.

    That is (patterns, rows, columns), with the names in `patterns`; where all columns are alike, only the first
    32 are kept. If the caller gave the currents, it is their shape, and `patterns` is empty. `reference` says
    where `expected` came from: "Eq. 13" or "the ideal cell". `worst` is the index of the largest error. On the
    patterns, the β error in `findings` takes the ADC to round the worse way, so it may exceed `error` by a step.
    A frame is one write and read of the whole array: `frame_time` is in seconds, and `frame_energy` is the joules
    that the drivers deliver, for the "mixed" pattern or the caller's currents. `unjudged` holds the limits that
    this design gives nothing to measure for: each `value` is NaN, and `where` says why.
    """

    findings: tuple[Finding, ...]
    beta: BetaMap
    expected: Floats = field(repr=False)
    reference: str
    patterns: tuple[str, ...]
    worst: tuple[int, ...]
    budget: Budget | None
    frame_time: float
    frame_energy: float
    unjudged: tuple[Finding, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if not finding.passed)

    @property
    def error(self) -> Floats:
        return self.beta.beta - self.expected

    def finding(self, name: str) -> Finding:
        return {finding.name: finding for finding in (*self.findings, *self.unjudged)}[name]

    def maps(self) -> dict[str, Floats]:
        """Every map by name, in SI units."""
        beta = self.beta
        return {
            "currents": beta.currents,
            "beta": beta.beta,
            "expected": self.expected,
            "error": self.error,
            **beta.detail,
        }

    def summary(self) -> dict[str, Any]:
        """All but the maps, for JSON."""
        return {
            "passed": self.passed,
            "reference": self.reference,
            "findings": [asdict(finding) for finding in self.findings],
            "unjudged": {finding.name: finding.where for finding in self.unjudged},
            "budget": self.budget and asdict(self.budget),
            "frame_time": self.frame_time,
            "frame_energy": self.frame_energy,
            "patterns": list(self.patterns),
            "worst": list(self.worst),
            "beta": self.beta.summary(),
        }
