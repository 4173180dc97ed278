"""`check`: expected values come from Ohm's law, the closed forms, or searches that know nothing of its patterns."""

import json
from pathlib import Path

import numpy as np
import pytest

import spicesim
from circuits.closed_form import beta_eq13
from spicesim import InputError, check, load_design, simulate_beta
from spicesim.engines import native

MODEL = Path(__file__).parents[2] / "examples/memristor.sub"
KAPPA = 19_900
SMALL = {"array.rows": 6, "array.columns": 4}


def quick(source="bench", changes=None, *, reset=False, **options):
    return check(
        load_design(source, {"program.reset": reset, **(changes or {})}),
        **{"budget": False, "audit": False, "jobs": 1, **options},
    )


def failed(result):
    return {finding.name for finding in result.failures}


def shares(result):
    return {cause.name: cause.share for cause in result.budget.causes}


def test_the_exports_are_the_functions():
    assert callable(spicesim.check) and callable(spicesim.size)


def test_paper_fails_on_stress_alone():
    result = quick("paper", budget=True)
    assert failed(result) == {"device_voltage", "device_current", "supply", "source_current"}
    # A black and white edge has an orientation measure of 2550, which Eq. 21 makes 637.5 A.
    assert result.finding("source_current").value == pytest.approx(637.5)
    assert result.finding("device_voltage").value == pytest.approx(637.5 * 20e3, rel=0.01)
    assert result.finding("beta_error").value == pytest.approx(0.0079, abs=1e-4)
    assert result.budget.causes[0].name == "loading"


@pytest.mark.parametrize(("preset", "reference"), [("bench", "Eq. 13"), ("fast", "the ideal cell")])
def test_presets_pass_and_suit_the_native_engine(preset, reference):
    result = quick(preset, reset=load_design(preset).program.reset)
    assert result.beta.loop.pulses > 2
    assert result.passed and result.reference == reference
    assert native.unsuited(load_design(preset)) is None
    assert result.finding("swing").value > 0.98
    assert {values.shape for values in result.maps().values()} == {(len(result.patterns), 32, 32)}
    json.dumps(result.summary())


@pytest.mark.parametrize("preset", ["paper", "bench"])
@pytest.mark.parametrize("budget", [True, False])
def test_passive_hp_fails_by_sneak_paths(preset, budget):
    result = quick(preset, {**SMALL, "array.topology": "passive"}, budget=budget)
    assert all("sneak paths" in result.finding(name).advice for name in ("beta_error", "disturbance"))
    assert not budget or result.budget.causes[0].name == "sneak paths"


def test_the_budget_follows_ohms_law():
    changes = {"array.wire_resistance": 10, "array.switch_on": 70, "amplifier.offset": "1m", "divider.offset": 0}
    result = quick(changes={**changes, "readout.r1": 110, "adc.full_scale": 2}, budget=True)
    finding, found = result.finding("beta_error"), shares(result)
    assert not finding.passed and finding.cell[0] == 31 and "array.wire_resistance" in finding.advice
    assert found["wires"] == pytest.approx(2 * 32 * 10 / KAPPA, rel=0.02)
    assert found["switches"] == pytest.approx(70 / KAPPA, rel=0.02)
    assert found["R1 offset"] == pytest.approx(-10 / KAPPA, rel=0.02)
    assert found["amplifiers"] == pytest.approx(3 * 1e-3 / 100e-6 / KAPPA, rel=0.02)  # 2 + 2 + (1 − 2) offsets.
    assert abs(result.budget.interaction) < 0.01 * finding.value
    assert sum(found.values()) + result.budget.interaction == pytest.approx(finding.value)
    assert result.beta.detail["wire_drop"].max() == pytest.approx(200e-6 * 640, rel=0.01)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"readout.r_network": "200k", "readout.buffers": False}, "loading"),
        ({"array.switch_on": 900}, "switches"),
        ({"array.switch_off": "2meg"}, "sneak paths"),
        ({"divider.floor": "20m"}, "amplifiers"),
        ({"pulse.dac_bits": 5}, "quantisation"),
        ({"adc.bits": 4}, "quantisation"),
        ({"pulse.compliance": 1}, "compliance"),
        ({"pulse.full_scale": "130u"}, "clipping"),
        ({"readout.r1": 900}, "R1 offset"),
        ({"variation.mobility": 0.05}, "variation"),
        ({"variation.read_noise": 0.05}, "variation"),
    ],
)
def test_each_fault_is_named(changes, cause):
    result = quick(changes={**SMALL, **changes}, budget=True)
    assert "beta_error" in failed(result) and result.budget.causes[0].name == cause
    assert abs(result.budget.interaction) < 0.2 * abs(result.budget.error)


@pytest.mark.parametrize("changes", [{"pulse.dac_bits": 5}, {"adc.bits": 4}])
def test_a_rough_reset_is_named(changes):
    result = quick(changes={**SMALL, **changes}, budget=True, reset=True)
    assert abs(result.budget.interaction) < 0.2 * abs(result.budget.error)
    assert not result.passed and "reset" in [cause.name for cause in result.budget.causes[:2]]


def test_a_slow_reset_is_left_out_only_of_a_failure(monkeypatch):
    monkeypatch.setattr("spicesim.studies.check.ANNOUNCED", 0)
    rough = {**SMALL, "adc.bits": 7, "limits.beta_error": 0.007}
    assert quick(changes=rough).passed and failed(quick(changes=rough, reset=True)) == {"beta_error"}
    hopeless = quick(changes={**SMALL, "array.switch_on": 900}, reset=True)
    assert not hopeless.passed and not hopeless.beta.loop and "perfect reset" in hopeless.beta.notes[-1]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("reset", [False, True])
def test_random_currents_find_no_worse_cell(seed, reset):
    random = np.random.default_rng(seed)
    faults = {
        "array.wire_resistance": random.uniform(0, 8),
        "array.switch_off": 10 ** random.uniform(7, 10),
        "pulse.dac_bits": int(random.integers(6, 12)),
        "adc.bits": int(random.integers(5, 12)),
        "variation.mobility": random.uniform(0, 0.02),
        "pulse.compliance": random.uniform(2.5, 5),
    }
    shape = {"array.rows": int(random.integers(1, 20)), "array.columns": int(random.integers(1, 6))}
    design = load_design("bench", shape | {key: value for key, value in faults.items() if random.random() < 0.5})
    design = design.changed({"program.reset": reset})
    currents = random.uniform(-200e-6, 0, (40 if reset else 100, *shape.values()))
    error = np.abs(simulate_beta(currents, design, audit=False).beta - beta_eq13(currents * 2.5, design)).max()
    least = 0.25 if reset else 0.6  # A reset's past is allowed for by a margin.
    assert least < error / check(design, budget=False, audit=False).finding("beta_error").value < 1.03


def test_a_stuck_cell_is_located():
    design = load_design("bench", {"array.rows": 8, "array.columns": 40, "variation.stuck_high": 0.004})
    stuck = np.argwhere(simulate_beta(np.zeros((8, 40)), design, audit=False).beta > 0.9).tolist()
    assert stuck and list(check(design, budget=False, audit=False).finding("beta_error").cell) in stuck


def test_noise_between_writes_is_not_disturbance():
    assert failed(quick(changes={**SMALL, "variation.cycle": 0.05})) == {"beta_error"}


def test_a_pulse_that_writes_nothing_fails():
    assert failed(quick("fast", {**SMALL, "pulse.gain": "-37.5u"}, reset=True)) == {"swing"}


def test_a_read_above_the_threshold_disturbs():
    result = quick("fast", {**SMALL, "pulse.read_current": "30u", "device.v_on": -3}, budget=True)
    assert "pulse.read_current" in result.finding("disturbance").advice
    assert result.budget.causes[0].name == "reading"


def test_headroom():
    finding = quick(changes={**SMALL, "amplifier.rail": 2.05}).finding("headroom")
    assert not finding.passed and finding.value == pytest.approx(2.05 - 100e-6 * 20.26e3, abs=0.01)  # V1's follower.


def test_a_slow_divider_is_caught_in_ngspice():
    changes = {"array.rows": 2, "array.columns": 2, "divider.bandwidth": "3k", "amplifier.bandwidth": None}
    result = quick(changes=changes)
    assert "as if it were both" in result.beta.notes[-1] and "pulse.read_width" in result.finding("settling").advice
    # The divider starts each sample from its rail at worst, and has 100 µs to settle.
    assert 1e-2 < result.finding("settling").value < 5.9 * np.exp(-2 * np.pi * 3e3 * 100e-6)


def test_a_file_gets_the_verdict_of_its_built_in_twin():
    changes = {
        "array.wire_resistance": 5,
        "array.switch_off": "100meg",
        "amplifier.bandwidth": None,
        "divider.bandwidth": None,
    }
    built_in = quick(changes=changes).finding("beta_error")
    result = quick(changes={**changes, "device.model": "subckt", "device.file": MODEL, "target.r_zero": 100}, jobs=None)
    finding = result.finding("beta_error")
    assert result.beta.engine == "native"
    assert not finding.passed and finding.cell[0] == built_in.cell[0]
    assert finding.value == pytest.approx(built_in.value, abs=2e-3)


def test_time_and_energy_of_given_currents():
    result = quick(changes={"limits.frame_time": 60, "limits.frame_energy": 1}, currents=np.full((40, 64), -20e-6))
    assert result.frame_time == pytest.approx(32 * 2.5002) and failed(result) == {"frame_time"}
    # The device stays at 100 Ω, in series with R1, R14, a switch and the wires.
    assert result.frame_energy == pytest.approx(1024 * (20e-6**2 * 2.5 + 100e-6**2 * 200e-6) * 373.5, rel=0.05)
    assert result.error.shape == (40, 64) and result.patterns == ()


@pytest.mark.parametrize("currents", [-1e-4, [-1e-4, -2e-4], np.full((2, 7, 5), -1e-4)])
def test_currents_of_any_shape(currents):
    result = quick(changes=SMALL, currents=currents, budget=True)
    assert result.passed and abs(result.budget.interaction) < 1e-4


@pytest.mark.parametrize(
    ("options", "message"),
    [({"engine": "closed-form"}, "stress"), ({"currents": [np.nan]}, "NaN"), ({"jobs": 0}, "jobs")],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        quick(changes={"array.rows": 3}, **options)


OP_AMP = """
.subckt clipping 1 2 3 4 5
G1 0 x 1 2 1m
R1 x 0 1e8
C1 x 0 16p
E1 5 0 VALUE={LIMIT(V(x),V(4)+0.5,V(3)-0.5)}
.ends
"""


def test_an_op_amps_own_supplies_are_held_to_the_limits(tmp_path):
    (tmp_path / "amp.lib").write_text(OP_AMP)

    def powered(**keys):
        keys |= {"file": tmp_path / "amp.lib", "gain": None, "bandwidth": None, "bias_current": 0}
        changes = {f"amplifier.{key}": value for key, value in keys.items()}
        return quick("bench", {"array.rows": 1, "array.columns": 1, **changes})

    pinned = powered(supply=2).finding("headroom")
    assert not pinned.passed and pinned.value == 0
    assert "amplifier.supply" in pinned.advice
    assert powered(supply=4.8).finding("headroom").value == pytest.approx(4.8 - 0.5 - 100e-6 * 20.26e3, abs=0.02)
    overdriven = powered(supply=3).finding("headroom")  # The write takes V1 to 200 µA × 20.26 kΩ.
    assert overdriven.value == pytest.approx(3 - 4.05, abs=0.02) and "buffers' inputs" in overdriven.advice
    high = powered(supply=15)
    assert failed(high) == {"supply"} and high.finding("supply").value == 15
    single = powered(supply=5, negative_supply=0).finding("headroom")
    assert not single.passed and "negative_supply must be below 0" in single.advice


def test_stress_from_the_read_is_blamed_on_the_read():
    result = quick("bench", {**SMALL, "pulse.read_current": 4e-4, "pulse.compliance": None, "array.rows": 2})
    assert "pulse.read_current" in result.finding("supply").advice
    assert "without --no-budget" in result.finding("beta_error").advice
    assert "read_current" not in quick("paper").finding("supply").advice
