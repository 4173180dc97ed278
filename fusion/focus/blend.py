"""The image, from the winners. Detail changes source abruptly; brightness and colour change gradually.

    F = Σ_k w_k·I_k + Σ_k (v_k − w_k)·blur(I_k)

with narrow weights w and wide weights v. Defocus spreads an object's colour past its outline, so the sources
differ there even at low frequencies, and one narrow mask would draw a line. Away from a boundary w = v = 1,
and the winner's pixels are copied as they are.
"""

from functools import partial

import cv2
import numpy as np

from fusion.filters import enlarge, gaussian, guided_filter, shrink
from fusion.focus.grid import Tile, on_grid, tiles, with_margin
from fusion.method import Array, Job
from fusion.rules import take
from fusion.threads import each

NARROW, BASE = 1.0, 1.4
"""σ, in neurons, of the narrow weights' window and of blur(I)."""
EDGE_VARIANCE = 50.0
VOTE_FLOOR = 0.4
"""Across a boundary, a source's narrow weight is multiplied by this plus its vote."""
NEGLIGIBLE = 2e-3
# Small, so that many tiles lie clear of every boundary.
_TILE = 192


def weights(winner: Array, votes: Array, lumas: Array, seam: float, threads: int) -> tuple[Array, Array]:
    """w and v, each (sources, rows, columns) and summing to 1. Both follow the edges of the hard composite."""
    guide = take(lumas, winner)

    def softened(window: float, say: Array | None) -> Array:
        smooth = guided_filter(guide, partial(gaussian, sigma=window), EDGE_VARIANCE)
        result = np.empty_like(votes)
        # The filter is linear and the masks sum to 1, so the first needs no filtering of its own.
        for k in range(1, len(votes)):
            result[k] = smooth((winner == k).astype(np.float32))
        result[0] = 1 - result[1:].sum(axis=0)
        result -= NEGLIGIBLE
        np.maximum(result, 0, out=result)
        if say is not None:
            result *= VOTE_FLOOR + say
        return np.divide(result, result.sum(axis=0), out=result)

    narrow, wide = each(lambda task: softened(*task), [(NARROW, votes), (seam, None)], threads)
    return narrow, wide


def blend(job: Job, narrow: Array, wide: Array, cell: int) -> Array:
    """Two sources are in memory at a time. A tile is held as floats only while it waits for a later one."""
    count = len(job.sources)
    sums: dict[int, Array] = {}
    low, high = 0.0, job.white

    def work(number: int) -> None:
        tile, needed = parts[number], needs[number]
        if not (present := [k for k in needed if k in sources]):
            return
        if len(needed) == 1:
            image[tile] = sources[needed[0]][tile]
            return
        total, origin = sums.pop(number, None), None
        if len(present) == len(needed):
            # Σw = Σv = 1, so one term in the difference of a pair does the work of two.
            origin = sources[present.pop(0)]
        for k in present:
            term = _term(sources[k], origin, narrow[k], wide[k], cell, tile)
            total = term if total is None else np.add(total, term, out=total)
        assert total is not None
        if present[-1] != needed[-1]:
            sums[number] = total
        else:
            rounded = total if image.dtype.kind == "f" else np.rint(total, out=total)
            image[tile] = np.clip(rounded, low, high, out=rounded)

    for first in range(0, count, 2):
        sources = {k: job.sources[k] for k in range(first, min(first + 2, count))}
        if not first:
            image, parts = np.empty(sources[0].shape, sources[0].dtype), tiles(sources[0].shape, cell, _TILE)
            used = (narrow > 0) | (wide > 0)
            places = (with_margin(on_grid(tile, cell), 1)[0] for tile in parts)
            needs = [np.flatnonzero(used[:, down, across].any(axis=(1, 2))).tolist() for down, across in places]
        if image.dtype != np.uint8 or high < 255:  # Or else the range is already all that a pixel can hold.
            low = min(low, *(float(source.min()) for source in sources.values()))
            high = max(high, *(float(source.max()) for source in sources.values()))
        each(work, range(len(parts)), job.threads)
        sources.clear()
    return image


def _term(source: Array, origin: Array | None, narrow: Array, wide: Array, cell: int, tile: Tile) -> Array:
    """O + w·D + (v − w)·blur(D) on one tile, as float32, where D = source − O. The blur is made on the grid."""
    around, (down, across) = with_margin(on_grid(tile, cell), 1)
    reach, middle = with_margin(around, int(np.ceil(2.5 * BASE)))
    nearby = tuple(slice(part.start * cell, part.stop * cell) for part in reach)
    pixels, small = source[tile].astype(np.float32), shrink(source[nearby], cell).astype(np.float32)
    if origin is not None:
        start = origin[tile].astype(np.float32)
        pixels -= start
        small -= shrink(origin[nearby], cell)
    weight, excess = enlarge(narrow[around], cell), wide[around] - narrow[around]
    if source.ndim == 3:
        weight, excess = (cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB) for plane in (weight, excess))
    top, left = down.start * cell, across.start * cell
    crop = slice(top, top + pixels.shape[0]), slice(left, left + pixels.shape[1])
    pixels *= weight[crop]
    pixels += enlarge(excess * gaussian(small, BASE)[middle], cell)[crop]
    return pixels if origin is None else np.add(pixels, start, out=pixels)
