"""Which frames of a tube a model sees, and which part of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from manet.errors import ManetError
from manet.registry import TRANSFORMS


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
class CropAndFlip:
    """One random crop and mirroring for a whole clip in training; the whole tube at test."""

    size: int = 224
    area: Sequence[float] = (0.5, 1.0)
    aspect: Sequence[float] = (3 / 4, 4 / 3)
    flip: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.area[0] <= self.area[1] <= 1:
            raise ManetError("dataset.crop.area must be a range within (0, 1].")

    def train(self, images: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """Square RGB frames -> (T, size, size, 3)."""
        side = len(images[0])
        area = rng.uniform(*self.area)
        # Only between these limits does a crop of that area fit.
        limits = np.clip(self.aspect, area, 1 / area)
        aspect = math.exp(rng.uniform(*np.log(limits)))
        width, height = (max(1, round(side * math.sqrt(area * a))) for a in (aspect, 1 / aspect))
        left, top = rng.integers(side - width + 1), rng.integers(side - height + 1)
        crops = [image[top : top + height, left : left + width] for image in images]
        return self._resize(crops, mirror=rng.random() < self.flip)

    def test(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Square RGB frames -> (T, size, size, 3). On a square, all spatial views are this one."""
        return self._resize(images, mirror=False)

    def _resize(self, images: Sequence[np.ndarray], mirror: bool) -> np.ndarray:
        clip = np.empty((len(images), self.size, self.size, 3), np.uint8)
        for image, frame in zip(images, clip, strict=True):
            cv2.resize(image, (self.size, self.size), dst=frame, interpolation=cv2.INTER_LINEAR)
            if mirror:
                cv2.flip(frame, 1, dst=frame)
        return clip
