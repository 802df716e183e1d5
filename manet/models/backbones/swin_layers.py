"""The layers of Video Swin, on channels-last (B, T, H, W, C) tensors.

Parameters carry the names they have in the original Video Swin repository.
"""

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from manet.models.backbones.attention import biased_attention
from manet.models.backbones.windows import Permute, Size, window_layout

MLP_INPUTS_PER_CHUNK = 2**20  # Larger hidden layers cost the CPU fresh pages and cache misses.


class PatchEmbed(nn.Module):
    """(B, 3, T, H, W) -> (B, T', H', W', C)."""

    def __init__(self, patch: Size, dim: int) -> None:
        super().__init__()
        self.patch = patch
        self.proj = nn.Conv3d(3, dim, kernel_size=patch, stride=patch)  # type: ignore[arg-type]
        self.norm = nn.LayerNorm(dim)

    def forward(self, clips: Tensor) -> Tensor:
        pixels = clips.permute(0, 2, 3, 4, 1)
        whole = [n + -n % size for n, size in zip(pixels.shape[1:4], self.patch, strict=True)]
        # A channels-last input makes the convolution write the layout that the blocks read.
        clips = _pad(pixels, whole).contiguous().permute(0, 4, 1, 2, 3)
        return self.norm(self.proj(clips).permute(0, 2, 3, 4, 1))


class PatchMerging(nn.Module):
    """(B, T, H, W, C) -> (B, T, H/2, W/2, 2C)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(4 * dim)
        self.reduction = _linear(4 * dim, 2 * dim, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        _, frames, height, width, _ = x.shape
        x = _pad(x, (frames, height + height % 2, width + width % 2))
        x = x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
        return self.reduction(self.norm(x.permute(0, 1, 2, 4, 5, 3, 6).flatten(4)))


class WindowAttention(nn.Module):
    """(B, T, H, W, C) -> the same, attending within windows."""

    def __init__(self, dim: int, heads: int, window: Size, shifted: bool) -> None:
        super().__init__()
        self.heads, self.window, self.shifted = heads, window, shifted
        table = torch.empty(math.prod(2 * size - 1 for size in window), heads)
        self.relative_position_bias_table = nn.Parameter(nn.init.normal_(table, std=0.02))
        self.qkv = _linear(dim, 3 * dim)
        self.proj = _linear(dim, dim)

    def forward(self, x: Tensor) -> Tensor:
        batch, frames, height, width, dim = x.shape
        layout = window_layout(x.shape[:4], self.window, self.shifted, x.device)
        # Padding is attended to, not masked, because the published weights were trained so.
        tokens = Permute.apply(_pad(x, layout.padded).flatten(0, 3), layout.order, layout.inverse)
        table = self.relative_position_bias_table.T.contiguous()
        attended = []
        groups = self.qkv(tokens).split(layout.group_sizes)
        for qkv, offsets in zip(groups, layout.offsets, strict=True):
            n = len(offsets)
            bias = table.gather(1, offsets.view(1, -1).expand(self.heads, -1)).view(-1, n, n)
            qkv = qkv.view(-1, n, 3, self.heads, dim // self.heads)
            attended.append(biased_attention(qkv, bias).reshape(-1, dim))
        tokens = Permute.apply(self.proj(_join(attended)), layout.inverse, layout.order)
        x = tokens.view(batch, *layout.padded, dim)
        return x[:, :frames, :height, :width]


class SwinBlock(nn.Module):
    """(B, T, H, W, C) -> the same."""

    def __init__(self, dim: int, heads: int, window: Size, shifted: bool, drop_path: float) -> None:
        super().__init__()
        self.drop_path = drop_path
        self.norm1 = nn.LayerNorm(dim)
        self.attn = WindowAttention(dim, heads, window, shifted)
        self.norm2 = nn.LayerNorm(dim)
        self.mlp = nn.Sequential(
            OrderedDict(fc1=_linear(dim, 4 * dim), act=nn.GELU(), fc2=_linear(4 * dim, dim))
        )

    def forward(self, x: Tensor) -> Tensor:
        return self._residual(self._residual(x, self._attend), self._mix)

    def _attend(self, x: Tensor) -> Tensor:
        return self.attn(self.norm1(x))

    def _mix(self, x: Tensor) -> Tensor:
        chunks = max(1, x.numel() // MLP_INPUTS_PER_CHUNK) if x.is_cpu else 1
        mixed = [self.mlp(self.norm2(tokens)) for tokens in x.flatten(0, 3).chunk(chunks)]
        return _join(mixed).view_as(x)

    def _residual(self, x: Tensor, branch: Callable[[Tensor], Tensor]) -> Tensor:
        """x + branch(x), with stochastic depth."""
        if not (self.training and self.drop_path):
            return x + branch(x)
        keep = 1 - self.drop_path
        kept = x.new_empty(len(x)).bernoulli_(keep)
        if not x.is_cpu:  # Reading the mask would stall a GPU.
            return x.addcmul(branch(x), kept.view(-1, 1, 1, 1, 1) / keep)
        # The CPU does not compute what would be multiplied by zero.
        if kept.all():
            return x.add(branch(x), alpha=1 / keep)
        if kept.any():
            clips = kept.nonzero()[:, 0]
            return x.index_add(0, clips, branch(x[clips]).to(x.dtype), alpha=1 / keep)
        # One token stands in, since optimisers treat no gradient differently from a zero one.
        return x + 0 * branch(x[:1, :1, :1, :1])


class SwinStage(nn.Module):
    """Blocks with plain and shifted windows in turn, then an optional patch merging."""

    def __init__(
        self,
        dim: int,
        heads: int,
        window: Size,
        drop_paths: Sequence[float],
        merge: bool,
        with_cp: bool,
    ) -> None:
        super().__init__()
        self.with_cp = with_cp
        self.blocks = nn.ModuleList(
            SwinBlock(dim, heads, window, i % 2 == 1, rate) for i, rate in enumerate(drop_paths)
        )
        self.downsample = PatchMerging(dim) if merge else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.with_cp else block(x)
        return self.downsample(x)


def _linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=0.02)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def _pad(x: Tensor, grid: Sequence[int]) -> Tensor:
    """Fill (B, T, H, W, C) up to a (T, H, W) grid with zeros."""
    t, h, w = (new - old for new, old in zip(grid, x.shape[1:4], strict=True))
    return F.pad(x, (0, 0, 0, w, 0, h, 0, t)) if t or h or w else x


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
