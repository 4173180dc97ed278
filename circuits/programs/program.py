"""A controller chooses the pulses. It sees an array only as one on the board would: through writes and reads."""

from collections.abc import Callable
from typing import Annotated, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from circuits.arrays.subarrays import Floats
from circuits.quantities import AnyCase, Parameters, Positive, Whole

Mask = NDArray[np.bool_]

RESET_PULSES = 8


class Program(Parameters):
    """How each tile is written."""

    method: Annotated[Literal["single", "calibrated", "verify"], AnyCase] = Field(
        "single",
        description="One pulse; one pulse, corrected by a measurement of each cell; or pulses and reads in a loop.",
    )
    tolerance: Positive = Field(
        0.003, description="The loop leaves a cell alone once it reads this near to its β. A reset allows a third."
    )
    pulses: Annotated[Whole, Field(ge=1, le=1000)] = Field(40, description="The most that the loop gives one cell.")
    reset: bool = Field(
        False, description="Devices keep their states from tile to tile, and pulses reset them. Otherwise that is free."
    )

    def for_reset(self) -> "Program":
        """A reset's error is added to that of the write, so it is held to less. It gives up sooner."""
        return self.model_copy(update={"tolerance": self.tolerance / 3, "pulses": min(self.pulses, RESET_PULSES)})

    @property
    def is_plain(self) -> bool:
        """Each cell gets the one pulse that is asked for, and no other."""
        return self.method == "single" and not self.reset


class Board(Protocol):
    """One tile of an array. Its devices keep their states from call to call."""

    def write(self, currents: ArrayLike, rows: ArrayLike | None = None) -> None:
        """One pulse for each cell, in amperes, through the DAC.

        A row whose currents are all zero takes no time, unless a mask of `rows` is true for it.
        """

    def read(self, rows: ArrayLike | None = None) -> Floats:
        """β through the readout, its noise and the ADC. Where a mask of `rows` is false, the last reading stands."""


Controller = Callable[[Board, Floats], None]
"""Takes a board, and the β that each of its cells should reach. That is NaN for a cell outside the image."""
