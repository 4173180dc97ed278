"""A part under construction, as each statement of a file adds to it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from circuits.netlist.expressions import Term, current, parameters_of, rewritten, term, voltage, where
from circuits.netlist.origin import Fault, Line
from circuits.netlist.part import ROOM, RUNNING, Element, Field, Part

MAX_ELEMENTS = 20_000
MAX_TERMS = 1_000_000
HOLD = 1e9
"""Siemens that hold an initial voltage; and the rate, per second, at which an integral is reset."""


class Netlist:
    """`line` is the statement that elements are being added for. `starts` holds each node's initial voltage."""

    line: Line

    def __init__(self, temperature: float = ROOM) -> None:
        self.temperature = temperature
        self.elements: dict[str, Element] = {}
        self.models: dict[str, Element] = {}
        self.starts: dict[str, tuple[Term, Line]] = {}
        self.terms = 0
        self.notes: list[str] = []
        self.statements: set[str] = set()
        self.written: dict[str, str] = {}
        self._lines: dict[str, Line] = {}
        self._names: dict[tuple[str, str], str] = {}

    def name(self, prefix: str, written: str, of: str = "node") -> str:
        """A safe and unique name for what the file calls `written`."""
        if (of, written) not in self._names:
            safe = f"{prefix}{len(self._names)}_{re.sub('[^a-z0-9]', '', written)[-12:]}"
            self._names[of, written], self.written[safe] = safe, written
        return self._names[of, written]

    def fresh(self, prefix: str = "") -> str:
        return self.name(prefix, "", of=str(len(self._names)))

    def add(
        self, kind: str, nodes: Iterable[str], *fields: Field, name: str | None = None, senses: Iterable[Term] = ()
    ) -> str:
        """Returns the element's name."""
        name = name or self.fresh()
        if name in self.elements:
            raise Fault(f"{self.written[name]} is already the name of the element on line {self._lines[name].number}")
        self.terms += sum(x.size for x in fields if isinstance(x, Term))
        if len(self.elements) >= MAX_ELEMENTS or self.terms > MAX_TERMS:
            raise Fault(f"written out, the model has more than {MAX_ELEMENTS:,} elements or {MAX_TERMS:,} terms")
        self.elements[name] = Element(kind, name, tuple(nodes), fields, tuple(senses), self.line)
        self._lines[name] = self.line
        return name

    def error(self, element: Element, cause: str) -> Exception:
        return self._lines[element.name].error(cause)

    def hold(self, high: str, low: str, volts: Term, siemens: float = HOLD) -> None:
        self.add("bi", (high, low), where(RUNNING, 0, (voltage(high, low) - volts) * siemens))

    def in_series_at_rest(self, name: str, volts: Term) -> None:
        """Put a voltage in series with an element while the operating point is found."""
        inner, (first, second) = self.fresh("n"), self.elements[name].nodes
        self.elements[name] = replace(self.elements[name], nodes=(first, inner))
        self.add("bv", (inner, second), where(RUNNING, 0, volts))

    def start(self, high: str, low: str, volts: Term) -> None:
        """Hold a voltage while the operating point is found."""
        if low != "0" and high != "0":
            self.hold(high, low, volts)
        elif high != low:
            node, volts = (high, volts) if low == "0" else (low, -volts)
            if node in self.starts and self.starts[node][0].value != volts.value:
                raise Fault(f"line {self.starts[node][1].number} gives this node another initial voltage")
            self.starts[node] = volts, self.line

    def integral(self, rate: Term, initial: Term | float = 0, reset: Term | float = 0) -> Term:
        node = self.fresh("n")
        self.add("bi", ("0", node), where(term(reset), (initial - voltage(node)) * HOLD, rate))
        self.add("c", (node, "0"), term(1))
        self.start(node, "0", term(initial))
        return where(term(reset), initial, voltage(node))

    def derivative(self, x: Term) -> Term:
        """From the current in a capacitor, as ngspice's own ddt() is wrong in some releases."""
        node, farads = self.fresh("n"), 1e-9
        self.add("bv", (node, "0"), x)
        return current(self.add("c", (node, "0"), term(farads))) / farads

    def touching(self) -> dict[str, list[Element]]:
        elements = defaultdict(list)
        for element in self.elements.values():
            for node in element.nodes:
                elements[node].append(element)
        return elements

    def refuse_unconnected(self, starts: dict[str, tuple[Term, Line]]) -> None:
        touching = self.touching()
        for node, (_, line) in starts.items():
            if node not in touching:
                raise line.error(f"nothing is connected to the node {self.written.get(node, node)}")

    def prune(self, pins: Collection[str]) -> None:
        """Keep only what can affect the `pins`: a monitor of flux or charge would cost time for nothing."""
        touching, live, seen = self.touching(), set(), {"0", *pins}
        self.refuse_unconnected(self.starts)
        couplings = [element for element in self.elements.values() if element.kind == "k"]
        waiting = [*couplings, *(element for pin in pins for element in touching.get(pin, ()))]
        while waiting:
            if (element := waiting.pop()) in live:
                continue
            live.add(element)
            for name in element.probes("i"):
                if name not in self.elements:
                    raise self.error(element, f"there is no element {self.written[name]}")
                if len((probed := self.elements[name]).nodes) != 2:
                    raise self.error(
                        probed, "the current of this element is probed, but it does not have two terminals"
                    )
                waiting.append(probed)
            for node in {*element.nodes, *element.probes("v")} - seen:
                if node not in touching:
                    raise self.error(element, f"nothing drives the node {self.written[node]}")
                seen.add(node)
                waiting += touching[node]
        self.elements = {name: element for name, element in self.elements.items() if element in live}
        self.starts = {node: start for node, start in self.starts.items() if node in seen}

    def join_shorts(self, pins: Collection[str]) -> None:
        """Remove each 0 V source that nothing probes. In series with a state's capacitor, its current is all
        rounding noise at short steps, and ngspice stalls on it."""
        probed = {name for element in self.elements.values() for name in element.probes("i")}
        fixed, merged = {*pins, *self.starts}, dict[str, str]()

        def final(node: str) -> str:
            while node in merged:
                node = merged[node]
            return node

        def renamed(x: Term) -> Term:
            moved = x.kind == "v" and not merged.keys().isdisjoint(x.names)
            return replace(x, names=tuple(map(final, x.names))) if moved else x

        for name, element in list(self.elements.items()):
            if element.kind == "v" and name not in probed and element.terms[0].equals(0):
                kept, lost = sorted(map(final, element.nodes), key=lambda node: node not in fixed)
                if "0" not in (kept, lost) and lost != kept and lost not in fixed:
                    merged[lost] = kept
                    del self.elements[name]
        for name, element in self.elements.items():
            moved = replace(element, nodes=tuple(map(final, element.nodes)))
            self.elements[name] = moved.rewritten(lambda terms: rewritten(terms, renamed))

    def part(self, title: str, ports: Iterable[str], *, at_rest: bool) -> Part:
        """The finished part, whose parameters are those that it uses."""
        for volts, line in self.starts.values():
            if volts.value is None or volts.value != volts.value:
                raise line.error("an initial voltage must be a finite constant")
        elements = (*self.elements.values(), *self.models.values())
        starts = {node: volts for node, (volts, _) in self.starts.items()}
        terms = [*(x for element in elements for x in (*element.terms, *element.settings.values())), *starts.values()]
        return Part(
            title,
            tuple(ports),
            elements,
            parameters=parameters_of(terms),
            starts=starts,
            at_rest=at_rest,
            notes=tuple(dict.fromkeys(self.notes)),
            temperature=self.temperature,
            statements=frozenset(self.statements),
            written=self.written,
        )
