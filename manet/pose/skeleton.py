"""The one joint layout used inside manet: OpenPose's 18, and how others map to it."""

from collections.abc import Sequence

import numpy as np

JOINTS = (
    "nose", "neck",
    "right_shoulder", "right_elbow", "right_wrist",
    "left_shoulder", "left_elbow", "left_wrist",
    "right_hip", "right_knee", "right_ankle",
    "left_hip", "left_knee", "left_ankle",
    "right_eye", "left_eye", "right_ear", "left_ear",
)  # fmt: skip

# The joint that takes each one's place in a mirror.
OTHER_SIDE = [
    JOINTS.index(name.replace("left", "right") if "left" in name else name.replace("right", "left"))
    for name in JOINTS
]


def sides(*names: str) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for name in names for side in ("right", "left"))


COCO = (
    "nose", "left_eye", "right_eye", "left_ear", "right_ear",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle", "right_ankle",
)  # fmt: skip
PENN = ("nose", *sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle"))
JHMDB = ("neck", "nose", *sides("shoulder", "hip", "elbow", "knee", "wrist", "ankle"))
# Limb by limb, from upper left to lower right, as in NTU RGB+D.
NTU = ("nose", "neck", *JOINTS[5:8], *JOINTS[2:5], *JOINTS[11:14], *JOINTS[8:11])

# Eyes and ears are in no part, since many data sets lack them.
PARTS = {"body": JOINTS[:14], "upper": JOINTS[:8], "lower": ("neck", *JOINTS[8:14])}
# The joint that each one hangs from. The neck is the root, and parents come before children.
PARENTS = np.array([1, 1, 1, 2, 3, 1, 5, 6, 1, 8, 9, 1, 11, 12, 0, 0, 0, 0])
NECK = JOINTS.index("neck")


def indexes(names: Sequence[str]) -> list[int]:
    return [JOINTS.index(name) for name in names]


def from_layout(joints: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(F, len(names), 3) -> (F, 18, 3). Names that we lack are dropped, and ours left unseen."""
    converted = np.zeros((len(joints), len(JOINTS), 3))
    for i, name in enumerate(names):
        if name in JOINTS:
            converted[:, JOINTS.index(name)] = joints[:, i]
    return converted


def mirrored(joints: np.ndarray) -> np.ndarray:
    """(..., 18, 3) about x = 0, with left and right exchanged."""
    return joints[..., OTHER_SIDE, :] * (-1, 1, 1)
