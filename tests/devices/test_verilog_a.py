"""Verilog-A models in both solvers: against a simulator that runs their statements, and against published loops."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from verilog_a_simulator import Simulator

from circuits.benches import device_deck
from circuits.netlist.part import element
from circuits.parts.memristors import VerilogA
from spicesim import InputError, load_design, simulate_beta
from spicesim.engines.parts import resistances
from spicesim.solvers.ngspice import run_deck
from spicesim.studies.fit.bench import traced
from spicesim.studies.fit.record import Record

FILAMENT = Path(__file__).parents[1] / "models" / "filament.va"
HEAD = """module m(p, n); inout p, n; electrical p, n, s, mid;
parameter real k = 9, lo = 1k, hi = 9k, x0 = 0.3, dt = 1u; real x, y, r, last, h; integer begun;
"""
CLOCK = "@(initial_step) x = x0; h = $abstime - last; last = $abstime;"
STOPS = "if (x > 1) x = 1; if (x < 0) x = 0;"
OHM = "I(p, n) <+ V(p, n) / (hi + (lo - hi) * x);"


def design(path, **keys):
    keys = {key.replace("__", ".") if "__" in key else f"device.{key}": value for key, value in keys.items()}
    return load_design("paper", {"device.model": "verilog-a", "device.file": path, **keys})


@pytest.fixture
def written(tmp_path):
    def write(body):
        (path := tmp_path / "model.va").write_text(f"{HEAD}analog begin\n{body}\nend endmodule")
        return path

    return write


def in_ngspice(device, time, volts, spans=4):
    found = run_deck(device_deck(device.part(), list(zip(time.tolist(), volts.tolist(), strict=True)), spans=spans))
    return np.interp(time, found.time, found.data[2])


def in_native(device, time, volts):
    record = Record(time, volts, 0 * time, np.zeros(len(time), int), np.full((1, 2), np.inf))
    return traced(device, {}, record, 1e-6)[0][0, :, 0]


def triangle(seconds, steps):
    return np.linspace(0, seconds, steps + 1), np.interp(
        np.linspace(0, 1, steps + 1), [0, 0.25, 0.75, 1], [0, 1, -1, 0]
    )


def loops(solver, path, seconds=1.0, step="dt", celsius=27, **keys):
    """100 currents from the translation, and from the statements themselves with their error in the step cancelled."""
    coarse, fine = (
        Simulator(path, {step: seconds / steps}, celsius).currents(*triangle(seconds, steps))[
            steps // 200 :: steps // 100
        ]
        for steps in (400, 800)
    )
    device = design(path, simulation__temperature=celsius, **keys).device
    return solver(device, *triangle(seconds, 200))[1::2], 2 * fine - coarse


MODELS = {
    "steps of the clock": f"{CLOCK} x = x + h * k * V(p, n); {STOPS} {OHM}",
    "a step that is a parameter, and a flag": f"""if (!begun) y = x0; begun = 1;
        x = min(max(y + dt * k * V(p, n), 0), 1); y = x; {OHM}""",
    "conditions that leave no gap": f"""{CLOCK} if (V(p, n) >= 0.4) r = 5 * k * (V(p, n) - 0.4);
        if (V(p, n) <= -0.4) r = 3 * k * (V(p, n) + 0.4); if (abs(V(p, n)) < 0.4) r = 0;
        x = x + h * r; {STOPS} {OHM}""",
    "a test of the step's own change": f"""{CLOCK} y = h * V(p, n);
        if (y > 0) x = x + k * y * (1 - x); else x = x - 3 * abs(y) * x; {OHM}""",
    "an exact step": f"{CLOCK} y = (1 + V(p, n)) / 2; x = y + (x - y) * exp(-h * k); {OHM}",
    "an exact step that rounds": """@(initial_step) r = 3k; h = $abstime - last; last = $abstime;
        r = 1k * ln(exp(5 + 2 * V(p, n)) + exp(-h * k) * (exp(r / 1k) - exp(5 + 2 * V(p, n))));
        I(p, n) <+ V(p, n) / r;""",
    "a window": f"{CLOCK} x = x + h * k * V(p, n) * (1 - pow(2 * x - 1, 2)); {STOPS} {OHM}",
    "a stop on each side's own way": f"""{CLOCK}
        if (V(p, n) > 0) x = min(x + h * k * V(p, n), 1); else x = max(x + h * k * V(p, n), 0); {OHM}""",
    "an integral that winds up": f"x = idt(k * V(p, n), x0); {STOPS} {OHM}",
    "an integral that is stopped, by way of a node": f"""x = x0 + idt(V(s), 0); {OHM}
        if ((x < 0 & V(p, n) < 0) | (x > 1 & V(p, n) > 0)) V(s) <+ 0; else V(s) <+ 2 * k * V(p, n);""",
    "an integral that sticks": f"x = idt(x < 1 && x > 0 ? k * V(p, n) : 0, x0); {OHM}",
    "a stop that frees another state": f"""y = idt(x >= 1 ? 3 : 0, 0);
        x = idt(V(p, n) > -0.107 ? (x < 1 ? 4 : 0) : x > 0 ? -4 : 0, x0); {STOPS}
        I(p, n) <+ V(p, n) * (1 + y + (x >= 1)) / (hi + (lo - hi) * x);""",
    "a charge": "y = idt(I(p, n), 0); V(p, n) <+ I(p, n) * (lo + hi / (1 + exp(1e5 * y - 1)));",
    "a node that hangs from a terminal": f"""x = V(s, n); y = ddt(1n * x); {OHM}
        if ($abstime == 0) V(s, n) <+ x0; else I(s, n) <+ y - 1n * k * V(p, n) * x * (1 - x);""",
    "a node at its operating point": f"x = V(s); {OHM} I(s) <+ ddt(0.1 * V(s)) + x - x0; I(s) <+ -0.3 * V(p, n);",
    "a series resistor, a capacitor and a value of the last step": """V(p, mid) <+ r * I(p, mid);
        x = idt(V(mid, n), x0); r = lo * (1 + x); I(mid, n) <+ 1e-4 * sinh(2 * V(mid, n)) + ddt(20u * V(mid, n));""",
    "a branch that is a switch": """if (V(p, n) > 0.507) V(mid, n) <+ 0; else I(mid, n) <+ V(mid, n) / hi;
        I(p, mid) <+ V(p, mid) / lo;""",
}


@pytest.mark.parametrize("name", MODELS)
def test_ways_of_holding_state(written, name):
    found, expected = loops(in_ngspice, written(MODELS[name]))
    assert found == pytest.approx(expected, rel=0.02, abs=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("solver", "celsius"), [(in_ngspice, 27), (in_native, 27), (in_ngspice, 70)])
def test_a_heated_filament(solver, celsius):
    found, expected = loops(solver, FILAMENT, 0.01, celsius=celsius)
    assert np.ptp(expected / triangle(1, 200)[1][1::2]) > 4e-4
    assert np.quantile(np.abs(found / expected - 1), 0.9) < 0.02


@pytest.mark.parametrize("engine", ["ngspice", "native"])
def test_a_state_between_steep_walls(written, engine):
    """A long pulse holds it where a wall balances the drive. It then creeps back from the wall during the read."""
    path = written(f"x = V(s); {OHM} V(s): ddt(x) == 1k * (V(p, n) + exp(-500 * x) - exp(500 * (x - 1)));")
    keys = {"pulse__width": 1, "pulse__read_width": 0.01, "pulse__read_current": 1e-7, "readout__r_network": "1t"}
    keys |= {"pulse__drive": "voltage", "pulse__transresistance": 1, "initial": {"s": 0.3}}

    def ohms(x):
        return 9e3 - 8e3 * x

    def rate(_, x, amperes):
        return 1e3 * (amperes * ohms(x) + np.exp(-500 * x) - np.exp(500 * (x - 1)))

    def beta(volts):
        x = [brentq(lambda x: rate(0, x, volts / (ohms(x) + 101.01)), -0.1, 1.1)]
        for read in (-1e-7, 1e-7):
            x = solve_ivp(rate, (0, 0.01), x, "Radau", args=(read,), rtol=1e-10, atol=1e-12).y[:, -1]
        return (ohms(x[0]) - 100) / 19900

    found = simulate_beta([-2, 2], design(path, **keys), engine=engine, jobs=1)
    assert found.beta == pytest.approx([beta(-2), beta(2)], abs=1e-4)


def test_the_range_and_the_start_follow_the_parameters():
    found = resistances(design(FILAMENT, parameters={"RON": "1k", "start": "2n"}).device)
    assert found == pytest.approx((1e3, 2 / (1 / 1e3 + 1 / 40e3), 40e3), rel=1e-4)


def test_a_node_can_be_started(written):
    path = written(f"x = V(s); {OHM} V(s): ddt(V(s)) == V(p, n);")
    assert "starts from 0" in design(path).device.part().notes[0]
    time, volts = np.array([0, 1e-6, 0.25]), np.array([0, 1.0, 1])
    assert 1 / in_ngspice(design(path, initial={"S": 0.5}).device, time, volts)[-1] == pytest.approx(3e3, rel=1e-4)
    with pytest.raises(InputError, match="mid is not a state"):
        design(path, initial={"mid": 1})


def test_every_change_is_a_note(written):
    path = written(f"x = x + dt * sinh(V(p, n) + $rdist_normal(begun, 0, k)); {STOPS} {OHM} if (V(p, n) > 9) $finish;")
    notes = " ".join(design(path).device.part().notes)
    assert all(words in notes for words in ("dt is taken as", "set to its mean", "capped at", "$finish is left out"))
    assert design(written(MODELS["steps of the clock"])).device.part().notes == ()


def test_a_step_with_any_name_can_be_named(written):
    path = written(f"x = x + x0 * 3 * V(p, n); {STOPS} {OHM}")
    with pytest.raises(InputError, match=r"line 4: x is worked out from its own last value.*device\.time_step"):
        design(path)
    found, expected = loops(in_ngspice, path, step="x0", time_step="X0")
    assert found == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if (V(p, n) > 1) x = 1; else if (V(p, n) < -1) x = 0;", "x is a latch"),
        ("if (V(p, n) > 0.3 || V(p, n) < 0.2999) x = V(p, n);", "x is a latch"),
        ("x = max(x, V(p, n));", "x is worked out from its own last value"),
        ("x = x + 1e-3 * V(p, n);", "x is worked out from its own last value"),
        ("@(cross(V(p, n) - 1, 1)) x = 1;", r"@\(cross\)"),
        ("@(timer(0, 1u)) x = x + 1u;", r"@\(timer\)"),
        ("x = V(p, n) > y; y = V(p, n);", "y is compared with its value in the step before"),
        (f"{CLOCK} x = x + h + V(p, n) - y; y = V(p, n);", "x jumps"),
        (f"{CLOCK} x = V(p, n) > 1 ? 0 : x + h;", "x jumps"),
        (f"{CLOCK} x = x + h * V(p, n); if (x > 1) x = 0.9;", "x does not simply stop at 1"),
        (f"{CLOCK} if (x < 1) x = x + h * V(p, n); {STOPS}", "x does not simply stop at 1"),
        (f"{CLOCK} x = (V(p, n) - y) / h; y = V(p, n);", "divides by the time step"),
        ("x = exp(-$abstime);", "follows the clock"),
        ("if (V(p, n) > 1) last = $abstime; x = $abstime - last;", "keeps the time of an event"),
        ("if (V(p, n) > 0) x = idt(1, 0);", "under a condition"),
        ("x = idt(1, 0, V(p, n) > 1);", "is reset"),
        ("x = transition(V(p, n) > 1);", r"transition\(\)"),
        ("x = laplace_nd(V(p, n), {1}, {1, 1});", "laplace_nd"),
        ("x = abs($random) / 3e9;", r"\$random"),
        ("x = V(s);", "which nothing drives"),
        ("x = 1 / (k - 9);", "not finite"),
        ("while (V(p, n) > x) x = x + 1;", "a loop runs"),
    ],
)
def test_what_cannot_be_translated_is_refused_with_its_line(written, body, cause):
    with pytest.raises(InputError, match=rf"model\.va, line 4: .*{cause}"):
        design(written(f"{body} {OHM}"))


def test_what_does_not_reach_the_terminals_does_no_harm(written):
    path = written(f"@(cross(V(p, n))) y = y + 1; V(s) <+ transition(y) * $abstime; x = 0.5; {OHM}")
    assert resistances(design(path, r_low=1, r_high=1e6).device).initial == pytest.approx(5e3)


class BehindAResistor(VerilogA):
    def part(self):
        part = super().part()
        series = element("r", "series", f"source {part.ports[0]}", 5e3)
        return replace(part, ports=("source", part.ports[1]), elements=(*part.elements, series))


# Stanford's integral runs far past its clamp, so the instant at which it comes back needs fine steps.
@pytest.mark.parametrize("solver", [partial(in_ngspice, spans=16), in_native], ids=["ngspice", "native"])
@pytest.mark.parametrize(("name", "within"), [("sky130_reram", 0.01), ("stanford_v1", 0.03), ("jart_v1b", 0.01)])
def test_published_models_give_their_reference_loops(shared, solver, name, within):
    path = shared / "parts" / "verilog-a" / f"{name}.va"
    time, volts, expected = np.loadtxt(shared / "reference" / f"loop-{name}.csv", delimiter=",", skiprows=1).T
    device = (BehindAResistor if name == "sky130_reram" else VerilogA)(file=str(path))
    errors = np.abs(solver(device, time, volts) - expected) / np.maximum(np.abs(expected), 1e-12)
    assert np.quantile(errors, 0.95) < within


def sky130_ohms(amperes, width, p, read):
    """After a current pulse, by the model's equations, with the gap in nm."""

    def volts(gap, current):
        return p["v_ref"] * np.arcsinh(current / p["i_k1"] * np.exp(gap / 0.2751))

    def rates(_, y):
        gap, v = y[0], volts(y[0], amperes)
        kt, field = y[1] * 1.3806503e-23 / 1.602176462e-19, (p["gamma_k0"] - 1.25 * gap**3) * 0.05 * v
        growth = p["velocity_k1"] * 1e9 * (np.exp((field - 1.501) / kt) - np.exp((-field - 1.5) / kt))
        return [-growth, abs(v * amperes) / p["c_thermal"] + (p["temperature_0"] - y[1]) / 0.23e-9]

    start = [5 - p["tfilament_0"] * 1e9, p["temperature_0"]]
    gap = solve_ivp(rates, (0, width), start, "Radau", rtol=1e-8, atol=1e-10, first_step=1e-30).y[0, -1]
    assert 0.1 < gap < 1.7
    return volts(gap, read) / read


SKY130 = {"v_ref": 0.43, "i_k1": 6.14e-5, "gamma_k0": 16.5, "velocity_k1": 150, "c_thermal": 3.1825e-16}
SKY130 |= {"temperature_0": 300, "tfilament_0": 3.3e-9}
OTHER = {"v_ref": 0.38, "i_k1": 9e-5, "gamma_k0": 17.5, "velocity_k1": 60, "c_thermal": 2e-16}
OTHER |= {"temperature_0": 340, "tfilament_0": 3.6e-9}


@pytest.mark.parametrize(
    ("engine", "parameters", "width"), [("native", SKY130, 1e-6), ("native", OTHER, 1e-7), ("ngspice", OTHER, 1e-7)]
)
def test_the_sky130_cell_under_current_pulses(shared, engine, parameters, width):
    keys = {"pulse__width": width, "pulse__read_width": 1e-6, "pulse__read_current": 1e-6}
    keys |= {"readout__r_network": "1t", "readout__r14": 100, "readout__r11": 100, "simulation__tolerance": 1e-3}
    cell = design(shared / "parts" / "verilog-a" / "sky130_reram.va", parameters=parameters, **keys)
    currents = np.array([20e-6, 60e-6, 200e-6])
    found = simulate_beta(currents, cell, engine=engine, detail=True, audit=False).detail["resistance"]
    assert found == pytest.approx([sky130_ohms(x, width, parameters, 1e-6) for x in currents], rel=3e-3)


def test_a_run_folder_carries_the_module_with_its_includes(cli, tmp_path):
    (tmp_path / "filament.h").write_text(FILAMENT.read_text())
    (tmp_path / "all.va").write_text('`include "filament.h"\nmodule secret(a, b); endmodule')
    (tmp_path / "currents.csv").write_text("1e-5,3e-5")
    keys = ["device.model=verilog-a", "device.file=all.va", "device.name=filament", "variation.ron=0.1"]
    keys += ["pulse.width=1m", "pulse.read_width=10u", "readout.r_network=1t", "simulation.tolerance=1e-3"]
    cli("beta", "currents.csv", "-o", "beta.csv", "--run-dir", "run", *(f"--set={key}" for key in keys))
    for name in ("filament.h", "all.va"):
        (tmp_path / name).unlink()
    assert "secret" not in (tmp_path / "run" / "models" / "1" / "all.va").read_text()
    cli("rerun", "run")
