"""Mapping functions: a stimulus in, write currents out."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from circuits.arrays.subarrays import Floats, Subarrays
from circuits.closed_form import eq13_applies, switching_current
from spicesim.design import Design
from spicesim.engines import curve, native
from spicesim.engines.dynamics import has_real_readout
from spicesim.engines.ideal import ideal_parts
from spicesim.engines.parts import resistances
from spicesim.engines.run import EngineRun
from spicesim.engines.spice import CELLS_PER_DECK, simulate
from spicesim.errors import InputError

Mapping = Callable[[NDArray[Any]], Floats]

TAIL = 1 / (1 + np.exp(4))
"""The steep part of the curve leaves this share of β's swing at each end."""


def default_mapping(design: Design, scale: Literal["level", "share"]) -> Mapping:
    """A "level" O becomes ξ·O (Eq. 21). A "share", from 0 to 1, is spread over the steep part of the curve.

    Either way β rises with the stimulus: where a pulse lowers β, a level counts down from full scale instead.
    """
    if scale == "share":
        return _by_share(design)
    gain, full = design.pulse.gain, design.pulse.full_current / design.pulse.gain
    if not eq13_applies(design) and _measured_curve(design)[2] < 0:
        return lambda stimulus: gain * np.maximum(full - np.asarray(stimulus, dtype=float), 0)
    return lambda stimulus: gain * np.asarray(stimulus, dtype=float)


def steep_currents(design: Design) -> tuple[float, float]:
    """The currents at which a nominal cell's β has made 1.8% and 98.2% of its swing."""
    start, end = _by_share(design)(np.array([0.0, 1.0])).tolist()
    return start, end


def _by_share(design: Design) -> Mapping:
    """The currents that give any device the β of the paper's, whose curve is the logistic function of Eq. 13."""
    if eq13_applies(design):
        low, _, high = resistances(design.device)
        targets = low + (high - low) * np.array([TAIL, 1 - TAIL])
        start, end = switching_current(targets, design.pulse.width, design.device).tolist()
        return lambda share: start + (end - start) * np.asarray(share, dtype=float)
    made, currents, sign = _measured_curve(design)
    return lambda share: np.interp(1 / (1 + np.exp(sign * (4 - 8 * np.asarray(share, dtype=float)))), made, currents)


def _measured_curve(design: Design) -> tuple[Floats, Floats, float]:
    """The share of its swing that β has made at some currents up to full scale; those currents; and its direction."""
    run = EngineRun(
        design.changed({"array.rows": 1, "array.columns": 1, **ideal_parts(design, "program")}), jobs=1, audit=False
    )
    compiled = (has_real_readout(design) or curve.unsuited(design)) and not native.unsuited(design)
    currents, beta = np.empty(0), np.empty(0)
    ends = np.array([0, design.pulse.full_current])
    for zoom in range(6):  # Each pass zooms in on what the last one found.
        probes = np.linspace(ends[0], ends[1], CELLS_PER_DECK)
        cells = Subarrays(probes[:, None, None])
        found = (native.solve(run, cells) if compiled else simulate(run, cells, 3, "mapping")).beta.ravel()
        order = np.argsort(np.abs(currents := np.append(currents, probes)))
        currents, beta = currents[order], np.append(beta, found)[order]
        if abs(beta[-1] - beta[0]) < 1e-3:
            raise InputError(
                f"a full-scale pulse ({currents[-1]:g} A for {design.pulse.width:g} s) moves β by less than 0.001; "
                "change the sign or size of pulse.gain, or let `spicesim size` find the pulse"
            )
        share = np.maximum.accumulate((beta - beta[0]) / (beta[-1] - beta[0]))
        ends = currents[np.searchsorted(share, [TAIL, 1 - TAIL]) - np.array([1, 0])]
        if zoom and np.ptp(ends) > np.ptp(probes) / 4:
            break
    return share, currents, float(np.sign(beta[-1] - beta[0]))
