"""Skeletons as lines."""

import cv2
import numpy as np

from manet.pose.skeleton import JOINTS, PARENTS

COLOURS = {"right": (230, 120, 30), "left": (40, 130, 230)}
MIDDLE, GUESSED = (30, 160, 90), (205, 205, 205)


def draw_skeleton(image: np.ndarray, joints: np.ndarray, guesses: bool = True) -> np.ndarray:
    """Draw (18, 3) joints in pixels on an RGB image. Unseen ones are faint, or left out."""
    points, seen = joints[:, :2].round().astype(int).tolist(), joints[:, 2] > 0
    for joint, parent in enumerate(PARENTS):
        if guesses or (seen[joint] and seen[parent]):
            colour = COLOURS.get(JOINTS[joint].split("_")[0], MIDDLE) if seen[joint] else GUESSED
            cv2.line(image, points[parent], points[joint], colour, 2, cv2.LINE_AA)
    return image
