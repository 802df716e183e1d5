"""Collecting a split's scores in mmengine's validation and test loops."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric, Evaluator
from mmengine.logging import MMLogger

from manet.datasets.dataset import Dataset
from manet.errors import ManetError
from manet.evaluation.predictions import Predictions
from manet.evaluation.summary import estimates, summary
from manet.evaluation.timeline import BoutRules
from manet.registry import METRICS, build


class TaskMetrics(BaseMetric):
    """Scores every task of a dataset. Rank 0 keeps the latest `predictions`."""

    def __init__(self, dataset: Dataset, model: Any, cfg: Mapping[str, Any]) -> None:
        # 'gpu' means through the process group, whatever its device, and not through files.
        super().__init__(collect_device="gpu", prefix="unused")
        self.prefix = None  # The keys carry their task's name; BaseMetric warns if told so above.
        self.dataset, self.model = dataset, model
        self.rules = BoutRules.of(cfg.get("bouts"), dataset.step)
        self.predictions: Predictions | None = None
        configs = cfg.get("val_evaluator") or []
        added = [build(METRICS, c) for c in (configs if isinstance(configs, list) else [configs])]
        # mmengine's own kind of metric collects its batches itself.
        self.from_mmengine = [metric for metric in added if isinstance(metric, BaseMetric)]
        self.extra = [metric for metric in added if metric not in self.from_mmengine]
        for metric in self.extra:
            metric.tasks_among(dataset.tasks)

    def evaluator(self) -> Evaluator:
        return Evaluator([self, *self.from_mmengine])

    def names(self) -> list[str]:
        """The metrics that this split will give, found by scoring guesses."""
        data, rng = self.dataset, np.random.default_rng(0)
        guesses = {n: rng.dirichlet([1] * len(t.labels), len(data)) for n, t in data.tasks.items()}
        return list(self._values(Predictions(data.samples, data.tasks, guesses)))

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
        values, with_intervals = self._values(found), estimates(found.results)
        lines = [
            f"{name} {value:.2f}" for name, value in values.items() if name not in with_intervals
        ]
        text = "\n".join([f"On {data.split}:", summary(found.results), *lines])
        MMLogger.get_current_instance().info(text)
        return values

    def _values(self, predictions: Predictions) -> dict[str, float]:
        values = {name: found.value for name, found in estimates(predictions.results).items()}
        for metric in self.extra:
            if twice := values.keys() & (added := metric(predictions)).keys():
                raise ManetError(f"val_evaluator gives {min(twice)} twice. Give one a `name`.")
            values |= added
        return values
