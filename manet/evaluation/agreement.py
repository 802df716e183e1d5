"""Bouts against a human coding, on the steps of the timeline that they came from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from manet.coding.formats import read_coding
from manet.coding.grid import HIDDEN, NOT_VISIBLE
from manet.coding.interval import Event, owners
from manet.datasets.sample import Sample
from manet.errors import ManetError, did_you_mean, first_few
from manet.evaluation.predictions import Predictions, score_columns
from manet.evaluation.score_file import tasks_named
from manet.io.tables import Row, plain, read_table
from manet.tasks import BACKGROUND, Task

STEP = 200  # milliseconds


def timeline_of(run: Path) -> Path | None:
    """The timeline.csv of a folder that `predict` wrote, or of one of its tables."""
    folder = run.parent if run.name in ("bouts.csv", "timeline.csv") else run
    return folder / "timeline.csv" if (folder / "timeline.csv").is_file() else None


def agreement(timeline: Path, coding: Path, fps: float | None, tiers: Sequence[str]) -> Predictions:
    """The coded recordings count as coded in full: where no label is, the truth is background."""
    rows, table = (
        read_table(timeline, ("recording", "person", "start", "end")),
        timeline.with_name("bouts.csv"),
    )
    given = read_coding(table) if len(table.read_bytes().splitlines()) > 1 else []
    truth = [_in_seconds(event, fps) for event in read_coding(coding, tiers)]
    tasks = _tasks(rows, truth)
    people: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        people.setdefault((row.text("recording"), row.text("person")), []).append(row)
    coded: dict[tuple[str, str], list[Event]] = {}
    there = {name: [person for own, person in people if own == name] for name, _ in people}
    for who, event in zip(owners(truth, there), truth, strict=True):
        coded.setdefault(who, []).append(event)
    if uncoded := [f"{who[0]} (person {who[1]})" for who in people if who not in coded]:
        print(f"Not coded, so not scored: {first_few(uncoded)}. A `background` row adds one.")

    samples, scores = [], {name: [] for name in tasks}  # type: ignore[var-annotated]
    for number, (who, events) in enumerate(coded.items()):
        windows = np.array([[row.number("start"), row.number("end")] for row in people[who]])
        # Bouts that were coded where the person was not tracked are counted as not visible.
        early = max(windows[0, 0] - min(event.start for event in events), 0) * 1000 // STEP * STEP
        last = max(windows[-1, 1], *(event.end for event in events))
        starts = np.arange(round(windows[0, 0] * 1000 - early), round(last * 1000), STEP)
        middles = np.minimum((starts + STEP / 2) / 1000, last - 1e-4)
        tracked = (windows[0, 0] <= middles) & (middles < windows[-1, 1])
        window = np.searchsorted(windows[:, 0], middles, "right") - 1
        own, classes = [event for event in given if (event.recording, event.person) == who], {}
        for name, (task, column) in tasks.items():
            visible = np.array([bool(row.text(column)) for row in people[who]])[window] & tracked
            scores[name].append(
                np.eye(len(task.labels))[_classes(task, own, middles)] * visible[:, None]
            )
            classes[name] = _classes(task, events, middles)
        group = events[0].subject or who[0]
        for i, start in enumerate(starts.tolist()):
            labels = {
                n: tasks[n][0].one_hot(own[i]) for n, own in classes.items() if own[i] != HIDDEN
            }
            span = dict(start=start, end=start + STEP - 1, rate=1000)
            samples.append(Sample(who[0], Path(), "", group, labels, person=number, **span))
    joined = {name: np.concatenate(parts) for name, parts in scores.items()}
    return Predictions(samples, {name: task for name, (task, _) in tasks.items()}, joined)


def _in_seconds(event: Event, fps: float | None) -> Event:
    if not event.in_frames:
        return event
    if not fps or fps < 0:
        raise ManetError(f"{event.origin} is in frames. Say their rate with --fps.")
    return event._replace(start=event.start / fps, end=(event.end + 1) / fps)


def _tasks(rows: list[Row], truth: list[Event]) -> dict[str, tuple[Task, str]]:
    """The tasks that the coder used, each with a column that is empty when it is not visible."""
    known = [task for task in tasks_named(rows[0].header) if task.multi_label]
    spellings = [label for task in known for label in task.labels]
    used = {plain(event.label): event for event in truth}
    for label, event in used.items():
        if label not in map(plain, [*spellings, BACKGROUND, NOT_VISIBLE]):
            hint = did_you_mean(event.label, spellings)
            raise ManetError(f"{event.origin}: the model has no label '{event.label}'.{hint}")
    tasks = {}
    for task in known:
        labels = [label for label in task.labels if label != BACKGROUND]
        coded = [label for label in labels if plain(label) in used]
        # Labels whose scores do not add up to one can occur together, and are a task each.
        some = rows[:: len(rows) // 100 + 1]
        sums = np.array([sum(map(row.number, score_columns(task))) for row in some])
        together = bool((np.abs(sums - 1) > 1e-3).any())
        named = (
            {f"{task.name}/{x}": [x] for x in coded}
            if together
            else {task.name: labels}
            if coded
            else {}
        )
        for name, own in named.items():
            tasks[name] = Task(name, "single_label", [BACKGROUND, *own]), f"{task.name}/{labels[0]}"
    if not tasks:
        raise ManetError("The coding has no class apart from background.")
    return tasks


def _classes(task: Task, events: list[Event], middles: np.ndarray) -> np.ndarray:
    classes, numbers = np.zeros(len(middles), int), {plain(x): i for i, x in enumerate(task.labels)}
    for event in sorted(events, key=lambda event: event.start):
        if plain(event.label) == plain(NOT_VISIBLE) and plain(event.part) in ("", plain(task.name)):
            classes[slice(*np.searchsorted(middles, (event.start, event.end)))] = HIDDEN
        elif label := numbers.get(plain(event.label)):
            classes[slice(*np.searchsorted(middles, (event.start, event.end)))] = label
    return classes
