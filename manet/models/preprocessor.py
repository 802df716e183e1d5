"""What happens to a batch on the device, before the backbone sees it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from manet.registry import MODELS, build


@MODELS.register_module()
class PlainPreprocessor(BaseDataPreprocessor):
    """Moves a batch to the device. Subclasses also `convert` its inputs.

    Args:
        blending: The config of MixUp or CutMix, for training.
    """

    def __init__(self, blending: Mapping[str, Any] | None = None) -> None:
        super().__init__(non_blocking=True)
        self.blending = build(MODELS, blending) if blending else None

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        moved = self.cast_data(data)
        moved["inputs"] = self.convert(moved["inputs"])
        if training and self.blending:
            # The labels are still on the CPU, so pairing the samples does not wait for a GPU.
            moved["inputs"], labels = self.blending(moved["inputs"], data["labels"])
            moved["labels"] = self.cast_data(labels)
        return moved

    def convert(self, inputs: Tensor) -> Tensor:
        return inputs


@MODELS.register_module()
class ClipPreprocessor(PlainPreprocessor):
    """(B, T, H, W, 3) uint8 RGB -> (B, 3, T, H, W) normalised floats."""

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        blending: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(blending)
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("std", torch.tensor(std), persistent=False)

    def convert(self, inputs: Tensor) -> Tensor:
        # Whole rows of pixels at a time: broadcasting over three channels does not vectorise.
        mean, std = self.mean.repeat(inputs.shape[3]), self.std.repeat(inputs.shape[3])
        rows = (inputs.flatten(3) - mean).div_(std)
        return rows.view(inputs.shape).permute(0, 4, 1, 2, 3)
