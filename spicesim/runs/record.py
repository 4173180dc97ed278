"""Saving a run. Until there is one to save, this imports nothing heavy."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import spicesim
from spicesim.errors import InputError
from spicesim.io.atomic import Outputs
from spicesim.io.runs import FORMAT, REPORT, Manifest, NewFolder
from spicesim.runs.study import STUDIES

if TYPE_CHECKING:
    from spicesim.runs.run import Run


class Recording:
    """Around a study: refuses an unusable folder first, and leaves no scraps. Without a `path`, no run is saved.

    Outputs wait until the block ends, so a run that is refused writes none of them.
    """

    def __init__(self, path: Path | None, overwrite: bool = False, command: list[str] | None = None) -> None:
        self.folder = None if path is None else NewFolder(path, overwrite)
        self.command = command
        self.outputs = Outputs(at_once=self.folder.scratch if self.folder else None)

    def __enter__(self) -> "Recording":
        self.outputs.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        if self.folder:
            self.folder.discard()
        self.outputs.__exit__(*error)

    def place(self, output: Path) -> Path:
        """Where to write `output`, which the user named, and which may be inside the run folder."""
        self.outputs.named.add(output)
        return self.folder.place(output) if self.folder else output

    def outside(self, path: Path) -> Path:
        """`path`, unless it is inside the run folder, where nothing may wait; then the folder that holds that."""
        return self.folder.target.parent if self.folder and self.folder.holds(path) else path

    def save(self, kind: str, result: Any, arguments: Mapping[str, Any]) -> None:
        """`arguments` are those with which the study gave `result`."""
        if not (folder := self.folder):
            return
        from spicesim.report.html import render
        from spicesim.runs.contents import Contents
        from spicesim.runs.run import opened

        try:
            contents = Contents(folder, kind, arguments)
            contents.write(result)
            manifest = Manifest.model_validate(
                {
                    "format": FORMAT,
                    "kind": kind,
                    "created": datetime.now(UTC).isoformat(timespec="seconds"),
                    "command": self.command,
                    "seed": contents.design.variation.seed,
                    "versions": contents.versions,
                    "files": folder.digests(),
                }
            )
            # Drawn from the files, so it is the very page that `spicesim report` gives.
            folder.write(REPORT, render(opened(folder.scratch, manifest)))
            folder.publish(manifest)
        except (OSError, InputError) as error:
            cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
            reason = getattr(cause, "strerror", None) or cause
            raise InputError(f"the run was not saved in {folder.path}: {reason}") from error


def save_run(
    path: str | os.PathLike[str], study: Callable[..., Any], /, *args: Any, overwrite: bool = False, **kwargs: Any
) -> "Run":
    """Call `study` with the other arguments, and keep the run, with its report, in the new folder `path`.

    `study` is `spicesim.fuse`, `simulate_beta`, `check` or `sweep`, and what it returned is the run's `result`.
    `overwrite` lets it replace an earlier run, and nothing else.
    """
    from spicesim.runs.run import load_run

    kind = next((kind for kind, name in STUDIES.items() if name == getattr(study, "__name__", None)), None)
    if kind is None or study is not getattr(spicesim, STUDIES[kind]):
        raise InputError(
            "give spicesim.fuse, simulate_beta, check or sweep, and then its arguments, "
            "as in save_run(folder, spicesim.check, design)"
        )
    arguments = inspect.signature(study).bind(*args, **kwargs).arguments
    with Recording(Path(path), overwrite) as recording:
        result = study(**arguments)
        recording.save(kind, result, arguments)
    return replace(load_run(path), result=result)
