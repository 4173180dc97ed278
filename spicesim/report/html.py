"""A saved run as one page, which needs no other file and no network."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from circuits.quantities import duration, engineering
from spicesim.design import Design, load_design, plain_key
from spicesim.io.runs import DESIGN
from spicesim.report import exhibits
from spicesim.report.schematic import schematic
from spicesim.report.style import styled
from spicesim.report.sweep import trial_command
from spicesim.report.verdict import (
    SOLVERS,
    beta_summary,
    design_name,
    findings_of,
    reference_of,
    small,
    unjudged,
    verdict_on,
)
from spicesim.results.check import label, shown
from spicesim.results.run import SavedRun
from spicesim.results.scores import CONVENTIONS
from spicesim.results.sweep import names_a_file

MAX_POINTS = 200
"""Rows in a sweep's table."""

METRICS = {"q_abf": "Q^AB/F", "q_worse": "Q of the worse", "mi": "MI", "mssim": "Mean SSIM", "sf": "SF"}
METRICS |= {"entropy": "Entropy", "psnr": "PSNR", "ssim": "SSIM"}
METRICS |= {f"{letter.lower()}_kumar": f"Kumar’s {letter}" for letter in "QLN"}


def render(run: SavedRun) -> str:
    environment = Environment(
        loader=PackageLoader("spicesim.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"si": engineering, "number": _number, "small": small, "quoted": shlex.quote, "label": label}
    environment.filters |= {"duration": duration, "shown": shown, "with_unit": partial(exhibits.with_unit, run.design)}
    beta, summary = beta_summary(run), run.summary
    with styled():
        drawings = {
            name: list(getattr(exhibits, name)(run))
            for name in ("waveforms", "transfer", "maps", "budget", "sweep", "comparisons")
        }
        has_circuit = beta is not None or run.kind == "sweep"
        drawings["schematic"] = [exhibits.drawn(schematic(run.design), "The schematic")] if has_circuit else []
    notes = [*summary.get("notes", []), *(beta["notes"] if beta else []), *summary["omitted"]]
    return environment.get_template("report.html").render(
        run=run,
        summary=summary,
        beta=beta,
        solver=beta and SOLVERS[beta["engine"]],
        reference=reference_of(run),
        parts=list(_parts(run.design)),
        verdict=verdict_on(run),
        design_name=design_name(run),
        trial_command=partial(_trial_command, run),
        findings=findings_of(run),
        unjudged=dict.fromkeys(unjudged(run), "")
        | {label(name): why for name, why in summary.get("unjudged", {}).items()},
        notes=list(dict.fromkeys(notes)),
        drawings=drawings,
        metrics=[(METRICS[key], x, CONVENTIONS[key]) for key, x in summary.get("metrics", {}).items()],
        max_points=MAX_POINTS,
        design_text=(run.path / DESIGN).read_text(encoding="utf-8"),
        changes=list(_changes(run)),
    )


def _trial_command(run: SavedRun, trial: dict[str, Any]) -> list[str]:
    """For the run's folder, whose own copies stand in for the model files of a grid."""
    options, point = run.study["options"], {axis: trial[axis] for axis in run.summary["axes"]}
    for key, files in options["grid"].items():
        if names_a_file(axis := plain_key(key)):
            point[axis] = files[run.summary["axes"][axis].index(point[axis])]
    return trial_command(["--design", DESIGN], point, options["corners"], trial["seed"], options.get("engine", "auto"))


def _parts(design: Design) -> Iterator[tuple[str, str]]:
    """The schematic's resistors as text, those of one value together."""
    alike = defaultdict(list)
    for name, ohms in () if design.readout.file else design.readout.resistors().items():
        alike[engineering(ohms, "Ω")].append(name.upper())
    for value, names in alike.items():
        yield ", ".join(names), value


def _changes(run: SavedRun) -> Iterator[tuple[str, Any]]:
    """The keys that differ from `paper`. A model file is named as it is in the folder."""
    paper = load_design("paper").tables(whole=True)
    for section, table in run.design.tables(whole=True).items():
        for key, value in table.items():
            if value not in (paper.get(section, {}).get(key), {}):
                yield f"{section}.{key}", "models/" + value.rpartition("/models/")[2] if key == "file" else value


def _number(value: Any, spec: str = ".4g") -> str:
    """JSON holds null where a number is undefined."""
    if value is None:
        return "–"
    return format(value, spec).replace("-", "−", value < 0) if isinstance(value, float) or spec != ".4g" else str(value)
