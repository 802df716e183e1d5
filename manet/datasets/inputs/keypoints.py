"""Samples as joints. No video is decoded, and none needs to be there."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from manet.datasets.dataset import Config, SampleDataset
from manet.datasets.sample import Sample
from manet.datasets.transforms.frames import distinct_windows
from manet.errors import ManetError
from manet.pose.track import Track, read_tracks
from manet.registry import DATASETS, TRANSFORMS, build


@DATASETS.register_module()
class PoseDataset(SampleDataset[Track]):
    """Views are (T, 18, 3) float32 joints, between the frames where the person is first and last
    seen. Joints are held in memory, so `cache_dir` has nothing to keep.
    """

    def __init__(
        self,
        *samples: Any,
        frames: Config | None = None,
        crop: Config | None = None,
        cache_dir: str | Path | None = None,
        **named: Any,
    ) -> None:
        self.frames = build(TRANSFORMS, {"type": "SpreadFrames", **(frames or {})})
        self.crop = build(TRANSFORMS, {"type": "JointCrop", **(crop or {})})
        super().__init__(*samples, **named)

    def locate(self, samples: Sequence[Sample]) -> list[Track | ManetError]:
        read = lru_cache(maxsize=64)(read_tracks)
        found: list[Track | ManetError] = []
        for sample in samples:
            try:
                found.append(sample.track(tracks_of(sample, read)))
            except ManetError as error:
                found.append(error)
        return found

    def views(
        self, content: Track, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        first, last = content.frames[[0, -1]]
        windows, counts = distinct_windows(self.frames, last - first + 1, rng)
        joints = content.nearest(first + windows)
        views = self.crop.train(joints, rng) if rng else self.crop.test(joints)
        return views.astype(np.float32), np.resize(counts, len(views))


def tracks_of(sample: Sample, read: Callable[[Path, bool], dict[int, Track]]) -> dict[int, Track]:
    """Everybody in the sample's joints."""
    if sample.poses:
        return {sample.person or 0: sample.poses} if len(sample.poses.frames) else {}
    if sample.joints is None:
        raise ManetError("this model needs joints, and there is no joints/ folder.")
    return read(sample.joints, sample.from_film_start)
