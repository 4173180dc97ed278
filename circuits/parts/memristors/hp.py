"""The HP memristor of Eq. 1 and 2, with the usual windows."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from circuits.errors import CircuitError
from circuits.netlist.expressions import apply, where
from circuits.netlist.part import Element, State
from circuits.netlist.states import LOGIT_ENDS, LOGIT_SCALE
from circuits.parts.memristors.base import Bounded, I, Values, X, with_resistance
from circuits.quantities import AnyCase, Number, Positive


class HP(Bounded):
    """HP memristor: M = r_high + (r_low - r_high)*x, dx/dt = k*i*f(x), k = mobility*r_low/thickness^2.

    The defaults are Table 1 of Dong et al. The Joglekar and Prodromakis windows vanish at both bounds, and
    x starts 5e-6 from one, so their state is logit(x): integrated as x, β would be off by 6e-3 in 50 steps.
    """

    model: Annotated[Literal["hp"], AnyCase] = Field("hp", description="The device model.")
    r_low: Positive = Field(100.0, description="Lowest resistance, Ω.")
    r_high: Positive = Field(20e3, description="Highest resistance, Ω.")
    r_initial: Positive = Field(100.1, description="Resistance after a reset, Ω.")
    mobility: Positive = Field(1e-14, description="Dopant mobility, m²/(V·s).")
    thickness: Positive = Field(10e-9, description="Film thickness D, m.")
    window: Annotated[Literal["joglekar", "biolek", "prodromakis", "none"], AnyCase] = Field(
        "joglekar",
        description="f(x): 1 − (2x − 1)^2p; 1 − (x − step(−i))^2p; j·(1 − ((x − ½)² + ¾)^p); or 1, with hard stops.",
    )
    p: Annotated[Number, Field(ge=1, le=1000)] = Field(1.0, description="The window's exponent.")
    j: Positive = Field(1.0, description="Scale of the Prodromakis window.")

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if not 1e-100 < self.thickness < 1e100:
            raise CircuitError(f"thickness is in metres, and cannot be {self.thickness:g}")
        if self.window in ("joglekar", "prodromakis") and self.r_initial in (self.r_low, self.r_high):
            raise CircuitError(
                f"r_initial must lie strictly between r_low and r_high: the {self.window} window is zero "
                "at a limit, so the device could never move"
            )

    @property
    def k(self) -> float:
        """Per coulomb."""
        return self.mobility * self.r_low / self.thickness**2

    @property
    def follows_eq3(self) -> bool:
        return self.window == "joglekar" and self.p == 1

    def values(self) -> dict[str, float]:
        unused = {"j": self.window != "prodromakis", "p": self.window == "none" or self.p == 1}
        return {name: value for name, value in super().values().items() if not unused.get(name)}

    def varied(self, factors: Values) -> Values:
        values = super().varied(factors)
        return {**values, "p": np.maximum(values["p"], 1)} if "p" in values else values

    def equations(self, s: Any) -> tuple[Element, State]:
        p = 1 if self.p == 1 or self.window == "none" else s.p
        k = s.mobility * s.r_low / (s.thickness * s.thickness)
        if self.window in ("biolek", "none"):
            window = 1 - apply("max", where(I > 0, X, 1 - X), 1e-30) ** (2 * p) if self.window == "biolek" else 1
            state = State(k * I * window, (s.r_high - s.r_initial) / (s.r_high - s.r_low), 0, 1)
            return with_resistance(s.r_high + (s.r_low - s.r_high) * X), state

        # With w = x(1 − x), both windows are j·(1 − (1 − c·w)^p), and d logit(x)/dt = k·i·f/w.
        centred = apply("tanh", X / 2)  # 2x − 1
        j, c = (1, 4) if self.window == "joglekar" else (s.j, 1)
        w = apply("max", (1 - centred * centred) / 4, 1e-9)
        slope = c if self.p == 1 else (1 - apply("max", 1 - c * w, 1e-30) ** p) / w
        start = apply("ln", (s.r_high - s.r_initial) / (s.r_initial - s.r_low))
        ohms = (s.r_high + s.r_low) / 2 - (s.r_high - s.r_low) / 2 * centred
        state = State(k * j * slope * I, start, scale=LOGIT_SCALE, ends=LOGIT_ENDS, original=(1 + centred) / 2)
        return with_resistance(ohms), state
