"""Collecting a split's scores in mmengine's validation and test loops."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger

from manet.datasets.dataset import Dataset
from manet.evaluation.predictions import Predictions
from manet.evaluation.summary import estimates, summary
from manet.evaluation.timeline import BoutRules


class TaskMetrics(BaseMetric):
    """Scores every task of a dataset. Rank 0 keeps the latest `predictions`."""

    def __init__(self, dataset: Dataset, model: Any, cfg: Mapping[str, Any]) -> None:
        # 'gpu' means through the process group, whatever its device, and not through files.
        super().__init__(collect_device="gpu", prefix="unused")
        self.prefix = None  # The keys carry their task's name; BaseMetric warns if told so above.
        self.dataset, self.model = dataset, model
        self.rules = BoutRules.of(cfg.get("bouts"), dataset.step)
        self.predictions: Predictions | None = None

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for index, scores in zip(data_batch["indexes"], data_samples, strict=True):
            self.results.append((index, {name: row.cpu().numpy() for name, row in scores.items()}))

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        by_index, data = dict(results), self.dataset
        outputs = {
            key: np.stack([by_index[i][key] for i in range(len(data))]) for key in by_index[0]
        }
        # A step without its person stays in the timeline, as one that is not visible.
        samples, rows = (
            (data.listed, data.usable) if data.step else (data.samples, range(len(data)))
        )
        found = Predictions.collect(samples, data.tasks, rows, outputs, self.model.example_names)
        self.predictions = found = found.smoothed(self.rules) if self.rules else found
        MMLogger.get_current_instance().info(f"On {data.split}:\n{summary(found.results)}")
        return {name: estimate.value for name, estimate in estimates(found.results).items()}
