"""Where a video changes: hard cuts, and the segments of kernel temporal segmentation."""

from collections import deque
from itertools import pairwise

import cv2
import numpy as np

LONGEST_CLIP = 299  # frames, as in BoLD and BoME
BLOCK = 3000  # Segmenting this many frames at a time keeps the time linear.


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


def segments(signatures: np.ndarray, shortest: int, penalty: float = 20) -> list[tuple[int, int]]:
    """(frames, 432) -> the first frame of each clip and one past its last."""
    from ruptures import KernelCPD

    def split(first: int, stop: int, **how: float) -> list[int]:
        if stop - first < 2 * shortest:
            return [stop]
        finder = KernelCPD("linear", min_size=shortest).fit(signatures[first:stop].astype(float))
        return [first + end for end in finder.predict(**how)]

    def bounded(first: int, stop: int) -> list[tuple[int, int]]:
        if stop - first <= LONGEST_CLIP:
            return [(first, stop)]
        # The best place to cut, within the part that leaves no sliver and fits the limit.
        low = first + max(min(LONGEST_CLIP, stop - first) // 3 - shortest, 0)
        middle = split(low, min(first + LONGEST_CLIP + shortest, stop), n_bkps=1)[0]
        return [(first, middle), *bounded(middle, stop)]

    edges = [0]
    while edges[-1] < len(signatures):
        stop = min(edges[-1] + BLOCK, len(signatures))
        ends = split(edges[-1], stop, pen=penalty)
        # A block's last segment may go on, so the next block starts with it.
        edges += ends[:-1] if stop < len(signatures) and len(ends) > 1 else ends
    return [clip for first, stop in pairwise(edges) for clip in bounded(first, stop)]
