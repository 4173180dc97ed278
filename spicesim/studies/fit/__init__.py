"""Which model, with which parameters, describes my measured device?"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circuits.netlist.equations import Uncompilable
from circuits.parts.memristors import DEVICES, HP, BuiltIn, Device, Memdiode
from circuits.quantities import nearest
from spicesim.design import Design, given_design
from spicesim.errors import InputError
from spicesim.results.device import DeviceFit, PoorFit
from spicesim.solvers.ngspice import warm_up
from spicesim.studies.fit.bench import SERIES, kernel_for
from spicesim.studies.fit.loop import fault_of
from spicesim.studies.fit.record import MeasuredSweep, Record, checked_record
from spicesim.studies.fit.result import borne_out
from spicesim.studies.fit.search import model_of, ranked

MODELS = [name for name, device in DEVICES.items() if issubclass(device, BuiltIn)]
MOST_FREE = 30

REDUNDANT = ("thickness", "j", "tau_min")
"""No record tells these: two only multiply a speed that is fitted, and the last is far below its step."""

FASTEST = 1e-3
"""A memdiode's `tau_min`, as a share of the record's step. ngspice cannot follow a much faster switch in this sweep."""


def fit_device(
    time: ArrayLike | Sequence[ArrayLike | None] | None,
    voltage: ArrayLike,
    current: ArrayLike,
    design: Design | None = None,
    *,
    model: str | None = None,
    hold: Iterable[str] = (),
    free: Iterable[str] = (),
    step: float | None = None,
    compliance: float | Sequence[float] | None = None,
    series: float | None = 0.0,
) -> DeviceFit:
    """Fit a model to a record in seconds, volts and amperes, or to several: each argument is then a list of arrays.

    Without `model`, the design's is fitted; if the design leaves its device alone, each built-in model is, and the best
    is kept. Only the parameters in `free` are fitted, if it names any, and those in `hold` keep the design's values.
    `step` is the seconds from point to point, in place of `time`. `compliance` is the source's limit in amperes, or one
    for positive and one for negative currents; without it, it is sought in the record. `series` is the ohms between the
    source and the device, or None to fit them. Raises `PoorFit`, an `InputError`, if no model has the record's loop.
    """
    design, held, named = given_design(design), _names(hold), _names(free)
    limits = None if compliance is None else np.abs(np.ravel(compliance))
    if step is not None and not 0 < step < math.inf:
        raise InputError(f"the step must be a positive number of seconds, not {step:g}")
    if limits is not None and not ((limits > 0).all() and len(limits) in (1, 2)):
        raise InputError("a compliance is one current, or one for each polarity, and cannot be 0 A")
    if series is not None and not 0 <= series < math.inf:
        raise InputError(f"the series resistance must be 0 Ω or more, not {series:g}")
    sweeps = _sweeps(time, voltage, current)
    record, notes = checked_record(sweeps, step, None if limits is None else (limits[0], limits[-1]), series or 0.0)

    if model is not None and (model := model.strip().lower()) not in (*MODELS, model_of(design.device)):
        raise InputError(f"cannot fit the model {model!r}; {nearest(model, MODELS)}")
    if model is None and (held or named or design.device != HP()):
        model = model_of(design.device)
    designs = {name: _with_model(design, name, record) for name in ([model] if model else MODELS)}
    tasks = [(x.device, _free(x.device, named, held) + [SERIES] * (series is None)) for x in designs.values()]
    warm_up(1)
    searches = ranked(tasks, record)
    best, result = borne_out(searches, designs, notes)
    rivals = {x.model: x.residual() for x in reversed(searches)} | {result.model: result.residual}
    result = replace(result, rivals={name: rivals[name] for name in designs})
    if fault := fault_of(result, best, model):
        raise PoorFit(fault, result)
    return result


def _names(names: Iterable[str]) -> list[str]:
    names = [names] if isinstance(names, str) else names
    return [x.strip().lower().removeprefix("device.").removeprefix("parameters.") for y in names for x in y.split(",")]


def _sweeps(time: Any, voltage: Any, current: Any) -> list[MeasuredSweep]:
    if not (isinstance(voltage, list | tuple) and voltage and np.ndim(voltage[0])):
        return [(time, voltage, current)]
    times = [None] * len(voltage) if time is None else time
    if not len(times) == len(voltage) == len(current):
        raise InputError("time, voltage and current must each hold the same number of sweeps")
    return list(zip(times, voltage, current, strict=True))


def _with_model(design: Design, model: str, record: Record) -> Design:
    lost = design.variation.device if model != model_of(design.device) else {}  # Those of another model cannot vary.
    design = design.changed({"device.model": model} | {f"variation.{name}": None for name in lost})
    if isinstance(design.device, Memdiode) and "tau_min" not in design.device.model_fields_set:
        return design.changed({"device.tau_min": float(f"{FASTEST * np.median(np.diff(record.time)):.0e}")})
    return design


def _free(device: Device, named: list[str], held: list[str]) -> list[str]:
    values = device.values()
    for verb, name in [*(("hold", name) for name in held), *(("fit", name) for name in named)]:
        if name not in values:
            unused = f"which this {model_of(device)} device does not use"
            raise InputError(f"cannot {verb} {name}, {unused}; {nearest(name, values)}")
    if isinstance(device, BuiltIn):
        usual = [name for name in values if name not in REDUNDANT]
    else:
        usual = [name for name in device.model_dump()["parameters"] if name in values and name not in held] or [*values]
    if not (free := [name for name in dict.fromkeys(named or usual) if name not in held]):
        raise InputError("every parameter is held, so there is nothing to fit")
    if len(free) > MOST_FREE:
        raise InputError(f"a fit takes up to {MOST_FREE} parameters, not {len(free)}; name some with --free")
    try:
        kernel_for(device).compiled(implicit=True)
    except Uncompilable as error:
        raise InputError(f"cannot fit this device: only ngspice can run it, as it has {error}") from None
    return free
