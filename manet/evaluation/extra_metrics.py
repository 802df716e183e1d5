"""Metrics that a config's `val_evaluator` adds to those of each task."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from manet.datasets.sample import label_matrix
from manet.errors import ManetError, allowed
from manet.evaluation.predictions import Predictions
from manet.registry import METRICS
from manet.tasks import KINDS, Task


class Metric:
    """A subclass defines `compute`, and its value is reported as '<task>/<name>'.

    Args:
        task: By default, every task of one of the class's `kinds`.
        name: By default, the class's.
    """

    kinds: ClassVar[tuple[str, ...]] = KINDS

    def __init__(self, task: str | None = None, name: str | None = None) -> None:
        self.task, self.name = task, name or type(self).__name__

    def compute(self, scores: np.ndarray, labels: np.ndarray) -> float:
        """From the (N, classes) scores and labels of the samples that have all of a task's."""
        raise NotImplementedError

    def tasks_among(self, tasks: Mapping[str, Task]) -> list[Task]:
        fitting = {name: task for name, task in tasks.items() if task.kind in self.kinds}
        if not (chosen := [task for name, task in fitting.items() if self.task in (None, name)]):
            raise ManetError(
                f"val_evaluator: {type(self).__name__} needs a task that is "
                f"{' or '.join(self.kinds)}.{allowed(self.task or '', fitting)}"
            )
        return chosen

    def __call__(self, predictions: Predictions) -> dict[str, float]:
        values = {}
        for task in self.tasks_among(predictions.tasks):
            scores, labels = predictions.scores[task.name], label_matrix(predictions.samples, task)
            rows = ~np.isnan(labels).any(axis=1)
            if task.kind != "regression":
                rows &= scores.any(axis=1)  # Zeros are a part of the body that is not visible.
            if rows.any():
                values[f"{task.name}/{self.name}"] = float(self.compute(scores[rows], labels[rows]))
        return values


@METRICS.register_module()
class TopKAccuracy(Metric):
    """The percentage of samples whose class is among the `k` strongest."""

    kinds = ("single_label",)

    def __init__(self, k: int = 5, name: str | None = None, **metric: Any) -> None:
        super().__init__(name=name or f"top{k}", **metric)
        self.k = k

    def compute(self, scores: np.ndarray, labels: np.ndarray) -> float:
        strongest = np.argsort(-scores, axis=1)[:, : self.k]
        return 100 * np.take_along_axis(labels, strongest, axis=1).any(axis=1).mean()


@METRICS.register_module()
class MeanClassAccuracy(Metric):
    """Top-1 within each class that occurs, averaged over those classes."""

    kinds = ("single_label",)

    def compute(self, scores: np.ndarray, labels: np.ndarray) -> float:
        truth, hits = labels.argmax(axis=1), scores.argmax(axis=1) == labels.argmax(axis=1)
        return float(100 * np.mean([hits[truth == label].mean() for label in np.unique(truth)]))


@METRICS.register_module()
class MacroF1(Metric):
    """The mean F1 of the classes that occur, with scores above `threshold` as positive."""

    kinds = ("multi_label",)

    def __init__(self, threshold: float = 0.5, **metric: Any) -> None:
        super().__init__(**metric)
        self.threshold = threshold

    def compute(self, scores: np.ndarray, labels: np.ndarray) -> float:
        occurs = labels.any(axis=0)
        given, truth = scores[:, occurs] > self.threshold, labels[:, occurs] == 1
        return float(np.mean(200 * (given & truth).sum(0) / (given.sum(0) + truth.sum(0))))
