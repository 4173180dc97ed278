"""Does this design work on a real board, and if not, what must change?"""

import logging
import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays.subarrays import Floats
from circuits.quantities import duration, nearest
from spicesim.design import Design, given_design
from spicesim.engines import native
from spicesim.engines.beta import checked_currents
from spicesim.engines.cost import ANNOUNCED, native_seconds, ngspice_seconds
from spicesim.engines.crosscheck import against_eq13
from spicesim.engines.loop import FRAMES
from spicesim.engines.readout import lag_error, lag_tolerance
from spicesim.engines.stand_in import settled
from spicesim.engines.tile import sampled
from spicesim.errors import InputError
from spicesim.results.beta import BetaMap, LoopCost, peak_index
from spicesim.results.check import WORST_FOUND, Check
from spicesim.studies.check import advice
from spicesim.studies.check.audit import audited
from spicesim.studies.check.budget import error_budget
from spicesim.studies.check.climb import worse_map
from spicesim.studies.check.dynamics import Dynamics, judge_dynamics
from spicesim.studies.check.findings import Findings, disturbance
from spicesim.studies.check.patterns import Patterns, patterns_for
from spicesim.studies.check.reference import Reference
from spicesim.studies.check.testbench import Testbench, in_adc_range, needed_accuracy

PEAKS = ("peak_current", "peak_voltage", "device_current", "device_voltage")
ENGINES = ("auto", "native", "ngspice")

PASSES = 16
"""The patterns of a check, about."""


def check(
    design: Design | None = None,
    *,
    currents: ArrayLike | None = None,
    engine: str = "auto",
    jobs: int | None = None,
    budget: bool = True,
    audit: bool = True,
) -> Check:
    """Simulate the design on patterns that seek its worst cell, and hold it to `design.limits`.

    With `currents` (amperes), error, stress and energy are those of that map; swing and disturbance still come
    from the patterns. `budget=False` leaves out the error budget, and `audit=False` the native engine's audit.
    """
    design = given_design(design)
    if engine.lower() not in ENGINES:
        raise InputError(f"check follows each cell's stress, which {engine!r} does not; {nearest(engine, ENGINES)}")
    given = None if currents is None else np.atleast_1d(checked_currents(currents))
    bench = Testbench(engine.lower(), jobs, audit, needed_accuracy(design))
    return verdict(design, bench, judge_dynamics(design), given, budget=budget)


def verdict(built: Design, bench: Testbench, dynamics: Dynamics, given: Floats | None = None, *, budget: bool) -> Check:
    """The check of the array, around a readout whose `dynamics` have been judged."""
    design, limits, notes = built, built.limits, [*dynamics.notes]
    if not dynamics.settles:
        design = settled(built)
        notes += [f"amplifier: {note}" for note in built.amplifier.part().notes]
        notes.append("the readout is not stable or not settled, so all else was measured as if it were both")
    reference, lag, accuracy, exact = Reference.of(design, bench), lag_error(design), needed_accuracy(design), bench
    if rough := bench.engine != "ngspice" and lag_tolerance(design) > accuracy:
        # Rather than wait for ngspice on every column, take the settled β, and count what it misses as error.
        bench = replace(bench, tolerance=lag_tolerance(design))
    if (seconds := _reset_seconds(design, bench)) > ANNOUNCED:  # Only a design that may pass is worth the wait.
        quick = verdict(built.changed({"program.reset": False}), exact, dynamics, given, budget=budget)
        if not quick.passed:
            note = "it fails even with a perfect reset, so the real one, which is slow to simulate, was left out"
            return replace(quick, beta=replace(quick.beta, notes=(*quick.beta.notes, note)))
        logging.getLogger("spicesim").warning(
            f"it passes with a perfect reset, and the real one takes about {duration(seconds)} to simulate; "
            "--set program.reset=false leaves that out"
        )
    patterns = patterns_for(design, reference)
    patterns, tested, energy = _run_patterns(design, patterns, bench if given is None else bench.unaudited())
    found, expected, names = tested, patterns.expected, patterns.names
    if given is not None:
        found, expected, names = audited(design, bench, given), reference.beta(given), ()
        energy = found.energy / given.size
        notes.append("error, stress and energy are those of the given currents alone; other currents may do worse")
    energy *= design.array.rows * design.array.columns

    beta = sampled(found.beta, design)
    steered, seconds = design.program.method != "single", found.frame_time
    eq13 = None if steered else against_eq13(beta, found.currents, design)
    # Eq. 8 was checked in each simulation; its worst pixel means nothing in the joined map.
    result = replace(found, beta=beta, eq13=eq13, eq8=None, notes=(*found.notes, *notes))
    unrounded = in_adc_range(sampled(found.beta, design.changed({"adc.bits": None})), design) - expected
    # Between the patterns' currents lie others that the ADC rounds the worse way.
    rounding = np.copysign(design.adc.step / 2, unrounded) if given is None else beta - expected - unrounded
    unseen = max(lag * rough, found.audit.worst if found.audit else 0.0)
    unseen *= found.engine == "native" and (rough or unseen > (design.simulation.tolerance or accuracy))
    if given is None:
        unseen += _history(design, tested, patterns.mixed, bench.unaudited())
    error = unrounded + rounding + np.copysign(unseen, unrounded + rounding)
    worst = peak_index(error)
    shares = None
    if budget and not steered:  # A loop makes up for each cause, so that none has a share.
        again = bench.unaudited()
        shares = error_budget(
            design, reference.on(again), again, found.currents, worst, float(error[worst]), float(rounding[worst])
        )

    judge, swing = Findings(built, found.currents, names), float(np.ptp(sampled(tested.beta, design), axis=0).max())
    remedy = ""
    if error[worst]:
        remedy = advice.loop(design, found, worst) if steered else advice.beta_error(design, shares, reference.zero)
    findings = [
        judge.cells("beta_error", error, "", remedy),
        judge.whole("swing", swing, "", advice.swing(design, float(np.ptp(patterns.expected))), at_least=True),
        *judge.stress(found),
        *judge.transistor(found),
        *dynamics.findings,
        disturbance(design, patterns, tested, bench.unaudited()),
    ]
    for name, value, unit in (
        ("frame_time", seconds, "s"),
        ("frame_energy", energy, "J"),
        ("pulses", found.loop.pulses if found.loop else 1.0, ""),
    ):
        if getattr(limits, name):
            findings.append(judge.whole(name, value, unit))
    unjudged = tuple(finding for finding in findings if finding.passed and not finding.judged)
    judged = tuple(finding for finding in findings if finding.judged or not finding.passed)
    return Check(judged, result, expected, reference.name, names, worst, shares, seconds, energy, unjudged)


def _reset_seconds(design: Design, bench: Testbench) -> float:
    """To simulate the reset of a single pulse, which makes every column of every pattern a loop of its own."""
    if not design.program.reset or design.program.method != "single":
        return 0.0
    subarrays = PASSES * FRAMES * design.array.rows * design.array.columns // math.prod(design.topology.subarray)
    if bench.engine == "ngspice" or native.unsuited(bench.accurate(design)):
        return ngspice_seconds(design, subarrays, 3)
    return native_seconds(design, subarrays, lumped=True)


def _run_patterns(design: Design, patterns: Patterns, bench: Testbench) -> tuple[Patterns, BetaMap, float]:
    """The patterns, with a worse map if one is found; all as one map; and the joules for a cell of the mixed ones.

    Those are the ones that are audited. The engine that passed runs the rest.
    """
    mixed = audited(design, bench, patterns.currents[: patterns.mixed])
    bench = replace(bench, audit=False, engine=mixed.engine)
    whole = _joined(mixed, bench.run(design, patterns.currents[patterns.mixed :]))
    error = in_adc_range(whole.beta, design) - patterns.expected
    if design.program.method == "single" and (worse := worse_map(design, patterns, error, bench)):
        patterns, whole = patterns.with_map(WORST_FOUND, *worse), _joined(whole, bench.run(design, worse[0][None]))
    return patterns, whole, mixed.energy / mixed.beta.size


def _history(design: Design, tested: BetaMap, mixed: int, bench: Testbench) -> float:
    """What another past might add to a cell's β: half of the most that it moves in the first, `mixed`, patterns."""
    if not design.program.reset or design.variation.cycle or design.variation.read_noise:
        return 0.0  # Noise hides it, and a sweep's trials sample both.
    currents, beta = tested.currents[:mixed], tested.beta[:mixed]
    again = bench.run(design, np.stack([np.flip(currents), currents], axis=1)).beta[:, 1]
    return float(np.abs(in_adc_range(again, design) - in_adc_range(beta, design)).max()) / 2


def _joined(first: BetaMap, second: BetaMap) -> BetaMap:
    detail = {name: np.concatenate([values, second.detail[name]]) for name, values in first.detail.items()}
    return replace(
        first,
        frame_time=max(first.frame_time, second.frame_time),
        seconds=first.seconds + second.seconds,
        loop=first.loop and LoopCost.of(detail, first.loop.aim, first.loop.calibration),
        beta=np.concatenate([first.beta, second.beta]),
        currents=np.concatenate([first.currents, second.currents]),
        **{name: max(getattr(first, name), getattr(second, name)) for name in PEAKS},
        energy=first.energy + second.energy,
        detail=detail,
    )
