"""Untrimmed recordings with interval labels."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from manet.coding.grid import Bout, read_bouts
from manet.datasets.readers.by_subject import BySubject, Who
from manet.datasets.sample import Reading, Sample
from manet.datasets.steps import Coded, Steps
from manet.errors import ManetError, first_few
from manet.io.tables import read_table
from manet.pose.track import read_tracks
from manet.registry import READERS
from manet.tasks import Task


@READERS.register_module()
class Intervals(BySubject):
    """Takes the arguments of `Steps` too. Recordings that are scored must be coded in full.

    The test split is everybody in joints/, with labels for the subjects `held_out` alone.
    """

    more_keywords = frozenset(field.name for field in fields(Steps))

    def __init__(self, table: str = "intervals.csv", **options: Any) -> None:
        own = self.more_keywords & options.keys()
        self.steps = Steps(**{key: options.pop(key) for key in own})
        super().__init__(table, **options)

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        tasks = {name: task for name, task in tasks.items() if task.kind == "single_label"}
        rows = read_table(root / self.table, ("recording", "label"))
        people = self.people(root, rows)
        bouts: dict[Who, list[Bout]] = {}
        for bout in read_bouts(rows, tasks, self.fps):
            if self.split_of(people[bout[:2]]) == split:
                bouts.setdefault(bout[:2], []).append(bout)
        coded = [present(people[who], own) for who, own in bouts.items()]
        if split == "train":
            return self.steps.training(coded, tasks)
        samples = [step for own in coded for step in self.steps.of(own, tasks)]
        if split == "test":
            others = (p for p in self._everybody(root, people) if self.split_of(p) != "test")
            return Reading(samples + [s for p in others for s in self.steps.of(Coded(p), {})])
        unlisted = sorted(_joints_files(root).keys() - {name for name, _ in people})
        note = f"{first_few(unlisted)}: no rows, so not scored. A `background` row adds one."
        return Reading(samples, [note] if unlisted else [])

    def _everybody(self, root: Path, known: Mapping[Who, Sample]) -> Iterator[Sample]:
        rates = {name: sample.rate for (name, _), sample in known.items()}
        for name, path in _joints_files(root).items():
            unknown = self.recording(root, name, str(path), name, rates.get(name) or self.fps)
            for person, track in read_tracks(path).items():
                sample = known.get((name, person)) or known.get((name, None)) or unknown
                first, last = track.frames[[0, -1]].tolist()
                yield replace(sample, person=person, start=first, end=last)


def _joints_files(root: Path) -> dict[str, Path]:
    paths = sorted(root.glob("joints/**/[!.]*.npy"))
    return {path.relative_to(root / "joints").with_suffix("").as_posix(): path for path in paths}


def present(sample: Sample, bouts: list[Bout]) -> Coded:
    """The person from the first frame that shows them to the last, which every bout must touch."""
    assert sample.joints
    try:
        track = sample.poses or sample.track(read_tracks(sample.joints))
    except ManetError as error:
        raise ManetError(f"{bouts[0].origin}: {error}") from error
    first, last = track.frames[[0, -1]].tolist()
    for bout in bouts:
        if bout.start > last or bout.end < first:
            a, b, c, d = (
                frame / (sample.rate or 1) for frame in (bout.start, bout.end + 1, first, last)
            )
            raise ManetError(
                f"{bout.origin}: {a:.1f} to {b:.1f} s is outside the {c:.1f} to {d:.1f} s in which "
                f"{sample.joints} has this person. Is the fps right?"
            )
    return Coded(replace(sample, start=first, end=last), bouts)
