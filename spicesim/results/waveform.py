"""The waveforms of one cell."""

from dataclasses import dataclass, field

from circuits.arrays.subarrays import Floats
from spicesim.results.display import Result


@dataclass(frozen=True)
class CellWaveforms(Result):
    """Arrays over `time`, in SI units. `beta` and `memristance` are 0/0 without current, and NaN there."""

    time: Floats
    current: Floats
    beta: Floats
    memristance: Floats
    v1: Floats
    v2: Floats
    v3: Floats
    deck: str = field(repr=False)
