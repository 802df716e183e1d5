"""One person's scores over time, and the bouts in them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from manet.evaluation.bouts import Bouts, decide, runs
from manet.evaluation.over_time import commonest
from manet.tasks import Task


class Found(NamedTuple):
    """A row of bouts.csv."""

    recording: str
    person: str
    label: str
    start: float
    end: float
    part: str
    score: float
    examples: str


@dataclass
class Timeline:
    recording: str
    person: str
    edges: np.ndarray  # (windows + 1,) seconds
    scores: dict[str, np.ndarray]  # by task: (windows, classes), zeros where it is not visible
    examples: dict[str, np.ndarray] = field(default_factory=dict)  # (windows, classes, 3) places

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.edges)))

    def settle(self, tasks: Mapping[str, Task], rules: Bouts) -> None:
        """Smooth the tasks that have a background, as a test does."""
        for name, task in tasks.items():
            if task.kind == "single_label" and task.background is not None:
                self.scores[name] = rules.settle(self.scores[name], task.background, self.step)

    def bouts(
        self, task: Task, rules: Bouts, threshold: float, names: list[str]
    ) -> Iterator[Found]:
        """`names` are those of the examples that a KNN was taught."""
        scores, spelt = self.scores[task.name], np.array([*names, ""], object)
        for first, stop, label in self._runs(task, scores, replace(rules, peak=0), threshold):
            nearest = self.examples.get(task.name)
            behind = "" if nearest is None else commonest(spelt[nearest[first:stop, label]])
            start, end = self.edges[[first, stop]].round(3).tolist()
            score = round(float(scores[first:stop, label].mean()), 3)
            yield Found(
                self.recording,
                self.person,
                task.labels[label],
                start,
                end,
                task.name,
                score,
                behind,
            )

    def _runs(
        self, task: Task, scores: np.ndarray, rules: Bouts, threshold: float
    ) -> Iterator[tuple[int, int, int]]:
        if task.kind == "single_label" and task.background is not None:
            yield from (
                run for run in runs(decide(scores, task.background)) if run[2] != task.background
            )
        elif task.kind != "regression":
            # Each label competes with the threshold; a single-label task's, with one another.
            labels = [i for i in range(len(task.labels)) if i != task.background]
            for rivals in [[i] for i in labels] if task.multi_label else [labels]:
                bar = scores.any(axis=1) * threshold * task.multi_label
                settled = rules.settle(np.column_stack([bar, scores[:, rivals]]), 0, self.step)
                yield from ((a, b, rivals[i - 1]) for a, b, i in runs(decide(settled, 0)) if i)
