"""The dynamic memdiode of Miranda, Suñé and Aguirre."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from circuits.netlist.expressions import apply, clip, current, voltage, where
from circuits.netlist.part import Element, State, element
from circuits.parts.memristors.base import BuiltIn, Resistances, Values, X
from circuits.quantities import AnyCase, Fraction, NonNegative, Number, Numeric, Positive

AT_REST = 0.01
"""Volts below which the rates fade to nothing. The published ones jump at zero, so an unbiased device would drift."""


class Memdiode(BuiltIn):
    """Dynamic memdiode: i = i0*(exp(beta*alpha*u) - exp((beta - 1)*alpha*u)), dx/dt = (1 - x)/tau_set or -x/tau_reset.

    Positive voltage lowers the resistance, unless `polarity` is −1. i0, alpha, beta and the resistance in series with
    the diodes each go in a straight line from their `off` value at x = 0 to their `on` value at x = 1.
    """

    model: Annotated[Literal["memdiode"], AnyCase] = Field("memdiode", description="The device model.")
    i_on: Positive = Field(2e-4, description="The diodes' current scale when set, A.")
    i_off: Positive = Field(5e-6, description="The same when reset, A.")
    alpha_on: Positive = Field(2.0, description="Curvature of the I–V line when set, 1/V.")
    alpha_off: Positive = Field(3.0, description="The same when reset, 1/V.")
    beta_on: Fraction = Field(0.5, description="The forward diode's share of alpha when set; 0.5 is symmetric.")
    beta_off: Fraction = Field(0.5, description="The same when reset.")
    r_on: NonNegative = Field(0.0, description="The filament's resistance, in series with the diodes, when set, Ω.")
    r_off: NonNegative = Field(0.0, description="The same when reset, Ω.")
    r_series: NonNegative = Field(0.0, description="Resistance of the contacts, whose voltage moves no state, Ω.")
    g_leak: NonNegative = Field(0.0, description="Conductance across the diodes, S.")
    v_set: Number = Field(0.8, description="Voltage at which it sets with a time constant of 1 s, V.")
    eta_set: Positive = Field(20.0, description="How steeply the set speeds up with voltage, 1/V.")
    v_reset: Number = Field(-0.8, description="Voltage at which it resets with a time constant of 1 s, V.")
    eta_reset: Positive = Field(20.0, description="How steeply the reset speeds up with voltage, 1/V.")
    v_snap: NonNegative = Field(0.0, description="Snapback: `v_set` falls by this once the current passes `i_snap`, V.")
    i_snap: Positive = Field(1e-5, description="The current of the snapback, A.")
    gamma: NonNegative = Field(0.0, description="Snapforward: the reset's exponent is scaled by x^gamma.")
    tau_off: Positive = Field(1.0, description="With snapforward, the reset's time constant as x nears 0, s.")
    tau_min: Positive = Field(1e-10, description="The shortest time constant, at any voltage, s.")
    x_initial: Fraction = Field(0.0, description="State after a reset.")
    polarity: Annotated[Literal[1, -1], Numeric] = Field(1, description="−1 swaps the terminals.")

    def stated_resistances(self) -> Resistances:
        i0, alpha, _, filament = _conduction(self, np.append(np.linspace(0, 1, 101), self.x_initial))
        ohms = self.r_series + filament + 1 / (i0 * alpha + self.g_leak)
        return Resistances(float(ohms.min()), float(ohms[-1]), float(ohms.max()))

    def varied(self, factors: Values) -> Values:
        shares = ("beta_on", "beta_off", "x_initial")
        return {name: np.minimum(x, 1) if name in shares else x for name, x in super().varied(factors).items()}

    def with_every_term(self) -> "Memdiode":
        """A device whose equations leave nothing out, so that its kernel serves any values."""
        return Memdiode(r_series=1, r_on=1, v_snap=1, gamma=1, polarity=self.polarity)

    def equations(self, s: Any) -> tuple[*tuple[Element, ...], State]:
        """A term whose parameter is 0 is left out, as ngspice would spend as long on it as on any other.

        The state is x on a logarithmic scale from 0 to 1. A millionth of x may double the current, and as x itself that
        would be within ngspice's tolerance.
        """
        least, x = s.i_off / s.i_on, voltage("x")
        folds = apply("ln", 1 + 1 / least)
        share = element("bv", "x", "x 0", least * (apply("exp", folds * X) - 1))
        i0, alpha, beta, ohms = _conduction(s, x)
        filament = "filament" if self.r_series else "p"
        diodes = "diodes" if self.r_on or self.r_off else filament
        drops = [("p", filament, s.r_series), (filament, diodes, ohms)]
        resistors = [element("bv", b, f"{a} {b}", current(b) * r) for a, b, r in drops if a != b]
        amperes = current(resistors[0].name if resistors else "device")
        i, v, u = (self.polarity * x for x in (amperes, voltage(filament, "n"), voltage(diodes, "n")))
        conduction = i0 * (apply("exp", beta * alpha * u) - apply("exp", (beta - 1) * alpha * u)) + s.g_leak * u

        setting, resetting = s.eta_set * (v - s.v_set), s.eta_reset * (s.v_reset - v)
        if self.v_snap:  # The published snapback is a step in the current, which Newton's method could not follow.
            setting += s.eta_set * s.v_snap * (1 - 1 / (1 + clip(i / s.i_snap, 0, 100) ** 4))
        if self.gamma:  # The small addition keeps the slope finite at 0.
            offset = apply("ln", s.tau_off)
            resetting = (apply("abs", x) + 1e-6) ** s.gamma * (resetting + offset) - offset
        speed = apply("exp", apply("min", where(v > 0, setting, resetting), -apply("ln", s.tau_min)))
        rate = ((v > 0) - x) * speed * apply("min", apply("abs", v) / AT_REST, 1)
        state = State(
            rate * apply("exp", -folds * X) / (least * folds),
            apply("ln", 1 + s.x_initial / least) / folds,
            0,
            1,
            ends=(0, 1),
        )
        elements = [share, *resistors, element("bi", "device", f"{diodes} n", self.polarity * conduction)]
        return *elements, state


def _conduction(s: Any, x: Any) -> tuple[Any, ...]:
    """i0, alpha, beta and the filament's ohms at the state `x`."""
    ends = (s.i_off, s.i_on), (s.alpha_off, s.alpha_on), (s.beta_off, s.beta_on), (s.r_off, s.r_on)
    return tuple(off + (on - off) * x for off, on in ends)
