"""Multi-focus fusion in which β decides."""

import cv2
import numpy as np

from fusion.filters import enlarge
from fusion.focus.blend import blend, weights
from fusion.focus.grid import cell_size
from fusion.focus.network import decide, votes_from
from fusion.focus.sharpness import measure
from fusion.method import Fused, FusionError, Job
from fusion.options import FocusOptions


def fuse(job: Job) -> Fused:
    """Shares of sharpness go to the link; its β drives the network; the winners are blended.

    The decision has the image's height and width. If β favours no source anywhere, the sources are averaged.
    """
    if len(job.sources) < 2:
        raise FusionError("focus needs at least two sources")
    options = job.options or FocusOptions()
    height, width = job.sources[0].shape[:2]
    cell = cell_size((height, width), len(job.sources), options.neurons)
    sharpness = measure(job, cell)
    beta = job.beta(sharpness.shares)

    if (votes := votes_from(beta)) is None:
        winner = np.zeros(beta.shape[1:], np.uint8)
        narrow = wide = np.full_like(beta, 1 / len(beta))
    else:
        winner = decide(beta, votes, sharpness, options, job.threads)
        narrow, wide = weights(winner, votes, sharpness.lumas, options.seam, job.threads)
    del sharpness, beta, votes
    decision = enlarge(winner, cell, cv2.INTER_NEAREST_EXACT)[:height, :width]
    return Fused(blend(job, narrow, wide, cell), decision)
