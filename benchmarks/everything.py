"""Times every command and API entry, on a small input and on one of ten times the usual size.

Run: python benchmarks/everything.py [--design FILE ...] [WORD ...]. Words pick the cases whose names contain them.
Each FILE is a board with parts that may not be copied into the project, such as a vendor's op-amp or a PDK's cell.

A command's time is the whole process. An API time is one call in a process that has already made it once on the small
input. Compiled kernels are cached for both. Memory is the peak of the command, or of the script if there is none.
"""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import SPICESIM, command, table
from PIL import Image

from circuits.benches import device_deck
from spicesim import Design, load_design, size
from spicesim.engines.mapping import steep_currents
from spicesim.solvers.ngspice import run_deck
from spicesim.studies.scenes import two_planes

ROOT = Path(__file__).resolve().parents[1]
VARIED = {f"variation.{key}": 0.1 for key in ("r_low", "r_high", "mobility")}

SCRIPT = """
import time, numpy as np
from spicesim import *
def run(n): {call}
run({sizes[0]})
for n in {sizes}:
    start = time.perf_counter()
    run(n)
    print(time.perf_counter() - start)
"""


class Case(NamedTuple):
    """`line` is a command and `call` is Python, with {n} and n for each of `sizes`. `inputs` writes their files."""

    name: str
    sizes: tuple[int, ...]
    line: str = ""
    call: str = ""
    inputs: Callable[[int], object] = lambda n: None


def paper(keys: dict[str, object]) -> Callable[[], Design]:
    return partial(load_design, "paper", keys)


def sized(keys: dict[str, object]) -> Callable[[], Design]:
    return cache(lambda: size(5, load_design("paper", keys)).design)


IDEAL = {
    "HP": (paper({}), "curve", 1024),
    "HP, ngspice": (paper({}), "ngspice", 64),
    "HP, mismatch": (paper({"variation.r_high": 0.05}), "native", 1024),
    "subcircuit": (partial(load_design, ROOT / "examples/own-device.toml"), "curve", 1024),
    "passive": (paper({"array.topology": "passive", "array.wire_resistance": 1}), "native", 32),
}
"""Designs that `check` would fail, each with its engine and the side of its usual map."""

BOARDS = {
    "bench": partial(load_design, "bench"),
    "fast": partial(load_design, "fast"),
    "Yakopcic": sized({"device.model": "yakopcic"}),
    "calibrated": sized(VARIED | {"program.method": "calibrated"}),
    "verify": sized(VARIED | {"program.method": "verify"}),
}


def beta_case(name: str, design: Callable[[], Design], engine: str = "native", side: int = 520) -> Case:
    def inputs(n: int) -> None:
        Path("d.toml").write_text(design().to_toml())
        np.save(f"i{n}.npy", np.random.default_rng(n).uniform(*sorted(steep_currents(design())), (n, n)))

    line = f"beta i{{n}}.npy -o beta.npy --design d.toml --engine {engine}"
    call = f"simulate_beta(np.load(f'i{{n}}.npy'), load_design('d.toml'), engine='{engine}')"
    return Case(f"beta: {name}; side", (32, round(side * 10**0.5)), line, call, inputs)


def board_cases(name: str, design: Callable[[], Design]) -> Iterator[Case]:
    def inputs(_: int) -> None:
        Path("d.toml").write_text(design().to_toml())

    yield beta_case(name, design)
    line, call = "check --design d.toml --set array.rows={n}", "check(load_design('d.toml', {'array.rows': n}))"
    yield Case(f"check: {name}; rows", (8, 320), line, call, inputs)


@cache
def write_pair(n: int) -> None:
    for name, frame in zip("ab", two_planes(size=(n, n)).frames, strict=True):
        Image.fromarray(frame).save(f"{name}{n}.tif")


def image_cases() -> Iterator[Case]:
    def case(name: str, line: str, call: str) -> Case:
        return Case(f"{name}; side", (128, 1644), line, call, write_pair)

    pair, files = "a{n}.tif b{n}.tif", "[f'a{n}.tif', f'b{n}.tif']"
    for method in ("focus", "mpcnn", "nsst-iscm", "nsct-sf-pcnn"):  # The last is the slowest of the others.
        yield case(f"fuse: {method}", f"fuse {pair} -o f.tif --method {method}", f"fuse({files}, '{method}')")
    yield case("fuse: bench", f"fuse {pair} -o f.tif --design bench", f"fuse({files}, 'focus', load_design('bench'))")
    yield case("score", f"score {pair} a{{n}}.tif", f"score({files}, f'a{{n}}.tif')")
    saving = f"save_run(f'api{{n}}', fuse, {files}, overwrite=True)"
    yield case("run folder", f"fuse {pair} -o f.tif --run-dir run{{n}} --overwrite", saving)
    yield case("run folder, report", "report run{n} -o r.html", "load_run(f'run{n}').report('r.html')")
    yield case("run folder, rerun", "rerun run{n}", "load_run(f'run{n}').rerun()")


def write_sweep(n: int) -> None:
    sine = [(t, 0.45 * np.sin(200 * np.pi * t)) for t in np.linspace(0, 0.02, 1000).tolist()]
    loop = run_deck(device_deck(load_design("paper", {"device.model": "yakopcic"}).device.part(), sine, spans=40))
    time = np.linspace(0, 0.02, n)
    volts, amperes = (np.interp(time, loop.time, x) for x in loop.data[1:3])
    amperes *= np.random.default_rng(0).normal(1, 0.01, n)
    np.savetxt(f"iv{n}.csv", np.c_[time, volts, amperes], delimiter=",")


def other_cases() -> Iterator[Case]:
    line = "check --design bench --set array.topology=passive --set array.rows={n} --set array.columns={n}"
    call = "check(load_design('bench', {'array.topology': 'passive', 'array.rows': n, 'array.columns': n}))"
    yield Case("check: passive; side", (8, 32), line, call)
    line, call = "size --supply 5 -o s.toml --set array.rows={n}", "size(5, load_design('paper', {'array.rows': n}))"
    yield Case("size; rows", (8, 320), line, call)
    bench = "--design bench --set array.rows={n}", "load_design('bench', {'array.rows': n})"
    yield Case("probe; rows", (8, 320), f"probe -o p.csv {bench[0]}", f"probe({bench[1]})")
    yield Case("netlist; rows", (8, 320), f"netlist -o d.cir {bench[0]}", f"netlist(None, {bench[1]})")
    line = "sweep --design bench --set variation.r_high=1m --trials {n} -o s.nc"
    yield Case("sweep; trials", (10, 200), line, "sweep(load_design('bench', {'variation.r_high': 1e-3}), trials=n)")
    line, call = "fit iv{n}.csv -o fit.toml", "fit_device(*np.loadtxt(f'iv{n}.csv', delimiter=',').T)"
    yield Case("fit; points", (1000, 100_000), line, call, write_sweep)
    call = "read_array(np.random.default_rng(0).uniform(100, 2e4, (n, n)), np.ones(n), 1)"
    yield Case("read_array; side", (32, 1619), call=call)
    call = "simulate_waveform(t := np.linspace(0, 4, n), -1e-3 * np.cos(t))"
    yield Case("simulate_waveform; points", (100, 10_000), call=call)


def cases(files: list[Path]) -> Iterator[Case]:
    yield from (beta_case(name, *rest) for name, rest in IDEAL.items())
    for name, design in (BOARDS | {file.stem: partial(load_design, file) for file in files}).items():
        yield from board_cases(name, design)
    yield from image_cases()
    yield from other_cases()


def row(case: Case) -> list[object]:
    for n in case.sizes:
        case.inputs(n)
    script = command(sys.executable, "-c", SCRIPT.format(call=case.call, sizes=case.sizes), repeat=1)
    cells: list[object] = [case.name]
    for n, warm in zip(case.sizes, map(float, script.output.split()), strict=True):
        whole = command(SPICESIM, *shlex.split(case.line.format(n=n)), repeat=1, ok=(0, 1)) if case.line else None
        cells += [n, whole.wall if whole else "", warm]
    return [*cells, (whole or script).megabytes]


def start_up() -> Iterator[list[object]]:
    """A map of one cell, so that there is nothing else to time."""
    np.save("one.npy", [-1e-4])
    line = SPICESIM, "beta", "one.npy", "-o", "beta.npy"
    yield ["`beta` with `curve`", command(*line).wall]
    yield ["`beta` with `native`", command(*line, "--engine", "native").wall]
    with tempfile.TemporaryDirectory() as empty:
        first = command(*line, "--engine", "native", repeat=1, env={"SPICESIM_CACHE": empty, "NUMBA_CACHE_DIR": empty})
    yield ["the same, the first time, when it compiles the solver", first.wall]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--design", action="append", default=[], type=lambda name: Path(name).resolve())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if any(word in "start-up" for word in arguments.words):
            table(["start-up", "seconds"], start_up())
        chosen = (case for case in cases(arguments.design) if any(word in case.name for word in arguments.words))
        table(["case", "small", "command, s", "API, s", "large", "command, s", "API, s", "peak MB"], map(row, chosen))
