"""The metrics of one fused image, and tables of methods over many examples."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fusion import metrics
from fusion.colour import luma
from fusion.method import Array
from fusion.methods import find_method
from fusion.metrics.similarity import SSIM_WINDOW, luma_psnr, luma_ssim
from spicesim.errors import InputError
from spicesim.imaging.examples import Example, examples_in
from spicesim.imaging.frames import Frames, Source
from spicesim.results.scores import Row, ScoreTable

if TYPE_CHECKING:
    from spicesim.design import Design

TRIVIAL = ("average", "maximum")
"""Q and MI reward trivial answers, so every table has these, and a copy of the first and the second source."""


def score(
    sources: Sequence[Source], fused: Source, truth: Source = None, *, border: int = 0, white: float | None = None
) -> Row:
    """Every metric of `fused`, by the keys of `CONVENTIONS`. Images are arrays or files.

    With a `truth`, PSNR and SSIM too, leaving out `border` pixels on each side. A metric that is undefined, as
    Q is for black sources, is NaN. `white` is the value of full brightness, where the files do not state it.
    """
    row, notes = score_with_notes(sources, fused, truth, border, white)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return row


def score_with_notes(
    sources: Sequence[Source], fused: Source, truth: Source, border: int, white: float | None
) -> tuple[Row, list[str]]:
    if not len(sources):
        raise InputError("there are no sources to score against")
    beside = {"the fused image": fused} | ({} if truth is None else {"the ground truth": truth})
    frames = Frames(sources, white, 2, beside=beside)
    count = len(frames) - len(beside)
    greys = [metrics.grey_levels(frames[k], frames.span) for k in range(count)]
    return _scores(greys, frames[count], None if truth is None else frames[-1], frames, border), frames.notes


def score_methods(
    examples: Sequence[Example] | str | os.PathLike[str],
    methods: Sequence[str],
    design: "Design | None" = None,
    *,
    engine: str = "auto",
    jobs: int | None = None,
    border: int = 0,
    white: float | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> ScoreTable:
    """Fuse each example, or each pair in a folder, by each method, and score it beside the trivial answers.

    Sources are fused as they are, without alignment, since the metrics compare them pixel by pixel.
    """
    from spicesim.studies.fuse import fuse  # Here, so that to score one image loads no circuit.

    names = list(dict.fromkeys([*(name.lower() for name in methods), *TRIVIAL]))
    for name in names:
        find_method(name)
    examples, notes = examples_in(Path(examples)) if isinstance(examples, str | os.PathLike) else (examples, [])
    rows = []
    for done, example in enumerate(examples):
        # Read together, so that the truth and the sources share one white.
        frames = Frames(
            example.sources, white, 1, beside=None if example.truth is None else {"the truth": example.truth}
        )
        notes += frames.notes
        images = list(frames)
        truth = None if example.truth is None else images.pop()
        greys = [metrics.grey_levels(image, frames.span) for image in images]
        results = {}
        for step, name in enumerate(names, 1):
            results[name] = fuse(images, name, design, engine=engine, jobs=jobs, align=False, white=frames.span).image
            if progress:
                progress(done * len(names) + step, len(examples) * len(names))
        for name, image in {**results, "copy of A": images[0], "copy of B": images[1]}.items():
            rows.append({"example": example.label, "method": name, **_scores(greys, image, truth, frames, border)})
    return ScoreTable(rows, tuple(dict.fromkeys(notes)))


def _scores(sources: Sequence[Array], image: Array, truth: Array | None, frames: Frames, border: int) -> Row:
    """`sources` are grey levels over the frames' span; `image` and `truth` are on the frames' own scale."""
    fused = metrics.grey_levels(image, frames.span)
    height, width = fused.shape
    if not 0 <= 2 * border < min(height, width):
        raise InputError(f"a border of {border} pixels does not fit in images of {width}×{height}")
    q, worse = metrics.kept_edges(sources, fused)
    row = {
        "q_abf": q,
        "q_worse": worse,
        "mi": metrics.mutual_information(sources, fused),
        "mssim": metrics.mssim(sources, fused) if min(fused.shape) >= SSIM_WINDOW else math.nan,
        "sf": metrics.spatial_frequency(fused),
        "entropy": metrics.entropy(fused),
        **dict(zip(("q_kumar", "l_kumar", "n_kumar"), metrics.edge_budget(sources, fused), strict=True)),
    }
    if truth is not None:
        inner = np.s_[border : height - border, border : width - border]
        row["psnr"], row["ssim"] = _against_truth(truth[inner], image[inner], frames)
    return row


def _against_truth(truth: Array, image: Array, frames: Frames) -> tuple[float, float]:
    """PSNR and SSIM, which are defined against white, not against the span."""
    # 12-bit data in a 16-bit file are not rounded, since they would keep only 16 of the 256 grey levels.
    grey = metrics.grey_levels if frames.span == frames.white else luma
    a, b = grey(truth, frames.white), grey(image, frames.white)
    return luma_psnr(a, b), luma_ssim(a, b) if min(a.shape) >= SSIM_WINDOW else math.nan
