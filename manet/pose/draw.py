"""Skeletons as lines."""

import cv2
import numpy as np

from manet.pose.skeleton import JOINTS, PARENTS

COLOURS = {"right": (230, 120, 30), "left": (40, 130, 230)}
MIDDLE, GUESSED = (40, 40, 40), (205, 205, 205)


def draw_skeleton(image: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Draw (18, 3) joints in pixels on an RGB image. A joint of confidence 0 is faint."""
    points = joints[:, :2].round().astype(int).tolist()
    for joint, parent in enumerate(PARENTS):
        colour = COLOURS.get(JOINTS[joint].split("_")[0], MIDDLE) if joints[joint, 2] else GUESSED
        cv2.line(image, points[parent], points[joint], colour, 2, cv2.LINE_AA)
    return image
