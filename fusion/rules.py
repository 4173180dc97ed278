"""Rules that merge one band of every source, (sources, h, w), into one band, (h, w)."""

from collections.abc import Callable

import cv2
import numpy as np

from fusion.method import Array

Rule = Callable[[Array], Array]


def mean(bands: Array) -> Array:
    return bands.mean(axis=0)


def maximum(bands: Array) -> Array:
    return bands.max(axis=0)


def leader(values: Array) -> tuple[Array, Array]:
    """The argmax and the max over the first axis; NumPy's own argmax is ten times slower along that one."""
    index, best = np.zeros(values.shape[1:], np.min_scalar_type(len(values))), values[0].copy()
    for k in range(1, len(values)):
        np.maximum(index, (values[k] > best) * index.dtype.type(k), out=index)
        np.maximum(best, values[k], out=best)
    return index, best


def take(bands: Array, choice: Array) -> Array:
    """At each pixel, the source whose index is in `choice`."""
    merged = bands[0].copy()
    for index in range(1, len(bands)):
        cv2.copyTo(bands[index], (choice == index).view(np.uint8), merged)
    return merged


def best(bands: Array, *scores: Array) -> Array:
    """The source with the highest first score; later scores break ties.

    Sources that tie in all of them are averaged, so the order of the sources does not matter.
    """
    leading = scores[0] == scores[0].max(axis=0)
    for score in scores[1:]:
        # The scores that break ties are never negative, so this keeps those already beaten behind.
        contest = score * leading
        leading &= contest == contest.max(axis=0)
    weights = leading.astype(np.float32)
    return (bands * weights).sum(axis=0) / weights.sum(axis=0)


def measured(bands: Array, measure: Callable[[Array], Array]) -> Array:
    """`measure` of each source's band, stacked."""
    return np.stack([measure(band) for band in bands])


def normalised(activity: Array) -> Array:
    """Activity over its largest value in any source, so that the sources stay comparable."""
    return activity / (activity.max() or np.float32(1))


def largest(measure: Callable[[Array], Array]) -> Rule:
    """The rule that takes the source with the largest `measure`."""
    return lambda bands: best(bands, measured(bands, measure))


def most_pulses(measure: Callable[[Array], Array], network: Callable[[Array], Array]) -> Rule:
    """The rule that feeds `measure` to one `network` a source, and takes the one that fires most."""

    def rule(bands: Array) -> Array:
        stimuli = normalised(measured(bands, measure))
        return best(bands, measured(stimuli, network), stimuli)

    return rule
