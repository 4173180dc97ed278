"""The SPICE engines on the circuit that Eq. 8 describes."""

import numpy as np
import pytest
from random_designs import ideal_cell

from circuits.closed_form import beta_eq8
from circuits.parts import readout
from spicesim import InputError, SimulationError, load_design, simulate_beta, simulate_waveform
from spicesim.engines import curve
from spicesim.engines.mapping import default_mapping

SPICE = ["ngspice", "curve"]
RAMP = np.linspace(0, -25, 200)


@pytest.mark.parametrize("engine", SPICE)
def test_reference_table(shared, engine):
    current, _, circuit, eq13 = np.loadtxt(shared / "reference/cell-table1.csv", delimiter=",", skiprows=1).T
    result = simulate_beta(np.append(current, RAMP), engine=engine)  # With a ramp, the curve must interpolate.
    assert result.beta[: len(current)] == pytest.approx(circuit, abs=1e-5)
    assert simulate_beta(current, engine="closed-form").beta == pytest.approx(eq13, abs=1e-9)


@pytest.mark.parametrize("engine", SPICE)
@pytest.mark.parametrize("seed", range(8))
def test_random_designs(engine, seed):
    rng = np.random.default_rng(seed)
    design, middle = ideal_cell(rng)
    currents = middle * rng.uniform(-1, 3, (8, 12) if engine == "ngspice" else (100, 100))
    result = simulate_beta(currents, design, engine=engine)
    assert result.beta == pytest.approx(beta_eq8(currents * design.pulse.width, design), abs=1e-5)
    assert result.audit.worst <= result.audit.tolerance


@pytest.mark.parametrize("engine", [*SPICE, "native"])
def test_zero_positive_and_huge_currents(engine):
    currents = np.append([0, 1e-12, 5, 1e6, -637.5, -1e9], RAMP[::2])
    beta = simulate_beta(currents, engine=engine).beta
    assert beta == pytest.approx(beta_eq8(currents * 25e-6, load_design()), abs=1e-5)
    assert beta[0] == pytest.approx(5.128541e-06, rel=1e-4)


@pytest.mark.parametrize("shape", [(), (1,), (3, 1), (2, 3, 4)])
def test_beta_has_the_shape_of_the_currents(shape):
    beta = simulate_beta(np.full(shape, -12.2)).beta
    assert beta.shape == shape
    assert beta == pytest.approx(0.496943, abs=1e-5)


@pytest.mark.parametrize("engine", [*SPICE, "native", "closed-form"])
def test_evidence_and_stress(engine):
    design = load_design("paper", {"readout.r_network": "100g"})  # Unloaded, Eq. 3 and 10 give the stress.
    result = simulate_beta(RAMP, design, engine=engine)
    time = (np.arange(4000) + 0.5) / 4000 * 25e-6
    ohms = 201 + 19900 / (1 + 198999 * np.exp(4e4 * RAMP[:, None] * time))
    assert result.energy == pytest.approx((RAMP**2 * ohms.mean(axis=1)).sum() * 25e-6, rel=1e-3)
    assert (result.peak_current, result.peak_voltage) == pytest.approx((25, 25 * 20101), rel=1e-4)
    assert result.eq13.worst < 1e-5


def test_the_gap_to_eq13_is_reported_where_it_is():
    result = simulate_beta(RAMP.reshape(10, 20))
    assert result.eq13.worst == pytest.approx(0.0079, abs=1e-4)
    gap = np.abs(result.beta - simulate_beta(result.currents, engine="closed-form").beta)
    assert (gap[result.eq13.pixel], np.sqrt(np.mean(gap**2))) == pytest.approx((gap.max(), result.eq13.rms))


@pytest.fixture
def miswired():
    """R9 senses V3 in place of V2."""
    readout.readout_part.cache_clear()
    yield {**readout.WIRING, "r9": "v3 minus2"}
    readout.readout_part.cache_clear()


@pytest.mark.parametrize("engine", [*SPICE, "auto"])
def test_the_cross_check_fails_for_a_miswired_cell(monkeypatch, miswired, engine):
    monkeypatch.setattr(readout, "WIRING", miswired)
    with pytest.raises(SimulationError, match="cross-check failed"):
        simulate_beta(RAMP, engine=engine)


def test_the_native_audit_fails_for_a_miswired_cell(monkeypatch, miswired):
    monkeypatch.setattr(readout, "WIRING", miswired)
    with pytest.raises(SimulationError, match="failed its audit"):
        simulate_beta(RAMP, engine="native")


def test_the_audit_rejects_a_curve_from_a_miswired_cell(monkeypatch, miswired):
    sample = curve._sample

    def sample_miswired(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(readout, "WIRING", miswired)
            readout.readout_part.cache_clear()
            found = sample(*arguments)
        readout.readout_part.cache_clear()
        return found

    monkeypatch.setattr(curve, "_sample", sample_miswired)
    with pytest.raises(SimulationError, match="failed its audit"):
        simulate_beta(RAMP[:40], engine="curve")
    result = simulate_beta(RAMP[:40])
    assert result.engine == "ngspice"
    assert "failed its audit" in result.notes[0]


def test_the_number_of_workers_changes_nothing():
    currents = np.random.default_rng(0).uniform(-25, 0, 1200)
    assert np.array_equal(*(simulate_beta(currents, engine="ngspice", jobs=jobs).beta for jobs in (1, 2)))


def test_keys_without_effect_are_named():
    keys = {"device.j": 3, "adc.full_scale": 0.5, "pulse.transresistance": 5, "array.wire_resistance": 1}
    assert simulate_beta(0, load_design("paper", keys)).notes == (f"without effect in this design: {', '.join(keys)}",)


def test_a_steep_part_far_below_full_scale_is_found():
    design = load_design("paper", {"device.window": "biolek", "device.mobility": 1e-10})
    assert simulate_beta(default_mapping(design, "share")(np.array([0, 1])), design).beta == pytest.approx(
        [0.018, 0.974], abs=3e-3
    )


def test_any_waveform():
    result = simulate_waveform([0, 1, 2], [-1e-4, -5e-4, 1e-4])
    charge = np.where(result.time < 1, -1e-4 * result.time - 2e-4 * result.time**2, np.nan)
    early = ~np.isnan(charge)
    assert result.beta[early] == pytest.approx(beta_eq8(charge[early], load_design()), abs=1e-5)
    assert np.isnan(simulate_waveform([0, 1], [0, 0]).beta).all()


@pytest.mark.parametrize("device", [{}, {"device.r_initial": 101}, {"device.window": "biolek", "device.p": 2}])
def test_shares_land_on_the_steep_part_of_the_curve(device):
    design = load_design("paper", device)
    beta = simulate_beta(default_mapping(design, "share")(np.array([0, 1])), design).beta
    assert beta == pytest.approx([0.018, 0.974], abs=3e-3)


@pytest.mark.parametrize(("r_initial", "gain"), [("5k", "37.5u"), ("50k", "-37.5u")])
def test_any_device_gives_a_share_the_paper_s_beta(r_initial, gain):
    keys = {"device.r_initial": r_initial, "pulse.gain": gain, "pulse.coding": "amplitude", "device.alpha_off": 3}
    design, shares = load_design("fast", keys | {"program.reset": False}), np.linspace(0, 1, 11)
    beta = simulate_beta(default_mapping(design, "share")(shares[None]), design, audit=False).beta[0]
    assert beta == pytest.approx(1 / (1 + np.exp(4 - 8 * shares)), abs=0.02)


@pytest.mark.parametrize(
    ("currents", "message"),
    [
        ([[0, np.nan]], r"pixel \(0, 1\) is NaN"),
        ([[1, 2], [3]], "differ in length"),
        ([], "0 currents"),
        ([1j], "real"),
    ],
)
def test_bad_currents(currents, message):
    with pytest.raises(InputError, match=message):
        simulate_beta(currents)


@pytest.mark.parametrize(("r_initial", "gain"), [("5k", "37.5u"), ("50k", "-37.5u")])
def test_beta_rises_with_the_stimulus_whichever_way_the_device_is_written(r_initial, gain):
    design = load_design("fast", {"device.r_initial": r_initial, "pulse.gain": gain, "array.topology": "isolated"})
    design = design.changed({"program.reset": False})
    beta = simulate_beta(default_mapping(design, "level")(np.array([0, 30, 60, 500])), design).beta
    assert (np.diff(beta) > 0).all() and beta[0] < 0.1 and beta[-1] > 0.9
