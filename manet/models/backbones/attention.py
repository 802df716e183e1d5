"""Attention with a learned position bias that never stores its scores."""

from itertools import product
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

SCORES_PER_CHUNK = 2**19  # Small enough for a chunk's temporaries to stay in the CPU's cache.


def biased_attention(qkv: Tensor, bias: Tensor) -> Tensor:
    """(windows, n, 3, heads, d) and (heads, n, n) -> (windows, n, heads, d)."""
    if qkv.is_cpu and bias.requires_grad:
        # PyTorch's fused CPU kernel has no gradient for a mask, and its fallback stores scores.
        return _RecomputedAttention.apply(qkv, bias)
    return _fused(qkv, bias)


def _fused(qkv: Tensor, bias: Tensor) -> Tensor:
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(q, k, v, bias[None].to(q.dtype)).transpose(1, 2)


class _RecomputedAttention(torch.autograd.Function):
    """The fused forward, and a backward that recomputes the scores a chunk at a time."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(qkv, bias)
        return _fused(qkv.detach(), bias.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        qkv, bias = ctx.saved_tensors
        windows, n, _, heads, d = qkv.shape
        grad_qkv, grad_bias = torch.empty_like(qkv), torch.zeros_like(bias)
        bias, scale = bias.to(qkv.dtype), d**-0.5
        per_chunk = max(1, SCORES_PER_CHUNK // n**2)
        for w, h in product(_chunks(windows, per_chunk // heads), _chunks(heads, per_chunk)):
            q, k, v = qkv[w, :, :, h].permute(2, 0, 3, 1, 4).contiguous()
            grad_q, grad_k, grad_v = grad_qkv[w, :, :, h].permute(2, 0, 3, 1, 4)
            grad_out = grad[w, :, h].transpose(1, 2).contiguous()
            q = q * scale
            weights = (q @ k.mT).add_(bias[h]).softmax(-1)
            grad_scores = torch._softmax_backward_data(grad_out @ v.mT, weights, -1, q.dtype)
            grad_bias[h] += grad_scores.sum(0) if len(q) > 1 else grad_scores[0]
            torch.mul(grad_scores @ k, scale, out=grad_q)
            grad_k.copy_(grad_scores.mT @ q)
            grad_v.copy_(weights.mT @ grad_out)
        return grad_qkv, grad_bias


def _chunks(length: int, size: int) -> list[slice]:
    size = max(1, size)
    return [slice(start, start + size) for start in range(0, length, size)]
