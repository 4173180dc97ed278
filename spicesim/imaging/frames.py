"""The sources of a fusion, brought to one depth, one set of channels and one point of view."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fusion.align import Registration, preview, warp
from fusion.method import Array
from fusion.threads import each
from spicesim.errors import InputError
from spicesim.imaging.brightness import Exposure, common_scale
from spicesim.imaging.files import readers_of
from spicesim.imaging.folders import images_in, left_out
from spicesim.imaging.picture import MAX_FRAMES, Picture, Reader, convert, from_array, opaque

# The frames of a stack that is larger than this are read again whenever they are needed.
KEPT_BYTES = 400_000_000
RELATIVE = 1
"""ICC's relative colorimetric intent, which keeps every colour that both profiles hold."""

Source = Any
"""An array, or the path of an image, of a file with several frames, or of a folder of frames."""


@dataclass(frozen=True)
class _Facts:
    """What is known of a frame once its pixels are let go."""

    shape: tuple[int, ...]
    exposure: Exposure
    has_alpha: bool
    profile: bytes | None
    preview: Array


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def files_of(images: Sequence[Source]) -> list[Path]:
    paths = [Path(image) for image in images if is_path(image)]
    return [file for path in paths for file in (images_in(path) if path.is_dir() else [path])]


def _readers(images: Sequence[Source], alone: bool) -> list[tuple[Reader, str]]:
    """Each frame, with the ending of its file."""
    files = readers_of(files_of(images), alone)
    readers = []
    for number, image in enumerate(images, 1):
        if not is_path(image):
            readers.append((Reader(f"image {number}", partial(from_array, image, f"image {number}")), ""))
        for path in files_of([image]):
            readers += [(reader, path.suffix.lower().replace(".tiff", ".tif")) for reader in files[path]]
    return readers


def _single(image: Source, role: str) -> tuple[Reader, str]:
    if is_path(image) and Path(image).is_dir():
        raise InputError(f"{image} is a folder; {role} is a single file")
    (reader, suffix), *others = _readers([image], alone=False)
    if others:
        raise InputError(f"{image} holds {len(others) + 1} frames; {role} must be a single image")
    return reader if is_path(image) else Reader(role, partial(from_array, image, role)), suffix


class Frames(Sequence[Array]):
    """Every source is read and checked at once, but those of a large stack do not stay in memory.

    Indexing gives a frame in the deepest of the sources' dtypes, in colour if any has colour. Where it is
    transparent, or out of view after `place`, it repeats another frame, so that no method can choose a hole.
    `beside` holds single images, by their roles, that follow the sources on the same scale.
    """

    def __init__(
        self,
        images: Sequence[Source],
        white: float | None,
        threads: int,
        progress: Callable[[int, int], None] | None = None,
        beside: dict[str, Source] | None = None,
    ) -> None:
        if white is not None and not 0 < white < np.inf:
            raise InputError(f"white must be a positive number, not {white}")
        self._progress = progress
        readers = _readers(images, alone=len(images) == 1 and len(files_of(images)) == 1)
        readers += [_single(image, role) for role, image in (beside or {}).items()]
        folders = [Path(image) for image in images if is_path(image) and Path(image).is_dir()]
        skipped = ", ".join(map(str, left_out(folders, files_of(folders))))
        self.notes = [f"skipped, as not images that can be read: {skipped}"] if skipped else []
        if not 2 <= len(readers) <= MAX_FRAMES:
            only = f"{readers[0][0].name} is the only one" if len(readers) == 1 else f"there are {len(readers)}"
            raise InputError("; ".join([f"fusion takes from 2 to {MAX_FRAMES} images, and {only}", *self.notes]))
        self._readers, self._suffixes = zip(*readers, strict=True)
        self.names = tuple(reader.name for reader in self._readers)
        self._kept: dict[int, Picture] = {}
        self._facts = facts = each(self._survey, range(len(self)), min(threads, 4))
        self.size = facts[0].shape[:2]
        for name, fact in zip(self.names, facts, strict=True):
            if fact.shape[:2] != self.size:
                sizes = [f"{shape[1]}×{shape[0]}" for shape in (self.size, fact.shape)]
                raise InputError(f"the images differ in size: {self.names[0]} is {sizes[0]}, {name} is {sizes[1]}")

        self.dtype = max((fact.exposure.dtype for fact in facts), key=lambda dtype: dtype.itemsize)
        if white is not None and self.dtype.kind == "u" and white > opaque(self.dtype):
            raise InputError(f"white cannot be {white:g}: {self.dtype} images reach only {opaque(self.dtype):g}")
        self.colour = any(len(fact.shape) == 3 for fact in facts)
        scale = common_scale([fact.exposure for fact in facts], self.dtype, white)
        self._whites, self.white, self.span = scale.whites, scale.white, scale.span
        self.notes += scale.notes
        self.greys = [name for name, fact in zip(self.names, facts, strict=True) if len(fact.shape) == 2]
        self.previews = [fact.preview for fact in facts]
        channels = 3 if self.colour else 2
        self.profile = next((fact.profile for fact in facts if fact.profile and len(fact.shape) == channels), None)
        self.alpha: Array | None = None
        self._motions: Sequence[Array | None] = [None] * len(self)
        self._backdrop: Array | None = None
        self._chroma: Array | None = None

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        pixels, alpha = self._placed(index)
        if self._progress and index not in self._kept:
            self._progress(index + 1, len(self))
        if alpha is not None and self._backdrop is not None and not alpha.all():
            pixels = cv2.copyTo(self._backdrop, (alpha == 0).view(np.uint8), pixels.copy())
        if self._chroma is not None and len(self._facts[index].shape) == 2:
            pixels = pixels + self._chroma
            if self.dtype.kind != "f":
                pixels = np.rint(pixels).clip(0, opaque(self.dtype)).astype(self.dtype)
        return pixels

    def lend_colour(self) -> None:
        """Give the grey frames the first colour frame's chroma, so that a mosaic of them has no grey patches."""
        colour = self[next(k for k, fact in enumerate(self._facts) if len(fact.shape) == 3)].astype(np.float32)
        self._chroma = colour - cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)[..., None]

    def place(self, registration: Registration | None) -> None:
        """Fix the point of view, and find `alpha`: the result is solid wherever any frame is."""
        reference = registration.reference if registration else 0
        self._motions = registration.motions if registration else self._motions
        if not any(fact.has_alpha for fact in self._facts) and all(motion is None for motion in self._motions):
            return
        self._backdrop, cover = self._placed(reference)
        for index in range(len(self)):
            if cover is not None and index != reference:
                pixels, alpha = self._placed(index)
                self._backdrop = cv2.copyTo(pixels, (cover == 0).view(np.uint8), self._backdrop.copy())
                cover = None if alpha is None else np.maximum(cover, alpha)
        self.alpha = cover

    def _survey(self, index: int) -> _Facts:
        picture = self._readers[index].read()
        pixels = picture.pixels
        if len(self) == 2 or pixels.nbytes * len(self) <= KEPT_BYTES:
            self._kept[index] = picture
        small = preview(pixels)
        exposure = Exposure.of(picture, self.names[index], self._suffixes[index], small)
        return _Facts(pixels.shape, exposure, picture.alpha is not None, picture.profile, small)

    def _placed(self, index: int) -> tuple[Array, Array | None]:
        picture = self._kept.get(index) or self._readers[index].read()
        pixels, alpha = convert(picture.pixels, self._whites[index], self.dtype, self.white), picture.alpha
        if picture.profile and self.profile and picture.profile != self.profile and self.colour == (pixels.ndim == 3):
            pixels = _in_profile(pixels, self.white, picture.profile, self.profile, self.names[index])
        if self.colour and pixels.ndim == 2:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        if alpha is not None:
            alpha = convert(alpha, opaque(alpha.dtype), self.dtype, opaque(self.dtype))
        if (motion := self._motions[index]) is not None and self._backdrop is not None:
            pixels = warp(pixels, motion, self._backdrop)
            alpha = None if alpha is None else warp(alpha, motion, np.zeros_like(alpha))
        return pixels, alpha


def _in_profile(pixels: Array, white: float, old: bytes, new: bytes, name: str) -> Array:
    """The same colours in another ICC profile."""
    import imagecodecs

    space = "rgb" if pixels.ndim == 3 else "gray"
    unit = convert(pixels, white, np.dtype(np.float32), 1.0)
    try:
        unit = imagecodecs.cms_transform(unit, old, new, colorspace=space, outcolorspace=space, intent=RELATIVE)
    except (imagecodecs.CmsError, ValueError) as error:
        raise InputError(f"the colour profile of {name} differs from the first, and cannot be converted") from error
    return convert(unit, 1.0, pixels.dtype, white)
