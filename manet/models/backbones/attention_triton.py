# mypy: allow-untyped-defs
"""Window attention on CUDA: flash attention that reads each window's tokens where they lie.

The gradient of the bias has a kernel of its own, which holds one tile of it and walks over the
windows. Every output is written by one program, so the results do not depend on timing.

The bias is filled up to whole tiles with -inf, which gives the tokens past a window's end no
weight. Triton reads annotations as types of its own, so the kernels have only those.
"""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

TILE = 64  # The bias is filled up to a multiple of this.
# M tokens stay in a program's registers, while N at a time pass by.
FORWARD = dict(M=64, N=64, num_warps=4, num_stages=3)
QUERIES = dict(M=64, N=64, num_warps=4, num_stages=3)
KEYS = dict(M=64, N=64, num_warps=4, num_stages=3)
BIAS = dict(M=64, N=64, num_warps=4, num_stages=3)
BUSY_PROGRAMS = 2048  # With fewer tiles of bias than this, several programs share the windows.
LOG2_E = tl.constexpr(1.4426950408889634)
# One compilation serves every stage and shape of window.
kernel = triton.jit(do_not_specialize=["n", "heads", "windows", "shares"])


class TritonKernels:
    """As `StockKernels`. `kept` is the (tokens, heads) log of each softmax's denominator."""

    def __init__(self, qkv: Tensor, out: Tensor, kept: Tensor | None = None) -> None:
        self.qkv, self.out = qkv, out
        self.kept = out.new_empty(out.shape[:2], dtype=torch.float32) if kept is None else kept
        self.sizes = dict(heads=out.shape[1], D=out.shape[2], TILE=TILE)

    def forward(self, tokens: Tensor, bias: Tensor) -> None:
        inputs = self.qkv, _filled(bias), tokens, self.kept
        self._per_tile(_forward, FORWARD, tokens, *inputs, self.out)

    def backward(self, tokens: Tensor, bias: Tensor, grad: Tensor, grad_qkv: Tensor) -> Tensor:
        filled, means = _filled(bias), torch.empty_like(self.kept)
        inputs = self.qkv, filled, tokens, self.kept, grad, means
        self._per_tile(_grad_queries, QUERIES, tokens, *inputs, self.out, grad_qkv)
        self._per_tile(_grad_keys_values, KEYS, tokens, *inputs, grad_qkv)
        windows, n = tokens.shape
        tiles = len(bias) * -(-n // BIAS["M"]) * -(-n // BIAS["N"])
        shares = max(1, min(BUSY_PROGRAMS // tiles, windows // 8))
        sums = means.new_empty(shares, *bias.shape)
        _grad_bias[shares * tiles,](*inputs, sums, windows, shares, n, **self.sizes, **BIAS)
        return sums.sum(0) if shares > 1 else sums[0]

    def _per_tile(self, function, options: dict[str, int], tokens: Tensor, *inputs: Tensor) -> None:
        windows, n = tokens.shape
        programs = windows * self.sizes["heads"] * -(-n // options["M"])
        function[programs,](*inputs, n, **self.sizes, **options)


def _filled(bias: Tensor) -> Tensor:
    extra = -bias.shape[-1] % TILE
    return F.pad(bias, (0, extra, 0, extra), value=-torch.inf)


@triton.jit
def _place(program, n, heads, M: tl.constexpr):
    """A program's window, head and (M,) positions in that window."""
    tiles = tl.cdiv(n, M)
    return (
        program // tiles // heads,
        program // tiles % heads,
        program % tiles * M + tl.arange(0, M),
    )


@triton.jit
def _tokens(tokens, window, at, n):
    return tl.load(tokens + window * n + tl.minimum(at, n - 1))


@triton.jit
def _vectors(rows, D: tl.constexpr):
    return rows[:, None] * D + tl.arange(0, D)[None, :]


@triton.jit
def _part(token, which, head, heads, D: tl.constexpr):
    """Where the queries (0), keys (1) or values (2) of these tokens are."""
    return _vectors((token * 3 + which) * heads + head, D)


@triton.jit
def _bias(bias, head, query, key, n, TILE: tl.constexpr):
    side = tl.cdiv(n, TILE) * TILE
    return tl.load(bias + (head * side + query) * side + key).to(tl.float32) * LOG2_E


@triton.jit
def _dot(a, b):
    # Three products of halves are as exact as fp32. Narrower types ignore the option.
    return tl.dot(a.to(b.dtype), b, input_precision="tf32x3")


@triton.jit
def _scores(a, b, bias, D: tl.constexpr):
    """In base 2."""
    return _dot(a, tl.trans(b)) * (LOG2_E * D**-0.5) + bias


@kernel
def _forward(
    qkv, bias, tokens, totals, out, n, heads,
    D: tl.constexpr, TILE: tl.constexpr, M: tl.constexpr, N: tl.constexpr,
):  # fmt: skip
    window, head, at = _place(tl.program_id(0), n, heads, M)
    own = _tokens(tokens, window, at, n)
    q = tl.load(qkv + _part(own, 0, head, heads, D))
    top, total = tl.full([M], -1e30, tl.float32), tl.zeros([M], tl.float32)
    mixed = tl.zeros([M, D], tl.float32)
    for first in range(0, n, N):
        passing = first + tl.arange(0, N)
        other = _tokens(tokens, window, passing, n)
        k = tl.load(qkv + _part(other, 1, head, heads, D))
        v = tl.load(qkv + _part(other, 2, head, heads, D))
        scores = _scores(q, k, _bias(bias, head, at[:, None], passing[None, :], n, TILE), D)
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        mixed = mixed * decay[:, None] + _dot(weights, v)
        top, total = new_top, total * decay + tl.sum(weights, 1)
    rows, total = own * heads + head, tl.where(at < n, total, 1)
    tl.store(out + _vectors(rows, D), mixed / total[:, None], (at < n)[:, None])
    tl.store(totals + rows, top + tl.log2(total), at < n)


@kernel
def _grad_queries(
    qkv, bias, tokens, totals, grad, means, out, grad_qkv, n, heads,
    D: tl.constexpr, TILE: tl.constexpr, M: tl.constexpr, N: tl.constexpr,
):  # fmt: skip
    """Also writes `means`: each query's weighted mean of the gradients of its weights."""
    window, head, at = _place(tl.program_id(0), n, heads, M)
    own = _tokens(tokens, window, at, n)
    rows = own * heads + head
    q, total = tl.load(qkv + _part(own, 0, head, heads, D)), tl.load(totals + rows)
    grad_out = tl.load(grad + _vectors(rows, D))
    mean = tl.sum(grad_out.to(tl.float32) * tl.load(out + _vectors(rows, D)).to(tl.float32), 1)
    tl.store(means + rows, mean, at < n)
    grad_q = tl.zeros([M, D], tl.float32)
    for first in range(0, n, N):
        passing = first + tl.arange(0, N)
        other = _tokens(tokens, window, passing, n)
        k = tl.load(qkv + _part(other, 1, head, heads, D))
        v = tl.load(qkv + _part(other, 2, head, heads, D))
        scores = _scores(q, k, _bias(bias, head, at[:, None], passing[None, :], n, TILE), D)
        weights = tl.exp2(scores - total[:, None])
        grad_q += _dot(weights * (_dot(grad_out, tl.trans(v)) - mean[:, None]), k)
    tl.store(grad_qkv + _part(own, 0, head, heads, D), grad_q * D**-0.5, (at < n)[:, None])


@kernel
def _grad_keys_values(
    qkv, bias, tokens, totals, grad, means, grad_qkv, n, heads,
    D: tl.constexpr, TILE: tl.constexpr, M: tl.constexpr, N: tl.constexpr,
):  # fmt: skip
    """Works on the transposed scores, with a row for each key."""
    window, head, at = _place(tl.program_id(0), n, heads, M)
    own = _tokens(tokens, window, at, n)
    keys, values = _part(own, 1, head, heads, D), _part(own, 2, head, heads, D)
    k, v = tl.load(qkv + keys), tl.load(qkv + values)
    grad_k, grad_v = tl.zeros([M, D], tl.float32), tl.zeros([M, D], tl.float32)
    for first in range(0, n, N):
        passing = first + tl.arange(0, N)
        other = _tokens(tokens, window, passing, n)
        rows = other * heads + head
        q = tl.load(qkv + _part(other, 0, head, heads, D))
        grad_out = tl.load(grad + _vectors(rows, D))
        scores = _scores(k, q, _bias(bias, head, passing[None, :], at[:, None], n, TILE), D)
        weights = tl.exp2(scores - tl.load(totals + rows)[None, :])
        grad_v += _dot(weights, grad_out)
        grad_k += _dot(weights * (_dot(v, tl.trans(grad_out)) - tl.load(means + rows)[None, :]), q)
    tl.store(grad_qkv + keys, grad_k * D**-0.5, (at < n)[:, None])
    tl.store(grad_qkv + values, grad_v, (at < n)[:, None])


@kernel
def _grad_bias(
    qkv, bias, tokens, totals, grad, means, sums, windows, shares, n, heads,
    D: tl.constexpr, TILE: tl.constexpr, M: tl.constexpr, N: tl.constexpr,
):  # fmt: skip
    """One (M, N) tile of one head, summed over a share of the windows."""
    across = tl.cdiv(n, N)
    share, head, at = _place(tl.program_id(0) // across, n, heads, M)
    to = tl.program_id(0) % across * N + tl.arange(0, N)
    tile = _bias(bias, head, at[:, None], to[None, :], n, TILE)
    summed = tl.zeros([M, N], tl.float32)
    for window in range(share, windows, shares):
        own, other = _tokens(tokens, window, at, n), _tokens(tokens, window, to, n)
        rows = own * heads + head
        q = tl.load(qkv + _part(own, 0, head, heads, D))
        k = tl.load(qkv + _part(other, 1, head, heads, D))
        v = tl.load(qkv + _part(other, 2, head, heads, D))
        grad_out = tl.load(grad + _vectors(rows, D))
        weights = tl.exp2(_scores(q, k, tile, D) - tl.load(totals + rows)[:, None])
        summed += weights * (_dot(grad_out, tl.trans(v)) - tl.load(means + rows)[:, None])
    cells = ((share * heads + head) * n + at[:, None]) * n + to[None, :]
    tl.store(sums + cells, summed, (at < n)[:, None] & (to < n)[None, :])
