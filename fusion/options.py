"""The methods' options. Each class is a table of the design file, so this module stays light to import."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

_AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class FocusOptions(Options):
    """The `focus` method. Lengths and areas are in neurons, so they grow with a large image."""

    neurons: int = Field(
        800_000, ge=100, description="Most neurons for one source. A larger image gives each a square of pixels."
    )
    window: float = Field(
        1.3, ge=0.3, le=50, description="σ of the window over which a neuron is fed β. Raise it for noisy β."
    )
    evidence: float = Field(
        12.0, ge=0, description="Evidence that a region needs to be kept. A neuron gives at most 1."
    )
    steps: int = Field(8, ge=0, le=1000, description="Steps for which pulses spread from the sure regions.")
    seam: float = Field(
        2.5, ge=0.3, le=50, description="σ over which brightness and colour pass from one source to the next."
    )


class MpcnnOptions(Options):
    """The `mpcnn` method. The defaults are Table 1 of Dong et al."""

    scale: float = Field(
        255.0, ge=1e-3, le=1e5, description="The value of white in the layers, to which λ and V_θ apply."
    )
    smoothing: float = Field(0.02, ge=1e-6, le=1e4, description="λ of the L0 filter (Eq. 23).")
    levels: int = Field(3, ge=1, le=16, description="Number of detail layers.")
    radius: int = Field(2, ge=1, le=50, description="Radius of the orientation measure's window, in pixels.")
    angles: int = Field(4, ge=2, le=180, description="Number of lines that the orientation measure tries.")
    v_link: float = Field(1.0, ge=0, description="V_L, the gain of the linking input.")
    v_theta: float = Field(30.0, gt=0, description="V_θ, the height of the threshold.")
    alpha_theta: float = Field(0.25, gt=0, description="α_θ; the threshold falls by exp(−α_θ) each step.")
    steps: int = Field(200, ge=1, le=10_000, description="N_S, the most steps that the network runs.")
    start: Annotated[Literal["v_theta", "zero"], _AnyCase] = Field(
        "v_theta", description="θ(0). With zero, as printed, all neurons fire at once and β has no effect."
    )


class NsstIscmOptions(Options):
    """The `nsst-iscm` method."""

    directions: tuple[Annotated[int, Field(ge=2, le=128)], ...] = Field(
        (2, 32), min_length=1, max_length=8, description="Directions at each level, from coarse to fine."
    )
    linking: Annotated[Literal["sml", "crossbar", "constant", "no-network"], _AnyCase] = Field(
        "sml",
        description="The weight W: the band's SML (Eq. 7), the circuit's β, or the plain model's constant. "
        "With no-network, the larger SML decides alone.",
    )
    low_band: Annotated[Literal["maximum", "mean", "paper"], _AnyCase] = Field(
        "maximum", description="The low band's rule. The paper's is the details' rule, and paints blotches."
    )
    steps: int = Field(40, ge=1, le=1000, description="Number of steps that the network runs.")
    f: float = Field(0.2, ge=0, lt=1, description="Part of the activity U that is left after a step.")
    g: float = Field(0.9, gt=0, lt=1, description="Part of the threshold E that is left after a step.")
    h: float = Field(20.0, gt=0, description="Rise of the threshold after a pulse.")

    @field_validator("directions", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        """On the command line, the list arrives as text: "2,32" or "[2, 32]"."""
        return value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value


class ModalOptions(Options):
    """The `modal` method."""

    reach: float = Field(
        7.0, ge=1, le=100, description="Pixels over which brightness returns to the brightest source's."
    )


class MethodOptions(Options):
    """One table for each method that has options."""

    focus: FocusOptions = Field(default_factory=FocusOptions)
    mpcnn: MpcnnOptions = Field(default_factory=MpcnnOptions)
    nsst_iscm: NsstIscmOptions = Field(default_factory=NsstIscmOptions)
    modal: ModalOptions = Field(default_factory=ModalOptions)
