"""Access transistors: against the square law, against ngspice reading the PDK itself, and in both solvers."""

import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

from spicesim import InputError, check, load_design, save_run, simulate_beta, size, sweep
from spicesim.engines.dynamics import bench_of
from spicesim.engines.transistor import as_switch

PROCESS = Path(__file__).parents[1] / "models" / "process.lib"
PDK = {"access.file": PROCESS, "access.section": "typical", "access.name": "nch"}
SMALL = {"array.rows": 3, "array.columns": 2, "adc.bits": None, "program.reset": False}


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card.mod").write_text(".model sq nmos level=1 vto=0.7 kp=100u\n")
    return {"access.file": tmp_path / "card.mod", "access.parameters.w": "4u", "access.parameters.l": "1u"}


def plain_ngspice_ohms(tmp_path, load, instance):
    deck = f"* t\n{load}\nvd d 0 0.01\nvg g 0 5\nx1 d g 0 0 {instance}\n.op\n.end\n"
    (tmp_path / "t.cir").write_text(deck)
    log = subprocess.run(["ngspice", "-b", tmp_path / "t.cir"], capture_output=True, text=True, check=True).stdout
    return -0.01 / float(re.search(r"vd#branch\s+(\S+)", log)[1])


@pytest.mark.parametrize("engine", ["native", "ngspice"])
def test_a_read_follows_the_square_law(card, engine):
    """The source sits on R1 and R14, which takes from the gate's drive."""
    keys = {"access.gate": 2, "pulse.read_current": "100u", "readout.r1": 2000, "readout.r_network": 1e12}
    design = load_design("paper", card | keys | {"array.rows": 2})
    drive = 2 - 0.7 - 1e-4 * 2001
    volts = brentq(lambda v: 400e-6 * (drive - v / 2) * v - 1e-4, 0, drive)
    expected = (100.1 + volts / 1e-4 - 2000) / 19.9e3
    assert simulate_beta(np.zeros((2, 1)), design, engine=engine).beta == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(("section", "length"), [("typical", 0.5), ("typical", 0.8), ("slow", 2)])
def test_the_corner_and_the_bin_are_those_of_ngspice(tmp_path, section, length):
    text = PROCESS.read_text()
    (tmp_path / "process.lib").write_text(re.sub(r"(?s)\.subckt unused.*?\.ends\n", "", text))
    design = load_design("paper", PDK | {"access.section": section, "access.parameters.l": length, "access.gate": 5})
    expected = plain_ngspice_ohms(tmp_path, f".lib {tmp_path}/process.lib {section}", f"nch l={length}")
    assert as_switch(design.access).on == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("name", "width", "length"), [("g5v0d10v5", 1, 0.5), ("g5v0d10v5", 1, 1), ("01v8", 3, 0.15)])
def test_the_sky130_cards(shared, tmp_path, name, width, length):
    file = shared / "parts" / "sky130" / f"nfet_{name}.spice"
    size = {"access.parameters.w": width, "access.parameters.l": length, "access.gate": 5}
    expected = plain_ngspice_ohms(tmp_path, f".include {file}", f"sky130_fd_pr__nfet_{name} w={width} l={length}")
    assert as_switch(load_design("paper", {"access.file": file, **size}).access).on == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("preset", "keys"),
    [
        ("bench", {"access.idle": 0.6, "variation.access_threshold": 0.03}),  # It saturates, and its neighbours leak.
        ("fast", {"access.gate": 4.5, "simulation.temperature": 125}),
    ],
)
def test_both_solvers_agree(preset, keys):
    design = load_design(preset, PDK | SMALL | keys)
    currents = np.random.default_rng(1).uniform(-0.2, 1, (3, 2)) * design.pulse.full_current
    native, spice = (simulate_beta(currents, design, engine=name, audit=False) for name in ("native", "ngspice"))
    assert np.ptp(spice.beta) > 0.01
    assert native.beta == pytest.approx(spice.beta, abs=1e-4)
    assert native.energy == pytest.approx(spice.energy, rel=0.01)


def test_a_worker_gets_only_what_is_used():
    design = load_design("bench", PDK)
    sent = pickle.loads(pickle.dumps(design))
    assert len(sent.access.library.lines) < len(design.access.library.lines)
    assert as_switch(sent.changed({"array.rows": 2}).access) == as_switch(design.access)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"access.section": None}, "set section to one of slow, typical"),
        ({"access.section": "typ"}, "did you mean typical"),
        ({"access.name": "nhc"}, "did you mean nch"),
        ({"access.parameters.l": "0.5u"}, "no bin of nch_card covers .* unit of length is 1 µm"),
        ({"access.pins": "g d s b"}, "does not act as a switch"),
        ({"access.file": None}, "needs a file"),
    ],
)
def test_a_wrong_request_names_its_cause(keys, message):
    with pytest.raises(InputError, match=message):
        simulate_beta(np.zeros((3, 2)), load_design("bench", PDK | SMALL | keys))


def test_a_card_needs_a_size(card):
    with pytest.raises(InputError, match="give w and l"):
        load_design("bench", card | {"access.parameters.w": None})


def test_size_and_check_know_the_transistor():
    keys = {"array.rows": 4, "limits.gate_voltage": 4, "array.wire_resistance": 2}  # They keep the largest array small.
    design = size(5, load_design("paper", PDK | keys), jobs=1).design
    assert design.access.gate == 4 and design.readout.r1 == pytest.approx(100 + as_switch(design.access).on, rel=0.2)
    overdriven = check(design.changed({"access.gate": 4.5}), audit=False, budget=False)
    assert not overdriven.finding("gate_voltage").passed and overdriven.finding("drain_voltage").passed
    thinner = check(design.changed({"limits.gate_voltage": 3.9}), audit=False, budget=False)
    assert [finding.name for finding in thinner.failures] == ["gate_voltage"]
    starved = check(design.changed({"access.gate": 1.2}), audit=False)
    assert not starved.passed and starved.budget.causes[0].name == "transistors"


def test_a_line_past_the_table_fails_a_check_at_once():
    """The read's current saturates the transistor, and a voltage driver has no compliance to hold it."""
    design = load_design("fast", PDK | SMALL | {"access.gate": 1.2, "pulse.read_current": "100u"})
    result = check(design, budget=False)
    assert result.beta.engine == "native" and not result.finding("supply").passed
    assert any("rough" in note for note in result.beta.notes)


def test_the_transistors_load_a_read():
    slow, plain = (load_design("bench", PDK | {"array.rows": rows}) for rows in (1024, 32))
    assert bench_of(slow).farads == pytest.approx(32 * bench_of(plain).farads) and bench_of(plain).farads > 0


def test_corners_are_swept_and_a_run_folder_carries_them(tmp_path):
    design, grid = load_design("bench", PDK | SMALL), {"access.section": ["typical", "slow"]}
    run = save_run(tmp_path / "run", sweep, design, grid, jobs=1, audits=1)
    typical, slow = run.data["beta_error"].to_numpy().ravel()
    assert slow > typical and "unused" not in "".join(x.read_text() for x in (tmp_path / "run").rglob("*.lib"))
    assert all(gap.passed for gap in run.gaps(run.rerun(jobs=1)))
