"""The same movement, by another body, at another pace, before another camera."""

from dataclasses import dataclass

import numpy as np

from manet.pose.normalise import TORSO
from manet.pose.skeleton import NECK, PARENTS, mirrored

# [j, k] is 1 if the bone that ends at joint k lies between the neck and joint j.
_STEP = np.eye(len(PARENTS))[PARENTS] * (np.arange(len(PARENTS)) != NECK)[:, None]
CHAINS = np.linalg.inv(np.eye(len(PARENTS)) - _STEP)


@dataclass(frozen=True)
class JointAugment:
    """Each setting is the most that a draw changes; at 0, nothing does."""

    flip: float = 0  # the chance of a mirror image
    trim: float = 0  # share of the time cut from each end
    tempo: float = 0  # log of the pace
    rotate: float = 0  # radians
    scale: float = 0  # log of the size
    stretch: float = 0  # log of the width, as when the person turns
    shear: float = 0  # slope of the horizontal, as under a raised camera
    limbs: float = 0  # log of each bone's length
    offset: float = 0  # standard deviation of each joint's place, in torsos

    def times(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """(length,) shares of the span."""
        start, end = rng.uniform(0, self.trim, 2)
        pace = np.exp(rng.uniform(-self.tempo, self.tempo))
        return 0.5 + (np.linspace(start, 1 - end, length) - 0.5) * pace

    def pose(
        self, joints: np.ndarray, rng: np.random.Generator, may_flip: bool = True
    ) -> np.ndarray:
        """(T, 18, 3) normalised joints -> the same."""
        joints = mirrored(joints) if rng.random() < self.flip * may_flip else joints
        points = joints[..., :2]
        bones = points - points[:, PARENTS]
        longer = np.expm1(rng.uniform(-self.limbs, self.limbs, len(PARENTS)))
        points = points + (CHAINS * longer) @ bones
        points += rng.normal(0, self.offset * TORSO, points.shape[1:])

        limits = (self.rotate, self.scale, self.stretch, self.shear)
        angle, scale, stretch, shear = rng.uniform(-1, 1, 4) * limits
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        camera = np.exp(scale) * np.array([[np.exp(stretch), shear], [0, 1]]) @ turn
        return np.concatenate([points @ camera, joints[..., 2:]], axis=-1)
