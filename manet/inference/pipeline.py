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
from manet.datasets.inputs.stored import FeatureInput
from manet.datasets.provenance import Spans, taught_spans
from manet.datasets.sample import Sample
from manet.datasets.steps import Person, steps_of
from manet.engine.checkpoint import Checkpoint
from manet.errors import ManetError
from manet.evaluation.timeline import NO_RULES, BoutRules, Findings
from manet.inference.predictor import Predictor
from manet.inference.taught import TaughtPredictor
from manet.io.guard import digest
from manet.io.journal import Journal
from manet.models.backbones.foundation import FOUNDATION_TYPES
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
        self.first, self.second = _stages(Checkpoint.read(model), first_stage, device)
        self.stages: list[Predictor | TaughtPredictor] = [self.first, *self.second]
        self.tasks = {name: task for stage in self.stages for name, task in stage.tasks.items()}
        own = self.first.rules if isinstance(self.first, Predictor) else None
        self.changes, self.rules, self.threshold = (
            rules,
            replace(own or BoutRules(), **rules),
            threshold,
        )
        self.feature_files: list[Path] = []
        usual = SEQUENCE_WINDOW if self.second else CLIP_WINDOW
        self.window = usual if window is None else window
        too_long = self.window > LONGEST_CLIP_WINDOW and not self.second
        if not (self.window >= 0.2 and not too_long and 0 <= threshold <= 1):
            raise ManetError(
                "--window must be from 0.2 to 60 seconds, and --threshold from 0 to 1."
            )

    def read_features(self, given: Sequence[str | Path]) -> None:
        """Tell the streams of stored features where theirs are, by 'FILE' or 'NAME=FILE'."""
        model_input = getattr(self.first, "input", None)
        streams = getattr(model_input, "inputs", {"input": model_input})
        stored = {name: each for name, each in streams.items() if isinstance(each, FeatureInput)}
        for text in map(str, given):
            name, _, file = text.partition("=")
            if name not in stored and len(stored) != 1:
                wanted = f"NAME=FILE for {', '.join(stored)}" if stored else "nothing"
                raise ManetError(f"With this model, --features takes {wanted}.")
            name, file = (name, file) if name in stored else (next(iter(stored)), text)
            stored[name].file = file
        if absent := [name for name, stream in stored.items() if not stream.file]:
            raise ManetError(f"This model reads stored features. Pass --features {absent[0]}=FILE.")
        for stream in stored.values():
            print(f"{stream.path} has features of {len(stream.rows):,} videos.")
        self.feature_files = [stream.path for stream in stored.values()]

    def findings(
        self, recording: Recording, people: Sequence[str], journal: Journal
    ) -> list[Findings]:
        persons = [Person(recording, name) for name in people]
        if isinstance(self.first, TaughtPredictor):
            found = [self.first.find(person, self.changes) for person in persons]
        else:
            found = self._first_stage(self.first, persons, journal)
        for stage in self.second:
            found = [self._with_second_stage(stage, findings) for findings in found]
        return [f._replace(bouts=sorted(f.bouts, key=lambda bout: bout.start)) for f in found]

    def _first_stage(
        self, stage: Predictor, persons: Sequence[Person], journal: Journal
    ) -> list[Findings]:
        if step := stage.step:
            samples = [sample for person in persons for sample in steps_of(person, step, {})]
        else:
            seconds = CLIP_WINDOW if self.second else self.window
            samples = [sample for person in persons for sample in _windows(person, seconds)]
        wanted = [i for i, sample in enumerate(samples) if step or _is_seen(sample)]
        found = []
        for timeline in stage.predict(samples, wanted, journal).timelines():
            shown = decided = timeline
            if stage.rules:
                decided = timeline.smoothed(stage.tasks, self.rules)
                shown = timeline.smoothed(stage.tasks, replace(self.rules, shortest=0, peak=0))
            bouts: list[Interval] = []
            for task in stage.tasks.values():
                rules = NO_RULES if stage.rules and task.is_sequence else self.rules
                bouts += decided.bouts(task, rules, self.threshold)
            found.append(Findings(shown, bouts))
        return found

    def record(self) -> dict[str, Any]:
        """What a folder's record says of the model."""
        tasks = {name: {"kind": t.kind, "labels": t.labels} for name, t in self.tasks.items()}
        digests = [digest(path) for path in dict.fromkeys(s.checkpoint.path for s in self.stages)]
        digests += map(digest, self.feature_files)
        return {"tasks": tasks, "step": self.first.step, "sha256": digests}

    def taught_spans(self, recording: Recording, person: str) -> Spans:
        by_task = self.first.model.example_names if isinstance(self.first, Predictor) else {}
        names = [name for names in by_task.values() for name in names]
        return taught_spans(self.first.checkpoint.spec, names, recording, person)

    def settings(self) -> dict[str, str]:
        """What a report says of the model."""
        found: dict[str, str] = {}
        for number, stage in enumerate(self.stages, 1):
            if isinstance(stage, TaughtPredictor):
                found |= stage.settings(self.changes)
                continue
            model, suffix = (
                stage.checkpoint.spec["model"],
                f", stage {number}" if self.second else "",
            )
            heads = ", ".join(f"{name} ({model['heads'][name]['type']})" for name in stage.tasks)
            found[f"network{suffix}"] = f"{_network(model['backbone'])} for {heads}"
            found[f"inputs{suffix}"] = json.dumps(stage.checkpoint.inputs)
        if isinstance(self.first, TaughtPredictor) and not self.second:
            return found
        rules = {**asdict(self.rules), "threshold": self.threshold, "window": self.window}
        return found | {"bouts": ", ".join(f"{key} {value:g}" for key, value in rules.items())}

    def _with_second_stage(self, stage: Predictor, findings: Findings) -> Findings:
        """Add its scores, which are the same for all the first stage's steps in one window."""
        parts, timeline = stage.input.first_stage_tasks, findings.timeline
        decided = timeline.as_coded(parts, findings.bouts)
        coding = [interval for task in parts.values() for interval in decided.sequence(task)]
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
        timeline = replace(timeline, scores={**timeline.scores, **added})
        bouts = [
            b for t in stage.tasks.values() for b in timeline.bouts(t, self.rules, self.threshold)
        ]
        return findings._replace(timeline=timeline, bouts=findings.bouts + bouts)


def _network(backbone: Mapping[str, Any]) -> str:
    if streams := backbone.get("streams"):
        return ", ".join(f"{name} ({_network(own)})" for name, own in streams.items() if own)
    return backbone["name"] if backbone["type"] in FOUNDATION_TYPES else backbone["type"]


def _stages(
    checkpoint: Checkpoint, first_stage: str | Path | None, device: torch.device
) -> tuple[Predictor | TaughtPredictor, list[Predictor]]:
    """The first stage, and the second if there is one."""
    last = _predictor(checkpoint, device)
    if isinstance(last, TaughtPredictor) or not (parts := last.input.first_stage_tasks):
        if first_stage:
            raise ManetError(
                f"{checkpoint.path} is not a second stage, so it takes no --first-stage."
            )
        return last, []
    if not (stored := Checkpoint.read(first_stage) if first_stage else checkpoint.first_stage):
        raise ManetError(f"{checkpoint.path} holds no first stage. Name a --first-stage.")
    first = _predictor(stored, device)
    for name, part in parts.items():
        if name not in first.tasks or first.tasks[name].labels != part.labels:
            raise ManetError(
                f"The first stage must have a task {name} with {', '.join(part.labels)}."
            )
    return first, [last]


def _predictor(checkpoint: Checkpoint, device: torch.device) -> Predictor | TaughtPredictor:
    is_taught = TaughtPredictor.takes(checkpoint)
    return TaughtPredictor(checkpoint) if is_taught else Predictor(checkpoint, device)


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
