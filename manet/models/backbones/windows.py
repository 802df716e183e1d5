"""Swin's shifted windows as lists of tokens, with no roll.

Swin rolls the grid, cuts equal windows, and masks the pairs that the roll brought together:

    tokens    a b c d e f g h        window 4, shift 2
    merged    [c d e f] [g h | a b]  half of the second window's scores are masked away
    grouped   [c d e f]              one window of 4
              [a b] [g h]            two windows of 2

Both give the same result. Grouped windows waste no work, which suits a CPU. Merged ones are all
of one shape and make one attention call, which suits a GPU.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from itertools import pairwise, product
from typing import Any, NamedTuple, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

Size = tuple[int, ...]
Layout = TypeVar("Layout")
ALIGNMENT = 8  # CUDA's kernel needs each row of the bias to start at a multiple of this.
REGIONS = 8  # A window is cut in two at most along each of three axes.


class Windows(NamedTuple):
    """All of a batch's windows that have one shape."""

    tokens: Tensor  # (windows, n) positions in the flattened, padded grid
    offsets: Tensor  # (n, n) rows of the position bias table


class MergedWindows(NamedTuple):
    """One clip's windows."""

    order: Tensor  # (windows × n,) positions in the flattened, padded grid
    inverse: Tensor  # the place of each position in that order
    offsets: Tensor  # (n, n or a few more) rows of the position bias table
    regions: Tensor | None  # (windows, n, 1, REGIONS) one-hot; only tokens of one region attend
    elsewhere: Tensor | None  # that less 1


def _cached(lay_out: Callable[..., Layout]) -> Callable[..., Layout]:
    """A compiler's or an exporter's stand-ins for tensors must not outlive it in a cache."""
    # A layout first built for inference may be used for training.
    cached = lru_cache(maxsize=256)(torch.inference_mode(False)(lay_out))

    @wraps(lay_out)
    def find(*arguments: Any) -> Layout:
        is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
        return lay_out(*arguments) if is_traced else cached(*arguments)

    return find


def padded_grid(grid: Size, window: Size) -> Size:
    """(T, H, W), filled up to whole windows. An axis within one window stays as it is."""
    return tuple(n if n <= size else n + -n % size for n, size in zip(grid, window, strict=True))


@_cached
def grouped_windows(batch: int, padded: Size, window: Size, shifted: bool) -> list[Windows]:
    axes = [_spans(length, size, shifted) for length, size in zip(padded, window, strict=True)]
    clips = torch.arange(batch).view(-1, 1, 1) * padded[0] * padded[1] * padded[2]
    groups = []
    for spans in product(*axes):
        offsets = _bias_rows(tuple(span.shape[1] for span in spans), window, clips.device)
        groups.append(Windows((clips + _across_axes(spans, padded)).flatten(0, 1), offsets))
    return groups


@_cached
def merged_windows(
    padded: Size, window: Size, shifted: bool, device: torch.device, dtype: torch.dtype
) -> MergedWindows:
    shifts = [_shift(length, size, shifted) for length, size in zip(padded, window, strict=True)]
    shape = tuple(min(length, size) for length, size in zip(padded, window, strict=True))
    rolled = [
        torch.arange(shift, length + shift, device=device).view(-1, size)
        for length, size, shift in zip(padded, shape, shifts, strict=True)
    ]
    axes = list(zip(rolled, padded, strict=True))
    order = _across_axes([places % length for places, length in axes], padded).flatten()
    inverse = order.scatter(0, order, torch.arange(len(order), device=device))
    offsets = _bias_rows(shape, window, device)
    offsets = F.pad(offsets, (0, -len(offsets) % ALIGNMENT))
    if not any(shifts):
        return MergedWindows(order, inverse, offsets, None, None)
    wrapped = _across_axes([places // length for places, length in axes], (2, 2, 2))
    regions = (wrapped[..., None, None] == torch.arange(REGIONS, device=device)).to(dtype)
    return MergedWindows(order, inverse, offsets, regions, regions - 1)


def position_bias(table: Tensor, offsets: Tensor) -> Tensor:
    """The (offsets, heads) table and (n, m) rows of it -> (heads, n, m)."""
    rows = offsets.reshape(1, -1).expand(table.shape[1], -1)
    return table.T.gather(1, rows).view(-1, *offsets.shape)


def _shift(length: int, window: int, shifted: bool) -> int:
    return window // 2 if shifted and length > window else 0


def _spans(length: int, window: int, shifted: bool) -> list[Tensor]:
    """Cut one axis into windows: a (windows, size) tensor of positions for each distinct size."""
    edges = sorted({0, *range(_shift(length, window, shifted), length, window), length})
    by_size: dict[int, list[Tensor]] = {}
    for start, end in pairwise(edges):
        by_size.setdefault(end - start, []).append(torch.arange(start, end))
    return [torch.stack(spans) for spans in by_size.values()]


def _across_axes(spans: Any, grid: Size) -> Tensor:
    """Each axis's (windows, size) positions -> (windows, n) positions in the flattened grid."""
    t, y, x = spans
    # Broadcasts to (windows along t, y, x, tokens along t, y, x).
    rows = t[:, None, None, :, None, None] * grid[1] + y[:, None, None, :, None]
    return (rows * grid[2] + x[:, None, None, :]).flatten(3).flatten(0, 2)


@_cached
def _bias_rows(shape: Size, window: Size, device: torch.device) -> Tensor:
    """(n, n) bias table row of each pair of tokens, from their true offset."""
    sides = tuple(2 * size - 1 for size in window)
    places = _across_axes([torch.arange(size, device=device)[None] for size in shape], sides)
    return places.T - places + sides[0] * sides[1] * sides[2] // 2
