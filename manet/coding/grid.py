"""A table of who did what when: a coder's intervals, or the sequences that a model wrote."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from manet.datasets.readers.by_subject import who_of
from manet.datasets.readers.labels import class_index
from manet.errors import did_you_mean
from manet.io.tables import Row, plain
from manet.tasks import Task

NOT_VISIBLE = "not visible"
UNCODED, HIDDEN = -1, -2  # in place of a class


class Bout(NamedTuple):
    recording: str
    person: int | None
    task: str
    label: int
    start: int
    end: int  # inclusive
    origin: str


def read_bouts(rows: Iterable[Row], tasks: Mapping[str, Task], fps: float) -> list[Bout]:
    """A row belongs to the task that its `part` names, or else to each that has its label."""
    bouts = []
    for row in rows:
        who = who_of(row)
        start, end = _frames(row, row.fps() or fps)
        name = row.text("label")
        hidden = plain(name) == plain(NOT_VISIBLE)
        owners = [t for t in tasks.values() if hidden or plain(name) in map(plain, t.labels)]
        if part := row.text("part"):
            if not (owners := [task for task in tasks.values() if plain(task.name) == plain(part)]):
                raise row.error(f"part is '{part}', not {' or '.join(tasks)}.")
        elif not owners:
            labels = [label for task in tasks.values() for label in task.labels]
            raise row.error(f"'{name}' is not a label in the config.{did_you_mean(name, labels)}")
        for task in owners:
            label = HIDDEN if hidden else class_index(row, task, name)
            bouts.append(Bout(*who, task.name, label, start, end, row.origin))
    return bouts


def labels_at(frames: np.ndarray, bouts: Sequence[Bout], otherwise: int = UNCODED) -> np.ndarray:
    """The class in each of some rising frames. Where bouts overlap, the later one holds."""
    labels = np.full(len(frames), otherwise)
    for bout in sorted(bouts, key=lambda bout: bout.start):
        first, stop = np.searchsorted(frames, (bout.start, bout.end + 1))
        labels[first:stop] = bout.label
    return labels


def _frames(row: Row, fps: float) -> tuple[int, int]:
    start, end, in_frames = row.interval()
    if in_frames:
        return int(start), int(end)
    first, stop = round(start * fps), round(end * fps)
    return first, max(stop - 1, first)  # The frame that begins at the end is not part of it.
