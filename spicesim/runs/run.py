"""Opening a run folder, and running it again."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import UndefinedError

import spicesim
from circuits.errors import CircuitError
from circuits.text import confined_to
from spicesim.design import load_design
from spicesim.errors import InputError
from spicesim.io.atomic import check_output, replacing
from spicesim.io.runs import DESIGN, REPORT, RESULTS, STUDY, SUMMARY, Manifest, read_manifest, verified
from spicesim.report.names import check_suffix
from spicesim.results.check import WORST_FOUND
from spicesim.results.run import SavedRun
from spicesim.results.sweep import names_a_file
from spicesim.runs.migration import migrated
from spicesim.runs.study import STUDIES, checked_part

BETA_GAP = 1e-4
"""What an audit allows the native engine, and so what another machine or release of ngspice may change."""


@dataclass(frozen=True)
class Gap:
    """How far a second run is from the saved one in one quantity, and how far it may be."""

    name: str
    size: float
    allowed: float

    @property
    def passed(self) -> bool:
        return self.size <= self.allowed


@dataclass(frozen=True)
class Run(SavedRun):
    """A saved run that can be drawn and run again. `result` is what the study returned, after `save_run` only."""

    result: Any = field(default=None, repr=False)

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Draw the report again, in the folder or at `path`. It needs no simulator."""
        from spicesim.report.html import render

        named, path = path is not None, self.path / REPORT if path is None else Path(path)
        check_output(path)
        if not named and path.is_file() and not path.is_symlink() and not _is_report(path):
            raise InputError(f"{path} is not spicesim's report, so it is kept; name the new one with --output")
        check_suffix(path, "a report", (".html", ".htm"))
        with _as_data(self.path):
            page = render(self)
        with replacing(path) as scratch:
            scratch.write_text(page, encoding="utf-8", errors="replace")
        return path

    def rerun(self, **changes: Any) -> Any:
        """Run the study again from the folder alone, and return what it returns. `changes` replace its arguments."""
        return self.function(**self.arguments(**changes))

    @property
    def function(self) -> Any:
        """The function of `spicesim` that made the run."""
        return getattr(spicesim, STUDIES[self.kind])

    def arguments(self, **changes: Any) -> dict[str, Any]:
        """The study's arguments. Saved currents stand in for a Python mapping; any other function must be given."""
        for name in self.functions:
            if name not in changes:
                raise InputError(
                    f"{self.path} was made with a Python {name}, which a folder cannot hold, so it cannot be run "
                    f"again from the folder alone; in Python, use load_run(folder).rerun({name}=function)"
                )
        options, inputs = (checked_part(self.path, self.kind, self.study, part) for part in ("options", "inputs"))
        with _as_data(self.path):
            return self._arguments(options, inputs) | changes

    def _arguments(self, options: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
        from spicesim.studies.sweep.grid import build_grid

        def located(table: dict[str, Any]) -> dict[str, Any]:
            return {key: self._file(value) if names_a_file(key) else value for key, value in table.items()}

        arguments = {"design": self.design, **options} | {name: self._file(x) for name, x in inputs.items() if x}
        if "truth" in arguments:
            (arguments["truth"],) = arguments["truth"]
        if self.kind == "sweep":
            arguments["grid"] = located(arguments["grid"])
            arguments["corners"] = {name: located(table) for name, table in arguments["corners"].items()}
            with confined_to(self.path):  # Reads every model file that any point names, by whatever key.
                build_grid(self.design, arguments["grid"], arguments["corners"], 1)
        elif self.kind == "beta" or (self.kind == "check" and not self.summary["patterns"]):
            arguments["currents"] = self._saved("currents")
        elif "mapping" in self.study["python"]:
            arguments["mapping"] = lambda _: self._saved("currents")
        return arguments

    def gaps(self, result: Any) -> list[Gap]:
        """A result of `rerun` against what was saved. On the same machine and releases, every size is 0."""
        with _as_data(self.path):
            return self._gaps(result)

    def _gaps(self, result: Any) -> list[Gap]:
        saved = self._saved
        allowed = max(self.design.simulation.tolerance or 0, BETA_GAP)
        allowed += self.design.adc.step
        if self.kind == "sweep":
            limits = {"beta_error": allowed, "passed": 0, "q_abf": 1e-3}
            return [_gap(name, result.data[name], saved(name), x) for name, x in limits.items() if name in result.data]

        gaps, found = [], result if self.kind == "beta" else result.beta
        if found is not None:
            # A check's last map is the outcome of a search, which the last digits can steer elsewhere.
            same = np.s_[: len({*result.patterns} - {WORST_FOUND})] if self.kind == "check" and result.patterns else ...
            currents = saved("currents")[same]
            gaps.append(_gap("currents", found.currents[same], currents, 1e-4 * np.abs(currents).max()))
            gaps.append(_gap("beta", found.beta[same], saved("beta")[same], allowed))
        if self.kind == "check":
            failed = {finding["name"] for finding in self.summary["findings"] if not finding["passed"]}
            judged = {finding["name"] for finding in self.summary["findings"]}  # Later releases have more limits.
            gaps.append(Gap("passed", len(failed ^ (judged & {finding.name for finding in result.failures})), 0))
        if (image := self.image) is not None:
            # The mean, since a tie that falls the other way changes a few pixels by a lot.
            rows = zip(result.image, image, strict=True) if result.image.shape == image.shape else [(np.inf, 0)]
            mean = np.mean([np.abs(np.subtract(new, old, dtype=float)).mean() for new, old in rows])
            gaps.append(Gap("image", float(mean), 1e-4 * result.white))
        return gaps

    def _saved(self, name: str) -> Any:
        if self.data is None:
            raise InputError(f"{self.path} is damaged: {RESULTS} is missing")
        return self.data[name].to_numpy()

    def _file(self, name: Any) -> Any:
        if isinstance(name, list):
            return list(map(self._file, name))
        return None if name is None else str(verified(self.path, self.manifest, name))


def _gap(name: str, new: Any, old: Any, allowed: float) -> Gap:
    new, old = np.asarray(new, float), np.asarray(old, float)
    if new.shape != old.shape or (np.isnan(new) != np.isnan(old)).any():
        return Gap(name, np.inf, float(allowed))
    return Gap(name, float(np.nan_to_num(np.abs(new - old)).max()), float(allowed))


def _is_report(path: Path) -> bool:
    """Also what a failed copy leaves of one."""
    page = path.read_bytes()
    return b"spicesim" in page or b"<!DOCTYPE html>".startswith(page.strip())


@contextmanager
def _as_data(folder: Path) -> Iterator[None]:
    """Anyone can write a folder whose digests agree, so its files may hold anything."""
    try:
        yield
    except (InputError, CircuitError):
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, OSError, UndefinedError) as error:
        raise InputError(f"{folder} is damaged: its files do not hold what a run saves: {error!r}") from error


def opened(folder: Path, manifest: Manifest) -> Run:
    summary, study = (json.loads(verified(folder, manifest, name).read_bytes()) for name in (SUMMARY, STUDY))
    if not (isinstance(summary, dict) and isinstance(study, dict) and isinstance(study.get("python"), list)):
        raise InputError(f"{folder} is damaged: {SUMMARY} or {STUDY} does not hold what a run saves")
    with confined_to(folder):
        design = migrated(load_design(verified(folder, manifest, DESIGN)), manifest)
    return Run(folder, manifest, design, summary, study)


def load_run(path: str | os.PathLike[str]) -> Run:
    """The run in a folder, after checking that its files are as they were saved.

    Those under `inputs` are checked only to run it again, so a folder that has shed them still gives its report.
    """
    folder = Path(path)
    manifest = read_manifest(folder)
    with _as_data(folder):
        for name in manifest.files:
            if name.startswith(("data/", "decks/", "models/")):
                verified(folder, manifest, name)
        run = opened(folder, manifest)
        if RESULTS not in manifest.files and (run.kind != "fuse" or run.summary["beta"]):
            verified(folder, manifest, RESULTS)
    return run
