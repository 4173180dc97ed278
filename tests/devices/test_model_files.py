"""Whole files: right β, safety, limits, and messages that name the file, the line and the cause."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

from circuits.closed_form import beta_eq8
from circuits.netlist.writer import subcircuit
from spicesim import InputError, load_design, netlist, save_run, simulate_beta, sweep
from spicesim.engines.parts import resistances

EXAMPLES = Path(__file__).parents[2] / "examples"
BIOLEK = (EXAMPLES / "memristor.sub").read_text()
CURRENTS = np.array([0, -8, -11, -12.2, -14, -20])

YAKOPCIC = """
.subckt generalised te be xsv
.params a1=.17 a2=.17 b=50m Vp=.16 Vn=.15 Ap=4k
+ An=4k xp=.3 xn=.5 alphap=1 alphan=5 xo=.11
.func drive(V) = IF(V > Vp, Ap*(exp(V)-exp(Vp)), IF(V < -Vn, -An*(exp(-
+V)-exp(Vn)), 0))
.func up(x) = IF(x >= xp, exp(-alphap*(x-xp))*(1-x)/(1-xp), 1)
.func down(x) = IF(x <= 1-xn, exp(alphan*(x+xn-1))*x/(1-xn), 1)
Gstate 0 xsv value={drive(V(te,be))*IF(V(te,be) >= 0, up(V(xsv)), down(V(xsv)))}
Cstate xsv 0 {1}
.ic V(xsv) = xo
Gport te be value={IF(V(te,be) >= 0, a1, a2)*V(xsv,0)*sinh(b*V(te,be))}
.ends
"""
THRESHOLD = """A title, then a test bench
.param stime=1m
Xm 1 0 threshold
V1 1 0 sin(0 3 '1/stime')
.subckt threshold plus minus Ron=1k Roff=10k Rinit=5k rate='1e5/stime' Vt=1.5
Bx 0 x I='(V(plus,minus) > Vt && V(x) < Roff) ? {rate*(V(plus,minus)-Vt)} : 0'
Vx x x1 dc 0
Cx x1 0 1 IC={Rinit}
Rmem plus minus r={V(x)}
.ends
.tran 1u 1m
.end
"""


def printed(design):
    return subcircuit("memristor", design.device.part())


def test_the_example_with_its_sdt_lines_is_the_built_in_device():
    paper = load_design()
    beta = simulate_beta(CURRENTS, load_design(EXAMPLES / "own-device.toml")).beta
    assert beta == pytest.approx(beta_eq8(CURRENTS * paper.pulse.width, paper), abs=3e-5)


def test_three_pins_and_ic_give_the_built_in_yakopcic(own):
    currents = np.linspace(-3e-4, 3e-3, 6)
    expected = simulate_beta(currents, load_design("paper", {"device.model": "yakopcic"}), engine="curve").beta
    assert np.ptp(expected) > 0.03
    assert simulate_beta(currents, own(YAKOPCIC)).beta == pytest.approx(expected, abs=3e-5)


def test_a_threshold_named_vt_is_kept_and_positive_current_raises_the_resistance(own):
    design = own(THRESHOLD, readout__r_network=1e10)
    # dR/dt = rate·(i·R − Vt), from 5 kΩ for 25 µs.
    ohms = [5000, 5000, 1.5 / 4e-4 + (5000 - 1.5 / 4e-4) * np.exp(1e8 * 4e-4 * 25e-6)]
    assert simulate_beta([-4e-4, 2e-4, 4e-4], design).beta * 19900 + 100 == pytest.approx(ohms, rel=1e-4)


def test_pins_reverse_the_polarity(own):
    forward, backward = own(THRESHOLD), own(THRESHOLD, pins="Minus, plus")
    assert simulate_beta([-4e-4], backward).beta == pytest.approx(simulate_beta([4e-4], forward).beta, abs=1e-6)


def test_bias_current_does_not_write_a_state_that_starts_from_an_operating_point(own):
    text = ".subckt m p n\nRm p n R={5k+4k*tanh(1e4*V(q))}\nGq 0 q cur='i(Rm)'\nCq q 0 1\nRq q 0 1g\n.ends"
    design = own(text, amplifier__bias_current=1e-9, readout__r_network=1e8, pulse__read_current=1e-3)
    assert simulate_beta([0], design).beta * 19900 + 100 == pytest.approx([5000], rel=1e-3)


def test_mismatch_reaches_parameters_that_are_worked_out_from_others(own):
    text = BIOLEK.replace("uv*Ron/D^2*", "k*").replace(".FUNC", ".PARAM k={uv*Ron/D^2}\n.FUNC")
    design = own(text, variation__uv=0.2, parameters={"Rinit": "1k"})
    factors, nominal = design.variation.factors("uv", 0.2, (32, 32))[0, :6], {"device.r_initial": 1000}
    expected = beta_eq8(-3 * 25e-6 * factors, load_design("paper", nominal))
    assert np.ptp(expected) > 0.05
    assert simulate_beta(np.full(6, -3), design).beta == pytest.approx(expected, abs=1e-4)


def test_resistances_are_measured_for_what_needs_them(own):
    design = own(BIOLEK, parameters={"rinit": 3000}, variation__stuck_high=1, readout__r_network=1e10)
    assert resistances(design.device) == pytest.approx((100, 3000, 20000), rel=2e-3)
    assert simulate_beta([1.0], design).beta == pytest.approx([1], abs=2e-3)
    assert resistances(own(BIOLEK, r_high="15k").device)[2] == 15000


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings_and_line_ends(own, encoding):
    text = BIOLEK.replace("10N", "0.01µ").replace("\n", "\r\n").upper().replace("Μ", "µ")
    assert printed(own(text.encode(encoding))) == printed(own(BIOLEK))


def test_includes_sections_and_the_choice_of_a_subcircuit(own, tmp_path):
    (tmp_path / "my parts").mkdir()
    (tmp_path / "my parts/Corners.lib").write_text(".lib slow\n.param r=1k\n.endl\n.lib fast\n.param r=2k\n.endl")
    (tmp_path / "my parts/all.inc").write_text(".lib 'corners.LIB' FAST\n.subckt broken a b\nR1 a b {(}\n.ends")
    text = '.include "my parts\\all.inc"\n.subckt good a b\nR1 a b {r}\n.ends'
    assert own(text, name="GOOD").device.values() == {"r": 2000}
    with pytest.raises(InputError, match="set name to one of broken, good"):
        own(text)
    with pytest.raises(InputError, match=r"all\.inc, line 3: expected a value"):
        own(text, name="broken")


def test_a_pickled_design_needs_no_file(own, tmp_path):
    sent = pickle.dumps(design := own(BIOLEK))
    (tmp_path / "model.sub").unlink()
    assert (received := pickle.loads(sent)) == design
    assert hash(received) == hash(design)
    assert received.changed({"device.parameters.roff": "10k"}).device.values()["roff"] == 1e4
    assert own(BIOLEK.replace("20K", "30K")).device.values()["roff"] == 3e4  # Loading again reads the file again.


def test_no_file_runs_a_command(own, tmp_path):
    marker = tmp_path / "ran"
    commands = (
        f".control\nshell touch {marker}\n.endc\n*# shell touch {marker}\n  .CONTROL\npre_shell touch {marker}\n.ENDC\n"
    )
    (tmp_path / "inner.inc").write_text(commands)
    (tmp_path / "outer.inc").write_text(f"*ng_script\nshell touch {marker}\n.include inner.inc\n")
    design = own(commands + ".include outer.inc\n" + BIOLEK.replace(".FUNC", commands + ".inc inner.inc\n.FUNC"))
    assert simulate_beta([0], design).beta == pytest.approx([0], abs=1e-4)
    (tmp_path / "deck.cir").write_text(deck := netlist([0], design))
    printed = subprocess.run(["ngspice", "-b", "deck.cir"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "beta_0_0" in printed
    assert "touch" not in deck
    assert not marker.exists()


def test_no_text_in_a_design_reaches_the_deck(own, tmp_path):
    command = "x\n.control\nshell true\n.endc"
    for keys in (
        {"name": command},
        {"pins": [command, "top"]},
        {"parameters": {command: 1}},
        {"parameters": {"p": command}},
    ):
        with pytest.raises(InputError):
            own(BIOLEK, **keys)
    (odd := tmp_path / command).write_text(BIOLEK)
    assert "\n.control" not in printed(own("", file=odd))


FAULTS = {
    "R2 a b {Rof}": "line 3: the parameter rof is not defined; did you mean roff",
    "R2 a b {2*(Roff}": r"line 3: expected an operator or the closing \)",
    "R2 a b 4k7": "line 3: .*write 4.7k",
    "R2 a b {2Roff}": "line 3: 2roff is not a number",
    "R2 a b 1,5k": "line 3: expected name=value",
    "R1 a b 1": "line 3: r1 is already the name of the element on line 2",
    "R2 a c 1": "line 3: nothing else is connected to the node c",
    "R2 a b {1/(Roff-1k)}": "line 3: a value is not finite",
    "G1 0 x value={V(a,b)/(Roff-1k)}\nC1 x 0 1 IC=1\nR2 a b {V(x)}": "line 3: a value is not finite",
    "K1 R1 R1 1": "line 3: k1 can couple only inductors, not r1",
    "R2 a b 1k temp=50": "line 3: temp= is not supported",
    ".param x=1 000": "line 3: expected name=value",
    ".param Roff=2k": "line 3: roff is already defined on line 1",
    ".param x={y} y={x}\nR2 a b {x}": "line 3: x is defined in terms of itself",
    ".func f(x)={f(x)}\nR2 a b {f(1)}": "line 3: this is nested too deeply",
    ".func f(x)={x}\nR2 a b {f(1,2)}": r"line 4: f\(\) takes 1 arguments, not 2",
    "B1 a b I=sinhh(V(a))": r"line 3: unknown function sinhh\(\); did you mean sinh",
    "B1 a b I=V(c)": "line 3: nothing drives the node c",
    "B1 a b I=I(Vc)": "line 3: there is no element vc",
    "B1 a b I=V(x)\nG1 0 x a b 1\nC1 y 0 1": "line 4: this current has nowhere to go from the node x",
    "B1 a b I=pwr(V(a,b),3)": "line 3: pwr.*dialect",
    "B1 a b I=V(a)**2**3": "line 3: .*add brackets",
    "B1 a b I=white(1)": "line 3: white.. is random",
    "B1 a b I=V(a,b)*time": "line 3: this follows the clock",
    "V1 a b pulse(0 1)": "line 3: a pulse source follows the clock",
    "G1 a b laplace {V(a)} = {1/s}": "line 3: laplace sources are not supported",
    "C1 a b {V(a)}": "line 3: this value must be a constant",
    "C1 a b Q=x": "line 3: .*charge",
    ".ic V(y)=1": "line 3: nothing is connected to the node y",
    ".nodeset V(a)=1": "line 3: .*write .ic",
    "A1 a b source": "line 3: a1 is an LTspice or XSPICE special function",
    "D1 a b f\n.model f filesource(file=1)": "line 4: a model of type filesource is not supported",
    ".if (Roff>1)": "line 3: .if is a statement that spicesim cannot translate",
    "X1 a b m": "line 3: the subcircuit m contains itself",
    "X1 a b other": "line 3: the subcircuit other is not defined",
    "X1 a b s rr=1\n.subckt s a b r=1\nR1 a b {r}\n.ends": "line 3: s has no parameter rr; did you mean r",
    ".include missing.lib": r"line 3: cannot include .*missing\.lib: no such file",
    ".include model.sub": "line 3: model.sub includes itself",
    ".control": "line 3: .control has no .endc",
    ".subckt unended a b": "line 1: this subcircuit has no .ends",
    ".global vdd\nR2 a vdd 1": "line 4: vdd is a global node",
    ".temp 85\nR2 a b {temp}": "line 3: .*27 °C",
    ".temp 27.9\nR2 a b {temp}": "line 3: .*27 °C",
    "R2 a b rm\n.model rm r": "line 3: neither this element nor the model rm has a value",
    "R2 a x 1\nC1 x 0 1 IC=1\n.ends\n.ic V(x1.x)=2": "line 6: this initial state is outside m",
    "C1 a b 1\n.ends\n.ic V(x1.a)=1": "line 5: this initial state is outside m",
}


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_is_named_with_its_file_and_line(own, line):
    with pytest.raises(InputError, match=rf"model\.sub, {FAULTS[line]}"):
        own(f".subckt m a b params: Roff=1k\nR1 a b {{Roff}}\n{line}\n.ends")


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (BIOLEK, {"parameters": {"Rofff": 1}}, "has no parameter 'rofff'; did you mean roff"),
        (BIOLEK, {"variation__r_off": 0.1}, "did you mean roff"),
        (BIOLEK, {"name": "tio"}, "did you mean tio2"),
        (BIOLEK, {"pins": "top middle"}, "has no pin 'middle'"),
        (YAKOPCIC.replace("te be xsv", "xsv te be"), {}, "node be; if that is a terminal, say so with pins"),
        (".subckt m x a b\nR1 a b 1k\nG1 0 x a b 1\nC1 x 0 1 IC=1k\n.ends", {}, "nothing joins x to a"),
        ("module memristor(p, n);", {}, "holds no .subckt"),
        (b"\x89PNG\0\0\xff\0\x01", {}, "not a text file"),
    ],
    ids=range(8),
)
def test_a_wrong_request_is_refused(own, text, keys, message):
    with pytest.raises(InputError, match=message):
        own(text, **keys)


def test_limits(own, tmp_path):
    for n in range(20):
        (tmp_path / f"deep{n}.inc").write_text(f".include deep{n + 1}.inc")
        (tmp_path / f"wide{n}.inc").write_text(f".include wide{n + 1}.inc\n" * 10 * (n < 5))
    doubling = "".join(f".func f{n + 1}(x) {{f{n}(x+x)}}\n" for n in range(40))
    fanning = "".join(f".subckt s{n + 1} a\nX1 a s{n}\nX2 a s{n}\n.ends\n" for n in range(18))
    for text, message in {
        ".include deep0.inc": "limited to 16 levels",
        ".include wide0.inc": "1000 in all",
        f".func f0(x) {{x}}\n{doubling}.subckt m a b\nB1 a b I=f40(V(a))\n.ends": "more than 100,000 terms",
        f".subckt s0 a\n.ends\n{fanning}.subckt m a b\nX1 a s18\n.ends": "more than 20,000 subcircuits",
        ".subckt m a b\nR1 a b " + "(" * 5000 + "\n.ends": "nested too deeply",
        "*" * 100_000_001: "larger than the limit",
    }.items():
        with pytest.raises(InputError, match=message):
            own(text)


@pytest.mark.parametrize("bandwidth", [None, 1e9], ids=["trapezoidal", "gear"])
def test_a_state_next_to_its_bound_survives_overdrive(own, bandwidth):
    one_pole = {"amplifier__input_capacitance": 0, "amplifier__second_pole": 0, "amplifier__output_resistance": 0}
    beta = simulate_beta([-60, -640, -6400], own(BIOLEK, amplifier__bandwidth=bandwidth, **one_pole)).beta
    assert beta == pytest.approx(beta_eq8([-1.0] * 3, load_design()), abs=1e-4)


def test_a_change_to_a_model_is_noted(own):
    cards = ".model dx d is=1n isr=1n ibvl=1n\n.model jx njf vto=1 isr=1f nr=2"
    text = f".subckt m a b\nR1 a c 5k\nL1 c b 1n\nL2 c b 1n\nD1 b c dx\nJ1 c b b jx\n{cards}\n.ends"
    result = simulate_beta([0], own(text, readout__r_network=1e10))
    assert result.beta * 19900 + 100 == pytest.approx([5000], rel=1e-3)
    for note in ("device: the model dx runs without ibvl,", "jx runs without isr, nr,", "inductors form a loop"):
        assert note in "\n".join(result.notes)
    assert own(BIOLEK).device.part().notes == ()


def test_a_run_folder_holds_only_what_the_part_uses(own, tmp_path):
    (tmp_path / "notes.txt").write_text(
        "* secret\nThe secret plan\n.param secret=1\n.param r=5k ; secret\n.param spare=1\n.func secret() {if(1,2,3)}\n"
        ".subckt secret a b\nR1 a b 1\n.tran 1 2 uic\n.ends\n.subckt other a b\nR1 a b 7k\n.ends"
    )
    body = ".model secret d\n.title secret\nR1 a b {r+1k*pwr(V(x)-1,1)}\nC1 x 0 1\nR2 x y 1g\nV1 y 0 1"
    text = f".include notes.txt\n.subckt m a b\n{body}\n.ends"
    design = own(text, name="m", parameters={"spare": 2}, array__rows=1, array__columns=1, simulation__tolerance=0.1)
    single = save_run(tmp_path / "beta", simulate_beta, [0], design)
    assert single.result.beta * 19900 + 100 == pytest.approx([6000], rel=1e-2)
    swept = save_run(tmp_path / "sweep", sweep, design, {"device.name": ["m", "other"]}, jobs=1)
    for run in (single, swept):
        assert not any(gap.size for gap in run.gaps(run.rerun()))
        assert not any(b"secret" in path.read_bytes() for path in run.path.rglob("*.*"))


def test_a_leak_drains_the_whole_of_a_state(own):
    design = own(
        ".subckt m a b\nR1 a b {V(x)}\nC1 x 0 1 IC=10k\nR2 0 x 1\n.ends", readout__r_network=1e10, pulse__width=1
    )
    assert simulate_beta([0], design).beta * 19900 + 100 == pytest.approx([1e4 / np.e], rel=2e-4)
