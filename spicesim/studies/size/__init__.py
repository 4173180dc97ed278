"""From a supply and a device to a design that passes `check`."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from circuits.quantities import engineering, nearest
from spicesim.design import Design, given_design, plain_key
from spicesim.engines.run import Progress
from spicesim.errors import InputError, SimulationError
from spicesim.results.check import Check
from spicesim.results.size import Confirmation, Sizing
from spicesim.studies.check import check
from spicesim.studies.check.testbench import Testbench, needed_accuracy
from spicesim.studies.size.board import SIZED, Draft, Impossible, starting_board, stated
from spicesim.studies.size.confirm import confirm
from spicesim.studies.size.constraints import FEWEST_ROWS, GOOD_SWING, TOLERANCES
from spicesim.studies.size.largest import engine_for, largest_array, trial
from spicesim.studies.size.parts import bill_of_materials
from spicesim.studies.size.readout import trimmed, tuned
from spicesim.studies.size.search import DraftSearch

MOST_CONFIRMATIONS = 4
"""Designs that pass their trial, but that ngspice cannot simulate or does not bear out, before the search gives up."""


@dataclass(frozen=True)
class Candidate:
    """Unless `whole`, the `check` is that of fewer rows, which already fail."""

    board: Draft
    check: Check
    whole: bool = True

    @property
    def swing(self) -> float:
        return self.check.finding("swing").value

    @property
    def miss(self) -> tuple[bool, int, float]:
        """Least for the nearest: by its rows, by how many limits it fails on, and by its worst failure."""
        return (
            not self.whole,
            len(self.check.failures),
            max((finding.excess for finding in self.check.failures), default=0.0),
        )


def size(
    supply: float,
    design: Design | None = None,
    *,
    keep: Iterable[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Sizing:
    """The pulse, mapping gain, read and readout resistors with which the design passes `check` on ±`supply` volts.

    Parts that `design` does not name are those of `bench`. Keys in `keep`, such as "pulse.width", stay as they are.
    """
    design = given_design(design)
    if isinstance(supply, bool) or not isinstance(supply, int | float) or not 0 < supply < math.inf:
        raise InputError(f"the supply must be a positive number of volts, not {supply!r}")
    kept = frozenset(plain_key(key) for key in ([keep] if isinstance(keep, str) else keep))
    known = [f"{name}.{key}" for name, section in design for key, _ in section]
    for key in kept:
        if ".".join(key.split(".")[:2]) not in known:
            raise InputError(f"cannot keep {key}; {nearest(key, known)}")
    if "limits.supply" in kept and design.limits.supply != supply:
        raise InputError(f"limits.supply is set to {design.limits.supply:g} V, but the supply is {supply:g} V")

    board, borrowed = starting_board(design, supply, kept)
    notes = [f"what the design leaves out is as in `bench`: {', '.join(borrowed)}"] if borrowed else []
    try:
        best, verdict, confirmed = _confirmed(board, jobs, progress)
    except Impossible as error:
        return Sizing(None, limit=error.limit, reason=str(error), notes=tuple(notes))

    found, array = best.design, best.design.array
    try:
        # A loop's range is chosen for its number of cells, so it says nothing of another size.
        largest = largest_array(best, jobs) if found.program.method == "single" else None
    except SimulationError as error:  # Another size's failure takes nothing from this one.
        largest = None
        notes.append(f"the largest array was not found: {error.discard()}")
    chosen = {key: found.value(key) for key in SIZED if key in stated(found)}
    if failures := verdict.failures:
        first = max(failures, key=lambda finding: finding.excess)
        figures = f"{first.shown(first.value)} at best, against {first.shown(first.limit)}"
        reason = f"the {first.label} is {figures}. {first.advice}"
        return Sizing(None, verdict, largest, chosen, limit=first.name, reason=reason, notes=tuple(notes))

    if array.rows != design.array.rows:
        notes.append(f"{design.array.rows} rows do not meet the limits, so the design has {array.rows}")
    if np.subtract(*(verdict.expected[verdict.patterns.index(name), 0, 0] for name in ("full", "zero"))) < 0:
        notes.append("this device starts high, so a stronger pulse gives a lower β; `fuse` allows for that")
    if replaced := [key for key in SIZED if key in stated(design) and design.value(key) != found.value(key)]:
        notes.append(f"the design's own {', '.join(replaced)} gave way; --set keeps a value")
    parts = bill_of_materials(found, verdict)
    if min(item.tolerance or 1 for item in parts) == min(TOLERANCES):
        notes.append("the tightest resistors that are sold may not be enough, so each readout may need trimming")
    return Sizing(found, verdict, largest, chosen, confirmed, notes=tuple(notes), parts=parts)


def _confirmed(board: Draft, jobs: int | None, progress: Progress | None) -> tuple[Draft, Check, Confirmation | None]:
    """The first candidate whose full check ngspice bears out; or the nearest miss."""
    rail = board.design.divider.rail or math.inf
    if rail < 1 and "readout.r11" not in board.kept:
        reach = f"β is a voltage of up to 1 V, and the divider reaches only {engineering(rail, 'V')}"
        raise Impossible("supply", f"{reach}; raise the supply, or scale β down with --set readout.r11")
    search = DraftSearch(board, Testbench(jobs=jobs, audit=False, tolerance=needed_accuracy(board.design)), progress)
    misses, failures, setbacks = list[Candidate](), list[str](), 0
    for passing in _passing(search, misses, jobs):
        try:
            passing = tuned(passing)
            if (verdict := check(passing.design, engine=engine_for(passing.design), jobs=jobs, budget=False)).passed:
                return passing, verdict, confirm(passing.design, verdict, jobs)
            misses.append(Candidate(passing, verdict))
            # A trial leaves out the readout's lag. If that alone tips the error over, fewer rows may yet pass.
            setbacks += [finding.name for finding in verdict.failures] != ["beta_error"]
        except SimulationError as error:
            failures.append(error.discard())
            setbacks += 1
        if setbacks == MOST_CONFIRMATIONS:
            break
    impossible = [obstacle for obstacle in search.obstacles if isinstance(obstacle, Impossible)][: len(search.drives)]
    if failures or not (misses or impossible):  # A failed simulation shows nothing to be impossible.
        raise SimulationError(f"no design that was found could be simulated: {[*failures, *search.obstacles][0]}")
    if not misses:
        raise Impossible(impossible[0].limit, "; ".join(map(str, impossible)))
    nearest_miss = min(misses, key=lambda candidate: candidate.miss)
    try:
        board = tuned(nearest_miss.board)
        return board, check(board.design, engine=engine_for(board.design), jobs=jobs), None
    except SimulationError as error:
        error.discard()
        return nearest_miss.board, nearest_miss.check, None


def _passing(search: DraftSearch, misses: list[Candidate], jobs: int | None) -> Iterator[Draft]:
    """The boards that pass their trial: those with a good swing, then the others, then those with fewer rows."""

    def tried(board: Draft) -> Candidate | None:
        """What fails with the fewest rows would fail with more, and takes far less time to."""
        try:
            large = board.design.topology.subarray[0] > 2 * FEWEST_ROWS
            if large and not (result := trial(trimmed(board.resized(FEWEST_ROWS)), jobs)).passed:
                return Candidate(board, result, whole=False)
            return Candidate(board, trial(board, jobs))
        except SimulationError as error:
            search.obstacles.append(error.discard())
        except InputError as error:  # As for a pulse that a loop cannot steer.
            search.obstacles.append(str(error))
        return None

    narrow, seen = [], []
    for board in search:
        if board not in seen and (candidate := tried(board)):
            seen.append(board)
            if not candidate.check.passed:
                misses.append(candidate)
            elif candidate.swing > GOOD_SWING:
                yield board
            else:
                narrow.append(candidate)
    yield from (candidate.board for candidate in sorted(narrow, key=lambda candidate: -candidate.swing))

    design, side = search.board.design, search.board.design.array.rows // 2
    nearest_misses = sorted(misses, key=lambda candidate: candidate.miss)[:MOST_CONFIRMATIONS]
    while side >= FEWEST_ROWS and design.topology.wired and search.board.kept.isdisjoint(design.topology.resized(side)):
        for miss in nearest_misses:
            if (smaller := tried(trimmed(miss.board.resized(side)))) and smaller.check.passed:
                yield smaller.board
        side //= 2
