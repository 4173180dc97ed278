"""A file's subcircuit as the `memristor`, the `opamp` or the `readout` of a deck."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from circuits.errors import CircuitError
from circuits.netlist.expressions import LOGIC, Term, ordered, parameter, term
from circuits.netlist.part import Element, Part, joined
from circuits.netlist.states import with_states
from circuits.quantities import nearest
from circuits.readers.base import Request
from circuits.readers.spice.elements import expand
from circuits.readers.spice.library import Definition, Library
from circuits.readers.spice.scope import Scope, Translation
from circuits.readers.spice.states import (
    CURRENT_SOURCES,
    isolate_at_rest,
    leak_floating_nodes,
    needs_operating_point,
    open_inductor_loops,
    refuse_outside_states,
    start_from_zero,
)

# The usual order of a part's pins, with the node of each and the names that leave no doubt about it.
_SUPPLIES = {
    "positive supply": ("supply_high", r"a?v(cc|dd)\+?|vs\+|\+vs"),
    "negative supply": ("supply_low", r"a?v(ee|ss)|v(cc|s)-|-vs"),
}
_OPAMP = {
    "non-inverting input": ("shifted", r"v?in_?[+p]|\+v?in|non_?inv\w*|inplus"),
    "inverting input": ("inn", r"v?in_?[-nm]|-v?in|inv\w*|inminus"),
    **_SUPPLIES,
    "output": ("out", r"v?out(put)?|vo"),
}
_READOUT = {"V1": ("v1", "v1"), "V2": ("v2", "v2"), **_SUPPLIES, "β": ("beta", r"v?beta|v?out(put)?|vo")}
# These change the circuit a little, to help a solver.
_SOLVER_OPTIONS = ("gmin", "rshunt", "gshunt", "cshunt")

MOST_PROBES = 24

Supplies = tuple[float, float] | None


class Outermost:
    """The subcircuit that becomes the part: the one that is asked for, unless another was `found`."""

    def __init__(
        self, library: Library, request: Request, *, variable: bool, found: tuple[str, Definition] | None = None
    ) -> None:
        self.name, (self.header, block) = found or library.subcircuit(request.name)
        whole = self.whole = Translation(library, block, request, variable)
        self.library, self.netlist, self.pins = library, whole.netlist, block.pins
        self.request = request
        self.scope = Scope(whole, block, whole.file, whole.file)
        self.netlist.statements.add(self.header.text)
        block.find("parameter", "")
        known = self.scope.names("parameter")
        for name, _ in request.parameters:
            if not self.scope.find("parameter", name):
                raise self.header.error(f"{self.name} has no parameter {name!r}; {nearest(name, known)}")
        for pin in request.pins or ():
            if pin not in self.pins:
                raise self.header.error(f"{self.name} has no pin {pin!r}; its pins are {', '.join(self.pins)}")
        for pins in (self.pins, request.pins or ()):
            if len(set(pins)) != len(pins):
                raise self.header.error(f"a pin is named twice in {', '.join(pins)}")

    def connect(self, pins: Mapping[str, str]) -> None:
        """Build the elements, with these of the file's pins on these nodes. Other pins are left open."""
        netlist, scope = self.netlist, self.scope
        scope.pins = {pin: pins.get(pin) or netlist.name("n", pin) for pin in self.pins if pin != "0"}
        expand(scope)
        used = {node for element in netlist.elements.values() for node in (*element.nodes, *element.probes("v"))}
        for pin, node in pins.items():
            if node not in used and not node.startswith("supply"):
                raise self.header.error(f"nothing in {self.name} is connected to its pin {pin}")
        start_from_zero(self.whole)
        netlist.prune(pins.values())
        if ignored := [name for name in _SOLVER_OPTIONS if self.whole.setting(name)]:
            netlist.notes.append(f"the file's .options {', '.join(ignored)} are left out, with its test bench")
        netlist.line = self.header
        for node, (element, *others) in netlist.touching().items():
            if not others and node != "0" and node not in pins.values() and element.kind in CURRENT_SOURCES:
                hint = "; if that is a terminal, say so with pins" * (node in scope.pins.values())
                raise netlist.error(
                    element, f"this current has nowhere to go from the node {netlist.written[node]}{hint}"
                )
        for element in netlist.elements.values():
            if any(_follows_clock(x) for x in (Term("", tuple(element.terms)), *ordered(element.terms))):
                raise netlist.error(
                    element,
                    "this follows the clock, and cells are written at different times; compare time only with 0",
                )

    def part(self, ports: tuple[str, ...], *, at_rest: bool) -> Part:
        return self.netlist.part(self.library.title(self.name), ports, at_rest=at_rest)


def _follows_clock(x: Term) -> bool:
    """Whether it uses the time in any other way than to compare it with 0."""
    timed = any(part.kind == "time" for part in x.parts)
    return timed and not (x.kind in LOGIC and any(part.value == 0 for part in x.parts))


def _refuse_loose_ends(model: Outermost) -> None:
    """In a model as small as a device's, a node that goes nowhere is a misspelt one."""
    netlist = model.netlist
    sensed = {node for element in netlist.elements.values() for node in element.probes("v")}
    excused = {"0", *sensed, *model.scope.pins.values()}
    for node, (element, *others) in netlist.touching().items():
        if not others and node not in excused and element.kind in "rcl":
            raise netlist.error(element, f"nothing else is connected to the node {netlist.written[node]}")


@lru_cache(64)
def memristor(library: Library, request: Request) -> Part:
    model = Outermost(library, request, variable=True)
    netlist, header = model.netlist, model.header
    if len(model.pins) < 2 or len(request.pins or "pn") != 2:
        raise header.error(f"a device has two terminals, not {len(request.pins or model.pins)}")
    top, bottom = request.pins or model.pins[:2]
    model.connect({top: "top__", bottom: "bottom__"})
    _refuse_loose_ends(model)
    if not request.pins and "bottom__" not in joined((x.nodes for x in netlist.elements.values()), ["top__"]):
        raise header.error(f"nothing joins {top} to {bottom}; correct the file, or name the two terminals with pins")
    netlist.join_shorts(("top__", "bottom__"))
    capacitors = [x for x in netlist.elements.values() if x.kind == "c"]
    exposed = any({"top__", "bottom__"}.intersection(x.nodes) for x in capacitors)
    refuse_outside_states(model.whole, model.name, any_node=exposed or len(model.pins) > 2)
    open_inductor_loops(netlist)
    at_rest = needs_operating_point(netlist)
    terminal = "terminal__" if at_rest else "top__"
    if at_rest:
        isolate_at_rest(netlist, terminal, "top__", "bottom__")
    return with_states(model.part((terminal, "bottom__"), at_rest=at_rest))


def _powered(model: Outermost, roles: Mapping[str, tuple[str, str]], supplies: Supplies, section: str) -> None:
    """Build a part whose pins have these `roles`, with or without the supplies."""
    netlist, listed = model.netlist, model.request.pins
    pins = listed or tuple(model.pins)
    if len(pins) not in (3, 5):
        raise model.header.error(
            f"{len(pins)} pins are given for {model.name}; list in pins: {', '.join(roles)}; "
            "leave out the supplies if it has none"
        )
    if (len(pins) == 5) != bool(supplies):
        need = "has no supply pins, so leave out" if supplies else "has supply pins, so it needs"
        raise CircuitError(f"{model.name} in {model.library.path} {need} {section}.supply")
    order = [role for role in roles if supplies or role not in _SUPPLIES]
    if not listed:
        named = [next((role for role in order if re.fullmatch(roles[role][1], pin)), None) for pin in pins]
        if set(named) == set(order):
            pins = tuple(pins[named.index(role)] for role in order)
        elif any(found not in (None, role) for found, role in zip(named, order, strict=True)):
            raise model.header.error(f"these pins are not in the usual order; list them in pins: {', '.join(order)}")
    model.connect({pin: roles[role][0] for pin, role in zip(pins, order, strict=True)})
    for (node, _), volts in zip(_SUPPLIES.values(), supplies or (), strict=False):
        netlist.add("v", (node, "0"), term(volts))
    refuse_outside_states(model.whole, model.name, any_node=False)
    open_inductor_loops(netlist)
    leak_floating_nodes(netlist, {node for node, _ in roles.values()})


@lru_cache(64)
def opamp(library: Library, request: Request, offset: float, supplies: Supplies, farads: float) -> Part:
    model = Outermost(library, request, variable=False)
    _powered(model, _OPAMP, supplies, "amplifier")
    model.netlist.add("v", ("shifted", "inp"), parameter("offset", offset))
    for node in ("inp", "inn") if farads else ():
        model.netlist.add("c", (node, "0"), term(farads))
    return model.part(("inp", "inn", "out"), at_rest=True)


@lru_cache(64)
def readout(library: Library, request: Request, supplies: Supplies) -> Part:
    model = Outermost(library, request, variable=False)
    _powered(model, _READOUT, supplies, "readout")
    return model.part(("v1", "v2", "beta"), at_rest=True)


@lru_cache(16)
def opened_readout(library: Library, request: Request, supplies: Supplies) -> tuple[Part, dict[str, str]]:
    """Instances are known by their paths, outermost first. Only its loop gain can show that one is an op-amp."""
    model, probes = Outermost(library, request, variable=False), dict[str, str]()

    def probe(instance: Scope) -> None:
        if len(pins := list(instance.pins)) in (3, 5) and len(probes) < MOST_PROBES:
            pin = next((pin for pin in pins if re.fullmatch(_OPAMP["output"][1], pin)), pins[-1])
            node = probes[instance.path.rstrip(".")] = f"loop{len(probes)}"
            model.netlist.add("v", (node, instance.pins[pin]), term(0), name=node)
            instance.pins[pin] = node

    model.whole.before_instance = probe
    _powered(model, _READOUT, supplies, "readout")
    part = model.part(("v1", "v2", "beta"), at_rest=True)
    probes = {path: node for path, node in probes.items() if node in model.netlist.elements}
    feeds = (Element("i", node, ("0", node), (term(0),)) for node in probes.values())
    return replace(part, elements=(*part.elements, *feeds)), probes
