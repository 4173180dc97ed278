"""The fit, on sweeps that are made here without the package's equations or solvers."""

import json
import math
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_process import command
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from circuits.netlist.writer import subcircuit
from spicesim import InputError, fit_device, load_design
from spicesim.studies.fit.compliance import source_limits
from spicesim.studies.fit.record import checked_record

PLAIN = {"r_on": 0, "r_off": 0, "r_series": 0, "g_leak": 0, "gamma": 0, "tau_off": 1, "v_snap": 0, "i_snap": 1}
RECTIFIER = {"i_on": 3e-5, "i_off": 1e-6, "alpha_on": 4, "alpha_off": 5, "beta_on": 0.7, "beta_off": 0.6}
RECTIFIER |= {"r_series": 400, "v_set": 0.9, "eta_set": 12, "v_reset": -1.0, "eta_reset": 8}


def triangle(up, down, points=200, seconds=4.0):
    """Seconds and volts: from 0 to `up`, to −`down`, and back."""
    corners = np.array([0, up, 2 * up + down, 2 * (up + down)]) / (2 * (up + down)) * seconds
    time = np.linspace(0, seconds, points)
    return time, np.interp(time, corners, [0, up, -down, 0])


def memdiode(keys, time, volts, series=0.0):
    """The amperes of the published equations."""
    p = SimpleNamespace(**PLAIN | keys)

    def amperes(x, source):
        i0, alpha, beta, ohms = (
            getattr(p, f"{name}_on") * x + getattr(p, f"{name}_off") * (1 - x) for name in ("i", "alpha", "beta", "r")
        )

        def diodes(u):
            return i0 * (math.exp(beta * alpha * u) - math.exp(-(1 - beta) * alpha * u)) + p.g_leak * u

        return diodes(brentq(lambda u: u + diodes(u) * (ohms + p.r_series + series) - source, -9, 9, xtol=1e-14))

    def rate(t, y):
        x, source = min(max(y[0], 0), 1), np.interp(t, time, volts)
        i = amperes(x, source)
        v = source - i * (p.r_series + series)
        if v > 0:
            return [(1 - x) * math.exp(p.eta_set * (v - p.v_set + p.v_snap * i**4 / (i**4 + p.i_snap**4)))]
        return [-x / (math.exp(p.eta_reset * x**p.gamma * (v - p.v_reset)) * p.tau_off ** (1 - x**p.gamma))]

    found = solve_ivp(rate, (0, time[-1]), [0], "LSODA", time, rtol=1e-7, atol=1e-10, max_step=time[-1] / 100)
    return np.vectorize(amperes)(found.y[0].clip(0, 1), volts)


def noisy(amperes, seed=0, share=0.01):
    random = np.random.default_rng(seed)
    return amperes * random.normal(1, share, len(amperes)) + random.normal(0, 1e-5 * amperes.max(), len(amperes))


def filament(volts, on=4e3, off=5e5, sets=0.9, resets=-0.7, limit=math.inf):
    """Two resistances, and a jump between them at each threshold."""
    ohms, amperes = off, []
    for v in volts:
        ohms = on if v > sets else off if v < resets else ohms
        amperes.append(min(v / ohms, limit))
    return np.array(amperes)


def in_ngspice(folder, device, time, volts, limit):
    """The device behind a source that passes no more than `limit`, in plain ngspice."""
    corners = "\n+ ".join(f"{t} {v}" for t, v in zip(time, volts, strict=True))
    lines = ["* probe station", subcircuit("fitted", device.part()), f"Vs s 0 pwl({corners})", "X1 d 0 fitted"]
    lines += [f"Bl s d v=1e9*max(i(Bl)-{limit},0)", ".options method=gear reltol=1e-5"]
    lines += [".control", f"tran {time[-1] / 3000} {time[-1]} uic", "wrdata out.txt i(Vs)", "quit", ".endc", ".end"]
    (folder / "deck.cir").write_text("\n".join(lines))
    subprocess.run(["ngspice", "-b", "deck.cir"], cwd=folder, capture_output=True, check=True)
    return -np.interp(time, *np.loadtxt(folder / "out.txt").T)


def within_errors(fit, truth):
    determined = {name: x for name, x in fit.estimates.items() if x.determined}
    for name, (value, error) in determined.items():
        assert abs(value / truth[name] - 1) < 4 * error, name
    return set(determined)


def test_the_memdiode_follows_its_equations_in_ngspice(tmp_path):
    keys = RECTIFIER | {"r_on": 150, "r_off": 900, "g_leak": 1e-6, "gamma": 0.3, "tau_off": 50}
    keys |= {"v_snap": 0.2, "i_snap": 2e-4}
    time, volts = triangle(1.6, 1.8)
    expected = memdiode(keys, time, volts)
    for sign in (1, -1):
        device = load_design("paper", {"device": keys | {"model": "memdiode", "polarity": sign}}).device
        found = sign * in_ngspice(tmp_path, device, time, sign * volts, 1)
        assert found == pytest.approx(expected, rel=3e-3, abs=1e-8)


def test_a_memdiode_is_recovered_from_noisy_data_behind_a_resistor():
    time, volts = triangle(1.6, 1.8, 400)
    fit = fit_device(time, volts, noisy(memdiode(RECTIFIER, time, volts, 250)), series=250)
    assert (fit.model, fit.notes) == ("memdiode", ())
    assert fit.residual < 0.013
    assert within_errors(fit, RECTIFIER) == set(RECTIFIER)


OWN = {
    "subckt": """.subckt cell a b params: gon=1m goff=20u speed=2 v0=0.3
Bi a b i=V(a,b)*(goff + (gon - goff)*V(x))
Bx 0 x i=speed*sinh(V(a,b)/v0)*(V(a,b) > 0 ? 1 - V(x) : V(x))
Cx x 0 1 ic=0.1
.ends
""",
    "verilog-a": """`include "disciplines.vams"
module cell(a, b);
inout a, b; electrical a, b;
parameter real gon = 1e-3; parameter real goff = 2e-5; parameter real speed = 2; parameter real v0 = 0.3;
real x;
analog begin
    x = idt(speed*sinh(V(a,b)/v0)*(V(a,b) > 0 ? 1 - x : x), 0.1);
    I(a,b) <+ V(a,b)*(goff + (gon - goff)*x);
end
endmodule
""",
}


@pytest.mark.parametrize("model", OWN)
def test_a_user_s_model_and_the_series_resistance_are_recovered(tmp_path, model):
    truth = {"gon": 2.5e-3, "speed": 0.15, "v0": 0.22, "series (Ω)": 120}
    time, volts = triangle(1.2, 1.2, 300)

    def amperes(x, v):
        return v / (1 / (2e-5 + (truth["gon"] - 2e-5) * x) + 120)

    def rate(t, x):
        v = np.interp(t, time, volts)
        return truth["speed"] * np.sinh((v - 120 * amperes(x, v)) / truth["v0"]) * (1 - x if v > 0 else x)

    states = solve_ivp(rate, (0, 4), [0.1], t_eval=time, rtol=1e-8, atol=1e-10).y[0]
    (tmp_path / "cell.txt").write_text(OWN[model])
    design = load_design("paper", {"device.model": model, "device.file": tmp_path / "cell.txt"})
    fit = fit_device(time, volts, noisy(amperes(states, volts)), design, free=["gon,speed", "V0"], series=None)
    assert within_errors(fit, truth) == set(truth)
    assert fit.held == ("goff",)
    (tmp_path / "fitted.toml").write_text(fit.to_toml(), encoding="utf-8")
    assert load_design(tmp_path / "fitted.toml").device.values()["gon"] == fit.estimates["gon"].value


def test_an_export_with_compliance_no_time_and_no_signs_gives_a_device_that_ngspice_bears_out(tmp_path):
    volts = triangle(1.5, 1.2, 109)[1]
    amperes = noisy(filament(volts, limit=1.2e-4), share=0.003)
    rows = [f"DataValue, {-v}, {abs(i)}" for v, i in zip(volts, amperes, strict=True)]
    (tmp_path / "iv.csv").write_text(
        "\n".join(["SetupTitle, cell 4", "Dimension1, 109, 109", "DataName, V1, I1", *rows])
    )
    with pytest.raises(InputError, match="--step"):
        command(tmp_path, "fit", "iv.csv", "-o", "chip.toml")
    found = json.loads(command(tmp_path, "fit", "iv.csv", "-o", "chip.toml", "--step", "50m", "--json"))
    assert found["model"] == "memdiode"
    assert found["compliance"] == [{"positive": None, "negative": pytest.approx(1.2e-4, rel=2e-3)}]
    assert found["thresholds"] == pytest.approx([0.7, -0.9], abs=0.06)
    assert found["resistance"]["initial"] == pytest.approx(5e5, rel=0.05)
    device = load_design(tmp_path / "chip.toml", {"device.polarity": 1}).device
    simulated = in_ngspice(tmp_path, device, 0.05 * np.arange(109), volts, 1.2e-4)
    assert np.linalg.norm(simulated - amperes) / np.linalg.norm(amperes) == pytest.approx(found["residual"], abs=1e-3)
    assert found["residual"] < 0.01


def test_the_spread_between_files_becomes_the_variation():
    time, volts = triangle(1.6, 1.8, 120)
    factors = np.array([0.8, 1.25, 1.0, 0.9, 1.1])
    sweeps = [noisy(memdiode(RECTIFIER | {"i_on": 3e-5 * x}, time, volts), n) for n, x in enumerate(factors)]
    fit = fit_device([time] * 5, [volts] * 5, sweeps, model="memdiode")
    variation = fit.design.variation.device
    assert variation.pop("i_on") == pytest.approx(factors.std(ddof=1), rel=0.15)
    assert all(spread < 0.02 for spread in variation.values())
    assert fit.cycle_residual < 0.02 < fit.residual and fit.design.program.method == "verify"


def test_an_abrupt_switch_is_found_anew_in_each_cycle():
    volts = triangle(1.5, 1.2, 109)[1]
    sets, resets = np.array([0.92, 0.82, 1.02]), np.array([-0.72, -0.82, -0.62])
    sweeps = [noisy(filament(volts, sets=a, resets=b), share=0.003) for a, b in zip(sets, resets, strict=True)]
    keys = {"model": "vteam", "r_low": 4e3, "r_high": 5e5, "r_initial": 5e5}
    design = load_design("paper", {"device": keys | {"k_on": -1e-3, "k_off": 1e-3, "alpha_on": 1, "alpha_off": 1}})
    fit = fit_device(None, [volts] * 3, sweeps, design, free=["v_on", "v_off"], step=0.1)
    assert fit.cycle_residual < 0.005
    spreads = {name: x.std(ddof=1) / abs(x.mean()) for name, x in (("v_on", sets), ("v_off", resets))}
    assert fit.variation == pytest.approx(spreads, rel=0.3)  # The samples are 0.05 V apart.


@pytest.mark.parametrize("option", ["--step", "--compliance"])
def test_an_empty_option_is_named(tmp_path, option):
    with pytest.raises(InputError, match=option):
        command(tmp_path, "fit", "iv.csv", "-o", "chip.toml", option, "")


def test_a_reset_sweep_goes_on_from_a_set_sweep():
    volts = triangle(1.5, 1.2, 109)[1]
    amperes = noisy(filament(volts), share=0.003)
    fit = fit_device(None, [volts[:61], volts[61:]], [amperes[:61], abs(amperes[61:])], model="memdiode", step=0.1)
    assert (fit.cycles, fit.thresholds) == (1, pytest.approx([0.9, -0.7], abs=0.06))
    assert fit.residual < 0.01


def test_a_set_into_compliance_and_a_gradual_reset():
    """The usual oxide. With its rate at a threshold, VTEAM can seem to fit this better than ngspice finds it to."""
    volts = triangle(2, 1.6, 361, 18)[1]
    lowest = np.minimum.accumulate(np.minimum(volts + 0.6, 0))
    share = np.maximum.accumulate(volts > 0.91) * np.exp(4.5 * lowest)
    amperes = np.minimum(noisy(share * volts / 900 * (1 + 0.15 * volts**2) + 2e-6 * np.sinh(3 * volts)), 5e-4)
    fit = fit_device(None, volts, amperes, step=0.05)
    assert fit.model == "memdiode"
    assert fit.residual < 0.03


def test_a_curve_without_a_loop_writes_no_design(tmp_path):
    time, volts = triangle(1, 1, 80)
    np.savetxt(tmp_path / "diode.csv", np.c_[time, volts, noisy(1e-6 * np.sinh(4 * volts))], delimiter=",")
    with pytest.raises(InputError, match="shows no switching"):
        command(tmp_path, "fit", "diode.csv", "-o", "chip.toml", "--model", "memdiode", "--plot", "why.png")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["diode.csv", "why.png"]


def test_a_model_that_misses_a_narrow_loop_is_refused():
    time, volts = triangle(1, 1, 120)
    amperes = noisy(1e-4 * np.sinh(1.5 * volts) * (1 + 0.04 * np.sign(np.gradient(np.abs(volts)))), share=0.001)
    with pytest.raises(InputError, match="the hp model misses the loop") as refusal:
        fit_device(time, volts, amperes, model="hp")
    assert refusal.value.fit.residual < 0.2


@given(st.floats(-5, -2), st.floats(0, 0.01), st.integers(60, 600), st.sampled_from([1, -1]))
def test_a_compliance_is_found_and_a_rounded_peak_is_not_one(decade, share, points, sign):
    limit, volts = 10**decade, triangle(2, 1.5, points)[1]
    amperes = noisy(filament(volts, 0.5 / limit, 100 / limit, limit=limit), share=share)
    assert source_limits(sign * volts, sign * amperes, None)[::sign] == (pytest.approx(limit, rel=0.01), math.inf)
    phase = np.linspace(0, 2 * np.pi, points)
    lagging = noisy(limit * np.sin(phase) * (1 - 0.5 * np.cos(phase)), share=share)
    assert source_limits(np.sin(phase), lagging, None) == (math.inf, math.inf)


def test_a_voltage_that_was_read_back_is_restored_at_the_limit():
    volts = triangle(2, 1.5, 141)[1]
    amperes = filament(volts, sets=0.92, limit=1e-4)
    amperes[25] *= 1.5  # An overshoot.
    record, notes = checked_record([(None, np.where(amperes >= 1e-4, 0.4, volts), amperes)], 0.1, None, 0)
    assert record.compliance.tolist() == [[1e-4, math.inf]]
    assert record.voltage == pytest.approx(np.where(amperes >= 1e-4, 0.95, volts))
    assert "read at the device" in notes[0]


def test_a_given_compliance_holds_where_the_current_keeps_to_it():
    volts = triangle(2, 1.5)[1]
    amperes = filament(volts, limit=1e-4)
    assert source_limits(volts, amperes, (1e-4, 1e-4)) == (1e-4, math.inf)
    with pytest.raises(InputError, match="reaches 100 µA, past the compliance of 10 µA"):
        source_limits(volts, amperes, (1e-5, 1e-5))


@pytest.mark.parametrize(
    ("name", "options", "most"),
    [("nbsto.csv", "", 0.08), ("bipolar.txt", "--step 0.1", 0.06), ("knowm.dat", "--step 0.01 --unit uA", 0.13)],
)
def test_public_measurements(tmp_path, shared, name, options, most):
    printed = command(
        tmp_path, "fit", shared / "parts/measurements" / name, "-o", "chip.toml", "--json", *options.split()
    )
    assert json.loads(printed)["residual"] < most
