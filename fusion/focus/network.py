"""The pulse-coupled network that picks a source for each neuron. Only β tells it which source is sharp.

It is Dong et al.'s Eq. 17 with one link for each channel: U_k = F_k·(1 + β_k·L_k), where L_k weighs the
neighbours that have fired for source k. A neuron fires once, and goes on signalling its winner.
"""

import cv2
import numpy as np

from fusion.filters import gaussian, shrink
from fusion.focus.energy import squared_slope
from fusion.focus.sharpness import Sharpness, by_trust
from fusion.method import Array
from fusion.options import FocusOptions
from fusion.rules import leader, take
from fusion.threads import each

FEEDING, VETO_WINDOW, WIDE_WINDOW = 0.8, 6.0, 20.0
"""σ of three windows, in neurons."""
WIDE_WEIGHT = 0.5
SURE, VETO = 0.1, 0.25
"""The lead in votes that lets a neuron fire by itself, and that lets it refuse its neighbour's winner."""
TIE = 0.15
"""A source that is within this of the leader's votes is as sharp."""
FIRST_THRESHOLD, LAST_THRESHOLD = 2.5, 1.05
_LINKS = [
    (down, across, 0.707 if down and across else 1.0) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across
]


def votes_from(beta: Array) -> Array | None:
    """β on a scale of 0 to 1, whatever the readout's gain and offset; None if it favours no source anywhere."""
    if (beta == beta[0]).all():
        return None
    # The range is that of small blocks, so that noise and stuck cells do not stretch it.
    blocks = np.stack([shrink(plane, 3) for plane in beta])
    low, high = float(np.quantile(blocks.min(axis=0), 0.02)), float(np.quantile(blocks.max(axis=0), 0.98))
    if high <= low:
        low, high = float(beta.min()), float(beta.max())
    votes = (beta - low) / (high - low)
    return np.clip(votes, 0, 1, out=votes)


def decide(beta: Array, votes: Array, scene: Sharpness, options: FocusOptions, threads: int) -> Array:
    """The winning source of each neuron. All three arrays are float32, (sources, rows, columns)."""
    support = _support(votes, scene.lumas.mean(axis=0), options.window, threads)
    winner, fired = _seeds(support, votes, scene.trust, options.evidence, threads)
    del support
    if not fired.any():
        return winner
    winner = spread(np.where(fired, winner, len(beta)), _blurred(votes, FEEDING, threads), beta, options.steps)
    return _settle(winner, votes, threads)


def _blurred(values: Array, sigma: float, threads: int) -> Array:
    return np.stack(each(lambda plane: gaussian(plane, sigma), values, threads))


def _support(votes: Array, scene: Array, window: float, threads: int) -> Array:
    """The mean vote in a near and a wide window. Votes cast on an edge count for more, whoever they favour."""
    weight = np.sqrt(np.sqrt(squared_slope(scene) + 10))
    near = 1 / (1 + WIDE_WEIGHT) / gaussian(weight, window)
    wide = WIDE_WEIGHT / (1 + WIDE_WEIGHT) / gaussian(weight, WIDE_WINDOW)

    def mean(plane: Array) -> Array:
        weighted = plane * weight
        return gaussian(weighted, window) * near + gaussian(weighted, WIDE_WINDOW) * wide

    return np.stack(each(mean, votes, threads))


def _seeds(support: Array, votes: Array, trust: Array, evidence: float, threads: int) -> tuple[Array, Array]:
    """The leaders, and which neurons fire first: the connected regions whose Σ(lead in votes)² is enough.

    Evidence rather than area keeps a small object that is plainly sharp, and drops a large patch of noise.
    Sources that are equally sharp must not cancel each other. So on real detail the lead is over the weakest
    source, not the mean of the others; and a source's region takes in the neurons where it ties with the leader.
    """
    count = len(votes)

    def lead(own: Array, values: Array) -> Array:
        over_mean = np.maximum(own * count - values.sum(axis=0), 0) / (count - 1)
        return over_mean if count == 2 else by_trust(trust, over_mean, own - values.min(axis=0))

    winner, best = leader(support)
    sure, tied = lead(best, support) > SURE, support >= best - TIE
    if count > 2:  # A wide window breaks ties, which noise would break into specks.
        winner = leader(_blurred(support, WIDE_WINDOW, threads) + tied)[0]
    proof = np.square(lead(take(votes, winner), votes) * trust)

    def ignite(k: int) -> Array:
        members, fired = sure & tied[k], np.zeros_like(sure)
        regions = cv2.connectedComponents(members.view(np.uint8), connectivity=4)[1][members]
        fired[members] = (np.bincount(regions, proof[members]) >= evidence)[regions]
        return fired & (winner == k)

    return winner, np.any(each(ignite, range(count), threads), axis=0)


def spread(winner: Array, feeding: Array, beta: Array, steps: int) -> Array:
    """Run the network as θ decays. `winner` holds the number of sources where a neuron has not yet fired.

    θ stays over 1, the largest F, so only neurons beside one that has fired need to be stepped. Pulses
    thus run through a source's own detail first, and meet where that detail ends.
    """
    count, _, columns = feeding.shape
    framed = np.pad(winner, 1, constant_values=count)
    winner, flat = framed[1:-1, 1:-1], framed.ravel()
    feeding, beta = feeding.reshape(count, -1), beta.reshape(count, -1)
    for threshold in np.geomspace(FIRST_THRESHOLD, LAST_THRESHOLD, steps).tolist():
        fired = (winner < count).view(np.uint8)
        front = np.flatnonzero(cv2.dilate(fired, np.ones((3, 3), np.uint8)) > fired)
        place = front + 2 * (front // columns) + columns + 3
        linking, neuron = np.zeros((count + 1) * front.size, np.float32), np.arange(front.size)
        for down, across, weight in _LINKS:
            linking[flat[place + (down * (columns + 2) + across)].astype(np.intp) * front.size + neuron] += weight
        gain = 1 + np.maximum(beta.take(front, axis=1), 0) * linking.reshape(count + 1, front.size)[:count]
        channel, activity = leader(feeding.take(front, axis=1) * gain)
        flat[place] = np.where(activity > threshold, channel, count)
    return winner


def _settle(winner: Array, votes: Array, threads: int) -> Array:
    """A neuron that never fired follows the nearest that did, unless the votes around it plainly object."""
    silent = winner == len(votes)
    if not silent.any():
        return winner
    _, nearest = cv2.distanceTransformWithLabels(silent.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    followed = winner[~silent].take(nearest - 1)
    around = _blurred(votes, VETO_WINDOW, threads)
    own, best = leader(around)
    return np.where(silent & (best - take(around, followed) > VETO), own, followed)
