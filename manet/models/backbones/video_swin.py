"""Video Swin Transformer (Liu et al., 2022)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.backbones.swin_layers import PatchEmbed, SwinStage
from manet.models.backbones.swin_weights import read_swin_weights
from manet.models.weights import load_strictly
from manet.registry import MODELS

ARCHS = {
    "tiny": dict(embed_dims=96, depths=(2, 2, 6, 2), num_heads=(3, 6, 12, 24)),
    "small": dict(embed_dims=96, depths=(2, 2, 18, 2), num_heads=(3, 6, 12, 24)),
    "base": dict(embed_dims=128, depths=(2, 2, 18, 2), num_heads=(4, 8, 16, 32)),
}


@MODELS.register_module()
class VideoSwin(BaseModule):
    """(B, 3, T, H, W) -> (B, C, T', H', W').

    Args:
        arch: 'tiny', 'small', 'base', or a dict of `embed_dims`, `depths` and `num_heads`.
        num_stages: With all stages it ends in the final norm; with fewer, in a patch merging.
        pretrained: 'kinetics400', 'timm/<model>', a URL or a file. Loaded on construction.
        frozen_stages: Train neither the patch embedding nor this many stages.
        with_cp: Recompute each block's activations in the backward pass, to save memory.
    """

    def __init__(
        self,
        arch: str | Mapping[str, Any] = "base",
        num_stages: int | None = None,
        pretrained: str | Path | None = None,
        patch_size: Sequence[int] = (2, 4, 4),
        window_size: Sequence[int] = (8, 7, 7),
        drop_path_rate: float = 0.1,
        frozen_stages: int = 0,
        with_cp: bool = False,
    ) -> None:
        super().__init__()
        self.dim, self.depths, self.heads = _sizes(arch)
        self.num_stages = len(self.depths) if num_stages is None else num_stages
        if not 1 <= self.num_stages <= len(self.depths):
            raise ManetError(f"VideoSwin: num_stages must be from 1 to {len(self.depths)}.")
        self.arch, self.pretrained = arch, pretrained
        self.patch, self.window = tuple(patch_size), tuple(window_size)
        self.drop_path_rate, self.with_cp = drop_path_rate, with_cp
        self.complete = self.num_stages == len(self.depths)
        self.out_channels = self.dim << min(self.num_stages, len(self.depths) - 1)

        self.patch_embed = PatchEmbed(self.patch, self.dim)
        self.layers = nn.ModuleList(
            self._stage(i, frozen=i < frozen_stages) for i in range(self.num_stages)
        )
        self.norm = nn.LayerNorm(self.out_channels) if self.complete else nn.Identity()
        self.patch_embed.requires_grad_(frozen_stages <= 0)
        if pretrained:
            load_strictly(self, self._pretrained_part(tail=False), pretrained)

    def forward(self, clips: Tensor) -> Tensor:
        x = self.patch_embed(clips)
        for stage in self.layers:
            x = stage(x)
        return self.norm(x).permute(0, 4, 1, 2, 3)

    def tail(self, pretrained: bool) -> nn.Module:
        """A fresh copy of what this backbone leaves out: the later stages and the final norm."""
        if self.complete:
            raise ManetError(
                "A SwinHead runs the stages that the backbone leaves out, and it leaves none. "
                f"Set model.backbone.num_stages={self.num_stages - 1}, or use a LinearHead."
            )
        stages = {i: self._stage(i) for i in range(self.num_stages, len(self.depths))}
        tail = SwinTail(stages, self.dim << (len(self.depths) - 1))
        if pretrained and self.pretrained:
            load_strictly(tail, self._pretrained_part(tail=True), self.pretrained)
        return tail

    def _stage(self, i: int, frozen: bool = False) -> SwinStage:
        ramp = torch.linspace(0, 0 if frozen else self.drop_path_rate, sum(self.depths))
        drop_paths = ramp.split(self.depths)[i].tolist()
        merge = i < len(self.depths) - 1
        stage = SwinStage(
            self.dim << i, self.heads[i], self.window, drop_paths, merge, self.with_cp
        )
        return stage.requires_grad_(not frozen)

    def _pretrained_part(self, tail: bool) -> dict[str, Tensor]:
        weights = read_swin_weights(str(self.pretrained), self.arch, self.patch[0], self.window[0])
        later = [f"layers.{i}." for i in range(self.num_stages, len(self.depths))]
        in_tail = () if self.complete else (*later, "norm.")
        return {key: value for key, value in weights.items() if key.startswith(in_tail) == tail}


class SwinTail(nn.Module):
    """(B, C, T, H, W) -> (B, C', T, H', W'): the last stages, under their usual names."""

    def __init__(self, stages: Mapping[int, SwinStage], out_channels: int) -> None:
        super().__init__()
        self.out_channels = out_channels
        self.layers = nn.ModuleDict({str(i): stage for i, stage in stages.items()})
        self.norm = nn.LayerNorm(out_channels)

    def forward(self, features: Tensor) -> Tensor:
        x = features.permute(0, 2, 3, 4, 1)
        for stage in self.layers.values():
            x = stage(x)
        return self.norm(x).permute(0, 4, 1, 2, 3)


def _sizes(arch: str | Mapping[str, Any]) -> tuple[int, list[int], list[int]]:
    sizes: Mapping[str, Any] = ARCHS.get(arch, {}) if isinstance(arch, str) else arch
    if set(sizes) != set(ARCHS["base"]):
        raise ManetError(
            f"VideoSwin: arch must be {', '.join(ARCHS)}, or a dict of embed_dims, depths and "
            f"num_heads, not {arch!r}."
        )
    dim, depths, heads = sizes["embed_dims"], list(sizes["depths"]), list(sizes["num_heads"])
    if len(heads) != len(depths) or any((dim << i) % n for i, n in enumerate(heads)):
        raise ManetError("VideoSwin: give each stage a number of heads that divides its width.")
    return dim, depths, heads
