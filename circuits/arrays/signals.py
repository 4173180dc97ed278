"""What can be watched in one cell of a deck: its lines and drivers, and every node of the parts that serve it."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from circuits.arrays.array_deck import ArrayDeck
from circuits.arrays.wiring import Instance
from circuits.netlist.expressions import Term, clip, current, ordered, rewritten, term, voltage, with_nodes
from circuits.netlist.part import Part
from circuits.netlist.writer import lift_of

PREFIXES = {"memristor": "device.", "readout": ""}
"""Of the names of a subcircuit's nodes, where that is not the subcircuit's own name."""

WIRING = ("source_voltage", "source_current", "column", "row", "column_end", "row_end", "device_current")

MOST_OUTER = 6
"""A readout from a file is shown by default with up to so many of its outermost nodes."""


class Signal(NamedTuple):
    """An expression of the deck's voltages and currents. A state has no `unit`. `usual` ones are shown by default."""

    term: Term
    unit: str
    usual: bool = False

    @property
    def vectors(self) -> list[str]:
        return [name for x in ordered([self.term]) if x.kind in ("v", "i") for name in x.names if name != "0"]


def signals_of(plan: ArrayDeck, parts: Mapping[str, Part], row: int, column: int) -> dict[str, Signal]:
    """Of a cell in a deck of one subarray, with every probe. `parts` are by the names of their subcircuits."""

    def probed(role: str) -> str:
        driver = role.startswith("source")  # The drivers of rows follow those of the columns.
        return plan.probes[role][column if driver else row * plan.samples.shape[1] + column]

    signals = {}
    for role in WIRING:
        probe, unit = (current, "A") if role.endswith("current") else (voltage, "V")
        signals[role] = Signal(probe(probed(role)), unit, role.startswith(("source", "device")))
    signals["device_voltage"] = Signal(voltage(probed("device_top"), probed("device_bottom")), "V", True)
    for instance in plan.instances:
        if instance.cell in (None, (0, row, column)):
            prefix = PREFIXES.get(instance.subcircuit, instance.subcircuit + ".")
            for name, signal in _inside(instance, parts):
                while prefix + name in signals:
                    name += "_"
                signals[prefix + name] = signal
    signals.pop("beta", None)
    return signals | {"beta": Signal(voltage(plan.probes["beta"][0]), "V", True)}


def _inside(instance: Instance, parts: Mapping[str, Part]) -> Iterator[tuple[str, Signal]]:
    """The nodes of an instance, and then those of the subcircuits in it."""
    part, path = parts[instance.subcircuit], instance.label.lower() + "."
    names, inner = _names(part), [x for x in part.elements if x.kind == "x"]
    nets = {node: path + node for node in names} | dict(zip(part.ports, instance.nodes, strict=True)) | {"0": "0"}
    outputs = [x.nodes[-1] for x in inner]
    if instance.cell is None and not inner:
        outputs = [node for node, name in names.items() if "." not in name and node not in part.ports][:MOST_OUTER]

    def built(x: Term) -> Term:
        return term(instance.parameters.get(x.names[0], x.value or 0.0)) if x.kind == "parameter" else x

    for node, name in names.items():
        if state := part.states.get(node):
            held = clip(voltage(nets[node]) - lift_of(state), state.low, state.high)
            original = with_nodes([voltage(node) if state.original is None else state.original], {node: held})
            yield name, Signal(rewritten(original, built)[0], "", instance.cell is not None)
        elif nets[node] != "0":
            yield name, Signal(voltage(nets[node]), "V", node in outputs)
    for x in inner:
        called = Instance(path + x.label, tuple(nets[node] for node in x.nodes), str(x.fields[0]), {})
        for name, signal in _inside(called, parts):
            yield f"{x.name}.{name}", signal._replace(usual=False)


def _names(part: Part) -> dict[str, str]:
    """Each node as the part's file calls it, if it has one, in the letters that any waveform viewer takes."""
    nodes = (*part.ports, *part.states, *(node for x in part.elements for node in x.nodes if node != "0"))
    names = {node: part.written.get(node) or node.strip("_") for node in nodes}
    spelled = str.maketrans({"+": "_plus", "-": "_minus"})
    return {
        node: re.sub(r"[^\w.]", "_", name.lower().translate(spelled), flags=re.ASCII) for node, name in names.items()
    }
