"""How well two sequences of classes agree: step by step, and bout by bout."""

import math
from bisect import bisect_left

import numpy as np

from manet.coding.grid import runs
from manet.evaluation.bootstrap import Estimate, weighted_mean, weighted_sums

OVERLAP = 0.5  # The intersection over union at which a bout is found.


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
