"""What a model asks of its simulator: the time, the temperature, random numbers, and tasks such as `$finish`."""

from collections.abc import Callable, Sequence

from circuits.netlist.expressions import Term, parameter
from circuits.netlist.origin import Fault, Line
from circuits.quantities import ZERO_CELSIUS
from circuits.readers.verilog_a import standard
from circuits.readers.verilog_a.grammar import Tree, kind_of
from circuits.readers.verilog_a.module import Module
from circuits.readers.verilog_a.operators import Operators, Value

AT_REST = ('"tran"', '"ic"', '"static"')
"""The analyses of the operating point before a transient."""

_PRINTING = ("strobe", "display", "write", "monitor", "debug")
_SILENT = (
    *(f"${to_file}{name}" for name in _PRINTING for to_file in ("", "f")),
    *("$warning", "$info", "$fclose", "$fflush", "$discontinuity", "$bound_step"),
)
_ENDING = ("$finish", "$stop", "$fatal", "$error")
_SMALL_SIGNAL = ("white_noise", "flicker_noise", "noise_table", "noise_table_log", "ac_stim")
_MEANS = {"normal": (1,), "uniform": (1, 2), "exponential": (1,), "poisson": (1,), "erlang": (2,), "chi_square": (1,)}
"""The arguments whose average is the mean of each distribution."""


class System:
    """In one time step, which may be the `first`. `value` works out an argument.

    `draws` are parameters of value zero, each added to the mean of a random number. `limits` are what `$bound_step` is
    given.
    """

    def __init__(self, module: Module, operators: Operators, value: Callable[[Tree], Value], *, first: bool) -> None:
        self.module, self.operators, self.make, self.value, self.first = module, operators, operators.make, value, first
        self.clock = self.make.zero if first else self.make.unknown("time")
        self.draws: dict[Term, str] = {}
        self.limits: list[Term] = []

    def task(self, call: Tree, condition: Term) -> list[str]:
        """A statement that is reached if the `condition` holds. Returns notes for the user."""
        name, *arguments = call.children
        if name in _ENDING and condition.value:
            raise Fault(f"with these parameters, the model itself stops the run, by {name}")
        if name in _ENDING and condition.value is None:
            return [f"the model's {name} is left out, so the run goes on whatever its test finds"]
        if name not in (*_ENDING, *_SILENT):
            raise Fault(f"{name} is not a statement that can be read")
        if name == "$bound_step" and kind_of(call) == "call" and arguments:
            self.limits.append(self.value(arguments[0]).term)
        return []

    def function(self, name: str, trees: Sequence[Tree], line: Line) -> Value:
        """Any that the module does not define, other than a probe, `ddt` and `idt`."""
        make, kelvin = self.make, self.module.request.temperature + ZERO_CELSIUS
        known = {
            "$abstime": self.clock,
            "$realtime": self.clock,
            "$temperature": make.own(kelvin),
            "$mfactor": make.one,
        }
        if name in known or name in _SMALL_SIGNAL:
            return Value(known.get(name, make.zero))
        if name == "analysis":
            return Value(make.own(any(x in AT_REST[: 3 if self.first else 1] for x in trees)), True)
        if name == "$param_given" and len(trees) == 1 and kind_of(trees[0]) == "name":
            return Value(make.own(trees[0].children[0] in self.module.given), True)
        if name == "$limit" and trees:
            return self.value(trees[0])
        if name.startswith(("laplace_", "zi_", "$table_model", "$f", "ddx")) and name != "$floor":
            return Value(make.obstacle(line, f"{name}() cannot be translated"))
        arguments = [self.value(tree) for tree in trees]
        if found := self.operators.function(name, arguments):
            return found
        if name == "$vt":
            return Value(make("*", standard.BOLTZMANN / standard.CHARGE, arguments[0].term if arguments else kelvin))
        if name == "$simparam" and len(trees) == 2:
            return arguments[1]
        if name == "transition" and arguments and arguments[0].term.value is not None:
            return Value(arguments[0].term)
        places = _MEANS.get(name.removeprefix("$rdist_").removeprefix("$dist_"), ()) if name[0] == "$" else ()
        if name in ("$random", "$arandom") or (places and len(arguments) > max(places)):
            self.draws[draw := make.own(parameter(name, 0.0))] = name
            mean = make("/", make("+", *(arguments[n].term for n in (places[0], places[-1]))), 2) if places else 0
            return Value(make("+", mean, draw), not name.startswith("$rdist"))
        if name[0] == "$" or name in ("transition", "slew", "absdelay", "idtmod", "last_crossing"):
            return Value(make.obstacle(line, f"{name}() cannot be translated"))
        raise Fault(f"there is no function {name}()")
