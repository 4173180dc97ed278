"""How does my device behave by itself?"""

import math
from pathlib import Path

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.benches import device_deck
from circuits.netlist.part import Part
from spicesim.design import Design, given_design
from spicesim.engines.parts import Written, lengthened, moved, ohms_read, read_after, resistances, survey, written
from spicesim.errors import InputError, SimulationError
from spicesim.results.device import DeviceResponse, Loop
from spicesim.solvers.ngspice import run_deck

HARMONICS = (1, 3, 10, 100)
PULSES = 20
LOOP_POINTS = 400


def device_response(
    design: Design | None = None, *, volts: float | None = None, frequency: float | None = None
) -> DeviceResponse:
    """The I–V loops and the pulse response of the design's nominal device, across a voltage source in ngspice.

    By default the amplitude is the lowest of 1, 2, 4 and 8 V that moves the device, and the lowest `frequency`
    (hertz) is one at which it makes most of its swing. Either drive starts in the direction that moves it further.
    """
    for name, value, limit in (("volts", volts, 1e6), ("frequency", frequency, 1e12)):
        if value is not None and not 1 / limit <= value <= limit:
            raise InputError(f"{name} must be between {1 / limit:g} and {limit:g}, not {value:g}")
    device = given_design(design).device
    part, ohms = device.part(), resistances(device)
    initial, tried = ohms.initial, [lengthened(device, sign * volts) for sign in (1, -1)] if volts else survey(device)
    writes = [write for writes, _ in tried for write in writes]
    furthest = max(writes, key=lambda write: abs(math.log(write.ohms / initial)), default=None)
    if furthest and moved(furthest.ohms, initial):
        level = furthest.volts
        slowest = frequency or 1 / (6 * _half_time(part, initial, furthest))
    elif frequency:
        level, slowest = volts or 1.0, frequency
    else:
        raise InputError(
            f"no pulse of up to {volts or 8:g} V moves this device from {initial:.4g} Ω; "
            "check its initial state and its thresholds, or give volts and a frequency"
        )
    # A model may have no solution once it is driven to the end of its range, so faster drives are tried then.
    frequencies = [frequency] if frequency else [float(f"{slowest * 1.5**n:.2g}") for n in range(4)]
    for hertz in frequencies:
        try:
            width = 1 / (2 * PULSES * hertz)
            loops, pulsed = tuple(_loop(part, level, hertz * n) for n in HARMONICS), _pulsed(part, level, width)
            break
        except SimulationError as error:
            if hertz == frequencies[-1]:
                raise
            error.discard()
    table = device.model_dump()
    name = Path(table["file"]).name if "file" in table else table["model"]
    return DeviceResponse(name, ohms, level, loops, width, pulsed)


def _half_time(part: Part, initial: float, furthest: Written) -> float:
    """Seconds in which a pulse makes half of its swing in log resistance, or a factor of 30 if that is less."""
    goal = min(abs(math.log(furthest.ohms / initial)) / 2, math.log(30))
    short, long = 1e-12, furthest.seconds
    while long > 1.05 * short:
        middle = math.sqrt(short * long)
        far = abs(math.log(abs(written(part, furthest.volts, middle)) / initial)) > goal
        short, long = (short, middle) if far else (middle, long)
    return long


def _loop(part: Part, volts: float, frequency: float) -> Loop:
    turns = np.linspace(0, 1, LOOP_POINTS + 1)
    sine = list(zip((turns / frequency).tolist(), (volts * np.sin(math.tau * turns)).tolist(), strict=True))
    return Loop(frequency, *run_deck(device_deck(part, sine, spans=16)).data[1:])


def _pulsed(part: Part, volts: float, width: float) -> Floats:
    points, reads = [(0.0, 0.0)], [read_after(1.2 * n * width, 0.1 * width) for n in range(2 * PULSES + 1)]
    for n, read in enumerate(reads):
        level, start = volts if n < PULSES else -volts, read[-1][0]
        pulse = [(start + share * width, height) for share, height in [(0.01, level), (1, level), (1.01, 0)]]
        points += read + pulse * (n < 2 * PULSES)
    result = run_deck(device_deck(part, points, spans=16))
    return np.array([ohms_read(read, result.time, result.data[2]) for read in reads])
