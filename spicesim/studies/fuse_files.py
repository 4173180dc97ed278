"""A fusion from files to files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spicesim.errors import InputError
from spicesim.imaging.files import WRITABLE, check_format, write_image
from spicesim.imaging.frames import files_of
from spicesim.imaging.picture import from_array
from spicesim.io.atomic import check_output
from spicesim.results.fusion import Fusion
from spicesim.studies.fuse import fuse


def fuse_files(
    images: Sequence[Path], output: Path, decision: Path | None = None, *, keep: Sequence[Path] = (), **options: Any
) -> Fusion:
    """`fuse`, then write the image and the decision map. Neither may replace a source or a file in `keep`."""
    inputs = [*files_of(images), *keep]
    folders = [Path(image).resolve() for image in images if Path(image).is_dir()]
    check_output(output, inputs)
    check_format(output)
    if decision is not None:
        check_output(decision, inputs)
        if decision.resolve() == output.resolve():
            raise InputError(f"{output} cannot hold both the image and the decision map")
        if decision.suffix.lower() not in WRITABLE:
            from spicesim.io.maps import check_map_output

            check_map_output(decision, 2)
        elif decision.parent.resolve() in folders:
            raise InputError(f"{decision} would be fused as a frame by the next run; put it outside that folder")

    result = fuse(images, **options)
    if decision is not None:
        write_decision(decision, result)
    notes = write_image(output, from_array(result.image, output, result.profile, result.white))
    if output.parent.resolve() in folders:
        notes.append(f"{output} is among the frames; move it out, or the next run on that folder will fuse it too")
    return replace(result, notes=(*result.notes, *notes))


def write_decision(path: Path, result: Fusion) -> None:
    """As indices in a map; in an image, from black for the first source to white for the last."""
    if result.decision is None:
        raise InputError(f"the {result.method} method picks no single source for a pixel, so it has no decision map")
    if path.suffix.lower() not in WRITABLE:
        from spicesim.io.maps import write_map

        write_map(path, result.decision, "decision", {"sources": "\n".join(result.sources)})
        return
    depth = np.uint8 if len(result.sources) <= 256 else np.uint16
    shades = np.linspace(0, np.iinfo(depth).max, len(result.sources)).round().astype(depth)
    write_image(path, from_array(shades[result.decision], path, white=np.iinfo(depth).max))
