"""Distances, slopes and speeds in each frame, pooled over time by statistics or by a network."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from manet.models.encoders.joints import JointEncoder, pair_offsets, velocities
from manet.registry import MODELS


def frame_geometry(points: Tensor) -> Tensor:
    """(B, T, J, 2) -> (B, T, J × (J + 4)), all of about the same size."""
    across, down = pair_offsets(points)
    distance = torch.hypot(across, down)
    velocity = 4 * velocities(points)
    # Roots keep fast movements from drowning slow ones. The slope fades where two joints meet.
    parts = (
        distance,
        down / (distance + 0.1),
        torch.hypot(*velocity.unbind(-1)).sqrt(),
        (velocity.sign() * velocity.abs().sqrt()).flatten(2),
        points.flatten(2),
    )
    return torch.cat(parts, dim=-1)


@MODELS.register_module()
class MotionStatistics(JointEncoder):
    """The mean, spread and trend of `frame_geometry`, over the view and over its middle third.

    Means describe a held posture, spreads a repeated movement, and trends tell sitting down from
    standing up. Nothing is learned, so there is nothing to download.
    """

    def __init__(self, **part: Any) -> None:
        super().__init__(**part)
        self.out_channels = 6 * len(self.names) * (len(self.names) + 4)

    def encode(self, points: Tensor) -> Tensor:
        frames, third = frame_geometry(points), points.shape[1] // 3
        return torch.cat([0.7 * _statistics(frames), _statistics(frames[:, third:-third])], dim=1)


def _statistics(frames: Tensor) -> Tensor:
    count = frames.shape[1]
    wave = torch.cos(math.pi * (torch.arange(count, device=frames.device) + 0.5) / count)
    mean = frames.mean(dim=1)
    spread = (frames - mean[:, None]).square().mean(dim=1).sqrt()
    return torch.cat([mean, (spread + 0.01).sqrt(), 2 * wave @ frames / count], dim=1)


@MODELS.register_module()
class TemporalConv(JointEncoder):
    """A residual network along time over `frame_geometry`. Each stage halves the frames."""

    def __init__(
        self, width: int = 128, stages: int = 3, dropout: float = 0.1, **part: Any
    ) -> None:
        super().__init__(**part)
        inputs = len(self.names) * (len(self.names) + 4)
        self.stem = nn.Sequential(
            nn.BatchNorm1d(inputs), nn.Dropout(dropout), *_conv(inputs, width, 1)
        )
        self.stages = nn.ModuleList(
            nn.Sequential(*_conv(width, width, 3), nn.Dropout(dropout), *_conv(width, width, 3))
            for _ in range(stages)
        )
        self.out_channels = 2 * width

    def encode(self, points: Tensor) -> Tensor:
        x = self.stem(frame_geometry(points).transpose(1, 2))
        for i, stage in enumerate(self.stages):
            x = nn.functional.max_pool1d(x, 2, ceil_mode=True) if i else x
            x = x + stage(x)
        return torch.cat([x.mean(dim=2), x.amax(dim=2)], dim=1)


def _conv(inputs: int, outputs: int, size: int) -> list[nn.Module]:
    conv = nn.Conv1d(inputs, outputs, size, padding=size // 2, bias=False)
    return [conv, nn.BatchNorm1d(outputs), nn.GELU()]
