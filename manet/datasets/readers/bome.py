"""The Body Motor Elements tables (Wu et al., 2023), which label clips in BoLD's folders."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manet.datasets.readers.bold import CATEGORIES, TABLES, bold_rows, film_of, film_sample
from manet.datasets.readers.labels import tasks_in, with_mean_weight_1
from manet.datasets.sample import Reading, Sample
from manet.errors import ManetError
from manet.io.rows import Row
from manet.io.tables import read_table
from manet.registry import READERS
from manet.tasks import Task

ELEMENTS = (
    "passive_weight", "arms_to_upper_body", "sink", "head_drop", "jump", "rhythmicity", "spread",
    "free_flow", "light_weight", "up_or_rise", "rotation",
)  # fmt: skip
TRAIN_TABLE = "LMA_coding_cleaned_enlarge_train.csv"
TOP_LEVEL = 4  # The official table has one 10.
HELD_OUT = ("val", "test")
WHOLE_TABLE = "LMA_coding_cleaned_enlarge.csv"
VAL_TABLE = "LMA_coding_cleaned_enlarge_val.csv"


@READERS.register_module()
class BoME:
    """LMA elements for a person in a whole clip. A level above 0 is positive.

    Args:
        train, val: Tables in `annotations/`, or None for no rows in that split.
        hold_out_bold: Do not train on the films of BoLD's val and test splits.
        soft: Train on targets that rise from 0.625 at level 1 to 1 at level 4.
        weighted: Weigh a positive label by its level, against 2.5 for a negative one.
    """

    def __init__(
        self,
        train: str | None = TRAIN_TABLE,
        val: str | None = VAL_TABLE,
        hold_out_bold: bool = True,
        soft: bool = False,
        weighted: bool = False,
    ) -> None:
        self.tables = {"train": train, "val": val}
        self.hold_out_bold, self.soft, self.weighted = hold_out_bold, soft, weighted

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        if not (table := self.tables.get(split)):
            return Reading()
        rows = bome_table(root / "annotations" / table)
        samples = [sample for sample in self.samples(rows, root, tasks) if sample.labels]
        if not samples:
            return Reading()
        if split != "train":
            return Reading(samples)
        if self.weighted:
            samples = with_mean_weight_1(samples)
        if not self.hold_out_bold:
            scores_bold = any(set(task.columns) & set(CATEGORIES) for task in tasks.values())
            return Reading(samples, _leaks(root, samples) if scores_bold else [])
        held = {film_of(row.path("clip")) for s in HELD_OUT for row in bold_rows(root, s)}
        kept = [sample for sample in samples if sample.group not in held]
        note = (
            f"BoME: training on {len(kept):,} of {len(samples):,} rows; the other "
            f"{len(samples) - len(kept):,} are on the films of BoLD's val and test splits."
        )
        return Reading(kept, [note])

    def samples(self, rows: list[Row], root: Path, tasks: Mapping[str, Task]) -> list[Sample]:
        # BoME's own `emotion` column is a coder's remark, not a task's labels.
        found = tasks_in(rows[0], {name: task for name, task in tasks.items() if task.multi_label})
        return [self._sample(root, row, found) for row in rows]

    def levels(self, root: Path) -> tuple[np.ndarray, list[str]]:
        """The (rows, 11) levels of both tables, clips or no clips, and each row's emotion."""
        tables = [table for table in self.tables.values() if table]
        tables = [WHOLE_TABLE] if WHOLE_TABLE in tables else list(dict.fromkeys(tables))
        rows = [row for table in tables for row in bome_table(root / "annotations" / table)]
        levels = np.nan_to_num([[row.number(name) for name in ELEMENTS] for row in rows])
        return levels, [row.text("emotion").casefold() for row in rows]

    def _sample(self, root: Path, row: Row, tasks: list[Task]) -> Sample:
        levels = {
            task.name: np.nan_to_num(np.array([*map(row.number, task.columns)], np.float32))
            for task in tasks
        }
        labels = {name: np.sign(level) for name, level in levels.items()}
        shares = {name: (level / TOP_LEVEL).clip(max=1) for name, level in levels.items()}
        training: dict[str, Any] = {}
        if self.soft:
            training["targets"] = {n: labels[n] * (1 + share) / 2 for n, share in shares.items()}
        if self.weighted:
            training["weights"] = {
                n: np.where(s > 0, s, 2.5 / TOP_LEVEL) for n, s in shares.items()
            }
        person = str(row.integer("personID"))
        return film_sample(
            root, row, row.path("vidID"), labels, person=person, optional=True, **training
        )


def _leaks(root: Path, samples: list[Sample]) -> list[str]:
    notes = []
    for split in (s for s in HELD_OUT if (root / "annotations" / TABLES[s]).exists()):
        clips = {row.path("clip") for row in bold_rows(root, split)}
        films = set(map(film_of, clips))
        if on_films := sum(sample.group in films for sample in samples):
            notes.append(
                f"LEAK: {on_films:,} of BoME's {len(samples):,} training rows are on the films of "
                f"BoLD's {split} split, and {sum(s.name in clips for s in samples):,} on its very "
                f"clips. Scores on {split} may be too high."
            )
    return notes


def bome_table(path: Path) -> list[Row]:
    if not path.exists():
        raise ManetError(f"{path} does not exist. Get it at https://github.com/ChenyanWu/BoME.")
    return read_table(path, ("vidID", "personID", *ELEMENTS))
