"""A file's module as the `memristor` of a deck."""

import math
from functools import lru_cache

from circuits.netlist.calculus import is_linear
from circuits.netlist.expressions import Term, current, evaluate, ordered, parameters_of, term
from circuits.netlist.part import Element, Part, joined
from circuits.readers.base import MAX_SIZE, Request
from circuits.readers.verilog_a import memory
from circuits.readers.verilog_a.algebra import Algebra, leaves
from circuits.readers.verilog_a.execution import Execution
from circuits.readers.verilog_a.model import Branch, Derivative, Model, main_path, touching
from circuits.readers.verilog_a.module import BOTTOM, TERMINALS, TOP, Module
from circuits.readers.verilog_a.nodes import changes_of_states, without_side_nodes
from circuits.readers.verilog_a.operators import Operators
from circuits.readers.verilog_a.polarity import keep_power_positive
from circuits.readers.verilog_a.rest import Rest
from circuits.readers.verilog_a.source import VerilogFile
from circuits.readers.verilog_a.stops import as_states, limits_of

MAX_ENTRIES = 100
"""Branches, states and kept variables that affect the terminals."""

MAX_FORMULAS = 4000
FARADS = 1e-12


@lru_cache(64)
def memristor(source: VerilogFile, request: Request) -> Part:
    module = Module(source, request)
    with module.line.blame():
        model = _recovered(module)
        _refuse_obstacles(model)
        changes_of_states(model)
        found = limits_of(model)
        memory.present_values(model)
        memory.refuse_kept(model)
        keep_power_positive(model)
        states, names = as_states(model, found)
        _refuse_faults(model)
        elements = _elements(model)
    terms = [*model.terms, *(x for element in elements for x in element.terms)]
    return Part(
        source.title(module.name),
        TERMINALS,
        tuple(elements),
        states,
        parameters_of(terms),
        notes=tuple(dict.fromkeys(model.notes)),
        temperature=request.temperature,
        written={node: net for net, node in module.nodes.items()} | names,
        statements=frozenset([module.name]),
    )


def _recovered(module: Module) -> Model:
    """The model with a rate for each state, however it is written."""
    make = Algebra()
    operators, h = Operators(make), make.unknown("step")
    rest = Rest(Execution(module, operators))
    model, step = memory.later_step(rest, operators)
    if len(model.entries) > MAX_ENTRIES or sum(1 for _ in ordered(model.terms)) > MAX_FORMULAS:
        raise module.line.error(f"a device may have {MAX_ENTRIES} branches and states, and {MAX_FORMULAS:,} operations")
    _refuse_loose_ends(model)
    _refuse_obstacles(model)
    memory.step_from_clock(model, step.system.clock, h)
    length = memory.step_from_parameter(model, h, step.system.limits)

    used = {*leaves(*model.terms), *operators.fixed}
    draws = [name for draw, name in (rest.first.system.draws | step.system.draws).items() if draw in used]
    model.notes += [
        *rest.first.notes,
        *step.notes,
        *(f"each random number from {name} is set to its mean" for name in draws),
    ]

    def settled(x: Term) -> Term:
        """No factor moves a zero."""
        constant = x.kind == "parameter" and (x in operators.fixed or not x.value or x is length)
        return make.own(0 if x is length else x.value or 0) if constant else x

    model.rewrite(settled)
    memory.drop_unread(model)
    memory.euler_states(model, h)
    memory.present_values(model)
    without_side_nodes(model, rest)
    model.rewrite(settled)
    for node in module.initial:
        if make.unknown("node", node) not in model.entries:
            raise module.line.error(
                f"{module.net_at(node)} is not a state that affects the terminals, so it has no start"
            )
    return model


def _refuse_obstacles(model: Model) -> None:
    for x in leaves(*model.terms):
        if x in model.make.obstacles:
            raise model.make.obstacles[x]


def _refuse_loose_ends(model: Model) -> None:
    module, branches = model.module, model.all(Branch)
    at = touching(branches)
    if BOTTOM not in joined((x.nodes for x in branches.values()), [TOP]):
        raise module.line.error(
            f"nothing joins {module.net_at(TOP)} to {module.net_at(BOTTOM)}; name the two terminals with pins"
        )
    for x in leaves(*model.terms):
        for node in x.names if x.kind == "v" else ():
            if node != "0" and node not in at:
                raise (model.user(x) or module).line.error(
                    f"this depends on {module.net_at(node)}, which nothing drives"
                )


def _refuse_faults(model: Model) -> None:
    for entry in model.entries.values():
        terms = list(entry.terms.values())
        if sum(x.size for x in terms) > MAX_SIZE:
            raise entry.line.error(f"written out, the formula for {entry.name} has over {MAX_SIZE:,} terms")
        used = [*terms, *(part for x in ordered(terms) if x.value is None for part in x.parts)]
        if any(x.value != x.value for x in used):
            raise entry.line.error(
                f"a value for {entry.name} is not finite; "
                "look for a division by zero, or a root or logarithm of a negative"
            )


def _elements(model: Model) -> list[Element]:
    """A derivative that is not simply a branch's own capacitor is the current in one that a source charges."""
    make, elements, branches = model.make, list[Element](), model.all(Branch)
    path = main_path(branches.values())
    for n, (leaf, change) in enumerate(model.all(Derivative).items()):
        for flow, branch in branches.items():
            across = make.across(*branch.nodes)
            if leaf in set(leaves(branch.law)) and not set(branch.nodes) <= {*path, "0"}:
                raise change.line.error("this ddt() is neither that of one state, nor on the way between the terminals")
            probe = make.factors(across)[1]
            farads = make(
                "/", make("*", make.slope(branch.law, leaf), make.slope(change.of, probe)), make.slope(across, probe)
            )
            own = [x for x in leaves(change.of) if x.value is None] == [probe] and is_linear(branch.law, leaf)
            if own and branch.forced.equals(0) and farads.value and not model.user(flow):
                elements.append(Element("c", f"{flow.names[0]}_{n}", branch.nodes, (farads,), line=change.line))
                branch.law = make.put(branch.law, {leaf: make.zero})
        if model.user(leaf):
            at_rest = make.put(model.at_start(change.of), {x: make.zero for x in leaves(change.of) if x.kind in "vi"})
            if not at_rest.equals(0):
                raise change.line.error(
                    "ddt() of something that is not zero at rest can be translated only for a state"
                )
            unit = _unit(change.of)
            elements.append(Element("bv", f"d{n}", (f"d{n}", "0"), (change.of / unit,), line=change.line))
            elements.append(Element("c", f"dc{n}", (f"d{n}", "0"), (term(FARADS),), line=change.line))
            model.put({leaf: make.put(current(f"dc{n}") * (unit / FARADS), {})})
    for flow, branch in branches.items():
        kind, law = "bv" if branch.forced.equals(1) else "bi", branch.law
        if branch.forced.kind != "number":  # Where it is not forced, V = V + I − law.
            kind, law = "bv", make("?", branch.forced, law, make("+", make.across(*branch.nodes), make("-", flow, law)))
        elements.append(Element(kind, flow.names[0], branch.nodes, (law,), line=branch.line))
    return elements


def _unit(x: Term) -> float:
    """Its size with 1 V on each probe, or 1 mA."""
    (size,) = evaluate([x], lambda y: y.value or (1e-3 if y.kind == "i" else 1.0))
    return abs(float(size)) if 0 < abs(size) < math.inf else 1.0
