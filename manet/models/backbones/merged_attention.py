"""Attention within merged windows, for accelerators and for export: one fused call a block.

The mask rides in a few extra channels of q and k. Their product is 0 within a region and Swin's
-100 across regions, so one bias serves every window.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from manet.models.backbones.windows import MergedWindows, position_bias

MASKED = 100
# The first gives the bias a gradient, and unlike cuDNN's it builds no plan for each shape.
BACKENDS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_is_forced = False


def takes_accelerator_path(x: Tensor) -> bool:
    """Few, large kernels of stock operators, where the CPU works in pieces that fit its cache."""
    return not x.is_cpu or _is_forced or torch.compiler.is_exporting() or torch.jit.is_tracing()


@contextmanager
def accelerator_path() -> Iterator[None]:
    """Take it on the CPU too."""
    global _is_forced
    before, _is_forced = _is_forced, True
    try:
        yield
    finally:
        _is_forced = before


def merged_attention(qkv: Tensor, table: Tensor, windows: MergedWindows) -> Tensor:
    """(B, windows × n, 3, heads, d) in the windows' order -> (B, windows × n, heads × d)."""
    size, scale = len(windows.offsets), qkv.shape[-1] ** -0.5
    q, k, v = qkv.unflatten(1, (-1, size)).unbind(3)
    if windows.regions is not None and windows.elsewhere is not None:
        extra = (*q.shape[:-1], -1)
        q = torch.cat([q, (windows.elsewhere * (MASKED / scale)).expand(extra)], dim=-1)
        k = torch.cat([k, windows.regions.expand(extra)], dim=-1)
    bias = position_bias(table, windows.offsets).to(qkv.dtype)
    bias = bias if bias.shape[-1] == size else bias[..., :size]
    q, k, v = (each.flatten(0, 1).transpose(1, 2) for each in (q, k, v))
    with sdpa_kernel(BACKENDS):
        attended = F.scaled_dot_product_attention(q, k, v, bias[None], scale=scale)
    return attended.transpose(1, 2).reshape(*qkv.shape[:2], -1)


def reorder(tokens: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    """(B, tokens, C) in another order."""
    if not (tokens.requires_grad and torch.is_grad_enabled()) or torch.jit.is_tracing():
        return tokens.index_select(1, order)
    return _Reorder.apply(tokens, order, inverse)


class _Reorder(torch.autograd.Function):
    """Its gradient is the opposite move. Autograd's own would add atomically into zeros."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return tokens.index_select(1, order)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.index_select(1, ctx.saved_tensors[0]), None, None
