"""A small Verilog-A simulator, to check the translation against. It shares only the preprocessor with it.

It runs a module's statements on numbers at each time point, keeps variables from one point to the next, and solves the
nodes and branches by Newton's method and backward Euler. It knows nothing of states or rates.
"""

import math
import re

import numpy as np

from circuits.readers.verilog_a.tokens import read_tokens

LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "**"]
SCALES = dict(zip("TGMKkmunpfa", (1e12, 1e9, 1e6, 1e3, 1e3, 1e-3, 1e-6, 1e-9, 1e-12, 1e-15, 1e-18), strict=True))
FLOWS = ("I", "Pwr", "flow")


def divide(a, b):
    return int(a / b) if isinstance(a, int) and isinstance(b, int) else a / b if b else a * math.inf


def rounded(x):
    return int(math.copysign(math.floor(abs(x) + 0.5), x))


def power(a, b):
    return int(a**b) if isinstance(a, int) and isinstance(b, int) else math.pow(a, b)


FUNCTIONS = {
    **{name: getattr(math, name) for name in "sqrt sin cos tan asin acos atan atan2 cosh tanh asinh hypot pow".split()},  # noqa: SIM905
    **dict.fromkeys(("exp", "limexp"), lambda x: math.exp(min(x, 300))),
    "sinh": lambda x: math.sinh(max(min(x, 300), -300)),
    "floor": lambda x: float(math.floor(x)),
    "ceil": lambda x: float(math.ceil(x)),
    **{"ln": math.log, "log": math.log10, "abs": abs, "min": min, "max": max},  # noqa: PIE800
    "$rdist_normal": lambda seed, mean, spread: float(mean),
    **dict.fromkeys(("$random", "white_noise"), lambda *_: 0),
}


class Simulator:
    """The module is printed as a Python function of `v`, its variables, which calls back for probes and operators."""

    def __init__(self, path, parameters=None, celsius=27):
        words = [token.text for token in read_tokens(path)[0]]
        self.words, self.given = words[words.index("module") + 2 :][::-1], parameters or {}
        self.access = {"V", "Temp", "potential", *FLOWS, *(words[n + 2] for n, x in enumerate(words) if x == "access")}
        self.integers, self.named, self.grounds, self.functions = set(), {}, {"0"}, {}
        self.nodes, self.branches, self.operators = set(), set(), 0
        self.ports = [x for x in self.until(";") if x not in "(),"]
        self.scope = {"s": self, "f": FUNCTIONS, "divide": divide, "rounded": rounded, "power": power, "math": math}
        self.kelvin, self.values, body = celsius + 273.15, {}, []
        while self.words[-1] != "endmodule":
            if self.words[-2:] == ["function", "analog"]:
                self.function()
            elif self.took("analog"):
                body += self.statement()
            else:
                exec("\n".join(self.declaration()), self.scope, {"v": self.values})
        exec("\n ".join(["def step(v):", *body]), self.scope)

    def took(self, *words):
        return self.words[-1] in words and self.words.pop()

    def until(self, end):
        return list(iter(self.words.pop, end))

    def declaration(self):
        lines, settable = [], self.took("parameter", "localparam")
        if not (kind := self.took("real", "integer", "genvar")) and not settable:
            word, *names = [x for x in self.until(";") if x != ","]
            if word == "branch":
                self.named |= dict.fromkeys(names[names.index(")") + 1 :], tuple(names[1 : names.index(")")]))
            self.grounds.update(names if word == "ground" else ())
            return []
        while True:
            name, value = self.words.pop(), "0"
            self.integers.update([name] if kind in ("integer", "genvar") else [])
            if self.took("["):
                self.until("]")
                lines.append(f"v[{name!r}] = [0.0] * 100")
            else:
                value = self.expression() if self.took("=") else value
                value = str(self.given[name]) if name in self.given else value
                lines.append(f"v[{name!r}] = {'' if not kind else 'float' if kind == 'real' else 'rounded'}({value})")
            while self.took("from", "exclude"):
                depth = 0
                while (depth := depth + (self.words[-1] in "([") - (self.words.pop() in ")]")) > 0:
                    pass
            if self.words.pop() == ";":
                return lines

    def function(self):
        *kind, name = self.until(";")[2:]
        outer, self.integers, arguments, lines = self.integers, {name} if kind == ["integer"] else set(), [], []
        while self.words[-1] in ("input", "real", "integer"):
            if self.took("input"):
                arguments += [x for x in self.until(";") if x != ","]
            else:
                lines += self.declaration()
        lines += [f"v[{x!r}] = {'rounded' if x in self.integers else 'float'}(a[{n}])" for n, x in enumerate(arguments)]
        lines = [f"def f_{name}(v, *a):", "v = dict(v)", *lines, *self.statement(), f"return v[{name!r}]"]
        exec("\n ".join(lines), self.scope)
        self.functions[name], self.integers = True, outer
        self.until("endfunction")

    def indented(self):
        return [f" {line}" for line in ["pass", *self.statement()]]

    def bracketed(self):
        self.took("(")
        return [self.expression(), self.took(")")][0]

    def statement(self):
        if self.took(";"):
            return []
        if self.took("begin"):
            lines = []
            self.took(":") and self.words.pop()
            while not self.took("end"):
                lines += self.statement()
            return lines
        if self.took("if"):
            return [
                f"if {self.bracketed()}:",
                *self.indented(),
                *(["else:", *self.indented()] if self.took("else") else []),
            ]
        if self.took("@"):
            return [f"if s.time == 0 and {self.event()}:", *self.indented()]
        if self.took("for"):
            first, test, step = (
                self.took("(") and self.assignment(),
                self.expression(),
                self.took(";") and self.assignment(),
            )
            return [first, f"while {test}:", *self.indented(), f" {step}"]
        if self.took("case"):
            subject, lines, otherwise = self.bracketed(), ["if False: pass"], []
            while not self.took("endcase"):
                if self.took("default"):
                    otherwise = [self.took(":") and "else:", *self.indented()]
                else:
                    lines += [f"elif {subject} in [{self.arguments(':')}]:", *self.indented()]
            return lines + otherwise
        if self.words[-1][0] == "$":
            return self.until(";")[:0]
        if self.words[-1] in self.access and self.words[-2] == "(":
            flow, key, sign = self.branch(self.words.pop(), used=True)
            self.took("<+")
            return [f"s.contribute({flow}, {key}, {sign} * {self.expression()})", self.took(";")][:1]
        return [self.assignment()]

    def event(self):
        """Whether it is the first step. Other events never fire."""
        words = [self.words.pop()]
        while words.count("(") > words.count(")"):
            words.append(self.words.pop())
        return words[1].startswith("initial")

    def assignment(self):
        name, target = self.words[-1], self.value()
        value, _ = self.took("=") and self.expression(), self.words.pop()
        return f"{target} = {'rounded' if name in self.integers else 'float'}({value})"

    def branch(self, function, used):
        nets = [x for x in self.until(")")[1:] if x != ","]
        name = nets[0] if nets[0] in self.named else ""
        nodes = ["0" if x in self.grounds else x for x in [*self.named.get(name, nets), "0"][:2]]
        key = (*(nodes if name else sorted(nodes)), name)
        self.nodes.update(nodes)
        self.branches.update([key] if used or function in FLOWS else [])
        return function in FLOWS, key, 1 if key[0] == nodes[0] else -1

    def arguments(self, end):
        found = []
        while not self.took(end):
            found.append(self.expression())
            self.took(",")
        return ", ".join(found)

    def expression(self, level=-1):
        if level == len(LEVELS):
            return self.value()
        left = self.expression(level + 1)
        if level < 0:
            if not self.took("?"):
                return left
            return f"({self.expression()} if {left} else {self.took(':') and self.expression()})"
        while sign := self.took(*LEVELS[level].split()):
            right = self.expression(level + 1)
            special = {"/": "divide({}, {})", "**": "power({}, {})", "%": "type({0} + {1})(math.fmod({0}, {1}))"}
            special |= {"&&": "int(bool({} and {}))", "||": "int(bool({} or {}))"}
            left = special.get(sign, f"(0 + ({{}} {sign} {{}}))").format(left, right)
        return left

    def value(self):
        word = self.words.pop()
        if word in ("-", "+", "!"):
            return f"(0 + ({'not' if word == '!' else word} {self.value()}))"
        if word == "(":
            return [self.expression(), self.took(")")][0]
        if re.match(r'[\d."]', word):
            return repr(float(word[:-1]) * SCALES[word[-1]]) if word[-1] in SCALES else word
        known = {"$abstime": "s.time", "$realtime": "s.time", "$temperature": "s.kelvin", "$random": "0"}
        known["$vt"] = "(1.3806503e-23 / 1.602176462e-19 * s.kelvin)"
        if self.words[-1] != "(":
            return known.get(word, f"v[{word!r}]") + (f"[{self.arguments(']')}]" if self.took("[") else "")
        if word in self.access:
            flow, key, sign = self.branch(word, used=False)
            return f"({sign} * " + (f"s.x[{key}])" if flow else f"(s.x[{key[0]!r}] - s.x[{key[1]!r}]))")
        arguments, self.operators = self.took("(") and self.arguments(")"), self.operators + 1
        if word in ("ddt", "idt"):
            return f"s.{word}({self.operators}, {arguments})"
        return f"f_{word}(v, {arguments})" if word in self.functions else f"f[{word!r}]({arguments})"

    def contribute(self, flow, key, amount):
        kind, earlier = self.laws.get(key, (flow, 0))
        self.laws[key] = flow, amount + earlier * (kind == flow)

    def ddt(self, n, x):
        self.new[n] = x
        return (x - self.old[n]) / self.length if self.time else 0.0

    def idt(self, n, rate, start=0.0):
        self.new[n] = self.old[n] + rate * self.length if self.time else start
        return self.new[n]

    def residuals(self, unknowns, guess, volts):
        top, bottom = self.ports[:2]
        self.x, self.laws = {"0": 0.0, bottom: 0.0, **dict(zip(unknowns, guess.tolist(), strict=True))}, {}
        self.new = {name: list(x) if isinstance(x, list) else x for name, x in self.values.items()}
        self.scope["step"](self.new)
        found = dict.fromkeys(self.x, 0.0)
        for key in self.branches:
            flow, law = self.laws.get(key, (False, 0.0))
            found[key] = (self.x[key] if flow else self.x[key[0]] - self.x[key[1]]) - law
            found[key[0]] += self.x[key]
            found[key[1]] -= self.x[key]
        self.amperes, found[top] = found[top], self.x[top] - volts
        return np.array([found[x] for x in unknowns])

    def currents(self, times, volts):
        """Amperes into the first port, from a voltage source. The first time is 0."""
        unknowns = sorted({*self.nodes, *self.branches} - {"0", self.ports[1]}, key=str)
        guess, found, self.old = np.zeros(len(unknowns)), [], {}
        for self.time, self.length, source in zip(
            times.tolist(), np.diff(times, prepend=0).tolist(), volts.tolist(), strict=True
        ):
            for _ in range(60):
                here = self.residuals(unknowns, guess, source)
                nudges = np.diag(1e-7 * np.abs(guess) + 1e-13 + min(1e-7 * np.abs(here).max(), 1e-6))
                slopes = [(self.residuals(unknowns, guess + d, source) - here) / d.sum() for d in nudges]
                change = np.linalg.solve(np.transpose(slopes), here)
                guess = guess - change / max(1, 10 * np.abs(change).max() / (1 + np.abs(guess).max()))
                if np.all(np.abs(change) <= 1e-4 * np.abs(guess) + 1e-14):
                    break
            self.residuals(unknowns, guess, source)
            self.values = self.old = self.new
            found.append(self.amperes)
        return np.array(found)
