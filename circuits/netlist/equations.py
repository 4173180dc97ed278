"""A two-terminal part, reduced to the few equations that the compiled solver needs.

Kirchhoff's laws are written for every node, with each capacitor as a source of its present voltage. Every unknown that
can be worked out directly is then substituted. For most memristors, that leaves one equation between the port's voltage
and current, and the rates of the states.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from circuits.errors import CircuitError
from circuits.netlist.calculus import ZERO, degrees, derivatives
from circuits.netlist.expressions import (
    Term,
    apply,
    evaluate,
    ordered,
    rewritten,
    substituted,
    term,
    voltage,
    without_tables,
)
from circuits.netlist.part import ROOM, Element, Part, State, joined
from circuits.quantities import BOLTZMANN, CHARGE, ZERO_CELSIUS

MAX_ELEMENTS = 60
CAPACITOR_SCALE = 1.0
"""Volts, for a capacitor in the network."""

VOLTS, AMPS = Term("variable", names=("v",)), Term("variable", names=("i",))
"""Across the part, and into its first port."""

_UNSUPPORTED = {**dict.fromkeys("qjm", "a transistor"), **dict.fromkeys("sw", "a switch with hysteresis")}


class Uncompilable(CircuitError):
    """Only ngspice can run this part. The message says what it has that stands in the way."""


@dataclass(frozen=True)
class Equations:
    """Each of `residuals` is zero. There is one for each of the `inner` unknowns, and one more for the port.

    They and the states' rates depend on `VOLTS`, `AMPS`, the inner unknowns and the keys of `states`.
    """

    residuals: list[Term]
    inner: list[Term]
    states: dict[Term, State]


def reduced(part: Part, *, running: bool = True) -> Equations:
    """Unless `running`, the equations of the operating point, in which each state's rate is its starting value."""
    if len(part.elements) > MAX_ELEMENTS:
        raise Uncompilable(f"more than {MAX_ELEMENTS} elements")
    part = part.rewritten(without_tables)
    network = _Network(part, running)
    count, terms = len(network.residuals), [*network.residuals, *(x.rate for x in network.states.values())]
    terms, unknowns = rewritten(terms, network.leaf), [*network.unknowns]
    while found := _direct(terms[:count], unknowns):
        index, unknown, value = found
        del terms[index]
        terms, unknowns, count = (
            substituted(terms, {unknown: value}),
            [x for x in unknowns if x is not unknown],
            count - 1,
        )
    states = {
        x: replace(state, rate=rate) for (x, state), rate in zip(network.states.items(), terms[count:], strict=True)
    }
    return Equations(terms[:count], [*unknowns, *network.junctions], states)


def _direct(residuals: list[Term], unknowns: list[Term]) -> tuple[int, Term, Term] | None:
    """The simplest equation that gives an unknown by a division that cannot fail; the unknown; and its value."""
    choices = []
    for unknown in unknowns:
        degree = degrees(residuals, {unknown})
        for index, (residual, slope) in enumerate(zip(residuals, derivatives(residuals, unknown), strict=True)):
            if degree[residual] == 1 and slope.value:
                choices.append(((not (slope.equals(1) or slope.equals(-1)), residual.size), index, unknown, slope))
    if not choices:
        return None
    _, index, unknown, slope = min(choices, key=lambda choice: choice[0])
    return index, unknown, substituted([residuals[index]], {unknown: ZERO})[0] / -slope


class _Network:
    """The part's equations in full. The second port is the reference for all voltages on the ports' side."""

    def __init__(self, part: Part, running: bool) -> None:
        top, bottom = part.ports
        self.running, self.unknowns, self.residuals = running, list[Term](), list[Term]()
        self.voltages: dict[str, Term] = {"0": ZERO, top: VOLTS, bottom: ZERO}
        self.currents: dict[str, Term] = {}
        self.leaving: dict[str, Term] = defaultdict(lambda: ZERO, {top: -AMPS})
        self.states: dict[Term, State] = {}
        self.ports, self.junctions = set(part.ports), list[Term]()
        for node, state in part.states.items():
            moving = self._state(state if running else replace(state, rate=state.start))
            self.voltages[node] = moving if running else state.start

        models = {x.name: x.settings for x in part.elements if x.kind == "model"}
        elements = [x for x in part.elements if x.kind != "model"]
        live = [x for x in elements if x.kind != "bi" or not rewritten(x.terms, partial(_at, True))[0].equals(0)]
        _refuse_a_third_terminal(part, live)
        terms = [*(y for x in elements for y in x.terms), *(state.rate for state in part.states.values())]
        self.probed = {x.names[0] for x in ordered(terms) if x.kind == "i"}
        self.capacitors: dict[frozenset[str], list[Element]] = defaultdict(list)
        for element in elements:
            if element.kind == "d":
                self._diode(element, models[str(element.fields[0])], part.temperature)
            else:
                self._add(element)
        for parallel in self.capacitors.values():
            self._capacitors(parallel)
        for node, amperes in list(self.leaving.items()):
            if node not in ("0", bottom):
                held = not running and node in part.starts
                self.residuals.append(self._voltage(node) - part.starts[node] if held else amperes)
                self._voltage(node)

    def leaf(self, x: Term) -> Term:
        if x.kind == "v":
            return self._voltage(x.names[0]) - self._voltage(x.names[1])
        return self.currents[x.names[0]] if x.kind == "i" else _at(self.running, x)

    def _unknown(self) -> Term:
        self.unknowns.append(Term("variable"))
        return self.unknowns[-1]

    def _state(self, state: State) -> Term:
        self.states[x := Term("variable")] = state
        return x

    def _voltage(self, node: str) -> Term:
        if node not in self.voltages:
            self.voltages[node] = self._unknown()
        return self.voltages[node]

    def _flow(self, element: Element, amperes: Term) -> Term:
        first, second = element.nodes
        self.leaving[first] += amperes
        self.leaving[second] -= amperes
        self.currents[element.name] = amperes
        return amperes

    def _add(self, element: Element) -> None:
        if element.kind == "c":
            self.capacitors[frozenset(element.nodes)].append(element)
        elif (amperes := element.forced_current) is not None:
            self._forced(element, self._with_junction(element, amperes))
        elif (volts := element.forced_voltage) is not None:
            self._flow(element, self._unknown())
            self.residuals.append(voltage(*element.nodes) - volts)
        else:
            raise Uncompilable(_UNSUPPORTED.get(element.kind, "an inductor"))

    def _with_junction(self, element: Element, amperes: Term) -> Term:
        """An inner junction whose law comes in pieces may have several solutions. Its voltage stays an unknown, so that
        Newton's method starts each step on the solution that the last one ended on."""
        own = [x for x in ordered([amperes]) if x.kind == "v" and set(x.names) == set(element.nodes)]
        degree = degrees([amperes], set(own))
        kinds = {x.kind for x in degree if x.parts and degree[x.parts[0]]}
        if not self.running or set(element.nodes) == self.ports or "0" in element.nodes or not {"?", "exp"} <= kinds:
            return amperes
        self.junctions.append(across := Term("variable"))
        self.residuals.append(across - voltage(*element.nodes))
        return substituted([amperes], {x: across if x.names == element.nodes else -across for x in own})[0]

    def _forced(self, element: Element, amperes: Term) -> None:
        """A current that is probed may depend on itself, so it is an unknown."""
        if element.name in self.probed:
            self.residuals.append(self._flow(element, self._unknown()) - amperes)
        else:
            self._flow(element, amperes)

    def _capacitors(self, parallel: list[Element]) -> None:
        nodes = parallel[0].nodes
        across, farads = voltage(*nodes), sum((x.terms[0] for x in parallel), ZERO)
        amperes = self._unknown() if self.running else ZERO
        for element in parallel:
            share = element.terms[0] / farads if len(parallel) > 1 else 1
            self._flow(element, amperes * share * (1 if element.nodes == nodes else -1))
        state = self._state(State(amperes / farads if self.running else across, ZERO, scale=CAPACITOR_SCALE))
        self.residuals += [across - state] * self.running

    def _diode(self, element: Element, model: Mapping[str, Term], temperature: float) -> None:
        """SPICE's junction, with its series resistance, its breakdown and its charge."""
        known = {"is": 1e-14, "n": 1, "rs": 0, "cjo": 0, "vj": 1, "m": 0.5, "fc": 0.5, "tt": 0, "bv": 1e6, "ibv": 1e-3}
        known |= {"eg": 1.11, "xti": 3}
        ignored = {"kf", "af"}
        if others := (model.keys() - known.keys() - ignored) | (element.settings.keys() - {"area", "m"}):
            raise Uncompilable(f"a diode with the parameter {min(others)}")
        p = {key: term(model.get(key, default)) for key, default in known.items()}
        area, (anode, cathode) = math.prod(element.settings.values(), start=term(1)), element.nodes
        if p["rs"].value:
            self._add(Element("r", f"{element.name} series", (anode, element.name), (p["rs"] / area,)))
            anode = element.name
        v, slope = voltage(anode, cathode), p["n"] * (BOLTZMANN / CHARGE * (temperature + ZERO_CELSIUS))
        if temperature != ROOM:
            if p["cjo"].value or "bv" in model:
                raise Uncompilable("a diode with a capacitance or a breakdown, away from 27 °C")
            ratio = (temperature + ZERO_CELSIUS) / (ROOM + ZERO_CELSIUS)
            p["is"] *= apply("exp", (ratio - 1) * p["eg"] / slope + p["xti"] / p["n"] * math.log(ratio))
        forward = area * p["is"] * apply("exp", v / slope)
        amperes = forward - area * p["is"] + 1e-12 * v
        if "bv" in model:
            amperes -= p["ibv"] * apply("exp", -(v + p["bv"]) / slope)
        self._forced(replace(element, nodes=(anode, cathode)), amperes)
        if p["cjo"].value or p["tt"].value:
            if element.name in self.probed:
                raise Uncompilable("a diode that stores charge and whose current is probed")
            knee = p["fc"] * p["vj"]
            depletion = (1 - apply("min", v, knee) / p["vj"]) ** -p["m"]
            depletion *= 1 + p["m"] * apply("max", v - knee, 0) / (p["vj"] - knee)
            farads = area * p["cjo"] * depletion + p["tt"] * forward / slope + 1e-18
            self._add(Element("c", f"{element.name} charge", (anode, cathode), (farads,)))


def _at(running: bool, x: Term) -> Term:
    """The time is only ever compared with 0."""
    return term(running) if x.kind == "time" else x


def _refuse_a_third_terminal(part: Part, elements: list[Element]) -> None:
    """The part must pass no current to ground, and not notice if both ports rise together."""
    side = joined((x.nodes for x in elements), part.ports)
    if "0" in side:
        raise Uncompilable("a path from a terminal to ground")
    laws = [x.forced_voltage if x.forced_current is None else x.forced_current for x in elements]
    terms = [*(law for law in laws if law is not None), *(state.rate for state in part.states.values())]
    random = np.random.default_rng(0)
    # Multiples of a power of two add exactly.
    drawn: dict[str, Any] = defaultdict(lambda: random.integers(-1024, 1024, 64) / 1024, {"0": 0.0})

    def leaf(rise: float, x: Term) -> Any:
        if x.kind == "v":
            high, low = (drawn[node] + rise * (node in side) for node in x.names)
            return high - low
        return drawn[f"i {x.names}"] if x.kind == "i" else x.value or 1.0

    for before, after in zip(*(evaluate(terms, partial(leaf, rise)) for rise in (0.0, 0.5)), strict=True):
        if not np.allclose(before, after, rtol=1e-6, atol=0, equal_nan=True):
            raise Uncompilable("an expression that reads a terminal's voltage against ground")


def eliminated(
    rows: list[list[Term]], count: int, trial: Callable[[Term], Any]
) -> tuple[list[list[Term]], list[list[Term]]]:
    """Gauss–Jordan elimination of the first `count` columns of a matrix of expressions.

    Returns the rest of each column's pivot row, divided by the pivot, and the rest of the rows that are left. Pivots
    are chosen once and for all, by their size where the leaves have their `trial` values.
    """
    rows, pivots = [list(row) for row in rows], list[int]()
    for column in range(count):
        free = [n for n, row in enumerate(rows) if n not in pivots and not row[column].equals(0)]
        if not free:
            raise Uncompilable("a loop of capacitors and voltage sources, or a node that only sources feed")
        sizes = [np.abs(np.nan_to_num(evaluate(rows[n][column:count], trial))) for n in free]
        shares = [size[0] / (size.sum() + 1e-300) for size in sizes]
        pivot = free[int(np.argmax(shares))]
        inverse = 1 / rows[pivot][column]
        rows[pivot] = [x * inverse for x in rows[pivot]]
        for n, row in enumerate(rows):
            if n != pivot:
                rows[n] = [x - row[column] * y for x, y in zip(row, rows[pivot], strict=True)]
        pivots.append(pivot)
    return [rows[n][count:] for n in pivots], [row[count:] for n, row in enumerate(rows) if n not in pivots]
