"""Any tool's poses as untracked detections, in our joints and in pixels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from manet.errors import ManetError
from manet.io.tables import TABLE_SUFFIXES
from manet.limits import PEOPLE_IN_FRAME
from manet.pose.array_output import read_array, read_sleap, read_ultralytics, ultralytics_video
from manet.pose.json_output import is_openpose_folder, is_pose_json, read_json, read_openpose
from manet.pose.layouts import convert
from manet.pose.skeleton import JOINTS
from manet.pose.table_output import is_pose_table, read_pose_table
from manet.pose.tool_output import ToolOutput
from manet.pose.track import are_fractions

HDF5 = (".h5", ".hdf5")
POSE_SUFFIXES = (".npy", ".json", ".pkl", *HDF5, *TABLE_SUFFIXES)


class Detections(NamedTuple):
    frames: np.ndarray  # (N,)
    joints: np.ndarray  # (N, 18, 3)
    length: int | None = None  # the number of frames, if the tool lists those without anybody
    fps: float | None = None  # if the file has times


def is_pose_output(path: Path) -> bool:
    """Whether a file or a folder among others holds poses."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return is_openpose_folder(path) or bool(ultralytics_video(path))
    if suffix == ".json":
        return is_pose_json(path)
    return is_pose_table(path) if suffix in TABLE_SUFFIXES else suffix in (".npy", *HDF5)


def read_detections(
    path: Path, layout: str | None = None, size: tuple[int, int] | None = None
) -> Detections:
    """`size` is the picture's width and height, for joints that are fractions of it."""
    try:
        output = _read(path)
        joints = output.joints
        if output.names != JOINTS and len(joints):
            joints = np.where(np.isfinite(joints).all(axis=2, keepdims=True), joints, 0)
        if are_fractions(joints):
            joints = _in_pixels(joints, size, output.may_be_signed)
        if output.names != JOINTS and len(joints):
            joints = convert(joints, output.names or layout)
    except ManetError as error:
        raise ManetError(f"{path}: {str(error).removeprefix(f'{path} ')}") from error
    except (AttributeError, IndexError, KeyError, OSError, TypeError, ValueError) as error:
        raise ManetError(f"{path} is not a known tool's pose output: {error!r}.") from error
    frames, counts = np.unique(output.frames, return_counts=True)
    if counts.max(initial=0) > PEOPLE_IN_FRAME:
        raise ManetError(
            f"{path} has {counts.max():,} people in frame {frames[counts.argmax()]}, over the "
            f"limit of {PEOPLE_IN_FRAME}. Are its frame numbers right?"
        )
    return Detections(output.frames, joints, output.length, output.fps)


def _read(path: Path) -> ToolOutput:
    suffix = path.suffix.lower()
    if path.is_dir():
        return read_openpose(path) if is_openpose_folder(path) else read_ultralytics(path)
    if suffix == ".npy":
        return read_array(path)
    if suffix == ".json":
        return read_json(path)
    if suffix in HDF5:
        return read_sleap(path)
    if suffix in TABLE_SUFFIXES:
        return read_pose_table(path)
    raise ManetError(
        "it is not pose output. MMAction2's pickles are data sets, for SkeletonPickle."
    )


def _in_pixels(joints: np.ndarray, size: tuple[int, int] | None, may_be_signed: bool) -> np.ndarray:
    signed = np.mean(joints[joints[..., 2] > 0][:, :2] < -0.05) > 0.1
    if signed and not may_be_signed:
        raise ManetError("its joints are in metres, not in the picture. Export the 2-D ones.")
    if size is None:
        raise ManetError(
            "its joints are fractions of the frame. Give its video, or --size WIDTHxHEIGHT."
        )
    fractions = (joints[..., :2] + 1) / 2 if signed else joints[..., :2]
    return np.dstack([fractions * size, joints[..., 2]]) * (joints[..., 2:] > 0)
