"""A part of a circuit as data. Its SPICE text and its compiled kernel are both made from this."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from circuits.netlist.expressions import Term, apply, ordered, parameter, term, voltage
from circuits.netlist.origin import Line

RUNNING = apply(">", Term("time"), 0)
"""False while the operating point is found."""

SPEED = "speed__"
"""The parameter that multiplies the rate of every state of a device, for variation from write to write."""

ROOM = 27.0
"""SPICE's usual temperature, °C."""

_RESERVED = frozenset(
    "time temper hertz m mult sqr sqrt sin cos exp ln arctan abs pow pwr max min int log log10 sinh cosh tanh sgn "  # noqa: SIM905
    "agauss gauss unif aunif limit ceil floor asin acos atan asinh acosh atanh tan nint vec var defined params".split()
)

Field = str | Term | tuple[str, Term]
Rewrite = Callable[[Sequence[Term]], list[Term]]


def parameter_name(name: str) -> str:
    """That of a file's parameter in a part, where it must not be a word of ngspice's or of ours."""
    return name + "_" * (name in _RESERVED or name.startswith("k__") or name == SPEED)


@dataclass(frozen=True, eq=False)
class Element:
    """An element of plain ngspice. `kind` is its letter, "bv" or "bi" for a behavioural source, or "model".

    `nodes` carry current, which flows from the first through the element. `senses` are the probes that control a linear
    source or a switch. A field is a keyword, a term, or a (keyword, constant) pair. `line` is where a file defines it.
    """

    kind: str
    name: str
    nodes: tuple[str, ...]
    fields: tuple[Field, ...]
    senses: tuple[Term, ...] = ()
    line: Line | None = None

    @property
    def label(self) -> str:
        return self.kind[0] + self.name

    @property
    def terms(self) -> list[Term]:
        return [x for x in (*self.senses, *self.fields) if isinstance(x, Term)]

    @property
    def settings(self) -> dict[str, Term]:
        return dict(x for x in self.fields if isinstance(x, tuple))

    @property
    def forced_current(self) -> Term | None:
        """The amperes through a resistor or a current source."""
        if self.kind == "r":
            return voltage(*self.nodes) / self.terms[0]
        return math.prod(self.terms, start=term(1)) if self.kind in ("bi", "i", "g", "f") else None

    @property
    def forced_voltage(self) -> Term | None:
        """The volts across a voltage source."""
        return math.prod(self.terms, start=term(1)) if self.kind in ("bv", "v", "e", "h") else None

    def probes(self, kind: str) -> list[str]:
        """The nodes ("v") or elements ("i") that it depends on."""
        return [name for x in ordered(self.terms) if x.kind == kind for name in x.names]

    def rewritten(self, rewrite: Rewrite) -> "Element":
        """With other expressions. A linear source whose control changes becomes a behavioural one."""
        if (new := rewrite(self.terms)) == self.terms:
            return self
        if self.kind in ("e", "f", "g", "h"):
            return replace(self, kind="bv" if self.kind in "eh" else "bi", fields=(new[0] * new[1],), senses=())
        count, rest = len(self.senses), iter(new[len(self.senses) :])
        fields = tuple(next(rest) if isinstance(x, Term) else x for x in self.fields)
        return replace(self, senses=tuple(new[:count]), fields=fields)


def element(kind: str, name: str, nodes: str, *fields: Field | float, senses: Iterable[Term] = ()) -> Element:
    """One written in Python, as in `element("r", "1", "v2 v3", 100)`."""
    values = tuple(term(x) if isinstance(x, int | float) else x for x in fields)
    return Element(kind, name, tuple(nodes.split()), values, tuple(senses))


def joined(links: Iterable[Sequence[str]], start: Iterable[str]) -> set[str]:
    """The nodes that can be reached from `start`, where each of `links` joins some. A path ends at ground."""
    neighbours: dict[str, set[str]] = defaultdict(set)
    for nodes in links:
        for node in nodes:
            neighbours[node].update(nodes)
    found = set(waiting := list(start))
    while waiting:
        new = neighbours[waiting.pop()] - found
        found |= new
        waiting += new - {"0"}
    return found


@dataclass(frozen=True, eq=False)
class State:
    """A quantity that begins at `start` and changes at `rate`, per second. Expressions read it as its node's voltage.

    It stops at `low` and `high`. `scale` is the size of a large change, against which errors are measured.
    `ends` are values at which it is at the ends of its range, if those are known. If it is the model's own variable
    rescaled, `original` gives that variable from the node's voltage. A `runaway` may hit its stops at full speed.
    `line` is where a file gives its rate.
    """

    rate: Term
    start: Term
    low: float = -math.inf
    high: float = math.inf
    scale: float = 1.0
    ends: tuple[float, float] | None = None
    original: Term | None = None
    runaway: bool = False
    line: Line | None = None


@dataclass(frozen=True, eq=False)
class Part:
    """`parameters` are those that an instance may set, with their nominal values. A device has two `ports`.

    `starts` holds initial voltages of nodes. If `at_rest`, a run begins from an operating point; otherwise it begins
    from `starts` and the `states` alone. `notes` tell the user of any change that was made to their model.
    `temperature` is the °C that its expressions were worked out for, and that its deck must run at.
    If it is from a file, `statements` are those that it was made from, and `written` has the file's name for each node.
    """

    title: str
    ports: tuple[str, ...]
    elements: tuple[Element, ...]
    states: Mapping[str, State] = field(default_factory=dict)
    parameters: Mapping[str, float] = field(default_factory=dict)
    starts: Mapping[str, Term] = field(default_factory=dict)
    at_rest: bool = False
    notes: tuple[str, ...] = ()
    temperature: float = ROOM
    statements: frozenset[str] = frozenset()
    written: Mapping[str, str] = field(default_factory=dict)

    def rewritten(self, rewrite: Rewrite) -> "Part":
        """With other expressions in its elements and its states' rates."""
        states = {node: replace(state, rate=rewrite([state.rate])[0]) for node, state in self.states.items()}
        return replace(self, elements=tuple(x.rewritten(rewrite) for x in self.elements), states=states)

    def with_speed_port(self) -> "Part":
        """With a last port, whose voltage multiplies the rate of every state."""
        states = {node: replace(x, rate=voltage(SPEED) * x.rate) for node, x in self.states.items()}
        return replace(self, states=states, ports=(*self.ports, SPEED))

    def with_speed(self) -> "Part":
        """With the parameter `SPEED`."""
        states = {node: replace(x, rate=parameter(SPEED, 1.0) * x.rate) for node, x in self.states.items()}
        return replace(self, states=states, parameters={**self.parameters, SPEED: 1.0})
