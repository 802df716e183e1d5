"""Samples as pixels, cut from each person's tube."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from manet.datasets.dataset import Config, SampleDataset
from manet.datasets.inputs.footage import Footage, fill_cache, locate
from manet.datasets.sample import Sample
from manet.datasets.transforms.frames import distinct_windows
from manet.errors import ManetError
from manet.registry import DATASETS, TRANSFORMS, build
from manet.video.tube import TubeSettings
from manet.video.tube_cache import default_cache_dir


@DATASETS.register_module()
class ClipDataset(SampleDataset[Footage]):
    """Views are (T, H, W, 3) uint8 RGB. They come from the videos until `fill_cache` has run."""

    def __init__(
        self,
        *samples: Any,
        frames: Config | None = None,
        crop: Config | None = None,
        tube: Config | None = None,
        cache: bool = True,
        cache_dir: str | Path | None = None,
        **named: Any,
    ) -> None:
        self.frames = build(TRANSFORMS, {"type": "StridedFrames", **(frames or {})})
        self.crop = build(TRANSFORMS, {"type": "CropAndFlip", **(crop or {})})
        self.tube = build(TRANSFORMS, {"type": TubeSettings, **(tube or {})})
        self.cache_dir = Path(cache_dir or default_cache_dir()).expanduser() if cache else None
        super().__init__(*samples, **named)

    def locate(self, samples: Sequence[Sample]) -> list[Footage | ManetError]:
        return locate(samples, self.tube, self.cache_dir)

    def fill_cache(self) -> int:
        return fill_cache(self.contents)

    def views(
        self, content: Footage, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        render = self.crop.train(content.size, rng) if rng else self.crop.test
        side = self.crop.size if rng else self.crop.test_size or self.crop.size
        with content.open() as (length, read):
            windows, counts = distinct_windows(self.frames, length, rng)
            slots: dict[int, list[int]] = {}
            for slot, position in enumerate(windows.ravel().tolist()):
                slots.setdefault(position, []).append(slot)
            frames = np.empty((windows.size, side, side, 3), np.uint8)
            for position, image in read(set(slots)):
                frames[slots[position]] = render(image)
        return frames.reshape(*windows.shape, side, side, 3), counts
