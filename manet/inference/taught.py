"""A taught model along one person: each class's score at each step, and the bouts in them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from manet.coding.interval import Interval
from manet.datasets.steps import Person
from manet.engine.checkpoint import Checkpoint
from manet.evaluation.timeline import Findings, Timeline
from manet.spotting.bouts import candidates, smoothed
from manet.spotting.detector import Spotter
from manet.spotting.movement import Movement


class TaughtPredictor:
    """It is small, and runs on the CPU."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.model = checkpoint, checkpoint.build()
        self.tasks, self.step = self.model.tasks, self.model.step

    @staticmethod
    def takes(checkpoint: Checkpoint) -> bool:
        return checkpoint.spec["model"]["type"] == Spotter.__name__

    def find(self, person: Person, changes: Mapping[str, Any]) -> Findings:
        """`changes` are to the rules of every class."""
        movement = Movement.of(person, self.step)
        edges = movement.edges.round(3).tolist()
        scores = {
            part: np.full((len(movement), len(task.labels)), np.nan, np.float32)
            for part, task in self.tasks.items()
        }
        bouts, doubts = [], []
        for detector in self.model.detectors:
            part, looked = detector.embedding.part, detector(movement)
            rules = [replace(own, **changes) for own in detector.rules]
            phases = smoothed(looked.probabilities, rules, self.step)
            visible = detector.visible(movement)
            phases *= visible[..., None]
            columns = [self.tasks[part].index(own.label) for own in rules]
            scores[part][:, columns] = np.where(visible, phases.sum(axis=2).clip(0, 1), np.nan)
            for first, stop, label, score in candidates(phases, rules, self.step):
                who, own = (person.recording.name, person.name), rules[label]
                bout = Interval(*who, own.label, edges[first], edges[stop], part, round(score, 3))
                # A bout is in doubt if it is a near thing, or unlike all examples.
                oddness = looked.distances[first:stop, label].min() / detector.limit
                doubts.append((abs(score - (1 + own.peak) / 2) - oddness, bout))
                if score >= own.peak:
                    examples = detector.examples_behind(looked, first, stop, label)
                    bouts.append(bout._replace(examples=examples))
        for table in scores.values():
            table[:, 0] = (1 - np.nansum(table[:, 1:], axis=1)).clip(0)
            table[np.isnan(table[:, 1:]).all(axis=1)] = 0
        timeline = Timeline(person.samples(movement.edges[:-1], movement.edges[1:]), scores, {})
        return Findings(timeline, bouts, doubts)

    def settings(self, changes: Mapping[str, Any]) -> dict[str, str]:
        found = {"network": f"Spotter for {', '.join(self.tasks)}, in steps of {self.step:g} s"}
        for detector in self.model.detectors:
            for own in (replace(own, **changes) for own in detector.rules):
                values = (
                    f"{key} {getattr(own, key):g}"
                    for key in ("smooth", "shortest", "bridge", "peak")
                )
                found[f"{detector.embedding.part}/{own.label}"] = ", ".join(values)
        return found
