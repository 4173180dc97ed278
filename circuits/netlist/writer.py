"""A part as a subcircuit of plain ngspice. It is printed from numbers, known keywords and names made here."""

import math
import re
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache, partial

from circuits.netlist.expressions import ARITHMETIC, LOGIC, Term, apply, clip, voltage, with_nodes
from circuits.netlist.origin import Fault
from circuits.netlist.part import ROOM, Element, Part, State, element

OVERSHOOT = 1e-6
"""How far ngspice's state may pass a bound. A hard stop would give Newton's method nothing to follow."""

RATE_VOLTS = 1e-9
"""Volts for a rate of 1/s on a node. Newton's method would never settle on the last digits of a fast one."""


@lru_cache(64)
def subcircuit(name: str, part: Part) -> str:
    elements, starts = _with_state_elements(part)
    elements, meters = _with_ammeters(elements)
    printer, lines = _Printer(meters), []
    for one in elements:
        with one.line.blame() if one.line else nullcontext():
            lines.append(printer.statement(one))
    lines += [f".ic v({node})={printer.field(volts)}" for node, volts in starts.items()]
    defaults = [f"{key}={value!r}" for key, value in part.parameters.items()]
    header = " ".join([".subckt", name, *part.ports, *["params:"] * bool(defaults), *defaults])
    constants = [f".param {key}={{{value}}}" for value, key in printer.constants.items()]
    title = re.sub(r"[^\w .,:;=+*/()^-]", "_", part.title, flags=re.ASCII)
    return "\n".join([f"* {title}", header, *constants, *lines, ".ends", *warmed(part.temperature)])


def warmed(temperature: float) -> list[str]:
    """The line that runs a deck at this many °C, if it needs one."""
    return [f".temp {temperature!r}"] * (temperature != ROOM)


def behaviour(x: Term) -> str:
    """The expression of a B source outside any part, which has no parameters."""
    return _Printer({}).behaviour(x)


def lift_of(state: State) -> float:
    """Volts added to a state on its node. ngspice sizes its steps by the error relative to a voltage."""
    return float(state.scale <= 1)


def _with_state_elements(part: Part) -> tuple[list[Element], dict[str, Term]]:
    """The elements, with each state as the voltage on 1 F; and the initial voltages."""
    lift = {node: lift_of(state) for node, state in part.states.items()}
    free = {node: voltage(node) - lift[node] for node in part.states}
    held = {node: clip(free[node], state.low, state.high) for node, state in part.states.items()}
    part = part.rewritten(partial(with_nodes, nodes=held))
    elements = [*part.elements]
    for node, state in part.states.items():
        rate, made = state.rate, [element("c", node, f"{node} 0", 1)]
        if held[node] is not free[node]:  # The rate is needed twice, so it is worked out on a node.
            made.insert(0, element("bv", f"speed_{node}", f"speed_{node} 0", rate * RATE_VOLTS))
            rate = voltage(f"speed_{node}") / RATE_VOLTS
            rate -= apply("abs", rate) * (free[node] - held[node]) / OVERSHOOT
        made.append(element("bi", f"rate_{node}", f"0 {node}", rate))
        elements += [replace(one, line=state.line) for one in made]
    return elements, {**part.starts, **{node: state.start + lift[node] for node, state in part.states.items()}}


def _with_ammeters(elements: list[Element]) -> tuple[list[Element], dict[str, str]]:
    """Only a voltage source's current can be probed, so one goes in series with any other element that is.

    Returns the elements, and the label of the source that carries each probed current.
    """
    probed = {name for one in elements for name in one.probes("i")}
    sensed = {name for one in elements if one.kind != "k" for probe in one.senses for name in probe.names}
    metered, meters = [], {}
    for one in elements:
        if one.name in probed and one.kind not in ("v", *["bv", "l"] * (one.name not in sensed)):
            meter = element("v", f"meter_{one.name}", f"{one.nodes[0]} meter_{one.name}", 0)
            metered += [meter, replace(one, nodes=(meter.nodes[1], *one.nodes[1:]))]
            meters[one.name] = meter.label
        else:
            metered.append(one)
            meters[one.name] = one.label
    return metered, meters


class _Printer:
    """What depends on parameters alone goes into `constants`, to be worked out once for each instance."""

    def __init__(self, meters: dict[str, str]) -> None:
        self.meters = meters
        self.constants: dict[str, str] = {}

    def statement(self, one: Element) -> str:
        words = [f".model {one.name}" if one.kind == "model" else one.label, *one.nodes]
        for probe in one.senses:
            name = probe.names[0]
            words += probe.names if probe.kind == "v" else [f"l{name}" if one.kind == "k" else self.meters[name]]
        for x in one.fields:
            if isinstance(x, Term):
                words.append(f"{one.kind[1]}={self.behaviour(x)}" if one.kind[0] == "b" else self.field(x))
            else:
                words.append(x if isinstance(x, str) else f"{x[0]}={self.field(x[1])}")
        return " ".join(words)

    def field(self, x: Term) -> str:
        """A term that does not change during a run."""
        if x.value is None:
            raise Fault("this value must be a constant, but it depends on a voltage, a current or time")
        if not math.isfinite(x.value):
            raise Fault("a value is not finite; look for a division by zero, or a root or logarithm of a negative")
        if x.kind == "number":
            return repr(x.value)
        text = self._constant(x)
        return "{" + (self.constants.setdefault(text, f"k__{len(self.constants)}") if x.parts else text) + "}"

    def behaviour(self, x: Term) -> str:
        if x.value is not None:
            return f"({self.field(x)})"
        if x.kind == "pwl":  # Its points may not be in brackets.
            return f"pwl({self.behaviour(x.parts[0])}, {', '.join(map(self.field, x.parts[1:]))})"
        if x.kind == "v":
            high, low = (node if node == "0" else f"v({node})" for node in x.names)
            return high if low == "0" else f"({high} - {low})"
        if x.kind == "i":
            return f"i({self.meters.get(x.names[0], x.names[0])})"
        return _joined(x.kind, [self.behaviour(part) for part in x.parts]) if x.parts else "time"

    def _constant(self, x: Term) -> str:
        if x.kind == "parameter":
            return x.names[0]
        if x.kind == "number":
            return f"({self.field(x)})"
        return _joined(x.kind, [self._constant(part) for part in x.parts])


def _joined(kind: str, parts: list[str]) -> str:
    if kind == "?":
        return "(({}) ? ({}) : ({}))".format(*parts)
    return f"({parts[0]} {kind} {parts[1]})" if kind in ARITHMETIC or kind in LOGIC else f"{kind}({', '.join(parts)})"
