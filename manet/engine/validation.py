"""Collecting a split's scores in mmengine's loops."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import MMLogger

from manet.datasets.dataset import SampleDataset
from manet.errors import ManetError, first_few
from manet.evaluation.bouts import Bouts
from manet.evaluation.over_time import settled
from manet.evaluation.predictions import Predictions
from manet.evaluation.summary import estimates, summary
from manet.registry import TRANSFORMS, build


class TaskMetrics(BaseMetric):
    """Scores every task of a dataset. Rank 0 keeps the latest `predictions`.

    With `bouts`, the samples are the steps of recordings, and their scores are settled first.
    """

    def __init__(
        self, dataset: SampleDataset, model: Any, bouts: Mapping[str, float] | None
    ) -> None:
        # 'gpu' means through the process group, whatever its device, and not through files.
        super().__init__(collect_device="gpu", prefix="unused")
        self.prefix = None  # The keys carry their task's name; BaseMetric warns if told so above.
        self.dataset, self.model = dataset, model
        self.bouts = None if bouts is None else build(TRANSFORMS, {"type": Bouts, **bouts})
        self.predictions: Predictions | None = None

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for index, scores in zip(data_batch["indexes"], data_samples, strict=True):
            self.results.append((index, {name: row.cpu().numpy() for name, row in scores.items()}))

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        by_index, samples, tasks = dict(results), self.dataset.samples, self.dataset.tasks
        outputs = {
            key: np.stack([by_index[i][key] for i in range(len(samples))]) for key in by_index[0]
        }
        broken = np.any([~np.isfinite(outputs[name]).all(axis=1) for name in tasks], axis=0)
        if rows := [samples[i].origin for i in np.flatnonzero(broken)]:
            raise ManetError("The model's scores are not finite for:\n" + first_few(rows, 8, "\n"))
        scores, examples = {name: outputs[name] for name in tasks}, {}
        for name, task in tasks.items():
            if self.bouts:
                scores[name] = settled(task, samples, scores[name], self.bouts)
            if (nearest := outputs.get(f"{name}.examples")) is not None:
                examples[name] = np.array([*self.model.heads[name].examples, ""], object)[nearest]
        self.predictions = Predictions(samples, tasks, scores, examples)
        found = self.predictions.results
        MMLogger.get_current_instance().info(f"On {self.dataset.split}:\n{summary(found)}")
        return {name: estimate.value for name, estimate in estimates(found).items()}
