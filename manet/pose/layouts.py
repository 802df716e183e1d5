"""Other tools' joint orders. One is taken without being named only if the anatomy bears it out."""

import re

import numpy as np

from manet.errors import ManetError
from manet.pose.skeleton import COCO, JOINTS, NECK, from_layout, indexes, sides
from manet.pose.track import seen_points

BODY_25 = (*JOINTS[:8], "mid_hip", *JOINTS[8:])
MEDIAPIPE = (
    "nose", "", "left_eye", "", "", "right_eye", "", "left_ear", "right_ear", "", "", *COCO[5:11],
    *[""] * 6, *COCO[11:],
)  # fmt: skip
# Its name, and the numbers of joints that begin in that order.
LAYOUTS = {
    "coco": (COCO, (17, 26, 133, 136)),  # Halpe's and COCO-WholeBody's add to COCO's.
    "openpose18": (JOINTS, (18,)),
    "body25": (BODY_25, (25,)),
    "body25b": (COCO, (25,)),
    "mediapipe": (MEDIAPIPE, (33,)),
}
SHOULDERS, HIPS = indexes(sides("shoulder")), indexes(sides("hip"))
FACE = indexes(sides("eye", "ear"))
LEAST_CONFIDENCE = 0.2


def convert(joints: np.ndarray, layout: str | tuple[str, ...] | None) -> np.ndarray:
    """(N, J, 3) in a named layout, in that of a tuple of names, or in a plain one -> (N, 18, 3)."""
    count = joints.shape[1]
    joints = np.where(
        (joints[..., 2:] >= LEAST_CONFIDENCE) & np.isfinite(joints).all(2, keepdims=True), joints, 0
    )
    fitting = [name for name, (_, counts) in LAYOUTS.items() if count in counts]
    if isinstance(layout, tuple) and not {"left_shoulder", "right_shoulder"} <= set(layout):
        raise ManetError("its joints are not a human body's, with names like left_shoulder.")
    if isinstance(layout, str) and layout not in fitting:
        raise ManetError(f"it has {count} joints, so its layout is not {layout}.")
    if layout is None:
        # BODY_25B is never taken unasked: it has no neck of the kind that could confirm it.
        confirmed = [n for n in fitting if n != "body25b" and _anatomical(joints, LAYOUTS[n][0])]
        if not confirmed:
            way = (
                f"Name it with --layout {' or '.join(fitting)}"
                if fitting
                else f"Convert it to {', '.join(LAYOUTS)}"
            )
            raise ManetError(f"the order of its {count} joints is not evident. {way}.")
        layout = confirmed[0]
    converted = from_layout(joints, LAYOUTS[layout][0] if isinstance(layout, str) else layout)
    shoulders = converted[:, SHOULDERS]
    rows = (converted[:, NECK, 2] == 0) & (shoulders[..., 2] > 0).all(axis=1)
    converted[rows, NECK] = shoulders[rows].mean(axis=1)
    converted[..., 2] = converted[..., 2].clip(max=1)
    return converted


def joint_named(name: str) -> str:
    """Ours for 'LEFT_WRIST', 'LWrist', 'wrist.l' and their like, or '' for any other joint."""
    letters = re.sub(r"pose|landmarks?|keypoints?|[\W_]", "", name.casefold())
    if letters in ("nose", "neck"):
        return letters
    side, part = "(left|right|l|r)", "(eye|ear|shoulder|elbow|wrist|hip|knee|ankle)"
    if not (found := re.fullmatch(f"{side}{part}|{part}{side}", letters)):
        return ""
    return f"{'left' if (found[1] or found[4])[0] == 'l' else 'right'}_{found[2] or found[3]}"


def _anatomical(joints: np.ndarray, names: tuple[str, ...]) -> bool:
    """OpenPose puts the neck midway between the shoulders; COCO has the face around the nose."""
    points = seen_points(from_layout(joints, names))
    shoulders = points[:, SHOULDERS]
    if "neck" in names:
        near = np.linalg.norm(points[:, NECK] - shoulders.mean(axis=1), axis=1)
        far = np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=1) / 4
    else:
        from_nose = np.linalg.norm(points - points[:, :1], axis=2)
        near = np.fmax.reduce(from_nose[:, FACE], axis=1)
        far = np.fmax.reduce(from_nose[:, SHOULDERS + HIPS], axis=1) * 0.7
    known = ~np.isnan(near + far)
    return bool(known.any() and np.mean(near[known] < far[known]) > 0.8)
