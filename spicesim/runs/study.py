"""What a run folder's `study.json` may ask for. None of it names a host, or a file outside the folder."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from spicesim.errors import InputError
from spicesim.io.runs import STUDY

STUDIES = {"fuse": "fuse", "beta": "simulate_beta", "check": "check", "sweep": "sweep"}
"""Each kind of run, and the function of `spicesim` that makes it."""

FUNCTIONS = ("stimulus", "mapping", "controller")
"""The arguments that are Python code, which a folder cannot hold. It holds the currents that a mapping gave."""

Images = Annotated[list[Annotated[str, Field(pattern=r"^inputs/[\w.-]+$")]], Field(min_length=1)]
Truth = Annotated[Images, Field(max_length=1)]


class _Closed(BaseModel):
    """Keys may be left out, but none may be added. The defaults are not used: a study keeps its own."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Options(_Closed):
    engine: str = "auto"


class _BetaOptions(_Options):
    audit: bool = True
    detail: bool = False
    analogue: bool = False


class _CheckOptions(_Options):
    audit: bool = True
    budget: bool = True


class _FuseOptions(_Options):
    audit: bool = True
    method: str = "focus"
    align: bool | None = None
    white: float | None = None


class _SweepOptions(_Options):
    method: str = "focus"
    trials: int = 1
    audits: int = 4
    grid: dict[str, JsonValue]
    corners: dict[str, dict[str, JsonValue]]


class _FuseInputs(_Closed):
    images: Images
    beta: Literal["inputs/beta.nc"] | None = None


class _SweepInputs(_Closed):
    images: Images | None = None
    truth: Truth | None = None


_SCHEMAS: dict[str, dict[str, type[_Closed]]] = {
    "beta": {"options": _BetaOptions, "inputs": _Closed},
    "check": {"options": _CheckOptions, "inputs": _Closed},
    "fuse": {"options": _FuseOptions, "inputs": _FuseInputs},
    "sweep": {"options": _SweepOptions, "inputs": _SweepInputs},
}


def options_of(kind: str) -> list[str]:
    """The arguments of this kind of study that decide its numbers and are plain values."""
    return list(_SCHEMAS[kind]["options"].model_fields)


def checked_part(folder: Path, kind: str, study: dict[str, Any], part: str) -> dict[str, Any]:
    """The "options" or the "inputs" of a study of this kind."""
    try:
        return _SCHEMAS[kind][part].model_validate(study.get(part)).model_dump(exclude_unset=True)
    except ValidationError as errors:
        error = errors.errors()[0]
        problem = f"a {kind} run has no such key" if error["type"] == "extra_forbidden" else error["msg"]
        place = ".".join(map(str, (part, *error["loc"])))
        raise InputError(f"{folder} cannot be run again: {STUDY}: {place}: {problem}") from None
