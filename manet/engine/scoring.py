"""Collecting a split's scores in mmengine's loops, and writing them out."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger

from manet.datasets.dataset import SampleDataset
from manet.datasets.sample import label_matrix
from manet.evaluation.metrics import TaskResult, evaluate, flatten
from manet.evaluation.report import gaps, per_class_rows
from manet.files import atomic, write_csv


class TaskMetrics(BaseMetric):
    """Scores every task of a dataset, and keeps the latest `scores` and `by_task` results."""

    def __init__(self, dataset: SampleDataset) -> None:
        super().__init__(prefix="unused")
        self.prefix = None  # The keys carry their task's name; BaseMetric warns if told so above.
        self.dataset = dataset
        self.scores: dict[str, np.ndarray] = {}
        self.by_task: list[TaskResult] = []

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for index, scores in zip(data_batch["indexes"], data_samples, strict=True):
            self.results.append((index, {name: row.cpu().numpy() for name, row in scores.items()}))

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        by_index, tasks = dict(results), self.dataset.tasks
        rows = range(len(self.dataset))
        self.scores = {name: np.stack([by_index[i][name] for i in rows]) for name in tasks}
        self.by_task = [
            evaluate(task, self.scores[name], label_matrix(self.dataset.samples, task))
            for name, task in tasks.items()
        ]
        for note in gaps(self.by_task):
            MMLogger.get_current_instance().warning(note)
        return flatten(self.by_task)

    def write(self, folder: Path) -> None:
        """metrics.json, per_class.csv and scores.csv."""
        with atomic(folder / "metrics.json") as scratch:
            scratch.write_text(json.dumps(flatten(self.by_task), indent=2) + "\n")
        write_csv(folder / "per_class.csv", per_class_rows(self.by_task))
        tasks = self.dataset.tasks.values()
        names = [f"{task.name}/{label}" for task in tasks for label in task.labels]
        scores = np.hstack([self.scores[task.name] for task in tasks])
        rows = [
            (sample.name, sample.person, sample.start, sample.end, sample.group, *row)
            for sample, row in zip(self.dataset.samples, scores, strict=True)
        ]
        header = ("video", "person", "start_frame", "end_frame", "group", *names)
        write_csv(folder / "scores.csv", [header, *rows])
