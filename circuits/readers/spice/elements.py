"""The statements that a subcircuit may hold. Anything else is refused."""

import math
import re

from circuits.netlist.expressions import Term, apply, current, term, voltage
from circuits.netlist.origin import Fault, Line
from circuits.netlist.part import ROOM
from circuits.quantities import nearest
from circuits.readers.spice.functions import ASK
from circuits.readers.spice.library import Definition
from circuits.readers.spice.models import TYPES, only, read_model, semiconductor, switch
from circuits.readers.spice.scope import Scope
from circuits.readers.spice.sources import behavioural, capacitor, controlled, independent, with_parasitics
from circuits.readers.spice.syntax import Cursor

MAX_NESTING = 20

# Analyses, outputs and hints for the solver: none of them says what the part is.
_IGNORED = re.compile(
    r"\.(tran|ac|dc|op|noise|four|tf|step|probe|print|plot|save|meas(ure)?|opt(ions?)?|temp|global|title|backanno"
    r"|csparam|end|(un)?prot(ect)?)"
)
_UNSUPPORTED = {
    "a": "an LTspice or XSPICE special function",
    "n": "a compiled Verilog-A device",
    "u": "a digital element",
    "y": "a device that is built into another simulator",
}


def expand(scope: Scope) -> None:
    """Add the parts of one instance to the netlist."""
    scope.block.find("parameter", "")  # Raises the fault in a .param statement.
    for line in scope.block.statements:
        if not _IGNORED.fullmatch(line.word):
            scope.netlist.line = line
            scope.netlist.statements.add(line.text)
            with line.blame():
                _statement(scope, line)


def _statement(scope: Scope, line: Line) -> None:
    cursor = Cursor(re.sub(r"\snoiseless\b", "", line.text))
    word = cursor.word("an element")
    kind = word[0]
    if word in (".ic", ".nodeset"):
        _initial(scope, cursor, hint=word == ".nodeset")
    elif kind == "x":
        _instance(scope, word, cursor)
    elif kind == "k":
        names = [cursor.word("an inductor") for _ in range(2)]
        if others := [name for name in names if name[0] != "l"]:
            raise Fault(f"{word} can couple only inductors, not {others[0]}")
        coils = [current(scope.element(name)) for name in names]
        scope.netlist.add("k", (), scope.read(cursor), name=scope.element(word), senses=coils)
        cursor.end()
    elif kind in _READERS:
        nodes = [scope.node(cursor.word()), scope.node(cursor.word())]
        cursor.take(r"[),]")
        _READERS[kind](scope, kind, scope.element(word), nodes, cursor)
    else:
        raise Fault(f"{word[:30]} is {_UNSUPPORTED.get(kind, 'a statement')} that spicesim cannot translate")


def _initial(scope: Scope, cursor: Cursor, hint: bool) -> None:
    while cursor.more():
        if not cursor.take(r"v\s*\("):
            raise cursor.expected("V(node)=value")
        high = scope.node(cursor.word())
        low = "0" if cursor.peek(r"\)") else scope.node(cursor.word())
        cursor.take(r"\)\s*=?")
        volts = scope.read(cursor)
        if not hint and scope.whole.from_zero and low == "0":
            scope.whole.initial[high] = volts, scope.netlist.line
        elif not hint:
            scope.netlist.start(high, low, volts)
        elif scope.whole.variable:
            raise Fault(".nodeset is only a hint, so it cannot set a device's initial state; write .ic")


def _instance(caller: Scope, word: str, cursor: Cursor) -> None:
    *nodes, name = cursor.words() or [""]
    parent, (_, block) = caller.need("subcircuit", name)
    if any(scope.block is block for scope in caller.chain()):
        raise Fault(f"the subcircuit {name} contains itself")
    if len(list(caller.chain())) > MAX_NESTING:
        raise Fault(f"subcircuits are limited to {MAX_NESTING} levels")
    if len(nodes) != len(block.pins):
        raise Fault(f"{name} has {len(block.pins)} pins, not {len(nodes)}")
    scope = Scope(caller.whole, block, caller, parent, f"{caller.path}{word}.")
    caller.whole.enter(scope.path)
    scope.pins = {pin: caller.node(node) for pin, node in zip(block.pins, nodes, strict=True) if pin != "0"}
    for key, tree in cursor.assignments().items():
        if key not in (known := block.names("parameter")):
            raise Fault(f"{name} has no parameter {key}; {nearest(key, known)}")
        scope.passed[key] = Definition(caller.netlist.line, tree)
    for key in scope.passed:
        scope.parameter(key)
    dialect = caller.whole.dialect
    for key in sorted(scope.borrowed.intersection(block.names("parameter"))) if dialect.ngspice is not False else ():
        if caller.find("parameter", key) and scope.parameter(key).value != caller.parameter(key).value:
            if not dialect.named:
                raise Fault(f"ngspice takes {key} here from {name}, and LTspice and PSpice from outside it; {ASK}")
            if scope.passed.get(key, scope.need("parameter", key)[1]).body[0] != "number":
                raise Fault(f"ngspice takes {key} here from {name} or from outside it, by chance of order; rename one")
    caller.whole.before_instance(scope)
    expand(scope)


def _modelled(scope: Scope, kind: str, cursor: Cursor) -> tuple[Term, Term | None]:
    """The value of a passive element, and its own °C if it has any. Its model may stand before it, after it or in its
    place."""

    def model() -> str | None:
        found = cursor.peek(r"([^\s=(){}]+)(?:\s|$)")
        return cursor.word() if found and scope.find("model", found[1]) else None

    name, value = model(), None
    if cursor.peek(r"(q|flux)\s*="):
        raise Fault("an element that is given by its charge or flux is not supported")
    if cursor.take(rf"({kind}|value)\s*=") or not (name and cursor.peek(r"$|\w+\s*=")):
        value = scope.resolve(tree := cursor.expression(), behavioural=True)
        value = value if value.value is None else scope.resolve(tree)
    if not (name := name or model()):
        assert value is not None
        return _drifted(scope, value, _coefficients(scope, cursor)), None
    model_type, parameters = read_model(scope, kind, name)
    stated = parameters.pop(kind) if kind in parameters else parameters.pop(TYPES[kind][1], None)
    if value is None and stated is None:
        raise Fault(f"neither this element nor the model {name} has a value")
    # PSpice's RES, CAP and IND hold a factor. ngspice's models hold the value of an element that has none.
    multiplies = model_type != kind and scope.whole.dialect.named != "ngspice"
    value = math.prod([x for x in (value, stated) if x is not None][: 1 + multiplies], start=term(1))
    warm, *slopes = only(parameters, t_abs=ROOM, tc1=0, tc2=0, tce=0)
    slopes[:2] = (own if own.value else x for own, x in zip(_coefficients(scope, cursor), slopes, strict=False))
    own_heat = warm if "t_abs" in parameters else None
    return _drifted(scope, value, slopes, own_heat), own_heat


def _drifted(scope: Scope, value: Term, slopes: list[Term], warm: Term | None = None) -> Term:
    """A value with its linear, quadratic and exponential temperature coefficients. `warm` is a part's own °C."""
    if not any(slope.value for slope in slopes):
        return value
    rise = term(scope.whole.warming()) if warm is None else warm - scope.whole.option("tnom", ROOM)
    first, second, percent = (*slopes, term(0), term(0))[:3]
    if percent.value:
        return value * apply("pow", 1.01, percent * rise)
    return value * (rise * (first + second * rise) + 1)


def _coefficients(scope: Scope, cursor: Cursor) -> list[Term]:
    """Those on an element's own line, as `tc=a,b` or as `tc1=a tc2=b`."""
    slopes = [term(0), term(0)]
    while found := cursor.take(r"tc([12]?)[\s=]+([-+.\w]+|\{.*?\})(?:[\s,]+([-+.\d]\S*|\{.*?\}))?"):
        for place, text in enumerate(filter(None, found.groups()[1:]), found[1] == "2"):
            slopes[min(place, 1)] = scope.read(Cursor(text))
    return slopes


def _passive(scope: Scope, kind: str, name: str, nodes: list[str], cursor: Cursor) -> None:
    value, warm = _modelled(scope, kind, cursor)
    netlist, options = scope.netlist, scope.options(cursor, "m", *("ic", "rser", "rpar", "cpar") * (kind != "r"))
    if "m" in options and options.keys() & {"rser", "rpar", "cpar"}:
        raise Fault("m= together with Rser, Rpar or Cpar is not supported")
    value = value * options.get("m", 1) if kind == "c" else value / options.get("m", 1)
    nodes = with_parasitics(scope, nodes, options)
    if kind == "r" and value.value is None:
        netlist.add("bi", nodes, voltage(*nodes) / value, name=name)
    elif kind == "r" and value.value == 0:  # ngspice would make it 1 mΩ.
        netlist.add("v", nodes, term(0), name=name)
    elif kind == "c":
        capacitor(scope, nodes, value, options.get("ic"), name)
    elif kind == "l" and ("ic" in options or scope.whole.from_zero):
        netlist.add("l", nodes, value, name=name)
        netlist.in_series_at_rest(name, (current(name) - options.get("ic", 0)) * 1e9)
    else:
        netlist.add(kind, nodes, value, *_noise(netlist.line, warm) * (kind == "r"), name=name)


def _noise(line: Line, warm: Term | None) -> list[tuple[str, Term]]:
    """A resistor's settings. Vendors silence those that only shape a response, in PSpice by holding them at 0 K."""
    if re.search(r"\snoiseless\b|\snoisy\s*=\s*0", line.text) or (warm is not None and (warm.value or 0) <= -273):
        return [("noisy", term(0))]
    return [] if warm is None else [("temp", warm)]


_READERS = {
    **dict.fromkeys("rcl", _passive),
    **dict.fromkeys("vi", independent),
    **dict.fromkeys("efgh", controlled),
    **dict.fromkeys("dqjm", semiconductor),
    **dict.fromkeys("sw", switch),
    "b": behavioural,
}
