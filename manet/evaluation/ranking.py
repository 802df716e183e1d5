"""AP and ROC AUC under many weightings of the groups at once.

scikit-learn would sort the scores again for each of the bootstrap's thousand weightings.
"""

import numpy as np
from scipy.sparse import csr_array

CELLS_PER_CHUNK = 2**18  # Few enough to stay in the CPU's cache.


def ap_and_auc(
    scores: np.ndarray, positive: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(N,) scores, truths and group numbers, and (G, B) weights -> (2, B) AP and AUC."""
    # Both curves turn only at the positives' scores. Bin 2k + 1 holds the rows that tie with
    # the k-th highest of those, and the even bins hold the rows in between.
    turns = np.unique(-scores[positive])
    bins = np.searchsorted(turns, -scores, "left") + np.searchsorted(turns, -scores, "right")
    shape = (2 * len(turns) + 1, len(weights))
    hits, misses = (
        csr_array((np.ones(rows.sum()), (bins[rows], groups[rows])), shape)
        for rows in (positive, ~positive)
    )
    hits = hits[1::2]
    chunks = min(1 + shape[0] * weights.shape[1] // CELLS_PER_CHUNK, weights.shape[1])
    parts = np.array_split(weights, chunks, axis=1)
    return np.hstack([_areas(hits @ part, misses @ part) for part in parts])


def _areas(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The weight of the positives at each turn, and of the negatives in each bin."""
    true, false = hits.cumsum(axis=0), misses.cumsum(axis=0)
    precision = true / (true + false[1::2])
    outranked = (false[1::2] - misses[1::2] / 2) / false[-1]
    return np.stack([(hits * precision).sum(0), (hits * (1 - outranked)).sum(0)]) / true[-1]
