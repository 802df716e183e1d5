"""mAP, mAR, top-1, mR2 and ERS, in percent. Labels are NaN where there is none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from manet.coding.grid import decide
from manet.errors import ManetError
from manet.evaluation.bootstrap import Estimate, group_weights, mean_of, weighted_mean
from manet.evaluation.ranking import ap_and_auc
from manet.evaluation.sets import set_metrics
from manet.tasks import Task


@dataclass(frozen=True)
class ClassResult:
    """AP and AR (the area under the ROC curve), top-1 among the class's own samples, or R2."""

    label: str
    rows: int
    positives: int | None  # None in a regression
    values: dict[str, Estimate]  # empty when the labels do not allow any

    @property
    def gap(self) -> str:
        """Why there are no values."""
        if self.values:
            return ""
        return {None: "no variation", 0: "no positives"}.get(self.positives, "no negatives")


@dataclass(frozen=True)
class TaskResult:
    task: Task
    rows: int
    groups: frozenset[str]
    values: dict[str, Estimate]
    chance: dict[str, float]  # of scores that know nothing
    classes: list[ClassResult]
    note: str = ""


def evaluate(
    task: Task, scores: np.ndarray, labels: np.ndarray, groups: Sequence[str] | np.ndarray
) -> TaskResult:
    """Score (N, classes) predictions on the rows that are labelled."""
    if broken := int((~np.isfinite(scores)).any(axis=1).sum()):
        raise ManetError(f"The {task.name} scores of {broken} samples are not finite.")
    rows = ~np.isnan(labels).all(axis=1)
    scores, labels, names = scores[rows], labels[rows], np.array(groups)[rows]
    numbers, weights = group_weights(names)

    if task.kind == "single_label":
        hits = decide(scores, hidden=-1) == labels.argmax(axis=1)
        classes = [
            ClassResult(
                name,
                len(members),
                int(members.sum()),
                _top1(hits[members], numbers[members], weights),
            )
            for name, members in zip(task.labels, labels.T == 1, strict=True)
        ]
        values, chance = _top1(hits, numbers, weights), {"top1": 100 / len(task.labels)}
    else:
        measure = _ranking if task.multi_label else _r2
        classes = []
        for name, score, label in zip(task.labels, scores.T, labels.T, strict=True):
            known = ~np.isnan(label)
            classes.append(measure(name, score[known], label[known], numbers[known], weights))
        scored = [item for item in classes if item.values]
        values = {
            f"m{key}": mean_of([item.values[key] for item in scored], len(weights))
            for key in (scored[0].values if scored else ())
        }
        shares = [100 * (item.positives or 0) / item.rows for item in scored]
        chance = {"mAP": fmean(shares or [0]), "mAR": 50.0, "mR2": 0.0}
        if task.background is not None and (whole := ~np.isnan(labels).any(axis=1)).any():
            hot = scores[whole] > 0.5, labels[whole] == 1
            values |= set_metrics(*hot, task.background, numbers[whole], weights)
    chance = {key: level for key, level in chance.items() if key in values}
    return TaskResult(task, len(labels), frozenset(names.tolist()), values, chance, classes)


def with_ers(results: list[TaskResult]) -> list[TaskResult]:
    """Add BoLD's ERS = (mR2 + (mAP + mAR) / 2) / 2, given tasks `emotion` and `vad`."""
    by_name = {result.task.name: result for result in results}
    emotion, vad = by_name.get("emotion"), by_name.get("vad")
    if not (emotion and vad and emotion.groups == vad.groups):
        return results
    values, chance = emotion.values | vad.values, emotion.chance | vad.chance
    terms = ("mR2", "mR2", "mAP", "mAR")
    if all(term in values for term in terms):
        by_name["emotion"] = replace(
            emotion,
            values=emotion.values
            | {"ERS": mean_of([values[t] for t in terms], values["mAP"].groups)},
            chance=emotion.chance | {"ERS": fmean(chance[term] for term in terms)},
        )
    return list(by_name.values())


def _ranking(
    name: str, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> ClassResult:
    positive, values = labels == 1, {}
    if 0 < positive.sum() < len(labels):
        areas = 100 * ap_and_auc(scores, positive, groups, weights)
        count = min(len(np.unique(groups[rows])) for rows in (positive, ~positive))
        values = {"AP": Estimate(areas[0], count), "AR": Estimate(areas[1], count)}
    return ClassResult(name, len(labels), int(positive.sum()), values)


def _r2(
    name: str, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> ClassResult:
    if len(np.unique(labels)) < 2:
        return ClassResult(name, len(labels), None, {})
    centred = labels - labels.mean(dtype=np.float64)
    error, square, mean = (
        weighted_mean(values, groups, weights)
        for values in ((scores - labels) ** 2, centred**2, centred)
    )
    r2 = Estimate(100 * (1 - error / (square - mean**2)), len(np.unique(groups)), -math.inf)
    return ClassResult(name, len(labels), None, {"R2": r2})


def _top1(hits: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> dict[str, Estimate]:
    if not len(hits):
        return {}
    return {"top1": Estimate(100 * weighted_mean(hits, groups, weights), len(np.unique(groups)))}
