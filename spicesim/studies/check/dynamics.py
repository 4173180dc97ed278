"""Is the readout stable, settled by the sample, and quiet? What cannot be measured is not judged, and says why."""

import math
from dataclasses import replace
from typing import NamedTuple

from circuits.quantities import engineering
from circuits.readout_bench import ReadoutBench
from spicesim.design import Design
from spicesim.engines.amplifier import figures
from spicesim.engines.dynamics import RINGING, FeedbackLoop, bench_of, loops_of, noise_of, settling_of
from spicesim.errors import SimulationError
from spicesim.results.check import Finding

LIMITS = ("phase_margin", "settling", "noise")

BUFFERED = "readout.buffers=true, readout.r_network=4.99k and readout.feedback_capacitance=4.7p"

LEAST_INPUT = 1e-13
"""Farads. No packaged op-amp has less at its inputs, so a model that has less leaves them out."""


class Dynamics(NamedTuple):
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()

    @property
    def settles(self) -> bool:
        """The readout is stable and settles within its limit, as far as that was judged."""
        return all(finding.passed for finding in self.findings if finding.name != "noise")


def not_judged(design: Design, name: str, reason: str) -> Finding:
    unit = {"phase_margin": "°", "headroom": "V"}.get(name, "")  # Both are least values.
    return Finding(name, math.nan, getattr(design.limits, name), True, unit, bool(unit), where=reason)


def judge_dynamics(design: Design) -> Dynamics:
    """A readout that ngspice cannot simulate does not pass."""
    bench, findings = bench_of(design), []
    for name, judge in zip(LIMITS, (_phase_margin, _settling, _noise), strict=True):
        try:
            findings.append(judge(design, bench))
        except SimulationError as error:
            advice = f"it could not be measured, which often means that the model is driven too hard: {error.discard()}"
            findings.append(replace(not_judged(design, name, ""), passed=False, advice=advice))
            if name == LIMITS[0]:  # The others start from the same operating point.
                others = (not_judged(design, other, "the readout could not be simulated") for other in LIMITS[1:])
                return Dynamics((*findings, *others))
    return Dynamics(tuple(findings), _left_out(design, bench))


def _left_out(design: Design, bench: ReadoutBench) -> tuple[str, ...]:
    amplifier = design.amplifier
    if design.readout.file:
        found = sorted({loop.amplifier for loop in loops_of(bench)})
        return (f"readout: the loops of {', '.join(found)} were opened; any other shows only in settling",) * bool(
            found
        )
    if amplifier.file and figures(bench).farads < LEAST_INPUT:
        return ("amplifier: the file has no input capacitance, which flatters it; add amplifier.input_capacitance",)
    ideal = [key for key in ("slew_rate", "voltage_noise") if amplifier.bandwidth and getattr(amplifier, key) is None]
    return (f"amplifier: taken as ideal in what the design leaves out: {', '.join(ideal)}",) * bool(ideal)


def _cell(ohms: float) -> str:
    return f"a cell of {engineering(ohms, 'Ω')}"


def _phase_margin(design: Design, bench: ReadoutBench) -> Finding:
    if not (loops := loops_of(bench)):
        if design.readout.file:
            reason = "no instance in the file is an op-amp with a bandwidth; a ringing shows in settling"
        elif design.amplifier.file or design.amplifier.bandwidth:
            reason = "no amplifier's loop gain falls through 1 at the sample"
        else:
            reason = "the amplifiers have no bandwidth; state amplifier.bandwidth or amplifier.file"
        return not_judged(design, "phase_margin", reason)
    loop, limit = loops[0], design.limits.phase_margin
    passed = loop.margin >= limit and not loop.oscillates
    where = f"{loop.amplifier}, at {engineering(loop.crossover, 'Hz')}, with {_cell(loop.ohms)}"
    advice = "" if passed else _stabiliser(design, loop)
    return Finding("phase_margin", loop.margin, limit, passed, "°", True, where=where, advice=advice)


def _stabiliser(design: Design, loop: FeedbackLoop) -> str:
    readout = design.readout
    fault = "the readout is too near instability for the spread of real parts"
    if loop.margin < RINGING:
        fault = f"the readout is unstable, and {'oscillates' if loop.oscillates else 'rings almost as an oscillator'}"
    if readout.file:
        return f"{fault}; put a capacitor across the feedback of {loop.amplifier}, or use smaller resistors there"
    if loop.amplifier.startswith("buffer") or (readout.r_network < 2e4 and readout.feedback_capacitance > 2e-11):
        return f"{fault}; choose an amplifier that is stable at unity gain, or lighten its load with readout.r_network"
    cause = "R3 to R10 and the amplifier's input capacitance make a pole inside the loop"
    if readout.buffers:
        return f"{fault}: {cause}. Raise readout.feedback_capacitance, or lower readout.r_network"
    farads = max(1e-11, 2 * readout.feedback_capacitance)
    slow = f"readout.feedback_capacitance={engineering(farads, '').replace(' ', '')}"
    read = engineering(max(30 * readout.r_network * farads, design.pulse.read_width), "s")
    return f"{fault}: {cause}. Set {BUFFERED}; or set {slow}, with a pulse.read_width of {read}"


def _settling(design: Design, bench: ReadoutBench) -> Finding:
    if not (bench.from_file or design.lag or bench.farads):
        return not_judged(design, "settling", "no part states a bandwidth or a capacitance")
    (left, ohms), limit = settling_of(bench), design.limits.settling
    other = next(x for x in bench.ohms if x != ohms)
    if math.isinf(left):
        advice = "the readout oscillates, so it never settles; mend its stability first"
        return Finding("settling", left, limit, False, advice=advice)
    if design.readout.file:
        advice = "lengthen pulse.read_width, or make the file's readout faster or better damped"
    elif any(loop.margin < design.limits.phase_margin for loop in loops_of(bench)):
        advice = "the readout is still ringing at the sample; mend the phase margin first"
    else:
        slower = ["array.wire_capacitance"] * bool(bench.farads) + ["readout.r_network"] * (not design.readout.buffers)
        slower += ["readout.feedback_capacitance"] * bool(design.readout.feedback_capacitance)
        advice = "lengthen pulse.read_width, or use faster parts" + f", or lower {' or '.join(slower)}" * bool(slower)
    where = f"{_cell(ohms)}, read after one of {engineering(other, 'Ω')}"
    return Finding("settling", left, limit, left <= limit, where=where, advice=advice * (left > limit))


def _noise(design: Design, bench: ReadoutBench) -> Finding:
    if not (design.readout.file or design.divider.bandwidth):
        return not_judged(design, "noise", "nothing limits its band; state divider.bandwidth")
    if any(loop.oscillates for loop in loops_of(bench)):
        return not_judged(design, "noise", "the readout oscillates")
    if not (noise := noise_of(bench)):
        return not_judged(design, "noise", "nothing limits its band")
    if not noise.value:
        return not_judged(design, "noise", "no noise reaches β, which is at a rail or has no noisy part before it")
    limit, where = design.limits.noise, f"RMS at {design.temperature:g} °C, with {_cell(noise.ohms)}"
    narrower = "narrow the file's band" if design.readout.file else "lower divider.bandwidth"
    narrower += f" {(noise.value / limit) ** 2:.3g}-fold"
    advice = f"raise pulse.read_current or readout.r14; or {narrower}, and read for longer"
    if any(loop.margin < design.limits.phase_margin for loop in loops_of(bench)):
        advice = "a loop that rings magnifies the noise; mend the phase margin first"
    return Finding(
        "noise", noise.value, limit, noise.value <= limit, where=where, advice=advice * (noise.value > limit)
    )
