"""Untrimmed recordings with interval labels, as a sample for every short step."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from manet.datasets.coding import HIDDEN, UNCODED, Bout, labels_at, read_bouts
from manet.datasets.examples import draw_examples
from manet.datasets.recordings import BySubject
from manet.datasets.sample import Reading, Sample
from manet.datasets.table import read_table
from manet.errors import ManetError
from manet.evaluation.timeline import runs
from manet.pose.track import read_tracks
from manet.registry import READERS
from manet.tasks import BACKGROUND, Task

SHORTEST_GAP = 1.0  # seconds, to serve as an example of background


@READERS.register_module()
class Intervals(BySubject):
    """Val recordings must be coded in full. The test split is everybody in joints/, unlabelled.

    Args:
        step: Seconds that one label covers; the paper's 6 frames at 30 fps.
        complete: The training recordings are coded in full too, so their gaps are background.
        examples, draw: Train on at most so many random intervals of each class.
        windows: Training samples from each interval, however long it is.
        uncoded: At most so many samples from the rest, with no class, for a KNNHead to calibrate.
    """

    def __init__(
        self,
        table: str = "intervals.csv",
        step: float = 0.2,
        complete: bool = False,
        examples: int | None = None,
        draw: int = 0,
        windows: int = 8,
        uncoded: int = 700,
        **subjects: Any,
    ) -> None:
        super().__init__(table, **subjects)
        self.step = max(round(step * self.fps), 1)
        self.complete, self.examples, self.draw = complete, examples, draw
        self.windows, self.uncoded = windows, uncoded

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        tasks = {name: task for name, task in tasks.items() if task.kind == "single_label"}
        for task in tasks.values():
            task.index(BACKGROUND)
        rows = read_table(root / self.table, ("recording", "label"))
        recordings = self.recordings(root, rows)
        if split == "test":
            return Reading([s for p in self._everybody(root, recordings) for s in self._steps(p)])
        coded: dict[tuple[str, int | None], list[Bout]] = {}
        for bout in read_bouts(rows, tasks, self.fps):
            if self.split_of(recordings[bout.recording]) == split:
                coded.setdefault(bout[:2], []).append(bout)
        people = {who: _present(recordings[who[0]], bouts) for who, bouts in coded.items()}
        if split == "train":
            return self._training(people, coded, tasks)
        return Reading([s for w in coded for s in self._steps(people[w], coded[w], tasks, True)])

    def _training(
        self,
        people: Mapping[Any, Sample],
        coded: Mapping[Any, list[Bout]],
        tasks: Mapping[str, Task],
    ) -> Reading:
        bouts = [bout for own in coded.values() for bout in own]
        if self.complete:
            bouts += [
                g for w in coded for t in tasks.values() for g in self._gaps(people[w], coded[w], t)
            ]
        hidden = [bout for bout in bouts if bout.label == HIDDEN]
        bouts = [bout for bout in bouts if bout.label != HIDDEN]
        bouts = draw_examples(bouts, lambda b: (b.task, b.label), self.draw, self.examples)
        samples = [s for b in bouts for s in self._windows(people[b[:2]], b, tasks[b.task])]
        rest = [
            step
            for who, person in people.items()
            for step in self._steps(person, [b for b in bouts + hidden if b[:2] == who], tasks)
            if step.labels
        ]
        chosen = np.random.default_rng(self.draw).permutation(len(rest))[: self.uncoded]
        note = f"{len(bouts):,} intervals, and {len(chosen):,} steps from the time around them."
        return Reading(samples + [rest[i] for i in sorted(chosen)], [note])

    def _steps(
        self,
        person: Sample,
        bouts: list[Bout] | None = None,
        tasks: Mapping[str, Task] | None = None,
        scored: bool = False,
    ) -> Iterator[Sample]:
        """With the class in each step's middle if `scored`, or else zeros where it has none."""
        last = person.end or 0
        starts = np.arange(person.start, last + 1, self.step)
        ends = np.minimum(starts + self.step - 1, last)
        vectors = {}
        for name, task in (tasks or {}).items():
            own = [bout for bout in bouts or () if bout.task == name]
            classes = labels_at((starts + ends) // 2, own)
            choices = dict(enumerate(np.eye(len(task.labels), dtype=np.float32))) if scored else {}
            choices[UNCODED] = task.one_hot(task.index(BACKGROUND)) * scored
            vectors[name] = [choices.get(label) for label in classes.tolist()]
        for i, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            labels = {name: v for name, own in vectors.items() if (v := own[i]) is not None}
            yield replace(person, start=start, end=end, labels=labels)

    def _windows(self, person: Sample, bout: Bout, task: Task) -> Iterator[Sample]:
        example = (
            f"{bout.recording} {bout.start / self.fps:.1f} to {(bout.end + 1) / self.fps:.1f} s"
        )
        labels, last = {task.name: task.one_hot(bout.label)}, min(bout.end, person.end or 0)
        room = max(last + 1 - bout.start - self.step, 0)
        for offset in (np.arange(self.windows) + 0.5) / self.windows * room:
            start = bout.start + round(offset)
            end = min(start + self.step - 1, last)
            yield replace(
                person, start=start, end=end, labels=labels, origin=bout.origin, example=example
            )

    def _gaps(self, person: Sample, bouts: list[Bout], task: Task) -> Iterator[Bout]:
        frames = np.arange(person.start, (person.end or 0) + 1)
        classes = labels_at(frames, [bout for bout in bouts if bout.task == task.name])
        for first, stop, label in runs(classes):
            if label == UNCODED and stop - first >= SHORTEST_GAP * self.fps:
                span = int(frames[first]), int(frames[stop - 1])
                yield Bout(
                    person.name,
                    person.person,
                    task.name,
                    task.index(BACKGROUND),
                    *span,
                    person.origin,
                )

    def _everybody(self, root: Path, known: Mapping[str, Sample]) -> Iterator[Sample]:
        for path in sorted(root.glob("joints/**/[!.]*.npy")):
            name = path.relative_to(root / "joints").with_suffix("").as_posix()
            recording = known.get(name) or self.recording(root, name, str(path), name)
            for person, track in read_tracks(path).items():
                first, last = track.frames[[0, -1]].tolist()
                yield replace(recording, person=person, start=first, end=last)


def _present(recording: Sample, bouts: list[Bout]) -> Sample:
    """The bouts' person, from the first frame that shows them to the last."""
    sample = replace(recording, person=bouts[0].person)
    assert sample.joints
    try:
        first, last = sample.track(read_tracks(sample.joints)).frames[[0, -1]].tolist()
    except ManetError as error:
        raise ManetError(f"{bouts[0].origin}: {error}") from error
    for bout in bouts:
        if bout.start > last or bout.end < first:
            raise ManetError(
                f"{bout.origin}: frames {bout.start} to {bout.end} are outside this person's in "
                f"{sample.joints}, {first} to {last}. Is the config's fps right?"
            )
    return replace(sample, start=first, end=last)
