"""Folders of pairs or stacks: which files make each scene, and where its fusion goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spicesim.errors import InputError
from spicesim.imaging.files import TIFF
from spicesim.imaging.folders import left_out, scenes_in


@dataclass(frozen=True)
class BatchScene:
    """The files of one fusion in a batch."""

    name: str
    sources: list[Path]
    output: Path
    decision: Path | None


def plan_batch(folders: Sequence[Path], output: Path, decisions: Path | None) -> tuple[list[BatchScene], list[Path]]:
    """The scenes of `folders`, and what they skip: ground truths, earlier results, and files that are not images.

    Each goes into the folder `output`, as a TIFF if a source is one, and else as a PNG.
    """
    found = scenes_in(folders)
    sources = [file for files in found.values() for file in files]
    homes = {file.parent for file in sources}
    for target in filter(None, (output, decisions)):
        if target.is_file():
            raise InputError(f"{target} is a file; a batch writes into a folder")
        if target.is_dir() and any(target.samefile(home) for home in homes):
            raise InputError(f"{target} holds sources; choose another folder for the output")
    scenes = []
    for name, files in found.items():
        suffix = ".tif" if any(file.suffix.lower() in TIFF for file in files) else ".png"
        scenes.append(
            BatchScene(name, files, output / (name + suffix), decisions and decisions / f"{name}_decision.png")
        )
    return scenes, left_out(folders, sources)
