"""Matching a coding to its recordings' people, and sorting its labels into body parts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mmengine.config import Config

from manet.coding.grid import HIDDEN, NOT_VISIBLE, Bout
from manet.coding.interval import Event, owners
from manet.datasets.readers.intervals import present
from manet.datasets.sample import Sample
from manet.datasets.steps import Coded
from manet.errors import ManetError
from manet.io.tables import plain
from manet.pose.skeleton import PARTS, indexes, sides
from manet.recordings.recording import TICKS, Recording
from manet.tasks import BACKGROUND, Task

ANKLES = indexes(sides("ankle"))
NO_CLASS = (plain(BACKGROUND), plain(NOT_VISIBLE))


class Lesson(NamedTuple):
    tasks: dict[str, Task]  # one for each body part that is used
    people: list[Coded]


def person_sample(recording: Recording, person: str, group: str = "") -> Sample:
    """All of one person, on the clock of TICKS."""
    track = recording.timed(person)
    return Sample(
        name=recording.name,
        video=recording.video or Path(),
        origin=f"{recording.name}, person {person}",
        group=group or f"{recording.name} {person}",
        labels={},
        joints=recording.joints,
        person=list(recording.people).index(person),
        start=int(track.frames[0]),
        end=int(track.frames[-1]),
        rate=TICKS,
        poses=track,
    )


def build_lesson(
    events: Sequence[Event], recordings: Mapping[str, Recording], cfg: Config
) -> Lesson:
    """A label's part is the coding's, else the paper's, else as much of the body as is in view."""
    whose = owners(events, {name: [*own.people] for name, own in recordings.items()})
    subjects = {who: event.subject for who, event in zip(whose, events, strict=True)}
    people = {who: person_sample(recordings[who[0]], who[1], s) for who, s in subjects.items()}
    legs = [
        (s.poses.joints[:, ANKLES, 2] > 0).any(axis=1).mean() for s in people.values() if s.poses
    ]
    usual = "body" if np.mean(legs) > 0.8 else "upper"
    known = {plain(x): name for name, task in cfg.model.tasks.items() for x in task.labels}
    known |= {plain(event.label): plain(event.part) for event in events if event.part}

    labels: dict[str, dict[str, str]] = {}
    for event in events:
        if event.part and plain(event.part) not in PARTS:
            raise ManetError(f"{event.origin}: part is '{event.part}', not {' or '.join(PARTS)}.")
        if (label := plain(event.label)) not in NO_CLASS:
            part = plain(event.part) or known.get(label, usual)
            labels.setdefault(part, {plain(BACKGROUND): BACKGROUND}).setdefault(label, event.label)
    if not labels:
        raise ManetError("The coding has no class apart from background.")

    bouts: dict[tuple[str, str], list[Bout]] = {who: [] for who in people}
    for who, event in zip(whose, events, strict=True):
        label, span = plain(event.label), _ticks(event, recordings[event.recording])
        for part, own in labels.items():
            if plain(event.part) in ("", part) and (label in own or label in NO_CLASS):
                index = list(own).index(label) if label in own else HIDDEN
                bouts[who].append(
                    Bout(event.recording, people[who].person, part, index, *span, event.origin)
                )
    tasks = {part: Task(part, "single_label", list(own.values())) for part, own in labels.items()}
    return Lesson(tasks, [present(people[who], own) for who, own in bouts.items() if own])


def _ticks(event: Event, recording: Recording) -> tuple[int, int]:
    start, end = event.start, event.end
    if recording.video and event.length > (seconds := recording.playback.times[-1]) + 2:
        raise ManetError(
            f"{event.origin}: the observation lasts {event.length:.0f} s and {recording.video} "
            f"{seconds:.0f}, so its times are not that video's. Make an observation for each."
        )
    if event.in_frames:
        start, end = recording.playback.times.take([int(start), int(end) + 1], mode="clip")
    return round(start * TICKS), max(round(end * TICKS) - 1, round(start * TICKS))
