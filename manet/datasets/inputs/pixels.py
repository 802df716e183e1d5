"""Samples as pixels, cut from a tube around the person, their head or the scene."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from manet.datasets.inputs.base import Config, Input, Preprocess, Views, evenly_spaced
from manet.datasets.inputs.footage import Footage, fill_cache, load, locate, planned
from manet.datasets.inputs.framing import BodyFraming, HeadFraming, SceneFraming
from manet.datasets.sample import Sample
from manet.datasets.transforms.crops import Render
from manet.datasets.transforms.frames import distinct_windows
from manet.errors import ManetError, construct
from manet.registry import INPUTS, TRANSFORMS, build
from manet.video.tube_cache import default_cache_dir


@INPUTS.register_module("ClipDataset")
@dataclass(kw_only=True)
class PixelInput(Input[Footage]):
    """Views are (T, H, W, 3) uint8 RGB. They come from the videos until the cache is filled."""

    frames: Config | None = None
    crop: Config | None = None
    tube: Config | None = None
    cache: bool = True
    batch_size = 1
    framing_type: ClassVar[type[BodyFraming]] = BodyFraming
    has_pixels: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sampler = build(TRANSFORMS, {"type": "StridedFrames", **(self.frames or {})})
        self.cropper = build(TRANSFORMS, {"type": "CropAndFlip", **(self.crop or {})})
        self.framing = construct(self.framing_type, self.tube or {}, "dataset.tube")
        folder = Path(self.cache_dir or default_cache_dir()).expanduser()
        self.cache_folder = folder if self.cache else None

    def locate(self, samples: Sequence[Sample]) -> list[Footage | ManetError]:
        return locate(samples, self.framing, self.cache_folder)

    def stream(
        self, samples: Sequence[Sample], trained_fps: float | None
    ) -> Iterator[tuple[int, Footage]]:
        footage = planned(samples, self.framing, trained_fps)
        requests = {i: (found, self.needed(found, None)) for i, found in footage.items()}
        return load(requests, title=samples[0].name)

    def fill_cache(self, contents: Sequence[Footage]) -> list[str]:
        if not self.cache:
            return []
        return [f"{fill_cache(contents):,} new tubes cached in {self.cache_folder}."]

    def positions(self, length: int, rng: np.random.Generator | None) -> Views:
        """(V, T) frames of a tube of that length, and (V,) how often each view counts."""
        return distinct_windows(self.sampler, length, rng)

    def needed(self, content: Footage, rng: np.random.Generator | None) -> set[int]:
        """The positions that `views` reads, given a generator in the same state."""
        _, (windows, _) = self._draw(content, len(content.frames), rng)
        return set(windows.ravel().tolist())

    def _draw(
        self, content: Footage, length: int, rng: np.random.Generator | None
    ) -> tuple[Render, Views]:
        render = self.cropper.train(content.size, rng) if rng else self.cropper.test
        return render, self.positions(length, rng)

    def views(self, content: Footage, rng: np.random.Generator | None) -> Views:
        side = self.cropper.size if rng else self.cropper.test_size or self.cropper.size
        with content.open() as (length, read):
            render, (windows, counts) = self._draw(content, length, rng)
            slots: dict[int, list[int]] = {}
            for slot, position in enumerate(windows.ravel().tolist()):
                slots.setdefault(position, []).append(slot)
            frames = np.empty((windows.size, side, side, 3), np.uint8)
            for position, image in read(set(slots)):
                frames[slots[position]] = render(image)
        return frames.reshape(*windows.shape, side, side, 3), counts

    def example(self, rng: np.random.Generator) -> np.ndarray:
        frames = self.positions(1000, None)[0].shape[1]
        side = self.cropper.test_size or self.cropper.size
        return self.finish(rng.integers(256, size=(1, frames, side, side, 3), dtype=np.uint8))[0]

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        return list(evenly_spaced(view))


@INPUTS.register_module("HeadDataset")
@dataclass(kw_only=True)
class HeadInput(PixelInput):
    """The same of the person's head."""

    framing_type = HeadFraming


@INPUTS.register_module("SceneDataset")
@dataclass(kw_only=True)
class SceneInput(PixelInput):
    """The same of the whole frame. `tube.person` is 'marked', 'hidden' or 'unmarked'."""

    framing_type = SceneFraming
