"""The first step: the device has no voltage across it, and its inner nodes are at their operating point."""

import numpy as np

from circuits.netlist.calculus import is_linear
from circuits.netlist.expressions import Term, evaluate
from circuits.readers.verilog_a.execution import Execution
from circuits.readers.verilog_a.model import Branch, main_path, touching

_TRIED = np.concatenate([-np.logspace(12, -18, 601), [0], np.logspace(-18, 12, 601)])


class Rest:
    """`notes` holds what was assumed of a node, for when it turns out to be a state."""

    def __init__(self, first: Execution) -> None:
        self.first, self.make, self.notes = first, first.make, dict[str, str]()
        self.branches = {leaf: x for leaf, x in first.entries.items() if isinstance(x, Branch)}
        self.at = touching(self.branches)
        self.path = main_path(self.branches.values())
        self.potentials = dict.fromkeys([*self.path, "0"], self.make.zero)
        self.potentials |= {node: self.make.own(value) for node, value in first.module.initial.items()}

    def value(self, x: Term) -> Term:
        return self.make.rewritten([x], self.leaf)[0]

    def leaf(self, x: Term) -> Term:
        if x.kind == "v":
            return self.make("-", *map(self.potential, x.names))
        if x.kind != "i":
            return x
        branch = self.branches[x]
        if set(branch.nodes) <= self.path or any(len(self.at[node]) == 1 for node in set(branch.nodes) - {"0"}):
            return self.make.zero
        return self.make.obstacle(branch.line, "the start of the model depends on the current of this branch")

    def potential(self, node: str) -> Term:
        if node not in self.potentials:
            make, name, known = self.make, self.first.module.net_at(node), dict(self.potentials)
            line = self.branches[self.at[node][0]].line if self.at[node] else self.first.module.line
            self.potentials[node] = x = make.obstacle(
                line, f"{name} has no one value at rest; give its start in device.initial"
            )
            flows, forced = make.zero, None
            for branch in map(self.branches.__getitem__, self.at[node]):
                law = make("*", 1 if branch.nodes[0] == node else -1, self.value(branch.law))
                if self.value(branch.forced).value:
                    forced = make("-", make("-", x, self.potential(branch.other(node))), law)
                flows = make("+", flows, law)
            found = self._solved(flows if forced is None else forced, x, node) if self.at[node] else x
            self.potentials = {other: make.put(y, {x: found}) for other, y in (self.potentials | known).items()}
        return self.potentials[node]

    def _solved(self, residual: Term, x: Term, node: str) -> Term:
        make, name = self.make, self.first.module.net_at(node)
        if is_linear(residual, x) and make.slope(residual, x).value:
            return make.root(residual, x)

        def at(values: np.ndarray) -> np.ndarray:
            (found,) = evaluate([residual], lambda y: values if y is x else np.nan if y.value is None else y.value)
            return np.sign(np.broadcast_to(found, values.shape))

        signs = at(_TRIED)
        tried, signs = _TRIED[np.isfinite(signs)], signs[np.isfinite(signs)]
        if at(np.zeros(1))[0] == 0:
            self.notes[node] = (
                f"the model gives its node {name} no initial value, so it starts from 0 (see device.initial)"
            )
            return make.zero
        if len(changes := np.flatnonzero(np.diff(signs > 0))) != 1 or np.count_nonzero(signs == 0) > 1:
            return x
        low, high = tried[changes[0] : changes[0] + 2]
        for _ in range(8):
            points = np.linspace(low, high, 101)
            low, high = points[np.argmax(np.diff(at(points) > 0)) :][:2]
        self.notes[node] = (
            f"the model gives its node {name} no initial value, so it starts from {low:.6g} (see device.initial)"
        )
        return make.own(float(low))
