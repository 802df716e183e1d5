"""The sample that every reader produces, and the union of several readers' samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol
from unicodedata import normalize

import numpy as np

from manet.errors import AbsentError, ManetError, first_few
from manet.pose.track import Track
from manet.tasks import Task

SPLITS = ("train", "val", "test")
Key = tuple[str, int | None, int, int | None]  # clip, person, start and end


@dataclass(frozen=True)
class Sample:
    """A person in a range of frames. A task without an entry in `labels` is masked."""

    name: str  # the clip, as its table spells it
    video: Path
    origin: str  # table and line, for messages
    group: str  # film or subject
    labels: Mapping[str, np.ndarray]  # by task: (classes,) of 0, 1, a value, or NaN for no label
    joints: Path | None = None  # None takes the whole frame
    person: int | None = None  # None takes the only one
    start: int = 0
    end: int | None = None  # inclusive; None for the video's last frame
    from_film_start: bool = False  # how the joints file counts frames
    optional: bool = False  # left out, rather than an error, if the clip or person is absent
    rate: float | None = None  # frames a second, where the table or its reader knows it
    poses: Track | None = None  # the joints themselves, where they have no (N, 56) file
    example: str = ""  # the coded interval that this is a window of

    @property
    def key(self) -> Key:
        """What joins scores to labels. A Mac spells accents in file names another way."""
        return normalize("NFC", self.name), self.person, self.start, self.end

    def track(self, tracks: Mapping[int, Track]) -> Track:
        """This person in this range, out of everybody in the joints file."""
        people = f"it has {first_few(list(tracks), 10)}"
        if not tracks:
            raise AbsentError(f"nobody is in {self.joints}.")
        if self.person is None and len(tracks) != 1:
            raise ManetError(f"the row names no person in {self.joints} ({people}).")
        whole = tracks.get(next(iter(tracks)) if self.person is None else self.person)
        if whole is None:
            raise AbsentError(f"person {self.person} is not in {self.joints} ({people}).")
        track = whole.between(self.start, whole.frames[-1] if self.end is None else self.end)
        if not len(track.frames):
            raise AbsentError(
                f"{self.joints} has this person between frames {whole.frames[0]} and "
                f"{whole.frames[-1]}, but in none from {self.start} to "
                f"{'the end' if self.end is None else self.end}."
            )
        return track


@dataclass
class Reading:
    """What one reader found for one split."""

    samples: list[Sample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Reader(Protocol):
    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading: ...


def label_matrix(samples: Sequence[Sample], task: Task) -> np.ndarray:
    """(N, classes), NaN where a sample has no label."""
    absent = np.full(len(task.labels), np.nan, np.float32)
    return np.array([sample.labels.get(task.name, absent) for sample in samples])


def union(sources: Iterable[list[Sample]]) -> list[Sample]:
    """All samples. A whole clip's or a recording's row gives its labels to others within it."""
    samples: list[Sample] = []
    for source in sorted(sources, key=lambda rows: all(row.end is None for row in rows)):
        earlier: dict[tuple[Path, int | None], list[int]] = {}
        for i, sample in enumerate(samples):
            earlier.setdefault((sample.video, sample.person), []).append(i)
        for sample in source:
            twins = earlier.get((sample.video, sample.person), [])
            twins = [i for i in twins if _covers(sample, samples[i])]
            for i in twins:
                samples[i] = _merge(samples[i], sample)
            if not twins:
                samples.append(sample)
    return samples


def _covers(row: Sample, other: Sample) -> bool:
    if (row.start, row.end) == (0, None):
        return True
    ends_later = row.end is None or (other.end is not None and other.end <= row.end)
    return bool(row.rate) and row.start <= other.start and ends_later


def _merge(first: Sample, second: Sample) -> Sample:
    for task in first.labels.keys() & second.labels.keys():
        if not np.array_equal(first.labels[task], second.labels[task], equal_nan=True):
            raise ManetError(f"{first.origin} and {second.origin} disagree on the {task} labels.")
    labels = {**first.labels, **second.labels}
    return replace(first, labels=labels, optional=first.optional and second.optional)
