"""The audit of a check, where ngspice may be too slow to take over from the native solver."""

from dataclasses import replace

from circuits.arrays.subarrays import Floats
from spicesim.design import Design
from spicesim.engines import native
from spicesim.engines.dynamics import bench_of
from spicesim.engines.transistor import past_table
from spicesim.errors import SimulationError
from spicesim.results.beta import BetaMap
from spicesim.studies.check.testbench import Testbench


def audited(design: Design, bench: Testbench, currents: Floats) -> BetaMap:
    """`bench.run`, for a design on which ngspice may be too slow to take over if the audit fails.

    The audit of a readout from a file is kept whatever gap it finds, for the caller to count as error.
    """
    from_file = bench_of(design).from_file
    compiled = bench.engine != "ngspice" and not native.unsuited(bench.accurate(design))
    if not (bench.audit and compiled and (from_file or design.transistor)):
        return bench.run(design, currents)
    bench = replace(bench, engine="native") if from_file else bench
    found = bench.unaudited().run(design, currents)
    if found.engine == "native" and past_table(design, found.peak_voltage):  # It fails, whatever ngspice would add.
        return found
    if not from_file:
        return bench.run(design, currents)
    tolerance = bench.accurate(design).simulation.tolerance or 0

    def within(allowed: float) -> BetaMap:
        trial = bench.run(design.changed({"simulation.tolerance": max(tolerance, allowed)}), currents)
        return replace(found, audit=trial.audit, decks=trial.decks, notes=trial.notes)

    try:
        return within(design.limits.beta_error / 10)
    except SimulationError as error:
        if error.folder:
            raise
    return within(1.0)
