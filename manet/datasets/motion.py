"""Samples as repaired, normalised joints at evenly spaced times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manet.datasets.augment import JointAugment
from manet.datasets.dataset import Config, SampleDataset
from manet.datasets.poses import tracks_of
from manet.datasets.sample import Sample
from manet.errors import ManetError
from manet.pose.normalise import normalise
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
        recording, first, last = content
        shares = self.augment.times(self.length, rng) if rng else np.linspace(0, 1, self.length)
        joints = recording.track.at(
            first + shares * (last - first), LONGEST_GAP * recording.rate / 2
        )
        joints = normalise(joints, self.adjacent)
        if rng:
            views = [self.augment.pose(joints, rng)]
        else:
            views = [joints, mirrored(joints)] if self.test_mirror else [joints]
        return np.array(views, np.float32), np.ones(len(views))
