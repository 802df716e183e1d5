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

from manet.models.backbones.grouped_attention import grouped_attention
from manet.models.backbones.merged_attention import (
    merged_attention,
    reorder,
    takes_accelerator_path,
)
from manet.models.backbones.windows import Size, merged_windows, padded_grid

MLP_INPUTS_PER_CHUNK = 2**20  # Larger hidden layers cost the CPU fresh pages and cache misses.
RECOMPUTED_FROM = 2**19  # Numbers in a tensor.
Layer = Callable[[Tensor], Tensor]


class LayerNorm(nn.LayerNorm):
    """Keeps its input's dtype. On CUDA, autocast would copy it to fp32 and back."""

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = (w if x.is_cpu else w.to(x.dtype) for w in (self.weight, self.bias))
        with torch.autocast("cuda", enabled=False):
            return F.layer_norm(x, self.normalized_shape, weight, bias, self.eps)


class PatchEmbed(nn.Module):
    """(B, 3, T, H, W) -> (B, T', H', W', C)."""

    def __init__(self, patch: Size, dim: int) -> None:
        super().__init__()
        self.patch = patch
        self.proj = nn.Conv3d(3, dim, kernel_size=patch, stride=patch)  # type: ignore[arg-type]
        self.norm = LayerNorm(dim)

    def forward(self, clips: Tensor) -> Tensor:
        pixels = clips.permute(0, 2, 3, 4, 1)
        whole = [n + -n % size for n, size in zip(pixels.shape[1:4], self.patch, strict=True)]
        t, h, w = self.patch
        grid = _pad(pixels, whole).unflatten(3, (-1, w)).unflatten(2, (-1, h)).unflatten(1, (-1, t))
        # Patches do not overlap, so the convolution is one matrix product, which is quicker.
        patches = grid.permute(0, 1, 3, 5, 2, 4, 6, 7).flatten(4)
        weight = self.proj.weight.permute(0, 2, 3, 4, 1).flatten(1)
        return self.norm(F.linear(patches, weight, self.proj.bias))


class PatchMerging(nn.Module):
    """(B, T, H, W, C) -> (B, T, H/2, W/2, 2C)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.norm = LayerNorm(4 * dim)
        self.reduction = _linear(4 * dim, 2 * dim, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        _, frames, height, width, _ = x.shape
        x = _pad(x, (frames, height + height % 2, width + width % 2))
        x = x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
        return _project(x.permute(0, 1, 2, 4, 5, 3, 6).flatten(4), self.norm, self.reduction)


class WindowAttention(nn.Module):
    """(B, T, H, W, C) and the norm that goes first -> the same, attending within windows."""

    def __init__(self, dim: int, heads: int, window: Size, shifted: bool) -> None:
        super().__init__()
        self.heads, self.window, self.shifted = heads, window, shifted
        table = torch.empty(math.prod(2 * size - 1 for size in window), heads)
        self.relative_position_bias_table = nn.Parameter(nn.init.normal_(table, std=0.02))
        self.qkv = _linear(dim, 3 * dim)
        self.proj = _linear(dim, dim)

    def forward(self, x: Tensor, norm: Layer) -> Tensor:
        frames, height, width = grid = tuple(map(int, x.shape[1:4]))
        padded, table = padded_grid(grid, self.window), self.relative_position_bias_table

        def prepared(x: Tensor) -> Tensor:
            # Padding is attended to, not masked, because the published weights were trained so.
            return _pad(norm(x), padded)

        def unpadded(x: Tensor) -> Tensor:
            return x if padded == grid else x[:, :frames, :height, :width]

        if not takes_accelerator_path(x):
            qkv = _project(x, prepared, self.qkv).unflatten(-1, (3, self.heads, -1))
            attended = grouped_attention(qkv, table, self.window, self.shifted)
            return self.proj(unpadded(attended.flatten(4)))
        # Tokens are moved while they are narrow. Both layers work in the windows' order, and so
        # keep for their gradients only what attention keeps anyway.
        windows = merged_windows(padded, self.window, self.shifted, x.device, x.dtype)
        tokens = reorder(prepared(x).flatten(1, 3), windows.order, windows.inverse)
        qkv = self.qkv(tokens).unflatten(-1, (3, self.heads, -1))
        attended = self.proj(merged_attention(qkv, table, windows))
        return unpadded(reorder(attended, windows.inverse, windows.order).unflatten(1, padded))


class SwinBlock(nn.Module):
    """(B, T, H, W, C) -> the same."""

    def __init__(self, dim: int, heads: int, window: Size, shifted: bool, drop_path: float) -> None:
        super().__init__()
        self.drop_path = drop_path
        self.norm1 = LayerNorm(dim)
        self.attn = WindowAttention(dim, heads, window, shifted)
        self.norm2 = LayerNorm(dim)
        self.mlp = nn.Sequential(
            OrderedDict(fc1=_linear(dim, 4 * dim), act=nn.GELU(), fc2=_linear(4 * dim, dim))
        )

    def forward(self, x: Tensor) -> Tensor:
        return self._residual(self._residual(x, self._attend), self._mix)

    def _attend(self, x: Tensor) -> Tensor:
        return self.attn(x, self.norm1)

    def _mix(self, x: Tensor) -> Tensor:
        chunks = max(1, x.numel() // MLP_INPUTS_PER_CHUNK) if _is_eager_on_cpu(x) else 1
        fc1, act, fc2 = self.mlp
        parts = x.flatten(0, 3).chunk(chunks) if chunks > 1 else [x]
        mixed = [_project(_project(part, self.norm2, fc1), act, fc2) for part in parts]
        return torch.cat(mixed).view_as(x) if chunks > 1 else mixed[0]

    def _residual(self, x: Tensor, branch: Layer) -> Tensor:
        """x + branch(x), with stochastic depth."""
        if not (self.training and self.drop_path):
            return x + branch(x)
        keep = 1 - self.drop_path
        kept = x.new_empty(x.shape[0]).bernoulli_(keep)
        # Reading the mask would stall a GPU, and give a compiler new shapes at each step.
        if not _is_eager_on_cpu(x):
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


def _is_eager_on_cpu(x: Tensor) -> bool:
    """Only then may the work depend on the batch's size, or on what was drawn."""
    return not (takes_accelerator_path(x) or torch.compiler.is_compiling())


def _project(x: Tensor, first: Layer, linear: nn.Module) -> Tensor:
    """`linear(first(x))`. The CPU redoes `first` for the gradient: that costs no more than the
    fresh memory to keep its output in. Recomputation stops before the product.
    """
    if not takes_accelerator_path(x) and x.requires_grad and x.numel() >= RECOMPUTED_FROM:
        return checkpoint(
            lambda x: linear(first(x)), x, use_reentrant=False, preserve_rng_state=False
        )
    return linear(first(x))


def _linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=0.02)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def _pad(x: Tensor, grid: Sequence[int]) -> Tensor:
    """Fill (B, T, H, W, C) up to a (T, H, W) grid with zeros."""
    t, h, w = (int(new - old) for new, old in zip(grid, x.shape[1:4], strict=True))
    return F.pad(x, (0, 0, 0, w, 0, h, 0, t)) if t or h or w else x
