"""Which frames of a sample a model sees."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from manet.errors import ManetError
from manet.registry import TRANSFORMS


def distinct_windows(
    sampler: Any, frames: int, rng: np.random.Generator | None
) -> tuple[np.ndarray, np.ndarray]:
    """(V, T) positions, and (V,) how often the sampler asks for each. `rng` is None at test."""
    windows = sampler.train(frames, rng) if rng else sampler.test(frames)
    counts = sorted(Counter(map(tuple, windows.tolist())).items())  # np.unique is 50 times slower.
    return np.array([window for window, _ in counts]), np.array([count for _, count in counts])


@TRANSFORMS.register_module()
@dataclass(frozen=True)
class StridedFrames:
    """A window of `length` frames, `stride` apart, which loops when the range is too short."""

    length: int = 48
    stride: int = 2
    test_views: int = 4

    def __post_init__(self) -> None:
        if min(self.length, self.stride, self.test_views) < 1:
            raise ManetError("dataset.frames: length, stride and test_views must be at least 1.")

    def train(self, frames: int, rng: np.random.Generator) -> np.ndarray:
        """(1, length) positions, from a random start."""
        return self._windows(rng.integers(self._slack(frames) + 1, size=1), frames)

    def test(self, frames: int) -> np.ndarray:
        """(test_views, length) positions, spread evenly. On a short range they coincide."""
        slack = self._slack(frames)
        starts = (
            np.linspace(0, slack, self.test_views).round() if self.test_views > 1 else [slack // 2]
        )
        return self._windows(np.array(starts, int), frames)

    def _slack(self, frames: int) -> int:
        return max(frames - 1 - (self.length - 1) * self.stride, 0)

    def _windows(self, starts: np.ndarray, frames: int) -> np.ndarray:
        return (starts[:, None] + np.arange(self.length) * self.stride) % frames


@TRANSFORMS.register_module()
@dataclass(frozen=True)
class SpreadFrames:
    """One frame from each of `length` equal parts of the range, however long that is."""

    length: int = 8
    test_views: int = 1
    test_length: int | None = None  # for a model that takes any number of frames

    def __post_init__(self) -> None:
        if min(self.length, self.test_views, self.test_length or 1) < 1:
            raise ManetError("dataset.frames: lengths and test_views must be at least 1.")

    def train(self, frames: int, rng: np.random.Generator) -> np.ndarray:
        """(1, length) positions, each anywhere in its part."""
        return _within_parts(rng.random((1, self.length)), self.length, frames)

    def test(self, frames: int) -> np.ndarray:
        """(test_views, test_length) positions, evenly spaced in their parts."""
        shares = (np.arange(self.test_views) + 0.5) / self.test_views
        return _within_parts(shares[:, None], self.test_length or self.length, frames)


def _within_parts(shares: np.ndarray, parts: int, frames: int) -> np.ndarray:
    return ((np.arange(parts) + shares) * frames / parts).astype(int)
