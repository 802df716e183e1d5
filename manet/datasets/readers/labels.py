"""A table's cells as label vectors: 0, 1, a regression's value, or NaN for not labelled."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from manet.datasets.sample import Sample
from manet.errors import ManetError, did_you_mean
from manet.io.rows import Row, plain
from manet.tasks import Task


def tasks_in(row: Row, tasks: Mapping[str, Task]) -> list[Task]:
    """The tasks that a table has columns for. Having only some of a task's is a mistake."""
    found = [task for task in tasks.values() if any(column in row for column in _needed(task))]
    for task in found:
        for column in _needed(task):
            if column not in row:
                hint = did_you_mean(plain(column), row.cells)
                raise row.error(f"task {task.name} needs a column '{column}'.{hint}")
    return found


def labelled_tasks(table: Path, row: Row, tasks: Mapping[str, Task]) -> list[Task]:
    """The same, for a table that must have some."""
    if not (found := tasks_in(row, tasks)):
        wanted = " or ".join(f"'{task.columns[0]}'" for task in tasks.values())
        raise ManetError(f"{table} has no label columns, such as {wanted}.")
    return found


def only_task(tasks: Mapping[str, Task], reader: str) -> Task:
    """The single-label task of a data set that has one label for each clip."""
    found = [task for task in tasks.values() if task.kind == "single_label"]
    if len(found) != 1:
        raise ManetError(f"{reader} needs exactly one single-label task.")
    return found[0]


def read_labels(row: Row, tasks: list[Task], levels: bool = False) -> dict[str, np.ndarray]:
    """Scores above 0.5, class names and values. A task whose cells are all empty is left out."""
    read = {
        "multi_label": _levels if levels else _scores,
        "single_label": _one_hot,
        "regression": _values,
    }
    labels = {task.name: read[task.kind](row, task) for task in tasks}
    return {name: vector for name, vector in labels.items() if not np.isnan(vector).all()}


def for_training(
    samples: list[Sample],
    rows: list[Row],
    tasks: Mapping[str, Task],
    soft: bool,
    weights: str | None,
) -> list[Sample]:
    """With the rows' scores as `soft` targets, and with the `weights` in that column."""
    trained = []
    for sample, row in zip(samples, rows, strict=True):
        if soft:
            names = [name for name in sample.labels if tasks[name].multi_label]
            sample = replace(sample, targets={n: _soft_scores(row, tasks[n]) for n in names})
        if weights:
            if np.isnan(weight := row.number(weights)):
                raise row.error(f"weighted=True needs a number under '{weights}'.")
            same = {name: np.full_like(labels, weight) for name, labels in sample.labels.items()}
            sample = replace(sample, weights=same)
        trained.append(sample)
    return with_mean_weight_1(trained) if weights else trained


def with_mean_weight_1(samples: list[Sample]) -> list[Sample]:
    """Weights then shift the loss between rows, and leave its size and the tasks' balance."""
    names = {name for sample in samples for name in sample.weights}
    means = {n: np.mean([s.weights[n] for s in samples if n in s.weights]) for n in names}
    if not all(mean > 0 for mean in means.values()):
        raise ManetError(f"{samples[0].origin}: this table's weights are all 0.")
    return [replace(s, weights={n: w / means[n] for n, w in s.weights.items()}) for s in samples]


def _needed(task: Task) -> list[str]:
    """A multi-label task's background follows from its other labels."""
    return [c for i, c in enumerate(task.columns) if not task.multi_label or i != task.background]


def _scores(row: Row, task: Task) -> np.ndarray:
    scores = _soft_scores(row, task, np.float64)
    return np.where(np.isnan(scores), np.nan, scores > 0.5).astype(np.float32)


def _soft_scores(row: Row, task: Task, dtype: type = np.float32) -> np.ndarray:
    scores = np.array([_score(row, column) for column in task.columns])
    if task.background is not None and task.columns[task.background] not in row:
        strongest = np.delete(scores, task.background).max()
        scores[task.background] = np.nan if np.isnan(strongest) else strongest <= 0.5
    return scores.astype(dtype)


def _levels(row: Row, task: Task) -> np.ndarray:
    return np.sign([row.number(column) for column in task.columns]).astype(np.float32)


def _score(row: Row, column: str) -> float:
    word = row.text(column).casefold()
    return float(word == "true") if word in ("true", "false") else row.number(column, most=1)


def _values(row: Row, task: Task) -> np.ndarray:
    return np.array([row.number(column, *task.range) for column in task.columns], np.float32)


def _one_hot(row: Row, task: Task) -> np.ndarray:
    if not (name := row.text(task.columns[0])):
        return np.full(len(task.labels), np.nan, np.float32)
    if (index := task.find(name)) is None:
        hint = did_you_mean(name, task.labels)
        raise row.error(f"'{name}' is not a label of task {task.name}.{hint}")
    return task.one_hot(index)
