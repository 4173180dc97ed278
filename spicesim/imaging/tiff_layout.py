"""Which planes of a TIFF are frames, which are a frame's channels, and which are only previews."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TIFF, TiffFile

from spicesim.errors import InputError
from spicesim.imaging.formats import RAW
from spicesim.imaging.picture import check_count


@dataclass(frozen=True)
class TiffPlane:
    """The pixels of `page`, or those `skip` planes after them in a stack that has only one directory."""

    page: Any
    skip: int = 0


def layout(file: TiffFile, path: Path, alone: bool) -> tuple[str, list[list[TiffPlane]]]:
    """What a frame is called, and each frame's channels. `alone` says that the file is a fusion's only source."""
    pages = list(_with_children(file.pages))
    if file.is_dng or any(page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW) for page in pages):
        raise InputError(f"{path} is {RAW}")
    _check_whole(file, path)
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if not pages:
        raise InputError(f"{path} holds only a reduced preview; export the full image")
    largest = max(pages, key=lambda page: page.imagelength * page.imagewidth)

    def is_full(page: Any) -> bool:
        """Thumbnails, labels and the levels of a pyramid are not always marked as reduced."""
        small = 2 * page.imagelength <= largest.imagelength + 1 and 2 * page.imagewidth <= largest.imagewidth + 1
        return page is largest or not (page.is_reduced or (small and page.shape != largest.shape))

    stacks = [series for series in file.series if series.kind not in ("generic", "uniform")]
    stacks = [series for series in stacks if series.size > series.keyframe.size and is_full(series.keyframe)]
    if not stacks:
        # The header may count more images than tifffile found, if they have one directory or the file is cut off.
        count = (file.imagej_metadata or {}).get("images", 1)
        check_count(count, path)
        if len(pages) == 1 and count > 1 and largest.samplesperpixel != count:
            return "page", [[TiffPlane(largest, skip)] for skip in range(count)]
        return "page", [[TiffPlane(page)] for page in pages if is_full(page)]

    full = [series for series in file.series if is_full(series.keyframe)]
    if len(full) > 1 and file.is_ome:
        raise InputError(f"{path} holds {len(full)} separate scenes; save the one to fuse in a file of its own")
    found = [_frames(series, path, alone and len(full) == 1) for series in full]
    return found[0][0], [frame for _, frames in found for frame in frames]


def _with_children(pages: Any) -> Iterator[Any]:
    """The SubIFDs of a full image only serve it, but those of a preview may hold the image itself."""
    for page in (page.aspage() for page in pages):
        yield page
        yield from (child for child in page.pages or () if page.is_reduced or child.imagewidth > page.imagewidth)


def _check_whole(file: TiffFile, path: Path) -> None:
    """tifffile stops quietly at a directory that is not there, which would lose the end of a stack."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    link = file.filehandle.read(file.tiff.offsetsize)
    if len(link) < file.tiff.offsetsize or struct.unpack(file.tiff.offsetformat, link)[0] >= file.filehandle.size:
        raise InputError(f"{path} is cut off: its last pages are missing")


def _frames(series: Any, path: Path, alone: bool) -> tuple[str, list[list[TiffPlane]]]:
    count = series.size // series.keyframe.size
    axes: list[tuple[str, int]] = []
    for axis, size in zip(series.axes, series.shape, strict=True):
        if size > 1 and math.prod(size for _, size in axes) < count:
            axes.append((axis, size))
    names = [axis for axis, _ in axes]
    held = " × ".join(f"{size} ({TIFF.AXES_NAMES.get(axis, axis)})" for axis, size in axes)
    if len(names) - names.count("C") > 1 or "Y" in names:
        raise InputError(f"{path} holds {held} planes; save one stack of depths, at one time and place, in each file")

    check_count(count // dict(axes).get("C", 1), path)
    order = np.arange(count).reshape([size for _, size in axes])
    as_frames = names == ["C"] and alone
    if "C" in names and not as_frames:
        order = np.moveaxis(order, names.index("C"), -1)
        if order.shape[-1] > 3 or series.keyframe.samplesperpixel > 1:
            raise InputError(f"{path} holds {held} planes, and a picture has at most three channels; split them")
    else:
        order = order[..., None]
    frames = [
        [TiffPlane(series.keyframe, k) if len(series) < count else TiffPlane(series[k]) for k in channels]
        for channels in order.reshape(-1, order.shape[-1]).tolist()
    ]
    # An OME data set may be spread over several files, each of which describes all of it.
    here = [frame for frame in frames if any(plane.page is not None for plane in frame)]
    shared = "FileName=" in (series.parent.ome_metadata or "")
    if any(plane.page is None for frame in (here if shared else frames) for plane in frame):
        raise InputError(f"{path} lacks some of its {held} planes; save the whole stack in one file")
    return "channel" if as_frames else "frame" if "C" in names else "page", here
