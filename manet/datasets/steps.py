"""Cutting a person's time into samples: steps to label, or windows of coded intervals to learn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from manet.coding.grid import HIDDEN, TICK, UNCODED, class_in, classes_at, middles, runs
from manet.coding.interval import Coding, Interval
from manet.datasets.readers.examples import draw_examples
from manet.datasets.sample import Reading, Sample
from manet.errors import ManetError
from manet.recordings.recording import Recording
from manet.tasks import BACKGROUND, Task

STEP = 0.2  # seconds: the paper's 6 frames at 30 fps
SHORTEST_GAP = 1.0  # seconds, to serve as an example of background


class Person(NamedTuple):
    """Somebody in a recording, and what they were coded as doing."""

    recording: Recording
    name: str
    subject: str = ""
    coding: Coding = ()

    @property
    def origin(self) -> str:
        return f"{self.recording.name}, person {self.name}"

    def presence(self) -> tuple[float, float]:
        """From the first frame that shows them until just after the last appears."""
        first, last = self.recording.seconds(self.recording.people[self.name].frames[[0, -1]])
        return round(first, 3), round(last + TICK, 3)

    def samples(self, starts: np.ndarray, ends: np.ndarray) -> list[Sample]:
        """A sample for each span of seconds. Its frames are those that appear within it."""
        times = self.recording.playback.times
        firsts, stops = (np.searchsorted(times, edges - TICK / 2) for edges in (starts, ends))
        lasts = (stops - 1).clip(0)
        spans = zip(starts.round(3).tolist(), ends.round(3).tolist(), strict=True)
        common = Sample(
            self.recording, self.name, origin=self.origin, group=self.subject, optional=True
        )
        return [
            replace(common, start=min(first, last), end=last, step=span)
            for first, last, span in zip(firsts.tolist(), lasts.tolist(), spans, strict=True)
        ]


def example_name(interval: Interval) -> str:
    return f"{interval.recording} {interval.start:.1f} to {interval.end:.1f} s"


def step_edges(start: float, end: float, step: float) -> np.ndarray:
    """The edges of steps from `start` to `end`. The last step may be shorter than the others."""
    return np.append(np.arange(start, end - TICK / 2, step), end).round(3)


def true_labels(
    edges: np.ndarray, coding: Coding, tasks: Mapping[str, Task]
) -> list[dict[str, np.ndarray]]:
    """Each step's labels, from a complete coding. A part that is not visible has none."""
    labels: list[dict[str, np.ndarray]] = [{} for _ in edges[1:]]
    for name, task in tasks.items():
        one_hot = list(np.eye(len(task.labels), dtype=np.float32))
        classes = classes_at(middles(edges), coding, task, task.index(BACKGROUND))
        for step_labels, label in zip(labels, classes.tolist(), strict=True):
            if label != HIDDEN:
                step_labels[name] = one_hot[label]
    return labels


def steps_of(person: Person, step: float, tasks: Mapping[str, Task]) -> list[Sample]:
    """All of a person's time, with their coding's labels for these tasks."""
    edges = step_edges(*person.presence(), step)
    pairs = zip(
        person.samples(edges[:-1], edges[1:]), true_labels(edges, person.coding, tasks), strict=True
    )
    return [replace(sample, labels=labels) if labels else sample for sample, labels in pairs]


class _Example(NamedTuple):
    person: int
    task: Task
    label: int
    interval: Interval


@dataclass(kw_only=True)
class Steps:
    """How coded people become training samples.

    Args:
        step: Seconds that one label covers.
        complete: The training recordings are coded in full, so their gaps are background.
        examples, draw: Train as if only so many random intervals of each class had been coded.
        windows: Training samples from each interval, however long it is.
        uncoded: At most so many samples from the rest, with no class, for a KNNHead to calibrate.
    """

    step: float = STEP
    complete: bool = False
    examples: int | None = None
    draw: int = 0
    windows: int = 8
    uncoded: int = 700

    def __post_init__(self) -> None:
        if not self.step >= 10 * TICK:
            raise ManetError("dataset.sources: step must be at least 0.01 seconds.")

    def training(self, people: Sequence[Person], tasks: Mapping[str, Task]) -> Reading:
        coded = [
            _Example(i, task, label, interval)
            for i, person in enumerate(people)
            for interval in person.coding
            for task in tasks.values()
            if (label := class_in(task, interval)) is not None
        ]
        if self.complete:
            coded += [
                _Example(i, task, task.index(BACKGROUND), gap)
                for i, person in enumerate(people)
                for task in tasks.values()
                for gap in uncoded_gaps(person, task)
            ]
        visible = [example for example in coded if example.label != HIDDEN]
        kept = draw_examples(visible, lambda e: (e.task.name, e.label), self.draw, self.examples)
        samples = [window for e in kept for window in self._windows(people[e.person], e)]
        known: list[list[Interval]] = [[] for _ in people]
        for example in kept + [example for example in coded if example.label == HIDDEN]:
            known[example.person].append(example.interval._replace(part=example.task.name))
        rest = self._uncoded_steps(people, known, tasks)
        note = f"{len(kept):,} of {len(visible):,} intervals, and {len(rest):,} uncoded steps."
        return Reading(samples + rest, [note], self.step)

    def _windows(self, person: Person, example: _Example) -> Iterator[Sample]:
        """Steps spread over the part of an interval that no other one overrides."""
        _, task, label, interval = example
        first, end = np.clip(np.round([interval.start, interval.end], 3), *person.presence())
        starts = np.arange(first, max(end - self.step, first) + TICK / 2, TICK)
        ends = np.minimum(starts + self.step, max(end, first + TICK))
        rivals = [i for i in person.coding if i.start < end and i.end > first]
        holds = classes_at((starts + ends - TICK) / 2, rivals, task, label) == label
        if not holds.any():
            return
        shares = (np.arange(self.windows) + 0.5) / self.windows
        rows = np.flatnonzero(holds)[(shares * (holds.sum() - 1)).round().astype(int)]
        name = example_name(interval._replace(recording=person.recording.name))
        labels = {task.name: task.one_hot(label)}
        for sample in person.samples(starts[rows], ends[rows]):
            yield replace(sample, labels=labels, origin=interval.origin, example=name)

    def _uncoded_steps(
        self, people: Sequence[Person], known: Sequence[Coding], tasks: Mapping[str, Task]
    ) -> list[Sample]:
        """Random steps. A label of all zeros marks each task that nobody has coded there."""
        candidates = []
        for person, coding in zip(people, known, strict=True):
            edges = step_edges(*person.presence(), self.step)
            free = np.array([classes_at(middles(edges), coding, t) for t in tasks.values()]).T
            candidates += [
                (person, edges[i : i + 2], free[i] == UNCODED)
                for i in np.flatnonzero((free == UNCODED).any(axis=1))
            ]
        samples = []
        for i in sorted(
            np.random.default_rng(self.draw).permutation(len(candidates))[: self.uncoded]
        ):
            person, span, uncoded = candidates[i]
            labels = {
                name: np.zeros(len(task.labels), np.float32)
                for (name, task), is_uncoded in zip(tasks.items(), uncoded, strict=True)
                if is_uncoded
            }
            samples.append(replace(person.samples(span[:1], span[1:])[0], labels=labels))
        return samples


def uncoded_gaps(person: Person, task: Task) -> Iterator[Interval]:
    """The longer stretches in which the coding has nothing for a task."""
    frames = person.recording.people[person.name].frames
    start, end = person.recording.seconds([frames[0], frames[-1] + 1]).round(3)
    times = [start, end, *(time for i in person.coding for time in (i.start, i.end))]
    edges = np.unique(np.clip(np.round(times, 3), start, end))
    centres = (edges[:-1] + edges[1:]) / 2
    for first, stop, label in runs(classes_at(centres, person.coding, task)):
        if label == UNCODED and edges[stop] - edges[first] > SHORTEST_GAP - TICK / 2:
            who = person.recording.name, person.name
            yield Interval(
                *who, BACKGROUND, edges[first], edges[stop], task.name, origin=person.origin
            )
