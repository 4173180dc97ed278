"""Image files in and out. A file is read by its content, and written by its name's ending."""

import re
import threading
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from spicesim.errors import InputError
from spicesim.imaging.formats import head_of, kind_of, reading
from spicesim.imaging.picture import (
    MAX_PIXELS,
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
from spicesim.io.atomic import replacing

TIFF = (".tif", ".tiff")
JPEG = (".jpg", ".jpeg")
WRITABLE = (".png", *JPEG, *TIFF)
READABLE = (*WRITABLE, ".jfif", ".jp2", ".avif", ".bmp", ".webp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".dcm")

_ORIENTATION_TAG = 0x0112
# The filters of warnings are shared between threads.
_HEADER_LOCK = threading.Lock()
_SIGNIFICANT_BITS = re.compile(rb"\x89PNG.*?\x00\x00\x00[\x01-\x04]sBIT(.)", re.DOTALL)
_MAXVAL = re.compile(rb"P([2356])(?:(?:\s|#[^\n]*\n)+(\d+)){3}")
_JPEG_2000_BITS = re.compile(rb"(?:\x00\x00\x00\x0cjP  .*?ihdr.{10}|\xff\x4f\xff\x51.{38})([\x00-\x0f])", re.DOTALL)
_AVIF_BITS = re.compile(rb".{4}ftyp.*?pixi.{5}(.)", re.DOTALL)
_JPEG_SETTINGS = [
    *(cv2.IMWRITE_JPEG_QUALITY, 97),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]
_SWAP_RED_AND_BLUE = {3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}


def read_image(path: str | Path, frame: int = 0) -> Picture:
    """An upright picture at the file's own bit depth. `frame` picks one of a stack."""
    return readers_of([Path(path)], alone=False)[Path(path)][frame].read()


def readers_of(paths: Sequence[Path], alone: bool) -> dict[Path, list[Reader]]:
    """Each file's frames, from its header. `alone` says that one file is a fusion's only source."""
    found, slices = {}, []
    for path in paths:
        with reading(path):
            kind = kind_of(path)
            if kind == "dicom":
                slices.append(path)
            elif kind == "tiff":
                from spicesim.imaging import tiff

                found[path] = tiff.readers(path, alone)
            else:
                found[path] = _readers(path)
    if slices:
        from spicesim.imaging import dicom

        found |= dicom.readers(slices)
    return found


def _readers(path: Path) -> list[Reader]:
    """Pillow reads the header alone, so that a huge file is refused at once; OpenCV decodes faster."""
    from PIL import Image

    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    try:
        with _HEADER_LOCK, warnings.catch_warnings(action="ignore"), Image.open(path) as header:
            check_size(header.height, header.width, path)
            grey = Image.getmodebase(header.mode) == "L"
            profile, name = header.info.get("icc_profile"), header.format
            # The further images of a JPEG are previews and gain maps.
            count = getattr(header, "n_frames", 1) if name in ("GIF", "PNG", "WEBP") else 1
            header.verify()
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is past the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{path} is not a PNG, JPEG, TIFF or other known image, or is damaged") from error
    except (OSError, SyntaxError) as error:
        raise InputError(f"{path} is cut off or damaged") from error
    if name not in ("PNG", "JPEG", "MPO", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF"):
        raise InputError(f"{path} is in the {name} format; export it as TIFF or PNG")
    if count > 1:
        return numbered(path, "frame", [partial(_animation_frame, path, k, grey, profile) for k in range(count)])
    return [Reader(str(path), partial(_decode, path, grey, profile))]


def _animation_frame(path: Path, frame: int, grey: bool, profile: bytes | None) -> Picture:
    from PIL import Image

    with reading(path), Image.open(path) as image:
        image.seek(frame)
        mode = "RGBA" if image.has_transparency_data else image.mode if grey else "RGB"
        return from_array(image.convert(mode), path, profile)


def _decode(path: Path, grey: bool, profile: bytes | None) -> Picture:
    with reading(path):
        picture = from_array(_upright_pixels(path, grey), path, profile)
        white = _stated_white(head_of(path), picture.pixels)
    return picture if white is None else with_white(picture, white)


def _stated_white(head: bytes, pixels: np.ndarray) -> int | None:
    if match := _MAXVAL.match(head):
        # OpenCV has already spread 8-bit text files over 0 to 255.
        return 255 if match[1] in b"23" and pixels.dtype == np.uint8 else int(match[2])
    if match := _JPEG_2000_BITS.match(head):
        return 2 ** (ord(match[1]) + 1) - 1
    if match := _AVIF_BITS.match(head):
        return 2 ** ord(match[1]) - 1
    if (match := _SIGNIFICANT_BITS.match(head)) and pixels.dtype == np.uint16 and 8 <= (bits := ord(match[1])) < 16:
        # PNG wants the significant bits at the top, so that they alone tell the levels apart. Some cameras leave
        # them at the bottom.
        levels = np.flatnonzero(np.bincount(pixels.ravel()))
        at_bottom = levels[-1] < 2**bits and not np.diff(levels >> (16 - bits)).all()
        return 2**bits - 1 if at_bottom else 65535
    return None


def _upright_pixels(path: Path, grey: bool) -> np.ndarray:
    from PIL import Image

    array, kinds, blocks = cv2.imdecodeWithMetadata(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None:
        raise InputError(f"{path} is cut off or damaged")
    if array.ndim == 3 and grey:
        array = array[..., ::3]
    elif array.ndim == 3:
        cv2.cvtColor(array, _SWAP_RED_AND_BLUE[array.shape[2]], dst=array)
    exif = Image.Exif()
    for kind, block in zip(kinds, blocks, strict=True):
        if kind == cv2.IMAGE_METADATA_EXIF:
            exif.load(np.asarray(block).tobytes())
    return upright(array, exif.get(_ORIENTATION_TAG, 1))


def check_format(path: Path) -> None:
    if path.suffix.lower() not in WRITABLE:
        raise InputError(f"cannot tell the format of {path}; end its name with one of {', '.join(WRITABLE)}")


def write_image(path: str | Path, picture: Picture) -> list[str]:
    """Write the whole file or nothing. Returns a note for each thing that the format could not hold."""
    path = Path(path)
    check_format(path)
    suffix = path.suffix.lower()
    picture, notes = _fit(picture, suffix)
    with replacing(path) as scratch:
        if suffix in TIFF:
            from spicesim.imaging import tiff

            tiff.write(scratch, picture)
        else:
            _encode(picture, path).tofile(scratch)
    return notes


def _fit(picture: Picture, suffix: str) -> tuple[Picture, list[str]]:
    notes = []
    if suffix not in TIFF and picture.alpha is not None:
        if suffix in JPEG:
            if picture.alpha.min() < opaque(picture.alpha.dtype):
                notes.append("JPEG holds no transparency; write a PNG or TIFF to keep it")
            picture = replace(picture, alpha=None)
        elif picture.pixels.ndim == 2:
            picture = replace(picture, pixels=cv2.cvtColor(picture.pixels, cv2.COLOR_GRAY2RGB))
    # Bytes 16 to 20 of a profile name its colour space, and viewers reject one of the wrong kind.
    if picture.profile and picture.profile[16:20] != (b"RGB " if picture.pixels.ndim == 3 else b"GRAY"):
        picture = replace(picture, profile=None)

    dtype = picture.pixels.dtype
    stored = dtype if suffix in TIFF else np.dtype(np.uint8 if suffix in JPEG or dtype == np.uint8 else np.uint16)
    top = opaque(stored)
    if stored != dtype:
        notes.append(f"{suffix} holds {8 * stored.itemsize} bits; write a TIFF to keep the {dtype} values")
    elif suffix not in TIFF and picture.white != top:
        notes.append(f"{suffix} has its white at {top:g}; write a TIFF to keep the values from 0 to {picture.white:g}")
    else:
        return picture, notes
    alpha = None if picture.alpha is None else convert(picture.alpha, opaque(dtype), stored, top)
    return Picture(convert(picture.pixels, picture.white, stored, top), alpha, picture.profile), notes


def _encode(picture: Picture, path: Path) -> np.ndarray:
    array = picture.with_alpha()
    jpeg = path.suffix.lower() in JPEG
    if max(array.shape) > (65500 if jpeg else 10**6):
        raise InputError(f"cannot write {path}: the image is too long for this format; write a TIFF")
    if array.ndim == 3:
        array = cv2.cvtColor(array, _SWAP_RED_AND_BLUE[array.shape[2]])
    profiles = [np.frombuffer(picture.profile, np.uint8)] if picture.profile else []
    kinds = [cv2.IMAGE_METADATA_ICCP] * len(profiles)
    done, encoded = cv2.imencodeWithMetadata(path.suffix, array, kinds, profiles, _JPEG_SETTINGS if jpeg else [])
    if not done:
        raise InputError(f"cannot write {path}: the encoder refused the image")
    return encoded
