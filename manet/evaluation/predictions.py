"""Samples with their scores, and the files that hold them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from manet.datasets.readers.bold import CATEGORIES, VAD
from manet.datasets.sample import Sample, label_matrix
from manet.evaluation.metrics import TaskResult, evaluate, with_ers
from manet.evaluation.over_time import evaluate_sequence, is_sequence, sequence_rows
from manet.evaluation.run_folders import LABELS, SCORES, SOURCE
from manet.evaluation.summary import estimates, flatten, notices, per_class_rows
from manet.io.files import atomic, write_csv
from manet.tasks import Task

KEY_COLUMNS = ("video", "person", "start_frame", "end_frame", "group")
MID_SCALE = 5.5  # BoLD's valence, arousal and dominance run from 1 to 10.


def score_columns(task: Task) -> list[str]:
    """'<task>/<label>' holds a probability, and '<task>:<label>' a regression's value."""
    return [f"{task.name}{':' if task.kind == 'regression' else '/'}{x}" for x in task.labels]


@dataclass(frozen=True)
class Predictions:
    samples: Sequence[Sample]
    tasks: Mapping[str, Task]
    scores: Mapping[str, np.ndarray]  # by task: (samples, classes)
    # By task, for a KNN: the (samples, classes, 3) names of the nearest examples.
    examples: Mapping[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def results(self) -> list[TaskResult]:
        groups = [sample.group for sample in self.samples]
        results = []
        for name, task in self.tasks.items():
            if is_sequence(task, self.samples):
                results.append(evaluate_sequence(task, self.samples, self.scores[name]))
            else:
                labels = label_matrix(self.samples, task)
                results.append(evaluate(task, self.scores[name], labels, groups))
        return with_ers(results)

    @property
    def metrics(self) -> dict[str, float]:
        return flatten(estimates(self.results))

    def write(self, folder: Path, source: Mapping[str, object]) -> str:
        """Write every file, and say which."""
        for name, content in (("metrics.json", self.metrics), (SOURCE, source)):
            with atomic(folder / name) as scratch:
                scratch.write_text(json.dumps(content, indent=2) + "\n")
        write_csv(folder / "per_class.csv", per_class_rows(self.results))
        self._write_table(folder / SCORES, self._score_cells() | self._example_cells())
        self._write_table(folder / LABELS, self._label_cells())
        said = f"Wrote metrics.json, per_class.csv, {SCORES} and {LABELS} to {folder}."
        if tasks := [task for task in self.tasks.values() if is_sequence(task, self.samples)]:
            rows = sequence_rows(tasks, self.samples, self.scores, self.examples)
            write_csv(folder / "sequences.csv", rows)
            said += "\nThe bouts are in sequences.csv."
        if lines := notices(self.results):
            with atomic(folder / "NOTICE.txt") as scratch:
                scratch.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return said + self._write_submission(folder / "output.csv")

    def _score_cells(self) -> dict[str, Sequence[object]]:
        return {
            column: values
            for name, task in self.tasks.items()
            for column, values in zip(score_columns(task), self.scores[name].T, strict=True)
        }

    def _example_cells(self) -> dict[str, Sequence[object]]:
        """The examples behind each decision."""
        return {
            f"{name}_examples": [
                "; ".join(filter(None, own[row.argmax()])) if row.any() else ""
                for own, row in zip(names, self.scores[name], strict=True)
            ]
            for name, names in self.examples.items()
        }

    def _label_cells(self) -> dict[str, Sequence[object]]:
        """Laid out as an own table."""
        rates = [sample.rate for sample in self.samples]
        cells: dict[str, Sequence[object]] = {"fps": rates} if any(rates) else {}
        for name, task in self.tasks.items():
            labels = label_matrix(self.samples, task)
            if task.kind == "single_label":
                cells[name] = [
                    task.labels[row.argmax()] if row.max() == 1 else "" for row in labels
                ]
                continue
            for column, values in zip(score_columns(task), labels.T, strict=True):
                number = int if task.multi_label else np.float32
                cells[column] = ["" if np.isnan(value) else number(value) for value in values]
        return cells

    def _write_table(self, path: Path, cells: Mapping[str, Sequence[object]]) -> None:
        rows = zip(self.samples, *cells.values(), strict=True)
        write_csv(path, [(*KEY_COLUMNS, *cells), *((*s.key, s.group, *row) for s, *row in rows)])

    def _write_submission(self, path: Path) -> str:
        """The BoLD challenge's file, for unlabelled rows with scores for all of its categories."""
        by_label = {
            label: values
            for name, task in self.tasks.items()
            for label, values in zip(task.labels, self.scores[name].T, strict=True)
        }
        if not by_label.keys() >= set(CATEGORIES) or any(s.labels for s in self.samples):
            return ""
        middle = np.full(len(self.samples), MID_SCALE)
        columns = [by_label.get(name, middle) / 10 for name in VAD]
        write_csv(path, zip(*columns, *(by_label[name] for name in CATEGORIES), strict=True))
        said = f"\nThe challenge's {path.name} is there too."
        if not by_label.keys() >= set(VAD):
            said += " Without a head for them, its valence, arousal and dominance are mid-scale."
        return said
