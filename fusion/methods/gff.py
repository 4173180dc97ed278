"""Li, Kang and Hu's fusion with guided filtering (GFF), with their constants."""

from functools import partial

import cv2
import numpy as np

from fusion.chroma import lumas
from fusion.colour import levels, to_dtype
from fusion.filters import guided_filter
from fusion.method import Array, Fused, Job
from fusion.rules import leader, measured

_BASE_FILTER, _DETAIL_FILTER = (45, 0.3), (7, 1e-6)


def fuse(job: Job) -> Fused:
    """The most salient source wins each pixel; guided filters turn that into weights for base and detail."""
    guides = lumas(job) / 255
    saliency = measured(guides, lambda image: cv2.GaussianBlur(np.abs(cv2.Laplacian(image, -1)), (11, 11), 5))
    decision, _ = leader(saliency)

    def weights(radius: int, epsilon: float) -> Array:
        mean = partial(cv2.blur, ksize=(2 * radius + 1, 2 * radius + 1))
        won = [
            guided_filter(guide, mean, epsilon)((decision == k).astype(np.float32)) for k, guide in enumerate(guides)
        ]
        clipped = np.clip(won, 1e-12, 1)
        return (clipped / clipped.sum(axis=0)).reshape(*clipped.shape, *[1] * (fused.ndim - 2))

    fused = np.zeros(job.sources[0].shape, np.float32)
    for source, coarse, fine in zip(job.sources, weights(*_BASE_FILTER), weights(*_DETAIL_FILTER), strict=True):
        image = levels(source, job.white)
        base = cv2.blur(image, (31, 31))
        fused += coarse * base + fine * (image - base)
    return Fused(to_dtype(fused, source.dtype, job.white), decision)
