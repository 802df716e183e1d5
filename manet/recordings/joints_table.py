"""A recording's joints as a tidy table, for R and its like."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from manet.io.files import write_csv
from manet.io.guard import replacing
from manet.pose.skeleton import JOINTS
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import TIDY

COLUMNS = ("recording", "person", "frame", "time", "joint", "x", "y", "confidence")


def write_joints_table(joints: Path, recording: Recording) -> None:
    with replacing(joints.with_suffix(TIDY)) as scratch:
        write_csv(scratch, chain([COLUMNS], _rows(recording)))


def _rows(recording: Recording) -> Iterator[Sequence[object]]:
    for person, track in recording.people.items():
        times = recording.seconds(track.frames).round(4).tolist()
        for frame, time, pose in zip(track.frames.tolist(), times, track.joints, strict=True):
            for name, (x, y, confidence) in zip(
                JOINTS, np.round(pose.tolist(), 2).tolist(), strict=True
            ):
                if confidence > 0:
                    yield recording.name, person, frame, time, name, x, y, confidence
