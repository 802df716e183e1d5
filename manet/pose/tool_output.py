"""What each reader of another tool's poses gives: joints in that tool's own order and units."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from manet.errors import ManetError


class ToolOutput(NamedTuple):
    frames: np.ndarray  # (N,) from 0
    joints: np.ndarray  # (N, J, 3) x, y and confidence
    names: tuple[str, ...] | None = None  # ours for each joint, if the file names them
    length: int | None = None  # the number of frames, if those without anybody are listed too
    fps: float | None = None  # if the file has times
    may_be_signed: bool = False  # Fractions may run from -1 to 1, as OpenPose's can.

    @classmethod
    def of(cls, found: Sequence[tuple[int, Any]]) -> "ToolOutput":
        """From pairs of a frame and (J, 3) joints."""
        joints = np.array([joints for _, joints in found], float) if found else np.empty((0, 18, 3))
        return cls(np.array([frame for frame, _ in found], int), joints)


def frame_number(name: str) -> int:
    """The last number in the name of a frame's file."""
    if not (numbers := re.findall(r"\d+", name)):
        raise ManetError(f"'{name}' has no frame number.")
    return int(numbers[-1])
