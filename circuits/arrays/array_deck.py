"""The deck that takes some subarrays through their phases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from circuits.arrays.subarrays import Floats, Subarrays
from circuits.arrays.wiring import Detail, Instance, Wiring
from circuits.circuit import Circuit
from circuits.closed_form import eq8_applies
from circuits.deck import Deck, transient_deck
from circuits.netlist.guards import guarded, may_have_walls
from circuits.netlist.part import SPEED, Part
from circuits.netlist.writer import subcircuit, warmed
from circuits.parts.readout import readout_part
from circuits.programs.clock import Clock
from circuits.programs.phases import SAMPLE, Phases
from circuits.programs.pulse import Drive


@dataclass(frozen=True)
class ArrayDeck:
    """A deck, and where and when to look in its waveforms. `probes` and `instances` are those of `Wiring`.

    `samples` holds the instants of β, in a row for each row that is read.
    """

    deck: Deck
    probes: Mapping[str, list[str]]
    samples: Floats
    subarray: tuple[int, int]
    clock: Clock
    instances: Sequence[Instance]

    def with_measurements(self, names: Mapping[int, str] | None = None, attempt: int = 0) -> str:
        """The deck, printing β under `ngspice -b`.

        `names` labels the cells to print, by their flat index; the default is beta_<subarray>_<row>_<column> for all.
        """
        shape = (len(self.probes["beta"]), *self.samples.shape)
        names = names or {n: "beta_{}_{}_{}".format(*cell) for n, cell in enumerate(np.ndindex(shape))}
        lines = []
        for cell, name in names.items():
            subarray, sample = divmod(cell, self.samples.size)
            time = float(self.samples.flat[sample]) * (1 - 1e-12)  # A measurement needs a point after its instant.
            lines.append(f".meas tran {name} find v({self.probes['beta'][subarray]}) at={time!r}")
        return self.deck.text(attempt, lines)


def array_deck(
    circuit: Circuit,
    drive: Drive,
    subarrays: Subarrays,
    phases: Phases,
    refinement: int = 1,
    *,
    detail: Detail = Detail.DRIVERS,
    live: bool = False,
    settled: bool = False,
    speeds: Floats | None = None,
) -> ArrayDeck:
    """A `live` deck may follow another, so it starts with an edge. For `speeds`, see `Wiring`, and for `settled`,
    `transient_deck`.
    """
    clock = Clock(circuit.pulse, phases, refinement, only_charge_matters=eq8_applies(circuit) and not live)
    wiring = Wiring(
        circuit.array, circuit.pulse, circuit.transistor, subarrays, clock, detail, speeds, circuit.readout.outputs
    )
    circuit.topology.wire(wiring)

    (count, rows, columns), ends = subarrays.currents.shape, clock.before[:, 0]
    deck = transient_deck(
        f"{count} x {circuit.array.topology} subarray of {rows} x {columns} cells, written and then read",
        [*library(circuit, [*subarrays.device], [*subarrays.readout], paced=speeds is not None), *wiring.lines],
        wiring.sources,
        list(dict.fromkeys(name for names in wiring.probes.values() for name in names)),
        stop=float(ends[-1]),
        span=step_span(circuit),
        adaptive=is_adaptive(circuit),
        settled=settled,
        shortest=clock.shortest,
        refinement=refinement,
        at_rest=starts_at_rest(circuit),
        stiff=is_stiff(circuit),
        noise=_noise(circuit, drive, subarrays),
    )
    samples = ends[phases.kind == SAMPLE].reshape(-1, columns)
    return ArrayDeck(deck, wiring.probes, samples, (rows, columns), clock, wiring.instances)


def parts_of(
    circuit: Circuit, device_varies: Sequence[str] = (), readout_varies: Sequence[str] = ()
) -> dict[str, Part]:
    """By the names of their subcircuits."""
    device = guarded(circuit.device.part())
    return {
        "memristor": device.with_speed() if SPEED in device_varies else device,
        "opamp": circuit.amplifier.part(),
        "readout": readout_part(circuit.readout, circuit.divider, tuple(readout_varies)),
    } | ({"access": circuit.access.part()} if circuit.transistor else {})


def library(
    circuit: Circuit, device_varies: Sequence[str] = (), readout_varies: Sequence[str] = (), *, paced: bool = False
) -> Iterable[str]:
    """The subcircuits `memristor`, `opamp`, `readout` and perhaps `access`."""
    parts = parts_of(circuit, device_varies, readout_varies)
    if paced:
        parts["memristor"] = parts["memristor"].with_speed_port()
    return [*warmed(circuit.temperature), *(subcircuit(name, part) + "\n" for name, part in parts.items())]


def starts_at_rest(circuit: Circuit) -> bool:
    return any(section.part().at_rest for section in (circuit.device, circuit.amplifier, circuit.readout))


def step_span(circuit: Circuit) -> float:
    """The length of a write; unless reads are so much longer that its steps would make them crawl."""
    return max(circuit.pulse.width, circuit.pulse.read_width / 4)


def is_adaptive(circuit: Circuit) -> bool:
    """Only ngspice's own control of the error resolves the writes."""
    return step_span(circuit) > circuit.pulse.width


def is_stiff(circuit: Circuit) -> bool:
    """Something may settle far faster than the pulses."""
    device = circuit.device.part()
    lagging = len(device.states) > 1 or any(element.kind in ("c", "l", "d") for element in device.elements)
    walled = any(may_have_walls(node, state) for node, state in device.states.items())
    files = circuit.amplifier.file or circuit.readout.file or circuit.transistor
    return bool(lagging or walled or files or circuit.lag or circuit.topology.capacitance)


def _noise(circuit: Circuit, drive: Drive, subarrays: Subarrays) -> tuple[float, float]:
    """A closed switch turns the last digit of a line's voltage into current, and Table 1's pulses reach 100 kV.

    A floating line turns that current back into voltage, and passes it on to the others.
    """
    if not circuit.topology.wired or circuit.transistor:
        return 0.0, 0.0
    volts = float(np.abs(subarrays.currents).max()) * 200 * drive.reset_resistance
    volts = min(volts, circuit.pulse.compliance or volts)
    amperes = 1e-14 * volts / circuit.array.closed
    return (100 * amperes, 1e-9 * volts) if circuit.topology.shared_rows else (amperes, 0.0)
