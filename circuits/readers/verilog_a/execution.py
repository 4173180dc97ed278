"""Runs a module's statements once, on expressions. Where a condition is open, it takes both ways and joins them."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from circuits.netlist.expressions import Term, current, parameter
from circuits.netlist.origin import Fault, Line
from circuits.netlist.part import parameter_name
from circuits.readers.verilog_a.grammar import Tree, kind_of, line_of
from circuits.readers.verilog_a.model import Branch, Derivative, Entry, Integral
from circuits.readers.verilog_a.module import Module
from circuits.readers.verilog_a.operators import PRECEDENCE, Operators, Value
from circuits.readers.verilog_a.ranges import check_range
from circuits.readers.verilog_a.system import AT_REST, System

MAX_STATEMENTS = 20_000
MAX_STEPS = 200_000
MAX_ARRAY = 1000


class _Variable(NamedTuple):
    """`key` is its place among a run's values. An array has `indices`, which each follow the key."""

    key: str
    integer: bool
    indices: range | None = None


_Name = _Variable | Value | dict[int, Value]


class Execution:
    """One time step: the first, unless it is given the values that the variables had `before` it.

    `values` ends with those of the variables, and `entries` with the branches, integrals and derivatives. `lines` has
    each variable's last assignment.
    """

    def __init__(self, module: Module, operators: Operators, before: Mapping[str, Term] | None = None) -> None:
        self.module, self.operators, self.make, self.before = module, operators, operators.make, before
        self.system = System(module, operators, self._value, first=before is None)
        self.names: ChainMap[str, _Name] = ChainMap()
        self.values: ChainMap[str, Term] = ChainMap()
        self.entries: dict[Term, Entry] = {}
        self.lines: dict[str, Line] = {}
        self.notes: list[str] = []
        self.line, self._condition = module.line, self.make.one
        self._laws: ChainMap[str, Term] = ChainMap()
        self._ranges: list[tuple[Tree, Value]] = []
        self._seen, self._steps, self._calls = Counter[object](), 0, list[str]()
        for item in module.items:
            self._declare(item, "")
        for declared, value in self._ranges:
            with self._at(declared):
                check_range(module, declared, value.term, self._value)
        blocks = [item.children for item in module.items if kind_of(item) == "analog"]
        for initial, statement in sorted(blocks, key=lambda block: not block[0]):
            if before is None or not initial:
                self._run(statement)
        for leaf, branch in self.entries.items():
            if isinstance(branch, Branch) and f"law {leaf.names[0]}" in self._laws:
                branch.law, branch.forced = (self._laws[f"{key} {leaf.names[0]}"] for key in ("law", "forced"))

    @contextmanager
    def _at(self, tree: Tree) -> Iterator[None]:
        outer, self.line = self.line, line_of(tree) or self.line
        with self.line.blame():
            yield
        self.line = outer

    def _counted(self, what: object, most: int) -> int:
        self._seen[what] += 1
        if self._seen[what] > most:
            raise Fault(f"with its loops and functions written out, the model has more than {most:,} {what}")
        return self._seen[what]

    # Declarations

    def _declare(self, item: Tree, scope: str) -> None:
        """Variables whose `scope` starts with a bracket belong to one call of a function."""
        if kind_of(item) not in ("parameters", "variables"):
            return
        count = 2 if kind_of(item) == "parameters" else 1
        for declared in item.children[count:]:
            with self._at(declared):
                if (name := str(declared.children[0])) in self.names.maps[0]:
                    raise Fault(f"{name} is declared twice")
                kind = item.children[count - 1]
                if count == 1:
                    self._variable(declared, scope + name, kind != "real")
                else:
                    self.names[name] = self._parameter(declared, kind, not scope and item.children[0] == "parameter")

    def _initial(self, span: Tree, tree: Tree) -> dict[int, Value]:
        """By index; a plain value has the index 0."""
        zero = Value(self.make.zero, True)
        if span is None:
            return {0: zero if tree is None else self._value(tree)}
        first, last = (int(self.operators.settled(self._value(x).term, "an array's size")) for x in span.children)
        if abs(last - first) >= MAX_ARRAY:
            raise Fault(f"an array may have {MAX_ARRAY:,} elements")
        indices = range(first, last + 1) if first <= last else range(first, last - 1, -1)
        if tree is not None and (kind_of(tree) != "array" or len(tree.children) != len(indices)):
            raise Fault(f"this array needs {len(indices)} values, in braces")
        return {index: zero if tree is None else self._value(tree.children[n]) for n, index in enumerate(indices)}

    def _variable(self, declared: Tree, key: str, integer: bool) -> None:
        name, span, tree = declared.children
        initial = self._initial(span, tree)
        self.names[name] = _Variable(key, integer, span and range(min(initial), max(initial) + 1))
        for index, value in initial.items():
            self._counted("variables", MAX_STATEMENTS)
            place = f"{key}[{index}]" if span else key
            if key[0] == "(" or place not in self.values:  # A block's own variables last, and are declared only once.
                kept = (self.before or {}).get(place)
                self.values.maps[-1][place] = self.operators.stored(value, integer) if kept is None else kept

    def _parameter(self, declared: Tree, kind: str | None, settable: bool) -> _Name:
        name, span, tree, *_ = declared.children
        values, given = self._initial(span, tree), self.module.given.get(name) if settable else None
        if given is not None:
            if span or kind == "string" or (kind == "integer" and given % 1):
                raise Fault(f"{name} cannot be {given:g}, as it is {'an array' if span else f'of the type {kind}'}")
            values = {0: Value(self.make.own(given), values[0].integer and not given % 1)}
        for index, value in values.items():
            if value.term.value is None:
                raise Fault(f"the value of {name} must be a constant")
            integer = value.integer if kind is None else kind != "real"
            values[index] = Value(self.operators.stored(value, integer), integer)
        if span:
            return values
        value = values[0]
        if settable and kind in (None, "real") and value.term.kind == "number":  # Others follow what they are made of.
            key = parameter_name(self.module.keys[name])
            value = value._replace(term=self.make.own(parameter(key, self.operators.settled(value.term, name))))
        self._ranges += [(declared, value)] * settable
        return value

    # Statements

    def _run(self, statement: Tree) -> None:
        if statement is not None:
            with self._at(statement):
                self._counted("statements", MAX_STATEMENTS)
                getattr(self, f"_{kind_of(statement)}")(*statement.children)

    def _block(self, *children: Tree) -> None:
        if not children or kind_of(children[0]) != "NAME":
            for statement in children:
                self._run(statement)
            return
        self.names = self.names.new_child()
        name = children[0]
        scope = f"({self._seen['calls']} {id(name)})" if self._calls else f"{id(name)}."
        for child in children[1:]:
            if kind_of(child) in ("parameters", "variables", "direction"):
                self._declare(child, scope)
            else:
                self._run(child)
        self.names = self.names.parents

    def _statement(self, assignment: Tree) -> None:
        self._assignment(*assignment.children)

    def _assignment(self, target: Tree, tree: Tree) -> None:
        self._assign(target, self._value(tree))

    def _assign(self, target: Tree, value: Value) -> None:
        if kind_of(target) != "name" or not isinstance(variable := self._named(target.children[0]), _Variable):
            raise Fault("only a variable can be given a value")
        key = self._place(variable, target)
        self.values[key], self.lines[key] = self.operators.stored(value, variable.integer), self.line
        if isinstance(integral := self.entries.get(value.term), Integral) and integral.name == "idt":
            integral.name = str(target.children[0])

    def _either(self, condition: Term, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        if condition.kind == "number":
            (then if condition.value else otherwise)()
            return
        outer, values, laws, found = self._condition, self.values, self._laws, []
        for way, holds in ((then, condition), (otherwise, self.make("==", condition, 0))):
            self._condition = self.make("&&", outer, holds)
            self.values, self._laws = values.new_child(), laws.new_child()
            way()
            found.append((self.values, self._laws))
        self._condition, self.values, self._laws = outer, values, laws
        for joined, first, second in zip((values, laws), *found, strict=True):
            for key in {**first.maps[0], **second.maps[0]}:
                joined[key] = self.make("?", condition, *(x.get(key, self.make.zero) for x in (first, second)))

    def _test(self, tree: Tree) -> Term:
        return self.operators.truth(self._value(tree).term)

    def _choice(self, test: Tree, then: Tree, otherwise: Tree) -> None:
        self._either(self._test(test), lambda: self._run(then), lambda: self._run(otherwise))

    def _case(self, subject: Tree, *arms: Tree) -> None:
        value = self._value(subject)

        def choose(left: Sequence[Tree]) -> None:
            if not left or len(left[0].children) == 1:
                self._run(left[0].children[0] if left else None)
                return
            *labels, statement = left[0].children
            matches = self.make.zero
            for label in labels:
                matches = self.make("||", matches, self.operators.binary("==", value, self._value(label)).term)
            self._either(matches, lambda: self._run(statement), lambda: choose(left[1:]))

        choose(sorted(arms, key=lambda arm: len(arm.children) == 1))

    def _for_loop(self, first: Tree, test: Tree, step: Tree, body: Tree) -> None:
        self._run(first)
        self._while_loop(test, body, step)

    def _while_loop(self, test: Tree, body: Tree, step: Tree = None) -> None:
        while self.operators.settled(self._test(test), "the number of times that a loop runs"):
            self._run(body)
            self._run(step)

    def _repeat_loop(self, times: Tree, body: Tree) -> None:
        count = self.operators.stored(self._value(times), integer=True)
        for _ in range(int(self.operators.settled(count, "the number of times that a loop runs"))):
            self._run(body)

    def _event(self, *children: Tree) -> None:
        *events, body = children
        fires = self.make.zero
        for event in events:
            name, *arguments = event.children if kind_of(event) in ("name", "call") else [""]
            if name in ("initial_step", "initial_instance", "initial_model"):
                wanted = kind_of(event) == "name" or not arguments or any(x in AT_REST for x in arguments)
                fires = self.make("||", fires, wanted and self.before is None)
            elif name not in ("final_step", "cross", "above", "timer"):
                raise Fault("an event must be initial_step, final_step, cross, above or timer")
            elif name != "final_step" and not (name == "cross" and self.before is None):
                cause = f"@({name}) changes the model at an instant; only states that move at a rate can be translated"
                fires = self.make("||", fires, self.operators.truth(self.make.obstacle(self.line, cause)))
        self._either(fires, lambda: self._run(body), lambda: None)

    def _task(self, call: Tree) -> None:
        self.notes += self.system.task(call, self._condition)

    def _contribution(self, target: Tree, tree: Tree) -> None:
        self._contribute(target, self._value(tree).term)

    def _contribute(self, target: Tree, amount: Term) -> None:
        """A potential discards the flows before it, and a flow the potentials."""
        make, (role, nodes, name) = self.make, self._access(target)
        if self._calls:
            raise Fault("a function cannot make a contribution")
        leaf, sign = self._branch(nodes, name)
        key, forced = leaf.names[0], role == "potential"
        if f"law {key}" not in self._laws:
            self.entries[leaf].line = self.line
        same = make("==", self._laws.get(f"forced {key}", make.zero), forced)
        earlier = make("?", same, self._laws.get(f"law {key}", make.zero), 0)
        self._laws[f"law {key}"] = make("+", earlier, make("*", sign, amount))
        self._laws[f"forced {key}"] = make.own(forced)

    def _indirect(self, target: Tree, equation: Tree) -> None:
        """V(x): a == b. As a contribution, V(x) <+ V(x) + a − b."""
        if kind_of(equation) != "row" or equation.children[1] != "==":
            raise Fault("this needs an equation, as in V(x): ddt(V(x)) == rate;")
        left, right = self._value(equation.children[0]), self._row(*equation.children[2:])
        self._contribute(target, self.make("+", self._value(target).term, self.make("-", left.term, right.term)))

    # Branches

    def _access(self, call: Tree) -> tuple[str, tuple[str, str], str]:
        """Whether it is the "potential" or the "flow"; between which nodes; and the branch's name, if it has one."""
        function, *arguments = call.children
        if not 1 <= len(arguments) <= 2 or any(kind_of(x) != "name" or x.children[1] is not None for x in arguments):
            raise Fault(f"{function}() needs one or two nets, or a branch")
        nets, name = [str(x.children[0]) for x in arguments], ""
        if len(nets) == 1 and nets[0] in self.module.branches:
            nets, name = self.module.branches[nets[0]], nets[0]
        roles = [self.module.role(function, net) for net in nets]
        if not roles[0] or len(nets) > 2:
            raise Fault(f"{function}() is not the potential or the flow of {nets[0]}")
        high, low = [*(self.module.nodes[net] for net in nets), "0"][:2]
        return roles[0], (high, low), name

    def _branch(self, nodes: tuple[str, str], name: str) -> tuple[Term, int]:
        """Its current, and whether that flows this way. Until something is contributed to it, it is an ammeter."""
        if nodes[0] == nodes[1]:
            raise Fault("both ends of this branch are the same node")
        high, low = nodes if name else sorted(nodes, reverse=True)
        number = f"_{list(self.module.branches).index(name)}" if name else ""
        leaf, label = self.make.own(current(f"{high}_{low}{number}")), name or self.module.net_at(nodes[0])
        self.entries.setdefault(leaf, Branch(label, self.line, (high, low), self.make.one, self.make.zero))
        return leaf, 1 if (high, low) == nodes else -1

    # Expressions

    def _value(self, tree: Tree) -> Value:
        self._counted("values", MAX_STEPS)
        if (kind := kind_of(tree)) == "NUMBER":
            return self.operators.number(tree)
        if kind == "STRING":
            return Value(self.make.own(self.operators.strings.setdefault(str(tree), len(self.operators.strings))), True)
        if kind == "array":
            raise Fault("a list in braces can only be the first value of an array")
        if kind == "unary":
            return self.operators.unary(tree.children[0], self._value(tree.children[1]))
        return self._row(*tree.children) if kind == "row" else getattr(self, f"_{kind}")(tree)

    def _row(self, first: Tree, *rest: Tree) -> Value:
        values, signs = [self._value(first)], list[str]()
        for sign, tree in [*zip(rest[::2], rest[1::2], strict=True), ("", None)]:
            while signs and PRECEDENCE[signs[-1]] >= PRECEDENCE.get(sign, -1):
                values[-2:] = [self.operators.binary(signs.pop(), *values[-2:])]
            if sign:
                signs.append(str(sign))
                values.append(self._value(tree))
        return values[0]

    def _conditional(self, tree: Tree) -> Value:
        condition, then, otherwise = self._test(tree.children[0]), *map(self._value, tree.children[1:])
        return Value(self.make("?", condition, then.term, otherwise.term), then.integer and otherwise.integer)

    def _named(self, name: str) -> _Name:
        if name not in self.names:
            raise Fault(f"{name} is not declared as a variable or a parameter")
        return self.names[name]

    def _index(self, indices: range | Mapping[int, Value] | None, tree: Tree) -> int | None:
        name, index = tree.children
        if (indices is None) != (index is None):
            raise Fault(f"{name} is not an array" if indices is None else f"{name} is an array, and needs an index")
        if indices is None:
            return None
        number = int(self.operators.settled(self.operators.stored(self._value(index), integer=True), "an index"))
        if number not in indices:
            raise Fault(f"{name} has no element {number}")
        return number

    def _place(self, variable: _Variable, tree: Tree) -> str:
        index = self._index(variable.indices, tree)
        return variable.key if index is None else f"{variable.key}[{index}]"

    def _name(self, tree: Tree) -> Value:
        if (name := tree.children[0])[0] == "$":
            return self.system.function(name, [], self.line)
        if isinstance(found := self._named(name), _Variable):
            return Value(self.values[self._place(found, tree)], found.integer)
        index = self._index(found if isinstance(found, dict) else None, tree)
        return found[index or 0] if isinstance(found, dict) else found

    def _call(self, tree: Tree) -> Value:
        name, *arguments = tree.children
        if arguments and kind_of(arguments[0]) == "LESS":
            return Value(self.make.obstacle(self.line, "the current of a port cannot be read; probe a branch"))
        if name in self.module.functions:
            return self._function(self.module.functions[name], arguments)
        if name in (*self.module.access.values(), "potential", "flow"):
            role, nodes, branch = self._access(tree)
            probe = self.make.across(*nodes) if role == "potential" else self.make("*", *self._branch(nodes, branch))
            return Value(probe)
        if name in ("ddt", "idt") and arguments:
            return Value(self._in_time(tree, [self._value(x).term for x in arguments[: 3 if name == "idt" else 1]]))
        return self.system.function(name, arguments, self.line)

    def _in_time(self, tree: Tree, arguments: list[Term]) -> Term:
        make, name = self.make, str(tree.children[0])
        leaf = make.unknown(name, str(id(tree)), str(self._counted(id(tree), MAX_STATEMENTS)))
        if name == "ddt":
            if self.before is None or arguments[0].value is not None:
                return make.zero
            self.entries[leaf := make.unknown(name, str(id(arguments[0])))] = Derivative(name, self.line, arguments[0])
            return leaf
        if self._condition.value is None or self._calls:
            return make.obstacle(self.line, "idt() may not be in a function, or under a condition that changes")
        if arguments[2:] and not arguments[2].equals(0) and self.before is not None:
            return make.obstacle(self.line, "an integral that is reset during the run cannot be translated")
        if len(arguments) == 1:
            self.notes.append("an integral that is given no initial value starts from 0")
        start = [*arguments, make.zero][1]
        self.entries[leaf] = Integral(name, self.line, arguments[0], start)
        return start if self.before is None else leaf

    def _function(self, definition: Tree, trees: Sequence[Tree]) -> Value:
        kind, name, *declarations, body = definition.children
        ways = [x.children for x in declarations if kind_of(x) == "direction"]
        formal = [(str(one), way[0]) for way in ways for one in way[-1].children]
        if name in self._calls:
            raise Fault(f"{name}() calls itself")
        if len(trees) != len(formal):
            raise Fault(f"{name}() takes {len(formal)} arguments, not {len(trees)}")
        given, outer = [self._value(tree) for tree in trees], self.names
        scope = f"({self._counted('calls', MAX_STATEMENTS)})"
        self.names = ChainMap({}, outer.maps[-1])
        self._calls.append(name)
        for item in declarations:
            self._declare(item, scope)
        typed = {str(one): way[1] for way in ways if len(way) == 3 for one in way[-1].children} | {name: kind}
        variables = []
        for (one, way), value in zip([*formal, (name, "output")], [*given, None], strict=True):
            variable = self.names.maps[0].setdefault(one, _Variable(scope + one, typed.get(one) == "integer"))
            if not isinstance(variable, _Variable) or variable.indices:
                raise Fault(f"{one} of {name}() must be a real or an integer")
            passed = self.operators.stored(value, variable.integer) if value and way != "output" else self.make.zero
            self.values[variable.key] = passed
            variables.append(variable)
        self._run(body)
        self._calls.pop()
        self.names, (*results, result) = outer, (Value(self.values[x.key], x.integer) for x in variables)
        for tree, (_, way), value in zip(trees, formal, results, strict=True):
            if way != "input":
                self._assign(tree, value)
        return result
