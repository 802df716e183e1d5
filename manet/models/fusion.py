"""Fusion: the step between the heads' features and their classifiers."""

from collections.abc import Mapping

from torch import Tensor, nn

from manet.errors import ManetError
from manet.registry import MODELS
from manet.tasks import Task, require


@MODELS.register_module()
class AddFusion(nn.Module):
    """Add one task's (B, C) features to another's."""

    def __init__(
        self, tasks: Mapping[str, Task], source: str = "lma", target: str = "emotion"
    ) -> None:
        super().__init__()
        self.source = require(tasks, source, "fusion").name
        self.target = require(tasks, target, "fusion").name

    def forward(self, features: Mapping[str, Tensor]) -> dict[str, Tensor]:
        source, target = features[self.source], features[self.target]
        if source.shape != target.shape:
            raise ManetError(
                f"model.fusion adds {source.shape[1]} {self.source} features to {target.shape[1]} "
                f"{self.target} features. Give both heads the same type and grid."
            )
        return {**features, self.target: target + source}
