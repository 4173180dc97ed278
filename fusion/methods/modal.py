"""Multimodal fusion in which β decides whose gradients the result follows.

Switching between the sources' values leaves a seam wherever they differ in brightness. Switching between
their gradients does not, so the image is solved for from a blend of gradients:

    minimise Σ|∇F − Σ_k w_k·∇I_k|² + Σ(F − max_k I_k)² / reach²,  with w_k = β_k² / Σβ²,
    subject to min_k I_k ≤ F ≤ min(Σ_k I_k, white).

The bounds keep black what is black in every source, and forbid a shadow darker than all of them.
"""

import cv2
import numpy as np

from fusion.chroma import blended_chroma, coloured, lumas
from fusion.method import Array, Fused, Job
from fusion.options import ModalOptions
from fusion.rules import leader, measured
from fusion.stimuli import shares
from fusion.transforms.poisson import solve_bounded


def edge_energy(image: Array) -> Array:
    """The squared Sobel gradient, in (grey levels a pixel)², lightly smoothed."""
    gx, gy = (cv2.Sobel(image, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    return cv2.GaussianBlur(gx * gx + gy * gy, (5, 5), 0.7)


def _downward_gradient(images: Array, weights: Array) -> Array:
    """The weighted mean of the sources' differences from row to row.

    Opposite edges of like strength, as in T1 against T2, would cancel. There the mean gives way to the
    gradient of the brightest source, wholly so once half of the edge is lost.
    """
    parts = (weights[:, 1:] + weights[:, :-1]) / 2 * np.diff(images, axis=1)
    blend, strength = parts.sum(axis=0), np.abs(parts).sum(axis=0)
    conflict = np.minimum(2 * (strength - np.abs(blend)) / (strength + np.float32(1e-9)), 1)
    return blend + conflict * (np.diff(images.max(axis=0), axis=0) - blend)


def fuse(job: Job) -> Fused:
    options = job.options or ModalOptions()
    images = lumas(job)
    beta = job.beta(shares(measured(images, job.stimulus or edge_energy)))
    # A readout's offset can make β negative; such a source gets no say, and if none has any, all are equal.
    weights = np.square(np.maximum(beta, np.float32(1e-12)))
    weights /= weights.sum(axis=0)

    brightest, screening = images.max(axis=0), options.reach**-2
    right = brightest * screening
    for values, w, out in ((images, weights, right), (images.mT, weights.mT, right.T)):
        gradient = _downward_gradient(values, w)
        out[1:] += gradient
        out[:-1] -= gradient
    chroma = blended_chroma(job)
    # Stopping short of white leaves room for half of a pseudo-colour's saturation.
    white = 255 if chroma is None else 255 - chroma.max(axis=0) / 2
    ceiling = np.maximum(np.minimum(images.sum(axis=0), white), brightest)
    fused = solve_bounded(right, screening, brightest, images.min(axis=0), ceiling)
    return Fused(coloured(fused, job, chroma), leader(weights)[0])
