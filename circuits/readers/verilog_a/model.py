"""A model's formulas, between the run of its statements and the finished part."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from circuits.netlist.expressions import Term
from circuits.netlist.origin import Line
from circuits.netlist.part import joined
from circuits.readers.verilog_a.algebra import Algebra, leaves
from circuits.readers.verilog_a.module import TERMINALS, Module


@dataclass(eq=False)
class Entry:
    """`name` is for messages."""

    name: str
    line: Line

    @property
    def terms(self) -> dict[str, Term]:
        return {key: x for key, x in vars(self).items() if isinstance(x, Term)}


E = TypeVar("E", bound=Entry)


@dataclass(eq=False)
class Branch(Entry):
    """Where it is `forced`, the `law` gives its potential, and elsewhere its flow from the first node to the second."""

    nodes: tuple[str, str]
    forced: Term
    law: Term

    def other(self, node: str) -> str:
        return self.nodes[self.nodes[0] == node]


@dataclass(eq=False)
class Kept(Entry):
    """A variable that is read before it is written. It has the value `new` at the end of the step."""

    new: Term
    start: Term


@dataclass(eq=False)
class Integral(Entry):
    """A state: it moves at a `rate`, per second, and may have stops. It may have been written in any way."""

    rate: Term
    start: Term
    low: Term | None = None
    high: Term | None = None


@dataclass(eq=False)
class Derivative(Entry):
    """The derivative in time `of` something."""

    of: Term


@dataclass
class Model:
    """`entries` are keyed by the leaf that stands for each in formulas: for a branch, its current."""

    module: Module
    make: Algebra
    entries: dict[Term, Entry] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def all(self, kind: type[E]) -> dict[Term, E]:
        return {leaf: entry for leaf, entry in self.entries.items() if isinstance(entry, kind)}

    @property
    def terms(self) -> list[Term]:
        return [x for entry in self.entries.values() for x in entry.terms.values()]

    def rewrite(self, change: Callable[[Term], Term]) -> None:
        places = [(entry, key) for entry in self.entries.values() for key in entry.terms]
        for (entry, key), x in zip(places, self.make.rewritten((getattr(*x) for x in places), change), strict=True):
            setattr(entry, key, x)

    def put(self, values: Mapping[Term, Term]) -> None:
        self.rewrite(lambda x: values.get(x, x))

    def user(self, leaf: Term) -> Entry | None:
        """The first whose formulas hold it."""
        return next((x for x in self.entries.values() if leaf in set(leaves(*x.terms.values()))), None)

    def prune(self) -> None:
        """Keep only what can affect the terminals."""
        at, live, seen = touching(self.all(Branch)), set[Term](), {"0"}
        waiting: list[Term | str] = [*TERMINALS]
        while waiting:
            if isinstance(one := waiting.pop(), str):
                waiting += [] if one in seen else at[one]
                seen.add(one)
            elif one.kind == "v":
                waiting += one.names
            elif one in self.entries and one not in live:
                live.add(one)
                entry = self.entries[one]
                waiting += [*leaves(*entry.terms.values()), *(entry.nodes if isinstance(entry, Branch) else ())]
        self.entries = {leaf: entry for leaf, entry in self.entries.items() if leaf in live}

    def at_start(self, x: Term) -> Term:
        """With each state and kept variable at its start."""
        return self.make.put(x, {y: e.start for y, e in self.entries.items() if isinstance(e, Kept | Integral)})


def touching(branches: Mapping[Term, Branch]) -> dict[str, list[Term]]:
    at = defaultdict(list)
    for leaf, branch in branches.items():
        for node in branch.nodes:
            at[node].append(leaf)
    return at


def main_path(branches: Iterable[Branch]) -> set[str]:
    """The nodes that the terminals' current can reach: not those that only hang from one other node."""
    links = [branch.nodes for branch in branches]
    found = joined(links, TERMINALS) - {"0"}
    neighbours: dict[str, set[str]] = defaultdict(set)
    for first, second in links:
        neighbours[first].add(second)
        neighbours[second].add(first)
    while loose := {node for node in found - set(TERMINALS) if len(neighbours[node] & {*found, "0"}) < 2}:
        found -= loose
    return found
