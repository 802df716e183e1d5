"""MixUp and CutMix, between samples that have labels for the same things.

Mixing a known label with an absent one would give a target that nobody knows. So a sample that has
only emotions is mixed with another such, and one that is alone of its kind stays as it is.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from manet.errors import ManetError
from manet.registry import MODELS


def partners(labels: Mapping[str, Tensor]) -> Tensor:
    """(B, classes) labels by task -> (B,) the sample that each is mixed with."""
    absent = torch.cat([task_labels.isnan() for task_labels in labels.values()], dim=1)
    kinds = absent.unique(dim=0, return_inverse=True)[1]
    order, found = torch.randperm(len(kinds)), torch.empty_like(kinds)
    for kind in kinds.unique():
        members = order[kinds[order] == kind]
        found[members] = members.roll(1)
    return found


def _to(indexes: Tensor, inputs: Tensor) -> Tensor:
    return indexes.to(inputs.device, non_blocking=True)


@MODELS.register_module()
class MixUp(nn.Module):
    """A weighted mean of two samples. Each batch draws its weight from Beta(alpha, alpha)."""

    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__()
        if not alpha > 0:
            raise ManetError("model.data_preprocessor.blending.alpha must be above 0.")
        self.shares = torch.distributions.Beta(float(alpha), float(alpha))

    def forward(self, inputs: Any, labels: Mapping[Any, Tensor]) -> tuple[Any, dict[Any, Tensor]]:
        """With streams, `labels` also has each one's name, and NaN for a sample that lacks it."""
        other, share = partners(labels), self.shares.sample().item()
        if torch.is_tensor(inputs):
            inputs, share = self.mix(inputs, inputs[_to(other, inputs)], share)
        else:
            inputs = {
                name: self._mix_stream(own, labels[name][:, 0].isfinite(), other, share)
                for name, own in inputs.items()
            }
        return inputs, {name: rows.lerp(rows[other], share) for name, rows in labels.items()}

    def _mix_stream(
        self, batch: Mapping[str, Tensor], present: Tensor, other: Tensor, share: float
    ) -> dict[str, Tensor]:
        """A stream has one view for each sample in which it is present."""
        if type(self) is not MixUp:
            raise ManetError(f"{type(self).__name__} needs one input. For streams, use MixUp.")
        views = (present.cumsum(0) - 1)[other[present]]
        return {
            key: rows if key == "weights" else rows.lerp(rows[_to(views, rows)], share)
            for key, rows in batch.items()
        }

    def mix(self, inputs: Tensor, others: Tensor, share: float) -> tuple[Tensor, float]:
        """The inputs with about that share of the others in them, and the exact share."""
        return inputs.lerp(others, share), share


@MODELS.register_module()
class CutMix(MixUp):
    """One rectangle of every frame comes from another (B, C, T, H, W) clip."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__(alpha)

    def mix(self, inputs: Tensor, others: Tensor, share: float) -> tuple[Tensor, float]:
        if inputs.ndim != 5:
            raise ManetError("CutMix needs frames. For joints and sequences, use MixUp.")
        height, width = inputs.shape[-2:]
        rows, columns = round(height * share**0.5), round(width * share**0.5)
        top, left = (int(torch.randint(room + 1, ())) for room in (height - rows, width - columns))
        box, mixed = (..., slice(top, top + rows), slice(left, left + columns)), inputs.clone()
        mixed[box] = others[box]
        return mixed, rows * columns / (height * width)
