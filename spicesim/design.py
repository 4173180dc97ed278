"""Designs: a circuit, its limits and the methods' options, from a preset or a TOML file."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import BaseModel, Field, ValidationError, model_validator

from circuits.circuit import Circuit
from circuits.errors import CircuitError
from circuits.netlist.part import ROOM
from circuits.parts.memristors import DEVICES, model_name
from circuits.parts.model_file import ModelFile, at_temperature, files_of
from circuits.quantities import Number, Parameters, Positive, nearest
from circuits.text import read_text
from fusion.options import MethodOptions
from spicesim.errors import InputError
from spicesim.limits import Limits, Target

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
FORMAT = 1
MAX_BYTES = 1_000_000

Tables = dict[str, dict[str, Any]]

_REPLACED = {
    "amplifier": ("amplifier",),
    "readout": ("amplifier", "divider", "readout.r_network", "readout.buffers", "readout.feedback_capacitance"),
}
"""The built-in tables and keys that give way when an override names a section's file."""


class SimulationOptions(Parameters):
    """How warm the circuit is, how exact a run must be, and how long it may take."""

    temperature: Annotated[Number, Field(ge=-270, le=1000)] = Field(
        ROOM, description="°C, for every model file and for noise. The built-in devices do not depend on it."
    )
    tolerance: Positive | None = Field(
        None,
        description="Allowed numerical error in β: 1e-5 where Eq. 8 applies, and 3e-5 elsewhere; 1e-4 for `native`.",
    )
    time_limit: Positive = Field(3600.0, description="A job estimated to take longer is refused, s.")
    timeout: Positive | None = Field(
        None, description="ngspice is stopped after this long on one deck, s; two minutes plus 100 times the estimate."
    )


class Design(MethodOptions, Circuit):
    """Everything that a design file can set. It is frozen; `changed` gives a variant."""

    target: Target = Field(default_factory=Target)
    limits: Limits = Field(default_factory=Limits)
    simulation: SimulationOptions = Field(default_factory=SimulationOptions)

    @model_validator(mode="wrap")
    @classmethod
    def _warmed(cls, tables: Any, validate: Any) -> Any:
        try:
            options = SimulationOptions.model_validate(tables.get("simulation", {}) if isinstance(tables, dict) else {})
        except ValidationError:  # It is raised again below, with its table's name.
            options = SimulationOptions()
        with at_temperature(options.temperature):
            return validate(tables)

    def changed(self, overrides: Mapping[str, Any]) -> "Design":
        """A copy with new values for keys such as "device.r_initial". None restores a key's default."""
        with files_of(*(section for _, section in self)):
            return _validated(_overridden(self.tables(), overrides))

    def value(self, key: str) -> Any:
        """That of a key such as "device.r_initial"; None if it has none."""
        value: Any = self
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
        if value is None and key.startswith("device.parameters."):
            return self.device.values().get(name)
        return value

    def tables(self, *, whole: bool = False) -> Tables:
        """The keys that were stated; or, if `whole`, every key that has a value."""
        tables = {}
        for name, section in self:
            table = section.model_dump(mode="json", exclude_none=True, exclude_unset=not whole)
            if name == "device" and section.model != "hp":
                table = {"model": section.model, **table}
            if table:
                tables[name] = table
        return tables

    def model_files(self) -> list[Path]:
        """The user's model files, which no output may replace."""
        return [path for _, part in self if isinstance(part, ModelFile) for path in part.paths]

    def to_toml(self, *, whole: bool = False) -> str:
        return design_text(self.tables(whole=whole))


# Pydantic would build each table's schema twice, for the design and for the table's default, unless it finds it built.
for _field in Design.model_fields.values():
    cast(type[BaseModel], _field.annotation).model_rebuild()


def design_text(tables: Tables) -> str:
    """The design file that holds these tables."""
    import tomli_w

    return tomli_w.dumps({"format": FORMAT, **tables})


def load_design(source: str | os.PathLike[str] = "paper", overrides: Mapping[str, Any] | None = None) -> Design:
    """A preset or a design file, with `overrides` such as {"device.r_initial": 101} applied."""
    path = PRESETS.get(source.lower(), Path(source)) if isinstance(source, str) else Path(source)
    if not path.exists():
        raise InputError(f"{source} is neither a design file nor a preset ({', '.join(PRESETS)})")
    return _validated(_overridden(_read(path), overrides or {}))


def given_design(design: Design | None) -> Design:
    """The `design` argument of a public function; `paper` if it was left out."""
    if design is None:
        return load_design()
    if not isinstance(design, Design):
        raise InputError(f"design must come from load_design, not be a {type(design).__name__}")
    return design


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Overrides from strings of the form "section.key=value"."""
    overrides: dict[str, Any] = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not (equals and value):
            raise InputError(f"--set needs section.key=value, not {setting!r}")
        overrides[key] = None if value.lower() == "default" else value.strip("\"'")
    return overrides


def plain_key(key: str) -> str:
    """A key as the design spells it."""
    return str(key).strip().lower().replace("-", "_")


def _read(path: Path) -> Tables:
    try:
        text = path.read_text(encoding="utf-8") if path in PRESETS.values() else read_text(path, MAX_BYTES)
        document = tomllib.loads(re.sub(r"(?<==)\xa0|\xa0(?==)", " ", text))  # As pasted from a web page.
    except (CircuitError, OSError) as error:
        raise InputError(str(error)) from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a design file") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()[:80]
        hint = (
            "write a path with / or in 'single quotes'"
            if "\\" in line
            else 'write 0.5, and quote words and suffixes: "20k"'
        )
        raise InputError(f"{path} is not valid TOML: {error}: {line!r}; {hint}") from None
    if not text.strip():
        raise InputError(f"{path} is empty; for the paper's own design, use --design paper")
    if (version := document.pop("format", FORMAT)) not in (FORMAT, str(FORMAT)):
        raise InputError(f"{path} has format {version!r}, and this release of spicesim reads format {FORMAT}")
    tables: Tables = {}
    for section, table in document.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {section} stands outside any table; put it under a heading such as [device]")
        for key, value in table.items():
            if plain_key(key) in tables.setdefault(plain_key(section), {}):
                raise InputError(f"{path}: {plain_key(section)}.{plain_key(key)} is given twice")
            tables[plain_key(section)][plain_key(key)] = _located(key, value, path.parent)
    return tables


def _located(key: str, value: Any, folder: Path) -> Any:
    """A `file` is relative to the design file, or to the working folder in an override."""
    if plain_key(key) == "file" and isinstance(value, str | os.PathLike):
        return located(value, folder)
    return value


def located(file: str | os.PathLike[str], folder: Path) -> str:
    """A file's name as a design holds it."""
    return os.path.abspath(folder / os.path.expanduser(os.fspath(file).replace("\\", "/")))


def _overridden(tables: Tables, overrides: Mapping[str, Any]) -> Tables:
    named = {plain_key(key): value for key, value in overrides.items()}
    for section in [name for name, table in named.items() if "." not in name and isinstance(table, Mapping)]:
        named |= {f"{section}.{plain_key(key)}": value for key, value in named.pop(section).items()}
    named = {key: None if isinstance(x, str) and x.lower() == "default" else x for key, x in named.items()}
    if "device.model" in named and model_name(named["device.model"]) != _model(tables):
        tables = {**tables, "device": {}}  # Another model's parameters mean nothing to the new one.
    for section, replaced in _REPLACED.items():
        if named.get(f"{section}.file") and "file" not in tables.get(section, {}):
            tables = {
                name: {key: x for key, x in table.items() if name not in replaced and f"{name}.{key}" not in replaced}
                for name, table in tables.items()
            }
    for key, value in named.items():
        *sections, last = key.split(".")
        if not sections:
            raise InputError(f"{key} needs its section; {nearest(key, _keys(tables))}")
        table: Any = tables
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise InputError(f"unknown key {key}: {section} is not a table")
        last = next((name for name in table if plain_key(name) == last), last)  # As the file spells a parameter.
        if value is None:
            table.pop(last, None)
        else:
            table[last] = _located(last, value.item() if hasattr(value, "item") else value, Path())
    return tables


def _model(tables: Tables) -> str:
    return model_name(tables.get("device", {}).get("model"))


def _keys(tables: Tables) -> list[str]:
    sections: dict[str, Any] = {name: field.annotation for name, field in Design.model_fields.items()}
    sections["device"] = DEVICES.get(_model(tables), BaseModel)
    return [f"{name}.{key}" for name, section in sections.items() for key in section.model_fields]


def _validated(tables: Tables) -> Design:
    try:
        return Design.model_validate(tables)
    except ValidationError as errors:
        error = errors.errors()[0]
        key = ".".join(map(str, error["loc"]))
        owners = [name for name, device in DEVICES.items() if key.removeprefix("device.") in device.model_fields]
        if error["type"] == "extra_forbidden" and key.startswith("device.") and owners:
            message = f'{key} belongs to another model; it needs device.model = "{owners[0]}"'
        elif error["type"] == "extra_forbidden":
            message = f"unknown key {key}; {nearest(key, _keys(tables) if '.' in key else Design.model_fields)}"
        elif error["type"] == "value_error":
            message = f"{key or 'design'}: {error['ctx']['error']}"
        elif error["type"] == "missing":
            message = f"{key} is missing"
        else:
            message = f"{key}: {error['msg'].removeprefix('Input ')}, not {error['input']!r}"
        raise InputError(message) from None
