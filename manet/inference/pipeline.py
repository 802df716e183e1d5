"""Running a model, or two stages, along a recording: from its people to timelines and bouts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from manet.coding.interval import Interval
from manet.datasets.provenance import Spans, taught_spans
from manet.datasets.sample import Sample
from manet.datasets.steps import Person, steps_of
from manet.engine.checkpoint import Checkpoint
from manet.errors import ManetError
from manet.evaluation.timeline import NO_RULES, BoutRules, Timeline
from manet.inference.predictor import Predictor
from manet.io.guard import digest
from manet.io.journal import Journal
from manet.recordings.recording import Recording

CLIP_WINDOW, SEQUENCE_WINDOW, LONGEST_CLIP_WINDOW = 4.0, 30.0, 60.0  # seconds


class Pipeline:
    """The arguments are those of `manet.predict`. `rules` are changes to the model's own."""

    def __init__(
        self,
        model: Path,
        first_stage: str | Path | None,
        device: torch.device,
        window: float | None,
        rules: Mapping[str, float],
        threshold: float,
    ) -> None:
        self.stages = _stages(Checkpoint.read(model), first_stage, device)
        self.first, self.second = self.stages[0], self.stages[1:]
        self.tasks = {name: task for stage in self.stages for name, task in stage.tasks.items()}
        self.rules, self.threshold = replace(self.first.rules or BoutRules(), **rules), threshold
        usual = SEQUENCE_WINDOW if self.second else CLIP_WINDOW
        self.window = usual if window is None else window
        too_long = self.window > LONGEST_CLIP_WINDOW and not self.second
        if not (self.window >= 0.2 and not too_long and 0 <= threshold <= 1):
            raise ManetError(
                "--window must be from 0.2 to 60 seconds, and --threshold from 0 to 1."
            )

    def timelines(
        self, recording: Recording, people: Sequence[str], journal: Journal
    ) -> list[Timeline]:
        persons = [Person(recording, name) for name in people]
        if step := self.first.step:
            samples = [sample for person in persons for sample in steps_of(person, step, {})]
        else:
            seconds = CLIP_WINDOW if self.second else self.window
            samples = [sample for person in persons for sample in _windows(person, seconds)]
        wanted = [i for i, sample in enumerate(samples) if step or _is_seen(sample)]
        predictions = self.first.predict(samples, wanted, journal)
        timelines = (
            predictions.smoothed(self.rules) if self.first.rules else predictions
        ).timelines()
        for stage in self.second:
            timelines = [self._with_second_stage(stage, timeline) for timeline in timelines]
        return timelines

    def bouts(self, timeline: Timeline) -> list[Interval]:
        """In the order that they start."""
        bouts: list[Interval] = []
        for name, task in self.tasks.items():
            is_smoothed = self.first.rules and task.is_sequence and name in self.first.tasks
            bouts += timeline.bouts(task, NO_RULES if is_smoothed else self.rules, self.threshold)
        return sorted(bouts, key=lambda bout: bout.start)

    def record(self) -> dict[str, Any]:
        """What a folder's record says of the model."""
        tasks = {name: {"kind": t.kind, "labels": t.labels} for name, t in self.tasks.items()}
        digests = [digest(path) for path in dict.fromkeys(s.checkpoint.path for s in self.stages)]
        return {"tasks": tasks, "step": self.first.step, "sha256": digests}

    def taught_spans(self, recording: Recording, person: str) -> Spans:
        names = [name for names in self.first.model.example_names.values() for name in names]
        return taught_spans(self.first.checkpoint.spec, names, recording, person)

    def settings(self) -> dict[str, str]:
        """What a report says of the model."""
        found = {}
        for number, stage in enumerate(self.stages, 1):
            model, suffix = (
                stage.checkpoint.spec["model"],
                f", stage {number}" if self.second else "",
            )
            heads = ", ".join(f"{name} ({model['heads'][name]['type']})" for name in stage.tasks)
            found[f"network{suffix}"] = f"{model['backbone']['type']} for {heads}"
            found[f"inputs{suffix}"] = json.dumps(stage.checkpoint.inputs)
        rules = {**asdict(self.rules), "threshold": self.threshold, "window": self.window}
        return found | {"bouts": ", ".join(f"{key} {value:g}" for key, value in rules.items())}

    def _with_second_stage(self, stage: Predictor, timeline: Timeline) -> Timeline:
        """Add its scores, which are the same for all the first stage's steps in one window."""
        parts = stage.input.first_stage_tasks
        coding = [interval for task in parts.values() for interval in timeline.sequence(task)]
        bounds = _tile(0, len(timeline.samples), self.window / timeline.step).round().astype(int)
        samples = []
        for start, end in pairwise(timeline.edges[bounds := np.unique(bounds)].tolist()):
            within = [row for row in coding if row.start < end and row.end > start]
            samples.append(replace(timeline.samples[0], step=(start, end), coding=within))
        visible = np.any([timeline.scores[name].any(axis=1) for name in parts], axis=0)
        added = {
            name: scores.repeat(np.diff(bounds), axis=0) * visible[:, None]
            for name, scores in stage.predict(samples, range(len(samples))).scores.items()
        }
        return replace(timeline, scores={**timeline.scores, **added})


def _stages(
    checkpoint: Checkpoint, first_stage: str | Path | None, device: torch.device
) -> list[Predictor]:
    last = Predictor(checkpoint, device)
    if not (parts := last.input.first_stage_tasks):
        if first_stage:
            raise ManetError(
                f"{checkpoint.path} is not a second stage, so it takes no --first-stage."
            )
        return [last]
    if not (stored := Checkpoint.read(first_stage) if first_stage else checkpoint.first_stage):
        raise ManetError(f"{checkpoint.path} holds no first stage. Name a --first-stage.")
    first = Predictor(stored, device)
    for name, part in parts.items():
        if name not in first.tasks or first.tasks[name].labels != part.labels:
            raise ManetError(
                f"The first stage must have a task {name} with {', '.join(part.labels)}."
            )
    return [first, last]


def _tile(start: float, end: float, window: float) -> np.ndarray:
    """Edges of equal windows, as near that length as fits."""
    return np.linspace(start, end, max(round((end - start) / window), 1) + 1)


def _windows(person: Person, seconds: float) -> list[Sample]:
    """Ranges of frames over a person's time. A short clip is one sample, as in a test."""
    playback, frames = person.recording.playback, person.recording.people[person.name].frames
    edges = [0, playback.frames]
    if len(_tile(playback.times[0], playback.times[-1], seconds)) > 2:
        times = _tile(playback.times[frames[0]], playback.times[frames[-1] + 1], seconds)
        edges = np.unique([*playback.frame_at(times[:-1]), frames[-1] + 1]).tolist()
    return [
        Sample(person.recording, person.name, first, stop - 1, origin=person.origin)
        for first, stop in pairwise(edges)
    ]


def _is_seen(window: Sample) -> bool:
    """Whether the person is there for a second, or for a quarter of a short window."""
    assert window.end is not None and window.seconds
    seen = window.recording.people[window.person].between(window.start, window.end).frames
    if not len(seen):
        return False
    return np.ptp(window.recording.seconds([seen[0], seen[-1] + 1])) >= min(
        1, np.ptp(window.seconds) / 4
    )
