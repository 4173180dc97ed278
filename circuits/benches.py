"""Test benches: decks that try one part, or one cell, by itself."""

import numpy as np

from circuits.arrays.array_deck import is_stiff, library, starts_at_rest
from circuits.arrays.subarrays import Floats
from circuits.circuit import Circuit
from circuits.deck import Deck, Points, Source, transient_deck
from circuits.errors import CircuitError
from circuits.netlist.guards import guarded
from circuits.netlist.part import Part
from circuits.netlist.writer import subcircuit
from circuits.small_signal import SmallSignalDeck

MAX_POINTS = 100_000
CELL_VECTORS = ("beta", "v1", "v2", "vcell#branch")
VENDOR_OPTIONS = tuple(
    f"noinit noacct method=gear abstol=1e-9 itl1=1000 itl4=100 {more}"
    for more in ("", "rshunt=1e12", "pivrel=0.1", "rshunt=1e12 trtol=100")
)
"""Vendors' op-amps are written for ngspice's own tolerances, and crawl under tighter ones. Some have nodes that all
but float, or kinks that no step is short enough for."""

USUAL_OPTIONS = ("noinit noacct method=gear", *VENDOR_OPTIONS)


def device_deck(device: Part, volts: Points, *, spans: int = 1) -> Deck:
    """A device across a voltage source, in at least 128·`spans` steps. It saves the voltage and the current."""
    times = np.array(volts)[:, 0]
    return transient_deck(
        "one device across a voltage source",
        [subcircuit("memristor", guarded(device)), "Vcell drive top 0", "Xm top 0 memristor"],
        [Source("vin", "drive 0", volts)],
        ("drive", "vcell#branch"),
        stop=float(times[-1]),
        span=float(times[-1]) / spans,
        shortest=float(np.diff(times).min()),
        refinement=3,
        at_rest=device.at_rest,
        stiff=True,
    )


def amplifier_deck(amplifier: Part, middle: float, step: float) -> Deck:
    """Two op-amps without feedback, whose + inputs are `step` volts above and below their − inputs at `middle`."""
    lines = ["* spicesim: an op-amp without feedback", subcircuit("opamp", amplifier), f"Vminus minus 0 {middle!r}"]
    for name, volts in (("above", middle + step), ("below", middle - step)):
        lines += [
            f"V{name} in_{name} 0 {volts!r}",
            f"X{name} in_{name} minus {name} opamp",
            f"R{name} {name} minus 1e6",
        ]
    return Deck("\n".join(lines), ("above", "below"), 1e-3, 1e-4, (), USUAL_OPTIONS, at_rest=True, most_steps=10_000)


def _held(amplifier: Part, load: float) -> str:
    """An op-amp with the node `common` on its + input, and ideal feedback that seeks the node `asked` at its output."""
    lines = ["* spicesim: an op-amp held still", subcircuit("opamp", amplifier), "Xamp plus minus out opamp"]
    lines += ["Vplus common plus 0", "Vminus fed minus 0", "Efeed fed common out asked 0.5", f"Rload out 0 {load!r}"]
    return "\n".join(lines)


def held_amplifier_deck(amplifier: Part, load: float, common: float, asked: float) -> Deck:
    """It saves the output, the inputs and their currents, at rest."""
    sources = [Source("vcommon", "common 0", [(0, common)]), Source("vasked", "asked 0", [(0, asked)])]
    vectors = ("out", "plus", "minus", "vplus#branch", "vminus#branch")
    return Deck(_held(amplifier, load), vectors, 1e-9, 1e-9, sources, USUAL_OPTIONS, at_rest=True, most_steps=10_000)


def amplifier_input_deck(amplifier: Part, load: float, volts: float) -> SmallSignalDeck:
    """It saves the current into the + input for a volt on both, about `volts` there and at the output."""
    circuit = f"{_held(amplifier, load)}\nVcommon common 0 dc {volts!r} ac 0\nVasked asked 0 {volts!r}"
    return SmallSignalDeck(circuit, ("vplus#branch",), ("vcommon",), (1e4, 1e5), 1, USUAL_OPTIONS)


def waveform_deck(circuit: Circuit, times: Floats, currents: Floats, refinement: int = 7) -> Deck:
    """A nominal isolated cell, driven by straight lines through (`times`, `currents`) from t = 0."""
    if times.ndim != 1 or times.shape != currents.shape or not 2 <= len(times) <= MAX_POINTS:
        raise CircuitError(f"a waveform needs one current for each of 2 to {MAX_POINTS:,} times")
    if not (np.isfinite(times).all() and np.isfinite(currents).all()):
        raise CircuitError("a waveform's times and currents must be finite")
    if times[0] < 0 or (np.diff(times) <= 0).any():
        raise CircuitError("a waveform's times must not be negative, and each must be later than the last")
    return transient_deck(
        "one cell under a current waveform",
        [*library(circuit), "Vcell v1 device 0", "Xm device v2 memristor", "Xreadout v1 v2 beta readout"],
        [Source("iin", "0 v1", list(zip(times.tolist(), currents.tolist(), strict=True)))],
        CELL_VECTORS,
        stop=float(times[-1]),
        span=float(times[-1]),
        shortest=float(np.diff(times).min()),
        refinement=refinement,
        at_rest=starts_at_rest(circuit),
        stiff=is_stiff(circuit),
    )
