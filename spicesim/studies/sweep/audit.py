"""ngspice's audit of a sample of the trials. The sample depends on their results, and never on their order."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spicesim.errors import SimulationError
from spicesim.studies.sweep.grid import described
from spicesim.studies.sweep.table import Trials
from spicesim.studies.sweep.trial import Task, built

AUDIT = "audit"


def audit_tasks(table: Trials, count: int) -> list[Task]:
    """Of the native engine's trials, the one with the largest β error, and others evenly spaced in rank below it.

    The engine is named, so that a failed audit is an error and not a reason to turn to ngspice.
    """
    native = np.flatnonzero(table.wanted & (table.engine == "native"))
    ranked = native[np.argsort(-table.values["beta_error"].flat[native], kind="stable")]
    chosen = ranked[np.linspace(0, len(ranked) - 1, min(count, len(ranked))).round().astype(int)]
    return [
        Task((AUDIT, point, trial), built(table.grid.designs[point], trial), "native", audit=True)
        for point, trial in (divmod(int(index), table.trials) for index in chosen)
    ]


def judge_audits(table: Trials, tasks: list[Task]) -> Iterator[str]:
    """Enter the audits in the table, and yield notes. One mismatch fails the sweep, as does having no audit at all."""
    errors, stand_ins = [], set[Any]()
    for task in tasks:
        outcome, (_, point, trial) = table.others[task.key], task.key
        where = described(table.grid.place(point) | {"trial": trial, "variation.seed": task.design.variation.seed})
        if "error" in outcome:
            errors.append(message := f"the audit at {where} ended thus: {outcome['error']}")
            if "failed its audit" in message or len(errors) == len(tasks):
                raise SimulationError(f"{message}; the sweep cannot be trusted, so try --engine ngspice")
            yield message
            continue
        table.audit[point, trial] = max(worst for worst, *_ in outcome["audits"])
        stand_ins |= {tuple(array) for *_, array in outcome["audits"] if array}
        if (gap := abs(outcome["values"]["beta_error"] - table.values["beta_error"][point, trial])) > 1e-9:
            yield f"at {where}, the audited run's β error is {gap:.1e} from the trial's; do the machines differ?"
    for rows, columns in sorted(stand_ins):
        yield f"the array is too large for ngspice, so a {rows}×{columns} array of the same design stood in for audits"
