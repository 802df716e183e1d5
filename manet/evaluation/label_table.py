"""Reading labels without a config, from BoLD's, BoME's or an own table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from manet.datasets.readers.bold import CATEGORIES, KEYS, VAD, BoLD, bold_table
from manet.datasets.readers.bome import ELEMENTS, BoME, bome_table
from manet.datasets.readers.own_table import COLUMNS, GROUP, OwnTable
from manet.datasets.sample import Sample
from manet.evaluation.predictions import score_columns
from manet.evaluation.score_file import ANY, tasks_named
from manet.io.tables import has_column, read_table
from manet.tasks import Task

EMOTION = Task("emotion", "multi_label", CATEGORIES)


class LabelTable:
    """`layouts` lists the tasks that a bare matrix may hold, for each width that makes sense."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.reader: OwnTable | BoME | BoLD
        if has_column(path, "video"):
            self.reader, self.rows = OwnTable(), read_table(path, COLUMNS[:1])
            labels = [name for name in self.rows[0].cells if name and name not in COLUMNS + GROUP]
            # A lone column may hold class names, and then nothing gives their order.
            self.layouts = [[Task("labels", "multi_label", labels)]] if len(labels) > 1 else []
            self.layouts += [
                [task] for task in tasks_named(self.rows[0].header) if task.multi_label
            ]
        elif has_column(path, "vidID"):
            self.reader, self.rows = BoME(), bome_table(path)
            choices = (ELEMENTS, [name for name in ELEMENTS if name != "jump"])
            self.layouts = [[Task("lma", "multi_label", labels)] for labels in choices]
        else:
            self.reader, self.rows = BoLD(), bold_table(path)
            self.layouts = [[EMOTION], [Task("vad", "regression", VAD, range=ANY), EMOTION]]

    @property
    def has_labels(self) -> bool:
        """False for a test split's table, which only names its rows."""
        keys = {*COLUMNS, *GROUP, *KEYS}
        return any(
            text for row in self.rows for name, text in row.cells.items() if name not in keys
        )

    def fit(self, task: Task) -> Task:
        """A score file's task, with the kind and the columns that it has in this table."""
        row, is_own_table = self.rows[0], isinstance(self.reader, OwnTable)
        if (columns := score_columns(task))[0] in row:
            return replace(task, columns=columns)
        if is_own_table and task.multi_label and task.name in row and task.labels[0] not in row:
            return Task(task.name, "single_label", task.labels)
        return task

    def samples(self, tasks: Sequence[Task]) -> list[Sample]:
        """Every row, with its labels for those of the tasks that the table has columns for."""
        by_name = {task.name: self.fit(task) for task in tasks}
        return self.reader.samples(self.rows, self.path.parent.parent, by_name)
