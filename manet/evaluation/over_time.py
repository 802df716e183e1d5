"""The metrics of a task whose samples are the steps of recordings."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from manet.coding.grid import runs
from manet.datasets.sample import Sample, label_matrix
from manet.evaluation.bootstrap import group_weights, mean_of
from manet.evaluation.bouts import bout_metrics, class_f1, kappa
from manet.evaluation.metrics import TaskResult, evaluate
from manet.evaluation.sets import set_metrics
from manet.tasks import BACKGROUND, Task


def stretches(samples: Sequence[Sample]) -> list[slice]:
    """Runs of samples in which each continues the one before."""
    breaks = [not _continues(*pair) for pair in pairwise(samples)]
    return (
        [slice(first, stop) for first, stop, _ in runs(np.cumsum([0, *breaks]))] if samples else []
    )


def _continues(before: Sample, after: Sample) -> bool:
    if (before.recording, before.person) != (after.recording, after.person):
        return False
    if before.step and after.step:
        return before.step[1] == after.step[0]
    return before.end == after.start - 1


def evaluate_sequence(task: Task, samples: Sequence[Sample], scores: np.ndarray) -> TaskResult:
    """Scores frames, bouts and recordings, in the labelled steps where the part is visible."""
    labelled = np.array([task.name in sample.labels for sample in samples])
    rows, background = np.flatnonzero(labelled & scores.any(axis=1)), task.index(BACKGROUND)
    samples = [samples[i] for i in rows.tolist()]
    labels = label_matrix(samples, task)
    result = evaluate(task, scores[rows], labels, [sample.group for sample in samples])
    if unseen := labelled.sum() - len(rows):
        result = replace(
            result, note=f"{unseen:,} of {labelled.sum():,} steps are not visible, and not scored."
        )
    if not samples:
        return result
    given, truth = scores[rows].argmax(axis=1), labels.argmax(axis=1)
    groups, weights = group_weights([sample.group for sample in samples])

    present = sorted(set(truth.tolist()) - {background})
    f1 = {label: class_f1(given, truth, label, groups, weights) for label in present}
    values = {"frame_F1": mean_of(list(f1.values()), len(weights))} if f1 else {}
    if len(np.unique([given, truth])) > 1:
        values["kappa"] = kappa(given, truth, groups, weights)
    parts = stretches(samples)
    pieces = [(given[part], truth[part], _duration(samples[part])) for part in parts]
    values |= bout_metrics(pieces, background, groups[[part.start for part in parts]], weights)

    names = [f"{sample.person} {sample.name}" for sample in samples]
    _, first, recording = np.unique(names, return_index=True, return_inverse=True)
    hot = np.zeros((2, len(first), len(task.labels)), bool)
    hot[0, recording, given] = hot[1, recording, truth] = True
    by_video = set_metrics(hot[0], hot[1], background, groups[first], weights)
    values |= {f"video_{key}": value for key, value in by_video.items()}
    classes = [
        replace(item, values=item.values | {"F1": f1[i]}) if i in f1 else item
        for i, item in enumerate(result.classes)
    ]
    return replace(result, values=values | result.values, classes=classes)


def _duration(samples: Sequence[Sample]) -> float:
    return float(np.ptp(np.array([samples[0].seconds, samples[-1].seconds])))
