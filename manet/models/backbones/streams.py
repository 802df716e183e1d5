"""A backbone for each of several inputs. The heads fuse what they give."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.preprocessor import preprocessor_for
from manet.registry import MODELS, build

Config = Mapping[str, Any]
Batch = Mapping[str, Tensor]  # one stream's `views` or cached `features`, and their `weights`
STREAM_KEYS = ("frozen", "grid", "data_preprocessor")  # The other keys are the network's.
FURTHEST = 10.0  # standard deviations that a stored feature may lie from its mean


class StreamOutput(NamedTuple):
    """`features` are (B, C); or (V, C, T, H, W) maps if each head runs the network's last stage."""

    features: Tensor
    weights: Tensor  # (B, V) each view's share in each sample; zeros where the stream is masked

    @property
    def present(self) -> Tensor:
        return self.weights.sum(dim=1) > 0


def pool(maps: Tensor, weights: Tensor, grid: Sequence[int] = (1, 1, 1)) -> Tensor:
    """(V, C, T, H, W) and (B, V) -> (B, C × cells) fp32: the mean in each cell, over the views."""
    with torch.autocast(maps.device.type, enabled=False):
        return weights @ cell_means(maps, grid)


def cell_means(maps: Tensor, grid: Sequence[int]) -> Tensor:
    """(B, C, T, H, W) -> (B, C × cells) fp32."""
    if any(side % cells for side, cells in zip(maps.shape[2:], grid, strict=True)):
        return F.adaptive_avg_pool3d(maps.float(), tuple(grid)).flatten(1)  # type: ignore[arg-type]
    cells = maps.unflatten(4, (grid[2], -1)).unflatten(3, (grid[1], -1)).unflatten(2, (grid[0], -1))
    return cells.mean(dim=(3, 5, 7), dtype=torch.float32).flatten(1)


def untrained(module: nn.Module) -> Tensor | float:
    """A zero that depends on every weight, for a step that skips them. DDP waits for them all."""
    return sum(0 * weight.sum() for weight in module.parameters() if weight.requires_grad)


class Stream(nn.Module):
    """One input's network. What it gives is standardised, for as long as nothing in it trains."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, net: Any, config: Config) -> None:
        super().__init__()
        self.net, self.frozen = net, bool(config.get("frozen"))
        self.grid = tuple(config.get("grid", (1, 1, 1)))
        self.preprocessor = preprocessor_for(net, config.get("data_preprocessor"))
        if self.frozen:
            net.requires_grad_(False).eval()
        self.is_fixed = not any(weight.requires_grad for weight in net.parameters())
        self.has_tail = not self.frozen and not getattr(net, "complete", True)
        if not hasattr(net, "out_channels") or len(self.grid) != 3 or min(self.grid) < 1:
            name = type(net).__name__
            raise ManetError(f"As a stream, {name} needs `out_channels`, and a grid of (T, H, W).")
        self.out_channels = net.out_channels * self.grid[0] * self.grid[1] * self.grid[2]
        self.register_buffer("mean", torch.zeros(self.out_channels))
        self.register_buffer("variance", torch.ones(self.out_channels))
        self.register_buffer("count", torch.zeros(()))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.net.train(mode and not self.frozen)
        return self

    def maps(self, views: Tensor) -> Tensor:
        # bf16 has too few digits for differences between joints.
        if not getattr(self.net, "needs_fp32", False):
            return self.net(views)
        with torch.autocast(views.device.type, enabled=False):
            return self.net(views)

    def encode(self, batch: Batch) -> Tensor:
        """(B, C) features, as the cache holds them."""
        return pool(self.maps(batch["views"]), batch["weights"], self.grid)

    def forward(self, batch: Batch) -> StreamOutput:
        weights = batch["weights"]
        if self.has_tail and "views" in batch:
            return StreamOutput(self.maps(batch["views"]), weights)
        if "views" in batch:
            features = self.encode(batch)
        elif "features" in batch:
            features = pool(batch["features"][..., None, None, None], weights)
        else:
            features = weights.new_zeros(len(weights), self.out_channels) + untrained(self)
        present = StreamOutput(features, weights).present[:, None]
        if self.training and self.is_fixed:
            self._observe(features, present)
        return StreamOutput(self._standardised(features) * present, weights)

    def _standardised(self, features: Tensor) -> Tensor:
        """A channel that hardly varies in training must not magnify what it meets later."""
        offsets = features - self.mean
        if isinstance(self.net, StoredFeatures):  # Each column may have units of its own.
            rounding = (1e-5 * self.mean).square() + 1e-30
            return (offsets / (self.variance + rounding).sqrt()).clamp(-FURTHEST, FURTHEST)
        return offsets / (self.variance + 0.01 * self.variance.mean() + 1e-12).sqrt()

    @torch.no_grad()
    def _observe(self, features: Tensor, present: Tensor) -> None:
        """Chan's update over all samples so far, which holds for batches of one too."""
        before, added = self.count.clone(), present.sum()
        total = self.count.add_(added).clamp(min=1)
        own_mean = (features * present).sum(dim=0) / added.clamp(min=1)
        shift = own_mean - self.mean
        squares = ((features - own_mean) * present).square().sum(dim=0)
        squares += self.variance * before + shift.square() * before * added / total
        self.mean += shift * (added / total)
        self.variance.copy_((squares / total).where(self.count > 0, self.variance))


@MODELS.register_module()
class Streams(nn.Module):
    """A `Batch` by stream -> a `StreamOutput` by stream.

    Args:
        streams: By name, a backbone's config, or None to switch it off. Each may also set `frozen`,
            a `grid` of (T, H, W) cells to average in, and its `data_preprocessor`.
        dropout: The chance that training masks one of a sample's streams, if others are left.
    """

    def __init__(self, streams: Mapping[str, Config | None], dropout: float = 0.1) -> None:
        super().__init__()
        self.dropout, self.streams = dropout, nn.ModuleDict()
        frozen: dict[str, nn.Module] = {}  # Streams with the same frozen network share it.
        for name, config in streams.items():
            if not config:
                continue
            if not name.isidentifier() or hasattr(self.streams, name):
                raise ManetError(f"'{name}' cannot name a stream. Choose another plain word.")
            own = {key: value for key, value in config.items() if key not in STREAM_KEYS}
            key = json.dumps(own, sort_keys=True, default=repr) if config.get("frozen") else name
            net = frozen[key] = frozen[key] if key in frozen else build(MODELS, own)
            self.streams[name] = Stream(net, config)
        if not self.streams or not 0 <= dropout < 1:
            raise ManetError("model.backbone needs a stream, and a dropout from 0 to under 1.")
        self.out_channels = sum(stream.out_channels for stream in self.values())

    def values(self) -> list[Any]:
        return list(self.streams.values())

    def _load_from_state_dict(self, weights: Mapping[str, Tensor], prefix: str, *rest: Any) -> None:
        """Streams stop sharing a network if the weights that are loaded differ between them."""
        first_user: dict[object, str] = {}
        for name, stream in self.streams.items():
            first = first_user.setdefault(stream.net, name)
            ours, theirs = (f"{prefix}streams.{each}.net." for each in (name, first))
            if first != name and not all(
                torch.equal(value, weights[theirs + key.removeprefix(ours)])
                for key, value in weights.items()
                if key.startswith(ours)
            ):
                stream.net = deepcopy(stream.net)
        super()._load_from_state_dict(weights, prefix, *rest)

    def require_fit(self, heads: nn.ModuleDict) -> None:
        for task, head in heads.items():
            is_plain = not getattr(head, "takes_streams", False)
            if is_plain and any(stream.has_tail for stream in self.values()):
                raise ManetError(
                    f"A stream leaves its last stage to the heads, so {task} needs a ConcatHead or "
                    "an AttentionHead."
                )
            if tuple(getattr(head, "grid", (1, 1, 1))) != (1, 1, 1):
                raise ManetError(f"Move `grid` from model.heads.{task} to a stream's backbone.")

    @property
    def preprocessor(self) -> dict[str, Any]:
        converters = {name: stream.preprocessor for name, stream in self.streams.items()}
        return {"type": "StreamPreprocessor", "converters": converters}

    def forward(self, inputs: Mapping[str, Batch]) -> dict[str, StreamOutput]:
        outputs = {name: stream(inputs[name]) for name, stream in self.streams.items()}
        if not (self.training and self.dropout) or len(outputs) == 1:
            return outputs
        present = torch.stack([output.present for output in outputs.values()], dim=1)
        kept = present & (torch.rand(present.shape, device=present.device) >= self.dropout)
        kept |= ~kept.any(dim=1, keepdim=True)
        return {
            name: output._replace(weights=output.weights * column[:, None])
            for (name, output), column in zip(outputs.items(), kept.T, strict=True)
        }

    def concatenated(self, outputs: Mapping[str, StreamOutput]) -> Tensor:
        """(B, C, 1, 1, 1), for a head that knows nothing of streams."""
        parts = [output.features * output.present[:, None] for output in outputs.values()]
        return torch.cat(parts, dim=1)[..., None, None, None]


@MODELS.register_module()
class StoredFeatures(nn.Module):
    """(B, channels) -> (B, channels, 1, 1, 1): the backbone of a FeatureDataset."""

    preprocessor = {"type": "PlainPreprocessor"}  # noqa: RUF012

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.out_channels = channels

    def forward(self, features: Tensor) -> Tensor:
        if features.shape[1] != self.out_channels:
            raise ManetError(
                f"The stored features have {features.shape[1]} channels, and StoredFeatures is "
                f"set to {self.out_channels}."
            )
        return features[..., None, None, None]
