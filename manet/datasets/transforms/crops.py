"""Which part of a person's box a model sees, as pixels or as joints."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from manet.errors import ManetError
from manet.pose.skeleton import mirrored
from manet.pose.track import seen_points
from manet.registry import TRANSFORMS

Render = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class RandomCrop:
    """In training, one random crop and mirroring for a whole clip."""

    area: Sequence[float] = (0.5, 1.0)
    aspect: Sequence[float] = (3 / 4, 4 / 3)
    flip: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.area[0] <= self.area[1] <= 1:
            raise ManetError("dataset.crop.area must be a range within (0, 1].")

    def draw(self, side: int, rng: np.random.Generator) -> tuple[int, int, int, int, bool]:
        """Left, top, width and height within a square, and whether to mirror."""
        area = rng.uniform(self.area[0], self.area[1])
        # Only between these limits does a crop of that area fit.
        limits = np.clip(self.aspect, area, 1 / area)
        aspect = math.exp(rng.uniform(*np.log(limits)))
        width, height = (max(1, round(side * math.sqrt(area * a))) for a in (aspect, 1 / aspect))
        left, top = (int(rng.integers(side - length + 1)) for length in (width, height))
        return left, top, width, height, rng.random() < self.flip


@TRANSFORMS.register_module()
@dataclass(frozen=True)
class CropAndFlip(RandomCrop):
    """Frames of `size` pixels. At test they show the whole tube, in `test_size` if it is given."""

    size: int = 224
    test_size: int | None = None

    def train(self, side: int, rng: np.random.Generator) -> Render:
        """A function from a (side, side, 3) frame to a (size, size, 3) one."""
        left, top, width, height, mirror = self.draw(side, rng)

        def render(image: np.ndarray) -> np.ndarray:
            frame = cv2.resize(image[top : top + height, left : left + width], (self.size,) * 2)
            return cv2.flip(frame, 1, frame) if mirror else frame

        return render

    def test(self, image: np.ndarray) -> np.ndarray:
        """The whole frame. A tube is square, so all spatial views are this one."""
        return cv2.resize(image, (self.test_size or self.size,) * 2)


@TRANSFORMS.register_module()
@dataclass(frozen=True)
class JointCrop(RandomCrop):
    """(V, T, 18, 3) joints in pixels -> in fractions of a square that holds each whole view.

    The square stands still, so it shows where the person goes. With `test_mirror`, the mirrored
    views follow the plain ones.
    """

    margin: float = 1.25
    test_mirror: bool = True

    def train(self, joints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        steps = 256
        *box, mirror = self.draw(steps, rng)
        corner, size = np.reshape(box, (2, 2)) / steps
        joints = self._fit(joints)
        joints[..., :2] = (joints[..., :2] - corner) / size
        return _mirrored(joints) if mirror else joints

    def test(self, joints: np.ndarray) -> np.ndarray:
        joints = self._fit(joints)
        return np.concatenate([joints, _mirrored(joints)]) if self.test_mirror else joints

    def _fit(self, joints: np.ndarray) -> np.ndarray:
        points = seen_points(joints)
        low, high = (f(points, axis=(1, 2), keepdims=True) for f in (np.nanmin, np.nanmax))
        side = np.maximum((high - low).max(axis=-1, keepdims=True), 1) * self.margin
        fractions = (joints[..., :2] - (low + high) / 2) / side + 0.5
        return np.concatenate([fractions, joints[..., 2:]], axis=-1)


def _mirrored(joints: np.ndarray) -> np.ndarray:
    return mirrored(joints) + np.array((1, 0, 0))
