"""A map of currents, written by the method of `[program]`."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from circuits.arrays.subarrays import Floats, Subarrays
from circuits.programs import calibration
from circuits.programs.program import Controller
from circuits.programs.reset import Reset, planned, reset_and_write
from circuits.programs.response import Response, measured
from circuits.programs.verify import Verify
from spicesim.design import Design
from spicesim.engines import compiled, loop, native
from spicesim.engines.choice import by_engine, solve
from spicesim.engines.ideal import aims, ideal_parts, nominal
from spicesim.engines.parts import tiled
from spicesim.engines.run import EngineRun
from spicesim.engines.tile import sampled
from spicesim.errors import InputError
from spicesim.solvers.simulation import Peaks, Readings

LIVE_CELLS = 64
"""In one deck, where the nominal cell has to be tried in ngspice."""


def written(run: EngineRun, currents: Floats, engine: str, controller: Controller | None) -> tuple[str, Readings]:
    """The engine that ran, and readings in the shape of `currents`, which has three axes."""
    design, method = run.design, run.design.program.method
    if engine == "closed-form" or not (controller or method != "single"):
        return _one_pulse(run, currents, engine)
    wanted = np.clip(aims(run, currents), *design.adc.window)
    if controller:
        engine, found = _looped(run, loop.LoopJob(lambda: controller, wanted, aimed=True), engine)
    elif method == "verify":
        verify = partial(Verify, design.program, response(design), design.adc.window)
        engine, found = _looped(run, loop.LoopJob(verify, wanted, aimed=True), engine)
    else:
        engine, found = _calibrated(run, wanted, engine)
    return engine, replace(found, aims=wanted)


def _resetting(run: EngineRun, currents: Floats) -> loop.LoopJob:
    design, reset = run.design, reset_of(run.design)
    if not reset.complete:
        run.notes.append(
            f"{reset.times} full-scale pulses of the other sign do not reset the device, so each tile bears on the "
            "next; raise pulse.full_scale or pulse.width, or set program.reset=false to take the reset as given"
        )

    def controller() -> Controller:
        anchored = reset.anchor is not None
        verify = Verify(design.program.for_reset(), response(design), design.adc.window) if anchored else None
        return partial(reset_and_write, full=design.pulse.full_current, reset=reset, verify=verify)

    return loop.LoopJob(
        controller, currents, aimed=False, erase=reset if reset.complete and reset.anchor is None else None
    )


def _one_pulse(run: EngineRun, currents: Floats, engine: str) -> tuple[str, Readings]:
    design = run.design
    if design.program.reset and engine != "closed-form":
        return _looped(run, _resetting(run, currents), engine)
    tiling = tiled(design, currents)
    engine, found = solve(run, tiling.subarrays, engine)
    maps = {name: tiling.assemble(values) for name, values in found.detail.items()}
    tiles = len(currents) * -(-currents.shape[1] // design.array.rows) * -(-currents.shape[2] // design.array.columns)
    times = {"seconds": tiles * design.frame_time, "slowest": design.frame_time}
    return engine, replace(found, beta=tiling.assemble(found.beta), detail=maps, **times)


def _looped(run: EngineRun, job: loop.LoopJob, engine: str) -> tuple[str, Readings]:
    return by_engine(run, engine, partial(loop.solve, run, job), looped=True)


def _calibrated(run: EngineRun, wanted: Floats, engine: str) -> tuple[str, Readings]:
    """The measurement is made on the same cells, through the same readout, noise and ADC."""
    design, (_, height, width) = run.design, wanted.shape
    known = response(design)
    rows, columns, pulses = min(design.array.rows, height), min(design.array.columns, width), calibration.levels(known)
    pulses = np.unique(design.pulse.delivered(known.full * pulses) / known.full)
    if len(pulses) < 4:
        raise InputError("calibration needs a DAC of at least 2 bits")
    probes = np.broadcast_to(known.full * pulses[:, None, None], (len(pulses), rows, columns))
    _, first = _one_pulse(replace(run, progress=None, detail=False, audit=False), probes, engine)
    readings = sampled(first.beta, design, design.variation.stream("calibration")).reshape(len(pulses), -1)

    padded = np.pad(wanted, ((0, 0), (0, -height % rows), (0, -width % columns)))
    tiles = padded.reshape(len(padded), -1, rows, padded.shape[2] // columns, columns).swapaxes(2, 3)
    shares = calibration.corrected(known, pulses, readings, tiles.reshape(-1, rows * columns), design.adc.window)
    shares = shares.reshape(tiles.shape).swapaxes(2, 3).reshape(padded.shape)[:, :height, :width]
    engine, found = _one_pulse(run, known.full * shares, engine)
    peaks = Peaks(*map(max, found.peaks, first.peaks))
    return engine, replace(found, peaks=peaks, calibration=(first.seconds, first.energy))


@lru_cache(16)
def _nominal_cell(design: Design) -> Design:
    """The first row of one column, with nominal parts and no converters."""
    changes = nominal(design) | ideal_parts(design, "program", "adc") | {"array.rows": 1, "array.columns": 1}
    changes |= {"pulse.dac_bits": None, "pulse.full_scale": design.pulse.range}
    return design.changed(changes | ({"array.topology": "isolated"} if design.topology.shared_rows else {}))


def _unvaried(design: Design) -> Design:
    """The trials of a sweep differ only in their seed, and share what follows from this."""
    return design.model_copy(update={"variation": type(design.variation)()})


def _experiment(cell: Design, *pulses: Floats | float) -> Floats:
    sequence = [x.reshape(-1, 1, 1) * cell.pulse.full_current for x in np.broadcast_arrays(*pulses)]
    size, found = LIVE_CELLS if native.unsuited(cell) else len(sequence[0]), []
    for which in (slice(start, start + size) for start in range(0, len(sequence[0]), size)):
        cells = Subarrays(sequence[0][which])
        simulation = (loop.live(cell, cells, 2) if native.unsuited(cell) else compiled.opener(cell, cells))()
        try:
            for currents in sequence:
                simulation.write([0], currents[which])
            found.append(simulation.read([0]))
        finally:
            simulation.close()
    return np.concatenate(found).reshape(np.broadcast_shapes(*map(np.shape, pulses)))


def response(design: Design) -> Response:
    if (found := _response(_nominal_cell(_unvaried(design)))) is None:
        raise InputError(
            "a full-scale pulse moves β by less than 0.001, so [program] cannot steer it; "
            "change the sign or size of pulse.gain, or let `spicesim size` find the pulse"
        )
    return found


@lru_cache(16)
def _response(cell: Design) -> Response | None:
    return measured(partial(_experiment, cell), cell.pulse.full_current)


def reset_of(design: Design) -> Reset:
    return _reset(_nominal_cell(_unvaried(design)), design.program.for_reset().tolerance, design.adc.window)


@lru_cache(16)
def _reset(cell: Design, tolerance: float, window: tuple[float, float]) -> Reset:
    return planned(partial(_experiment, cell), _response(cell), window, tolerance)
