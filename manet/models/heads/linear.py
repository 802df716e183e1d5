"""Average pooling and one linear layer."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from manet.registry import MODELS, build
from manet.tasks import Task


@MODELS.register_module()
class LinearHead(nn.Module):
    """(B, C, T, H, W) -> (B, C) features -> (B, classes) logits.

    The recognizer passes `task` and `backbone`; a head reads the backbone's `out_channels`.
    """

    def __init__(
        self,
        task: Task,
        backbone: Any,
        dropout: float = 0.5,
        loss: Mapping[str, Any] | None = None,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.fc = nn.Linear(backbone.out_channels, len(task.labels))
        nn.init.normal_(self.fc.weight, std=0.01)
        nn.init.zeros_(self.fc.bias)
        default = "MaskedBCELoss" if task.multi_label else "MaskedCrossEntropyLoss"
        self.criterion = build(MODELS, {"type": default, **(loss or {})})
        self.loss_weight = loss_weight

    def features(self, feature_map: Tensor) -> Tensor:
        return feature_map.movedim(1, -1).flatten(1, -2).mean(1)

    def classify(self, features: Tensor) -> Tensor:
        return self.fc(self.dropout(features))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return self.loss_weight * self.criterion(logits, labels)
