"""Multi-label accuracy, precision, recall and F1, each averaged over samples."""

import numpy as np

from manet.evaluation.bootstrap import Estimate, weighted_mean


def set_metrics(
    given: np.ndarray, truth: np.ndarray, background: int, groups: np.ndarray, weights: np.ndarray
) -> dict[str, Estimate]:
    """(N, classes) N-hot vectors. On both sides, background means that no other class is there."""
    given, truth = (_with_background(side, background) for side in (given, truth))
    both, ours, theirs = ((side).sum(axis=1) for side in (given & truth, given, truth))
    shares = {
        "accuracy": both / (ours + theirs - both),
        "precision": both / ours,
        "recall": both / theirs,
        "F1": 2 * both / (ours + theirs),
    }
    count = len(np.unique(groups))
    return {k: Estimate(100 * weighted_mean(v, groups, weights), count) for k, v in shares.items()}


def _with_background(hot: np.ndarray, background: int) -> np.ndarray:
    others = np.delete(hot, background, axis=1)
    return np.column_stack([others, ~others.any(axis=1)])
