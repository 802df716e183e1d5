"""What is predicted. Head sizes, losses, metrics and table columns all follow from a task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manet.errors import ManetError, construct, did_you_mean
from manet.io.rows import plain

KINDS = ("multi_label", "single_label", "regression")
BACKGROUND = "background"  # The label that means "none of the others".


@dataclass(frozen=True)
class Task:
    """A named set of labels.

    `columns` are the table columns that hold them. By default that is one column named after
    the task for a single-label task, and otherwise one column per label. `range` is the scale of
    a regression's values. A `notice` goes wherever the task's results do.
    """

    name: str
    kind: str
    labels: Sequence[str]
    columns: Sequence[str] = ()
    range: Sequence[float] = (0, 1)
    notice: str = ""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ManetError(f"Task {self.name}: kind must be one of {KINDS}, not {self.kind!r}.")
        labels = tuple(map(str, self.labels))
        if isinstance(self.labels, str) or not labels or len(set(labels)) < len(labels):
            raise ManetError(f"Task {self.name}: labels must be a list of distinct names.")
        if len(self.range) != 2 or not self.range[0] < self.range[1]:
            raise ManetError(f"Task {self.name}: range must be (lowest, highest).")
        if self.kind != "regression" and tuple(self.range) != (0, 1):
            raise ManetError(f"Task {self.name}: only a regression has a range.")
        default = (self.name,) if self.kind == "single_label" else labels
        columns = tuple(self.columns) or default
        if len(columns) != len(default):
            raise ManetError(f"Task {self.name}: columns must be a list of {len(default)}.")
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "columns", columns)

    @property
    def multi_label(self) -> bool:
        return self.kind == "multi_label"

    @property
    def background(self) -> int | None:
        has_one = BACKGROUND in self.labels and len(self.labels) > 1 and self.kind != "regression"
        return self.labels.index(BACKGROUND) if has_one else None

    @property
    def is_sequence(self) -> bool:
        """Whether each moment of a recording has exactly one of its labels, if only background."""
        return self.kind == "single_label" and self.background is not None

    def find(self, label: str) -> int | None:
        """The place of a label as a coder spelt it, or None if the task has no such label."""
        if label in self.labels:
            return self.labels.index(label)
        alike = [i for i, known in enumerate(self.labels) if plain(known) == plain(label)]
        return alike[0] if len(alike) == 1 else None

    def one_hot(self, index: int) -> np.ndarray:
        return (np.arange(len(self.labels)) == index).astype(np.float32)

    def index(self, label: str) -> int:
        if label not in self.labels:
            hint = did_you_mean(label, self.labels)
            raise ManetError(f"'{label}' is not a label of task {self.name}.{hint}")
        return self.labels.index(label)


def active_tasks(tasks: Mapping[str, Any], heads: Mapping[str, Any]) -> dict[str, Task]:
    """The declared tasks that have a head; a head set to None switches its task off."""
    for name in heads:
        if name not in tasks:
            raise ManetError(f"model.heads.{name} names no task.{did_you_mean(name, tasks)}")
    for name in tasks.keys() - heads.keys():
        if "kind" not in tasks[name] and (hint := did_you_mean(name, heads)):
            raise ManetError(f"model.tasks.{name} has no head.{hint}")
    active = {name: construct(Task, {"name": name, **tasks[name]}) for name in heads if heads[name]}
    if not active:
        raise ManetError("model.heads switches every task off; keep at least one head.")
    return active


def require(tasks: Mapping[str, Task], name: str, part: str) -> Task:
    """The task that a part of the model cannot do without."""
    if name not in tasks:
        raise ManetError(f"model.{part} needs a head for '{name}'. Add one, or set {part}=None.")
    return tasks[name]


def notices_of(tasks: Iterable[Task]) -> list[str]:
    return [f"{task.name}: {task.notice}" for task in tasks if task.notice]
