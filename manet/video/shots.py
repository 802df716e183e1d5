"""Where a video changes: hard cuts, and the segments of kernel temporal segmentation."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import cv2
import numpy as np

LONGEST_CLIP = 299  # frames, as in BoLD and BoME
BLOCK = 1500  # Segmenting this many frames at a time keeps time linear and memory flat.


def signature(image: np.ndarray) -> np.ndarray:
    """(H, W, 3) -> (432,) from 0 to 1: the picture at 16 × 9."""
    skip = max(min(image.shape[:2]) // 90, 1)
    small = cv2.resize(
        np.ascontiguousarray(image[::skip, ::skip]), (16, 9), interpolation=cv2.INTER_AREA
    )
    return small.ravel().astype(np.float32) / 255


class CutFinder:
    """A cut changes much of the picture at once, and far more than the frames before it did."""

    def __init__(self) -> None:
        self.last: np.ndarray | None = None
        self.changes: deque[float] = deque(maxlen=3)

    def is_cut(self, image: np.ndarray) -> bool:
        before, self.last = self.last, signature(image)
        if before is None:
            return False
        # Somebody who steps in front of the camera leaves most of the picture as it was.
        change = float(np.quantile(np.abs(self.last - before), 0.6))
        usual = float(np.median(self.changes)) if self.changes else 0
        self.changes.append(change)
        return change > max(0.06, 4 * usual)


def segments(
    signatures: Iterable[np.ndarray], shortest: int, penalty: float = 20
) -> Iterator[tuple[int, int]]:
    """Each frame's signature -> the first frame of each clip and one past its last."""
    remaining, block, offset = iter(signatures), [], 0  # type: ignore[var-annotated]
    while block := block + list(islice(remaining, BLOCK - len(block))):
        costs = _costs(np.array(block, float), shortest)
        edges = _cheapest_edges(costs, penalty)
        clips = [clip for a, b in pairwise(edges) for clip in _bounded(costs, a, b, shortest)]
        # A full block's last clip may go on, so the next block starts with it.
        clips = clips[:-1] if len(block) == BLOCK else clips
        yield from ((offset + first, offset + stop) for first, stop in clips)
        block, offset = block[clips[-1][1] :], offset + clips[-1][1]


def _costs(pictures: np.ndarray, shortest: int) -> np.ndarray:
    """(N, D) -> (N + 1, N + 1): at [a, b], how far frames a to b - 1 scatter about their mean."""
    sums = np.vstack(
        [np.zeros(pictures.shape[1]), (pictures - pictures.mean(axis=0)).cumsum(axis=0)]
    )
    squares = np.append(0, np.square(pictures - pictures.mean(axis=0)).sum(axis=1).cumsum())
    products = sums @ sums.T
    summed = products.diagonal() + products.diagonal()[:, None] - 2 * products
    lengths = np.arange(len(sums)) - np.arange(len(sums))[:, None]
    scatter = squares - squares[:, None] - summed / lengths.clip(1)
    return np.where(lengths >= min(shortest, len(pictures)), scatter, np.inf)


def _cheapest_edges(costs: np.ndarray, penalty: float) -> list[int]:
    """The segments with the least scatter, when each one costs `penalty` more."""
    best, previous = np.zeros(len(costs)), np.zeros(len(costs), int)
    for stop in range(1, len(costs)):
        totals = best[:stop] + costs[:stop, stop] + penalty
        best[stop], previous[stop] = totals.min(), totals.argmin()
    edges = [len(costs) - 1]
    while edges[0]:
        edges.insert(0, int(previous[edges[0]]))
    return edges


def _bounded(costs: np.ndarray, first: int, stop: int, shortest: int) -> Iterator[tuple[int, int]]:
    while stop - first > LONGEST_CLIP:
        # The best place to cut, within the part that leaves no sliver and fits the limit.
        low = first + max(LONGEST_CLIP // 3 - shortest, 0)
        high = min(first + LONGEST_CLIP + shortest, stop)
        yield first, (first := int(np.argmin(costs[low] + costs[:, high])))
    yield first, stop
