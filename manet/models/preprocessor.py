"""What happens to a batch on the device, before the backbone sees it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor, nn

from manet.errors import ManetError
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
            keys = [key for key in ("labels", "label_weights") if key in data]
            rows = {(key, task): value for key in keys for task, value in data[key].items()}
            moved["inputs"], rows = self.blending(moved["inputs"], rows | self.gaps(data["inputs"]))
            for key in keys:
                moved[key] = self.cast_data({task: rows[key, task] for task in data[key]})
        return moved

    def gaps(self, inputs: Any) -> dict[Any, Tensor]:
        """By stream, (B, 1) that is NaN where a sample lacks it, as an absent label is."""
        return {}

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


@MODELS.register_module()
class StreamPreprocessor(PlainPreprocessor):
    """Converts each stream's views with its own preprocessor. The backbone names those."""

    def __init__(
        self, converters: Mapping[str, Mapping[str, Any]], blending: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(blending)
        built = {name: build(MODELS, config) for name, config in converters.items()}
        if any(converter.blending for converter in built.values()):
            raise ManetError("Streams are blended together: set model.data_preprocessor.blending.")
        self.converters: Any = nn.ModuleDict(built)

    def convert(self, inputs: Any) -> Any:
        return {
            name: {**own, "views": self.converters[name].convert(own["views"])}
            if "views" in own
            else own
            for name, own in inputs.items()
        }

    def gaps(self, inputs: Any) -> dict[Any, Tensor]:
        return {name: 0 / own["weights"].sum(dim=1, keepdim=True) for name, own in inputs.items()}


def preprocessor_for(backbone: Any, changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """The config that a backbone asks for, or else that of ImageNet's clips, with some changes."""
    usual, changes = getattr(backbone, "preprocessor", {"type": "ClipPreprocessor"}), changes or {}
    return {**usual, **changes} if changes.get("type") in (None, usual["type"]) else dict(changes)
