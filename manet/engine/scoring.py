"""Collecting a split's scores in mmengine's loops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger

from manet.datasets.dataset import SampleDataset
from manet.evaluation.report import estimates, summary
from manet.results.predictions import Predictions


class TaskMetrics(BaseMetric):
    """Scores every task of a dataset. Rank 0 keeps the latest `predictions`."""

    def __init__(self, dataset: SampleDataset) -> None:
        # 'gpu' means through the process group, whatever its device, and not through files.
        super().__init__(collect_device="gpu", prefix="unused")
        self.prefix = None  # The keys carry their task's name; BaseMetric warns if told so above.
        self.dataset = dataset
        self.predictions: Predictions | None = None

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for index, scores in zip(data_batch["indexes"], data_samples, strict=True):
            self.results.append((index, {name: row.cpu().numpy() for name, row in scores.items()}))

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        by_index, rows, tasks = dict(results), range(len(self.dataset)), self.dataset.tasks
        scores = {name: np.stack([by_index[i][name] for i in rows]) for name in tasks}
        self.predictions = Predictions(self.dataset.samples, tasks, scores)
        found = self.predictions.results
        MMLogger.get_current_instance().info(f"On {self.dataset.split}:\n{summary(found)}")
        return {name: estimate.value for name, estimate in estimates(found).items()}
