"""One instance of a subcircuit: what its names stand for."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from circuits.netlist.expressions import Term, current, parameter, term, voltage
from circuits.netlist.origin import Fault, Line
from circuits.netlist.part import ROOM, parameter_name
from circuits.quantities import nearest
from circuits.readers.base import MAX_SIZE, Request
from circuits.readers.spice.builder import MAX_ELEMENTS, MAX_TERMS, Netlist
from circuits.readers.spice.functions import CONSTANTS, Dialect, Functions
from circuits.readers.spice.library import Definition, Library, Subcircuit
from circuits.readers.spice.operators import worked_out
from circuits.readers.spice.syntax import Cursor, Tree

GROUNDS = ("0", "gnd", "gnd!")


class Translation:
    """What all scopes share. If `variable`, the outermost subcircuit's parameters stay parameters.

    If `from_zero`, there is no operating point: `charged` holds the capacitors' own initial voltages, and `initial`
    those of nodes, until all are known. If `nominal`, a statistical function gives its mean.
    """

    def __init__(self, library: Library, outermost: Subcircuit, request: Request, variable: bool) -> None:
        self.library, self.outermost, self.given, self.variable = library, outermost, dict(request.parameters), variable
        self.netlist, self.steps, self.nominal = Netlist(request.temperature), 0, False
        named = request.dialect
        self.dialect = Dialect(named, named == "ngspice" if named else library.ngspice, self.netlist.notes.append)
        self.functions = {flag: Functions(self.dialect._replace(behavioural=flag)) for flag in (False, True)}
        self.file = Scope(self, library.top)
        self.from_zero = variable and bool(self.setting("uic") + self.setting("skipbp"))
        self.charged: dict[str, Term | None] = {}
        self.initial: dict[str, tuple[Term, Line]] = {}
        self._instances: set[str] = set()
        self.before_instance: Callable[[Scope], None] = lambda instance: None

    def enter(self, instance: str) -> None:
        if instance in self._instances:
            raise Fault(f"there are two instances named {instance[:-1]}")
        if len(self._instances) >= MAX_ELEMENTS:
            raise Fault(f"written out, the model has more than {MAX_ELEMENTS:,} subcircuits")
        self._instances.add(instance)

    def setting(self, name: str) -> list[Definition]:
        found = self.library.settings.get(name, [])
        self.netlist.statements.update(line.text for line, _ in found)
        return found

    def value(self, setting: Definition) -> Term:
        with setting.line.blame():
            return self.file.resolve(_parsed(setting.body))

    def option(self, name: str, usual: float) -> float:
        """The value that the file's last `.options` gives it."""
        found = self.setting(name)
        return self.value(found[-1]).value or 0.0 if found else usual

    def temperature(self) -> float:
        """°C, for what depends on it. The file's test bench may not say otherwise, unless the design has chosen."""
        celsius = self.netlist.temperature
        for line, text in self.library.settings.get("temp", ()) if celsius == ROOM else ():
            if not _is_number(text, ROOM):
                raise line.error(
                    "the model depends on the temperature, which is 27 °C unless simulation.temperature sets it; "
                    "set that, or remove this"
                )
        return celsius

    def warming(self) -> float:
        """Kelvin above the temperature at which the file's values were measured."""
        return self.temperature() - self.option("tnom", ROOM)


class _View(NamedTuple):
    """What an expression sees: the value of each name, the functions of a scope, and the built-in ones."""

    value: Callable[[str], Term]
    home: "Scope"
    built_in: Functions


class Scope:
    """A parameter is looked for in this instance, then in the one that called it, and so on out to the file.

    A model, a function or a subcircuit is looked for first around this subcircuit's definition, which is in `parent`.
    `passed` holds the values on the line that called it, and `borrowed` the names that those use.
    """

    def __init__(
        self,
        whole: Translation,
        block: Subcircuit,
        caller: "Scope | None" = None,
        parent: "Scope | None" = None,
        path: str = "",
    ) -> None:
        self.whole, self.netlist, self.block, self.path = whole, whole.netlist, block, path
        self.caller, self.parent = caller, parent
        self.pins: dict[str, str] = {}
        self.passed: dict[str, Definition] = {}
        self.borrowed: set[str] = set()
        self.values: dict[str, Term | None] = {}

    def chain(self, link: str = "caller") -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = getattr(scope, link)

    def names(self, kind: str) -> list[str]:
        return [name for scope in self.chain() for name in scope.block.names(kind)]

    def find(self, kind: str, name: str) -> tuple["Scope", Definition] | None:
        for scope in self.chain() if kind == "parameter" else (*self.chain("parent"), *self.chain()):
            if found := scope.block.find(kind, name):
                self.netlist.statements.add(found.line.text)
                return scope, found
        return None

    def need(self, kind: str, name: str) -> tuple["Scope", Definition]:
        if found := self.find(kind, name):
            return found
        known = self.names(kind)[:1000]
        raise Fault(f"the {kind} {name} is not defined" + (f"; {nearest(name, known)}" if known else ""))

    def node(self, name: str) -> str:
        if name in self.pins:
            return self.pins[name]
        if name in GROUNDS:
            return "0"
        if name in self.whole.library.globals or name.startswith("$g_"):
            raise Fault(f"{name} is a global node, which nothing here drives; make it a pin")
        return self.netlist.name("n", self.path + name)

    def element(self, name: str) -> str:
        return self.netlist.name("", self.path + name, of="element")

    def parameter(self, name: str) -> Term:
        if not self.find("parameter", name):
            if name in ("temp", "temper"):
                return term(self.whole.temperature())
            if name == "time" or name in CONSTANTS:
                return Term("time") if name == "time" else term(CONSTANTS[name])
        scope, definition = self.need("parameter", name)
        if name not in scope.values:
            scope.values[name] = None
            line, tree = scope.passed.get(name, definition)
            with line.blame():
                scope.values[name] = scope._work_out(name, tree)
        if (value := scope.values[name]) is None:
            raise Fault(f"{name} is defined in terms of itself")
        return value

    def _work_out(self, name: str, tree: Tree) -> Term:
        whole, caller = self.whole, self.caller

        def seen(other: str) -> Term:
            """Ron={2*Ron} takes the caller's."""
            return (caller if other == name and caller and caller.find("parameter", name) else self).parameter(other)

        def as_passed(other: str) -> Term:
            """In `X1 … g=7 h={g}`, ngspice takes the g of the subcircuit that is called, and others the caller's."""
            assert caller
            self.borrowed |= {other} - {name}
            return seen(other) if whole.dialect.named == "ngspice" else caller.parameter(other)

        settable = not self.path and (caller or ("parameter", name) not in whole.outermost.defined)
        if settable and name in whole.given:
            value = term(whole.given[name])
        elif caller and name in self.passed:
            value = caller._resolve(tree, _View(as_passed, caller, whole.functions[False]))
        else:
            value = self._resolve(tree, _View(seen, self, whole.functions[False]))
        # One that is worked out from others must follow them, and no factor moves a zero.
        if not (settable and whole.variable and value.kind == "number" and value.value):
            return value
        return parameter(parameter_name(name), value.value)

    def resolve(self, tree: Tree, *, behavioural: bool = False) -> Term:
        return self._resolve(tree, _View(self.parameter, self, self.whole.functions[behavioural]))

    def _resolve(self, tree: Tree, view: _View) -> Term:
        kind, head, *rest = tree
        self.whole.steps += 1
        if self.whole.steps > MAX_TERMS:
            raise Fault(f"written out, the model has more than {MAX_TERMS:,} terms")
        if kind == "number":
            return term(head)
        if kind == "name":
            return view.value(head)
        if kind in ("v", "i"):
            if self.find("function", kind):
                raise Fault(f"{kind}() is both a function of this file and a probe; rename the function")
            return voltage(self.node(head), self.node(rest[0])) if kind == "v" else current(self.element(head))
        if kind == "row":
            row = [x if isinstance(x, str) else self._resolve(x, view) for x in (head, *rest)]
            result = worked_out(row, view.built_in)
        else:
            result = self._call(head, [self._resolve(part, view) for part in rest], view)
        if result.size > MAX_SIZE:
            raise Fault(f"written out, this expression has more than {MAX_SIZE:,} terms")
        return result

    def _call(self, name: str, parts: list[Term], view: _View) -> Term:
        if found := view.home.find("function", name) or self.find("function", name):
            home, (line, (formals, text)) = found
            if len(formals) != len(parts):
                raise Fault(f"{name}() takes {len(formals)} arguments, not {len(parts)}")
            # ngspice pastes a function's text in, so it also sees the arguments of the function that calls it.
            given = dict(zip(formals, parts, strict=True))
            outer = view.value if self.whole.dialect.named == "ngspice" else self.parameter
            with line.blame():
                inside = _View(lambda name: given[name] if name in given else outer(name), home, view.built_in)
                return self._resolve(_parsed(text), inside)
        if name in ("sdt", "idt") and len(parts) in (1, 2, 3):
            return self.netlist.integral(*parts[:2], *(view.built_in.call("buf", [x]) for x in parts[2:]))
        if name in ("gauss", "agauss", "unif", "aunif") and parts and self.whole.nominal:
            return parts[0]
        if name == "ddt" and len(parts) == 1:
            return self.netlist.derivative(*parts)
        return view.built_in.call(name, parts)

    def read(self, cursor: Cursor, *, behavioural: bool = False) -> Term:
        return self.resolve(cursor.expression(), behavioural=behavioural)

    def options(self, cursor: Cursor, *known: str) -> dict[str, Term]:
        """The `name=value` pairs that end a statement. Those that only affect noise or the step are dropped."""
        trees = cursor.assignments()
        for name in trees:
            if name not in (*known, "noisy", "tripdv", "tripdt"):
                raise Fault(f"{name}= is not supported on this element")
        return {name: self.resolve(tree) for name, tree in trees.items() if name in known}


def _is_number(text: str, number: float) -> bool:
    try:
        return _parsed(text) == ("number", number)
    except Fault:
        return False


@lru_cache(1024)
def _parsed(text: str) -> Tree:
    cursor = Cursor(text)
    tree = cursor.expression()
    cursor.end()
    return tree
