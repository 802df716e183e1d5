"""Window attention against autograd on the formula, in float64."""

import pytest
import torch
from helpers import error

from manet.models.backbones import grouped_attention as attention
from manet.models.backbones.windows import grouped_windows


def errors(shape, window, heads, d, dtype=torch.float32):
    """Of the output, and of the gradients of qkv and the table."""
    groups = grouped_windows(shape[0], shape[1:], window, True)
    count = sum(group.tokens.numel() for group in groups)
    qkv = torch.randn(count, 3, heads, d, dtype=dtype, requires_grad=True)
    offsets = (2 * window[0] - 1) * (2 * window[1] - 1) * (2 * window[2] - 1)
    table = torch.randn(offsets, heads, requires_grad=True)
    expected = torch.zeros(count, heads, d, dtype=torch.float64)
    exact = [each.detach().double().requires_grad_() for each in (qkv, table)]
    for tokens, rows in groups:
        q, k, v = exact[0][tokens].unbind(2)
        scores = torch.einsum("wihd,wjhd->wijh", q, k) / d**0.5 + exact[1][rows]
        expected[tokens] = torch.einsum("wijh,wjhd->wihd", scores.softmax(2), v)
    out = attention.grouped_attention(qkv.unflatten(0, shape), table, window, True).flatten(0, 3)
    direction = torch.randn_like(out)
    ours = out, *torch.autograd.grad(out, (qkv, table), direction)
    theirs = expected, *torch.autograd.grad(expected, exact, direction.double())
    return [error(*pair) for pair in zip(ours, theirs, strict=True)]


@pytest.mark.parametrize("chunk", [1, 150, 1000, 10**6])
def test_chunks_of_any_size(chunk, monkeypatch):
    monkeypatch.setattr(attention, "SCORES_PER_CHUNK", chunk)
    monkeypatch.setattr(attention, "INPUTS_PER_CHUNK", chunk)
    assert max(errors((2, 4, 6, 4), (2, 2, 2), 3, 8)) < 1e-5


@pytest.mark.parametrize(("dtype", "limit"), [(torch.float32, 2e-5), (torch.bfloat16, 2e-2)])
def test_windows_of_the_real_size(dtype, limit):
    assert max(errors((1, 16, 14, 14), (8, 7, 7), 2, 32, dtype)) < limit
