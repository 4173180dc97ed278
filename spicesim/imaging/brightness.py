"""One scale for sources of different depths.

Two values are kept apart. *White* is full brightness. It comes from the headers, and sets how bright the result
is. The *span* is the part of that range which the data use. Methods measure against it, so that their thresholds
suit 12-bit data in a 16-bit file, but it never changes the result's brightness.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from fusion.method import Array
from spicesim.imaging.picture import TOPS, Picture, least_top

SAME_SCENE = 0.8
"""The least correlation of two thumbnails of one scene."""

SAME_BRIGHTNESS = 1.25
"""The largest ratio of two means that agree. Neighbouring depths differ by a factor of 4."""


@dataclass(frozen=True)
class Exposure:
    """What one frame says of its brightness.

    Its `white` is `guessed` if only the values gave it. It is not `certain` for a plain 16-bit file either, which
    may hold fewer bits.
    """

    name: str
    suffix: str
    dtype: np.dtype[Any]
    white: float
    guessed: bool
    certain: bool
    peak: float
    mean: float
    thumbnail: Array

    @classmethod
    def of(cls, picture: Picture, name: str, suffix: str, preview: Array) -> "Exposure":
        pixels, guessed = picture.pixels, picture.white_is_guessed
        peak, mean = float(pixels.max()), float(pixels[::16, ::16].mean(dtype=float))
        certain = picture.stated_white is not None or pixels.dtype == np.uint8
        # An 8-bit picture that was widened to 16 bits holds only multiples of 257.
        certain |= not guessed and peak > 0 and peak % 257 == 0 and not (pixels % 257).any()
        thumbnail = cv2.resize(preview, (16, 16), interpolation=cv2.INTER_AREA).ravel().astype(float)
        return cls(name, suffix, pixels.dtype, picture.white, guessed, certain, peak, mean, thumbnail)

    @property
    def origin(self) -> tuple[str, np.dtype[Any]]:
        """Files of one format and type are taken to come from one camera."""
        return self.suffix, self.dtype

    def shows_scene_of(self, other: "Exposure") -> bool:
        a, b = (frame.thumbnail - frame.thumbnail.mean() for frame in (self, other))
        return bool(a @ b > SAME_SCENE * np.linalg.norm(a) * np.linalg.norm(b))


@dataclass(frozen=True)
class Scale:
    """`whites` holds each frame's own; `white` and `span` are on the scale of the result."""

    whites: list[float]
    white: float
    span: float
    notes: list[str]


def common_scale(frames: Sequence[Exposure], dtype: np.dtype[Any], given: float | None) -> Scale:
    """`dtype` is the deepest of the frames', and `given` the user's white for the frames that have it."""
    # A blurred frame may never reach the sharp one's peak, so guesses for one dtype are shared.
    whites = [
        max(other.white for other in frames if other.guessed and other.dtype == frame.dtype)
        if frame.guessed
        else frame.white
        for frame in frames
    ]
    surest = max(range(len(frames)), key=lambda k: (frames[k].certain, whites[k] == 1, frames[k].peak))
    brightness = frames[surest].mean / whites[surest]
    notes, dark = [], []
    for k, frame in enumerate(frames):
        if given is not None and frame.dtype == dtype:
            whites[k] = given
        elif found := _agreeing_white(frame, frames[surest], brightness):
            if found != whites[k] and not frame.guessed:
                notes.append(
                    f"{frame.name} is read with white at {found:g}, at which it is as bright as {frames[surest].name}"
                )
            whites[k] = found
        elif not (frame.certain or frame.guessed):
            dark.append(frame)

    white = max(own for own, frame in zip(whites, frames, strict=True) if frame.dtype == dtype)
    span = white
    if given is None and dtype == np.uint16 and not any(frame.certain for frame in frames):
        span = min(white, least_top(max(frame.peak * white / own for own, frame in zip(whites, frames, strict=True))))
    for origin in dict.fromkeys(frame.origin for frame in dark):
        alike = [frame for frame in dark if frame.origin == origin]
        if 0 < (peak := max(frame.peak for frame in alike)) <= TOPS[3]:
            names = "the images reach" if len(alike) == len(frames) else f"{alike[0].name} and its like reach"
            top = int(least_top(peak))
            notes.append(
                f"{names} only {peak:g} of 65535, and count as that dark; "
                f"if they hold {top.bit_length()}-bit data, give --white {top} (white= in Python)"
            )
    return Scale(whites, white, span, notes)


def _agreeing_white(frame: Exposure, surest: Exposure, brightness: float) -> float | None:
    """The depth at which `frame` is as bright as `surest`, if there is evidence that it should be.

    Only a picture of the same scene from elsewhere overrules a 16-bit header. Files of one format and type
    differ in exposure, not in depth.
    """
    if frame.certain or frame is surest or brightness <= 0:
        return None
    if not frame.guessed and (frame.origin == surest.origin or not frame.shows_scene_of(surest)):
        return None
    tops = [top for top in (1, *TOPS) if top >= (frame.white if frame.guessed else frame.peak)]
    agreeing = (top for top in tops if 1 / SAME_BRIGHTNESS < frame.mean / top / brightness < SAME_BRIGHTNESS)
    return next(map(float, agreeing), None)
