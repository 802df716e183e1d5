"""Attention within windows, with a learned position bias, that never stores its scores.

PyTorch's fused kernels give no gradient for a bias on the CPU, and on CUDA give one for every
window, as large as the scores. So the backward pass recomputes the scores, and sums as it goes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from manet.models.backbones.windows import Windows

# The CPU works in chunks whose temporaries stay in its cache; a GPU needs more to be busy.
SCORES_PER_CHUNK = {"cpu": 2**19, "cuda": 2**26}
INPUTS_PER_CHUNK = {"cpu": 2**20, "cuda": 2**28}


def window_attention(qkv: Tensor, table: Tensor, groups: Sequence[Windows]) -> Tensor:
    """(tokens, 3, heads, d) and the (offsets, heads) bias table -> (tokens, heads, d)."""
    return _WindowAttention.apply(qkv, table, groups)


class _WindowAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, table: Tensor, groups: Sequence[Windows]) -> Tensor:
        out = qkv.new_empty(len(qkv), *qkv.shape[2:])
        for windows, bias in _biases(table, groups, qkv.dtype):
            _attend(qkv.detach(), windows.tokens, bias, out)
        ctx.save_for_backward(qkv, table)
        ctx.groups = groups
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        (qkv, table), grad = ctx.saved_tensors, grad.contiguous()
        grad_qkv, grad_table = torch.empty_like(qkv), table.new_zeros(table.T.shape)
        for windows, bias in _biases(table, ctx.groups, qkv.dtype):
            grad_bias = _gradients(qkv, windows.tokens, bias, grad, grad_qkv).flatten(1)
            rows = windows.offsets.view(1, -1).expand_as(grad_bias)
            grad_table.scatter_add_(1, rows, grad_bias.to(table.dtype))
        return grad_qkv, grad_table.T, None


def _attend(qkv: Tensor, tokens: Tensor, bias: Tensor, out: Tensor) -> None:
    """Fill in the rows of `out` for these (windows, n) tokens. `bias` is (heads, n, n)."""
    per_window = tokens.shape[1] * qkv[0].numel()
    for some in tokens.split(max(1, INPUTS_PER_CHUNK[tokens.device.type] // per_window)):
        q, k, v = _gather(qkv, some).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, bias[None]).transpose(1, 2)
        out.index_copy_(0, some.flatten(), attended.flatten(0, 1))


def _gradients(qkv: Tensor, tokens: Tensor, bias: Tensor, grad: Tensor, grad_qkv: Tensor) -> Tensor:
    """Fill in these tokens' rows of `grad_qkv`, and return the gradient of the bias."""
    (heads, n, _), scale = bias.shape, grad.shape[-1] ** -0.5
    grad_bias = torch.zeros_like(bias, dtype=torch.promote_types(bias.dtype, torch.float32))
    per_chunk = max(1, SCORES_PER_CHUNK[tokens.device.type] // n**2)
    for some in tokens.split(max(1, per_chunk // heads)):
        inputs = _gather(qkv, some).permute(2, 3, 0, 1, 4).contiguous()
        grad_outs = _gather(grad, some).permute(2, 0, 1, 3).contiguous()
        grads = torch.empty_like(inputs)
        inputs[0] *= scale
        for h in (slice(first, first + per_chunk) for first in range(0, heads, per_chunk)):
            (q, k, v), (grad_q, grad_k, grad_v) = inputs[:, h], grads[:, h]
            weights = (q @ k.mT).add_(bias[h, None]).softmax(-1)
            grad_weights = grad_outs[h] @ v.mT
            grad_scores = torch._softmax_backward_data(grad_weights, weights, -1, q.dtype)
            grad_bias[h] += grad_scores.sum(1) if len(some) > 1 else grad_scores[:, 0]
            torch.matmul(grad_scores, k, out=grad_q)
            torch.matmul(grad_scores.mT, q, out=grad_k)
            torch.matmul(weights.mT, grad_outs[h], out=grad_v)
        grads[0] *= scale
        grad_qkv.index_copy_(0, some.flatten(), grads.permute(2, 3, 0, 1, 4).flatten(0, 1))
    return grad_bias


def _biases(
    table: Tensor, groups: Sequence[Windows], dtype: torch.dtype
) -> Iterator[tuple[Windows, Tensor]]:
    by_head = table.detach().T.contiguous().to(dtype)
    for windows in groups:
        rows = windows.offsets.view(1, -1).expand(len(by_head), -1)
        yield windows, by_head.gather(1, rows).view(-1, *windows.offsets.shape)


def _gather(rows: Tensor, tokens: Tensor) -> Tensor:
    return rows.index_select(0, tokens.flatten()).unflatten(0, tokens.shape)
