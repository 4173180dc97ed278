"""The compiled solver, against ngspice, Kirchhoff's laws and the ideal cell."""

import subprocess
import sys

import numba
import numpy as np
import pytest
from random_designs import ARRAYS, real_array

from circuits.arrays.tiling import Tiling
from circuits.closed_form import beta_eq8
from spicesim import InputError, SimulationError, load_design, simulate_beta
from spicesim.engines import native, spice
from spicesim.engines.compiled import Shortcuts, opener, shortcuts_for
from spicesim.engines.parts import drive_of
from spicesim.engines.run import EngineRun
from spicesim.solvers.native import jit, layout
from spicesim.solvers.native.simulation import Native

CURRENTS = -np.random.default_rng(0).uniform(8, 16, (5, 7))


def array(topology, **keys):
    keys = {"topology": topology, "rows": 4, "columns": 3, **keys}
    return load_design("paper", {f"array.{key}": value for key, value in keys.items()})


@pytest.mark.parametrize(("topology", "scheme"), ARRAYS)
@pytest.mark.parametrize(("seed", "model"), [(0, "hp"), (1, "hp"), (2, "hp"), (3, "vteam"), (4, "yakopcic")])
def test_agrees_with_ngspice_on_random_designs(topology, scheme, seed, model):
    design, currents = real_array(
        np.random.default_rng([seed, ARRAYS.index((topology, scheme))]), topology, scheme, model
    )
    ours, theirs = (simulate_beta(currents, design, engine=engine, audit=False) for engine in ("native", "ngspice"))
    assert ours.beta == pytest.approx(theirs.beta, abs=1e-4)
    assert ours.energy == pytest.approx(theirs.energy, rel=0.02)


@pytest.mark.parametrize(("topology", "scheme"), ARRAYS)
@pytest.mark.parametrize("wire", [0, 2])
def test_agrees_with_ngspice_on_each_cell_s_stress(topology, scheme, wire):
    design = array(topology, scheme=scheme, wire_resistance=wire, switch_on=10, switch_off=1e8)
    ours, theirs = (simulate_beta(CURRENTS[:4, :3], design, engine=e, detail=True) for e in ("native", "ngspice"))
    assert ours.beta == pytest.approx(theirs.beta, abs=1e-4)
    for name, expected in theirs.detail.items():
        assert ours.detail[name] == pytest.approx(expected, abs=0.03 * expected.max() + 1e-9), name


def test_mismatch_cell_by_cell_for_any_engine_and_number_of_cores():
    variation = {"r_high": 0.1, "r_low": 0.05, "mobility": 0.05, "cycle": 0.02, "resistors": 0.01, "read_noise": 0.01}
    design = array("isolated").changed({f"variation.{key}": value for key, value in variation.items()})
    assert simulate_beta(CURRENTS, design).engine == "native"
    assert simulate_beta(CURRENTS, design).beta == pytest.approx(
        simulate_beta(CURRENTS, design, engine="ngspice").beta, abs=1e-4
    )
    many = np.tile(CURRENTS, (40, 30))
    assert np.array_equal(*(simulate_beta(many, design, jobs=jobs).beta for jobs in (1, 2)))


@pytest.mark.parametrize("scheme", ["floating", "v/3"])
def test_kirchhoff_s_law_holds_at_every_node(scheme):
    design = array("passive", scheme=scheme, row_resistance=2, column_resistance=3, selector_current=0.1)
    solver = Native(design, drive_of(design), Tiling(design, CURRENTS[:4, :3]).subarrays, 3e-8)
    solver.advance(*design.topology.write(solver.drive, [2], CURRENTS[:1, :3]))
    mesh, cells = solver.block.mesh, solver.block.cells[layout.AMPS].reshape(4, 3)
    down = -np.diff(np.vstack([mesh.column_ends[2], mesh.column]), axis=0) / 3
    along = -np.diff(np.column_stack([mesh.row_ends[2], mesh.row]), axis=1) / 2
    assert down[0] == pytest.approx(CURRENTS[0, :3], abs=1e-5)
    assert -np.diff(down, axis=0, append=0) == pytest.approx(cells, abs=1e-5)
    assert np.diff(along, axis=1, append=0) == pytest.approx(cells, abs=1e-5)


def test_both_solvers_converge_as_their_steps_shrink():
    design = load_design("paper", {"readout.r_network": "50k"})
    run, units = EngineRun(design, jobs=1), Tiling(design, CURRENTS).subarrays
    exact = beta_eq8(units.currents * 25e-6, design)
    ours = [np.abs(native.simulate(run, units, tolerance).beta - exact).max() for tolerance in (3e-7, 3e-9, 3e-11)]
    assert ours[0] > 10 * ours[1] > 100 * ours[2]
    errors = [np.abs(spice.simulate(run, units, level, "test").beta - exact).max() for level in (1, 2, 3)]
    assert np.divide(errors[:-1], errors[1:]) == pytest.approx(4, rel=0.3)  # The trapezoidal rule's order is 2.


@pytest.mark.parametrize("engine", ["native", "ngspice"])
@pytest.mark.parametrize("design", [array("1t1r"), array("passive", rows=1, columns=1)], ids=["1t1r", "passive"])
def test_ideal_wires_and_switches_leave_the_ideal_cell(design, engine):
    expected = beta_eq8(CURRENTS * 25e-6, load_design())
    if design.array.topology == "passive":  # Its writes bypass the readout, so R3 and R4 take none of them.
        unloaded = {"readout.r_network": "100g"}
        design, expected = design.changed(unloaded), beta_eq8(CURRENTS * 25e-6, load_design("paper", unloaded))
    assert simulate_beta(CURRENTS, design, engine=engine).beta == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(("switch_off", "lumped"), [(1e9, layout.WHEN_SELECTED), (1e6, layout.WHOLE)])
def test_unselected_rows_are_lumped_only_where_that_is_exact_enough(switch_off, lumped):
    design = array("1t1r", rows=8, wire_resistance=1, switch_off=switch_off).changed({"variation.r_high": 0.05})
    currents = np.tile(CURRENTS, (2, 150))[:8]
    units = Tiling(design, currents).subarrays
    assert shortcuts_for(EngineRun(design, 1), units).lumped == lumped
    expected = simulate_beta(currents[:, :6], design, engine="ngspice").beta
    assert simulate_beta(currents, design, engine="native").beta[:, :6] == pytest.approx(expected, abs=3e-5)


def test_a_long_column_with_wires_is_lumped_too():
    """Its wires take a part of the voltage that the idle rows would leak under."""
    keys = {"array.rows": 200, "array.columns": 1, "array.wire_resistance": 2, "program.reset": False}
    design = load_design("bench", keys)
    units = Tiling(design, np.random.default_rng(0).uniform(-1.6e-4, -0.8e-4, (200, 1))).subarrays
    shortcuts = shortcuts_for(EngineRun(design, 1), units)
    lumped, whole = (opener(design, units, shortcuts=x)().single_pulse() for x in (shortcuts, Shortcuts()))
    assert shortcuts.by_cell and lumped == pytest.approx(whole, abs=1e-6)


def test_wires_and_switches_read_as_memristance():
    design = array("1t1r", row_resistance=2, column_resistance=3, switch_on=40)
    ohms = simulate_beta(np.zeros((4, 3)), design).beta[:, 0] * 19900
    assert ohms == pytest.approx(0.1 + 40 + 5 * np.arange(1, 5), abs=0.01)


def test_a_write_disturbs_the_other_rows_of_a_passive_array():
    currents = np.zeros((4, 3))
    currents[0] = -40
    ohms = {
        t: simulate_beta(currents, array(t, scheme="v/2"), detail=True).detail["resistance"]
        for t in ("1t1r", "passive")
    }
    assert ohms["1t1r"][1:] == pytest.approx(100.1, abs=1e-3)
    assert ohms["passive"][1:].min() > 150


def test_converters_and_compliance():
    design = load_design("paper", {"pulse.dac_bits": 2, "pulse.full_scale": 15, "adc.bits": 4})
    result = simulate_beta([-9, -11, -13, -99], design)  # The DAC gives −10, −10, −15 and −15 A.
    assert result.beta == pytest.approx(np.array([1, 1, 14, 14]) / 15)
    assert "1 currents were cut" in result.notes[0]
    limited = simulate_beta(-20, load_design("paper", {"pulse.compliance": 1000}))
    assert limited.peak_voltage == pytest.approx(1000, rel=1e-3)
    assert limited.beta < 0.05


def test_width_coding_delivers_the_same_charge():
    expected = beta_eq8(CURRENTS * 25e-6, load_design())
    assert simulate_beta(CURRENTS, load_design("paper", {"pulse.coding": "width"})).beta == pytest.approx(
        expected, abs=3e-5
    )


def test_a_real_amplifier_s_offset_and_rails():
    ideal = simulate_beta(-20).beta  # R14 carries 10 µV, and both stages have a noise gain of 2.
    offset = simulate_beta(-20, load_design("paper", {"amplifier.offset": "1m", "amplifier.gain": 1e9})).beta
    assert offset - ideal == pytest.approx(4e-3 / 1e-5 / 19900, rel=0.01)
    assert simulate_beta(-20, load_design("paper", {"amplifier.rail": 0.1})).beta == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [("array.wire_capacitance", "10p", "matters beside the pulses"), ("amplifier.bandwidth", "200k", "not settled")],
)
def test_what_native_leaves_out_goes_to_ngspice(key, value, reason):
    design, currents = array("1t1r").changed({key: value}), CURRENTS[:4, :1]
    with pytest.raises(InputError, match=reason):
        simulate_beta(currents, design, engine="native")
    result = simulate_beta(currents, design)
    assert result.engine == "ngspice"
    assert reason in result.notes[0]
    assert np.abs(result.beta - simulate_beta(currents, array("1t1r")).beta).max() > 0.01


def test_a_large_array_is_audited_on_a_smaller_one():
    result = simulate_beta(np.tile(CURRENTS, (2, 2)), array("passive", rows=10, columns=14, wire_resistance=1))
    assert (result.engine, result.audit.array) == ("native", (6, 6))


def test_a_job_of_hours_is_refused_before_it_starts():
    with pytest.raises(InputError, match=r"ngspice would take about [\d.]+ (hours|days)"):
        simulate_beta(np.zeros((64, 64)), array("passive", rows=64, columns=64, wire_resistance=1), engine="ngspice")


def test_a_solver_that_cannot_converge_is_an_error():
    design = load_design("paper", {"device.window": "biolek", "pulse.drive": "voltage", "device.r_initial": 5000})
    with pytest.raises(SimulationError, match="did not converge"):
        native.simulate(EngineRun(design, jobs=1), Tiling(design, CURRENTS).subarrays, 1e-30)


def test_the_vectorised_functions_agree_with_numpy():
    x = np.append(np.random.default_rng(0).normal(0, 8, 200), [1e-30, 1e-9, 0.019, 1])

    @numba.njit
    def ours(x):
        return [(jit.exp(u), jit.sinh(u), jit.cosh(u), jit.power(abs(u), 2.5)) for u in x]

    expected = np.transpose([np.exp(x), np.sinh(x), np.cosh(x), np.abs(x) ** 2.5])
    assert np.array(ours(x)) == pytest.approx(expected, rel=1e-12, abs=0)


def test_the_solver_loads_without_the_compiler_s_imports():
    simulate_beta(CURRENTS, array("1t1r"), audit=False)
    code = "import sys, spicesim; spicesim.simulate_beta(-12, engine='native', audit=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numba" in loaded and "scipy.linalg" not in loaded


def test_a_full_passive_array_on_a_real_board_converges():
    design = load_design("bench", {"array.topology": "passive"})
    currents = np.where(np.random.default_rng(0).random((32, 32)) < 0.5, -2e-4, 0)
    currents[3:12] = 0
    assert simulate_beta(currents, design, engine="native").audit.worst < 1e-4
