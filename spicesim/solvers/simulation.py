"""What both solvers offer: a circuit held open, which a program writes and reads step by step."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from circuits.arrays.array_deck import ArrayDeck, array_deck
from circuits.arrays.subarrays import Floats, Subarrays
from circuits.circuit import Circuit
from circuits.programs.phases import WRITE, Phases, joined, new_phases
from circuits.programs.pulse import Drive
from spicesim.results.beta import Audit

DETAIL = ("resistance", "device_voltage", "device_current", "wire_drop", "amplifier")


class Peaks(NamedTuple):
    """The largest amperes and volts at any source and in any device."""

    source_current: float = 0.0
    source_voltage: float = 0.0
    device_current: float = 0.0
    device_voltage: float = 0.0


@dataclass(frozen=True)
class Readings:
    """`beta` and each of `detail` have the shape (subarrays, rows, columns). `energy` is the sources' joules.

    Those of a whole map have its shape instead, with the hardware's `seconds`, those of its `slowest` tile, and the
    `aims` of a controller. The seconds and joules of a `calibration` are spent once, and counted apart.
    """

    beta: Floats
    peaks: Peaks
    energy: float
    detail: dict[str, Floats] = field(default_factory=dict)
    audit: Audit | None = None
    seconds: float = 0.0
    slowest: float = 0.0
    aims: Floats | None = None
    calibration: tuple[float, float] | None = None


class Simulation(ABC):
    """Some copies of a subarray (one, if its rows are shared), which start from reset devices.

    Each call goes on from the state that the last one left.
    """

    def __init__(self, circuit: Circuit, drive: Drive, subarrays: Subarrays) -> None:
        self.circuit, self.drive, self.subarrays, self.topology = circuit, drive, subarrays, circuit.topology
        self.lanes = len(subarrays) * self.topology.subarray[1]
        self.waiting: list[Phases] = []

    def write(self, rows: Sequence[int], currents: Floats, speed: Floats | None = None) -> None:
        """Write these rows in turn, with amperes of shape (subarrays, len(rows), columns).

        `speed` is every device's, from now on. A write gives nothing back, so it is simulated along with the next read.
        """
        if speed is not None:
            self.change_speed(speed)
        self.waiting += self.topology.write(self.drive, rows, self.topology.lanes(currents))

    def read(self, rows: Sequence[int], *, aged: bool = True) -> Floats:
        """The voltage β of these rows, likewise. Unless `aged`, it is read before the devices have drifted."""
        reads = (x._replace(aged=x.aged + aged) for x in self.topology.read(self.drive, rows, self.lanes))
        waiting, self.waiting = self.waiting, []
        if waiting and (rest := self.circuit.rest):
            waiting.append(new_phases(1, self.lanes, kind=WRITE, row=waiting[-1].row[-1], duration=rest, gate=1))
        return self.sample(waiting, reads, rows)

    def single_pulse(self) -> Floats:
        """The paper's program: every row is written once, and then every row is read."""
        rows = range(self.topology.subarray[0])
        self.write(rows, self.subarrays.currents)
        return self.read(rows)

    def close(self) -> None:  # noqa: B027
        """Free whatever the solver holds."""

    @abstractmethod
    def change_speed(self, speed: Floats) -> None:
        """After the phases that are waiting."""

    @abstractmethod
    def sample(self, writes: Iterable[Phases], reads: Iterable[Phases], rows: Sequence[int]) -> Floats:
        """Go on through these phases, which read these `rows`, and return their β."""


class Solver(Simulation):
    """One that simulates."""

    @abstractmethod
    def restart(self) -> None:
        """Begin again, from reset devices."""

    @abstractmethod
    def readings(self, beta: Floats) -> Readings:
        """All that it has seen since it was last asked, with the `beta` of its last read, which was of every row."""


class Rehearsal(Simulation):
    """Simulates nothing, and only collects the `phases` of pulses that are known in advance, for a deck."""

    def __init__(self, circuit: Circuit, drive: Drive, subarrays: Subarrays) -> None:
        super().__init__(circuit, drive, subarrays)
        self.phases: list[Phases] = []
        self.speeds = {0: np.ones(subarrays.currents.shape)}

    def change_speed(self, speed: Floats) -> None:
        self.speeds[sum(len(x.kind) for x in (*self.phases, *self.waiting))] = speed

    def sample(self, writes: Iterable[Phases], reads: Iterable[Phases], rows: Sequence[int]) -> Floats:
        self.phases += [*writes, *reads]
        return np.full_like(self.subarrays.currents[:, rows], np.nan)

    def plan(self, refinement: int, *, live: bool = False, **options: Any) -> ArrayDeck:
        """The deck for the phases so far, which it then forgets. In a `live` one, each write has a speed of its own.

        `options` are those of `array_deck`.
        """
        phases, speeds = joined(self.phases), None
        if live and self.circuit.variation.cycle:
            latest = np.searchsorted(list(self.speeds), np.arange(len(phases.kind)), side="right") - 1
            speeds = np.array(list(self.speeds.values()))[latest]
        self.phases, self.speeds = [], {0: self.speeds[max(self.speeds)]}
        return array_deck(
            self.circuit, self.drive, self.subarrays, phases, refinement, live=live, speeds=speeds, **options
        )
