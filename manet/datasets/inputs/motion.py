"""Samples as repaired, normalised joints at evenly spaced times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manet.datasets.dataset import Config, SampleDataset
from manet.datasets.inputs.keypoints import tracks_of
from manet.datasets.sample import Sample, label_matrix
from manet.datasets.transforms.augment import JointAugment
from manet.errors import ManetError
from manet.pose.normalise import TORSO, normalise
from manet.pose.repair import LONGEST_GAP, repair
from manet.pose.skeleton import mirrored
from manet.pose.track import Track, read_tracks
from manet.registry import DATASETS, TRANSFORMS, build

USUAL_RATE = 30  # For the length of a gap, where a table gives no rate.


@dataclass(frozen=True)
class Recording:
    """A track that is repaired when it is first needed, and once for all of its windows."""

    raw: Track
    rate: float

    @cached_property
    def track(self) -> Track:
        return repair(self.raw, self.rate)


class Span(NamedTuple):
    recording: Recording
    first: float  # frames
    last: float
    may_flip: bool = True


@DATASETS.register_module()
class MotionDataset(SampleDataset[Span]):
    """Views are (length, 18, 3) float32: x and y with a torso of 240, and whether each was seen.

    Args:
        length: Frames in a view. They are interpolated, so a recording's rate does not matter.
        window: Seconds around the sample's middle. None takes the sample's own range.
        adjacent: Centre each frame on the neck's mean over this many, or None for the whole view,
            which keeps the body's own movement.
        augment: Arguments of `JointAugment`, for training.
        test_mirror: Average each test view with its mirror image.
    """

    def __init__(
        self,
        *samples: Any,
        length: int = 30,
        window: float | None = None,
        adjacent: int | None = None,
        augment: Config | None = None,
        test_mirror: bool = False,
        cache_dir: str | Path | None = None,
        **named: Any,
    ) -> None:
        if length < 8 or (window is not None and window <= 0):
            raise ManetError("dataset.length must be at least 8, and dataset.window above 0.")
        self.length, self.window, self.adjacent = length, window, adjacent
        self.augment = build(TRANSFORMS, {"type": JointAugment, **(augment or {})})
        self.test_mirror = test_mirror
        super().__init__(*samples, **named)
        if self.split == "train" and self.augment.flip:
            self._keep_sides_apart()

    def _keep_sides_apart(self) -> None:
        """Classes that are each other's mirror images, such as a raised left hand and a raised
        right one, would become one class if they were mirrored.
        """
        for name, task in self.tasks.items():
            members = label_matrix(self.samples, task).reshape(-1, len(task.labels)).T == 1
            poses = {
                i: self._typical(np.flatnonzero(own)) for i, own in enumerate(members) if own.any()
            }
            for a, b in combinations(poses, 2):
                plain, turned = (np.std(poses[a][i] - poses[b][0]) for i in (0, 1))
                if turned < min(plain / 2, TORSO / 10):
                    for i in np.flatnonzero(members[a] | members[b]):
                        self.contents[i] = self.contents[i]._replace(may_flip=False)
                    pair = f"{task.labels[a]} and {task.labels[b]}"
                    self.notes.append(f"{name}: {pair} are mirror images, so neither is mirrored.")

    def _typical(self, rows: np.ndarray) -> np.ndarray:
        """The mean pose of some of the samples in each half of the view, and its mirror image."""
        views = [self.views(self.contents[i], None)[0][0] for i in rows[:: len(rows) // 24 + 1]]
        halves = np.stack([half.mean(axis=0) for half in np.array_split(np.mean(views, axis=0), 2)])
        return np.stack([halves, mirrored(halves)])[..., :2]

    def locate(self, samples: Sequence[Sample]) -> list[Span | ManetError]:
        read = lru_cache(maxsize=64)(read_tracks)
        recordings: dict[tuple[str, int | None], Recording] = {}
        found: list[Span | ManetError] = []
        for sample in samples:
            try:
                if (key := sample.key[:2]) not in recordings:
                    whole = replace(sample, start=0, end=None).track(tracks_of(sample, read))
                    recordings[key] = Recording(whole, sample.rate or USUAL_RATE)
                found.append(self._span(sample, recordings[key]))
            except ManetError as error:
                found.append(error)
        return found

    def _span(self, sample: Sample, recording: Recording) -> Span:
        if self.window is None:
            frames = sample.track({sample.person or 0: recording.raw}).frames
            return Span(recording, frames[0], frames[-1])
        if sample.rate is None:
            raise ManetError("dataset.window is in seconds, so this row needs an fps.")
        end = recording.raw.frames[-1] if sample.end is None else sample.end
        middle, half = (sample.start + end) / 2, self.window * sample.rate / 2
        return Span(recording, middle - half, middle + half)

    def views(
        self, content: Span, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        recording, first, last, _ = content
        shares = self.augment.times(self.length, rng) if rng else np.linspace(0, 1, self.length)
        joints = recording.track.at(
            first + shares * (last - first), LONGEST_GAP * recording.rate / 2
        )
        joints = normalise(joints, self.adjacent)
        if rng:
            views = [self.augment.pose(joints, rng, content.may_flip)]
        else:
            views = [joints, mirrored(joints)] if self.test_mirror else [joints]
        return np.array(views, np.float32), np.ones(len(views))
