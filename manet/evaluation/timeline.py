"""One person's scores over time, and the bouts in them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from manet.coding.grid import HIDDEN, classes_at, decide, middles, runs
from manet.coding.interval import NOT_VISIBLE, Coding, Interval
from manet.datasets.sample import Sample
from manet.errors import ManetError
from manet.tasks import Task


@dataclass(frozen=True)
class BoutRules:
    """Scores are averaged over `smooth` seconds. A bout becomes background unless it lasts
    `shortest` seconds and its score reaches `peak` at some point.
    """

    smooth: float = 0.6
    shortest: float = 0.5
    peak: float = 0.7

    def __post_init__(self) -> None:
        if not (0 <= self.smooth <= 600 and self.shortest >= 0 and 0 <= self.peak <= 1):
            raise ManetError(
                "Bouts take a smooth of 0 to 600 s, a shortest from 0, and a peak of 0 to 1."
            )

    @classmethod
    def of(cls, bouts: Mapping[str, float] | None, step: float | None) -> "BoutRules | None":
        """A first stage's rules, from its config's `bouts` and its step. None for other models."""
        if bouts is not None:
            return cls(**bouts)
        return NO_RULES if step else None

    def apply(self, scores: np.ndarray, background: int, step: float) -> np.ndarray:
        """(N, classes) scores of steps of that length -> scores whose argmax gives the bouts."""
        width = 2 * int(self.smooth / step / 2 + 1e-6) + 1
        mean = uniform_filter1d(scores, width, axis=0, mode="nearest").clip(0)
        mean *= scores.any(axis=1, keepdims=True) / mean.sum(axis=1, keepdims=True).clip(1e-9)
        for first, stop, label in runs(decide(mean, background)):
            too_short = (stop - first) * step < self.shortest - 1e-6
            if label != background and (too_short or mean[first:stop, label].max() < self.peak):
                mean[first:stop] = np.arange(scores.shape[1]) == background
        return mean


NO_RULES = BoutRules(smooth=0, shortest=0, peak=0)


@dataclass(frozen=True)
class Timeline:
    """Consecutive samples of one person, with their scores."""

    samples: Sequence[Sample]
    scores: Mapping[str, np.ndarray]  # by task: (samples, classes), zeros where it is not visible
    examples: Mapping[str, np.ndarray]  # by task, for a KNN: (samples, classes, 3) names

    @property
    def recording(self) -> str:
        return self.samples[0].name

    @property
    def person(self) -> str:
        return self.samples[0].person

    @cached_property
    def edges(self) -> np.ndarray:
        """(samples + 1,) seconds."""
        spans = np.array([sample.seconds for sample in self.samples])
        return np.append(spans[:, 0], spans[-1, 1])

    @property
    def step(self) -> float:
        """Seconds. The last sample may be shorter than the others."""
        lengths = np.diff(self.edges)
        return float(np.median(lengths[: max(len(lengths) - 1, 1)]))

    def smoothed(self, tasks: Mapping[str, Task], rules: BoutRules) -> "Timeline":
        """A first stage's scores under the rules. Its other tasks are about the whole recording."""
        scores = dict(self.scores)
        for name, task in tasks.items():
            if task.is_sequence:
                scores[name] = rules.apply(scores[name], task.background or 0, self.step)
            elif len(visible := np.flatnonzero(scores[name].any(axis=1))):
                scores[name] = scores[name].copy()
                scores[name][visible] = scores[name][visible].mean(axis=0)
        return replace(self, scores=scores)

    def as_coded(self, tasks: Mapping[str, Task], bouts: Coding) -> "Timeline":
        """With scores that say just these bouts, in the tasks that have a background."""
        scores = dict(self.scores)
        for name, task in tasks.items():
            if task.background is not None:
                classes = classes_at(middles(self.edges), bouts, task, task.background)
                scores[name] = np.eye(len(task.labels))[classes] * scores[name].any(
                    axis=1, keepdims=True
                )
        return replace(self, scores=scores)

    def sequence(self, task: Task) -> list[Interval]:
        """Each stretch with one strongest class, background and unseen time included."""
        return [self._interval(task, *run) for run in runs(decide(self.scores[task.name]))]

    def bouts(self, task: Task, rules: BoutRules, threshold: float) -> Iterator[Interval]:
        """The stretches of each class but background, from scores that are not smoothed yet.

        A multi-label task's classes each compete with the threshold, and others with one another.
        """
        scores = self.scores[task.name]
        labels = [i for i in range(len(task.labels)) if i != task.background]
        if task.is_sequence:
            none_of_them, contests = scores[:, task.background], [labels]
        else:
            none_of_them = np.where(scores.any(axis=1), threshold * task.multi_label, 0)
            contests = [[label] for label in labels] if task.multi_label else [labels]
            rules = replace(rules, peak=0)
        for rivals in contests if task.kind != "regression" else []:
            decided = rules.apply(np.column_stack([none_of_them, scores[:, rivals]]), 0, self.step)
            for first, stop, winner in runs(decide(decided, 0)):
                if winner:
                    yield self._interval(task, first, stop, rivals[winner - 1])

    def _interval(self, task: Task, first: int, stop: int, label: int) -> Interval:
        start, end = self.edges[[first, stop]].round(3).tolist()
        last_frame = self.samples[stop - 1].end
        frames = None if last_frame is None else (self.samples[first].start, last_frame)
        interval = Interval(
            self.recording, self.person, NOT_VISIBLE, start, end, task.name, frames=frames
        )
        if label == HIDDEN:
            return interval
        score = round(float(self.scores[task.name][first:stop, label].mean()), 3)
        nearest = self.examples.get(task.name)
        examples = "" if nearest is None else _commonest(nearest[first:stop, label])
        return interval._replace(label=task.labels[label], score=score, examples=examples)


class Findings(NamedTuple):
    """What a model found in one person. A class that is not visible while others are scores NaN."""

    timeline: Timeline
    bouts: list[Interval]
    doubts: Sequence[tuple[float, Interval]] = ()  # possible bouts, and how clear each case is


def _commonest(examples: np.ndarray) -> str:
    """(steps, 3) names -> the three that were most often nearest, the closest first."""
    counts = Counter(name for name in examples.T.ravel() if name)
    return "; ".join(name for name, _ in counts.most_common(3))
