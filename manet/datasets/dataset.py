"""A dataset is samples plus an input: what the tables list, as a model sees it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from manet.datasets.inputs.base import Config, Input
from manet.datasets.sample import SPLITS, Reading, Sample, union
from manet.errors import AbsentError, ManetError
from manet.registry import INPUTS, READERS, build
from manet.tasks import Task
from manet.video.probe import probe


class Draw(NamedTuple):
    """A sample, with what seeds its augmentation."""

    sample: int
    seed: int = 0
    epoch: int = 0
    repeat: int = 0  # how often it was drawn earlier in the epoch


class Dataset:
    """One split. Building it checks every file that its samples name.

    `listed` has all rows, and `samples` the usable ones. The others are in `left_out` if they may
    be absent, and else in `faults`.
    """

    def __init__(
        self, reading: Reading, model_input: Input, tasks: Mapping[str, Task], split: str
    ) -> None:
        self.input, self.tasks, self.split = model_input, tasks, split
        self.metainfo = {name: task.labels for name, task in tasks.items()}  # for mmengine
        self.listed, self.notes, self.step = reading.samples, reading.notes, reading.step
        self.usable: list[int] = []  # places in `listed`
        self.contents: list[Any] = []
        self.left_out: list[tuple[Sample, str]] = []
        faults = []
        for i, found in enumerate(model_input.locate(self.listed)):
            if not isinstance(found, ManetError):
                self.usable.append(i)
                self.contents.append(found)
            elif self.listed[i].optional and isinstance(found, AbsentError):
                self.left_out.append((self.listed[i], str(found)))
            else:
                faults.append(f"{self.listed[i].origin}: {found}")
        self.samples = [self.listed[i] for i in self.usable]
        self.faults = list(dict.fromkeys(faults))  # A recording's steps share their faults.
        self.notes += model_input.describe(self.contents)
        self.is_weighted = split == "train" and any(sample.weights for sample in self.samples)
        if split == "train":
            self.notes += model_input.prepare_training(self.samples, self.contents, tasks)

    @classmethod
    def from_config(cls, config: Config, tasks: Mapping[str, Task], split: str) -> "Dataset":
        """From a config's `dataset`: its `sources` give the samples, and the rest the input."""
        model_input = build(INPUTS, config)
        return cls(read_split(config, tasks, split), model_input, tasks, split)

    def frame_rate(self) -> float | None:
        """The median over a spread of the samples, if any has a rate or a video."""
        rates = []
        for sample in self.samples[:: max(1, len(self) // 15)]:
            rate, video = sample.recording.rate, sample.recording.video
            if rate:
                rates.append(rate)
            elif video and video.is_file():
                rates.append(float(probe(video).rate))
        return median(rates) if rates else None

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, key: int | Draw) -> dict[str, Any]:
        """Distinct `views`, one in training; their `weights`; `labels`, NaN where absent."""
        draw = key if isinstance(key, Draw) else Draw(key)
        # Seeded per sample, so that neither the number of workers nor resuming changes a run.
        rng = np.random.default_rng(draw) if self.split == "train" else None
        sample = self.samples[draw.sample]
        item = self.input.item(self.contents[draw.sample], rng) | {"index": draw.sample}
        known = {**sample.labels, **sample.targets} if rng else sample.labels
        item["labels"] = self._for_each_task(known, np.nan)
        if self.is_weighted:
            item["label_weights"] = self._for_each_task(sample.weights, 1)
        return item

    def _for_each_task(self, vectors: Mapping[str, np.ndarray], fill: float) -> dict[str, Any]:
        return {
            name: vectors[name] if name in vectors else np.full(len(task.labels), fill, np.float32)
            for name, task in self.tasks.items()
        }


def build_readers(config: Config) -> Iterator[tuple[str, Any]]:
    """Each of `dataset.sources`: its `name`, by default its type, and its reader."""
    for source in filter(None, config["sources"]):
        reader = build(READERS, {key: value for key, value in source.items() if key != "name"})
        yield source.get("name", type(reader).__name__), reader


def read_split(config: Config, tasks: Mapping[str, Task], split: str) -> Reading:
    """The samples that the tables of a config's `dataset.sources` list."""
    if split not in SPLITS:
        raise ManetError(f"The split must be one of {SPLITS}, not {split!r}.")
    if missing := {"root", "sources"} - config.keys():
        raise ManetError(f"The config sets no dataset.{min(missing)}.")
    root, readings = Path(config["root"]).expanduser(), []
    for name, reader in build_readers(config):
        readings.append(found := reader.read(root, split, tasks))
        found.samples = [replace(sample, sources=(name,)) for sample in found.samples]
    reading = union(readings)
    if split == "train":
        labelled = [sample for sample in reading.samples if sample.labels]
        if unlabelled := len(reading.samples) - len(labelled):
            reading.notes.append(f"{unlabelled:,} training rows have no label and are not used.")
        reading.samples = labelled
    return reading
