"""PoseC3D's input, drawn on the device, so that loaders hand over joints alone."""

from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from manet.pose.skeleton import COCO, JOINTS
from manet.registry import MODELS


def heatmaps(joints: Tensor, size: int, sigma: float) -> Tensor:
    """(..., 3) x, y in fractions and confidence -> (..., size, size) Gaussians of that height."""
    centres = joints[..., :2, None] * size
    pixels = torch.arange(size, device=joints.device)
    # The published weights saw each Gaussian cut off at these pixels.
    near = (pixels >= (centres - 3 * sigma).trunc()) & (pixels <= (centres + 3 * sigma).trunc())
    # A Gaussian is the outer product of a row and a column: 2 × size exponentials, not size².
    across, down = ((-(((pixels - centres) / sigma) ** 2) / 2).exp() * near).unbind(-2)
    return (down * joints[..., 2:])[..., :, None] * across[..., None, :]


@MODELS.register_module()
class HeatmapPreprocessor(BaseDataPreprocessor):
    """Turns `inputs` from (B, T, 18, 3) joints into (B, 17, T, size, size), in COCO's order."""

    def __init__(self, size: int = 56, sigma: float = 0.6) -> None:
        super().__init__(non_blocking=True)
        self.size, self.sigma = size, sigma
        order = torch.tensor([JOINTS.index(name) for name in COCO])
        self.register_buffer("order", order, persistent=False)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        data = self.cast_data(data)
        joints = data["inputs"].transpose(1, 2).index_select(1, self.order)
        return {**data, "inputs": heatmaps(joints, self.size, self.sigma)}
