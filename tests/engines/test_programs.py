"""Write-and-verify, calibration and the reset. The aims are those of Eq. 3 and 13, worked out here."""

import numpy as np
import pytest

from circuits.closed_form import beta_eq13
from circuits.programs.verify import Verify
from spicesim import InputError, load_design, simulate_beta
from spicesim.engines.methods import reset_of, response

MISMATCH = {f"variation.{key}": 0.1 for key in ("r_low", "r_high", "mobility")} | {"variation.resistors": 0.01}
NOISE = {"variation.cycle": 0.05, "variation.read_noise": 0.001}
NARROW = {
    "readout.r1": 180,
    "readout.r11": 117e3,
    "target.ideal_zero": 100,
    "target.ideal_one": 20e3,
    "program.reset": False,
}
VERIFY = MISMATCH | NOISE | NARROW | {"program.method": "verify", "program.tolerance": 0.003}


def board(keys, rows=8, columns=8):
    return load_design("bench", {"array.rows": rows, "array.columns": columns, **keys})


def image(shape, seed=0):
    """Currents on the steep part of the curve and at both its ends, and the β that the paper gives for them."""
    currents = np.random.default_rng(seed).uniform(70e-6, 170e-6, shape) * -1
    return currents, beta_eq13(currents * 2.5, load_design())


@pytest.mark.parametrize("topology", ["isolated", "1t1r"])
@pytest.mark.parametrize("reset", [False, True])
def test_the_loop_cures_mismatch(topology, reset):
    currents, expected = image((2, 13, 20))
    design = board(VERIFY | {"program.reset": reset, "array.topology": topology})
    found = simulate_beta(currents, design)
    assert found.beta == pytest.approx(expected, abs=0.01)
    assert found.engine == "native" and found.audit.worst < 1e-4
    assert found.loop.missed == 0 and 1 < found.loop.pulses < 5 and found.loop.most == found.detail["pulses"].max()
    single = simulate_beta(currents, design.changed({"program.method": "single", "program.reset": False}), audit=False)
    assert np.abs(single.beta - expected).max() > 0.3
    assert found.seconds > 2 * single.seconds


def test_the_result_does_not_depend_on_the_cores():
    currents, _ = image((3, 16, 16))
    one, two = (simulate_beta(currents, board(VERIFY), jobs=jobs, audit=False) for jobs in (1, 2))
    assert np.array_equal(one.beta, two.beta) and one.energy == two.energy


def test_ngspice_runs_the_loop_live():
    currents, expected = image((2, 2), seed=3)
    design = board(VERIFY | {"variation.drift": 0.001}, 2, 2)
    live, compiled = (simulate_beta(currents, design, engine=name, detail=True) for name in ("ngspice", "native"))
    assert live.beta == pytest.approx(expected * 3600**0.001, abs=0.01)
    assert live.beta == pytest.approx(compiled.beta, abs=1e-3)
    assert live.energy == pytest.approx(compiled.energy, rel=0.01) and live.seconds == compiled.seconds
    assert live.device_voltage == pytest.approx(compiled.device_voltage, rel=0.01)
    assert live.detail["resistance"] == pytest.approx(compiled.detail["resistance"], rel=0.01)


def test_the_controller_sees_nothing_but_its_reads():
    """Given one array's reads, on another array with other cells, it sends the first one's pulses."""
    currents, _ = image((8, 8))
    tape, sent = [], {}

    def run(seed):
        design = board(VERIFY | {"variation.seed": seed})
        played = iter(list(tape))

        class Tap:
            def __init__(self, real):
                assert {name for name in dir(real) if not name.startswith("__")} == {"read", "write"}
                self.real = real

            def write(self, pulses):
                sent.setdefault(seed, []).append(pulses)
                self.real.write(pulses)

            def read(self, rows):
                tape.append(self.real.read(rows))
                return next(played, tape[-1])

        verify = Verify(design.program, response(design), (0.0, 1.0))
        return simulate_beta(currents, design, controller=lambda real, aims: verify(Tap(real), aims), audit=False)

    own, fooled = run(1), run(2)
    assert np.array_equal(sent[1], sent[2])
    assert own.loop.aim.worst < 0.01 < 0.3 < fooled.loop.aim.worst


@pytest.mark.parametrize(
    "fault", [{"variation.stuck_low": 0.1}, {"divider.rail": 0.5}, {"variation.read_noise": 0.05}, {"adc.bits": 4}]
)
def test_a_stuck_cell_or_a_faulty_readout_fails_the_loop(fault):
    currents, expected = image((8, 8))
    found = simulate_beta(currents, board(VERIFY | fault), audit=False)
    assert np.abs(found.beta - expected).max() > 0.02
    assert found.loop.missed == found.detail["missed"].sum() > 0
    assert 10 < found.loop.most <= 40


def test_calibration_cures_what_stays_the_same():
    currents, expected = image((3, 16, 12))
    keys = MISMATCH | NARROW | {"program.method": "calibrated"}
    found = simulate_beta(currents, board(keys), audit=False)
    assert found.beta == pytest.approx(expected, abs=0.005)
    assert simulate_beta(currents, board(keys | NOISE), audit=False).loop.aim.worst > 0.05


def test_the_hp_device_is_reset_from_its_middle():
    """Without that, each write's own error would add up from tile to tile."""
    design = board({"program.reset": True})
    assert reset_of(design).anchor == pytest.approx(0.5, abs=0.01)
    currents, expected = image((30, 8, 8))
    found = simulate_beta(currents, design)
    assert found.beta == pytest.approx(expected, abs=0.004)
    ideal = simulate_beta(currents, design.changed({"program.reset": False}), audit=False)
    assert found.seconds > 2.5 * ideal.seconds and found.energy > 1.5 * ideal.energy
    error = simulate_beta(currents, design.changed({"variation.cycle": 0.005}), audit=False).beta - expected
    assert error[-10:].std() < 1.3 * error[:10].std()


def test_a_device_with_a_stop_is_erased_and_a_slow_cell_remembers():
    design = load_design("fast", {"array.rows": 2, "array.columns": 2, "program.reset": True})
    assert reset_of(design).anchor is None
    tiles = np.array([1.0, 0.0])[:, None, None] * np.full((2, 2), design.pulse.full_current)
    assert simulate_beta(tiles, design, audit=False).beta[1].max() < 0.005
    assert simulate_beta(tiles, design.changed({"variation.k_on": 2}), audit=False).beta[1].max() > 0.1
    weak = simulate_beta(tiles, design.changed({"device.k_on": -1e-7}), audit=False)
    assert weak.beta[1].min() > 0.9 and "do not reset the device" in weak.notes[0]


def test_a_controller_of_the_user_s_own_is_held_to_the_board():
    currents, _ = image((8, 8))
    with pytest.raises(InputError, match=r"shape of its aims, \(8, 8\)"):
        simulate_beta(currents, board({}), controller=lambda board, aims: board.write([0.0]), audit=False)
    with pytest.raises(InputError, match="cannot follow a device from pulse to pulse"):
        simulate_beta(currents, board(VERIFY), engine="curve")


@pytest.mark.parametrize("reset", [False, True])
def test_a_large_map_is_interpolated_to_what_each_cell_gives(reset):
    design = load_design("fast", {"array.rows": 4, "array.columns": 128, "program.reset": reset})
    currents = np.random.default_rng(0).uniform(-0.1, 0.9, (4, 30, 250)).clip(0) * design.pulse.full_current
    currents[0, :3] = 0
    quick, whole = (simulate_beta(currents, design, audit=False, analogue=True, detail=x) for x in (False, True))
    assert quick.beta == pytest.approx(whole.beta, abs=5e-5) and not np.array_equal(quick.beta, whole.beta)
    assert (quick.seconds, quick.frame_time) == pytest.approx((whole.seconds, whole.frame_time))
    assert quick.energy == pytest.approx(whole.energy, rel=0.01) and quick.loop == whole.loop
    assert quick.device_current == pytest.approx(whole.device_current, rel=0.01)


def test_cells_that_feel_their_neighbours_are_not_interpolated():
    design = load_design("bench", {"array.rows": 4, "array.switch_off": "100meg", "program.reset": False})
    currents, _ = image((4, 600))
    quick, whole = (simulate_beta(currents, design, audit=False, detail=x) for x in (False, True))
    assert np.array_equal(quick.beta, whole.beta)


@pytest.mark.parametrize("width", [1e-5, 1e-3])
def test_the_edge_of_a_voltage_pulse_lies_whole_across_the_cell(width):
    """Until the buffer's 8 pF have charged, R1 and R14 take none of the 3 V."""
    slower = {"pulse.width": width, "device.k_off": 8.2e-10 / width, "program.reset": False}
    found = simulate_beta(np.full((32, 32), 3e-3), load_design("fast", slower), audit=False)
    assert (found.device_voltage, found.device_current) == pytest.approx((3 * 5000 / 5021, 3 / 5021), rel=0.01)


def test_a_full_pulse_leaves_no_charge_to_write_the_cell_that_is_read_next():
    """3 V left on the buffer's 8 pF would add 0.008 to the first cell."""
    design = load_design("fast", {"array.rows": 2, "array.columns": 1, "program.reset": False})
    first = [
        simulate_beta([[1.2e-3], [last]], design, engine=engine, audit=False, analogue=True).beta[0, 0]
        for engine, last in (("native", 0), ("native", 3e-3), ("ngspice", 3e-3))
    ]
    assert np.ptp(first) < 1e-4
