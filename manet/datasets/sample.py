"""The sample that every reader produces, and the union of several readers' samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from manet.coding.interval import Coding
from manet.errors import ManetError
from manet.recordings.recording import Recording
from manet.tasks import Task

SPLITS = ("train", "val", "test")


class Key(NamedTuple):
    """What joins a row of scores to a row of labels."""

    video: str
    person: str
    start_frame: int
    end_frame: int | None
    joints: str = ""
    step: tuple[float, float] | None = None


@dataclass(frozen=True)
class Sample:
    """A person in a span of a recording. A task without an entry in `labels` is masked."""

    recording: Recording
    person: str = ""  # an id or a name; empty for the only one
    start: int = 0  # frames
    end: int | None = None  # inclusive; None for the last
    # By task: (classes,) of 0, 1, a regression's value, or NaN for no label.
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    origin: str = ""  # table and line, for messages
    group: str = ""  # film or subject
    optional: bool = False  # left out, rather than an error, if the clip or person is absent
    sources: tuple[str, ...] = ()  # the names of the `dataset.sources` that list it
    step: tuple[float, float] | None = None  # its seconds, if it is a step along a recording
    example: str = ""  # the coded interval that it was drawn from
    joints_name: str = ""  # where nothing but its joints file tells it from another row
    coding: Coding | None = None  # what a first stage found, for a second to read
    # By task, for training alone: (classes,) targets in place of the labels, and their weights.
    targets: Mapping[str, np.ndarray] = field(default_factory=dict)
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.recording.name

    @property
    def key(self) -> Key:
        name = normalize("NFC", self.name)  # A Mac spells accents in file names another way.
        return Key(name, self.person, self.start, self.end, self.joints_name, self.step)

    @property
    def seconds(self) -> tuple[float, float] | None:
        """Its start and its end, if they are known without opening a file."""
        if self.step or self.end is None or not self.recording.rate:
            return self.step
        start, end = self.recording.seconds([self.start, self.end + 1]).tolist()
        return start, end


@dataclass
class Reading:
    """What a reader found for one split, and notes for the log."""

    samples: list[Sample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    step: float | None = None  # seconds, if the samples are steps along recordings


def label_matrix(samples: Sequence[Sample], task: Task) -> np.ndarray:
    """(N, classes), NaN where a sample has no label."""
    absent = np.full(len(task.labels), np.nan, np.float32)
    rows = [sample.labels.get(task.name, absent) for sample in samples]
    return np.array(rows).reshape(-1, len(task.labels))


def union(readings: Sequence[Reading]) -> Reading:
    """All samples. A row about a whole clip gives its labels to other readers' rows within it."""
    samples: list[Sample] = []
    for reading in sorted(readings, key=lambda r: all(row.end is None for row in r.samples)):
        earlier: dict[object, list[int]] = {}
        for i, sample in enumerate(samples):
            earlier.setdefault(_files(sample), []).append(i)
        for sample in reading.samples:
            within = [i for i in earlier.get(_files(sample), []) if _covers(sample, samples[i])]
            for i in within:
                samples[i] = _merge(samples[i], sample)
            if not within:
                samples.append(sample)
    notes = [note for reading in readings for note in reading.notes]
    return Reading(samples, notes, next((r.step for r in readings if r.step), None))


def _files(sample: Sample) -> object:
    return sample.name, sample.recording.joints


def _covers(row: Sample, other: Sample) -> bool:
    if row.person and other.person and row.person != other.person:
        return False
    if (row.start, row.end) == (0, None):
        return True
    ends_later = row.end is None or (other.end is not None and other.end <= row.end)
    return bool(row.recording.rate) and row.start <= other.start and ends_later


def _merge(first: Sample, second: Sample) -> Sample:
    for task in first.labels.keys() & second.labels.keys():
        if not np.array_equal(first.labels[task], second.labels[task], equal_nan=True):
            raise ManetError(f"{first.origin} and {second.origin} disagree on the {task} labels.")
    by_task: dict[str, Any] = {
        key: {**getattr(first, key), **getattr(second, key)}
        for key in ("labels", "targets", "weights")
    }
    optional, sources = first.optional and second.optional, first.sources + second.sources
    return replace(first, **by_task, optional=optional, sources=sources)
