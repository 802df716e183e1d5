"""Drawing figures into frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from manet.pose.skeleton import JOINTS
from manet.synthetic.figure import HEAD_RADIUS, SIDES

Colour = list[int]
AT = {name: i for i, name in enumerate(JOINTS)}
SUBPIXEL = 4  # bits


@dataclass(frozen=True)
class Look:
    """A figure's colours. They vary, and say nothing about its labels."""

    skin: Colour
    hair: Colour
    shirt: Colour
    back: Colour
    sleeves: Colour
    trousers: Colour

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Look":
        usual = [
            (230, 195, 160),
            (140, 60, 30),
            (50, 170, 70),
            (190, 60, 180),
            (225, 215, 60),
            (70, 110, 225),
        ]
        return cls(*(np.array(usual) + rng.integers(-25, 26, (len(usual), 3))).tolist())


def paint(frame: np.ndarray, joints: np.ndarray, height: float, look: Look) -> None:
    """Draw (18, 3) joints, as pixel x, y and depth, far parts first."""
    fine = (joints[:, :2] * 2**SUBPIXEL).round().astype(np.int32)
    depth = joints[:, 2]

    def stroke(names: list[str], colour: Colour, width: float) -> tuple:
        ends = [AT[name] for name in names]
        return depth[ends].mean(), fine[ends], colour, width

    trunk = ["right_shoulder", "left_shoulder", "left_hip", "right_hip"]
    faces_us = joints[AT["left_hip"], 0] > joints[AT["right_hip"], 0]
    parts = [
        stroke(trunk, look.shirt if faces_us else look.back, 0.06),
        stroke(["right_eye", "left_eye"], look.skin, 1.1 * HEAD_RADIUS),
    ]
    ears = [AT["right_ear"], AT["left_ear"]]
    parts.append(
        (
            depth[ears].mean(),
            fine[ears].mean(axis=0, dtype=np.int32)[None].repeat(2, 0),
            look.hair,
            2 * HEAD_RADIUS,
        )
    )
    for side in SIDES:
        parts += [
            stroke([f"{side}_hip", f"{side}_knee", f"{side}_ankle"], look.trousers, 0.07),
            stroke([f"{side}_shoulder", f"{side}_elbow", f"{side}_wrist"], look.sleeves, 0.055),
            stroke([f"{side}_wrist"] * 2, look.skin, 0.08),
        ]
    for _, points, colour, width in sorted(parts, key=lambda part: part[0]):
        if is_trunk := len(points) == len(trunk):
            cv2.fillConvexPoly(frame, points, colour, shift=SUBPIXEL)
        cv2.polylines(frame, [points], is_trunk, colour, round(width * height), shift=SUBPIXEL)
