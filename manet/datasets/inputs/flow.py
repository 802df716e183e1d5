"""Samples as optical flow, for the second stream of a two-stream network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from manet.datasets.inputs.base import Preprocess, Views, evenly_spaced
from manet.datasets.inputs.pixels import PixelInput
from manet.registry import INPUTS

LARGEST_FLOW = 20  # Pixels a frame, as in TSN's own flow images.


@INPUTS.register_module("FlowDataset")
@dataclass(kw_only=True)
class FlowInput(PixelInput):
    """Views are (T, H, W, 2 × stack) uint8: x and y flow over `stack` steps from each frame on.

    No movement is 128. Flow is found after cropping and mirroring, so its sign follows them.
    """

    stack: int = 5

    def positions(self, length: int, rng: np.random.Generator | None) -> Views:
        starts, counts = super().positions(max(length - self.stack, 1), rng)
        snippets = (starts[..., None] + np.arange(self.stack + 1)).clip(max=length - 1)
        return snippets.reshape(len(starts), -1), counts

    def finish(self, views: np.ndarray) -> np.ndarray:
        finder, flows = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST), []
        for snippet in views.reshape(-1, self.stack + 1, *views.shape[2:]):
            grey = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in snippet]
            flows.append(np.dstack([finder.calc(a, b, None) for a, b in pairwise(grey)]))
        levels = (np.array(flows) * (127 / LARGEST_FLOW) + 128).round().clip(0, 255)
        return levels.astype(np.uint8).reshape(len(views), -1, *levels.shape[1:])

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        """Red is x, and green is y."""
        return [np.dstack([f[..., :2], np.full_like(f[..., 0], 128)]) for f in evenly_spaced(view)]
