"""Samples that are the steps of recordings: their bouts, their metrics and their table."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from manet.coding.grid import HIDDEN, NOT_VISIBLE
from manet.datasets.sample import Sample, label_matrix
from manet.evaluation.bootstrap import group_weights, mean_of
from manet.evaluation.bouts import Bouts, bout_metrics, class_f1, decide, kappa, runs
from manet.evaluation.metrics import TaskResult, evaluate
from manet.evaluation.sets import set_metrics
from manet.tasks import BACKGROUND, Task

HEADER = ("recording", "person", "part", "label", "start_frame", "end_frame", "start", "end")


def is_sequence(task: Task, samples: Sequence[Sample]) -> bool:
    timed = all(sample.rate and sample.end is not None for sample in samples)
    return task.kind == "single_label" and task.background is not None and timed


def stretches(samples: Sequence[Sample]) -> list[slice]:
    """Runs of samples in which each continues the one before."""
    breaks = [
        (a.name, a.person, (a.end or 0) + 1) != (b.name, b.person, b.start)
        for a, b in pairwise(samples)
    ]
    return [slice(a, b) for a, b, _ in runs(np.cumsum([0, *breaks]))]


def settled(task: Task, samples: Sequence[Sample], scores: np.ndarray, bouts: Bouts) -> np.ndarray:
    """A sequence is smoothed into bouts. Any other task gets each recording's mean."""
    parts = []
    for own in stretches(samples):
        if task.background is not None and is_sequence(task, samples[own]):
            parts.append(bouts.settle(scores[own], task.background, _seconds(samples[own][:1])))
        else:
            parts.append(np.broadcast_to(scores[own].mean(axis=0), scores[own].shape))
    return np.concatenate(parts)


def evaluate_sequence(task: Task, samples: Sequence[Sample], scores: np.ndarray) -> TaskResult:
    """Scores frames, bouts and recordings, in the labelled steps where the part is visible."""
    labelled = np.array([task.name in sample.labels for sample in samples])
    rows, background = np.flatnonzero(labelled & scores.any(axis=1)), task.index(BACKGROUND)
    samples = [samples[i] for i in rows.tolist()]
    labels = label_matrix(samples, task).reshape(-1, len(task.labels))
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
    pieces = [(given[own], truth[own], _seconds(samples[own])) for own in parts]
    values |= bout_metrics(pieces, background, groups[[own.start for own in parts]], weights)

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


def sequence_rows(
    tasks: Sequence[Task],
    samples: Sequence[Sample],
    scores: Mapping[str, np.ndarray],
    examples: Mapping[str, np.ndarray],
) -> Iterator[Sequence[object]]:
    """A header, then a row for each bout, background and unseen stretches included."""
    yield (*HEADER, "score", "examples")
    for own in stretches(samples):
        for task in tasks:
            for a, b, label in runs(decide(scores[task.name][own], HIDDEN)):
                first, last = samples[own.start + a], samples[own.start + b - 1]
                end, rate = last.end or 0, first.rate or 1
                times = first.start, end, round(first.start / rate, 3), round((end + 1) / rate, 3)
                if label == HIDDEN:
                    yield (first.name, first.person, task.name, NOT_VISIBLE, *times, None, None)
                    continue
                score = round(fmean(scores[task.name][own][a:b, label]), 3)
                behind: Any = examples[task.name][own][a:b, label] if task.name in examples else []
                yield (
                    first.name,
                    first.person,
                    task.name,
                    task.labels[label],
                    *times,
                    score,
                    commonest(behind),
                )


def commonest(examples: np.ndarray | list[str]) -> str:
    """The three examples that most often were nearest, the closest first among equals."""
    counts = Counter(name for name in np.transpose(examples).ravel() if name)
    return "; ".join(name for name, _ in counts.most_common(3))


def _seconds(samples: Sequence[Sample]) -> float:
    return ((samples[-1].end or 0) + 1 - samples[0].start) / (samples[0].rate or 1)
