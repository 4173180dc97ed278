"""TIFF files, of one page or a stack of them."""

import logging
import re
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from fusion.method import Array
from spicesim.errors import InputError
from spicesim.imaging.formats import reading
from spicesim.imaging.picture import (
    TOPS,
    Picture,
    Reader,
    check_size,
    convert,
    from_array,
    numbered,
    opaque,
    upright,
    with_white,
)
from spicesim.imaging.tiff_layout import TiffPlane, layout

# A damaged file is reported once, by the error that follows tifffile's own log lines.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def readers(path: Path, alone: bool) -> list[Reader]:
    """The directories are parsed once. The file is open only while a frame is read, by one thread at a time."""
    # Only the named file is read, whichever others its OME header points to.
    with tifffile.TiffFile(path, _multifile=False) as file:
        word, frames = layout(file, path, alone)
        camera_white = _camera_white(file)
    lock = threading.Lock()

    def read(planes: list[TiffPlane]) -> Picture:
        with reading(path), lock:
            file.filehandle.open()
            try:
                return _picture(planes, path, camera_white)
            finally:
                file.filehandle.close()

    return numbered(path, word, [partial(read, planes) for planes in frames])


def _camera_white(file: tifffile.TiffFile) -> int | None:
    """The top of the sensor's range, where the header gives one that is less than 16 bits."""
    tags = file.pages.first.tags
    ome = re.search(r"""SignificantBits=["'](\d\d?)["']""", file.ome_metadata or "")
    bits = ome[1] if ome else tags.valueof("MicroManagerMetadata", {}).get("BitDepth", 16)
    # MaxSampleValue may also be just the brightest pixel, so it counts only at the top of a depth.
    stated = (2 ** int(bits) - 1, int(np.max(tags.valueof("MaxSampleValue", 0))))
    return next((top for top in stated if top in TOPS and top < 65535), None)


def _pixels(plane: TiffPlane, path: Path) -> Array:
    page, key = plane.page, plane.page.keyframe
    check_size(key.imagelength, key.imagewidth, path)
    if key.imagedepth > 1:
        raise InputError(f"{path} holds a volume in one page; save it with a page for each slice")
    shift, handle = plane.skip * key.nbytes, page.parent.filehandle
    if max(np.add(page.dataoffsets, page.databytecounts)) + shift > handle.size:
        raise InputError(f"{path} is cut off: its pixels run past the end of the file")
    if shift:
        handle.seek(page.dataoffsets[0] + shift)
        array = handle.read_array(page.parent.byteorder + key.dtype.char, key.size).reshape(key.shape)
    else:
        array = page.asarray()
    return np.moveaxis(array, 0, -1) if key.axes == "SYX" else array


def _picture(planes: list[TiffPlane], path: Path, camera_white: int | None) -> Picture:
    page, arrays = planes[0].page.keyframe, [_pixels(plane, path) for plane in planes]
    if len(arrays) > 1:
        array, alpha, premultiplied = np.dstack(arrays), None, False
    else:
        array, alpha, premultiplied = _channels(arrays[0], page, path)
    if array.shape[2:] == (2,):
        array = np.dstack([array, np.zeros_like(array[..., 0])])

    white, solid = None, 1 if array.dtype == bool else opaque(array.dtype)
    if array.dtype.kind == "u" and page.bitspersample not in (8, 16, 32, 64):
        white = solid = 2**page.bitspersample - 1
    elif array.dtype == np.uint16 and camera_white and array.max() <= camera_white:
        white = camera_white
    if alpha is not None and premultiplied:
        array = _straight(array, alpha, solid)
    if page.photometric == PHOTOMETRIC.PALETTE and len(arrays) == 1:
        # Most writers widen 8-bit colours to the table's 16 bits; some leave them as they are.
        table = np.asarray(page.colormap).T
        array, white = (table >> 8 if table.max() > 255 else table).astype(np.uint8)[array.astype(np.uint16)], None
    elif page.photometric == PHOTOMETRIC.MINISWHITE:
        array = ~array if array.dtype == bool else array.dtype.type(white or solid) - array
    elif page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE) and not (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression == tifffile.COMPRESSION.JPEG
    ):
        raise InputError(f"{path} holds {PHOTOMETRIC(page.photometric).name} colours; save it as RGB or grey")

    orientation = page.tags.valueof("Orientation", 1)
    picture = from_array(upright(array, orientation), path, page.tags.valueof("InterColorProfile"))
    picture = picture if white is None else with_white(picture, white)
    if alpha is None:
        return picture
    dtype = picture.pixels.dtype
    return replace(
        picture, alpha=convert(np.ascontiguousarray(upright(alpha, orientation)), solid, dtype, opaque(dtype))
    )


def _channels(array: Array, page: Any, path: Path) -> tuple[Array, Array | None, bool]:
    """The colours, the alpha, and whether they are multiplied by it. Padding and saved selections are dropped."""
    if array.ndim != 3 or not page.extrasamples:
        return array, None, False
    kinds = dict(enumerate(page.extrasamples, array.shape[2] - len(page.extrasamples)))
    place = next((k for k, kind in kinds.items() if kind != EXTRASAMPLE.UNSPECIFIED), array.shape[2])
    if place > 3 and page.photometric == PHOTOMETRIC.MINISBLACK:
        raise InputError(f"{path} holds {place} bands, and a picture has at most three channels; split them")
    # Some writers mark three colours, or a microscope's two channels, as grey and unspecified samples.
    colours = array[..., : min(place, 3)] if place >= 3 or (place == 2 and page.parent.is_ome) else array[..., 0]
    if place not in kinds:
        return colours, None, False
    return colours, array[..., place], kinds[place] == EXTRASAMPLE.ASSOCALPHA


def _straight(colours: Array, alpha: Array, solid: float) -> Array:
    gain = np.divide(solid, alpha, out=np.ones(alpha.shape, np.float32), where=alpha > 0, dtype=np.float32)
    values = colours * (gain[..., None] if colours.ndim == 3 else gain)
    return values if colours.dtype.kind == "f" else np.rint(values).clip(0, solid).astype(colours.dtype)


def write(path: Path, picture: Picture) -> None:
    array = picture.with_alpha()
    samples = np.atleast_3d(array).shape[2]
    narrower = array.dtype == np.uint16 and picture.white in TOPS and picture.white < 65535
    tifffile.imwrite(
        path,
        array,
        photometric="rgb" if picture.pixels.ndim == 3 else "minisblack",
        extrasamples=None if picture.alpha is None else ["unassalpha"],
        iccprofile=picture.profile,
        metadata=None,
        extratags=[("MaxSampleValue", "H", samples, [int(picture.white)] * samples, True)] if narrower else [],
    )
