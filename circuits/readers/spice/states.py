"""Where a model's states start."""

import re

from circuits.netlist.expressions import apply, current, ordered, term, voltage
from circuits.netlist.part import RUNNING, Element, joined
from circuits.readers.spice.builder import HOLD, Netlist
from circuits.readers.spice.scope import Translation

CURRENT_SOURCES = ("bi", "i", "g", "f")


def leak_floating_nodes(netlist: Netlist, pins: set[str]) -> None:
    """A node with no path for direct current starts where its sources balance, or else at zero."""
    conducting = (x.nodes for x in netlist.elements.values() if x.kind not in ("c", *CURRENT_SOURCES))
    held = joined(conducting, ["0", *pins, *netlist.starts])
    for node in [node for node in netlist.touching() if node not in held]:
        netlist.add("bi", (node, "0"), apply("?", RUNNING, 0, voltage(node) * 1e-12))


def _timed(element: Element) -> bool:
    return any(x.kind == "time" for x in ordered(element.terms))


def start_from_zero(whole: Translation) -> None:
    """As `uic` does: each capacitor starts at its own initial voltage, or else at that of its nodes, or else at 0."""
    netlist, nodes = whole.netlist, whole.initial
    netlist.refuse_unconnected(nodes)
    starts, grounded, shared = {}, dict[str, float | None](), set[str]()
    for name, own in whole.charged.items():
        high, low = (element := netlist.elements[name]).nodes
        first, second = (nodes[node][0] if node in nodes else term(0) for node in (high, low))
        volts = starts[element] = first - second if own is None else own
        node, level = (high, volts.value) if low == "0" else (low, (-volts).value)
        if "0" not in (high, low) or grounded.setdefault(node, level) != level:
            shared |= {high, low} - {"0"}
    # Capacitors that disagree share their charge at once, so each pulls in proportion to its size.
    farads = {x: abs(x.terms[0].value or 0) for x in starts if shared.intersection(x.nodes)}
    largest = max(farads.values(), default=0) or 1
    for element, volts in starts.items():
        netlist.line = element.line or netlist.line
        high, low = element.nodes
        with netlist.line.blame():
            if element in farads:
                netlist.hold(high, low, volts, HOLD * max(farads[element] / largest, 1e-3))
            else:
                netlist.start(high, low, volts)


def refuse_outside_states(whole: Translation, name: str, *, any_node: bool) -> None:
    """A test bench's `.ic` is left out with it, which is right only if it cannot reach a state of the part."""
    for line in whole.library.top.statements:
        if line.word == ".ic" and (any_node or re.search(r"[(,]\s*x[^\s(),]*[.:]", line.text)):
            raise line.error(f"this initial state is outside {name}; move it inside the subcircuit")


def open_inductor_loops(netlist: Netlist) -> None:
    """A loop of inductors and voltage sources has no single operating point. This picks the one without flux in it."""
    coils, leader, looped = [x for x in netlist.elements.values() if x.kind == "l"], dict[str, str](), False

    def group(node: str) -> str:
        while (above := leader.get(node, node)) != node:
            leader[node] = node = leader.get(above, above)
        return node

    sources = [x for x in netlist.elements.values() if coils and x.forced_voltage is not None and not _timed(x)]
    for element in sources + coils:
        first, second = map(group, element.nodes)
        leader[first], looped = second, looped or (first == second and element.kind == "l")
    if looped:
        netlist.notes.append("inductors form a loop, so each has up to 1 µΩ in series until the run starts")
        largest = max(abs(x.terms[0].value or 0) for x in coils) or 1
        for coil in coils:
            netlist.in_series_at_rest(coil.name, current(coil.name) * (coil.terms[0] * (1e-6 / largest)))


def needs_operating_point(netlist: Netlist) -> bool:
    """It does unless each capacitor has its initial voltage, and nothing else has a state or waits for the start."""
    stores = [element for element in netlist.elements.values() if element.kind in "cldqjm"]
    held = {node for element in stores for node in element.nodes} | {"0"}
    timed = any(map(_timed, netlist.elements.values()))
    return timed or held != {"0", *netlist.starts} or any(element.kind != "c" for element in stores)


def isolate_at_rest(netlist: Netlist, outside: str, top: str, bottom: str) -> None:
    """Until the run starts, the circuit sees an open device, and the device sees only 1 Ω.

    Otherwise an amplifier's bias current would have all the time in the world to write it.
    """
    name = netlist.fresh()
    netlist.add("bv", (outside, top), apply("?", RUNNING, 0, voltage(outside, bottom) + current(name)), name=name)
    leak_floating_nodes(netlist, {top, bottom})
