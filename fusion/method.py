"""What every fusion method takes and returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

Link = Callable[[Array], Array]
"""Stimuli of shape (sources, h, w) in, β of the same shape out. A method calls it at most once."""

Stimulus = Callable[[Array], Array]
"""One source's luma (float32, 0 to 255) in, a non-negative activity map of the same shape out."""


class FusionError(ValueError):
    """The sources or the options do not suit the method."""


@dataclass(frozen=True)
class Job:
    """One fusion.

    `sources` share one shape, (h, w) or (h, w, 3) in RGB order, and one dtype; the sequence may read
    each frame from disk when it is indexed. `white` is the value of full brightness. `options` is the
    method's own options object, and `stimulus` replaces the method's activity measure. `threads` is the
    most that it should run at once.
    """

    sources: Sequence[Array]
    white: float
    link: Link | None = None
    options: Any = None
    stimulus: Stimulus | None = None
    threads: int = 1

    def beta(self, stimuli: Array) -> Array:
        """What the `link` gives for the stimuli, as float32."""
        if self.link is None:
            raise FusionError("this method needs a link, which turns its stimuli into β")
        return np.asarray(self.link(stimuli), np.float32)


@dataclass(frozen=True)
class Fused:
    """The image, in the sources' shape and dtype, and the winning source of each neuron, if there is one."""

    image: Array
    decision: Array | None = None
