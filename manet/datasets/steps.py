"""From a person's coded bouts to samples: a step for each moment, or windows to train on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from manet.coding.grid import HIDDEN, UNCODED, Bout, labels_at
from manet.datasets.readers.examples import draw_examples
from manet.datasets.sample import Reading, Sample
from manet.evaluation.bouts import runs
from manet.tasks import BACKGROUND, Task

SHORTEST_GAP = 1.0  # seconds, to serve as an example of background


class Coded(NamedTuple):
    person: Sample  # from the first frame that shows them to the last, with a rate
    bouts: Sequence[Bout] = ()


@dataclass(frozen=True)
class Steps:
    """Args:
    step: Seconds that one label covers; the paper's 6 frames at 30 fps.
    complete: The training recordings are coded in full, so their gaps are background.
    examples, draw: Train as if only so many random intervals of each class had been coded.
    windows: Training samples from each interval, however long it is.
    uncoded: At most so many samples from the rest, with no class, for a KNNHead to calibrate.
    """

    step: float = 0.2
    complete: bool = False
    examples: int | None = None
    draw: int = 0
    windows: int = 8
    uncoded: int = 700

    def of(self, coded: Coded, tasks: Mapping[str, Task], scored: bool = True) -> Iterator[Sample]:
        """With the class in each step's middle if `scored`, or else zeros where it has none."""
        person, last = coded.person, coded.person.end or 0
        starts = np.arange(person.start, last + 1, self._frames(person))
        ends = np.minimum(starts + self._frames(person) - 1, last)
        vectors = {}
        for name, task in tasks.items():
            classes = labels_at((starts + ends) // 2, [b for b in coded.bouts if b.task == name])
            choices = dict(enumerate(np.eye(len(task.labels), dtype=np.float32))) if scored else {}
            choices[UNCODED] = task.one_hot(task.index(BACKGROUND)) * scored
            vectors[name] = [choices.get(label) for label in classes.tolist()]
        for i, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            labels = {name: v for name, own in vectors.items() if (v := own[i]) is not None}
            yield replace(person, start=start, end=end, labels=labels)

    def training(self, people: Sequence[Coded], tasks: Mapping[str, Task]) -> Reading:
        bouts = [(i, bout) for i, own in enumerate(people) for bout in own.bouts]
        if self.complete:
            bouts += [
                (i, gap)
                for i, own in enumerate(people)
                for t in tasks.values()
                for gap in _gaps(own, t)
            ]
        shown = [(i, bout) for i, bout in bouts if bout.label != HIDDEN]
        kept = draw_examples(
            shown, lambda pair: (pair[1].task, pair[1].label), self.draw, self.examples
        )
        samples = [s for i, bout in kept for s in self._windows(people[i], bout, tasks[bout.task])]
        known = kept + [(i, bout) for i, bout in bouts if bout.label == HIDDEN]
        rest = [
            step
            for i, own in enumerate(people)
            for step in self.of(Coded(own.person, [b for j, b in known if i == j]), tasks, False)
            if step.labels
        ]
        chosen = np.random.default_rng(self.draw).permutation(len(rest))[: self.uncoded]
        note = f"{len(kept):,} of {len(shown):,} intervals, and {len(chosen):,} uncoded steps."
        return Reading(samples + [rest[i] for i in sorted(chosen)], [note])

    def _frames(self, person: Sample) -> int:
        return max(round(self.step * (person.rate or 0)), 1)

    def _windows(self, coded: Coded, bout: Bout, task: Task) -> Iterator[Sample]:
        """Spread over the part of the bout that no later one overlaps."""
        person, size, rate = coded.person, self._frames(coded.person), coded.person.rate or 1
        first, last = max(bout.start, person.start), min(bout.end, person.end or 0)
        starts = np.arange(first, max(last + 1 - size, first) + 1)
        later = [b for b in coded.bouts if b.task == bout.task and bout.start < b.start <= last]
        starts = starts[labels_at(starts + (size - 1) // 2, later, bout.label) == bout.label]
        example = f"{bout.recording} {bout.start / rate:.1f} to {(bout.end + 1) / rate:.1f} s"
        fields = dict(
            labels={task.name: task.one_hot(bout.label)}, origin=bout.origin, example=example
        )
        for share in (np.arange(self.windows) + 0.5) / self.windows if len(starts) else ():
            start = int(starts[round(share * (len(starts) - 1))])
            yield replace(person, start=start, end=min(start + size - 1, last), **fields)  # type: ignore[arg-type]


def _gaps(coded: Coded, task: Task) -> Iterator[Bout]:
    person, background = coded.person, task.index(BACKGROUND)
    frames = np.arange(person.start, (person.end or 0) + 1)
    for first, stop, label in runs(
        labels_at(frames, [b for b in coded.bouts if b.task == task.name])
    ):
        if label == UNCODED and stop - first >= SHORTEST_GAP * (person.rate or 0):
            span = int(frames[first]), int(frames[stop - 1])
            yield Bout(person.name, person.person, task.name, background, *span, person.origin)
