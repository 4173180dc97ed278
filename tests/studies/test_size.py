"""`size`: each design is judged again, from its file, and against closed forms where there are some."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from circuits.closed_form import beta_eq22
from spicesim import Design, InputError, check, load_design, simulate_beta, size
from spicesim.studies.size.save import write_design

NO_LAG = {"amplifier.bandwidth": None, "divider.bandwidth": None}  # Spares ngspice most of its steps.
SMALL = {"array.rows": 2, "array.wire_resistance": 20, **NO_LAG}
VTEAM = {
    "device.model": "vteam",
    "device.r_low": "5k",
    "device.r_high": "80k",
    "device.v_off": 0.6,
    "device.v_on": -0.8,
}
VTEAM |= {"device.k_off": 1e-6, "device.k_on": -2e-6, "device.alpha_on": 2}


def sized(supply, changes):
    return size(supply, load_design("paper", changes), keep=changes, jobs=1)


def quick(design):
    return check(design, budget=False, audit=False, jobs=1)


def test_the_papers_curve_on_a_low_supply():
    result = sized(1.8, SMALL)
    design, levels = result.design, np.array([[0, 30, 45, 50], [55, 80, 255, 2550]])
    found = simulate_beta(design.pulse.gain * levels, design, engine="ngspice", jobs=1)
    assert found.peak_voltage < 1.8 and result.confirmed.beta_error < 0.01
    assert found.beta == pytest.approx(beta_eq22(levels, load_design()), abs=0.05)
    assert found.eq13.worst < 0.01

    # R1 centres the wires, so the end cells are off by 20 Ω for each further row, of 199 Ω allowed.
    rows = result.largest.rows
    assert 7 <= rows <= 10 and result.largest.columns is None
    for count, passes in ((rows, True), (rows + 1, False)):
        larger = design.changed({"array.rows": count, "readout.r1": design.readout.r1 + 20 * (count - 2)})
        assert quick(larger).finding("beta_error").passed == passes


@pytest.mark.parametrize(
    ("supply", "device", "sign"),
    [
        (2.5, {"device.window": "biolek"}, -1),
        (12, {"device.window": "none", "device.r_initial": "20k"}, 1),
        (3.3, {**VTEAM, "device.r_initial": "5k"}, 1),
        (3.3, {**VTEAM, "device.r_initial": "80k"}, -1),
        (5, {"device.model": "yakopcic", "device.a1": 1e-3, "device.a2": 1e-3, "device.b": 0.5}, -1),
    ],
)
def test_devices_of_either_polarity(supply, device, sign, tmp_path):
    result = sized(supply, {**SMALL, **device})
    write_design(tmp_path / "d.toml", result.design)
    design = load_design(tmp_path / "d.toml")
    verdict = quick(design)
    assert design == result.design and np.sign(design.pulse.gain) == sign
    assert verdict.passed and verdict.beta.peak_voltage <= supply and verdict.finding("swing").value > 0.85


def test_a_kept_width_sets_the_current():
    design = sized(5, {**SMALL, "pulse.width": 10}).design
    # Eq. 5: 0.305 mC takes β to one half, which the paper's mapping reaches at a stimulus of 48.8.
    assert design.pulse.width == 10 and design.pulse.gain * 48.8 * 10 == pytest.approx(-0.305e-3, rel=0.01)


def test_rows_give_way_unless_they_are_kept():
    result = sized(5, {"array.wire_resistance": 40, **NO_LAG})
    assert result.design.array.rows == 4 and "32 rows" in " ".join(result.notes)
    result = sized(5, {"array.wire_resistance": 100, "array.rows": 4})
    assert not result.feasible and result.limit == "beta_error" and "Wires" in result.reason
    assert result.largest.rows == 2


@pytest.mark.parametrize(
    ("supply", "changes", "limit", "words"),
    [
        (5, {"pulse.width": "25u"}, "supply", "25 µs"),
        (0.5, {}, "supply", "divider"),
        (2, {**VTEAM, "device.r_initial": "5k", "device.v_off": 3}, "supply", "does not take the device"),
        (5, {**SMALL, "limits.frame_time": 0.05}, "frame_time", "faster device"),
    ],
)
def test_the_limit_in_the_way_is_named(supply, changes, limit, words):
    result = sized(supply, changes)
    assert result.design is None and result.limit == limit and words in result.reason


def test_a_model_file_moves_with_the_design(tmp_path):
    (tmp_path / "a/models").mkdir(parents=True)
    model = shutil.copy(Path(__file__).parents[2] / "examples/memristor.sub", tmp_path / "a/models")
    changes = {"device.model": "subckt", "device.file": model, "array.topology": "isolated", "array.rows": 1}
    result = sized(5, {**changes, **NO_LAG, "simulation.tolerance": 1e-3})
    # The file is Table 1's device, so Eq. 13 judges the result from outside.
    currents = np.linspace(0, -result.design.pulse.full_scale, 5)
    expected = beta_eq22(currents * result.design.pulse.width / -6.25e-6, load_design())
    assert simulate_beta(currents, result.design, engine="ngspice").beta == pytest.approx(expected, abs=0.02)

    write_design(tmp_path / "elsewhere/d.toml", result.design)
    assert load_design(tmp_path / "elsewhere/d.toml").device.file == str(model)
    write_design(tmp_path / "a/d.toml", result.design)
    (tmp_path / "a").rename(tmp_path / "b")
    assert load_design(tmp_path / "b/d.toml").device.file == str(tmp_path / "b/models/memristor.sub")


@pytest.mark.parametrize(("supply", "keep"), [(0, ()), (np.nan, ()), ("5", ()), (5, ["pulse.widht"])])
def test_bad_input(supply, keep):
    with pytest.raises(InputError):
        size(supply, keep=keep)


@pytest.mark.parametrize(("preset", "speeds"), [("paper", ["mobility"]), ("fast", ["k_off", "k_on"])])
def test_a_loop_is_sized_for_its_variation(preset, speeds):
    keys = {f"variation.{key}": 0.1 for key in ("r_low", "r_high", *speeds)}
    keys |= {"variation.cycle": 0.05, "variation.resistors": 0.01, "variation.read_noise": 0.001}
    keys |= {"program.method": "verify", "limits.swing": 0.8, "limits.pulses": 8, "array.rows": 8}
    design = size(5, Design(device=load_design(preset).device).changed(keys), jobs=1).design
    low, high = design.target.r_zero, design.target.r_zero + design.readout.kappa
    # Among 256 cells, some lie three standard deviations out.
    assert low > 1.3 * design.device.r_low and high < design.device.r_high / 1.3
    for seed in (1, 2):
        assert check(design.changed({"variation.seed": seed}), audit=False).passed
    blind = check(design.changed({"program.method": "single"}), audit=False)
    assert not blind.passed and "program.method=verify" in blind.finding("beta_error").advice


def test_a_read_stays_below_the_threshold_of_a_symmetric_device():
    """Past 0.5 V, the two halves of a read would undo each other, but only in the ideal cell."""
    design = size(5, Design(device=load_design("fast").device).changed({"array.rows": 2}), jobs=1).design
    assert 0.3 < design.pulse.read_current * design.device.r_high <= 0.5


def test_rows_give_way_where_only_the_readout_s_lag_tips_the_error_over(shared):
    """With 32 rows, four boards in a row pass their quick trial, and then miss by a few percent."""
    device = {"device.model": "subckt", "device.file": shared / "parts/memristors/pershin.sp"}
    result = size(5, load_design("paper", device), jobs=1)
    assert result.design.array.rows == 16 and result.check.passed
