"""OpenPose's, AlphaPose's and MMPose's output, and (N, 56) tables, as untracked detections."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manet.errors import ManetError
from manet.limits import PEOPLE_IN_FRAME
from manet.pose.layouts import convert
from manet.pose.skeleton import JOINTS
from manet.pose.track import read_joints, require_pixels

Found = list[tuple[int, Any]]  # a frame and (J, 3) joints


class Detections(NamedTuple):
    frames: np.ndarray  # (N,)
    joints: np.ndarray  # (N, 18, 3)


def is_openpose_folder(path: Path) -> bool:
    """Its JSON files are small, and begin by listing people."""
    if not path.is_dir() or not (first := min(path.glob("[!.]*.json"), default=None)):
        return False
    with first.open("rb") as file:
        return bool(re.match(rb'[^\[]*"people"\s*:\s*\[', file.read(200)))


def read_detections(path: Path, layout: str | None = None) -> Detections:
    found = _read(path, layout)
    frames, counts = np.unique(found.frames, return_counts=True)
    if counts.max(initial=0) > PEOPLE_IN_FRAME:
        raise ManetError(
            f"{path} has {counts.max():,} people in frame {frames[counts.argmax()]}, over the "
            f"limit of {PEOPLE_IN_FRAME}. Are its frame numbers right?"
        )
    return found


def _read(path: Path, layout: str | None) -> Detections:
    if path.suffix.lower() == ".npy":
        frames, _, joints = read_joints(path)
        return Detections(frames, joints)
    if not path.is_dir() and path.suffix.lower() != ".json":
        raise ManetError(
            f"{path} is not pose output: a folder of OpenPose's JSON, AlphaPose's or MMPose's "
            "JSON, or an (N, 56) .npy. MMAction2's pickles are data sets, for SkeletonPickle."
        )
    try:
        found, names = (_openpose(path), None) if path.is_dir() else _one_file(_load(path))
        if not found:
            return Detections(np.empty(0, int), np.empty((0, len(JOINTS), 3)))
        joints = convert(np.array([joints for _, joints in found], float), layout or names)
        require_pixels(joints, "it")
        return Detections(np.array([frame for frame, _ in found], int), joints)
    except ManetError as error:
        raise ManetError(f"{path}: {error}") from error
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ManetError(
            f"{path} is not OpenPose's, AlphaPose's or MMPose's output: {error!r}."
        ) from error


def _openpose(folder: Path) -> Found:
    found = []
    files: dict[int, Path] = {}
    for path in sorted(folder.glob("[!.]*.json")):
        frame = _frame_number(path.stem)
        if files.setdefault(frame, path) != path:
            raise ManetError(
                f"{files[frame].name} and {path.name} are both frame {frame}. "
                "Give each video a folder."
            )
        for person in _load(path)["people"]:
            if flat := person.get("pose_keypoints_2d", person.get("pose_keypoints")):
                found.append((frame, np.reshape(flat, (-1, 3))))
    return found


def _one_file(content: Any) -> tuple[Found, tuple[str, ...] | None]:
    if isinstance(content, dict) and "people" in content:
        raise ManetError("it is one frame of OpenPose's output. Give the whole folder.")
    if isinstance(content, dict):  # MMPose's demo scripts name the joints, and count from 1.
        found = _mmpose(content["instance_info"], first=1)
        by_id = content["meta_info"]["keypoint_id2name"]
        names = tuple(by_id[str(i)] for i in range(len(by_id)))
        if not {"left_shoulder", "right_shoulder"} <= set(names):
            raise ManetError("its joints are not those of a human body.")
        return found, names
    if content and "instances" in content[0]:
        return _mmpose(content, first=0), None
    return [
        (_frame_number(str(one["image_id"])), np.reshape(one["keypoints"], (-1, 3)))
        for one in content
    ], None


def _mmpose(frames: list[Any], first: int) -> Found:
    found = []
    first = min([first, *(frame["frame_id"] for frame in frames)])
    for frame in frames:
        for person in frame["instances"]:
            if np.shape(person["keypoints"])[-1] != 2:
                raise ManetError(
                    "its joints are in 3-D, not in the video's pixels. Export the 2-D ones."
                )
            found.append(
                (
                    frame["frame_id"] - first,
                    np.column_stack([person["keypoints"], person["keypoint_scores"]]),
                )
            )
    return found


def _frame_number(name: str) -> int:
    if not (numbers := re.findall(r"\d+", name)):
        raise ManetError(f"'{name}' has no frame number.")
    return int(numbers[-1])


def _load(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ManetError(f"{path.name} is not whole JSON: {error}.") from error
