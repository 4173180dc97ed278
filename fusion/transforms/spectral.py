"""Undecimated filter banks, applied through the FFT. Their responses sum to 1, so the bands sum to the image."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
from scipy import fft

from fusion.method import Array
from fusion.rules import Rule
from fusion.threads import each

Response = Array | tuple[Array, Array]
"""A pair of responses makes a complex band: its real part and its imaginary part."""

Responses = Callable[[Array, Array], Iterable[Response]]
"""Frequencies (ω_y as a column, ω_x ≥ 0 as a row) in, each band's response out."""

MAX_BANDS_AT_ONCE = 8
MARGIN = 16
"""Mirrored pixels round the image, which keep opposite borders from mixing."""


def filter_bank(images: Array, responses: Responses, detail: Rule, base: Rule, threads: int = 1) -> Array:
    """Merge the first band by `base` and the rest by `detail`, and add them up. Each thread holds one band."""
    _, height, width = images.shape
    size = [fft.next_fast_len(side + 2 * MARGIN, real=True) for side in (height, width)]
    margins = (MARGIN, size[0] - height - MARGIN), (MARGIN, size[1] - width - MARGIN)
    spectra = [fft.rfft2(np.pad(image, margins, "symmetric")) for image in images]

    def band(response: Response) -> Array:
        if isinstance(response, tuple):
            return band(response[0]) + 1j * band(response[1])
        filtered = np.empty_like(images)
        for spectrum, out in zip(spectra, filtered, strict=True):
            rows = fft.ifft(spectrum * response, axis=0, overwrite_x=True)[MARGIN : MARGIN + height]
            out[:] = fft.irfft(rows, size[1])[:, MARGIN : MARGIN + width]
        return filtered

    y, x = (np.asarray(2 * np.pi * f, np.float32) for f in (fft.fftfreq(size[0]), fft.rfftfreq(size[1])))
    waiting = iter(responses(y[:, None], x[None, :]))
    fused = np.array(base(band(next(waiting))))
    while batch := list(islice(waiting, min(threads, MAX_BANDS_AT_ONCE))):
        for merged in each(lambda response: detail(band(response)), batch, threads):
            fused += merged.real
    return fused


def halfband(x: Array) -> Array:
    """The maximally flat P(x) = (2 + 3x − x³)/4, which rises from 0 to 1 with P(x) + P(−x) = 1."""
    return (2 + x * (3 - x * x)) / 4


def lowpass(y: Array, x: Array, levels: int) -> Array:
    """What `levels` stages of the à trous pyramid let through; each stage halves the band."""
    down, across = np.ones_like(y), np.ones_like(x)
    for level in range(levels):
        down, across = down * halfband(np.cos(y * 2**level)), across * halfband(np.cos(x * 2**level))
    return down * across


def directional_pyramid(
    directions: tuple[int, ...], wedges: Callable[[Array, Array, int], Iterable[Array]]
) -> Responses:
    """The nonsubsampled pyramid, with each level cut into `wedges`; `directions` run from coarse to fine."""

    def responses(y: Array, x: Array) -> Iterator[Array]:
        yield lowpass(y, x, len(directions))
        for level, count in enumerate(reversed(directions)):
            ring = lowpass(y, x, level) - lowpass(y, x, level + 1)
            for wedge in wedges(y * 2**level, x * 2**level, count):
                yield ring * wedge

    return responses
