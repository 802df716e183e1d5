"""Other projects' Swin weights, translated to the original Video Swin repository's names."""

import re
from typing import Any

import torch
from torch import Tensor

from manet.errors import ManetError
from manet.models.weights import read_weights

KINETICS = {"tiny": "Swin3D_T_Weights", "small": "Swin3D_S_Weights", "base": "Swin3D_B_Weights"}
NOT_BACKBONE = re.compile(r"^(cls_)?head\.|relative_position_index$|attn_mask$")


def read_swin_weights(
    pretrained: str, arch: Any, patch_frames: int, window_frames: int
) -> dict[str, Tensor]:
    """A whole backbone's weights; those of an image model are inflated over time."""
    found = read_weights(_kinetics_url(arch) if pretrained == "kinetics400" else pretrained)
    weights = {_rename(key): value for key, value in found.items()}
    weights = {key: value for key, value in weights.items() if not NOT_BACKBONE.search(key)}
    if "layers.0.downsample.norm.weight" not in weights:
        # timm counts each patch merging to the stage after it.
        weights = {
            re.sub(r"(\d+)(?=\.downsample)", lambda m: str(int(m[1]) - 1), key): value
            for key, value in weights.items()
        }
    if weights.get("patch_embed.proj.weight", torch.empty(0)).ndim == 4:
        return _inflate(weights, patch_frames, window_frames)
    return weights


def _kinetics_url(arch: Any) -> str:
    from torchvision.models import video

    if not isinstance(arch, str):
        raise ManetError(f"Kinetics-400 weights exist only for arch={', '.join(KINETICS)}.")
    return getattr(video, KINETICS[arch]).KINETICS400_V1.url


def _rename(key: str) -> str:
    key = key.removeprefix("module.").removeprefix("backbone.")
    key = re.sub(r"^norm3\.", "norm.", key)  # MMAction2
    if match := re.match(r"features\.(\d+)\.(.*)", key):  # torchvision: stage, merging, stage...
        stage, is_merging = divmod(int(match[1]), 2)
        key = f"layers.{stage}.{'downsample' if is_merging else 'blocks'}.{match[2]}"
    return key.replace(".mlp.0.", ".mlp.fc1.").replace(".mlp.3.", ".mlp.fc2.")


def _inflate(
    weights: dict[str, Tensor], patch_frames: int, window_frames: int
) -> dict[str, Tensor]:
    """Spread image weights over time, so that a still clip gives the image model's features."""
    inflated = dict(weights)
    for key, value in weights.items():
        if key == "patch_embed.proj.weight":
            inflated[key] = value[:, :, None].repeat(1, 1, patch_frames, 1, 1) / patch_frames
        elif key.endswith("relative_position_bias_table"):
            inflated[key] = value.repeat(2 * window_frames - 1, 1)
    return inflated
