"""Samples as pixels, cut from each person's tube."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from manet.datasets.inputs.base import Config, Input, Preprocess, Views, evenly_spaced
from manet.datasets.inputs.footage import Footage, fill_cache, locate, stream
from manet.datasets.sample import Sample
from manet.datasets.transforms.frames import distinct_windows
from manet.errors import ManetError, construct
from manet.registry import INPUTS, TRANSFORMS, build
from manet.video.tube import TubeSettings
from manet.video.tube_cache import default_cache_dir


@INPUTS.register_module("ClipDataset")
@dataclass(kw_only=True)
class PixelInput(Input[Footage]):
    """Views are (T, H, W, 3) uint8 RGB. They come from the videos until the cache is filled."""

    frames: Config | None = None
    crop: Config | None = None
    tube: Config | None = None
    cache: bool = True
    batch_size: ClassVar[int] = 1
    has_pixels: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sampler = build(TRANSFORMS, {"type": "StridedFrames", **(self.frames or {})})
        self.cropper = build(TRANSFORMS, {"type": "CropAndFlip", **(self.crop or {})})
        self.tube_settings = construct(TubeSettings, self.tube or {})
        folder = Path(self.cache_dir or default_cache_dir()).expanduser()
        self.cache_folder = folder if self.cache else None

    def locate(self, samples: Sequence[Sample]) -> list[Footage | ManetError]:
        return locate(samples, self.tube_settings, self.cache_folder)

    def stream(
        self, samples: Sequence[Sample], trained_fps: float | None
    ) -> Iterator[tuple[int, Footage]]:
        return stream(samples, self.tube_settings, trained_fps)

    def fill_cache(self, contents: Sequence[Footage]) -> list[str]:
        if not self.cache:
            return []
        return [f"{fill_cache(contents):,} new tubes cached in {self.cache_folder}."]

    def positions(self, length: int, rng: np.random.Generator | None) -> Views:
        """(V, T) frames of a tube of that length, and (V,) how often each view counts."""
        return distinct_windows(self.sampler, length, rng)

    def views(self, content: Footage, rng: np.random.Generator | None) -> Views:
        render = self.cropper.train(content.size, rng) if rng else self.cropper.test
        side = self.cropper.size if rng else self.cropper.test_size or self.cropper.size
        with content.open() as (length, read):
            windows, counts = self.positions(length, rng)
            slots: dict[int, list[int]] = {}
            for slot, position in enumerate(windows.ravel().tolist()):
                slots.setdefault(position, []).append(slot)
            frames = np.empty((windows.size, side, side, 3), np.uint8)
            for position, image in read(set(slots)):
                frames[slots[position]] = render(image)
        return frames.reshape(*windows.shape, side, side, 3), counts

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        return list(evenly_spaced(view))
