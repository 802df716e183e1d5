"""Labels over time: from scores to bouts, and how well bouts agree."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from manet.errors import ManetError
from manet.evaluation.bootstrap import Estimate, weighted_mean, weighted_sums

OVERLAP = 0.5  # The intersection over union at which a bout is found.


def runs(classes: np.ndarray) -> list[tuple[int, int, int]]:
    """First step, one past the last, and class of each stretch of one class."""
    edges = [0, *(np.flatnonzero(np.diff(classes)) + 1).tolist(), len(classes)]
    return [(a, b, int(classes[a])) for a, b in pairwise(edges)]


def decide(scores: np.ndarray, hidden: int) -> np.ndarray:
    """(N, classes) -> (N,) classes, with `hidden` for the rows of zeros of an unseen body part."""
    return np.where(scores.any(axis=1), scores.argmax(axis=1), hidden)


@dataclass(frozen=True)
class Bouts:
    """Scores are averaged over `smooth` seconds. A bout becomes background unless it lasts
    `shortest` seconds and its score reaches `peak` at some point.
    """

    smooth: float = 0.6
    shortest: float = 0.5
    peak: float = 0.7

    def __post_init__(self) -> None:
        if not (0 <= self.smooth <= 600 and self.shortest >= 0 and 0 <= self.peak <= 1):
            raise ManetError(
                "Bouts take a smooth of 0 to 600 s, a shortest from 0, and a peak of 0 to 1."
            )

    def settle(self, scores: np.ndarray, background: int, step: float) -> np.ndarray:
        """(N, classes) scores of one person's consecutive steps -> those that decide."""
        width = 2 * int(self.smooth / step / 2) + 1
        mean = uniform_filter1d(scores, width, axis=0, mode="nearest").clip(0)
        mean *= scores.any(axis=1, keepdims=True) / mean.sum(axis=1, keepdims=True).clip(1e-9)
        for first, stop, label in runs(decide(mean, background)):
            doubtful = (stop - first) * step < self.shortest or mean[
                first:stop, label
            ].max() < self.peak
            if doubtful and label != background:
                mean[first:stop] = np.arange(scores.shape[1]) == background
        return mean


def class_f1(
    given: np.ndarray, truth: np.ndarray, label: int, groups: np.ndarray, weights: np.ndarray
) -> Estimate:
    """F1 of one class over (N,) steps."""
    ours, theirs = given == label, truth == label
    both, either = (weighted_sums(v, groups, weights) for v in (ours & theirs, 1.0 * ours + theirs))
    return Estimate(200 * both / either, len(np.unique(groups[ours | theirs])))


def kappa(
    given: np.ndarray, truth: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> Estimate:
    """Cohen's κ over (N,) steps."""
    chance = sum(
        weighted_mean(given == label, groups, weights)
        * weighted_mean(truth == label, groups, weights)
        for label in np.unique(truth)
    )
    agreed = weighted_mean(given == truth, groups, weights)
    return Estimate(100 * (agreed - chance) / (1 - chance), len(np.unique(groups)), floor=-100)


def bout_metrics(
    stretches: list[tuple[np.ndarray, np.ndarray, float]],
    background: int,
    groups: np.ndarray,
    weights: np.ndarray,
) -> dict[str, Estimate]:
    """From each unbroken stretch's given classes, true classes and seconds, and its group."""
    counts = np.array(
        [(*_count(given, truth, background), s / 3600) for given, truth, s in stretches]
    )
    found, listed, false, hours = (weighted_sums(column, groups, weights) for column in counts.T)
    count = len(np.unique(groups))
    return {
        "segment_F1": Estimate(200 * found / listed.clip(1e-300), count),
        "false_bouts_per_hour": Estimate(false / hours, count, ceiling=math.inf),
    }


def _count(given: np.ndarray, truth: np.ndarray, background: int) -> tuple[int, int, int]:
    """Bouts found, bouts on both sides together, and bouts that touch none of their class."""
    ours, theirs = ([run for run in runs(side) if run[2] != background] for side in (given, truth))
    starts = [run[0] for run in theirs]
    found, false = set(), 0
    for a, b, label in ours:
        false += not (truth[a:b] == label).any()
        near = range(max(bisect_left(starts, a) - 1, 0), bisect_left(starts, b))
        for i in near:
            c, d, other = theirs[i]
            if other == label and min(b, d) - max(a, c) >= OVERLAP * (max(b, d) - min(a, c)):
                found.add(i)
                break
    return len(found), len(ours) + len(theirs), false
