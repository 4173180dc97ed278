"""A Verilog-A file's modules, found but not yet parsed, so that a fault in an unused one does no harm."""

from collections.abc import Container
from itertools import groupby
from pathlib import Path

from circuits.errors import CircuitError
from circuits.quantities import nearest
from circuits.readers.base import ReadFile
from circuits.readers.verilog_a.tokens import Token, read_tokens

_ENDS = {"module": "endmodule", "nature": "endnature", "discipline": "enddiscipline"}


class VerilogFile(ReadFile):
    """The tokens of each of its `modules`, and those of its `natures` and disciplines."""

    def __init__(self, path: Path) -> None:
        tokens, paths = read_tokens(path)
        super().__init__(path, paths, (token.text for token in tokens))
        self.modules, self.natures = dict[str, list[Token]](), list[Token]()
        block: list[Token] = []
        for token in tokens:
            if block or token.text != ";":
                block.append(token)
                if block[0].text not in _ENDS:
                    raise token.line.error(f"Verilog-A has a module here, not {token.text[:40]!r}")
                if token.text == _ENDS[block[0].text]:
                    self._keep(block)
                    block = []
        if block:
            raise block[0].line.error(f"this {block[0].text} has no {_ENDS[block[0].text]}")

    def _keep(self, block: list[Token]) -> None:
        if block[0].text != "module":
            self.natures += block
        elif (first := self.modules.setdefault(block[1].text, block)) is not block:
            raise block[0].line.error(f"{block[1].text} is already defined on line {first[0].line.number}")

    def chosen(self, name: str | None) -> str:
        """The module of that name, in any letter case; or else the only one."""
        if not self.modules:
            raise CircuitError(f"{self.path} holds no module")
        found = [one for one in self.modules if name is None or one.lower() == name.strip().lower()]
        if name in found or len(found) == 1:
            return name if name in found else found[0]
        if found:
            raise CircuitError(f"{self.path} holds several modules; set name to one of {', '.join(found[:20])}")
        raise CircuitError(f"{self.path} has no module {name!r}; {nearest(str(name), list(self.modules)[:100])}")

    def excerpt(self, used: Container[str]) -> str:
        """A file of only the `used` modules, which is read as this one is."""
        tokens = [*self.natures, *(token for name, block in self.modules.items() if name in used for token in block)]
        lines = (" ".join(token.text for token in line) for _, line in groupby(tokens, lambda token: token.line))
        return "\n".join(["// The module that the device uses, with its includes and macros in place.", *lines, ""])
