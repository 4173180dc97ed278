"""Subarrays simulated in ngspice, at a given refinement of its time step."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from circuits.arrays.array_deck import ArrayDeck, is_stiff
from circuits.arrays.subarrays import Subarrays
from circuits.arrays.wiring import Detail
from circuits.deck import Deck
from spicesim.design import Design
from spicesim.engines.cost import announce, ngspice_seconds
from spicesim.engines.parts import check_amplifier, drive_of
from spicesim.engines.run import EngineRun, gathered
from spicesim.solvers.ngspice import Waveforms, run_decks, warm_up
from spicesim.solvers.ngspice.readings import read_deck
from spicesim.solvers.simulation import Readings, Rehearsal

CELLS_PER_DECK = 32
"""Larger decks cost ngspice more for each cell."""

WORKER_START = 0.3
"""A job of fewer seconds than this is not worth another worker."""


def subarrays_per_deck(run: EngineRun) -> int:
    """Columns whose amplifiers lag would pay for each other's short steps, so each has a deck of its own."""
    topology = run.design.topology
    cells = 4 if run.design.pulse.coding == "width" else CELLS_PER_DECK  # Every cell pays for each other's edges.
    return (
        1
        if topology.shared_rows or (topology.wired and is_stiff(run.design))
        else max(1, cells // topology.subarray[0])
    )


def frame_deck(design: Design, subarrays: Subarrays, refinement: int, **options: Any) -> ArrayDeck:
    """The deck that writes and reads all of `subarrays`. `options` are those of `array_deck`."""
    check_amplifier(design.amplifier)
    rehearsal = Rehearsal(design, drive_of(design), subarrays)
    rehearsal.single_pulse()
    return rehearsal.plan(refinement, **options)


def simulate(run: EngineRun, subarrays: Subarrays, refinement: int, label: str) -> Readings:
    """The readings of all `subarrays`. The first deck is kept under `label`."""
    batches = simulate_batches(run, subarrays, refinement, label)
    return gathered((read_deck(*batch) for batch in batches), subarrays.currents.shape, run)


def simulate_batches(
    run: EngineRun, subarrays: Subarrays, refinement: int, label: str
) -> Iterator[tuple[ArrayDeck, Waveforms]]:
    design, size = run.design, subarrays_per_deck(run)
    starts = range(0, len(subarrays), size)
    seconds = ngspice_seconds(design, len(subarrays), refinement)
    jobs = min(run.jobs, len(starts)) if seconds > WORKER_START else 1
    announce(design, "ngspice", seconds / jobs)
    run.watch.before(refinement)
    warm_up(jobs)
    detail = Detail.ALL if run.detail else Detail.DEVICES if run.peaks else Detail.DRIVERS
    plans: deque[ArrayDeck] = deque()

    def decks() -> Iterator[Deck]:
        for start in starts:
            batch = subarrays[start : start + size]
            plans.append(frame_deck(design, batch, refinement, detail=detail, settled=run.settled))
            yield plans[-1].deck

    timeout = design.simulation.timeout or 120 + 100 * seconds / len(starts)
    for number, waveforms in enumerate(run_decks(decks(), jobs, timeout)):
        if not number:
            run.decks[label] = plans[0].with_measurements(attempt=waveforms.attempt)
        yield plans.popleft(), waveforms
