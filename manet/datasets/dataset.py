"""One dataset class for BoLD, BoME, their union and a user's own table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import Dataset

from manet.datasets.footage import Footage, fill_cache, locate
from manet.datasets.sample import SPLITS, Sample, union
from manet.errors import AbsentError, ManetError
from manet.registry import DATASETS, READERS, TRANSFORMS, build
from manet.tasks import Task
from manet.video.cache import default_cache_dir
from manet.video.codec import probe
from manet.video.tube import TubeSettings

Config = Mapping[str, Any]


class Draw(NamedTuple):
    """A sample, with what seeds its augmentation."""

    sample: int
    seed: int = 0
    epoch: int = 0


@DATASETS.register_module()
class ClipDataset(Dataset):
    """Clips of one split. Building it reads the tables and checks every file that they name.

    Rows that cannot be used are in `faults`; call `fill_cache` before reading items.
    """

    def __init__(
        self,
        root: str | Path,
        sources: Sequence[Config],
        tasks: Mapping[str, Task],
        split: str,
        frames: Config | None = None,
        crop: Config | None = None,
        tube: Config | None = None,
        cache: bool = True,
        cache_dir: str | Path | None = None,
    ) -> None:
        if split not in SPLITS:
            raise ManetError(f"The split must be one of {SPLITS}, not {split!r}.")
        self.tasks, self.split = tasks, split
        self.metainfo = {name: task.labels for name, task in tasks.items()}  # for mmengine
        self.frames = build(TRANSFORMS, {"type": "StridedFrames", **(frames or {})})
        self.crop = build(TRANSFORMS, {"type": "CropAndFlip", **(crop or {})})
        settings = build(TRANSFORMS, {"type": TubeSettings, **(tube or {})})
        self.cache_dir = Path(cache_dir or default_cache_dir()).expanduser() if cache else None

        rows, self.notes = read_split(Path(root).expanduser(), sources, tasks, split)
        self.samples: list[Sample] = []
        self.footage: list[Footage] = []
        self.left_out: list[tuple[Sample, str]] = []
        self.faults: list[str] = []
        for sample, found in zip(rows, locate(rows, settings, self.cache_dir), strict=True):
            if isinstance(found, Footage):
                self.samples.append(sample)
                self.footage.append(found)
            elif sample.optional and isinstance(found, AbsentError):
                self.left_out.append((sample, str(found)))
            else:
                self.faults.append(f"{sample.origin}: {found}")

    def fill_cache(self) -> int:
        return fill_cache(self.footage)

    def frame_rate(self) -> float:
        """The median over a spread of the videos."""
        some = self.samples[:: max(1, len(self) // 15)]
        return float(median(probe(sample.video).rate for sample in some))

    def labels(self, index: int) -> dict[str, np.ndarray]:
        """A (classes,) vector for every task, NaN where the sample has no label."""
        own = self.samples[index].labels
        return {
            name: own[name] if name in own else np.full(len(task.labels), np.nan, np.float32)
            for name, task in self.tasks.items()
        }

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, key: int | Draw) -> dict[str, Any]:
        """Distinct (V, T, H, W, 3) uint8 `views`, one in training; their `weights`; `labels`."""
        draw = key if isinstance(key, Draw) else Draw(key)
        # Seeded per sample, so that neither the number of workers nor resuming changes a run.
        rng = np.random.default_rng(draw)
        training = self.split == "train"
        footage = self.footage[draw.sample]
        render = self.crop.train(footage.size, rng) if training else self.crop.test
        with footage.open() as (length, read):
            windows = self.frames.train(length, rng) if training else self.frames.test(length)
            windows, counts = np.unique(windows, axis=0, return_counts=True)
            views = np.empty((*windows.shape, self.crop.size, self.crop.size, 3), np.uint8)
            for position, image in read(set(windows.ravel().tolist())):
                views[windows == position] = render(image)
        return {
            "views": views,
            "weights": (counts / counts.sum()).astype(np.float32),
            "labels": self.labels(draw.sample),
            "index": draw.sample,
        }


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
