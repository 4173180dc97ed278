"""How far each grid key, or each source of variation, moves β error, yield and fusion quality."""

import warnings
from collections.abc import Iterator

import numpy as np

from circuits.arrays.subarrays import Floats
from spicesim.studies.sweep.table import Trials
from spicesim.studies.sweep.trial import Task, TrialOutcome, built

STRATA = 16
NOMINAL = "nominal", 0, 0

Influence = dict[str, dict[str, float]]
"""For each parameter, its effect on each measure."""


def influence(table: Trials) -> Influence:
    """Of the axes; or, in a Monte Carlo of one point, of the sources. The largest effect on β error comes first."""
    measures = ["beta_error", "yield", *(["q_abf"] if "q_abf" in table.values else [])]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A mean over failed simulations alone is NaN.
        effects = dict((_of_sources if _plain(table) else _of_axes)(table, measures))

    def size(name: str) -> list[float]:
        return np.nan_to_num(np.abs(list(effects[name].values()))).tolist()

    return {name: effects[name] for name in sorted(effects, key=size, reverse=True)}


def source_tasks(table: Trials, engine: str) -> Iterator[Task]:
    """The design with no variation, and some trials again with each source alone.

    Each source has a random stream of its own, so it draws what it drew in the trial.
    """
    if not _plain(table):
        return
    design = table.grid.designs[0]
    off = {f"variation.{name}": 0 for name in design.variation.sources}
    yield Task(NOMINAL, design.changed(off), engine)
    for name in off if len(off) > 1 else ():
        alone = design.changed({key: 0 for key in off if key != name})
        for trial in _strata(table):
            yield Task((name, 0, trial), built(alone, trial), engine)


def _plain(table: Trials) -> bool:
    return len(table.varies) == 1 and bool(table.varies[0]) and not table.failed.all()


def _strata(table: Trials) -> dict[int, int]:
    """Trials, and the number that each stands for.

    They are the middles of bands of rank by β error. The bands narrow towards the worst trial, so that a rare
    and large error, such as a stuck cell's, is neither missed nor given more than its weight.
    """
    simulated = np.flatnonzero(~table.failed[0])
    ranked = simulated[np.argsort(-table.values["beta_error"][0, simulated], kind="stable")]
    narrow = 2 ** np.arange((len(ranked) // STRATA).bit_length())
    edges = np.union1d(np.linspace(0, len(ranked), STRATA + 1).round(), narrow).astype(int)
    return {int(band[len(band) // 2]): len(band) for band in np.split(ranked, edges[1:-1])}


def _measured(table: Trials, measure: str) -> Floats:
    return table.passed.astype(float) if measure == "yield" else table.values[measure]


def _of_axes(table: Trials, measures: list[str]) -> Iterator[tuple[str, dict[str, float]]]:
    """The spread of a measure's mean along the axis, averaged over the other axes."""
    means = {name: np.nanmean(_measured(table, name), axis=1).reshape(table.grid.shape) for name in measures}
    for axis, (key, labels) in enumerate(table.grid.axes.items()):
        if len(labels) > 1:
            yield key, {name: float(np.nanmean(np.nanmax(x, axis) - np.nanmin(x, axis))) for name, x in means.items()}


def _of_sources(table: Trials, measures: list[str]) -> Iterator[tuple[str, dict[str, float]]]:
    """A measure's mean with this source alone, less its value with none."""

    def value(outcome: TrialOutcome, measure: str) -> float:
        if measure == "yield":
            return float(not (outcome.get("error") or outcome["exceeded"]))
        return outcome.get("values", {}).get(measure, np.nan)

    def mean(source: str, measure: str) -> float:
        if len(sources) == 1:
            return float(np.nanmean(_measured(table, measure)))
        found = np.array([value(table.others[source, 0, trial], measure) for trial in strata])
        weights = np.array(list(strata.values())) * ~np.isnan(found)
        return float(np.nansum(found * weights) / weights.sum())

    sources, strata = [f"variation.{name}" for name in table.grid.designs[0].variation.sources], _strata(table)
    for source in sources:
        yield source, {name: mean(source, name) - value(table.others[NOMINAL], name) for name in measures}
