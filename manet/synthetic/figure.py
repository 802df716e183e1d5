"""An articulated figure: joint angles in, OpenPose's 18 joints in three dimensions out.

The figure is about 1 high and stands at the origin. x points to its left, which is the viewer's
right, y up, and z towards the viewer. Angles are in radians.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from manet.pose.skeleton import JOINTS

THIGH = SHIN = 0.23
UPPER_ARM, FOREARM, NECK, HEAD_RADIUS = 0.18, 0.17, 0.13, 0.095
SIDES = {"right": -1, "left": 1}
FACE = {  # from the head's centre, in head radii
    "nose": (0, -0.1, 1), "right_eye": (-0.4, 0.2, 0.9), "left_eye": (0.4, 0.2, 0.9),
    "right_ear": (-1, 0, 0), "left_ear": (1, 0, 0),
}  # fmt: skip


@dataclass
class Posture:
    """Each field is (F,) over frames, or (2, F) for the right and the left side."""

    lift: np.ndarray  # of the whole body off the floor
    turn: np.ndarray  # about the vertical
    torso: np.ndarray  # length
    lean: np.ndarray  # of the torso, to the figure's left
    bow: np.ndarray  # of the torso, forwards
    nod: np.ndarray  # of the head, forwards
    droop: np.ndarray  # of the shoulders below the neck
    shoulder: np.ndarray  # of the upper arm, outwards from hanging
    elbow: np.ndarray  # of the forearm, further outwards and up
    stance: np.ndarray  # of the legs, outwards
    knee: np.ndarray  # bend

    @classmethod
    def standing(cls, frames: int) -> "Posture":
        def held(value: float, sides: bool = False) -> np.ndarray:
            return np.full((2, frames) if sides else frames, float(value))

        return cls(
            lift=held(0), turn=held(0), torso=held(0.3), lean=held(0), bow=held(0), nod=held(0),
            droop=held(0.01), shoulder=held(0.3, True), elbow=held(0.1, True),
            stance=held(0.06, True), knee=held(0, True),
        )  # fmt: skip

    def joints(self) -> np.ndarray:
        """(F, 18, 3)."""
        trunk = _rotation("z", -self.lean) * _rotation("x", self.bow)
        neck = trunk.apply(np.outer(self.torso, (0, 1, 0)))
        head = trunk * _rotation("x", self.nod)
        centre = neck + head.apply((0, NECK, 0))
        points = {name: centre + HEAD_RADIUS * head.apply(place) for name, place in FACE.items()}
        points["neck"] = neck
        for i, (side, sign) in enumerate(SIDES.items()):
            shoulder = neck + trunk.apply((0.1 * sign, 0, 0) - np.outer(self.droop, (0, 1, 0)))
            elbow = shoulder + UPPER_ARM * _limb(sign, self.shoulder[i], 0.2)
            wrist = elbow + FOREARM * _limb(sign, self.shoulder[i] + self.elbow[i], 0.35)
            hip = np.zeros_like(neck) + np.array((0.06 * sign, 0, 0))
            knee = hip + THIGH * _limb(sign, self.stance[i] + self.knee[i], 0.1)
            ankle = knee + SHIN * _limb(sign, self.stance[i] - self.knee[i], -0.1)
            limbs = dict(
                shoulder=shoulder, elbow=elbow, wrist=wrist, hip=hip, knee=knee, ankle=ankle
            )
            points.update({f"{side}_{name}": point for name, point in limbs.items()})
        turn = _rotation("y", self.turn)
        joints = np.stack([turn.apply(points[name]) for name in JOINTS], axis=1)
        floor = np.minimum(points["right_ankle"][:, 1], points["left_ankle"][:, 1])
        joints[..., 1] += (self.lift - floor)[:, None]
        return joints


def _rotation(axis: str, angles: np.ndarray) -> Rotation:
    return Rotation.from_euler(axis, angles[:, None])


def _limb(sign: int, outwards: np.ndarray, forwards: float) -> np.ndarray:
    """(F, 3) unit vectors that hang straight down when both angles are 0."""
    across = np.cos(forwards) * np.stack([sign * np.sin(outwards), -np.cos(outwards)], axis=1)
    return np.pad(across, ((0, 0), (0, 1)), constant_values=np.sin(forwards))
