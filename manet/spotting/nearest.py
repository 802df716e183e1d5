"""How far a window lies from each class's examples, and which of them are nearest."""

import numpy as np
import torch
from torch import Tensor

from manet.models.heads.discriminant import discriminant
from manet.models.weights import SizedByWeights
from manet.spotting.networks import PHASES

NEIGHBOURS, SHOWN, SHRINKAGE = 6, 3, 0.3
FAR = 1e6


class Nearest(SizedByWeights):
    """The middles of the examples, in a space that tells their classes and phases apart.

    Bouts that were rejected as a class count as a further one, so there are twice as many.
    """

    projection: Tensor  # (inputs, D)
    exemplars: Tensor  # (M, D), sorted by class
    classes: Tensor  # (M,)
    sources: Tensor  # (M,) the example that each is a copy of

    def __init__(self, classes: int) -> None:
        super().__init__(("projection", "exemplars", "classes", "sources"))
        self.count = 2 * classes

    def fit(self, windows: Tensor, classes: Tensor, sources: Tensor, others: Tensor) -> "Nearest":
        """From (N, PHASES, inputs) windows of N examples, and some typical `others`."""
        phases = PHASES * classes[:, None] + torch.arange(PHASES)
        self.projection = discriminant(windows.flatten(0, 1), phases.flatten(), others, SHRINKAGE)
        order = classes.argsort(stable=True)
        self.exemplars = windows[order, PHASES // 2] @ self.projection
        self.classes, self.sources = classes[order], sources[order]
        return self

    def forward(self, windows: Tensor) -> np.ndarray:
        """(N, inputs) -> (N, 2 × classes) distances. A class without examples is FAR."""
        distances = torch.cdist(windows @ self.projection, self.exemplars)
        columns = [
            own.topk(min(NEIGHBOURS, own.shape[1]), largest=False).values.mean(dim=1)
            for own in distances.split(self.classes.bincount(minlength=self.count).tolist(), dim=1)
        ]
        return torch.stack(columns, dim=1).nan_to_num(FAR).numpy()

    def examples(self, windows: Tensor, label: int) -> list[int]:
        """The examples of a class that are nearest to any of some (N, inputs) windows."""
        own = self.classes == label
        distances = torch.cdist(windows @ self.projection, self.exemplars[own]).amin(dim=0)
        return [*dict.fromkeys(self.sources[own][distances.argsort()].tolist())][:SHOWN]
