"""From coded people to lessons: the classes, their parts, and which of them can occur together."""

from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np

from manet.coding.grid import HIDDEN, class_in
from manet.coding.interval import NO_CLASS, Coding, Interval
from manet.coding.overlaps import layers_of
from manet.datasets.steps import Person, example_name, uncoded_gaps
from manet.errors import ManetError
from manet.io.rows import plain
from manet.pose.skeleton import PARTS
from manet.spotting.lesson import NO_LABEL, Example, Lesson
from manet.spotting.movement import LIMBS, Movement
from manet.tasks import BACKGROUND, Task

STEPS = {0.05: 0, 0.1: 0.6, 0.2: 2.4}  # seconds, and the briefest class's length that each takes


def tasks_of_coding(people: Sequence[Person], known: Mapping[str, Task]) -> dict[str, Task]:
    """A task for each part of the body, with the labels that were coded for it.

    A label's part is the coding's, else that of a `known` task, else as much as is in view.
    """
    coding = [interval for person in people for interval in person.coding]
    ankles = [p.recording.people[p.name].joints[:, LIMBS["legs"], 2] for p in people if p.coding]
    legs_seen = np.mean([(seen > 0).any(axis=1).mean() for seen in ankles])
    in_view = "body" if legs_seen > 0.8 else "upper"
    part_of = {plain(label): name for name, task in known.items() for label in task.labels}
    part_of |= {plain(row.label): plain(row.part) for row in coding if row.part}

    spellings: dict[str, dict[str, str]] = {}
    for interval in coding:
        if interval.part and plain(interval.part) not in PARTS:
            raise interval.error(f"part is '{interval.part}', not {' or '.join(PARTS)}.")
        if _shows_a_class(interval):
            label = plain(interval.label)
            part = plain(interval.part) or part_of.get(label, in_view)
            spellings.setdefault(part, {}).setdefault(label, interval.label)
    if not spellings:
        raise ManetError("The coding has no class apart from background.")
    return {
        part: Task(part, "single_label", [BACKGROUND, *labels.values()])
        for part, labels in spellings.items()
    }


def step_for(people: Sequence[Person]) -> float:
    lengths: dict[str, list[float]] = {}
    for row in (row for person in people for row in person.coding):
        if plain(row.label) not in NO_CLASS:
            lengths.setdefault(plain(row.label), []).append(row.end - row.start)
    briefest = min(np.median(own) for own in lengths.values())
    return max(step for step, least in STEPS.items() if briefest >= least)


def lessons_of(
    people: Sequence[Person],
    movements: Sequence[Movement],
    task: Task,
    step: float,
    complete: Container[tuple[str, str]],
) -> Iterator[Lesson]:
    """One for each layer of the task's classes. A class that is never seen is in none.

    `complete` holds the recording and the name of those whose uncoded time is background.
    """
    limbs = ["trunk", "legs"] if task.name == "lower" else ["trunk"]
    seen = [movement.sees(limbs) for movement in movements]
    codings = [[*_usable(task, *own)] for own in zip(people, movements, seen, strict=True)]
    shown = [[row for row in coding if _shows_a_class(row)] for coding in codings]
    coded = {row.label for coding in shown for row in coding}
    for labels in layers_of([label for label in task.labels if label in coded], shown):
        layer = Task(task.name, "single_label", [BACKGROUND, *labels])
        lesson = Lesson(task.name, labels, step, movements, [], [], [])
        for i, (person, movement) in enumerate(zip(people, movements, strict=True)):
            own = [row for row in codings[i] if class_in(layer, row) is not None]
            certain = [row for row in own if not row.is_rejected]
            if (person.recording.name, person.name) in complete:
                gaps = list(uncoded_gaps(person._replace(coding=certain), layer))
                own, certain = own + gaps, certain + gaps
            lesson.examples += [
                Example(
                    i,
                    *movement.steps(row.start, row.end),
                    labels.index(row.label) if row.label in labels else NO_LABEL,
                    example_name(row),
                    person.subject,
                    row.is_rejected,
                )
                for row in own
                if class_in(layer, row) != HIDDEN
            ]
            others = [row for row in shown[i] if row.label not in labels]
            lesson.uncoded.append(seen[i] & ~_covered(movement, certain))
            lesson.accompanied.append(_covered(movement, others))
        yield lesson


def _usable(task: Task, person: Person, movement: Movement, seen: np.ndarray) -> Iterator[Interval]:
    """A person's intervals of a task in its spelling, but for examples that are mostly unseen."""
    for row in person.coding:
        if (label := class_in(task, row)) == HIDDEN:
            yield row
        elif label is not None and seen[slice(*movement.steps(row.start, row.end))].mean() >= 0.5:
            yield row._replace(label=task.labels[label])


def _shows_a_class(row: Interval) -> bool:
    return plain(row.label) not in NO_CLASS and not row.is_rejected


def _covered(movement: Movement, coding: Coding) -> np.ndarray:
    steps = np.zeros(len(movement), bool)
    for row in coding:
        steps[slice(*movement.steps(row.start, row.end))] = True
    return steps
