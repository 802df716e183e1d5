"""The Body Motor Elements tables (Wu et al., 2023), which label clips in BoLD's folders."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from manet.datasets.bold import bold_rows, film_of, film_sample
from manet.datasets.labels import tasks_in
from manet.datasets.sample import Reading, Sample
from manet.datasets.table import Row, read_table
from manet.errors import ManetError
from manet.registry import READERS
from manet.tasks import Task

ELEMENTS = (
    "passive_weight", "arms_to_upper_body", "sink", "head_drop", "jump", "rhythmicity", "spread",
    "free_flow", "light_weight", "up_or_rise", "rotation",
)  # fmt: skip
TRAIN_TABLE = "LMA_coding_cleaned_enlarge_train.csv"
VAL_TABLE = "LMA_coding_cleaned_enlarge_val.csv"


@READERS.register_module()
class BoME:
    """LMA elements for a person in a whole clip. A level above 0 is positive.

    Args:
        train, val: Tables in `annotations/`, or None for no rows in that split.
        hold_out_bold: Do not train on the films of BoLD's val and test splits.
    """

    def __init__(
        self,
        train: str | None = TRAIN_TABLE,
        val: str | None = VAL_TABLE,
        hold_out_bold: bool = True,
    ) -> None:
        self.tables = {"train": train, "val": val}
        self.hold_out_bold = hold_out_bold

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        # BoME's own `emotion` column is a coder's remark, not a task's labels.
        tasks = {name: task for name, task in tasks.items() if task.multi_label}
        if not (table := self.tables.get(split)):
            return Reading()
        path = root / "annotations" / table
        if not path.exists():
            raise ManetError(f"{path} does not exist. Get it at https://github.com/ChenyanWu/BoME.")
        rows = read_table(path, ("vidID", "personID", *ELEMENTS))
        if not (found := tasks_in(rows[0], tasks)):
            return Reading()
        samples = [self._sample(root, row, found) for row in rows]
        if split != "train" or not self.hold_out_bold:
            return Reading(samples)
        held = {film_of(row.path("clip")) for s in ("val", "test") for row in bold_rows(root, s)}
        kept = [sample for sample in samples if sample.group not in held]
        note = (
            f"BoME: training on {len(kept):,} of {len(samples):,} rows; the other "
            f"{len(samples) - len(kept):,} are on the films of BoLD's val and test splits."
        )
        return Reading(kept, [note])

    def _sample(self, root: Path, row: Row, tasks: list[Task]) -> Sample:
        # An empty cell reads as NaN, which is not above 0 either.
        labels = {
            task.name: np.array([row.number(column) > 0 for column in task.columns], np.float32)
            for task in tasks
        }
        person = row.integer("personID")
        return film_sample(root, row, row.path("vidID"), labels, person=person, optional=True)
