"""Samples with their scores, and the files that hold them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from manet.coding.formats import coding_rows
from manet.datasets.readers.bold import CATEGORIES, VAD
from manet.datasets.sample import Sample, label_matrix
from manet.errors import ManetError, first_few
from manet.evaluation.metrics import TaskResult, evaluate, with_ers
from manet.evaluation.over_time import evaluate_sequence, stretches
from manet.evaluation.run_folders import LABELS, SCORES, SOURCE
from manet.evaluation.summary import estimates, flatten, notices, per_class_rows
from manet.evaluation.timeline import BoutRules, Timeline
from manet.io.files import write_csv, write_text
from manet.io.guard import replacing, require_replaceable
from manet.tasks import Task

SEQUENCE_COLUMNS = (
    "recording", "person", "part", "label", "start_frame", "end_frame", "start", "end", "score",
    "examples",
)  # fmt: skip
MID_SCALE = 5.5  # BoLD's valence, arousal and dominance run from 1 to 10.
Cells = dict[str, Sequence[object]]  # a table, column by column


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

    @classmethod
    def collect(
        cls,
        samples: Sequence[Sample],
        tasks: Mapping[str, Task],
        rows: Sequence[int] | np.ndarray,
        outputs: Mapping[str, np.ndarray],
        example_names: Mapping[str, Sequence[str]],
    ) -> "Predictions":
        """From a model's outputs for some `rows` of the samples. The others are not visible."""
        scores, examples = {}, {}
        for name, task in tasks.items():
            scores[name] = np.zeros((len(samples), len(task.labels)), np.float32)
            if not len(rows):
                continue
            scores[name][rows] = outputs[name]
            if len(broken := np.flatnonzero(~np.isfinite(scores[name]).all(axis=1))):
                listed = first_few([samples[i].origin for i in broken.tolist()], 8, "\n")
                raise ManetError(f"The model's scores are not finite for:\n{listed}")
            if name in example_names:
                nearest = outputs[f"{name}.examples"]
                examples[name] = np.full((len(samples), *nearest.shape[1:]), "", object)
                examples[name][rows] = np.array([*example_names[name], ""], object)[nearest]
        return cls(samples, tasks, scores, examples)

    @cached_property
    def is_timed(self) -> bool:
        """Whether every sample has its place in seconds."""
        return all(sample.seconds for sample in self.samples)

    def timelines(self) -> list[Timeline]:
        return [
            Timeline(
                self.samples[rows],
                {name: scores[rows] for name, scores in self.scores.items()},
                {name: examples[rows] for name, examples in self.examples.items()},
            )
            for rows in stretches(self.samples)
        ]

    def smoothed(self, rules: BoutRules) -> "Predictions":
        if not (self.samples and self.is_timed):
            return self
        timelines = [timeline.smoothed(self.tasks, rules) for timeline in self.timelines()]
        scores = {name: np.concatenate([t.scores[name] for t in timelines]) for name in self.tasks}
        return replace(self, scores=scores)

    @cached_property
    def results(self) -> list[TaskResult]:
        groups = [sample.group for sample in self.samples]
        results = []
        for name, task in self.tasks.items():
            if task.is_sequence and self.is_timed:
                results.append(evaluate_sequence(task, self.samples, self.scores[name]))
            else:
                labels = label_matrix(self.samples, task)
                if self.samples[0].step:  # A step in which nobody is seen has no scores.
                    labels[~self.scores[name].any(axis=1)] = np.nan
                results.append(evaluate(task, self.scores[name], labels, groups))
        return with_ers(results)

    @property
    def metrics(self) -> dict[str, float]:
        return flatten(estimates(self.results))

    def write(
        self,
        folder: Path,
        metrics: Mapping[str, float],
        origin: Mapping[str, object],
        set_aside: bool = False,
    ) -> str:
        """Write every file or none, and say which. `origin` tells where the scores came from."""
        keys = self._key_cells()
        tables: dict[str, Iterable[Sequence[object]]] = {
            "per_class.csv": per_class_rows(self.results),
            SCORES: _rows(keys | self._score_cells() | self._example_cells()),
            LABELS: _rows(keys | self._label_cells()),
        }
        if (tasks := [task for task in self.tasks.values() if task.is_sequence]) and self.is_timed:
            coding = [i for line in self.timelines() for task in tasks for i in line.sequence(task)]
            tables["sequences.csv"] = coding_rows(coding, SEQUENCE_COLUMNS)
        if submission := self._submission():
            tables["output.csv"] = submission
        texts = {
            "metrics.json": json.dumps(metrics, indent=1),
            SOURCE: json.dumps(origin, indent=1),
        }
        if lines := notices(self.results):
            texts["NOTICE.txt"] = "\n".join(lines)
        if not set_aside:
            require_replaceable(folder / name for name in (*tables, *texts))
        for name, rows in tables.items():
            with replacing(folder / name, set_aside) as scratch:
                write_csv(scratch, rows)
        for name, text in texts.items():
            with replacing(folder / name, set_aside) as scratch:
                write_text(scratch, text + "\n")
        said = f"Wrote {', '.join([*texts, *tables])} to {folder}."
        if submission and not set(VAD) <= {x for task in self.tasks.values() for x in task.labels}:
            said += " Without a head for them, output.csv's first three columns are mid-scale."
        return said

    def _key_cells(self) -> Cells:
        video, person, first, last, joints, steps = zip(*(s.key for s in self.samples), strict=True)
        cells: Cells = {"video": video, "person": person, "start_frame": first, "end_frame": last}
        cells["group"] = [sample.group for sample in self.samples]
        if any(joints):
            cells["joints"] = joints
        if any(steps):
            spans = (step or (None, None) for step in steps)
            cells["step_start"], cells["step_end"] = zip(*spans, strict=True)
        return cells

    def _score_cells(self) -> Cells:
        return {
            column: values
            for name, task in self.tasks.items()
            for column, values in zip(score_columns(task), self.scores[name].T, strict=True)
        }

    def _example_cells(self) -> Cells:
        """The examples behind each decision."""
        return {
            f"{name}_examples": [
                "; ".join(filter(None, nearest[row.argmax()])) if row.any() else ""
                for nearest, row in zip(names, self.scores[name], strict=True)
            ]
            for name, names in self.examples.items()
        }

    def _label_cells(self) -> Cells:
        """Laid out as an own table."""
        rates = [sample.recording.rate for sample in self.samples]
        cells: Cells = {"fps": rates} if any(rates) else {}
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

    def _submission(self) -> list[tuple[object, ...]]:
        """The BoLD challenge's rows, if these are unlabelled and have all of its categories."""
        by_label = {
            label: values
            for name, task in self.tasks.items()
            for label, values in zip(task.labels, self.scores[name].T, strict=True)
        }
        if not by_label.keys() >= set(CATEGORIES) or any(s.labels for s in self.samples):
            return []
        middle = np.full(len(self.samples), MID_SCALE)
        columns = [by_label.get(name, middle) / 10 for name in VAD]
        return list(zip(*columns, *(by_label[name] for name in CATEGORIES), strict=True))


def _rows(cells: Cells) -> list[Sequence[object]]:
    return [list(cells), *zip(*cells.values(), strict=True)]
