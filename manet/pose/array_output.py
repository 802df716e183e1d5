"""Poses as bare numbers: NumPy arrays, SLEAP's analysis files and Ultralytics' text files."""

import re
from pathlib import Path

import numpy as np

from manet.errors import ManetError, first_few
from manet.pose.layouts import joint_named
from manet.pose.skeleton import JOINTS
from manet.pose.tool_output import ToolOutput, frame_number
from manet.pose.track import read_joints

MEDIAPIPE_JOINTS, COCO_JOINTS, BOX = 33, 17, 5


def is_joints_table(path: Path) -> bool:
    """Whether a file is taken for an (N, 56) table, as opposed to a tool's array."""
    if path.suffix.lower() != ".npy":
        return False
    try:
        shape = np.load(path, mmap_mode="r").shape
    except (EOFError, OSError, ValueError):
        return True  # Its reader says what is wrong.
    return len(shape) != 3 and shape[1:] != (4 * MEDIAPIPE_JOINTS,)


def read_array(path: Path) -> ToolOutput:
    """An (N, 56) table, or one person's (frames, joints, values)."""
    if is_joints_table(path):
        frames, _, joints = read_joints(path)
        return ToolOutput(frames, joints, JOINTS)
    values = np.load(path).astype(float)
    values = values.reshape(len(values), MEDIAPIPE_JOINTS, 4) if values.ndim == 2 else values
    count, width = values.shape[1:]
    if width < 2:
        raise ManetError(f"its shape {values.shape} has no x and y for each joint.")
    # MediaPipe's third value is depth, and its fourth the visibility.
    column = 3 if count == MEDIAPIPE_JOINTS else 2
    seen = values[..., column] if width > column else values[..., :2].any(axis=2)
    return ToolOutput(
        np.arange(len(values)), np.dstack([values[..., :2], seen]), length=len(values)
    )


def read_sleap(path: Path) -> ToolOutput:
    import h5py

    with h5py.File(path) as file:
        if "tracks" not in file:
            raise ManetError("it is not SLEAP's analysis file. From DeepLabCut, give the CSV.")
        points = file["tracks"][()].transpose(0, 3, 2, 1)  # to (tracks, frames, nodes, 2)
        names = tuple(joint_named(name) for name in file["node_names"].asstr())
        scores = file["point_scores"][()].transpose(0, 2, 1) if "point_scores" in file else np.nan
    # A point that somebody placed by hand has no score.
    seen = np.nan_to_num(np.broadcast_to(scores, points.shape[:3]), nan=1)
    tracks, frames = np.nonzero(np.isfinite(points).any(axis=(2, 3)))
    return ToolOutput(frames, np.dstack([points[tracks, frames], seen[tracks, frames]]), names)


def ultralytics_video(folder: Path) -> str | None:
    """The video that a folder of `<video>_<frame>.txt` is of, if it holds Ultralytics' poses."""
    if not (first := min(folder.glob("[!.]*_[0-9]*.txt"), default=None)):
        return None
    with first.open("rb") as file:
        is_pose = re.match(rb"\d+( [-\d.e]+){38,}\s*$", file.readline(4000))
    return first.stem.rpartition("_")[0] if is_pose else None


def read_ultralytics(folder: Path) -> ToolOutput:
    """Each line has a class, a box, COCO's joints with or without confidences, and maybe more."""
    files = sorted(folder.glob("[!.]*_[0-9]*.txt"))
    if len(videos := sorted({file.stem.rpartition("_")[0] for file in files})) > 1:
        raise ManetError(f"it holds the frames of {first_few(videos)}. Give each video a folder.")
    found = []
    for file in files:
        for line in filter(str.strip, file.read_text(encoding="utf-8").splitlines()):
            values = np.array(line.split()[BOX:], float)
            width = len(values) // COCO_JOINTS
            joints = values[: width * COCO_JOINTS].reshape(COCO_JOINTS, width)
            seen = joints[:, :2].any(axis=1) * (joints[:, 2] if width > 2 else 1)
            found.append((frame_number(file.stem) - 1, np.column_stack([joints[:, :2], seen])))
    return ToolOutput.of(found)
