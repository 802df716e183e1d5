"""Untrimmed recordings with a coding, from a table, ELAN or BORIS."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from manet.coding.formats import read_coding
from manet.coding.grid import require_known_labels
from manet.coding.interval import Coding, Interval
from manet.coding.matching import by_person, by_recording
from manet.coding.selection import Selection
from manet.datasets.readers.by_subject import BySubject
from manet.datasets.sample import Reading
from manet.datasets.steps import Person, Steps, steps_of
from manet.errors import ManetError, first_few
from manet.recordings.finding import RecordingFiles
from manet.recordings.opening import PoseOptions, open_recording
from manet.registry import READERS
from manet.tasks import Task


@READERS.register_module()
@dataclass
class Intervals(BySubject, Steps):
    """Takes the arguments of `BySubject` and `Steps`. Scored recordings must be coded in full.

    The test split is everybody in joints/, with labels for the subjects `held_out` alone.

    Args:
        table: The coding, or a folder of codings, under the data root.
        tiers, recording, coder: As for `manet.teach`.
        layout, size, orientation: As for `manet.poses`.
    """

    table: str = "intervals.csv"
    tiers: Sequence[str] = ()
    recording: str | None = None
    coder: str | None = None
    layout: str | None = None
    size: str | None = None
    orientation: str = "upright"

    def __post_init__(self) -> None:
        BySubject.__post_init__(self)
        Steps.__post_init__(self)
        self.selection = Selection(self.tiers, self.recording, self.coder, self.group)
        self.pose_options = PoseOptions(self.fps, self.layout, self.size, self.orientation)

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        tasks = {name: task for name, task in tasks.items() if task.kind == "single_label"}
        coding = read_coding(root / self.table, self.selection)
        require_known_labels(coding, list(tasks.values()))
        files = {name: found for name, found in self.find_files(root).items() if found.poses}
        coded = by_recording(coding, files, f"{root / 'joints'}/{{}}.npy does not exist.")
        people = list(self.people(root / self.table, coded, files, split))
        if split == "train":
            return self.training(people, tasks)
        samples = [
            step
            for person in sorted(people, key=lambda p: self.split_of(p.subject) != split)
            for step in steps_of(
                person, self.step, tasks if self.split_of(person.subject) == split else {}
            )
        ]
        notes = []
        if split == "val" and (unlisted := sorted(files.keys() - coded.keys())):
            notes = [f"{first_few(unlisted)}: no rows, so not scored. A `background` row adds one."]
        return Reading(samples, notes, self.step)

    def people(
        self,
        path: Path,
        coded: Mapping[str, Coding],
        files: Mapping[str, RecordingFiles],
        split: str,
    ) -> Iterator[Person]:
        """The coded people of a split, or for the test split everybody."""
        rows = [interval for coding in coded.values() for interval in coding]
        if not rows:
            raise ManetError(f"{path} holds no intervals.")
        if self.splits and len({bool(row.subject) for row in rows}) > 1:
            raise next(row for row in rows if not row.subject).error(f"{self.group} is empty.")
        subjects = {(row.recording, row.person): row.subject for row in rows if row.subject}

        def subject_of(row: Interval) -> str:
            return row.subject or subjects.get((row.recording, row.person), row.recording)

        self.require_subjects(
            path, (((r.recording, r.person), subject_of(r), r.origin) for r in rows)
        )
        for name in files if split == "test" else coded:
            coding = [row._replace(subject=subject_of(row)) for row in coded.get(name, ())]
            if split == "test" or any(self.split_of(row.subject) == split for row in coding):
                for person in self._people_in(files[name], coding):
                    if split == "test" or (
                        person.coding and self.split_of(person.subject) == split
                    ):
                        yield person

    def _people_in(self, files: RecordingFiles, coding: Coding) -> Iterator[Person]:
        rates = [row.fps or self.fps for row in coding] or [self.fps]
        for row, rate in zip(coding, rates, strict=False):
            if rate != rates[0]:
                raise row.error(f"{files.name} has {rates[0] or 'no'} fps further up.")
        recording = open_recording(files, replace(self.pose_options, fps=rates[0]))
        has_two_rates = rates[0] and not recording.playback.has_rate(rates[0])
        timed = [row.in_seconds(recording.seconds) for row in coding]
        for row, given in zip(timed, coding, strict=True):
            row.require_within(recording.playback.times[-1], is_exact=bool(recording.video))
            if has_two_rates and math.isnan(given.start) and not row.fps:
                raise row.error(
                    f"these frames may count at the poses' {rates[0]:g} fps or at the video's "
                    f"{recording.playback.fps:.4g}. Give start and end in seconds."
                )
        length = float(recording.playback.times[-1])
        timed = [row._replace(end=length) if math.isinf(row.end) else row for row in timed]
        coded = by_person(timed, [*recording.people], recording.names)
        for name in (*coded, *(name for name in recording.people if name not in coded)):
            rows = coded.get(name, [])
            person = Person(recording, name, rows[0].subject if rows else files.name, rows)
            _require_seen(person)
            yield person


def _require_seen(person: Person) -> None:
    """Every interval must touch the time in which its person is seen."""
    first, last = person.presence()
    for interval in person.coding:
        if interval.start >= last or interval.end < first:
            raise interval.error(
                f"{interval.start:.1f} to {interval.end:.1f} s is outside the {first:.1f} to "
                f"{last:.1f} s in which {interval.recording} shows this person. Is the fps right?"
            )
