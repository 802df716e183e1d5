"""Samples as histograms of body language over time: the input of the paper's second stage."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from manet.coding.grid import HIDDEN, labels_at, read_bouts
from manet.datasets.dataset import SampleDataset
from manet.datasets.readers.by_subject import who_of
from manet.datasets.sample import Sample
from manet.errors import ManetError
from manet.io.tables import Row, read_table
from manet.pose.track import read_tracks
from manet.registry import DATASETS
from manet.tasks import BACKGROUND, Task


def histograms(one_hot: np.ndarray, length: int | None, stride: int) -> np.ndarray:
    """(K, C) steps -> (W, C) shares in each window of `length` steps, or in all of them."""
    length = min(length or len(one_hot), len(one_hot))
    windows = np.lib.stride_tricks.sliding_window_view(one_hot, length, axis=0)
    return windows[::stride].mean(axis=-1, dtype=np.float32)


@DATASETS.register_module()
class SequenceDataset(SampleDataset[np.ndarray]):
    """Views are (W, classes of all parts) float32, with rows of zeros after the recording's end.

    Args:
        sequences: A first stage's sequences.csv, or a coder's intervals. It is looked for under
            `root`, then as it is given.
        parts: The first stage's labels, by task.
        step: The seconds that one label covers.
        length, stride: The paper's L and S, in steps. A length of None is the whole recording.
    """

    def __init__(
        self,
        root: str | Path,
        *samples: Any,
        sequences: str,
        parts: Mapping[str, Sequence[str]],
        step: float = 0.2,
        length: int | None = 7,
        stride: int = 3,
        cache_dir: str | Path | None = None,
        **named: Any,
    ) -> None:
        if min(stride, 1 if length is None else length) < 1 or step <= 0:
            raise ManetError("dataset.length and stride must be at least 1, and step above 0.")
        under_root = Path(root, sequences).expanduser()
        self.table = under_root if under_root.exists() else Path(sequences).expanduser()
        # By name, since a saved config lists its keys in another order than it was written in.
        self.parts = {name: Task(name, "single_label", parts[name]) for name in sorted(parts)}
        self.step, self.length, self.stride = step, length, stride
        super().__init__(root, *samples, **named)
        self.longest = max(map(len, self.contents), default=0)

    def locate(self, samples: Sequence[Sample]) -> list[np.ndarray | ManetError]:
        if not samples:
            return []
        if not self.table.exists():
            raise ManetError(
                f"{self.table} does not exist. Write it with `manet test --split test` on a first "
                "stage, and name it in dataset.sequences."
            )
        rows: dict[str, list[Row]] = {}
        for row in (table := read_table(self.table, ("recording", "label"))):
            rows.setdefault(who_of(row)[0], []).append(row)
        # A bouts.csv has scores too, but no frames, and like a coder leaves background out.
        predicted = "score" in table[0] and "start_frame" in table[0]
        found: list[np.ndarray | ManetError] = []
        for sample in samples:
            try:
                found.append(self._histograms(sample, rows.get(sample.name, []), predicted))
            except ManetError as error:
                found.append(error)
        return found

    def _histograms(self, sample: Sample, rows: list[Row], predicted: bool) -> np.ndarray:
        """A coder's gaps are background. A model lists that too, so its gaps are absences."""
        if sample.rate is None:
            raise ManetError("a SequenceDataset needs the Recordings reader, or an fps column.")
        # A second stage's own bouts may be among them.
        rows = [r for r in rows if "score" not in r or r.text("part") in ("", *self.parts)]
        bouts = read_bouts(rows, self.parts, sample.rate)
        bouts = [b for b in bouts if sample.person is None or b.person in (None, sample.person)]
        if predicted and not bouts:
            raise ManetError(f"{self.table} has no rows for {sample.name}.")
        if len({bout.person for bout in bouts} - {None}) > 1:
            raise ManetError(f"{self.table} has several people in {sample.name}. Name the person.")
        end = sample.end
        if end is None and predicted:
            end = max(bout.end for bout in bouts)
        elif end is None:
            if not (sample.joints and sample.joints.is_file()):
                raise ManetError(f"without {sample.joints}, the row needs an end_frame.")
            end = int(sample.track(read_tracks(sample.joints)).frames[-1])
        step = max(round(self.step * sample.rate), 1)
        if not len(middles := np.arange(sample.start + (step - 1) // 2, end + 1, step)):
            raise ManetError("the range is shorter than one step.")
        classes = {
            name: labels_at(
                middles,
                [b for b in bouts if b.task == name],
                HIDDEN if predicted else task.index(BACKGROUND),
            )
            for name, task in self.parts.items()
        }
        return self.count(classes)

    def count(self, classes: Mapping[str, np.ndarray]) -> np.ndarray:
        """Each part's (K,) classes, negative where it is not visible -> (W, C) histograms."""
        hot = [classes[name][:, None] == np.arange(len(t.labels)) for name, t in self.parts.items()]
        return histograms(np.hstack(hot), self.length, self.stride)

    def views(
        self, content: np.ndarray, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return np.pad(content, ((0, max(self.longest - len(content), 0)), (0, 0)))[None], np.ones(1)
