"""The sample that every reader produces, and the union of several readers' samples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from manet.errors import ManetError
from manet.tasks import Task

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Sample:
    """A person in a range of frames. A task without an entry in `labels` is masked."""

    name: str  # the clip, as its table spells it
    video: Path
    origin: str  # table and line, for messages
    group: str  # film or subject
    labels: Mapping[str, np.ndarray]  # by task: (classes,) of 0, 1, or NaN for not labelled
    joints: Path | None = None  # None takes the whole frame
    person: int | None = None  # None takes the only one
    start: int = 0
    end: int | None = None  # inclusive; None for the video's last frame
    from_film_start: bool = False  # how the joints file counts frames
    optional: bool = False  # left out, rather than an error, if the clip or person is absent


@dataclass
class Reading:
    """What one reader found for one split."""

    samples: list[Sample] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Reader(Protocol):
    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading: ...


def union(sources: Iterable[list[Sample]]) -> list[Sample]:
    """All samples. A whole-clip row gives its labels to other sources' rows on that person."""
    samples: list[Sample] = []
    for source in sorted(sources, key=lambda rows: all(row.end is None for row in rows)):
        earlier: dict[tuple[Path, int | None], list[int]] = {}
        for i, sample in enumerate(samples):
            earlier.setdefault((sample.video, sample.person), []).append(i)
        for sample in source:
            whole_clip = (sample.start, sample.end) == (0, None)
            twins = earlier.get((sample.video, sample.person), []) if whole_clip else []
            for i in twins:
                samples[i] = _merge(samples[i], sample)
            if not twins:
                samples.append(sample)
    return samples


def _merge(first: Sample, second: Sample) -> Sample:
    for task in first.labels.keys() & second.labels.keys():
        if not np.array_equal(first.labels[task], second.labels[task], equal_nan=True):
            raise ManetError(f"{first.origin} and {second.origin} disagree on the {task} labels.")
    labels = {**first.labels, **second.labels}
    return replace(first, labels=labels, optional=first.optional and second.optional)
