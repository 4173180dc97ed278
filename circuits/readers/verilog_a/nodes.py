"""Nodes that carry none of the terminals' current: each is a state, or a name for a formula."""

from circuits.netlist.calculus import is_linear
from circuits.netlist.expressions import Term
from circuits.readers.verilog_a.algebra import holds, leaves
from circuits.readers.verilog_a.model import Branch, Derivative, Integral, Model, main_path, touching
from circuits.readers.verilog_a.rest import Rest


def without_side_nodes(model: Model, rest: Rest) -> None:
    """A node that neither way fits stays in the network."""
    while any(_removed(model, rest, node) for node in _side_nodes(model)):
        model.prune()


def _side_nodes(model: Model) -> list[str]:
    branches = model.all(Branch)
    staying = {*main_path(branches.values()), "0"}
    return [node for node in touching(branches) if node not in staying]


def _removed(model: Model, rest: Rest, node: str) -> bool:
    make, changes = model.make, model.all(Derivative)
    branches = {leaf: x for leaf, x in model.all(Branch).items() if node in x.nodes}
    others, first = {x.other(node) for x in branches.values()}, next(iter(branches.values()))
    alone, base = len(branches) == 1, first.other(node) if len(others) == 1 else "0"
    if not alone and any(not x.forced.equals(0) or model.user(leaf) for leaf, x in branches.items()):
        return False
    x = make.unknown("node", node)

    def placed(value: Term) -> dict[Term, Term]:
        """The probes that change when the node is this far above its base."""
        probes = dict.fromkeys(branches, make.zero)
        for probe in leaves(*model.terms):
            if probe.kind == "v" and node in probe.names:
                sign, other = (1, probe.names[1]) if probe.names[0] == node else (-1, probe.names[0])
                probes[probe] = make("*", sign, make("+", value, make.across(base, other)))
        return probes

    residual, probes = make.zero, placed(x)
    for branch in branches.values():
        law = make.put(make("*", 1 if branch.nodes[0] == node else -1, branch.law), probes)
        residual = make("+", residual, make("?", branch.forced, make("-", law, x), law))
    moving = {y: of for y in leaves(residual) if y in changes and holds(of := make.put(changes[y].of, probes), x)}
    if moving:
        if any(y.value is None and y is not x for y in leaves(*moving.values())):
            return False
        unknown = make.unknown("rate", node)
        rates = {y: make("*", make.slope(of, x), unknown) for y, of in moving.items()}
        residual = make.put(residual, rates)
    elif len(others) == 1:
        unknown, rates = x, {}
    else:
        return False
    if not is_linear(residual, unknown) or (slope := make.slope(residual, unknown)).value == 0:
        return False
    if not moving and slope.value is None:
        return False
    value = make.root(residual, unknown)
    for leaf, branch in branches.items():  # What flows to another node still arrives there.
        if branch.other(node) == base:
            del model.entries[leaf]
        else:
            branch.nodes = ("0", branch.nodes[1]) if branch.nodes[0] == node else (branch.nodes[0], "0")
    if moving:
        start = make("-", rest.potential(node), rest.potential(base))
        model.entries[x] = Integral(model.module.net_at(node), first.line, value, start)
        model.notes += [rest.notes[node]] if node in rest.notes else []
    model.put(probes | {y: make.put(rate, {unknown: value}) for y, rate in rates.items()} if moving else placed(value))
    return True


def changes_of_states(model: Model) -> None:
    """The derivative of a formula of states follows from their rates."""
    make, integrals = model.make, model.all(Integral)
    unbounded = {x for x, state in integrals.items() if state.low is state.high is None}
    for leaf, change in model.all(Derivative).items():
        inside = [x for x in leaves(change.of) if x.value is None]
        if all(x in unbounded and not holds(integrals[x].rate, leaf) for x in inside):
            total = make.zero
            for x in inside:
                total = make("+", total, make("*", make.slope(change.of, x), integrals[x].rate))
            model.put({leaf: total})
    model.prune()
