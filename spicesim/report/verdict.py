"""What a saved run comes to, in a headline; and apart, how far its simulation and its design can be trusted."""

from dataclasses import dataclass
from itertools import pairwise
from math import nan
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from circuits.circuit import Circuit
from circuits.quantities import engineering
from spicesim.design import PRESETS, load_design
from spicesim.report.text import listed
from spicesim.results.beta import Audit
from spicesim.results.check import Finding, label
from spicesim.results.run import SavedRun

SOLVERS = {
    "ngspice": "ngspice",
    "curve": "ngspice, interpolated",
    "native": "compiled solver",
    "closed-form": "Eq. 13, not simulated",
}

AFTER_DEMO = "spicesim fuse near.png far.png -o sharp.png --design bench --run-dir run-bench"

Tone = Literal["pass", "done", "fail", "mixed", "none"]
"""Only `check` and `sweep` can "pass" a design. "mixed" is for some trials passing, and "none" for nothing judged."""


class Status(NamedTuple):
    tone: Tone
    word: str
    sentences: list[str]


@dataclass(frozen=True)
class Verdict:
    """`then` says what to do next, and gives the command."""

    tone: Tone
    headline: str
    simulation: Status
    design: Status
    then: tuple[str, str] | None = None


def beta_summary(run: SavedRun) -> dict[str, Any] | None:
    """That of the run's `BetaMap`, if it has one."""
    return run.summary if run.kind == "beta" else run.summary.get("beta")


def reference_of(run: SavedRun) -> str | None:
    """What the run's β is compared with, if anything."""
    if run.kind == "check":
        return run.summary["reference"]
    beta = beta_summary(run)
    return "Eq. 13" if beta and beta["eq13"] and beta["engine"] != "closed-form" else None


def small(number: float) -> str:
    """With a true minus sign, at which no line breaks."""
    return f"{number:.1e}".replace("-", "−")


def findings_of(run: SavedRun) -> list[Finding]:
    """Those that fail come first."""
    found = [
        Finding(**row | {"value": nan} if row["value"] is None else row) for row in run.summary.get("findings", [])
    ]
    return sorted(found, key=lambda finding: finding.passed)


def unjudged(run: SavedRun) -> list[str]:
    """The design's limits that the run did not measure, by their labels."""
    judged = {finding.name for finding in findings_of(run)}
    stated = [name for name, limit in run.design.limits if limit is not None]
    return [label(name) for name in run.summary.get("unjudged", stated) if name not in judged]


def design_name(run: SavedRun) -> str:
    """As the command gave it; or else the preset that it equals."""
    words = [
        part for word in run.manifest.command or () for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    given = [value for option, value in pairwise(words) if option == "--design"]
    if words[1:2] not in ([], ["rerun"]):
        return PurePath(given[-1] if given else "paper").name + ", with changes" * ("--set" in words)
    keys = run.design.tables(whole=True)
    return next((name for name in PRESETS if load_design(name).tables(whole=True) == keys), "design.toml")


def verdict_on(run: SavedRun) -> Verdict:
    if run.kind == "sweep":
        return _sweep(run.summary)
    if (beta := beta_summary(run)) is None:
        given = "beta" in run.study["inputs"]
        reason = "β was given." if given else f"The {run.summary['method']} method, as it is set, uses no circuit."
        design = Status("none", "not judged", ["This run says nothing of any design."])
        return Verdict(
            "done", "The images were fused, with no circuit", Status("none", "none was run", [reason]), design
        )
    findings = findings_of(run)
    missed = listed([finding.label for finding in findings if not finding.passed])
    return (_check if run.kind == "check" else _map)(run, beta, missed)


def _check(run: SavedRun, beta: dict[str, Any], missed: str) -> Verdict:
    simulation, count, left = _simulation(run, beta), len(findings_of(run)), listed(unjudged(run))
    scope = [f"Not judged: {left}."] * bool(left)
    if not run.summary["patterns"]:
        scope.append("Only the given currents were tried; without them, spicesim check seeks out the worst case.")
    if missed:
        design = Status("fail", "not fit to build", ["The table says what to change.", *scope])
        return Verdict("fail", f"The design fails on {missed}", simulation, design)
    headline = (
        f"The design meets the {count} limits that were judged"
        if left
        else f"The design meets all {count} of its limits"
    )
    if not run.summary["patterns"]:
        headline = "On the given currents, the design meets its limits"
    scope = scope or ["They hold on the worst patterns that were found."]
    if run.design.variation.sources:
        scope.append("This is one draw of the design’s variation; spicesim sweep gives the yield.")
    design = Status("pass", "within its limits", scope)
    return Verdict("pass", headline, simulation, design)


def _map(run: SavedRun, beta: dict[str, Any], missed: str) -> Verdict:
    """A run of `fuse` or `beta`, which tries the design on its own currents alone."""
    simulation = _simulation(run, beta)
    headline = "The images were fused" if run.kind == "fuse" else "β was found"
    headline += {"verified": ", and the simulation is verified", "not audited": ", with no audit"}.get(
        simulation.word, " by Eq. 13, with nothing simulated"
    )
    if all(getattr(run.design, name) == table for name, table in Circuit()):
        peaks = f"{engineering(beta['peak_voltage'], 'V')} and {engineering(beta['peak_current'], 'A')}"
        about = f"This is the paper’s ideal circuit, which cannot be built: here its sources reach {peaks}."
        then = "Check the preset bench, which is made for ±5 V:", "spicesim check --design bench --run-dir review"
        if (run.manifest.command or [])[1:2] == ["demo"]:
            then = "In the demo’s folder, fuse the same pair through bench, a design for ±5 V:", AFTER_DEMO
        return Verdict("done", headline, simulation, Status("none", "a reference only", [about]), then)
    then = "In this run’s folder, judge the design itself:", "spicesim check --design design.toml"
    if missed:
        design = Status("fail", "past its limits", [f"On these currents, it misses its limits on {missed}."])
        return Verdict("fail", f"{headline}, but the design is past its limits", simulation, design, then)
    scope = "It is within the limits that this run measured, on these currents alone."
    return Verdict("done", headline, simulation, Status("none", "not judged as a whole", [scope]), then)


def _simulation(run: SavedRun, beta: dict[str, Any]) -> Status:
    if beta["engine"] == "closed-form":
        return Status("none", "none was run", ["β and the stress come from a formula, so nothing was audited."])
    sentences = []
    if beta["audit"]:
        audit = Audit(**beta["audit"])
        sentences.append(f"β is within {small(audit.worst)} of {audit.run}; {small(audit.tolerance)} is allowed.")
    if eq8 := beta["eq8"]:
        sentences.append(
            f"Every cell is within {small(eq8['worst'])} of the circuit’s equations, solved exactly (Eq. 8)."
        )
    if sentences:
        return Status("pass", "verified", sentences)
    return Status("none", "not audited", [f"No audit was run on β ({SOLVERS[beta['engine']]})."])


def _sweep(summary: dict[str, Any]) -> Verdict:
    total, passed, failed, points = summary["trials"], summary["passed"], summary["failed"], summary["points"]
    headline, sentences = f"{passed:,} of {total:,} trials meet every limit", []
    best = max(points, key=lambda point: point["yield"])
    share = f"{best['yield']:.1%}"
    if best["yield_low"] != best["yield_high"]:
        share += f" ({summary['confidence']:.0%} interval {best['yield_low']:.1%} to {best['yield_high']:.1%})"
    if len(points) == 1:
        sentences.append(f"The yield is {share}.")
    elif passed:
        whole = sum(point["passed"] == point["trials"] for point in points)
        sentences.append(f"Every trial passes at {whole:,} of the {len(points):,} points. The best yield is {share}.")
    if exceeded := summary["exceeded"]:
        counts = [f"{label(name)} in {count:,}" for name, count in exceeded.items()]
        sentences.append(f"Limits missed: {listed(counts)}.")
    if failed:
        sentences.append(f"{failed:,} of the trials failed to simulate, and count as misses.")
    simulation = Status("none", "not audited", ["No trial was audited."])
    if (audit := summary["audit"])["trials"]:
        which = "the worst among them" if audit["includes_worst_trial"] else "but not the worst"
        gap = f"the largest gap in β is {small(audit['worst'])}"
        simulation = Status(
            "pass", "verified", [f"ngspice ran {audit['trials']:,} of the trials afresh, {which}; {gap}."]
        )
    tone: Tone = "pass" if passed == total else "mixed" if passed else "fail"
    word = {"pass": "within its limits", "mixed": "within its limits in some trials", "fail": "past its limits"}[tone]
    return Verdict(tone, headline, simulation, Status(tone, word, sentences))
