"""Normalising on the device, so that loaders hand over a quarter of the bytes."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor

from manet.registry import MODELS


@MODELS.register_module()
class ClipPreprocessor(BaseDataPreprocessor):
    """Turns a batch's `inputs` from (B, T, H, W, 3) uint8 RGB into (B, 3, T, H, W) floats."""

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
    ) -> None:
        super().__init__(non_blocking=True)
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("std", torch.tensor(std), persistent=False)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        data = self.cast_data(data)
        pixels = data["inputs"]
        # Whole rows of pixels at a time: broadcasting over three channels does not vectorise.
        mean, std = self.mean.repeat(pixels.shape[3]), self.std.repeat(pixels.shape[3])
        rows = (pixels.flatten(3) - mean).div_(std)
        return {**data, "inputs": rows.view(pixels.shape).permute(0, 4, 1, 2, 3)}


@MODELS.register_module()
class PlainPreprocessor(BaseDataPreprocessor):
    """Moves a batch to the device, and leaves it as it is."""
