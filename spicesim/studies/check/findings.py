"""Measurements held to the design's limits, and placed at their worst cell."""

from dataclasses import replace

import numpy as np

from circuits.arrays.subarrays import Floats
from circuits.quantities import engineering
from spicesim.design import Design
from spicesim.engines.amplifier import figures
from spicesim.engines.dynamics import bench_of
from spicesim.engines.ideal import ideal_parts, nominal
from spicesim.engines.readout import overdrive
from spicesim.results.beta import BetaMap, peak_index
from spicesim.results.check import Finding
from spicesim.studies.check import advice
from spicesim.studies.check.dynamics import not_judged
from spicesim.studies.check.patterns import PAIRS, Patterns
from spicesim.studies.check.testbench import Testbench

RATINGS = {"gate_voltage": "gs", "drain_voltage": "ds"}


class Findings:
    """Turns measurements on a map of `currents`, whose planes may have `names`, into findings."""

    def __init__(self, design: Design, currents: Floats, names: tuple[str, ...]) -> None:
        self.design, self.currents, self.names = design, currents, names

    def whole(self, name: str, value: float, unit: str, remedy: str = "", *, at_least: bool = False) -> Finding:
        limit = limit_of(self.design, name)
        if passed := value >= limit if at_least else value <= limit:
            remedy = ""
        elif not remedy:
            remedy = advice.FIXED.get(name, "")
        return Finding(name, value, limit, passed, unit, at_least, advice=remedy)

    def at(self, finding: Finding, values: Floats) -> Finding:
        """The finding, placed at the largest of `values`."""
        index = peak_index(values)
        row, column = (0, *index)[-2:]
        cell = row % self.design.array.rows, column % self.design.array.columns
        source = f'pattern "{self.names[index[0]]}"' if self.names else f"pixel {index}"
        pulse, asked = self.design.pulse, float(self.currents[index])
        cut = pulse.capped and abs(asked) >= pulse.range
        current = "the source's full scale" if cut else f"{engineering(asked, 'A')} asked for"
        return replace(finding, cell=cell, where=f"cell {cell}, {source} ({current})")

    def cells(self, name: str, values: Floats, unit: str, remedy: str = "") -> Finding:
        finding = self.whole(name, float(np.abs(values).max()), unit, remedy)
        return self.at(finding, values) if finding.value else finding

    def stress(self, found: BetaMap) -> list[Finding]:
        """The drivers' peaks are placed at the most stressed device."""
        volts, amperes = found.detail["device_voltage"], found.detail["device_current"]
        design, ohms, read = self.design, found.detail["resistance"], self.design.pulse.read_current
        series = design.readout.r1 + design.readout.r14

        def remedy(name: str, peak: float, in_read: float) -> str:
            return advice.stress(design, getattr(design.limits, name), peak, in_read)

        across = read * float(ohms.max())
        driven = remedy("supply", found.peak_voltage, across + read * series)
        supply = self.at(self.whole("supply", found.peak_voltage, "V", driven), volts)
        if (powered := max(map(abs, design.readout.supplies or design.amplifier.supplies or [0]))) > max(
            supply.value, supply.limit
        ):
            supply = self.whole("supply", powered, "V", f"{advice.POWERED}. {supply.advice}".rstrip(". "))
            supply = replace(supply, where="the amplifiers' supply pins")
        if design.transistor and abs(word := design.transistor.selected) > max(supply.value, supply.limit):
            supply = replace(self.whole("supply", abs(word), "V", "lower access.gate"), where="the word line")

        drawn = remedy("source_current", found.peak_current, read)
        return [
            self.cells("device_voltage", volts, "V", remedy("device_voltage", float(np.abs(volts).max()), across)),
            self.cells("device_current", amperes, "A", remedy("device_current", float(np.abs(amperes).max()), read)),
            supply,
            self.at(self.whole("source_current", found.peak_current, "A", drawn), amperes),
            self.headroom(found),
        ]

    def headroom(self, found: BetaMap) -> Finding:
        """From the outputs at the sample to the nearest rail or supply; unless a write overdrives the buffers."""
        design, readout, board = self.design, self.design.readout, self.design.limits.supply
        if readout.file:
            return not_judged(design, "headroom", "the file's amplifiers are not known; clipping shows as β error")
        top, bottom = design.amplifier.supplies or (np.inf, -np.inf)
        lows, highs = zip(figures(bench_of(design)).rails, design.amplifier.rails, strict=True)
        # The outputs are sizes. The lowest is the second, V1 − 2·V2 = I·(M − R1 − R14), or else V2's follower.
        ohms, series = found.detail["resistance"], readout.r1 + readout.r14
        lowest = design.pulse.read_current * np.minimum(ohms - series, series if readout.buffers else np.inf)
        gaps = np.minimum(min(*highs, top, board) - found.detail["amplifier"], lowest - max(*lows, bottom, -board))
        finding = self.whole("headroom", float(gaps.min()), "V", advice.headroom(design), at_least=True)
        if finding.passed and (past := overdrive(design, found.peak_voltage)) > 0:
            overdriven = self.whole("headroom", -past, "V", advice.OVERDRIVEN, at_least=True)
            return self.at(overdriven, found.detail["device_voltage"])
        return self.at(finding, gaps.max() - gaps)

    def transistor(self, found: BetaMap) -> list[Finding]:
        """One that is off has the whole of its line's voltage on one end."""
        if not (access := self.design.transistor):
            return []
        line = found.peak_voltage
        gate = max(abs(word - end) for word in (access.selected, access.idle) for end in (0, line, access.body))
        peaks = {"gate_voltage": gate, "drain_voltage": max(line, abs(line - access.body), abs(access.body))}
        return [self.whole(name, volts, "V") for name, volts in peaks.items()]


def limit_of(design: Design, name: str) -> float:
    """A transistor has its own ratings, or else is taken to bear the supply."""
    limit: float | None = getattr(design.limits, name)
    if limit is None and design.transistor and name in RATINGS:
        return design.transistor.rating(RATINGS[name]) or design.limits.supply
    assert limit is not None
    return limit


def disturbance(design: Design, patterns: Patterns, tested: BetaMap, bench: Testbench) -> Finding:
    """How far a victim's resistance depends on its neighbours, or a cell's on its read, in units of β."""
    shift = np.zeros_like(patterns.currents)
    if patterns.victims.any():
        quiet, busy = ([patterns.names.index(name) for name in names] for names in zip(*PAIRS, strict=True))
        ohms = tested.detail["resistance"][quiet + busy]
        # No two writes are alike, which is not the neighbours' doing.
        if design.variation.cycle or not design.program.is_plain:
            ohms = bench.run(
                design.changed(nominal(design) | ideal_parts(design, "program")), patterns.currents[quiet + busy]
            ).detail["resistance"]
        shift[busy] = (ohms[len(quiet) :] - ohms[: len(quiet)]) * patterns.victims / design.readout.kappa
    judge = Findings(design, patterns.currents, patterns.names)
    if np.abs(patterns.read_shift).max() > np.abs(shift).max():
        return judge.cells("disturbance", patterns.read_shift, "", advice.BY_CAUSE["reading"])
    return judge.cells("disturbance", shift, "", advice.sneak_paths(design))
