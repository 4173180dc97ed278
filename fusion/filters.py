"""Smoothing of float32 maps. Borders are mirrored."""

from collections.abc import Callable

import cv2
import numpy as np

from fusion.method import Array


def shrink(values: Array, factor: int) -> Array:
    """The mean of each square of side `factor`. The last row and column are repeated to fill theirs."""
    if factor == 1:
        return values
    below, right = (-length % factor for length in values.shape[:2])
    if below or right:
        values = cv2.copyMakeBorder(values, 0, below, 0, right, cv2.BORDER_REPLICATE)
    while factor > 2 and factor % 2 == 0:  # OpenCV halves several times faster than it shrinks by anything else.
        values, factor = shrink(values, 2), factor // 2
    return cv2.resize(values, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def enlarge(values: Array, factor: int, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """The inverse of `shrink`, with its padding still on."""
    if factor == 1:
        return values
    return cv2.resize(values, None, fx=factor, fy=factor, interpolation=interpolation)


def gaussian(values: Array, sigma: float) -> Array:
    """A Gaussian blur. A wide one runs on a smaller copy, so that its cost does not grow with σ."""
    if (factor := int(sigma / 2)) > 1:
        blurred = enlarge(gaussian(shrink(values, factor), sigma / factor), factor)
        return blurred[: values.shape[0], : values.shape[1]]
    side = 2 * int(np.ceil(2.5 * sigma)) + 1
    return cv2.GaussianBlur(values, (side, side), sigma)


def guided_filter(guide: Array, mean: Callable[[Array], Array], epsilon: float) -> Callable[[Array], Array]:
    """He, Sun and Tang's filter: in each window of `mean`, the values become a linear function of `guide`.

    Steps in the guide whose variance is well over `epsilon` are kept.
    """
    guide_mean = mean(guide)
    spread = np.maximum(mean(guide * guide) - guide_mean * guide_mean, 0) + np.float32(epsilon)

    def smooth(values: Array) -> Array:
        values_mean = mean(values)
        slope = (mean(guide * values) - guide_mean * values_mean) / spread
        return mean(slope) * guide + mean(values_mean - slope * guide_mean)

    return smooth
