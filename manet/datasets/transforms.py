"""Which frames of a tube a model sees, and which part of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from manet.errors import ManetError
from manet.registry import TRANSFORMS

Render = Callable[[np.ndarray], np.ndarray]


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

    def __post_init__(self) -> None:
        if min(self.length, self.test_views) < 1:
            raise ManetError("dataset.frames: length and test_views must be at least 1.")

    def train(self, frames: int, rng: np.random.Generator) -> np.ndarray:
        """(1, length) positions, each anywhere in its part."""
        return self._within_parts(rng.random((1, self.length)), frames)

    def test(self, frames: int) -> np.ndarray:
        """(test_views, length) positions, evenly spaced in their parts."""
        shares = (np.arange(self.test_views) + 0.5) / self.test_views
        return self._within_parts(shares[:, None], frames)

    def _within_parts(self, shares: np.ndarray, frames: int) -> np.ndarray:
        return ((np.arange(self.length) + shares) * frames / self.length).astype(int)


@TRANSFORMS.register_module()
@dataclass(frozen=True)
class CropAndFlip:
    """One random crop and mirroring for a whole clip in training; the whole tube at test."""

    size: int = 224
    area: Sequence[float] = (0.5, 1.0)
    aspect: Sequence[float] = (3 / 4, 4 / 3)
    flip: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.area[0] <= self.area[1] <= 1:
            raise ManetError("dataset.crop.area must be a range within (0, 1].")

    def train(self, side: int, rng: np.random.Generator) -> Render:
        """A function from a (side, side, 3) frame to a (size, size, 3) one."""
        area = rng.uniform(self.area[0], self.area[1])
        # Only between these limits does a crop of that area fit.
        limits = np.clip(self.aspect, area, 1 / area)
        aspect = math.exp(rng.uniform(*np.log(limits)))
        width, height = (max(1, round(side * math.sqrt(area * a))) for a in (aspect, 1 / aspect))
        left, top = rng.integers(side - width + 1), rng.integers(side - height + 1)
        mirror = rng.random() < self.flip

        def render(image: np.ndarray) -> np.ndarray:
            frame = self.test(image[top : top + height, left : left + width])
            return cv2.flip(frame, 1) if mirror else frame

        return render

    def test(self, image: np.ndarray) -> np.ndarray:
        """The whole frame. A tube is square, so all spatial views are this one."""
        return cv2.resize(image, (self.size, self.size), interpolation=cv2.INTER_LINEAR)
