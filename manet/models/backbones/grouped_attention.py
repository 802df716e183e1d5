"""Attention within grouped windows, for the CPU. It never stores its scores.

PyTorch's fused kernel gives no gradient for a bias on the CPU. So the backward pass recomputes the
scores, and sums as it goes. Both passes are operators, which a compiler calls as they are.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from manet.models.backbones.windows import Windows, grouped_windows, position_bias

# The temporaries of a chunk stay in the CPU's cache.
SCORES_PER_CHUNK = 2**19
INPUTS_PER_CHUNK = 2**20


@torch.library.custom_op("manet::grouped_attention", mutates_args=())
def grouped_attention(qkv: Tensor, table: Tensor, window: Sequence[int], shifted: bool) -> Tensor:
    """(B, T, H, W, 3, heads, d) and the (offsets, heads) bias table -> (B, T, H, W, heads, d)."""
    out = _new_output(qkv, table, window, shifted)
    for windows, bias in _biases(qkv, table, window, shifted):
        _attend(qkv.detach().flatten(0, 3), windows.tokens, bias, out.flatten(0, 3))
    return out


@torch.library.custom_op("manet::grouped_attention_backward", mutates_args=())
def _backward(
    grad: Tensor, qkv: Tensor, table: Tensor, window: Sequence[int], shifted: bool
) -> tuple[Tensor, Tensor]:
    grad, inputs = grad.contiguous().flatten(0, 3), qkv.flatten(0, 3)
    grad_qkv, grad_table = qkv.new_empty(qkv.shape), table.new_zeros(table.T.shape)
    for windows, bias in _biases(qkv, table, window, shifted):
        grad_bias = _gradients(inputs, windows.tokens, bias, grad, grad_qkv.flatten(0, 3)).flatten(
            1
        )
        rows = windows.offsets.view(1, -1).expand_as(grad_bias)
        grad_table.scatter_add_(1, rows, grad_bias.to(table.dtype))
    return grad_qkv, grad_table.T.contiguous()


def _new_output(qkv: Tensor, table: Tensor, window: Sequence[int], shifted: bool) -> Tensor:
    return qkv.new_empty(*qkv.shape[:4], *qkv.shape[5:])


def _keep_inputs(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.layout = inputs[2:]


grouped_attention.register_fake(_new_output)
grouped_attention.register_autograd(
    lambda ctx, grad: (*_backward(grad, *ctx.saved_tensors, *ctx.layout), None, None),
    setup_context=_keep_inputs,
)
_backward.register_fake(
    lambda grad, qkv, table, *_: (qkv.new_empty(qkv.shape), table.new_empty(table.shape))
)


def _attend(qkv: Tensor, tokens: Tensor, bias: Tensor, out: Tensor) -> None:
    """Fill in the rows of `out` for these (windows, n) tokens. `bias` is (heads, n, n)."""
    per_window = tokens.shape[1] * qkv[0].numel()
    for some in tokens.split(max(1, INPUTS_PER_CHUNK // per_window)):
        q, k, v = _gather(qkv, some).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, bias[None]).transpose(1, 2)
        out.index_copy_(0, some.flatten(), attended.flatten(0, 1))


def _gradients(qkv: Tensor, tokens: Tensor, bias: Tensor, grad: Tensor, grad_qkv: Tensor) -> Tensor:
    """Fill in these tokens' rows of `grad_qkv`, and return the gradient of the bias."""
    (heads, n, _), scale = bias.shape, grad.shape[-1] ** -0.5
    grad_bias = torch.zeros_like(bias, dtype=torch.promote_types(bias.dtype, torch.float32))
    per_chunk = max(1, SCORES_PER_CHUNK // n**2)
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
    qkv: Tensor, table: Tensor, window: Sequence[int], shifted: bool
) -> Iterator[tuple[Windows, Tensor]]:
    by_head = table.detach().T.contiguous().to(qkv.dtype)
    for windows in grouped_windows(len(qkv), tuple(qkv.shape[1:4]), tuple(window), shifted):
        yield windows, position_bias(by_head.T, windows.offsets)


def _gather(rows: Tensor, tokens: Tensor) -> Tensor:
    return rows.index_select(0, tokens.flatten()).unflatten(0, tokens.shape)
