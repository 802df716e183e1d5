"""Samples as histograms of body language over time: the input of the paper's second stage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from manet.coding.formats import read_coding
from manet.coding.grid import HIDDEN, classes_at, middles, require_known_labels
from manet.coding.interval import Coding
from manet.coding.matching import by_recording
from manet.datasets.inputs.base import Input, Preprocess, Views, locate_each
from manet.datasets.sample import Sample
from manet.datasets.steps import STEP, Person, step_edges
from manet.errors import ManetError
from manet.io.rows import plain
from manet.recordings.recording import Recording
from manet.registry import INPUTS
from manet.tasks import BACKGROUND, Task


def histograms(one_hot: np.ndarray, length: int | None, stride: int) -> np.ndarray:
    """(K, C) steps -> (W, C) shares in each window of `length` steps, or in all of them."""
    length = min(length or len(one_hot), len(one_hot))
    windows = np.lib.stride_tricks.sliding_window_view(one_hot, length, axis=0)
    return windows[::stride].mean(axis=-1, dtype=np.float32)


@INPUTS.register_module("SequenceDataset")
@dataclass(kw_only=True)
class HistogramInput(Input[np.ndarray]):
    """Views are (W, classes of all parts) float32.

    Args:
        sequences: A first stage's sequences.csv, or any coding. It is looked for under the data
            root, then as it is given.
        parts: The first stage's labels, by task.
        step: The seconds that one label covers.
        length, stride: The paper's L and S, in steps. A length of None is the whole recording.
    """

    parts: Mapping[str, Sequence[str]]
    sequences: str = ""
    step: float = STEP
    length: int | None = 7
    stride: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.stride, 1 if self.length is None else self.length) < 1 or self.step <= 0:
            raise ManetError("dataset.length and stride must be at least 1, and step above 0.")
        under_root = Path(self.root, self.sequences).expanduser()
        self.path = under_root if under_root.exists() else Path(self.sequences).expanduser()

    @property
    def first_stage_tasks(self) -> dict[str, Task]:
        # By name, since a saved config may list its keys in another order.
        return {name: Task(name, "single_label", self.parts[name]) for name in sorted(self.parts)}

    @property
    def first_stage_results(self) -> Path:
        return self.path.parent

    def locate(self, samples: Sequence[Sample]) -> list[np.ndarray | ManetError]:
        table = [] if all(sample.coding is not None for sample in samples) else self._read()
        coded = by_recording(table, {sample.name for sample in samples}, None)
        # A sequences.csv has frames and scores, and lists background too: its gaps are absences.
        exhaustive = all(row.frames for row in table) and any(row.score for row in table)

        def content_of(sample: Sample, recording: Recording) -> np.ndarray:
            if sample.coding is not None:
                return self._histograms(sample, recording, sample.coding, exhaustive=True)
            coding = self._persons_rows(sample, coded.get(sample.name, []))
            if exhaustive and not coding:
                raise ManetError(f"{self.path} has no rows for {sample.name}.")
            return self._histograms(sample, recording, coding, exhaustive)

        return locate_each(samples, content_of)

    def _read(self) -> Coding:
        if not self.sequences or not self.path.exists():
            raise ManetError(
                f"{self.path} does not exist. Write it with `manet test --split test` on a first "
                "stage, and name it in dataset.sequences."
            )
        # A second stage's own bouts may be among the rows.
        coding = [
            i for i in read_coding(self.path) if i.score is None or i.part in ("", *self.parts)
        ]
        require_known_labels(coding, list(self.first_stage_tasks.values()))
        return coding

    def _persons_rows(self, sample: Sample, coding: Coding) -> Coding:
        if not sample.recording.rate:
            raise ManetError("a SequenceDataset needs the Recordings reader, or an fps column.")
        rows = [
            i for i in coding if not sample.person or plain(i.person) in ("", plain(sample.person))
        ]
        if len({row.person for row in rows} - {""}) > 1:
            raise ManetError(f"{self.path} has several people in {sample.name}. Name the person.")
        return [row.in_seconds(sample.recording.seconds) for row in rows]

    def _histograms(
        self, sample: Sample, recording: Recording, coding: Coding, exhaustive: bool
    ) -> np.ndarray:
        start, end = sample.seconds or (float(recording.seconds(sample.start)), None)
        if end is None and exhaustive:
            end = max(interval.end for interval in coding)
        elif end is None:
            if not (recording.joints and recording.joints.is_file()):
                raise ManetError(f"without {recording.joints}, the row needs an end_frame.")
            _, end = Person(recording, recording.find(sample.person)).presence()
        if not len(moments := middles(step_edges(start, end, self.step))):
            raise ManetError("the range is shorter than one step.")
        one_hot = []
        for task in self.first_stage_tasks.values():
            gaps = HIDDEN if exhaustive else task.index(BACKGROUND)
            classes = classes_at(moments, coding, task, gaps)
            one_hot.append(classes[:, None] == np.arange(len(task.labels)))
        return histograms(np.hstack(one_hot), self.length, self.stride)

    def views(self, content: np.ndarray, rng: np.random.Generator | None) -> Views:
        return content[None], np.ones(1)

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        """Classes down, and time across."""
        image = cv2.resize(1 - view.T, (1024, 128), interpolation=cv2.INTER_NEAREST)
        return np.hsplit(np.dstack([image] * 3), 8)
