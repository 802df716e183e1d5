"""ST-ConvPose: joints across, time down, and a ResNet over the resulting image."""

from collections.abc import Sequence
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from manet.errors import ManetError
from manet.models.encoders.joints import JointEncoder, velocities
from manet.models.weights import load_strictly, read_weights, with_input_channels
from manet.pose.skeleton import JHMDB, JOINTS, NTU, PARENTS, PENN
from manet.registry import MODELS

ORDERS = {"ntu": NTU, "jhmdb": JHMDB, "penn": PENN}
ARCHS = ("resnet18", "resnet34", "resnet50", "resnet101")
CHANNELS = ("position", "velocity", "bones")


@MODELS.register_module()
class STConvPose(JointEncoder):
    """Args:
    order: Whose order the joints are in: 'ntu', 'jhmdb' or 'penn'.
    channels: An x and a y channel for each. The paper has 'position' alone.
    pretrained: 'timm/<model>', a ResNet's weights, or a checkpoint of another ST-ConvPose.
    frozen: Keep the network as it is, batch norm included.
    """

    def __init__(
        self,
        arch: str = "resnet50",
        order: str = "ntu",
        size: int = 64,
        channels: Sequence[str] = ("position",),
        pretrained: str | None = None,
        frozen: bool = False,
        **part: Any,
    ) -> None:
        import timm

        super().__init__(**part)
        for key, given, known in (
            ("arch", [arch], ARCHS),
            ("order", [order], ORDERS),
            ("channels", channels, CHANNELS),
        ):
            if not given or not set(given) <= set(known):
                raise ManetError(f"model.backbone.{key} takes {', '.join(known)}.")
        self.names = tuple(name for name in ORDERS[order] if name in self.names)
        parents = [JOINTS[PARENTS[JOINTS.index(name)]] for name in self.names]
        self.parents = [self.names.index(p) if p in self.names else 0 for p in parents]
        self.size, self.channels, self.frozen = size, tuple(channels), frozen
        self.net: Any = timm.create_model(arch, in_chans=2 * len(channels), num_classes=0)
        self.out_channels = self.net.num_features
        if pretrained:
            weights = self._encoder_weights(read_weights(pretrained), part.get("joints", "body"))
            weights = with_input_channels(weights, "conv1.weight", 2 * len(channels))
            load_strictly(self.net, weights, pretrained)
        self.net.to(memory_format=torch.channels_last).requires_grad_(not frozen)

    def image(self, points: Tensor) -> Tensor:
        """(B, T, J, 2) -> (B, channels, size, size), each pair of channels spanning 0 to 255."""
        layers = {
            "position": points,
            "velocity": velocities(points),
            "bones": points - points[:, :, self.parents],
        }
        image = torch.stack([layers[name] for name in self.channels], dim=3)
        low, high = (f(image, dim=(1, 2, 4), keepdim=True) for f in (torch.amin, torch.amax))
        image = 255 * (image - low) / (high - low).clamp(min=1e-3)
        return F.interpolate(image.flatten(3).permute(0, 3, 1, 2), self.size, mode="bilinear")

    def encode(self, points: Tensor) -> Tensor:
        return self.net((self.image(points) - 128) / 64)

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)

    def _encoder_weights(self, weights: dict[str, Tensor], part: object) -> dict[str, Tensor]:
        """From a checkpoint, the encoder of this part, or else that of the whole body."""
        for prefix in (f"backbone.{part}.net.", "backbone.body.net."):
            if found := {
                k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)
            }:
                return found
        return {key: value for key, value in weights.items() if not key.startswith("fc.")}
