"""Heads that are fitted to all their examples at once, and keep what they found as tensors."""

from dataclasses import dataclass

from torch import Tensor

from manet.errors import ManetError
from manet.models.weights import SizedByWeights
from manet.tasks import Task


@dataclass(frozen=True)
class Examples:
    """Augmented copies of the training samples."""

    features: Tensor  # (N, C)
    classes: Tensor  # (N,), -1 for a window that nobody has coded
    ids: Tensor  # (N,) the example that each comes from, as its place in `names`
    groups: Tensor  # (N,) its subject
    names: list[str]

    def counts(self, classes: int) -> list[int]:
        """The number of examples of each class."""
        return [len(self.ids[self.classes == i].unique()) for i in range(classes)]

    def where(self, rows: Tensor) -> "Examples":
        return Examples(
            self.features[rows],
            self.classes[rows],
            self.ids[rows],
            self.groups[rows],
            self.names,
        )


class FittedHead(SizedByWeights):
    """`buffers` are empty until `fit` fills them."""

    def __init__(self, task: Task, buffers: tuple[str, ...]) -> None:
        super().__init__(buffers)
        if task.kind != "single_label":
            raise ManetError(
                f"{type(self).__name__} needs a single-label task, unlike {task.name}."
            )
        self.task = task

    def features(self, feature_map: Tensor) -> Tensor:
        return feature_map.mean(dim=(2, 3, 4))
