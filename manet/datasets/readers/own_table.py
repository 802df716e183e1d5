"""A user's own videos and labels: one CSV with a header for each split."""

from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

from manet.datasets.readers.labels import for_training, labelled_tasks, read_labels, tasks_in
from manet.datasets.sample import SPLITS, Key, Reading, Sample
from manet.errors import ManetError, did_you_mean
from manet.io.files import on_disk
from manet.io.rows import Row, plain, spelt_alike
from manet.io.tables import read_table
from manet.recordings.recording import Recording
from manet.registry import READERS
from manet.tasks import Task

COLUMNS = (
    "video",
    "person",
    "start_frame",
    "end_frame",
    "joints",
    "group",
    "fps",
    "step_start",
    "step_end",
)
GROUP = ("group", "subject", "participant")  # The first of these columns is the group.


@READERS.register_module()
class OwnTable:
    """A row for each clip, or for each person and range of frames in one.

    Args:
        train, val, test: A table in `annotations/`, or None for no rows in that split.
        by_split: The table holds several splits, and its column `split` says which each row is in.
        levels: Multi-label cells are levels, and any above 0 is positive.
        soft: Train on multi-label scores themselves. Metrics take those above 0.5 as positive.
        weighted: Weigh each training row by its cell under `weight`.
    """

    def __init__(
        self,
        train: str | None = "train.csv",
        val: str | None = "val.csv",
        test: str | None = "test.csv",
        by_split: bool = False,
        levels: bool = False,
        soft: bool = False,
        weighted: bool = False,
    ) -> None:
        if soft and levels:
            raise ManetError("OwnTable: `soft` takes scores from 0 to 1, and so no `levels`.")
        self.by_split, self.levels, self.soft, self.weighted = by_split, levels, soft, weighted
        self.tables = {"train": train, "val": val, "test": test}

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        if not (table := self.tables[split]):
            return Reading()
        path = root / "annotations" / table
        if not root.is_dir():
            raise ManetError(f"{root} does not exist. Put the data there, or pass --data-root.")
        rows = read_table(path, (COLUMNS[0], *["split"] * self.by_split))
        for row in rows if self.by_split else ():
            if plain(row.text("split")) not in SPLITS:
                raise row.error(f"split is '{row.text('split')}', not {' or '.join(SPLITS)}.")
        if not (rows := [r for r in rows if not self.by_split or plain(r.text("split")) == split]):
            return Reading()
        found = (
            tasks_in(rows[0], tasks) if split == "test" else labelled_tasks(path, rows[0], tasks)
        )
        samples, notes = self.samples(rows, root, tasks), []
        if split == "train":
            weights = "weight" if self.weighted else None
            samples = for_training(samples, rows, tasks, self.soft, weights)
        if samples[0].recording.joints is None:
            notes.append(f"{table}: there are no joints in {root}, so the whole frame is used.")
        used = {
            *COLUMNS,
            next((column for column in GROUP if column in rows[0]), ""),
            *["split"] * self.by_split,
            *["weight"] * self.weighted,
            *(plain(column) for task in found for column in task.columns),
        }
        if unused := [column for column in rows[0].cells if column and column not in used]:
            absent = [column for column in COLUMNS[:-2] if column not in rows[0]]
            for column in unused:
                # Ignoring a misspelt `start_frame` would train on the wrong frames.
                if hint := did_you_mean(column, absent, cutoff=0.85):
                    raise ManetError(f"{path} has a column '{column}'.{hint} If not, rename it.")
            notes.append(f"{table}: these columns are not used: {', '.join(unused)}.")
        return Reading(samples, notes)

    def samples(self, rows: list[Row], root: Path, tasks: Mapping[str, Task]) -> list[Sample]:
        found = tasks_in(rows[0], tasks)
        has_joints = (root / "joints").is_dir() or any(row.text("joints") for row in rows)
        samples, groups = [], spelt_alike(row.first_of(*GROUP) for row in rows)
        for row, key, group in zip(rows, keys_of(rows), groups, strict=True):
            if not Path(name := row.path("video")).name:
                raise row.error(f"'{name}' is not the name of a video.")
            joints = row.path("joints") if row.text("joints") else Path(name).with_suffix(".npy")
            recording = Recording(
                name,
                on_disk(root / "videos" / name),
                on_disk(root / "joints" / joints) if has_joints else None,
                row.fps(),
            )
            sample = Sample(
                recording,
                key.person,
                key.start_frame,
                key.end_frame,
                read_labels(row, found, self.levels),
                row.origin,
                group or name,
                step=key.step,
                joints_name=key.joints,
            )
            samples.append(sample)
        return samples


def keys_of(rows: list[Row]) -> list[Key]:
    """The joints file is part of a row's key only where rows differ in nothing else."""
    keys = [
        Key(
            normalize("NFC", row.path("video")),
            row.person(),
            row.optional_integer("start_frame") or 0,
            row.optional_integer("end_frame"),
            step=(row.number("step_start"), row.number("step_end"))
            if row.text("step_end")
            else None,
        )
        for row in rows
    ]
    files: dict[Key, set[str]] = {}
    for key, row in zip(keys, rows, strict=True):
        files.setdefault(key, set()).add(row.text("joints"))
    return [
        key._replace(joints=row.text("joints")) if len(files[key]) > 1 else key
        for key, row in zip(keys, rows, strict=True)
    ]
