"""The recordings under review: who is in each, their names, and copies that a browser can play."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from manet.errors import ManetError
from manet.io.files import atomic, fingerprint
from manet.recordings.finding import RecordingFiles
from manet.recordings.opening import PoseOptions, open_recording
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import write_names
from manet.visualization.overlay import write_overlay
from manet.visualization.thumbnails import thumbnails


class Shelved(NamedTuple):
    """What is kept in memory of a recording. Its joints are read again when they are needed."""

    files: RecordingFiles
    seconds: float
    names: dict[int, str]
    people: list[dict[str, Any]]  # each one's `name`, `span`, and the `ids` with their own spans

    @classmethod
    def of(cls, recording: Recording) -> "Shelved":
        people: dict[str, list[list[float]]] = {name: [] for name in recording.people}
        for person_id, track in recording.tracks.items():
            span = recording.seconds(track.frames[[0, -1]] + (0, 1)).round(3).tolist()
            people[recording.find(str(person_id))].append([person_id, *span])
        return cls(
            RecordingFiles(recording.name, recording.video, recording.joints),
            float(recording.playback.times[-1]),
            recording.names,
            [
                {"name": name, "span": [min(i[1] for i in ids), max(i[2] for i in ids)], "ids": ids}
                for name, ids in people.items()
            ],
        )

    def open(self, options: PoseOptions) -> Recording:
        return open_recording(self.files, options)

    def renamed(self, names: Mapping[int, str], options: PoseOptions) -> "Shelved":
        """Names are saved only if they make sense: people who are seen together cannot be one."""
        recording = self.open(options)
        if not names.keys() <= recording.tracks.keys() or any(map(str.isdecimal, names.values())):
            raise ManetError("A name is for one of the recording's ids, and is not a number.")
        trial = replace(recording)
        vars(trial)["names"] = {i: n for i, n in {**recording.names, **names}.items() if n}
        shelved = Shelved.of(trial)
        assert recording.joints
        write_names(recording.joints, names)
        return shelved

    def picture(self, person_id: int, options: PoseOptions) -> bytes:
        """A JPEG of three moments."""
        recording = self.open(options)
        track = recording.tracks[person_id]
        (images,) = thumbnails([track], (0.2, 0.5, 0.8), recording.playback, recording.video)
        return cv2.imencode(".jpg", np.hstack(images)[..., ::-1])[1].tobytes()

    def copy_path(self, folder: Path) -> Path:
        assert self.files.video
        return folder / ".playable" / f"{fingerprint(self.files.video)}.mp4"

    def write_copy(
        self, folder: Path, options: PoseOptions, progress: Callable[[str], object]
    ) -> None:
        if not (path := self.copy_path(folder)).exists():
            progress(f"Making a copy of {self.files.name} that the browser can play")
            with atomic(path) as scratch:
                write_overlay(scratch, self.open(options), people=(), bouts=())
