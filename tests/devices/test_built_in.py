"""The built-in devices and the fit, against the published equations integrated by SciPy."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from spicesim import InputError, device_response, fit_device, load_design, simulate_beta

HP = {"model": "hp", "r_low": 800, "r_high": 16e3, "r_initial": 11e3, "mobility": 4e-15}
VTEAM = {"model": "vteam", "r_low": 300, "r_high": 4e3, "r_initial": 1500, "v_off": 0.4, "v_on": -0.3}
VTEAM |= {"k_off": 2e-8, "k_on": -4e-9, "alpha_off": 2, "alpha_on": 1.5}
YAKOPCIC = {"model": "yakopcic", "a1": 1e-3, "a2": 2e-3, "b": 2, "vp": 0.6, "vn": 0.4, "ap": 10, "an": 20}

# Each device, and currents that move it both ways in 0.1 s.
CASES = {
    "joglekar": (HP, 3e-4),
    "joglekar p=5": (HP | {"p": 5}, 3e-4),
    "biolek": (HP | {"window": "biolek", "p": 2}, 3e-4),
    "prodromakis": (HP | {"window": "prodromakis", "p": 2.5, "j": 1.5}, 3e-4),
    "none": (HP | {"window": "none"}, 3e-4),
    "vteam": (VTEAM, 6e-4),
    "yakopcic": (YAKOPCIC, 3e-4),
    "yakopcic reversed": (YAKOPCIC | {"eta": -1, "x_initial": 0.3, "ap": 4, "an": 3}, 1.2e-3),
}


def designed(keys, **others):
    return load_design("paper", {f"device.{key}": value for key, value in keys.items()} | others)


def equations(d):
    """The initial x, i(x, v) and dx/dt(x, v), as the papers print them."""
    if d.model == "yakopcic":

        def amperes(x, v):
            return (d.a1 if v >= 0 else d.a2) * x * math.sinh(d.b * v)

        def rate(x, v):
            g = d.ap * (math.exp(v) - math.exp(d.vp)) if v > d.vp else 0
            g = -d.an * (math.exp(-v) - math.exp(d.vn)) if v < -d.vn else g
            if d.eta * v > 0:
                f = math.exp(-d.alphap * (x - d.xp)) * ((d.xp - x) / (1 - d.xp) + 1) if x >= d.xp else 1
            else:
                f = math.exp(d.alphan * (x + d.xn - 1)) * x / (1 - d.xn) if x <= 1 - d.xn else 1
            return d.eta * g * f

        return d.x_initial, amperes, rate

    start, end = (d.r_low, d.r_high) if d.model == "vteam" else (d.r_high, d.r_low)

    def ohmic(x, v):
        return v / (start + (end - start) * x)

    def vteam(x, v):
        off = d.k_off * (v / d.v_off - 1) ** d.alpha_off if v > d.v_off else 0
        return (d.k_on * (v / d.v_on - 1) ** d.alpha_on if v < d.v_on else off) / d.thickness

    def hp(x, v):
        window = {
            "joglekar": 1 - ((2 * x - 1) ** 2) ** d.p,
            "biolek": 1 - ((x - (v < 0)) ** 2) ** d.p,
            "prodromakis": d.j * (1 - ((x - 0.5) ** 2 + 0.75) ** d.p),
            "none": 1,
        }
        return d.mobility * d.r_low / d.thickness**2 * ohmic(x, v) * window[d.window]

    return (d.r_initial - start) / (end - start), ohmic, vteam if d.model == "vteam" else hp


def integrate(device, volts, times):
    """x at `times`, where `volts(t, x)` is across the device."""
    initial, _, rate = equations(device)

    def slope(t, y):
        x = min(max(y[0], 0), 1)
        change = rate(x, volts(t, x))
        return [0 if (x == 1 and change > 0) or (x == 0 and change < 0) else change]

    found = solve_ivp(slope, (0, times[-1]), [initial], t_eval=times, rtol=1e-8, atol=1e-10, max_step=times[-1] / 100)
    return found.y[0].clip(0, 1)


def under_sine(device, volts, frequency, times):
    v = volts * np.sin(2 * np.pi * frequency * times)
    x = integrate(device, lambda t, _: volts * math.sin(2 * math.pi * frequency * t), times)
    return v, np.vectorize(equations(device)[1])(x, v)


@pytest.mark.parametrize("case", CASES)
def test_both_engines_agree_with_the_published_equations(case):
    keys, largest = CASES[case]
    design = designed(keys, **{"pulse.width": 0.1, "readout.r_network": 1e11, "pulse.read_current": 1e-6})
    amperes, currents = equations(design.device)[1], largest * np.array([-1, -0.6, 0.5, 1])

    def volts(x, i):
        return brentq(lambda v: amperes(x, v) - i, -30, 30, xtol=1e-14)

    states = [integrate(design.device, lambda _, x, i=i: volts(x, i), [0.1])[0] for i in currents]
    expected = np.array([(volts(x, 1e-6) / 1e-6 - 100) / 19900 for x in states])
    assert np.ptp(expected) > 0.03
    for engine in ("ngspice", "native"):
        assert simulate_beta(currents, design, engine=engine).beta == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("case", CASES)
def test_the_loop_is_pinched_and_narrows_with_frequency(case):
    design = designed(CASES[case][0])
    response = device_response(design)
    slowest, _, _, fastest = loops = response.loops
    # A quarter of a period: later, x may come so near a bound that SciPy could not bring it back.
    times = np.linspace(0, 0.25 / slowest.frequency, 200)
    v, i = np.abs(under_sine(design.device, response.volts, slowest.frequency, times))
    rising, peak = slice(np.abs(slowest.voltage[: len(slowest.voltage) // 3]).argmax()), i.max()
    simulated = np.interp(v[:-20], np.abs(slowest.voltage[rising]), np.abs(slowest.current[rising]))
    assert simulated == pytest.approx(i[:-20], abs=2e-3 * peak)
    for loop in loops:
        crossing = np.abs(loop.voltage) < 0.01 * abs(response.volts)
        assert crossing.sum() > 2
        assert np.abs(loop.current[crossing]).max() < 0.0101 * 2 * abs(response.volts) / response.resistances[0]
    assert slowest.area > 0.02 * peak * abs(response.volts)
    assert loops[1].area > loops[2].area > fastest.area
    assert fastest.area < 0.25 * slowest.area
    assert response.pulsed[0] == pytest.approx(response.resistances[1], rel=1e-3)


def test_the_devices_command_lists_and_plots(cli, tmp_path):
    assert "x_initial=0.11" in cli("devices").stdout
    design = Path(__file__).parents[2] / "examples/own-device.toml"
    found = json.loads(cli("devices", "--design", design, "-o", "device.png", "--json").stdout)
    models = [entry["model"] for entry in found["models"]]
    assert models == ["hp", "vteam", "yakopcic", "memdiode", "subckt", "verilog-a"]
    assert found["response"]["r_high"] == pytest.approx(20e3, rel=1e-3)
    assert (tmp_path / "device.png").read_bytes().startswith(b"\x89PNG")


def measured(keys, volts=1.1, seconds=1.0, noise=0.01):
    times, random = np.linspace(0, seconds, 1000), np.random.default_rng(1)
    v, i = under_sine(designed(keys).device, volts, 2 / seconds, times)
    return times, v, i * random.normal(1, noise, 1000) + random.normal(0, noise / 4 * np.abs(i).max(), 1000)


@pytest.mark.parametrize(
    ("keys", "volts", "seconds"),
    [(HP, 1.1, 0.9), (VTEAM | {"k_off": 1.3e-8, "k_on": -6e-9}, 1.1, 1), ({"model": "yakopcic", "b": 3}, 0.45, 0.02)],
    ids=["hp", "vteam", "yakopcic"],
)
def test_the_fit_recovers_known_parameters_from_noisy_data(keys, volts, seconds):
    fit, truth = fit_device(*measured(keys, volts, seconds), model=keys["model"]), designed(keys).device.values()
    assert fit.residual < 0.016
    assert not fit.notes
    assert len(fit.undetermined) <= 1
    for name, (value, error) in fit.estimates.items():
        assert abs(math.log(value / truth[name])) < 4 * error
    assert np.median([error for _, error in fit.estimates.values()]) < 0.05


def test_the_fit_says_what_the_data_cannot_determine():
    time, v, i = measured(VTEAM)
    rising = slice(0, 240)  # The voltage is never negative.
    fit = fit_device(time[rising], v[rising], i[rising], designed(VTEAM | {"r_initial": 999}), hold=["r_low"])
    assert {"v_on", "k_on", "alpha_on"} <= set(fit.undetermined)
    assert fit.held == ("r_low", "thickness")
    assert fit.design.device.r_initial == pytest.approx(1500, rel=0.01)


def test_a_device_that_never_switches_shows_only_its_initial_resistance():
    with pytest.raises(InputError, match="shows no switching") as refusal:
        fit_device(*measured(HP, seconds=1e-9), model="hp")
    fit = refusal.value.fit
    assert fit.design.device.r_initial == pytest.approx(11e3, rel=2e-3)


def test_the_fit_says_when_the_model_is_wrong():
    assert "not noise" in fit_device(*measured(YAKOPCIC), model="hp").notes[-1]


def test_the_fit_command_finds_the_model_and_the_polarity(cli, tmp_path):
    time, v, i = measured(HP, seconds=0.9)
    rows = [f"{t * 1e3:.6f};{-a:.6f};{b * 1e6:.6f}".replace(".", ",") for t, a, b in zip(time, v, i, strict=True)]
    (tmp_path / "sweep.csv").write_text("\n".join(["Sample 3", "Time (ms);Voltage (V);Current (µA)", *rows]), "cp1252")
    found = json.loads(cli("fit", "sweep.csv", "-o", "mine.toml", "--json").stdout)
    assert ["negated" in found["notes"][0], "grounded" in found["notes"][1]] == [True, True]
    device = load_design(tmp_path / "mine.toml").device
    assert device.model == "hp"
    assert (device.r_low, device.mobility * 1e15) == pytest.approx((800, 4), rel=0.02)
    assert (tmp_path / "mine.png").read_bytes().startswith(b"\x89PNG")


RAMP = np.linspace(0, 1, 30)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ((RAMP[:5],) * 3, {}, "from 20"),
        ((RAMP[::-1], RAMP, RAMP), {}, "time must rise, but point 2"),
        ((RAMP, RAMP, RAMP * 0), {}, "current never changes"),
        ((RAMP, RAMP, np.where(RAMP < 1, RAMP, 9.9e37)), {}, "current of point 30"),
        ((RAMP, RAMP / 1e3, RAMP), {}, "may be swapped"),
        ((RAMP, RAMP, RAMP[1:]), {}, "same length"),
        ((RAMP,) * 3, {"model": "vtem"}, "did you mean vteam"),
        ((RAMP,) * 3, {"hold": ["r_lo"]}, "did you mean r_low"),
    ],
)
def test_a_bad_record_is_refused(columns, options, message):
    with pytest.raises(InputError, match=message):
        fit_device(*columns, **options)


def test_a_fit_of_nothing_writes_nothing_and_names_the_order_that_it_assumed(cli, tmp_path):
    time, v, i = measured(HP, seconds=0.9)
    np.savetxt(
        tmp_path / "open.csv", np.c_[time, v, np.random.default_rng(0).normal(0, 1e-9, len(time))], delimiter=","
    )
    done = cli("fit", "open.csv", "-o", "mine.toml", "--model", "hp", status=2)
    assert "nothing fits" in done.stderr and "in s, V, A; column 1 as time" in done.stderr
    assert not list(tmp_path.glob("mine.*"))
    np.savetxt(tmp_path / "good.csv", np.c_[time, v, i], delimiter=",")
    assert "in s, V, A; column 1 as time" in cli("fit", "good.csv", "-o", "mine.toml", "--model", "hp").stdout
