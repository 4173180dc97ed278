"""What a module declares, and what the design asks of it."""

import re
from collections import Counter

from circuits.netlist.origin import Fault, Line
from circuits.netlist.part import parameter_name
from circuits.quantities import nearest
from circuits.readers.base import Request
from circuits.readers.verilog_a import standard
from circuits.readers.verilog_a.grammar import Tree, kind_of, line_of, parsed
from circuits.readers.verilog_a.source import VerilogFile

TERMINALS = TOP, BOTTOM = "top__", "bottom__"


class Module:
    """`nodes` gives each net a name that is safe in a netlist, and `keys` each parameter its name in a design."""

    def __init__(self, source: VerilogFile, request: Request) -> None:
        self.name, self.request = source.chosen(request.name), request
        self.line: Line = source.modules[self.name][0].line
        *natures, module = parsed([*source.natures, *source.modules[self.name]]).children
        _, ports, *self.items = module.children
        self.access, self.disciplines = dict(standard.ACCESS), dict(standard.DISCIPLINES)
        self.nets: dict[str, str] = {}
        self.grounds: set[str] = set()
        self.branches: dict[str, list[str]] = {}
        self.functions: dict[str, Tree] = {}
        self.aliases: dict[str, str] = {}
        self.ports = [str(port.children[-1]) for port in ports.children]
        discipline = None
        for port in ports.children:  # As in (inout electrical a, b).
            discipline = discipline if len(port.children) == 1 else port.children[1] if port.children[2:] else None
            self.nets |= {str(port.children[-1]): str(discipline)} if discipline else {}
        for item in (*natures, *self.items):
            with (line_of(item) or self.line).blame():
                self._declare(kind_of(item), item)
        with self.line.blame():
            self.nodes = {net: "0" if net in self.grounds else f"n{n}" for n, net in enumerate(self.nets)}
            self.nodes |= dict(zip(self._terminals(), TERMINALS, strict=True))
            self.keys = self._keys()
            self.given = {self.parameter(key): value for key, value in request.parameters}
            self.initial = {self._inner(key): value for key, value in request.initial}

    def _declare(self, kind: str, item: Tree) -> None:
        first, *rest = item.children
        if kind == "nature":
            given = {str(x.children[0]): x.children[1] for x in rest[1:]}
            named = kind_of(given.get("access")) == "name"
            self.access[first] = str(given["access"].children[0]) if named else self.access.get(rest[0], "")
        elif kind == "discipline":
            self.disciplines[first] = {str(x.children[0]): str(x.children[1]) for x in rest}
        elif kind in ("nets", "direction", "ground"):
            *words, names = item.children[kind == "direction" :]
            if words and words[0] not in self.disciplines:
                raise Fault(f"{words[0]} is neither a discipline nor a declaration that can be read")
            self.nets |= {str(name): str(words[0]) for name in names.children if words}
            if kind == "ground":
                self.grounds.update(names.children)
                self.nets = dict.fromkeys(map(str, names.children), "electrical") | self.nets
        elif kind == "branch":
            self.branches |= {str(name): list(map(str, first.children)) for name in rest[0].children}
        elif kind == "function":
            self.functions[rest[0]] = item
        elif kind == "alias":
            self.aliases[first.lower()] = str(rest[0])

    def _terminals(self) -> list[str]:
        names = self.request.pins or self.ports[:2]
        if len(names) != 2:
            raise Fault(f"a device has two terminals, not {len(names)}")
        terminals = []
        for name in names:
            found = [port for port in self.ports if name in (port, port.lower())]
            if len(found) != 1:
                raise Fault(f"{self.name} has no one pin {name!r}; its pins are {', '.join(self.ports[:20])}")
            if self.role("V", found[0]) != "potential" or found[0] in self.grounds:
                raise Fault(f"the pin {found[0]} is not an electrical terminal; name the two terminals with pins")
            terminals += found
        if terminals[0] == terminals[1]:
            raise Fault(f"the pin {terminals[0]} is named twice")
        return terminals

    def _keys(self) -> dict[str, str]:
        """A design's keys have no letter case, so names that differ in nothing else are numbered."""
        groups = [item.children for item in self.items if kind_of(item) == "parameters"]
        names = [str(x.children[0]) for kind, _, *found in groups if kind == "parameter" for x in found]
        plain = {name: re.sub(r"^(?![a-z])|[^a-z0-9_]", "_", name.lower())[:60] for name in names}
        counts, keys = Counter(map(parameter_name, plain.values())), {}
        for name, key in plain.items():
            numbered = key
            while counts[parameter_name(numbered)] > (numbered == key):
                counts[f"#{key}"] += 1
                numbered = f"{key}_{counts[f'#{key}']}"
            keys[name] = numbered
        return keys

    def parameter(self, key: str) -> str:
        """The one that a design's key names."""
        names = {key: name for name, key in self.keys.items()}
        if (name := names.get(key, self.aliases.get(key))) in self.keys:
            return str(name)
        if alike := [f"{numbered} for {name}" for name, numbered in self.keys.items() if name.lower() == key]:
            raise Fault(f"several parameters are called {key!r}; write {', '.join(alike)}")
        raise Fault(f"{self.name} has no parameter {key!r}; {nearest(key, list(names)[:200])}")

    def _inner(self, key: str) -> str:
        inner = [net for net, node in self.nodes.items() if node not in ("0", *TERMINALS)]
        if len(found := [net for net in inner if net.lower() == key]) != 1:
            raise Fault(f"{self.name} has no one inner node {key!r}; {nearest(key, inner[:200])}")
        return self.nodes[found[0]]

    def role(self, function: str, net: str) -> str | None:
        """Whether this function reads the net's "potential" or its "flow"."""
        if net not in self.nets:
            raise Fault(f"{net} is not declared as a net, as in `electrical {net};`")
        natures = self.disciplines.get(self.nets[net], {})
        roles = [role for role in ("potential", "flow") if role in natures]
        return next((role for role in roles if function in (role, self.access.get(natures[role]))), None)

    def net_at(self, node: str) -> str:
        return next((net for net, at in self.nodes.items() if at == node), node)
