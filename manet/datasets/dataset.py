"""What datasets of pixels and of joints share: samples, labels, and seeded draws."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from manet.datasets.sample import SPLITS, Sample, label_matrix, union
from manet.errors import AbsentError, ManetError
from manet.registry import READERS, build
from manet.tasks import Task
from manet.video.probe import probe

Config = Mapping[str, Any]
Content = TypeVar("Content")


class Draw(NamedTuple):
    """A sample, with what seeds its augmentation."""

    sample: int
    seed: int = 0
    epoch: int = 0


class SampleDataset(ABC, Generic[Content]):
    """One split of BoLD, BoME, their union or a user's own table.

    Building it reads the tables and checks every file that they name. Rows that cannot be used
    are in `faults`.
    """

    cache_dir: Path | None = None

    def __init__(
        self, root: str | Path, sources: Sequence[Config], tasks: Mapping[str, Task], split: str
    ) -> None:
        if split not in SPLITS:
            raise ManetError(f"The split must be one of {SPLITS}, not {split!r}.")
        self.tasks, self.split = tasks, split
        self.metainfo = {name: task.labels for name, task in tasks.items()}  # for mmengine
        rows, self.notes = read_split(Path(root).expanduser(), sources, tasks, split)
        self.samples: list[Sample] = []
        self.contents: list[Content] = []
        self.left_out: list[tuple[Sample, str]] = []
        self.faults: list[str] = []
        for sample, found in zip(rows, self.locate(rows), strict=True):
            if not isinstance(found, ManetError):
                self.samples.append(sample)
                self.contents.append(found)
            elif sample.optional and isinstance(found, AbsentError):
                self.left_out.append((sample, str(found)))
            else:
                self.faults.append(f"{sample.origin}: {found}")
        self.faults = list(dict.fromkeys(self.faults))  # A recording's steps share their faults.

    @abstractmethod
    def locate(self, samples: Sequence[Sample]) -> Sequence[Content | ManetError]:
        """For each sample, what `views` needs, or what is wrong."""

    @abstractmethod
    def views(
        self, content: Content, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(V, T, ...) distinct views and (V,) how often each counts. `rng` is None at test."""

    def fill_cache(self) -> int:
        """Write what `cache_dir` lacks, and return the number of files."""
        return 0

    def frame_rate(self) -> float | None:
        """The median over a spread of the samples, if any has a rate or a video."""
        some = self.samples[:: max(1, len(self) // 15)]
        rates = [s.rate or float(probe(s.video).rate) for s in some if s.rate or s.video.is_file()]
        return median(rates) if rates else None

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, key: int | Draw) -> dict[str, Any]:
        """Distinct `views`, one in training; their `weights`; `labels`, NaN where absent."""
        draw = key if isinstance(key, Draw) else Draw(key)
        # Seeded per sample, so that neither the number of workers nor resuming changes a run.
        rng = np.random.default_rng(draw) if self.split == "train" else None
        sample = [self.samples[draw.sample]]
        labels = {name: label_matrix(sample, task)[0] for name, task in self.tasks.items()}
        return self.item(self.contents[draw.sample], rng) | {"labels": labels, "index": draw.sample}

    def item(self, content: Content, rng: np.random.Generator | None) -> dict[str, Any]:
        views, counts = self.views(content, rng)
        return {"views": views, "weights": (counts / counts.sum()).astype(np.float32)}


def read_split(
    root: Path, sources: Sequence[Config], tasks: Mapping[str, Task], split: str
) -> tuple[list[Sample], list[str]]:
    """The samples that the tables list, and notes for the log. Opens no video."""
    readings = [build(READERS, source).read(root, split, tasks) for source in sources if source]
    samples = union(reading.samples for reading in readings)
    notes = [note for reading in readings for note in reading.notes]
    if split == "train":
        labelled = [sample for sample in samples if sample.labels]
        if unlabelled := len(samples) - len(labelled):
            notes.append(f"{unlabelled:,} training rows have no label and are not used.")
        samples = labelled
    return samples, notes
