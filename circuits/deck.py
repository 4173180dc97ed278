"""A transient run for ngspice, and the settings with which to try it. Workers import this, so it imports little."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

BASE_STEPS = 16

Points = Sequence[tuple[float, float]]


class Source(NamedTuple):
    """A voltage or current source that follows straight lines through (seconds, value) `points`."""

    name: str
    nodes: str
    points: Points

    def corners(self, separator: str = " ") -> str:
        pairs = [f"{_printed(time)} {_printed(value)}" for time, value in self.points]
        return separator.join("  ".join(pairs[n : n + 8]) for n in range(0, len(pairs), 8))


@lru_cache(256)  # Most numbers recur in every column, and printing them is most of the work.
def _printed(number: float) -> str:
    return repr(float(number))


@dataclass(frozen=True)
class Deck:
    """Runs `circuit` and its `sources` to `stop` seconds, in steps of at most `step`, and saves `vectors`.

    `options` are ngspice's settings, to be tried in turn until one converges. If `at_rest`, the run begins from an
    operating point. A run that takes more than `most_steps` has stalled.
    """

    circuit: str
    vectors: tuple[str, ...]
    stop: float
    step: float
    sources: Sequence[Source] = ()
    options: tuple[str, ...] = ("noinit noacct",)
    at_rest: bool = False
    most_steps: int = 10**9

    def text(self, attempt: int = 0, more: Iterable[str] = ()) -> str:
        """With one of the `options`, and `more` statements before its end."""
        continuation = "\n+ "
        lines = [
            self.circuit,
            "",
            *(f"{source.name} {source.nodes} pwl({source.corners(continuation)})" for source in self.sources),
            "",
            *(".save " + " ".join(self.vectors[n : n + 8]) for n in range(0, len(self.vectors), 8)),
            f".options {self.options[attempt]}",
            f".tran {max(self.step, self.stop / 1e5)!r} {self.stop!r} 0 {self.step!r}{'' if self.at_rest else ' uic'}",
            *more,
        ]
        return "\n".join([*lines, ".end\n"])


def transient_deck(
    title: str,
    lines: Iterable[str],
    sources: Sequence[Source],
    vectors: Sequence[str],
    *,
    stop: float,
    span: float,
    shortest: float,
    refinement: int,
    at_rest: bool,
    stiff: bool = False,
    adaptive: bool = False,
    settled: bool = False,
    noise: tuple[float, float] = (0.0, 0.0),
) -> Deck:
    """A deck that takes at least 16·2^`refinement` steps in each `span` of seconds, with tolerances to match.

    `shortest` is the shortest edge of any source. The trapezoidal rule rings on poles far faster than the
    step, so a `stiff` circuit is integrated by Gear's method. If `adaptive`, the span is too long for the
    pulses in it, and ngspice's own control of the error is tightened to do the work. `noise` is the amperes and volts
    of rounding error that Newton's method must put up with. If the readout is known to be `settled` by each sample,
    a refinement spends no more steps on its poles.
    """
    step = span / (BASE_STEPS * 2**refinement)
    # A step's error goes with reltol·trtol. Newton's method sees reltol alone, and stalls on rounding below 1e-6.
    error = 7e-4 / 4 ** min(refinement + 4 * adaptive, 12)
    # The least charge is 0.1 V on the 1 pF of a pole. It is raised to be stricter with the states alone, on their 1 F.
    least_charge = 1e-13 * 4 ** max(4 * adaptive, min(refinement + 1, 6) * settled)
    common = f"noinit noacct itl4=100 chgtol={least_charge:.3g} minbreak={shortest * 1e-6:.3g}"

    def options(reltol: float, gear: bool, slack: float) -> str:
        abstol, vntol = max(noise[0], 1e-12) * slack, max(noise[1], 1e-6) * slack**0.25
        tolerances = f"reltol={reltol:.3g} trtol={error / reltol:.3g} abstol={abstol:.3g} vntol={vntol:.3g}"
        return f"{common} {tolerances}" + " method=gear" * gear

    # Each later attempt asks less of Newton's method. A result is audited whichever of them gave it.
    # Where switches differ by twelve decades, rounding can stall one order of pivots, so two orders alternate.
    controlled = (
        options(max(error / 7, 1e-6), stiff, 1),
        options(max(error / 7, 1e-5), True, 100) + " pivrel=0.1",
        options(1e-3, True, 1e4),
    )
    # In these, only the step's limit holds the error down. The last steps over the kinks in a vendor's op-amp.
    uncontrolled = f"{common} method=gear pivrel=0.1", f"{common} trtol=100 abstol=1e-6 vntol=1e-3 method=gear"
    attempts = controlled if adaptive else controlled + uncontrolled  # An adaptive deck's limit exceeds its writes.
    corners = len({time for source in sources for time, _ in source.points})
    most_steps = int(20 * stop / step + 2000 * 2 ** (refinement / 2) * (corners + 5))
    circuit = "\n".join([f"* spicesim: {title}", "", *lines])
    return Deck(circuit, tuple(vectors), stop, step, sources, attempts, at_rest, most_steps)
