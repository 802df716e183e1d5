"""A seated figure that performs the body-language paper's 14 classes.

Places are in torsos from the middle of the hips: x to the figure's left, y up, z to the viewer.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d

from manet.pose.skeleton import JOINTS, OTHER_SIDE, mirrored

RATE = 30
Place = tuple[float, float, float]
RESTING: dict[str, Place] = {
    "nose": (0, 1.38, 0.15), "neck": (0, 1, 0), "left_eye": (0.07, 1.45, 0.12),
    "left_ear": (0.16, 1.4, 0), "left_shoulder": (0.36, 0.97, 0), "left_elbow": (0.44, 0.42, 0.1),
    "left_wrist": (0.3, 0.12, 0.5), "left_hip": (0.2, 0, 0), "left_knee": (0.24, -0.1, 0.8),
    "left_ankle": (0.24, -0.9, 0.8),
}  # fmt: skip


@dataclass(frozen=True)
class Gesture:
    """Where joints of the left side go. The right side mirrors them, or follows `other`."""

    places: dict[str, Place]
    other: dict[str, Place] | None = None
    swing: dict[str, Place] = field(default_factory=dict)  # to and fro by this much
    hertz: float = 0


def _arm(elbow: Place, wrist: Place) -> dict[str, Place]:
    return {"left_elbow": elbow, "left_wrist": wrist}


def _leg(knee: Place, ankle: Place) -> dict[str, Place]:
    return {"left_knee": knee, "left_ankle": ankle}


STANDING = _leg((0.2, -0.8, 0.05), (0.2, -1.6, 0))
GESTURES = {
    "upper": {
        "arms_crossed": Gesture(_arm((0.38, 0.45, 0.2), (-0.2, 0.55, 0.3))),
        "biting_nails": Gesture(
            _arm((0.3, 0.55, 0.35), (0.08, 1.08, 0.3)), {}, {"left_wrist": (0.01, 0.01, 0)}, 3
        ),
        "head_in_hands": Gesture(
            {**_arm((0.3, 0.5, 0.4), (0.17, 1.02, 0.35)), "nose": (0, 1.2, 0.3)}
        ),
        "touching_face": Gesture(
            _arm((0.48, 0.7, 0.35), (0.24, 1.25, 0.2)), {}, {"left_wrist": (0.02, 0.07, 0)}, 1
        ),
        "fingertips_together": Gesture(_arm((0.42, 0.42, 0.15), (0.12, 0.68, 0.5))),
        "open_palm": Gesture(
            _arm((0.46, 0.43, 0.15), (0.72, 0.48, 0.5)), None, {"left_wrist": (0.05, 0.04, 0)}, 0.8
        ),
        "shoulders_back": Gesture(
            {**_arm((0.6, 0.52, -0.2), (0.5, 0.1, 0.1)), "left_shoulder": (0.4, 1.02, -0.1)}
        ),
        "eye_rubbing": Gesture(
            _arm((0.32, 0.62, 0.38), (0.11, 1.15, 0.3)), {}, {"left_wrist": (0.02, 0.01, 0)}, 2.5
        ),
        "hands_in_air": Gesture(
            _arm((0.7, 1.1, 0.2), (0.7, 1.6, 0.25)), None, {"left_wrist": (0.1, 0.05, 0)}, 1.2
        ),
    },
    "lower": {
        "locking_ankles": Gesture(_leg((0.2, -0.1, 0.8), (-0.06, -0.86, 0.6))),
        "walking_around": Gesture(
            STANDING, None, {"left_ankle": (0.1, 0.08, 0.35), "left_knee": (0.04, 0.05, 0.2)}, 1
        ),
        "legs_crossed": Gesture(_leg((-0.12, 0.1, 0.75), (-0.4, -0.62, 0.9)), {}),
        "legs_apart": Gesture(_leg((0.55, -0.1, 0.68), (0.55, -0.9, 0.68))),
        "bouncing_legs": Gesture(
            {}, {}, {"left_knee": (0, 0.06, 0), "left_ankle": (0, 0.06, 0)}, 3
        ),
    },
}


def perform(
    bouts: list[tuple[Gesture, int, int]], frames: int, rng: np.random.Generator
) -> np.ndarray:
    """(frames, 18, 3) places. Each bout is a gesture, its first frame, and one past its last."""
    rest = _both_sides(RESTING, None, np.zeros((len(JOINTS), 3)))
    held, moving = np.tile(rest, (frames, 1, 1)), np.zeros((frames, len(JOINTS), 3))
    for gesture, first, stop in bouts:
        change = _both_sides(gesture.places, gesture.other, rest) - rest
        change[14:] = change[0]  # Eyes and ears go with the nose.
        change += rng.normal(0, 0.03, change.shape) * change.any(axis=1, keepdims=True)
        swing = _both_sides(gesture.swing, gesture.other, 0 * rest)
        # The two sides swing in turn.
        phase = np.arange(stop - first) * 2 * np.pi * gesture.hertz * rng.uniform(0.8, 1.2) / RATE
        wave = np.sin(phase[:, None] + np.pi * np.char.startswith(JOINTS, "right"))
        own = np.stack([np.broadcast_to(change, (*wave.shape, 3)), wave[..., None] * swing])
        held[first:stop], moving[first:stop] = np.array([held[first:stop], moving[first:stop]]) + (
            mirrored(own) if rng.random() < 0.5 else own
        )
    fidget = gaussian_filter1d(rng.normal(0, 0.15, held.shape), RATE, axis=0)
    return gaussian_filter1d(held, 0.12 * RATE, axis=0) + moving + fidget


def _both_sides(
    left: dict[str, Place], right: dict[str, Place] | None, base: np.ndarray
) -> np.ndarray:
    places = base.copy()
    for name, place in (left if right is None else right).items():
        places[OTHER_SIDE[JOINTS.index(name)]] = np.multiply(place, (-1, 1, 1))
    for name, place in left.items():
        places[JOINTS.index(name)] = place
    return places
