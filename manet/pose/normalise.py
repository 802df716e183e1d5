"""Taking the camera out of a pose: its distance, and where in the frame the person is."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from manet.pose.skeleton import NECK, indexes

TORSO = 240
HIPS = indexes(["right_hip", "left_hip"])
# The shoulders' width and the upper arms, and the torso's length as a multiple of each.
STAND_INS = [
    (indexes(["right_shoulder", "left_shoulder"]), 1.4),
    (indexes(["right_shoulder", "right_elbow"]), 1.7),
    (indexes(["left_shoulder", "left_elbow"]), 1.7),
]


def torso_length(joints: np.ndarray) -> float:
    """(T, 18, 3) -> pixels from the neck to the middle of the hips.

    Without hips it follows from the shoulders, or in profile from the upper arms.
    """
    points, seen = joints[..., :2], joints[..., 2] > 0
    if not seen[:, NECK].any():  # Guessed places at least keep the numbers in range.
        seen = np.ones_like(seen)
    hips = seen[:, HIPS, None]
    usable = hips.any(axis=(1, 2)) & seen[:, NECK]
    if 2 * usable.sum() >= seen[:, NECK].sum():
        middle = (points[:, HIPS] * hips).sum(axis=1)[usable] / hips.sum(axis=1)[usable]
        return max(_length(points[usable, NECK] - middle), 1)
    lengths = [
        ratio * _length((points[:, a] - points[:, b])[seen[:, a] & seen[:, b]])
        for (a, b), ratio in STAND_INS
    ]
    return max(*lengths, 1)


def normalise(joints: np.ndarray, adjacent: int | None = 5) -> np.ndarray:
    """(T, 18, 3) -> with a torso of 240, around the neck's mean over `adjacent` frames, or all."""
    neck = joints[:, NECK, :2]
    centre = uniform_filter1d(neck, adjacent, axis=0, mode="nearest") if adjacent else neck.mean(0)
    points = (joints[..., :2] - centre[..., None, :]) * (TORSO / torso_length(joints))
    return np.concatenate([points, joints[..., 2:]], axis=-1)


def _length(vectors: np.ndarray) -> float:
    """The upper quartile: a limb that points at the camera looks shorter, but none longer."""
    lengths = np.sort(np.hypot(*vectors.T))
    return float(lengths[len(lengths) * 3 // 4]) if len(lengths) else 0.0
