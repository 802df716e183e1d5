"""The JSON that OpenPose, Pose2Sim, AlphaPose and MMPose write."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from manet.errors import ManetError
from manet.pose.tool_output import ToolOutput, frame_number

Found = list[tuple[int, Any]]  # a frame and (J, 3) joints


def is_openpose_folder(path: Path) -> bool:
    """Its JSON files are small, and begin by listing people."""
    if not path.is_dir() or not (first := min(path.glob("[!.]*.json"), default=None)):
        return False
    return bool(re.match(rb'[^\[]*"people"\s*:\s*\[', _opening(first)))


def is_pose_json(path: Path) -> bool:
    return bool(re.search(rb'"(keypoints|instances|bodies|people|meta_info)"', _opening(path)))


def read_openpose(folder: Path) -> ToolOutput:
    found: Found = []
    files: dict[int, Path] = {}
    for path in sorted(folder.glob("[!.]*.json")):
        frame = frame_number(path.stem)
        if files.setdefault(frame, path) != path:
            raise ManetError(
                f"{files[frame].name} and {path.name} are both frame {frame}. "
                "Give each video a folder."
            )
        found += [(frame, joints) for joints in _people(_load(path))]
    # Every frame has a file, so without a frame 0 these are of pictures that were numbered from 1.
    first = int(min(files) == 1)
    found = [(frame - first, joints) for frame, joints in found]
    return ToolOutput.of(found)._replace(length=max(files) + 1 - first, may_be_signed=True)


def read_json(path: Path) -> ToolOutput:
    content = _load(path)
    if isinstance(content, dict) and "people" in content:
        raise ManetError("it is one frame of OpenPose's output. Give the whole folder.")
    if isinstance(content, dict) and "instance_info" in content:
        # MMPose's demo scripts name the joints, and count from 1.
        by_id = content["meta_info"]["keypoint_id2name"]
        names = tuple(by_id[str(i)] for i in range(len(by_id)))
        return ToolOutput.of(_mmpose(content["instance_info"], first=1))._replace(names=names)
    if isinstance(content, dict):  # AlphaPose's `cmu` and `open` formats
        frames = ((frame_number(name), frame) for name, frame in content.items())
        return ToolOutput.of([(n, joints) for n, frame in frames for joints in _people(frame)])
    if content and "instances" in content[0]:
        return ToolOutput.of(_mmpose(content, first=0))
    return ToolOutput.of(
        [(frame_number(str(p["image_id"])), np.reshape(p["keypoints"], (-1, 3))) for p in content]
    )


def _people(frame: dict[str, Any]) -> list[np.ndarray]:
    keys = ("pose_keypoints_2d", "pose_keypoints", "joints")
    people = frame["bodies" if "bodies" in frame else "people"]
    flat = (next((person[key] for key in keys if key in person), None) for person in people)
    return [np.reshape(np.array(values, float), (-1, 3)) for values in flat if values]


def _mmpose(frames: list[Any], first: int) -> Found:
    found = []
    first = min([first, *(frame["frame_id"] for frame in frames)])
    for frame in frames:
        for person in frame["instances"]:
            if np.shape(person["keypoints"])[-1] != 2:
                raise ManetError(
                    "its joints are in 3-D, not in the video's pixels. Export the 2-D ones."
                )
            joints = np.column_stack([person["keypoints"], person["keypoint_scores"]])
            found.append((frame["frame_id"] - first, joints))
    return found


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2000)


def _load(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ManetError(f"{path.name} is not whole JSON: {error}.") from error
