"""Samples as joints in a still box, for PoseC3D. No video needs to be there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manet.datasets.inputs.base import Config, Input, Preprocess, Views, evenly_spaced, locate_each
from manet.datasets.sample import Sample
from manet.datasets.transforms.frames import distinct_windows
from manet.errors import ManetError
from manet.pose.skeleton import JOINTS
from manet.pose.track import Track
from manet.recordings.recording import Recording
from manet.registry import INPUTS, TRANSFORMS, build


@INPUTS.register_module("PoseDataset")
@dataclass(kw_only=True)
class KeypointInput(Input[Track]):
    """Views are (T, 18, 3) float32 joints, from a sample's first sighting to its last."""

    frames: Config | None = None
    crop: Config | None = None
    batch_size = 4  # Each view becomes 10 MB of heatmaps.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sampler = build(TRANSFORMS, {"type": "SpreadFrames", **(self.frames or {})})
        self.cropper = build(TRANSFORMS, {"type": "JointCrop", **(self.crop or {})})

    def locate(self, samples: Sequence[Sample]) -> list[Track | ManetError]:
        def track_of(sample: Sample, recording: Recording) -> Track:
            return recording.squared(recording.track(sample.person, sample.start, sample.end))

        return locate_each(samples, track_of)

    def views(self, content: Track, rng: np.random.Generator | None) -> Views:
        first, last = content.frames[[0, -1]]
        windows, counts = distinct_windows(self.sampler, last - first + 1, rng)
        joints = content.nearest(first + windows)
        views = self.cropper.train(joints, rng) if rng else self.cropper.test(joints)
        return views.astype(np.float32), np.resize(counts, len(views))

    def example(self, rng: np.random.Generator) -> np.ndarray:
        return rng.random((self.sampler.test(1000).shape[1], len(JOINTS), 3), np.float32)

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        """The model's heatmaps, each joint in a colour."""
        from matplotlib import colormaps

        maps = preprocess(evenly_spaced(view))
        colours = colormaps["hsv"](np.linspace(0, 0.9, len(maps)))[:, :3]
        return list(np.sqrt(np.tensordot(maps, colours, (0, 0)).clip(0, 1)))
