"""The bouts that `predict` wrote, against a coder's."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from manet.coding.formats import read_coding
from manet.coding.grid import class_in, classes_at, middles, runs
from manet.coding.interval import NO_CLASS, Coding, Interval
from manet.coding.matching import by_person, by_recording
from manet.coding.overlaps import layers_of
from manet.coding.selection import Selection
from manet.datasets.sample import Sample
from manet.datasets.steps import STEP, step_edges, true_labels
from manet.errors import first_few
from manet.evaluation.predictions import Predictions
from manet.evaluation.reliability import Pair
from manet.evaluation.results_record import read_record
from manet.evaluation.score_file import tasks_named
from manet.evaluation.untaught import Who, without_taught
from manet.io.rows import Row, plain
from manet.io.tables import read_table
from manet.recordings.recording import Recording
from manet.tasks import BACKGROUND, Task


def timeline_of(run: Path) -> Path | None:
    """The timeline.csv of a folder that `predict` wrote, or of one of its tables."""
    folder = run.parent if run.name in ("bouts.csv", "timeline.csv") else run
    return folder / "timeline.csv" if (folder / "timeline.csv").is_file() else None


def agreement(
    timeline: Path, labels: Path, fps: float | None, selection: Selection, include_taught: bool
) -> tuple[Predictions | None, list[Pair]]:
    """The coded recordings count as coded in full: where no label is, the truth is background.

    Returns:
        The steps of the classes that both sides have, if any, and each person's two codings.
    """
    rows = read_table(timeline, ("recording", "person", "start", "end"))
    windows: dict[str, dict[str, list[Row]]] = {}
    for row in rows:
        windows.setdefault(row.text("recording"), {}).setdefault(row.text("person"), []).append(row)
    found: dict[Who, list[Interval]] = {}
    for bout in read_coding(timeline.with_name("bouts.csv")):
        found.setdefault((bout.recording, bout.person), []).append(bout)
    record = read_record(timeline.parent)
    model_tasks, step = _model_tasks(record, rows[0].header, found), record.get("step") or STEP

    truth = [_with_the_models_part(row, model_tasks) for row in read_coding(labels, selection)]
    coded: dict[Who, Coding] = {}
    known, absent = record["recordings"], f"{timeline} has no recording {{}}."
    paths = {
        name: timeline.parent / facts["places"][0]
        for name, facts in known.items()
        if "places" in facts
    }
    for name, given in by_recording(truth, windows, absent, paths).items():
        facts = record["recordings"].get(name, {})
        last = max(people[-1].number("end") for people in windows[name].values())
        timed = [_on_the_clock(row, facts, fps, last) for row in given]
        names = {int(i): person for i, person in facts.get("names", {}).items()}
        for person, intervals in by_person(timed, [*windows[name]], names).items():
            coded[name, person] = intervals
    everybody = [(name, person) for name, people in windows.items() for person in people]
    if uncoded := [f"{who[0]} (person {who[1]})" for who in everybody if who not in coded]:
        print(f"Not coded, so not scored: {first_few(uncoded)}. A `background` row adds one.")
    if not include_taught:
        coded = without_taught(coded, record["recordings"])

    pairs = [
        _pair(found.get(who, []), coding, windows[who[0]][who[1]], model_tasks)
        for who, coding in coded.items()
    ]
    scored = _scored_tasks(model_tasks, [side for pair in pairs for side in pair[:2]], coded)
    if not scored:
        return None, pairs
    samples: list[Sample] = []
    scores: dict[str, list[np.ndarray]] = {name: [] for name in scored}
    for (name, person), coding in coded.items():
        edges, rows_at = _steps(windows[name][person], coding, step)
        for title, task in scored.items():
            visible = np.append(_visible(windows[name][person], [task]), False)
            classes = classes_at(middles(edges), found.get((name, person), []), task, 0)
            one_hot = classes[:, None] == np.arange(len(task.labels))
            scores[title].append(one_hot * visible[rows_at, None] * 1.0)
        recording, group = Recording(name), coding[0].subject or name
        steps = zip(pairwise(edges.tolist()), true_labels(edges, coding, scored), strict=True)
        samples += [
            Sample(recording, person, labels=true, group=group, step=s) for s, true in steps
        ]
    tasks = {title: Task(title, task.kind, task.labels) for title, task in scored.items()}
    return Predictions(samples, tasks, {n: np.concatenate(s) for n, s in scores.items()}), pairs


def _visible(windows: list[Row], tasks: Sequence[Task]) -> np.ndarray:
    """Whether each row of a timeline has a score for any class of these tasks."""
    columns = [f"{task.name}/{x}" for task in tasks for x in task.labels if x != BACKGROUND]
    return np.array([any(map(row.text, columns)) for row in windows])


def _pair(bouts: Coding, coding: Coding, windows: list[Row], tasks: Sequence[Task]) -> Pair:
    edges = np.array([*(row.number("start") for row in windows), windows[-1].number("end")])
    groups = {
        plain(x): [Task(t.name, t.kind, [x])] for t in tasks for x in t.labels if x != BACKGROUND
    }
    unseen = {
        label: edges[
            [[a, b] for a, b, seen in runs(1 * _visible(windows, own)) if not seen]
            or np.empty((0, 2), int)
        ]
        for label, own in (groups | {"": list(tasks)}).items()
    }
    return Pair(bouts, coding, edges[0], edges[-1], unseen)


def _model_tasks(
    record: Mapping[str, Any], header: Sequence[str], bouts: Mapping[Who, Coding]
) -> list[Task]:
    """Those that have classes."""
    if "tasks" in record:
        tasks = [Task(name, **task) for name, task in record["tasks"].items()]
        return [task for task in tasks if task.kind != "regression"]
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
    ]


def _with_the_models_part(interval: Interval, tasks: list[Task]) -> Interval:
    """Without a part under which the model does not have its label."""
    if plain(interval.label) in NO_CLASS or any(class_in(t, interval) is not None for t in tasks):
        return interval
    return interval._replace(part="")


def _on_the_clock(
    interval: Interval, facts: Mapping[str, Any], fps: float | None, last_seen: float
) -> Interval:
    interval = interval.at_rate(fps, facts.get("start", 0))
    length = facts.get("end", last_seen)
    interval.require_within(length, facts.get("is_exact", False))
    return interval._replace(end=min(interval.end, max(length, interval.start)))


def _scored_tasks(
    model_tasks: list[Task], codings: Sequence[Coding], truth: Mapping[Who, Coding]
) -> dict[str, Task]:
    """The tasks that the coder used, by title. Labels that occur together are scored apart."""
    scored: dict[str, Task] = {}
    for task in model_tasks:
        used = {class_in(task, interval) for coding in truth.values() for interval in coding}
        labels = [label for label in task.labels if label != BACKGROUND]
        spelt = [
            [r._replace(label=task.labels[i]) for r in rows if (i := class_in(task, r) or 0) > 0]
            for rows in codings
        ]
        layers = [[x] for x in labels] if task.multi_label else layers_of(labels, spelt)
        for i, layer in enumerate(layers):
            title = f"{task.name}/{'+'.join(layer)}" if i or task.multi_label else task.name
            if used & {*map(task.index, layer)}:
                scored[title] = Task(task.name, "single_label", [BACKGROUND, *layer])
    return scored


def _steps(windows: list[Row], coding: Coding, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges of steps over the timeline and the coding, and the window at each step, or -1."""
    starts, end = np.array([row.number("start") for row in windows]), windows[-1].number("end")
    early = max(starts[0] - min(interval.start for interval in coding), 0) // step * step
    last = max(end, *(interval.end for interval in coding))
    edges = np.union1d(step_edges(starts[0] - early, last, step), end)
    moments = middles(edges)
    return edges, np.where(moments < end, np.searchsorted(starts, moments, "right") - 1, -1)
