"""The Body Language Dataset (Luo et al., 2020), as distributed."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from manet.datasets.readers.labels import for_training, read_labels, tasks_in
from manet.datasets.sample import Reading, Sample
from manet.errors import ManetError
from manet.io.rows import Row
from manet.io.tables import read_headerless
from manet.recordings.recording import Recording
from manet.registry import READERS
from manet.tasks import Task

CATEGORIES = (
    "Peace", "Affection", "Esteem", "Anticipation", "Engagement", "Confidence", "Happiness",
    "Pleasure", "Excitement", "Surprise", "Sympathy", "Doubt/Confusion", "Disconnection",
    "Fatigue", "Embarrassment", "Yearning", "Disapproval", "Aversion", "Annoyance", "Anger",
    "Sensitivity", "Sadness", "Disquietment", "Fear", "Pain", "Suffering",
)  # fmt: skip
KEYS = ("clip", "person", "start_frame", "end_frame")
VAD = ("valence", "arousal", "dominance")
EXTRAS = (*VAD, "gender", "age", "ethnicity", "annotation_confidence")
TABLES = {"train": "train.csv", "val": "val.csv", "test": "test_meta.csv"}
HOW_TO_GET = """\
BoLD is not in {root}: there is no annotations/{table}.
  1. Register at https://cydar.ist.psu.edu/emotionchallenge/ and download BOLD_public.
  2. Unpack it so that {root} holds annotations/, videos/ and joints/, or pass --data-root.
  3. Put BoME's tables from https://github.com/ChenyanWu/BoME into annotations/.
`make demo` (or `manet demo`) runs without it, on generated data."""


@READERS.register_module()
class BoLD:
    """Emotion categories for a person in a range of frames. The test split has no labels.

    Args:
        soft: Train on the scores themselves. Metrics still take those above 0.5 as positive.
        weighted: Weigh each training row by its annotators' confidence.
    """

    def __init__(self, soft: bool = False, weighted: bool = False) -> None:
        self.soft, self.weighted = soft, weighted

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        samples = self.samples(rows := bold_rows(root, split), root, tasks)
        if split == "train":
            weights = EXTRAS[-1] if self.weighted else None
            samples = for_training(samples, rows, tasks, self.soft, weights)
        return Reading(samples)

    def samples(self, rows: list[Row], root: Path, tasks: Mapping[str, Task]) -> list[Sample]:
        found = tasks_in(rows[0], tasks)
        return [self._sample(root, row, found) for row in rows]

    def _sample(self, root: Path, row: Row, tasks: list[Task]) -> Sample:
        return film_sample(
            root,
            row,
            row.path("clip"),
            read_labels(row, tasks),
            person=str(row.integer("person")),
            start=row.integer("start_frame"),
            end=row.integer("end_frame"),
        )


def bold_rows(root: Path, split: str) -> list[Row]:
    path = root / "annotations" / TABLES[split]
    if not path.exists():
        raise ManetError(HOW_TO_GET.format(root=root, table=path.name))
    return bold_table(path)


def bold_table(path: Path) -> list[Row]:
    # Past its keys, the test table holds placeholders.
    if path.name.casefold().startswith("test_meta"):
        return read_headerless(path, KEYS, ignore_rest=True)
    return read_headerless(path, KEYS + CATEGORIES + EXTRAS)


def film_of(clip: str) -> str:
    """'003/<film>.mp4/0114.mp4' -> '<film>'."""
    return PurePosixPath(clip).parent.stem


def film_sample(
    root: Path, row: Row, clip: str, labels: Mapping[str, np.ndarray], **fields: Any
) -> Sample:
    """A sample in BoLD's folders, which BoME shares."""
    if not film_of(clip):
        raise row.error(f"'{clip}' is not a clip path like 003/<film>.mp4/0114.mp4.")
    joints = (root / "joints" / clip).with_suffix(".npy")
    recording = Recording(clip, root / "videos" / clip, joints, from_film_start=True)
    return Sample(recording, labels=labels, origin=row.origin, group=film_of(clip), **fields)
