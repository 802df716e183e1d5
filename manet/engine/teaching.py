"""What teaching adds to training: tasks that follow from a coding, and a check of each example."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from manet.coding.interval import NO_CLASS
from manet.datasets.steps import Person
from manet.errors import ManetError
from manet.io.rows import plain
from manet.models.heads.fitted import Examples
from manet.pose.skeleton import PARTS, indexes, sides
from manet.tasks import BACKGROUND, Task

ANKLES = indexes(sides("ankle"))
MOST_FOLDS = 10


def tasks_of_coding(people: Sequence[Person], known: Mapping[str, Task]) -> dict[str, Task]:
    """A task for each part of the body, with the labels that were coded for it.

    A label's part is the coding's, else that of a `known` task, else as much as is in view.
    """
    coding = [interval for person in people for interval in person.coding]
    tracks = [person.recording.people[person.name] for person in people]
    legs_seen = np.mean([(track.joints[:, ANKLES, 2] > 0).any(axis=1).mean() for track in tracks])
    in_view = "body" if legs_seen > 0.8 else "upper"
    part_of = {plain(label): name for name, task in known.items() for label in task.labels}
    part_of |= {plain(row.label): plain(row.part) for row in coding if row.part}

    spellings: dict[str, dict[str, str]] = {}
    for interval in coding:
        if interval.part and plain(interval.part) not in PARTS:
            raise interval.error(f"part is '{interval.part}', not {' or '.join(PARTS)}.")
        if (label := plain(interval.label)) not in NO_CLASS:
            part = plain(interval.part) or part_of.get(label, in_view)
            spellings.setdefault(part, {}).setdefault(label, interval.label)
    if not spellings:
        raise ManetError("The coding has no class apart from background.")
    return {
        part: Task(part, "single_label", [BACKGROUND, *labels.values()])
        for part, labels in spellings.items()
    }


def left_out_verdicts(head: Any, examples: Examples) -> dict[tuple[int, int], int]:
    """By class and example, the class that a head which never saw the example takes it for.

    One example of each class is left out at a time, or a tenth of them where there are many.
    """
    trial, folds, verdicts = deepcopy(head), torch.full_like(examples.classes, -1), {}
    for label in examples.classes.unique().tolist():
        members = examples.classes == label
        ids, ranks = examples.ids[members].unique(return_inverse=True)
        if label >= 0 and len(ids) > 1:
            folds[members] = ranks % MOST_FOLDS
    for fold in folds[folds >= 0].unique():
        try:
            trial.fit(examples.where(folds != fold))
        except ManetError:  # What is left is too little to calibrate.
            continue
        held = examples.where(folds == fold)
        scores = trial.classify(held.features).softmax(dim=1)
        for label, example in set(zip(held.classes.tolist(), held.ids.tolist(), strict=True)):
            rows = (held.classes == label) & (held.ids == example)
            verdicts[label, example] = int(scores[rows].mean(dim=0).argmax())
    return dict(sorted(verdicts.items()))
