"""Numbers as designers type them, and the base of every table of parameters."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from circuits.errors import CircuitError

BOLTZMANN, CHARGE, ZERO_CELSIUS = 1.380649e-23, 1.602176634e-19, 273.15

EXPONENTS = {"t": 12, "g": 9, "meg": 6, "k": 3, "": 0, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
_NUMBER = r"([+-]?(?:\d+\.?\d*|\.\d+))(?:e([+-]?\d+))?"
_QUANTITY = re.compile(rf"{_NUMBER}\s*(meg|[tgkmunpf]?)(ohms?|Ω|hz|[svafm])?", re.IGNORECASE)
_INFIX = re.compile(r"(\d+)(meg|[rgkmunp])(\d+)", re.IGNORECASE)


def parse_quantity(text: str) -> float:
    """Read "2.5meg", "25us" or "20 kΩ". Spellings that SPICE and people read differently are refused."""
    typed = text.strip().replace("µ", "u").replace("μ", "u").replace("−", "-")
    if infix := _INFIX.fullmatch(typed):
        whole, suffix, fraction = infix.groups()
        suffix = {"M": "meg", "r": "", "R": ""}.get(suffix, suffix)
        raise CircuitError(f"{text!r} is ambiguous, as ngspice drops its last digits; write {whole}.{fraction}{suffix}")
    match = _QUANTITY.fullmatch(typed)
    if not match:
        hint = "; use a decimal point and no thousands separator" if "," in typed else ", such as 100, 2.5e6 or 20k"
        raise CircuitError(f"{text!r} is not a number{hint}")
    digits, exponent, suffix, unit = match.groups()
    number = typed[: match.start(3)].strip()
    if suffix == "M":
        raise CircuitError(f"{text!r} is ambiguous, as M is milli to SPICE; write {number}meg or {number}m")
    if suffix == "m" and (unit or "").lower() == "hz":
        raise CircuitError(f"{text!r} is ambiguous, as m is milli to SPICE; write {number}meg or {number}m")
    if suffix == "m" and not unit and (exponent or typed[match.start(3) - 1].isspace()):
        raise CircuitError(
            f"{text!r} is ambiguous, as m is milli to SPICE; write {number} for metres, or use one scale"
        )
    if suffix == "F" and match.end(3) == len(typed):
        raise CircuitError(f"{text!r} is ambiguous, as F is femto to SPICE; write {number}f or {number}")
    return float(f"{digits}e{int(exponent or 0) + EXPONENTS[suffix.lower()]}")


def engineering(value: float, unit: str) -> str:
    """12.2 A, 120 kV, 25 µs."""
    digits, exponent = f"{value:.2e}".split("e") if abs(value) < float("inf") else ("0", "99")
    group = int(exponent) // 3
    if not -5 <= group <= 4:
        return f"{value:.3g} {unit}"
    prefix = "fpnµm kMGT"[group + 5].strip()
    return f"{float(digits) * 10 ** (int(exponent) % 3):.3g} {prefix}{unit}"


def duration(seconds: float) -> str:
    """13 hours, 5.7 minutes, 80 s, 704 µs."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:{'.2g' if seconds < 10 * size else ',.0f'}} {unit}"
    return f"{seconds:.2g} s" if seconds >= 1 else engineering(seconds, "s")


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    if not (names := list(known)):
        return "there are none"
    close = get_close_matches(name, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise CircuitError("needs a number, not true or false")
    return parse_quantity(value) if isinstance(value, str) else value


Numeric = BeforeValidator(_number)
Number = Annotated[float, Numeric]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Whole = Annotated[int, Numeric]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Parameters(BaseModel):
    """One table of a design file: frozen, finite, in SI units, with no unknown key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
