"""Dong et al.'s multi-focus fusion (their Section 4.3)."""

from functools import partial

import numpy as np

from fusion.chroma import blended_chroma, coloured, lumas
from fusion.method import Array, Fused, Job
from fusion.networks.pcnn import Neuron, first_winners
from fusion.options import MpcnnOptions
from fusion.rules import leader, measured, take
from fusion.stimuli import TENT, orientation, sml
from fusion.transforms.l0 import l0_layers


def fuse(job: Job) -> Fused:
    """L0 layers; the PCNN picks each detail, with β from the orientation measure, and SML picks the base.

    The decision returned is the base's, which also sets the colour.
    """
    options = job.options or MpcnnOptions()
    images = lumas(job)
    measure = job.stimulus or partial(orientation, radius=options.radius, angles=options.angles)
    beta = job.beta(measured(images, measure))
    neuron = Neuron(options.v_link, options.v_theta, options.alpha_theta)
    threshold = 0.0 if options.start == "zero" else options.v_theta
    decision = np.zeros(images.shape[1:], np.min_scalar_type(len(images)))

    def detail(layers: Array) -> Array:
        return take(layers, first_winners(np.abs(layers), beta, neuron, options.steps, threshold))

    def base(layers: Array) -> Array:
        decision[:] = leader(measured(layers, partial(sml, window=TENT)))[0]
        return take(layers, decision)

    images *= options.scale / 255
    fused = l0_layers(images, detail, base, options.levels, options.smoothing, job.threads) * (255 / options.scale)
    return Fused(coloured(fused, job, blended_chroma(job, decision)), decision)
