"""Average pooling and one linear layer."""

import math
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.backbones.streams import cell_means
from manet.models.losses.foreign import build_loss
from manet.registry import MODELS
from manet.tasks import Task


@MODELS.register_module()
class LinearHead(nn.Module):
    """(B, C, T, H, W) -> (B, C × cells) features -> (B, classes) logits.

    Features are averaged in each cell of a (T, H, W) `grid`. A tube keeps the person centred, so
    more than one cell tells the classifier which part of the body does what, and when.

    The recognizer passes `task` and `backbone`; a head reads the backbone's `out_channels`.
    """

    def __init__(
        self,
        task: Task,
        backbone: Any,
        grid: Sequence[int] = (1, 1, 1),
        dropout: float = 0.5,
        loss: Mapping[str, Any] | None = None,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.grid, cells = tuple(grid), math.prod(grid)
        self.dropout = nn.Dropout(dropout)
        self.fc = nn.Linear(backbone.out_channels * cells, len(task.labels))
        nn.init.normal_(self.fc.weight, std=0.01 / cells)
        nn.init.zeros_(self.fc.bias)
        self.criterion = build_loss(loss or {}, task)
        self.loss_weight = loss_weight

    def features(self, feature_map: Tensor) -> Tensor:
        return cell_means(feature_map, self.grid)

    def classify(self, features: Tensor) -> Tensor:
        return self.fc(self.dropout(features))

    def loss(self, logits: Tensor, labels: Tensor, **weights: Tensor) -> Tensor:
        """Where a source weighs its labels, `weights` is (B, classes) too."""
        if weights and "weights" not in signature(self.criterion.forward).parameters:
            name = type(self.criterion).__name__
            raise ManetError(f"A source has weighted=True, and {name} takes no `weights`.")
        return self.loss_weight * self.criterion(logits, labels, **weights)
