"""PoseC3D's input, drawn on the device, so that loaders hand over joints alone."""

from typing import Any

import torch
from torch import Tensor

from manet.models.preprocessor import PlainPreprocessor
from manet.pose.skeleton import COCO, JOINTS
from manet.registry import MODELS


def heatmaps(joints: Tensor, size: int, sigma: float) -> Tensor:
    """(..., J, 3) x, y in fractions and confidence -> (..., size, size, J) Gaussians that high."""
    *outer, count, _ = joints.shape
    centres = joints[..., :2, None] * size
    # The published weights saw each Gaussian cut off at three sigmas, so only a patch is drawn.
    pixels = (centres - 3 * sigma).trunc() + torch.arange(int(6 * sigma) + 2, device=joints.device)
    near = (pixels <= (centres + 3 * sigma).trunc()) & (pixels >= 0) & (pixels < size)
    across, down = ((-(((pixels - centres) / sigma) ** 2) / 2).exp() * near).unbind(-2)
    patches = (down * joints[..., 2:])[..., None] * across[..., None, :]
    x, y = pixels.long().clamp(0, size - 1).unbind(-2)
    channels = torch.arange(count, device=joints.device)[:, None]
    cells = (y * size * count + channels)[..., None] + (x * count)[..., None, :]
    maps = joints.new_zeros(*outer, size * size * count)
    return maps.scatter_add_(-1, cells.flatten(-3), patches.flatten(-3)).view(
        *outer, size, size, -1
    )


@MODELS.register_module()
class HeatmapPreprocessor(PlainPreprocessor):
    """Turns `inputs` from (B, T, 18, 3) joints into (B, 17, T, size, size), in COCO's order."""

    def __init__(self, size: int = 56, sigma: float = 0.6, **plain: Any) -> None:
        super().__init__(**plain)
        self.size, self.sigma = size, sigma
        order = torch.tensor([JOINTS.index(name) for name in COCO])
        self.register_buffer("order", order, persistent=False)

    def convert(self, inputs: Tensor) -> Tensor:
        maps = heatmaps(inputs.index_select(2, self.order), self.size, self.sigma)
        # Channels stay last in memory, where convolutions are quicker.
        return maps.permute(0, 4, 1, 2, 3)
