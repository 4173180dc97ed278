"""`beta`, `netlist` and `doctor`, as a user types them."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from spicesim import load_design, netlist, simulate_beta
from spicesim.cli.app import COMMANDS


def batch_mode(deck):
    done = subprocess.run(["ngspice", "-b", deck], capture_output=True, text=True, check=True, cwd=deck.parent)
    return done.stdout


def printed_beta(output, shape):
    beta = np.full(shape, np.nan)
    for row, column, value in re.findall(r"^beta_(\d+)_(\d+) += +(\S+)", output, re.MULTILINE):
        beta[int(row), int(column)] = float(value)
    return beta


def test_beta_prints_its_evidence(cli, tmp_path):
    (tmp_path / "in.csv").write_text("0,-12.2\n-20,-637.5\n")
    printed = cli("beta", "in.csv", "-o", "out/beta.npy").stdout
    assert np.load(tmp_path / "out/beta.npy").ravel() == pytest.approx([5e-6, 0.496943, 0.991667, 0.992084], abs=1e-5)
    assert all(word in printed for word in ("ngspice", "audit", "Eq. 8", "Eq. 13", "638 A", "12.8 MV"))
    summary = json.loads(cli("beta", "in.csv", "-o", "beta.nc", "--json", "--set", "device.r_high=10k").stdout)
    assert summary["beta_max"] == pytest.approx(9900 / 19900, rel=0.01)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("-1.5,nan\n", [], "NaN"),
        ("-1.5,-2\n-3\n", [], "ragged"),
        ("-1.5\n", ["--set", "device.r_initial=50"], "r_initial"),
        ("-1.5\n", ["--set", "device.rlow=50"], "did you mean device.r_low"),
        ("-1.5\n", ["--engine", "spice"], "did you mean ngspice"),
        ("-1.5\n", ["--design", "absent.toml"], "neither a design file nor a preset"),
        ("-1.5\n", ["-o", "in.csv"], "also an input"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(cli, tmp_path, text, options, message):
    (tmp_path / "in.csv").write_text(text)
    done = cli("beta", "in.csv", "-o", "beta.csv", *options, status=2)
    assert message in done.stderr
    assert (done.stderr.count("\n"), done.stdout, os.listdir(tmp_path)) == (1, "", ["in.csv"])


def test_no_ngspice(cli, tmp_path):
    (tmp_path / "in.csv").write_text("-1.5\n")
    absent = {**os.environ, "NGSPICE_LIBRARY_PATH": str(tmp_path / "libngspice.so")}
    assert "apt-get install ngspice" in cli("beta", "in.csv", "-o", "beta.csv", status=2, env=absent).stderr
    assert os.listdir(tmp_path) == ["in.csv"]


def test_a_failed_simulation_exits_with_3(cli, tmp_path):
    np.save(tmp_path / "in.npy", np.linspace(0, -25, 64))
    done = cli("beta", "in.npy", "-o", "beta.csv", "--set", "simulation.timeout=1e-6", status=3)
    assert "deck and log kept in" in done.stderr
    assert os.listdir(tmp_path) == ["in.npy"]


def test_the_exported_deck_gives_the_same_beta(cli, tmp_path):
    np.save(tmp_path / "in.npy", currents := np.linspace(2, -25, 12).reshape(3, 4))
    cli("netlist", "--currents", "in.npy", "-o", "deck.cir")
    assert printed_beta(batch_mode(tmp_path / "deck.cir"), (3, 4)) == pytest.approx(
        simulate_beta(currents).beta, abs=1e-5
    )


@pytest.mark.parametrize("topology", ["1t1r", "passive"])
def test_exported_arrays(tmp_path, topology):
    keys = {"topology": topology, "rows": 3, "columns": 4, "wire_resistance": 2}
    design = load_design("paper", {"variation.r_high": 0.1, **{f"array.{key}": value for key, value in keys.items()}})
    currents = np.linspace(-8, -16, 6).reshape(2, 3)
    (deck := tmp_path / "deck.cir").write_text(netlist(currents, design))
    assert printed_beta(batch_mode(deck), (2, 3)) == pytest.approx(simulate_beta(currents, design).beta, abs=1e-4)


def test_an_exported_waveform(cli, tmp_path):
    (tmp_path / "wave.csv").write_text("time (µs),current\n0,-12.2\n25,-12.2\n")
    cli("netlist", "--waveform", "wave.csv", "-o", "deck.cir")
    last = re.findall(r"^\d+\t\S+\t(\S+)", batch_mode(tmp_path / "deck.cir"), re.MULTILINE)[-1]
    assert float(last) == pytest.approx(0.496943, abs=1e-5)


@pytest.mark.parametrize(
    "command",
    [
        "netlist -o device.cir",
        "netlist -o values.txt",
        "beta in.csv -o values.txt",
        "fuse a.pgm a.pgm -o out.png --decision values.txt",
    ],
)
def test_no_output_replaces_a_model_file(cli, tmp_path, command):
    files = {
        "device.cir": ".include values.txt\n.subckt m p n\nR1 p n {ohms}\n.ends\n",
        "values.txt": ".param ohms=1k\n",
        "in.csv": "-1.5\n",
        "a.pgm": "P2 2 1 255 0 9\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = cli(*command.split(), "--set", "device.model=subckt", "--set", "device.file=device.cir", status=2)
    assert "is also an input" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_doctor(cli):
    found = json.loads(cli("doctor", "--json").stdout)
    assert found["eq8_error"] < 1e-5
    assert int(found["ngspice"]) >= 30


def test_help_loads_no_heavy_library():
    code = f"import sys, {', '.join(f'spicesim.cli.{name}' for name in ['app', *COMMANDS])}; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert not loaded & {"numpy", "pydantic", "numba", "cv2", "matplotlib"}


@pytest.mark.parametrize(("rows", "columns"), [(7, 9), (8, 8), (5, 6)])
def test_the_deck_of_a_floating_passive_array_runs_by_itself(cli, tmp_path, rows, columns):
    keys = {"array.topology": "passive", "array.rows": rows, "array.columns": columns}
    cli("netlist", "-o", "deck.cir", *(f"--set={key}={value}" for key, value in keys.items()))
    done = subprocess.run(["ngspice", "-b", "deck.cir"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.count("beta_") == rows * columns and "too small" not in done.stdout + done.stderr
