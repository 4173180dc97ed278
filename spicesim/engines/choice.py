"""Picks the engine."""

import logging
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from circuits.arrays.subarrays import Subarrays
from circuits.quantities import nearest
from spicesim.design import Design
from spicesim.engines.dynamics import has_real_readout
from spicesim.engines.run import EngineRun
from spicesim.errors import InputError, SimulationError
from spicesim.solvers.simulation import Readings

ENGINES = {"curve": "curve", "native": "native", "ngspice": "reference", "closed-form": "formula"}
"""Each engine's module, with `solve(run, subarrays)` and `unsuited(design)`."""


def quick_engines(design: Design) -> tuple[str, str]:
    """In the order in which `auto` tries them. Real op-amps make ngspice slow even over the few cells of a curve."""
    return ("native", "curve") if has_real_readout(design) else ("curve", "native")


def _module(engine: str) -> ModuleType:
    return import_module(f"spicesim.engines.{ENGINES[engine]}")


def solve(run: EngineRun, subarrays: Subarrays, engine: str) -> tuple[str, Readings]:
    """One pulse on each cell."""
    return by_engine(run, engine, lambda name: _module(name).solve(run, subarrays))


def by_engine(
    run: EngineRun, engine: str, simulate: Callable[[str], Readings], *, looped: bool = False
) -> tuple[str, Readings]:
    """The engine that ran, and what `simulate` gave for it. A `looped` job has a controller."""

    def unsuited(name: str) -> str | None:
        if name in ("curve", "closed-form"):
            if looped:
                return "it cannot follow a device from pulse to pulse, as [program] needs"
            if run.detail:
                return "it does not follow each cell's stress"
        return _module(name).unsuited(run.design)

    if engine != "auto":
        if engine not in ENGINES:
            raise InputError(f"unknown engine {engine!r}; {nearest(engine, ['auto', *ENGINES])}")
        if reason := unsuited(engine):
            raise InputError(f"the {engine} engine cannot run this design: {reason}; use --engine auto")
        return engine, simulate(engine)

    reason = None
    for engine in quick_engines(run.design):
        if obstacle := unsuited(engine):
            reason = obstacle if engine == "native" else reason
            continue
        try:
            return engine, simulate(engine)
        except SimulationError as error:
            if error.folder:  # ngspice itself failed, and would again.
                raise
            logging.getLogger("spicesim").warning(f"{error}; turning to ngspice, which is slower")
            reason = str(error)
            if engine == "curve":  # Otherwise, a curve is the quickest way to do that.
                break
    run.notes.append(f"ngspice simulated every cell, because {reason}")
    try:
        return "ngspice", simulate("ngspice")
    except InputError as error:
        raise InputError(f"only ngspice can run this design, because {reason}; {error}") from None
