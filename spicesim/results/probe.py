"""The waveforms at the nodes of one cell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from circuits.arrays.subarrays import Floats
from spicesim.results.display import Result


@dataclass(frozen=True)
class Probe(Result):
    """`probe["out1"]` is a node's waveform over `time`, in its one of `units`: "V", "A", or "" for a device's state.

    `current` is the amperes asked of the cell, and `beta` its sample, before read noise and the ADC. `spans` holds the
    seconds at which the cell's "write" and "read" begin and end. `nodes` names all that could have been probed.
    """

    cell: tuple[int, int]
    current: float
    beta: float
    time: Floats
    waves: Mapping[str, Floats]
    units: Mapping[str, str] = field(repr=False)
    spans: Mapping[str, tuple[float, float]]
    steady: Any = field(repr=False)
    """Which instants lie outside the edges of the pulses."""
    nodes: tuple[str, ...] = field(repr=False)
    deck: str = field(repr=False)
    notes: tuple[str, ...] = ()

    def __getitem__(self, node: str) -> Floats:
        return self.waves[node]

    def during(self, span: str) -> Any:
        """Which instants lie in the "write" or the "read"."""
        start, end = self.spans[span]
        return (self.time >= start) & (self.time <= end)

    def summary(self) -> dict[str, Any]:
        """All but the waveforms, for JSON."""
        return {
            "cell": list(self.cell),
            "current": self.current,
            "beta": self.beta,
            "points": len(self.time),
            "spans": dict(self.spans),
            "units": dict(self.units),
            "nodes": list(self.nodes),
            "notes": list(self.notes),
        }
