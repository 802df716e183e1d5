"""Which samples an epoch draws, and in what order. Every process takes its share of one draw."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from mmengine.dist import get_dist_info

from manet.datasets.dataset import Dataset, Draw
from manet.datasets.sample import label_matrix
from manet.errors import ManetError, allowed
from manet.registry import SAMPLERS


@SAMPLERS.register_module()
class DefaultSampler:
    """Every sample once. A subclass sets `weights`, and each is drawn in proportion to its own."""

    weights: np.ndarray | None = None
    skipped = 0  # samples of this epoch that an earlier run has seen

    def __init__(self, dataset: Dataset, seed: int, shuffle: bool = True) -> None:
        self.size, self.seed, self.shuffle, self.epoch = len(dataset), seed, shuffle, 0
        self.rank, self.processes = get_dist_info()

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return math.ceil(self.size / self.processes)

    def __iter__(self) -> Iterator[Draw]:
        """The seed and the epoch go with each index, since persistent workers know neither."""
        draws, seen = [], Counter[int]()
        for index in self.order():
            draws.append(Draw(index, self.seed, self.epoch, seen[index]))
            seen[index] += 1
        # A few are repeated, so that every process has as many.
        places = range(self.rank, len(self) * self.processes, self.processes)
        return (draws[place % self.size] for place in places[self.skipped :])

    def order(self) -> list[int]:
        generator = torch.Generator().manual_seed(self.seed + self.epoch)
        order = np.arange(self.size)
        if self.shuffle:
            order = torch.randperm(self.size, generator=generator).numpy()
        if self.weights is None:
            return order.tolist()
        # Evenly spaced marks on the summed weights: no count is a whole draw off its expectation.
        ends = np.cumsum(self.weights[order])
        marks = (np.arange(self.size) + torch.rand((), generator=generator).item()) / self.size
        drawn = order[np.searchsorted(ends, marks * ends[-1], "right").clip(max=self.size - 1)]
        if self.shuffle:
            drawn = drawn[torch.randperm(self.size, generator=generator).numpy()]
        return drawn.tolist()


@SAMPLERS.register_module()
class BalancedSampler(DefaultSampler):
    """Gives each class of a task an equal share. Samples without its labels keep theirs.

    Args:
        task: By default the model's first.
        power: 1 balances fully, 0.5 by the square root of a class's size, and 0 not at all.
    """

    def __init__(
        self, dataset: Dataset, task: str | None = None, power: float = 1.0, **default: Any
    ) -> None:
        super().__init__(dataset, **default)
        tasks = [name for name, known in dataset.tasks.items() if known.kind != "regression"]
        if (task := task or next(iter(tasks), "")) not in tasks:
            raise ManetError(
                f"BalancedSampler: '{task}' is no task with classes.{allowed(task, tasks)}"
            )
        labels = label_matrix(dataset.samples, dataset.tasks[task])
        labelled = ~np.isnan(labels).all(axis=1)
        members = labels[labelled] == 1
        members = np.column_stack([members, ~members.any(axis=1)])  # "None" is a class too.
        weights = members @ members.sum(axis=0).clip(1) ** -float(power)
        self.weights = np.ones(self.size)
        self.weights[labelled] = weights / weights.mean()


@SAMPLERS.register_module()
class SourceSampler(DefaultSampler):
    """Gives each of `dataset.sources` a share of the epoch, however many rows it has.

    Args:
        weights: The shares, by each source's `name`, which is its type unless it is given.
    """

    def __init__(self, dataset: Dataset, weights: Mapping[str, float], **default: Any) -> None:
        super().__init__(dataset, **default)
        rows = Counter(name for sample in dataset.samples for name in sample.sources)
        if set(weights) != set(rows) or min(weights.values()) < 0 or not any(weights.values()):
            raise ManetError(
                f"SourceSampler's weights need a share for each of {', '.join(rows)}, and no "
                "other. None may be negative, and some must be above 0."
            )
        self.weights = np.array(
            [sum(weights[name] / rows[name] for name in s.sources) for s in dataset.samples]
        )
