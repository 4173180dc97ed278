"""The waveforms of one cell."""

import csv
import json
import math
import re
import shutil
import subprocess

import numpy as np
import pytest
from in_process import command

import spicesim
from circuits.closed_form import beta_eq8, exact_memristance

BOARD = {"array.rows": 3, "array.columns": 2, "adc.bits": None}
SMALL = ["--design", "bench", "--set", "array.rows=2", "--set", "array.columns=2"]


def test_the_ideal_cell_follows_eq_8():
    paper = spicesim.load_design()
    found = spicesim.probe(paper, (3, 4), ["State", "V(out1)", "v?", "β"], currents=-13.0)
    write, read = found.during("write"), found.during("read") & found.steady
    ohms = exact_memristance(-13.0 * found.time[write], paper)
    np.testing.assert_allclose(20e3 - 19.9e3 * found["device.state"][write], ohms, rtol=3e-3)
    np.testing.assert_allclose(found["out1"][read], (found["v1"] - found["v2"])[read], atol=1e-6)
    assert found.beta == found["beta"][-1] == pytest.approx(beta_eq8(-13.0 * 25e-6, paper), abs=2e-5)


@pytest.mark.parametrize("topology", ["isolated", "1t1r", "passive"])
def test_any_pixel_of_a_map_has_its_own_current_and_parts(topology):
    design = spicesim.load_design("bench", BOARD | {"array.topology": topology, "variation.r_high": 0.05})
    design = design.changed({"program.reset": False})
    currents, cell = np.random.default_rng(2).uniform(-160e-6, -110e-6, (5, 4)), (4, 3)
    found = spicesim.probe(design, cell, currents=currents, refinement=3)
    assert found.beta == pytest.approx(spicesim.simulate_beta(currents, design, audit=False).beta[cell], abs=3e-4)
    assert np.median(found["source_current"][found.during("write")]) == pytest.approx(currents[cell], rel=1e-3)
    assert found.spans["write"][0] == pytest.approx(0 if topology == "isolated" else 2.5, abs=1e-3)


def test_a_files_state_has_its_own_name_and_scale(tmp_path):
    (tmp_path / "m.sub").write_text(
        ".subckt m a b params: top=3\nGm a b value={V(a,b)/(1k*V(Gap))}\nCgap gap 0 1 ic=1\n"
        "Gmove 0 gap value={-V(a,b)/(1k*V(gap))*1e7*(V(gap) < top)*(V(gap) > 0.5)}\n.ends\n"
    )
    design = spicesim.load_design("paper", {"device.model": "subckt", "device.file": tmp_path / "m.sub"})
    found = spicesim.probe(design, currents=-4e-3)
    write = found.during("write")
    np.testing.assert_allclose(found["device.gap"][write], 1 + 4e4 * found.time[write], rtol=2e-3)


def with_amplifier(folder, second_pole):
    """1 MHz of gain-bandwidth and 10 pF at each input, behind resistors of 1 MΩ, after writes of seconds."""
    (folder / "amp.sub").write_text(
        ".subckt amp plus minus out\nCp plus 0 10p\nCm minus 0 10p\nG1 0 a plus minus 6.2832u\nCa a 0 1p\nRa a 0 1e11\n"
        f"G2 0 b a b {math.tau * second_pole * 1e-12}\nCb b 0 1p\nBo out 0 V=max(-4.5, min(4.5, V(b)))\n"
        "Bu a 0 I=6u*(V(b) - V(out))\n.ends\n"
    )
    keys = {"amplifier.file": folder / "amp.sub", "readout.r_network": 1e6, "readout.r14": 100, "readout.r11": 199}
    keys |= {"pulse.width": 2.5, "pulse.read_current": 50e-6, "pulse.read_width": 100e-6, "divider.floor": 1e-3}
    return spicesim.load_design("paper", keys | {"array.topology": "1t1r", "array.rows": 2, "array.switch_on": 20})


def second_half(found):
    late = found.time > found.time[-1] - 95e-6
    return found.time[late], (found["out1"] - found["v1"] + found["v2"])[late]


def test_ringing_has_the_frequency_of_its_loop(tmp_path):
    found = spicesim.probe(with_amplifier(tmp_path, 1e9), (1, 0), ["out1", "v1", "v2"], currents=-125e-6)
    time, error = second_half(found)
    crossings = time[1:][np.diff(np.sign(error)) != 0][1:7]
    tau = 0.5e6 * 10e-12  # The loop's poles solve τ·s² + s + ω/2 = 0, where ω is the gain-bandwidth.
    assert math.pi / np.diff(crossings).mean() == pytest.approx(
        math.sqrt(math.pi * 1e6 / tau - 0.25 / tau**2), rel=0.03
    )


def test_an_oscillation_is_shown_from_the_state_that_the_write_left(tmp_path):
    found = spicesim.probe(with_amplifier(tmp_path, 3e5), (1, 0), ["out1", "v?", "state"], currents=-125e-6)
    time, error = second_half(found)
    assert np.ptp(error[time > time[-1] - 20e-6]) > 5 and np.count_nonzero(np.diff(np.sign(error))) > 12
    assert "oscillates" in found.notes[0] and np.isnan(found["out1"][found.during("write")]).all()
    written = found["device.state"][found.during("write")][-1]
    assert written < 0.6 and found["device.state"][-1] == pytest.approx(written, abs=1e-3)


def test_the_files_agree_and_ngspice_loads_the_raw_one(tmp_path):
    outputs = ["-o", "w.csv", "-o", "w.raw", "-o", "w.png"]
    summary = json.loads(command(tmp_path, "probe", *SMALL, "--cell", "1,1", "--current=-125u", *outputs, "--json"))
    with (tmp_path / "w.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {"out1 (V)", "out2 (V)", "device.state"} < set(rows[0]) and (tmp_path / "w.png").stat().st_size
    assert np.diff([float(row["time (s)"]) for row in rows]).min() > 0
    if not shutil.which("ngspice"):
        pytest.skip("needs the ngspice program, to load the raw file")
    last = len(rows) - 1
    script = f"load w.raw\nprint length(time) v(beta)[{last}] device.state[{last}] device_current[{last}]\nquit\n"
    done = subprocess.run(["ngspice", "-p"], input=script, cwd=tmp_path, capture_output=True, text=True)
    expected = [len(rows), summary["beta"], float(rows[-1]["device.state"]), float(rows[-1]["device_current (A)"])]
    assert list(map(float, re.findall(r"[\])] = (\S+)", done.stdout))) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nodes": "out9"}, "no node 'out9'; this cell has source_voltage, .*device.state, .*out1, .*amp2.out"),
        ({"nodes": "inn"}, "this cell has amp1.inn, amp2.inn$"),
        ({"cell": (32, 0)}, "rows 0 to 31"),
        ({"cell": (0, -1)}, "no cell"),
        ({"cell": (0.5, 1)}, "no cell"),
        ({"currents": np.zeros((2, 2, 2))}, "one map"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(spicesim.InputError, match=message):
        spicesim.probe(**arguments)


def test_an_edges_charging_current_is_not_steady():
    found = spicesim.probe(spicesim.load_design("fast", {"array.rows": 1}), refinement=2)
    assert np.abs(found["source_current"]).max() > 1 and found.steady[-1]
    assert np.abs(found["source_current"][found.steady]).max() < 3 / 5e3  # The pulse's volts, over the device's ohms.
