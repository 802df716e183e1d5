"""Samples as features that were made elsewhere, such as a text embedding for each row."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from manet.datasets.feature_files import read_features
from manet.datasets.inputs.base import Input, Preprocess, Views, locate_each
from manet.datasets.sample import Key, Sample
from manet.errors import LackingError, ManetError
from manet.io.rows import plain
from manet.recordings.names import recording_name
from manet.recordings.recording import Recording
from manet.registry import INPUTS
from manet.video.probe import probe

Rows = list[tuple[Key, np.ndarray]]


@INPUTS.register_module("FeatureDataset")
@dataclass(kw_only=True)
class FeatureInput(Input[np.ndarray]):
    """A view is (C,) float32, from the row of the sample's video and person that fits it best.

    Args:
        file: A table or an .npz of features. It is looked for under the data root, then as given.
    """

    file: str = ""

    @cached_property
    def path(self) -> Path:
        under_root = Path(self.root, self.file).expanduser()
        return under_root if under_root.exists() else Path(self.file).expanduser()

    @cached_property
    def rows(self) -> dict[str, Rows]:
        if not self.file:
            raise ManetError("A FeatureDataset needs a `file`.")
        by_video: dict[str, Rows] = {}
        for key, vector in zip(*read_features(self.path), strict=True):
            by_video.setdefault(recording_name(key.video), []).append((key, vector))
        return by_video

    def locate(self, samples: Sequence[Sample]) -> list[np.ndarray | ManetError]:
        by_video = self.rows

        def features_of(sample: Sample, recording: Recording) -> np.ndarray:
            rows = by_video.get(recording_name(sample.name), [])
            return self._best(sample, rows)

        return locate_each(samples, features_of)

    def stream(
        self, samples: Sequence[Sample], trained_fps: float | None
    ) -> Iterator[tuple[int, np.ndarray]]:
        """`predict` names a recording with only as many folders as tell it apart."""
        recording = samples[0].recording
        place = recording_name(str((recording.video or recording.joints or Path()).absolute()))
        names = [n for n in self.rows if n == recording.name or place.endswith(f"/{n}")]
        if not names and not self.optional:
            raise ManetError(f"{self.path} has no rows for {recording.name}.")
        rows = self.rows.get(max(names, key=len, default=""), [])
        for i, sample in enumerate(samples):
            try:
                yield i, self._best(sample, rows)
            except LackingError:
                continue

    def _best(self, sample: Sample, rows: Rows) -> np.ndarray:
        """Of the rows that hold at least half of the sample, the one with most in common."""
        named = {key.person for key, _ in rows} - {""}
        if not sample.person and len(named) > 1:
            raise ManetError(f"{self.path} has several people in {sample.name}. Name the person.")
        if sample.end is None and any(key.end_frame is not None for key, _ in rows):
            sample = replace(sample, end=_last_frame(sample.recording, rows))
        fits = [
            (_fit(key, sample), bool(key.person), -i)
            for i, (key, _) in enumerate(rows)
            if not sample.person or plain(key.person) in ("", plain(sample.person))
        ]
        if not fits or not max(fits)[0]:
            raise LackingError(f"{self.path} has no row for this video, person and range.")
        return rows[-max(fits)[2]][1]

    def views(self, content: np.ndarray, rng: np.random.Generator | None) -> Views:
        return content[None], np.ones(1)

    def variant(self, content: np.ndarray) -> str:
        return hashlib.sha256(content.tobytes()).hexdigest()

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        """The numbers as one square of greys."""
        side = math.isqrt(len(view) - 1) + 1
        greys = np.resize((view - view.min()) / max(np.ptp(view), 1e-9), (side, side))
        return [np.dstack([greys] * 3)]


def _last_frame(recording: Recording, rows: Rows) -> int:
    """By the recording's files, or if there are none, by its rows of features."""
    if recording.video and recording.video.exists():
        return probe(recording.video).frames - 1
    if recording.joints and recording.joints.exists():
        return recording.playback.frames - 1
    return max(key.end_frame or 0 for key, _ in rows)


def _fit(row: Key, sample: Sample) -> float:
    """Frames in common over frames in either, or 0 if the row holds under half of the sample."""
    ends = [2**40 if end is None else end + 1 for end in (row.end_frame, sample.end)]
    common = min(ends) - max(row.start_frame, sample.start)
    if 2 * common < ends[1] - sample.start:
        return 0
    return common / (max(ends) - min(row.start_frame, sample.start))
