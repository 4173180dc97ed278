"""Likeness of two images: PSNR and SSIM."""

from collections.abc import Sequence

import cv2
import numpy as np

from fusion.method import Array, FusionError
from fusion.metrics.grey import same_size

SSIM_WINDOW = 11


def psnr(truth: Array, image: Array, *, white: float | None = None) -> float:
    """10·log10(255² / mean squared error) of the luma, in dB; infinite for equal images."""
    return luma_psnr(*same_size([truth, image], white))


def luma_psnr(a: Array, b: Array) -> float:
    """`psnr` of two lumas, (h, w) from 0 to 255, which need not be rounded."""
    error = cv2.norm(a, b, cv2.NORM_L2SQR) / a.size
    return float(10 * np.log10(255**2 / error)) if error else np.inf


def ssim(truth: Array, image: Array, *, white: float | None = None) -> float:
    """Wang et al.'s mean SSIM of the luma: 11×11 Gaussian windows (σ = 1.5) that lie inside the image."""
    return luma_ssim(*same_size([truth, image], white))


def luma_ssim(a: Array, b: Array) -> float:
    """`ssim` of two lumas, (h, w) from 0 to 255, which need not be rounded."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    if min(a.shape) < SSIM_WINDOW:
        raise FusionError(f"SSIM needs images of at least {SSIM_WINDOW}×{SSIM_WINDOW} pixels")
    inside = slice(SSIM_WINDOW // 2, -(SSIM_WINDOW // 2))

    def mean(values: Array) -> Array:
        return cv2.GaussianBlur(values, (SSIM_WINDOW, SSIM_WINDOW), 1.5)[inside, inside]

    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    mean_a, mean_b = mean(a), mean(b)
    product, squares = mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    structure = (2 * (mean(a * b) - product) + c2) / (mean(a * a + b * b) - squares + c2)
    return float(np.mean((2 * product + c1) / (squares + c1) * structure))


def mssim(sources: Sequence[Array], fused: Array, *, white: float | None = None) -> float:
    """The mean over the sources of each one's SSIM with the fused image (Table 2 of Dong et al.)."""
    return float(np.mean([ssim(source, fused, white=white) for source in sources]))
