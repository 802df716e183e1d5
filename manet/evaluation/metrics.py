"""mAP, mAR and top-1, in percent. Labels are 0, 1, or NaN for not labelled."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from manet.errors import ManetError
from manet.tasks import Task


@dataclass(frozen=True)
class ClassResult:
    """AP and AR (the area under the ROC curve), or top-1 among the class's own samples."""

    label: str
    rows: int
    positives: int
    values: dict[str, float]  # empty when the labels do not allow any

    @property
    def chance(self) -> float:
        """The AP of scores that know nothing."""
        return 100 * self.positives / self.rows

    @property
    def gap(self) -> str:
        """Why there are no values."""
        return "" if self.values else "no negatives" if self.positives else "no positives"


@dataclass(frozen=True)
class TaskResult:
    task: Task
    rows: int
    values: dict[str, float]
    chance: dict[str, float]
    classes: list[ClassResult]


def evaluate(task: Task, scores: np.ndarray, labels: np.ndarray) -> TaskResult:
    """Score (N, classes) predictions on the rows that are labelled."""
    if broken := int((~np.isfinite(scores)).any(axis=1).sum()):
        raise ManetError(f"The {task.name} scores of {broken} samples are not finite.")
    labelled = ~np.isnan(labels).all(axis=1)
    measure = _multi_label if task.multi_label else _single_label
    return measure(task, scores[labelled], labels[labelled])


def _multi_label(task: Task, scores: np.ndarray, labels: np.ndarray) -> TaskResult:
    classes = []
    for name, score, label in zip(task.labels, scores.T, labels.T, strict=True):
        score, label = score[~np.isnan(label)], label[~np.isnan(label)]
        values = {}
        if 0 < label.sum() < len(label):
            values["AP"] = 100 * float(average_precision_score(label, score))
            values["AR"] = 100 * float(roc_auc_score(label, score))
        classes.append(ClassResult(name, len(label), int(label.sum()), values))
    if not (scored := [result for result in classes if result.values]):
        return TaskResult(task, len(labels), {}, {}, classes)
    means = {f"m{key}": fmean(result.values[key] for result in scored) for key in ("AP", "AR")}
    chance = {"mAP": fmean(result.chance for result in scored), "mAR": 50.0}
    return TaskResult(task, len(labels), means, chance, classes)


def _single_label(task: Task, scores: np.ndarray, labels: np.ndarray) -> TaskResult:
    truth = labels.argmax(axis=1)
    hits = 100.0 * (scores.argmax(axis=1) == truth)
    classes = []
    for i, name in enumerate(task.labels):
        own = hits[truth == i]
        values = {"top1": fmean(own)} if len(own) else {}
        classes.append(ClassResult(name, len(truth), len(own), values))
    values = {"top1": fmean(hits)} if len(hits) else {}
    return TaskResult(task, len(truth), values, {"top1": 100 / len(task.labels)}, classes)


def flatten(results: list[TaskResult]) -> dict[str, float]:
    """{'emotion/mAP': ..., ...}"""
    return {f"{r.task.name}/{key}": value for r in results for key, value in r.values.items()}
