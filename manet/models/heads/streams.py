"""Heads that fuse several streams. Each task has a branch of its own, as in MANet."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.backbones.streams import StreamOutput, Streams, pool, untrained
from manet.models.heads.linear import LinearHead
from manet.registry import MODELS
from manet.tasks import Task


@MODELS.register_module()
class ConcatHead(LinearHead):
    """Takes each stream through a layer of `width`, and classifies them side by side.

    A VideoSwin that leaves its last stage out gets this head's own copy of it first, which with
    `pretrained=True` starts from the backbone's pretrained weights.
    """

    takes_streams = True

    def __init__(
        self, task: Task, backbone: Any, width: int = 256, pretrained: bool = False, **head: Any
    ) -> None:
        if not isinstance(backbone, Streams):
            raise ManetError(f"{type(self).__name__} fuses Streams. Give others a LinearHead.")
        streams: Any = backbone.streams
        fused = SimpleNamespace(out_channels=self.fused_width(width, len(streams)))
        super().__init__(task, fused, **head)
        self.tails: Any = nn.ModuleDict(
            {name: each.net.tail(pretrained) for name, each in streams.items() if each.has_tail}
        )
        self.layers = nn.ModuleDict()
        for name, stream in streams.items():
            last: Any = self.tails[name] if stream.has_tail else stream
            self.layers[name] = nn.Sequential(nn.Linear(last.out_channels, width), nn.GELU())

    def fused_width(self, width: int, streams: int) -> int:
        return width * streams

    def features(self, feature_map: Any) -> Tensor:
        outputs: Mapping[str, StreamOutput] = feature_map
        pooled = {name: self._pooled(name, output) for name, output in outputs.items()}
        present = torch.stack([output.present for output in outputs.values()], dim=1)
        with torch.autocast(present.device.type, enabled=False):
            vectors = torch.stack([self.layers[name](rows) for name, rows in pooled.items()], dim=1)
            return self.fuse(vectors * present[..., None], present)

    def _pooled(self, name: str, output: StreamOutput) -> Tensor:
        if name not in self.tails:
            return output.features
        tail = self.tails[name]
        if output.features.ndim == 2:  # No sample of this batch has the stream.
            return output.features[:, :1].expand(-1, tail.out_channels) + untrained(tail)
        return pool(tail(output.features), output.weights)

    def fuse(self, vectors: Tensor, present: Tensor) -> Tensor:
        """(B, streams, width), zero where (B, streams) `present` is false -> (B, C)."""
        return vectors.flatten(1)


@MODELS.register_module()
class AttentionHead(ConcatHead):
    """The same with a weighted mean of the streams, whose weights are learned for each sample."""

    def __init__(self, task: Task, backbone: Any, width: int = 512, **head: Any) -> None:
        super().__init__(task, backbone, width, **head)
        self.queries = nn.Parameter(torch.zeros(len(self.layers), width))
        self.priors = nn.Parameter(torch.zeros(len(self.layers)))

    def fused_width(self, width: int, streams: int) -> int:
        return width

    def fuse(self, vectors: Tensor, present: Tensor) -> Tensor:
        scores = (vectors * self.queries).sum(dim=2) / vectors.shape[2] ** 0.5 + self.priors
        shares = scores.masked_fill(~present, -1e4).softmax(dim=1)
        return (shares[..., None] * vectors).sum(dim=1)
