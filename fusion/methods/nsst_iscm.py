"""Liu et al.'s medical fusion: shearlet bands, chosen by the improved spiking cortical model."""

import numpy as np

from fusion.chroma import coloured, lumas
from fusion.method import Array, Fused, Job
from fusion.networks.scm import PLAIN_WEIGHT, firing_counts
from fusion.options import NsstIscmOptions
from fusion.rules import Rule, best, largest, maximum, mean, measured, normalised
from fusion.stimuli import shares, sml
from fusion.transforms.shearlet import nsst


def iscm_rule(options: NsstIscmOptions, weights: Array | None = None, measure: Rule = sml) -> Rule:
    """Eq. 11 and 12: the source that fires most, then the one with the larger stimulus.

    `weights` holds W for each source. Without it, W is the stimulus (Eq. 7).
    """
    constants = options.model_dump(include={"steps", "f", "g", "h"})

    def rule(bands: Array) -> Array:
        stimuli = normalised(measured(bands, measure))
        linking = stimuli if weights is None else weights
        counts = [firing_counts(s, w, **constants) for s, w in zip(stimuli, linking, strict=True)]
        return best(bands, np.stack(counts), stimuli)

    return rule


def fuse(job: Job) -> Fused:
    options = job.options or NsstIscmOptions()
    images, measure = lumas(job), job.stimulus or sml
    weights = None
    if options.linking == "crossbar":
        weights = job.beta(shares(measured(images, measure)))
    elif options.linking == "constant":
        weights = np.full(len(images), PLAIN_WEIGHT)
    detail = largest(measure) if options.linking == "no-network" else iscm_rule(options, weights, measure)
    base = {"maximum": maximum, "mean": mean, "paper": detail}[options.low_band]
    return Fused(coloured(nsst(images, detail, base, options.directions, job.threads), job))
