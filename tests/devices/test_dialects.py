"""What a file's expressions and elements mean, as measured in ngspice. Expected values are worked out by hand."""

import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from circuits.benches import device_deck
from spicesim import InputError, simulate_beta
from spicesim.solvers.ngspice import run_deck


def probe(body, header=""):
    """A device of 1000 + V(out) ohms, with −2 V on node a, 3 V on node b, and 0 V on node z."""
    return f".subckt d p n {header}\nVa a 0 -2\nVb b 0 3\nVz z 0 0\nRp p n R={{1000+V(out)}}\n{body}\n.ends"


def volts(design):
    """At 11 ns, under 0.1 mV."""
    return (
        1e-4 / run_deck(device_deck(design.device.part(), [(0, 0), (1e-10, 1e-4), (1.1e-8, 1e-4)])).data[2, -1] - 1000
    )


EXPRESSIONS = {
    "A**3": -8,
    "A^2": 4,
    "pow(A,5)": -32,
    "pow(A,B)": -8,
    "A**-1": -0.5,
    "-A**2": -4,
    "2*B^2/6": 3,
    "B-A-1": 4,
    "12/B/A": -2,
    "B*-A": 6,
    "pwrs(A,2)": -4,
    "pwr(B*B+0,0.5)*stp(B)": 3,
    "pow(Z,0.5)+sqrt(Z)": 0,
    "stp(Z)+2*stp(B)+4*stp(A)": 2,
    "u(B)+2*u(A)+uramp(A)+uramp(B)+u2(B)": 5,
    "if(A<0 & B>5 | B==3, 7, 9)": 7,
    "if(B/10, 7, 9)": 9,
    "A>0 ? 1 : B>0 ? 2 : 3": 2,
    "(A<0)^(B>0)": 0,
    "B>0 ^ A<0": 0,
    "B>0 ^ A>0 & A^2>1": 1,
    "nint(2.5)+10*nint(B/2+0.1)": 22,
    "!(A>0) + (A!=B) + (A<=-2 && B>=3)": 3,
    "limit(B,-1,1)+limit(A,1,-1)*10": -9,
    "min(A,B,-5)+max(A,B)": -2,
    "log(B)-ln(B)+log10(B)": math.log10(3),
    "int(A*1.3)+round(B/2+0.1)+floor(A/3)+ceil(B/2)+sgn(A)": 0,
    "7%B": 1,
    "atan2(B,A)+hypot(B,4)": math.atan2(3, -2) + 5,
    "atan2(A,Z)+atan2(Z,Z)": -math.pi / 2,
    "sinh(A)+cosh(A)+tanh(Z)": math.exp(-2),
    "table(B,0,0,1,10,2,30)+table(A,-4,-4,0,4)": 30,
    "pwl(B,0,0,1,10)": 30,
    "B*boltz*300/echarge": 3 * 0.025852,
    "B*1e-68/planck**2": 3 / 43.904806,
    "2meg*1µ*B+1000μ+1M+1mil*1e3+10kOhm*1m+2Vdc+1F*1T": 6 + 0.002 + 0.0254 + 10 + 2 + 0.001,
    "B − 2∗A": 7,
    "cos(pi)*temp": -27,
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
@pytest.mark.parametrize("operands", [("V(a)", "V(b,gnd!)", "V(z)"), ("ka", "kb", "kz")], ids=["moving", "parameters"])
def test_expression(own, expression, operands):
    text = expression.translate(str.maketrans(dict(zip("ABZ", operands, strict=True))))
    design = own(probe(f"Bout out 0 V={text}", "params: ka=-2 kb=3 kz=0"))
    assert volts(design) == pytest.approx(EXPRESSIONS[expression], abs=1e-5)


@pytest.mark.parametrize(
    ("expression", "ngspice", "ltspice", "pspice"),
    [("V(a)**3", 8, -8, 8), ("pwr(V(a),3)", -8, 8, 8), ("pow(V(a),0.5)", 2**0.5, 0, 2**0.5), ("u(V(z))", 0.5, 0, 0)],
)
def test_a_named_dialect_has_its_own_rules(own, expression, ngspice, ltspice, pspice):
    for dialect, expected in {"ngspice": ngspice, "LTspice": ltspice, "pspice": pspice}.items():
        assert volts(own(probe(f"Bout out 0 V={expression}"), dialect=dialect)) == pytest.approx(expected, abs=1e-6)


CHILD = ".param g=3\n.subckt child o g=1 h=2\nV1 o 0 {h}\n.ends\nXc out child "
HABITS = {
    ("ngspice", "V1 out 0 {(-2)**3}"): 8,
    ("ngspice", "V1 out 0 {pow(-2,3)+10*pwr(-1,3)}"): 2,
    ("ngspice", "B1 out 0 V=pow(-2,3)+10*pwr(-1,3)"): -2,
    ("ngspice", "V1 out 0 {2==2<2}"): 1,
    ("ngspice", "E1 out 0 poly(1) a 0 5"): 5,
    ("ngspice", "E1 out 0 table {V(b)} = (0,0) (3,3) (6,3)"): 2.925,
    ("ngspice", "I1 0 out 1\nR1 out 0 rm 2\n.model rm res r=3"): 2,
    ("ngspice", ".param y=5\n.func f(x) {x*y}\n.func g(y) {f(1)}\nV1 out 0 {g(2)}"): 2,
    ("pspice", ".param y=5\n.func f(x) {x*y}\n.func g(y) {f(1)}\nV1 out 0 {g(2)}"): 5,
    ("ngspice", CHILD + "g=7 h={g}"): 7,
    ("ngspice", CHILD + "h={g}"): 1,
    ("ltspice", CHILD + "g=7 h={g}"): 3,
    (None, CHILD + "g={g} h={2*g}"): 6,
    ("ltspice", "B1 out 0 V=V(b)^V(b)+1"): 0,
    ("pspice", "B1 out 0 V=V(a)^V(b)"): 1,
    ("pspice", "B1 out 0 V=V(b)^2+1"): 10,
    (None, "B1 out 0 V=V(a)**(V(b)/6)"): 2**0.5,
    (None, "B1 out 0 V=V(a)^V(b)"): -8,
}


@pytest.mark.parametrize(("dialect", "body"), HABITS)
def test_habit(own, dialect, body):
    assert volts(own(probe(body), dialect=dialect)) == pytest.approx(HABITS[dialect, body], abs=1e-5)


@pytest.mark.parametrize(
    ("dialect", "body", "message"),
    [
        (None, CHILD + "g=7 h={g}", "ngspice takes g here from child.*dialect"),
        (None, "B1 out 0 V=V(a)>0 ^ 2*V(b)^2>1", "power or an exclusive or"),
        (None, "B1 out 0 V=if(V(a)^V(b),1,0)", "power or an exclusive or"),
        ("ltspice", "B1 out 0 V=V(b)^2", "power or an exclusive or"),
        ("ngspice", CHILD + "g={3+4} h={g}", "rename one"),
        ("ngspice", "V1 out 0 {2*-3**2}", "add brackets"),
    ],
)
def test_what_has_two_meanings_is_refused(own, dialect, body, message):
    with pytest.raises(InputError, match=message):
        own(probe(body), dialect=dialect)


def test_a_subcircuit_sees_the_definitions_around_it_and_not_its_callers(own):
    def definitions(n):
        return f".model rm r r={n}\n.func f() {{{10 * n}}}\n.subckt leaf o\nI1 0 o {n}\n.ends\n"

    helper = ".subckt helper o\nX1 o leaf\nR1 o 0 rm\nI1 0 o {f()}\n.ends\n"
    assert volts(own(definitions(1) + helper + probe(definitions(2) + "X1 out helper"), name="d")) == pytest.approx(11)


def test_options_give_a_transistor_the_size_that_it_lacks(own):
    body = "I1 0 out 1\nM1 out out 0 0 n l=1u\n.model n nmos vto=1 kp=2"
    assert volts(own(probe(body) + "\n.options defl=9u defw=4u temp=27.0")) == pytest.approx(1.5, abs=1e-4)


def test_the_dialect_of_pwr_is_read_from_the_file(own):
    assert volts(own("Smith's model\n" + probe("Bout out 0 V=if(1,pwr(V(a),3),0)"))) == pytest.approx(8)
    assert volts(own(probe("Bout out 0 V='pwr(V(a),3)'"))) == pytest.approx(-8)


TREES = st.recursive(
    st.sampled_from(["a", "b", "k", "0.5", "2"]),
    lambda x: st.one_of(
        st.builds("{}{}{}".format, x, st.sampled_from(["+", "-", "*", "/b*", "*-"]), x),
        st.builds("({})**{}*1".format, x, st.sampled_from("123")),
        st.builds("{}({},{})".format, st.sampled_from(["min", "max"]), x, x),
    ),
    max_leaves=6,
)


@given(TREES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
def test_arithmetic_is_pythons(own, text):
    expected = eval(text, {"a": -2, "b": 3, "k": -1.5})
    body = f".func f(a,b)={{{text}}}\nBout out 0 V=100*tanh(f(V(a),V(b))/100)"
    assert volts(own(probe(body, "k=-1.5"))) == pytest.approx(100 * math.tanh(expected / 100), abs=1e-5)


THERMAL = 1.380649e-23 * 300.15 / 1.602176634e-19
ELEMENTS = {
    "G1 0 out b 0 2m\nR1 out 0 1k": 6,
    "G1 out 0 value={V(b)*2m}\nR1 out 0 1k": -6,
    "G1 0 out cur='V(b)*1m' m=2\nR1 out 0 1k": 6,
    "E1 out 0 (a,b) 2": -10,
    "E1 out 0 POLY(2) (a,0) (b,0) 1 1 -1 2 3 4": 1 - 2 - 3 + 8 - 18 + 36,
    "E1 out 0 poly(1) a 0 5": -10,
    "E1 out 0 TABLE {V(b)} = (0,0) (2,1)\n+ (4,5)": 3,
    "E1 out 0 b 0 table=(0 0 1 7)": 7,
    "R1 b 0 1\nH1 out 0 Vb 2": -6,
    "R1 b 0 1\nF1 0 out POLY(1) Vb 1 2\nR2 out 0 2": -10,
    "R1 b a 10\nB1 out 0 V=I(R1)": 0.5,
    "G1 b 0 value={V(b)*2}\nB1 out 0 V=I(G1)": 6,
    "B1 0 out I=2 Rpar=4": 8,
    "V1 out 0 DC 6 AC 1 Rser=2\nR1 out 0 1 noiseless": 2,
    "R1 b out 2 TC 3m 4u\nR2 out 0 1": 1,
    "R1 b out 0\nR2 out 0 1": 3,
    "R1 b out hot 1k TC=0,0\nR2 out 0 2k m=2\n.model hot RES(R=2 T_ABS=-273.15 TCE=0)": 1,
    "S1 b out b 0 s\nR1 out 0 1k\n.model s VSWITCH(Ron=10 Roff=100k Von=6 Voff=0)": 1.5,
    "S1 b out b 0 s\nR1 out 0 1k\n.model s SW(Ron=2k Vt=1)": 1,
    "R2 b 0 1\nW1 a out Vb s\nR1 out 0 1\n.model s ISWITCH(Ron=1 Ion=-1 Ioff=0)": -1,
    "D1 b out ideal\nR1 out 0 1\n.model ideal D(Ron=1 Roff=1G Vfwd=1)": 1,
    "D1 b 0 s\nB1 out 0 V=I(D1)\n.model s D(Ron=1 Roff=4 Vfwd=1 Epsilon=4)": 1.125,  # As ngspice's sidiode gives.
    "I1 0 out 1m\nD1 out 0 d2\n.model d1 D(Is=1p mfg=Any)\n.model d2 ako:d1 D(N=2)": 2 * THERMAL * math.log(1e9),
    "I1 0 out 1m\nQ1 out out 0 0 q 2\n.model q NPN(Is=1p, Bf=1e9)": THERMAL * math.log(5e8),
    "I1 0 out 1m\nM1 out out 0 0 n W=20u L=1u\n.model n NMOS level=1 vto=1 kp=100u": 2,
    "L1 b out 1u\nL2 c 0 1u\nR2 c 0 1\nK1 L1 L2 0.5\nR1 out 0 1k": 3,
    "I1 0 out 1\nR1 out 0 2 rm\n.model rm r (r=5)": 2,
    "I1 0 out 1\nR1 out 0 rm m=2\n.model rm r (r=5)": 2.5,
    "I1 0 out 1\nR1 out 0 rm 2\n.model rm res (r=5)": 10,
    "B1 0 out I=if(time>0,1,0) Rpar=1 Cpar=1u": 1 - math.exp(-0.011),
    "L1 b c 1u\nL2 b c 3u\nR1 c 0 1\nB1 out 0 V=I(L1)": 2.25,
    "B1 out 0 V=idt(V(b)*1e8, 1, V(b)>2)": 1,
    "B1 out 0 V=idt(V(b)*1e8, 1, 0.4)": 1 + 3 * 1.1,
    "L1 out 0 1m IC=2\nR1 out 0 1": -2,
    "X1 out twice params: g={2*2}\n.subckt twice o params: g=1\n.param h={2*g}\nV1 o 0 {h}\n.ends": 8,
    "Cx out 0 1 IC=4": 4,
    "Cx 0 out 1 IC=4": -4,
    "Cx out b 1 IC=4": 7,
    "Cx out 0 1\n.ic V(out) = 2+3": 5,
    "Cx out 0 1\nRx out b 1meg": 3,
    "Cx out 0 1\nGx 0 out value={5-V(out)}": 5,
    "Cx out 0 1\nGx 0 out value={V(p,n)}": 0,
    "Cx out 0 1\nGx 0 out value={if(time>0, 0, 6-V(out))}": 6,
    "B1 out 0 V=idt(V(b)*1e8, 1)": 1 + 3 * 1.1,
    "B1 out 0 V=ddt(sdt(V(b)))": 3,
    ".param f(x)='2*x'\n.func g(x) {f(x)+1}\n.func h(x,y) = x-\n* comment\n+ y\nB1 out 0 V=h(g(V(b)),1) ; note": 6,
}


@pytest.mark.parametrize("body", ELEMENTS)
def test_element(own, body):
    assert volts(own(probe(body))) == pytest.approx(ELEMENTS[body], abs=1e-4)


FROM_ZERO = {
    "Cx out 0 1\nRx out b 1meg": 0,
    "Cx out b 1\nRx out 0 1k": 3,
    "Cx out b 1\nRx out 0 1k\n.ic V(out)=2": 5,
    "Cx out 0 1 IC=2\nRx out b 1k\n.ic V(out)=1": 2,
    "Cx out 0 1 IC=4\nCy out 0 3": 1,
    "Cx out 0 1 IC=4\nCy out c 2\nCz c 0 2": 2,
    "Lx b out 1k\nRx out 0 1": 0,
    "B1 0 out I=1 Rpar=2 Cpar=1": 0,
}


@pytest.mark.parametrize("body", FROM_ZERO)
@pytest.mark.parametrize("bench", [".tran 1u 1m uic", ".TRAN 1u 1m SKIPBP", ".control\ntran 1u 1m uic\n.endc"])
def test_a_bench_without_an_operating_point_starts_from_zero(own, body, bench):
    assert volts(own(f"{probe(body)}\n{bench}")) == pytest.approx(FROM_ZERO[body], abs=1e-4)


@pytest.mark.parametrize("seconds", [1e-6, 1e-3, 10])
def test_an_integral_starts_again_after_its_reset(own, seconds):
    text = f".subckt m a b\nB1 a b I=V(a,b)*(1+idt(V(a,b)/{seconds}, 0.5, V(a,b)<-1))\n.ends"
    corners = [(0, 1), (1, 1), (1.0001, -2), (1.5, -2), (1.5001, 1), (3.5, 1)]
    result = run_deck(device_deck(own(text).device.part(), [(t * seconds, v) for t, v in corners]))
    amperes = np.interp(np.array([0.9, 1.4, 3.5]) * seconds, result.time, result.data[2])
    assert amperes == pytest.approx([2.4, -3, 3.5], abs=1e-3)


@pytest.mark.parametrize(
    "name", ["vt", "m", "n", "p", "v", "i", "e", "pi", "ic", "r1", "k", "offset", "max", "temp", "time", "k0", "dc"]
)
def test_a_parameter_may_have_any_name_and_still_vary(own, name):
    body = f"B1 p q I=V(p,q)/(1k*{name}/V(x)+{name}/2)\nV1 q n 0\nC1 x 0 1 IC=2k"
    text = f".subckt readout p n params: {name}=5k\n{body}\n.ends"
    (public,) = own(text).device.values()
    design = own(text, **{f"variation__{public}": 0.1})
    ohms = 5000 * design.variation.factors(public, 0.1, (32, 32))[0, :4]
    assert simulate_beta(np.zeros(4), design).beta == pytest.approx((ohms - 100) / 19900, abs=1e-3)
