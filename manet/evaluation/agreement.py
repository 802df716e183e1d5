"""The bouts that `predict` wrote, against a coder's."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from manet.coding.formats import read_coding
from manet.coding.grid import class_in, classes_at, middles, require_known_labels
from manet.coding.interval import NO_CLASS, Coding, Interval
from manet.coding.matching import by_person, by_recording
from manet.datasets.sample import Sample
from manet.datasets.steps import STEP, step_edges, true_labels
from manet.errors import ManetError, first_few
from manet.evaluation.predictions import Predictions
from manet.evaluation.score_file import tasks_named
from manet.io.tables import Row, plain, read_table
from manet.recordings.recording import Recording
from manet.tasks import BACKGROUND, Task

RECORD, FORMAT, VERSION = "results.json", "manet-results", 1


def timeline_of(run: Path) -> Path | None:
    """The timeline.csv of a folder that `predict` wrote, or of one of its tables."""
    folder = run.parent if run.name in ("bouts.csv", "timeline.csv") else run
    return folder / "timeline.csv" if (folder / "timeline.csv").is_file() else None


def agreement(timeline: Path, labels: Path, fps: float | None, tiers: Sequence[str]) -> Predictions:
    """The coded recordings count as coded in full: where no label is, the truth is background."""
    rows = read_table(timeline, ("recording", "person", "start", "end"))
    windows: dict[str, dict[str, list[Row]]] = {}
    for row in rows:
        windows.setdefault(row.text("recording"), {}).setdefault(row.text("person"), []).append(row)
    found: dict[tuple[str, str], list[Interval]] = {}
    for bout in read_coding(timeline.with_name("bouts.csv")):
        found.setdefault((bout.recording, bout.person), []).append(bout)
    model_tasks, step = _read_record(timeline.with_name(RECORD), rows[0].header, found)
    truth = [_as_the_model_has_it(i, model_tasks, fps) for i in read_coding(labels, tiers)]
    require_known_labels([i for i in truth if plain(i.label) not in NO_CLASS], model_tasks)
    scored = _scored_tasks(model_tasks, truth)
    coded = {
        (name, person): intervals
        for name, coding in by_recording(
            truth, windows, f"{timeline} has no recording {{}}."
        ).items()
        for person, intervals in by_person(coding, [*windows[name]]).items()
    }
    everybody = [(name, person) for name, people in windows.items() for person in people]
    if uncoded := [f"{who[0]} (person {who[1]})" for who in everybody if who not in coded]:
        print(f"Not coded, so not scored: {first_few(uncoded)}. A `background` row adds one.")

    samples: list[Sample] = []
    scores: dict[str, list[np.ndarray]] = {name: [] for name in scored}
    for (name, person), coding in coded.items():
        edges, rows_at = _steps(windows[name][person], coding, step)
        for title, task in scored.items():
            column = f"{task.name}/{task.labels[1]}"
            visible = np.array([*(bool(row.text(column)) for row in windows[name][person]), False])
            classes = classes_at(middles(edges), found.get((name, person), []), task, 0)
            one_hot = classes[:, None] == np.arange(len(task.labels))
            scores[title].append(one_hot * visible[rows_at, None] * 1.0)
        recording, group = Recording(name), coding[0].subject or name
        samples += [
            Sample(recording, person, labels=true, group=group, step=span)
            for span, true in zip(
                pairwise(edges.tolist()), true_labels(edges, coding, scored), strict=True
            )
        ]
    tasks = {title: Task(title, task.kind, task.labels) for title, task in scored.items()}
    return Predictions(samples, tasks, {name: np.concatenate(s) for name, s in scores.items()})


def record_of(tasks: Mapping[str, Task], step: float | None) -> dict[str, object]:
    """What the tables of a folder of results do not say of their model."""
    kinds = {name: {"kind": task.kind, "labels": task.labels} for name, task in tasks.items()}
    return {"format": FORMAT, "version": VERSION, "tasks": kinds, "step": step}


def _read_record(
    path: Path, header: Sequence[str], bouts: Mapping[tuple[str, str], Coding]
) -> tuple[list[Task], float]:
    """The model's tasks that have classes, and the step to score in."""
    if path.is_file():
        record = json.loads(path.read_bytes())
        if record["version"] > VERSION:
            raise ManetError(f"{path} has format version {record['version']}. Upgrade manet.")
        tasks = [Task(name, **task) for name, task in record["tasks"].items()]
        return [task for task in tasks if task.kind != "regression"], record["step"] or STEP
    # The tables alone: classes are scored together unless their bouts overlap.
    overlapping = {
        first.part
        for coding in bouts.values()
        for first, second in pairwise(sorted(coding, key=lambda bout: (bout.part, bout.start)))
        if first.part == second.part and second.start < first.end
    }
    return [
        task if task.name in overlapping else Task(task.name, "single_label", task.labels)
        for task in tasks_named(header)
        if task.multi_label
    ], STEP


def _as_the_model_has_it(interval: Interval, tasks: list[Task], fps: float | None) -> Interval:
    """In seconds, and without a part under which the model does not have its label."""

    def seconds_at(frames: Sequence[int]) -> list[float]:
        if not fps or fps < 0:
            raise ManetError(f"{interval.origin} is in frames. Say their rate with --fps.")
        return [frame / fps for frame in frames]

    interval = interval.in_seconds(seconds_at)
    if plain(interval.label) in NO_CLASS or any(class_in(t, interval) is not None for t in tasks):
        return interval
    return interval._replace(part="")


def _scored_tasks(model_tasks: list[Task], truth: Coding) -> dict[str, Task]:
    """The tasks that the coder used, by title. Labels that can occur together are one each."""
    scored: dict[str, Task] = {}
    for task in model_tasks:
        used = {class_in(task, interval) for interval in truth}
        labels = [label for label in task.labels if label != BACKGROUND]
        coded = [label for label in labels if task.index(label) in used]
        if task.multi_label:
            scored |= {
                f"{task.name}/{label}": Task(task.name, "single_label", [BACKGROUND, label])
                for label in coded
            }
        elif coded:
            scored[task.name] = Task(task.name, "single_label", [BACKGROUND, *labels])
    if not scored:
        raise ManetError("The coding has no class apart from background.")
    return scored


def _steps(windows: list[Row], coding: Coding, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges of steps over the timeline and the coding, and the window at each step, or -1."""
    starts, end = np.array([row.number("start") for row in windows]), windows[-1].number("end")
    early = max(starts[0] - min(interval.start for interval in coding), 0) // step * step
    last = max(end, *(interval.end for interval in coding))
    edges = np.union1d(step_edges(starts[0] - early, last, step), end)
    moments = middles(edges)
    return edges, np.where(moments < end, np.searchsorted(starts, moments, "right") - 1, -1)
