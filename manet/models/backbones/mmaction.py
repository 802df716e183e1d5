"""MMAction2's backbones, fitted to our shapes and loaded strictly."""

import re
import warnings
from collections.abc import Mapping
from copy import deepcopy
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.logging import MMLogger
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.weights import load_strictly, read_weights, with_input_channels
from manet.registry import MODELS, build


@MODELS.register_module()
class ClipBackbone(nn.Module):
    """(B, C, T, H, W) -> (B, C', T', H', W') through a 3-D network.

    Several pathways, such as SlowFast's, are averaged down to the first one's size and joined.

    Args:
        net: The backbone's config as MMAction2 has it, with `type='mmaction.X'`.
        out_channels: What MMAction2's config gives its head as `in_channels`.
        pretrained: An MMAction2 checkpoint as a URL or a file. Loaded on construction.
    """

    def __init__(
        self, net: Mapping[str, Any], out_channels: int, pretrained: str | None = None
    ) -> None:
        super().__init__()
        if str(net.get("type")).startswith("mmaction."):
            require_mmaction(net["type"])
        if net.get("pretrained"):
            raise ManetError(
                "MMAction2 would skip weights that do not fit. Move `pretrained` from "
                "model.backbone.net to model.backbone."
            )
        self.net = build(MODELS, deepcopy(net))  # SlowFast writes into its config.
        self.out_channels = out_channels
        # This class has no `init_weights`, so the runner never calls the net's over loaded ones.
        if pretrained:
            load_strictly(self.net, self._backbone_of(read_weights(pretrained)), pretrained)
        else:
            _initialise(self.net)

    def forward(self, clips: Tensor) -> Tensor:
        features = self._run(clips)
        if features.ndim != 5 or features.shape[1] != self.out_channels:
            raise ManetError(
                f"model.backbone gives {tuple(features.shape)}, not (B, {self.out_channels}, T, H, "
                "W). Set its out_channels, and choose a net that returns feature maps."
            )
        return features

    def _run(self, clips: Tensor) -> Tensor:
        paths = self.net(clips)
        if torch.is_tensor(paths):
            return paths[..., None, None, None] if paths.ndim == 2 else paths  # C3D gives a vector.
        return torch.cat([F.adaptive_avg_pool3d(path, paths[0].shape[2:]) for path in paths], 1)

    def _backbone_of(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return {
            key.removeprefix("backbone."): value
            for key, value in weights.items()
            if not key.startswith(("cls_head.", "data_preprocessor."))
        }


@MODELS.register_module()
class FrameBackbone(ClipBackbone):
    """The same through a 2-D network, frame by frame. A head's average is TSN's consensus.

    `pretrained` may also be an ImageNet ResNet of timm or torchvision. With other inputs than RGB,
    such as optical flow, each starts from the mean of its colours.
    """

    def _run(self, clips: Tensor) -> Tensor:
        features = self.net(clips.transpose(1, 2).flatten(0, 1))
        return features.unflatten(0, (-1, clips.shape[2])).transpose(1, 2)

    def _backbone_of(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        if "bn1.weight" in weights:
            weights = {
                _from_torchvision(k): v for k, v in weights.items() if not k.startswith("fc.")
            }
        channels = getattr(self.net, "in_channels", 3)
        return with_input_channels(super()._backbone_of(weights), "conv1.conv.weight", channels)


def require_mmaction(name: str) -> None:
    if not _import_mmaction():
        raise ManetError(f"{name} needs MMAction2, which installs on x86-64 Linux.")


def is_mmaction_name(name: str) -> bool:
    """Whether a `type` is one of MMAction2's backbones or losses, or a layer in their configs."""
    if not _import_mmaction():
        return False
    from mmaction.models import backbones, losses
    from mmaction.models.backbones.resnet3d_slowfast import pathway_cfg

    names = {f"mmaction.{part}" for part in (*backbones.__all__, *losses.__all__)}
    return name in {*names, *pathway_cfg, *MODELS.root.module_dict}


def _import_mmaction() -> bool:
    with warnings.catch_warnings(action="ignore"):  # ... of mmcv operators that no backbone uses.
        return bool(find_spec("mmaction") and import_module("mmaction.models"))


def _from_torchvision(key: str) -> str:
    """MMAction2 wraps each convolution with its norm."""
    key = re.sub(r"(conv\d)", r"\1.conv", key)
    key = re.sub(r"bn(\d)", r"conv\1.bn", key)
    return key.replace("downsample.0", "downsample.conv").replace("downsample.1", "downsample.bn")


def _initialise(net: nn.Module) -> None:
    """Without mmengine's line on the console for every parameter."""
    logger = MMLogger.get_current_instance()
    logger.addFilter(silence := lambda record: False)
    try:
        net.init_weights()  # type: ignore[operator]
    finally:
        logger.removeFilter(silence)
