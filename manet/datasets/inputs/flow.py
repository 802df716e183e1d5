"""Samples as optical flow, for the second stream of a two-stream network."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from manet.datasets.inputs.footage import Footage
from manet.datasets.inputs.pixels import ClipDataset
from manet.datasets.transforms.frames import distinct_windows
from manet.registry import DATASETS

LARGEST_FLOW = 20  # Pixels a frame, as in TSN's own flow images.


@DATASETS.register_module()
class FlowDataset(ClipDataset):
    """Views are (T, H, W, 2 × stack) uint8: x and y flow over `stack` steps from each frame on.

    No movement is 128. Flow is found after cropping and mirroring, so its sign follows them.
    """

    def __init__(self, *samples: Any, stack: int = 5, **named: Any) -> None:
        self.stack = stack
        super().__init__(*samples, **named)

    def views(
        self, content: Footage, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        render = self.crop.train(content.size, rng) if rng else self.crop.test
        with content.open() as (length, read):
            starts, counts = distinct_windows(self.frames, max(length - self.stack, 1), rng)
            positions = (starts[..., None] + np.arange(self.stack + 1)).clip(max=length - 1)
            grey = {
                position: cv2.cvtColor(render(image), cv2.COLOR_RGB2GRAY)
                for position, image in read(set(positions.ravel().tolist()))
            }
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flows = [
            np.dstack([finder.calc(grey[a], grey[b], None) for a, b in pairwise(snippet)])
            for snippet in positions.reshape(-1, self.stack + 1)
        ]
        levels = (np.array(flows) * (127 / LARGEST_FLOW) + 128).round().clip(0, 255)
        return levels.astype(np.uint8).reshape(*starts.shape, *levels.shape[1:]), counts
