"""The one way from intervals to a class at each moment, and from such classes back to runs."""

from itertools import pairwise

import numpy as np

from manet.coding.interval import NOT_VISIBLE, Coding, Interval
from manet.errors import did_you_mean
from manet.io.rows import plain
from manet.tasks import Task

UNCODED, HIDDEN = -1, -2  # in place of a class: no interval is there; the part is not visible
TICK = 0.001  # Times are kept to the millisecond, as ELAN and the tables keep them.


def middles(edges: np.ndarray) -> np.ndarray:
    """(K + 1,) edges of steps -> (K,) moments that stand for them. None falls on an edge."""
    return (edges[:-1] + edges[1:] - TICK) / 2


def class_in(task: Task, interval: Interval) -> int | None:
    """The interval's class in a task, HIDDEN, or None if it says nothing about that task."""
    if interval.part and plain(interval.part) != plain(task.name):
        return None
    return HIDDEN if plain(interval.label) == plain(NOT_VISIBLE) else task.find(interval.label)


def classes_at(
    moments: np.ndarray, coding: Coding, task: Task, otherwise: int = UNCODED
) -> np.ndarray:
    """One person's class at each of some rising moments.

    Where intervals overlap, the one that starts later holds, or else the one that ends sooner.
    """
    classes = np.full(len(moments), otherwise)
    for interval in sorted(coding, key=lambda i: (i.start, -i.end, i.label)):
        if (label := class_in(task, interval)) is not None:
            first, stop = np.searchsorted(moments, np.round([interval.start, interval.end], 3))
            classes[first:stop] = label
    return classes


def require_known_labels(coding: Coding, tasks: list[Task]) -> None:
    """Every interval must belong to one of the tasks."""
    for interval in coding:
        named = [task for task in tasks if plain(interval.part) in ("", plain(task.name))]
        if not named:
            raise interval.error(
                f"part is '{interval.part}', not {' or '.join(task.name for task in tasks)}."
            )
        if all(class_in(task, interval) is None for task in named):
            hint = did_you_mean(interval.label, [x for task in named for x in task.labels])
            raise interval.error(f"'{interval.label}' is not a label of the model.{hint}")


def runs(classes: np.ndarray) -> list[tuple[int, int, int]]:
    """First step, one past the last, and class of each stretch of one class."""
    edges = [0, *(np.flatnonzero(np.diff(classes)) + 1).tolist(), len(classes)]
    return [(first, stop, int(classes[first])) for first, stop in pairwise(edges)]


def decide(scores: np.ndarray, hidden: int = HIDDEN) -> np.ndarray:
    """(N, classes) -> (N,) classes, with `hidden` for the rows of zeros of an unseen body part."""
    return np.where(scores.any(axis=1), scores.argmax(axis=1), hidden)
