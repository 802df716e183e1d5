"""Swin's shifted windows as lists of tokens, with no roll and no mask.

Swin rolls the grid, cuts equal windows, and masks the pairs that the roll brought together:

    tokens   a b c d e f g h        window 4, shift 2
    Swin     [c d e f] [g h | a b]  half of the second window's scores are masked away
    here     [c d e f]              one window of 4
             [a b] [g h]            two windows of 2

Both give the same result. The windows of one shape make one plain attention call.
"""

from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import torch
from torch import Tensor

Size = tuple[int, ...]


class Windows(NamedTuple):
    """All of a batch's windows that have one shape."""

    tokens: Tensor  # (windows, n) positions in the flattened, padded grid
    offsets: Tensor  # (n, n) rows of the position bias table


class WindowLayout(NamedTuple):
    padded: Size  # (T, H, W), filled up to whole windows
    groups: list[Windows]


@lru_cache(maxsize=256)
@torch.inference_mode(False)  # A layout first built for inference may be used for training.
def window_layout(shape: Size, window: Size, shifted: bool, device: torch.device) -> WindowLayout:
    """Lay out a (B, T, H, W) grid of tokens."""
    batch, *grid = shape
    axes = [_spans(length, size, shifted) for length, size in zip(grid, window, strict=True)]
    padded = tuple(sum(span.numel() for span in spans) for spans in axes)
    frames, height, width = padded
    clips = torch.arange(batch).view(-1, 1, 1, 1, 1, 1, 1)
    groups = []
    for t, y, x in product(*axes):
        # Broadcasts to (B, windows along t, y, x, tokens along t, y, x).
        planes = clips * frames + t[:, None, None, :, None, None]
        tokens = (planes * height + y[:, None, None, :, None]) * width + x[:, None, None, :]
        offsets = _bias_rows(tokens.shape[4:], window, device)
        groups.append(Windows(tokens.reshape(-1, len(offsets)).to(device), offsets))
    return WindowLayout(padded, groups)


def _spans(length: int, window: int, shifted: bool) -> list[Tensor]:
    """Cut one axis into windows: a (windows, size) tensor of positions for each distinct size."""
    if length <= window:
        return [torch.arange(length)[None]]
    padded = length + -length % window
    edges = sorted({0, *range(window // 2 if shifted else 0, padded, window), padded})
    by_size: dict[int, list[Tensor]] = {}
    for start, end in pairwise(edges):
        by_size.setdefault(end - start, []).append(torch.arange(start, end))
    return [torch.stack(spans) for spans in by_size.values()]


@lru_cache(maxsize=256)
def _bias_rows(shape: Size, window: Size, device: torch.device) -> Tensor:
    """(n, n) bias table row of each pair of tokens, from their true offset."""
    points = torch.cartesian_prod(*(torch.arange(size) for size in shape))
    t, y, x = (points[:, None] - points[None] + torch.tensor(window) - 1).unbind(-1)
    return ((t * (2 * window[1] - 1) + y) * (2 * window[2] - 1) + x).to(device)
