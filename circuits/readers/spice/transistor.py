"""A model card, or a PDK's subcircuit, as the `access` transistor of a deck."""

from functools import lru_cache

from circuits.errors import CircuitError
from circuits.netlist.part import Part
from circuits.quantities import nearest
from circuits.readers.base import Request
from circuits.readers.spice.library import Definition, Library, Subcircuit
from circuits.readers.spice.models import BIN, GEOMETRY, TYPES
from circuits.readers.spice.wrappers import Outermost

PORTS = ("drain", "gate", "source", "body")


@lru_cache(64)
def transistor(library: Library, request: Request) -> Part:
    """Statistical functions take their nominal values, as `variation.access_threshold` is the mismatch."""
    model = Outermost(library, request, variable=False, found=_card(library, request))
    model.whole.nominal, pins = True, request.pins or tuple(model.pins)
    if len(pins) != len(PORTS):
        raise model.header.error(f"{len(pins)} pins are given for {model.name}; list in pins its {', '.join(PORTS)}")
    model.connect(dict(zip(pins, PORTS, strict=True)))
    if not any(element.kind == "m" for element in model.netlist.elements.values()):
        raise model.header.error(f"{model.name} holds no MOSFET")
    return model.part(PORTS, at_rest=False)


def _card(library: Library, request: Request) -> tuple[str, Definition] | None:
    """A subcircuit around the model card that is asked for; None if a subcircuit is asked for."""
    top, subcircuits = library.top, library.top.names("subcircuit")
    cards = {
        BIN.sub("", name): found[0].line
        for (kind, name), found in top.defined.items()
        if kind == "model" and found[0].body.startswith(TYPES["m"])
    }
    name = request.name.strip().lower() if request.name else None if subcircuits or len(cards) != 1 else min(cards)
    if name in subcircuits or (subcircuits and not name):
        return None
    if not (cards or subcircuits):
        sections = f"; set section to one of {', '.join(library.sections[:20])}" * bool(library.sections)
        raise CircuitError(f"{library.path} holds no MOSFET{sections}")
    if name is None or name not in cards:
        raise CircuitError(
            f"{library.path} needs the name of a transistor; {nearest(name or '', [*cards, *subcircuits])}"
        )
    given, line = dict(request.parameters), cards[name]
    if unknown := given.keys() - GEOMETRY:
        raise line.error(f"a transistor has no parameter {min(unknown)!r}; {nearest(min(unknown), GEOMETRY)}")
    if not given.keys() >= {"w", "l"}:
        raise line.error("a model card needs the transistor's size; give w and l in parameters")
    block = Subcircuit(line, pins=["d", "g", "s", "b"])
    block.statements.append(line._replace(text=" ".join(["m1 d g s b", name, *(f"{key}={{{key}}}" for key in given)])))
    for key, value in given.items():
        block.defined["parameter", key].append(Definition(line, ("number", value)))
    return name, Definition(line._replace(text=""), block)
