"""Everything that happens to the data before the first step: checking, reporting, caching."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config

from manet.datasets.dataset import Dataset, build_readers, read_split
from manet.datasets.provenance import check_apart
from manet.datasets.sample import Sample
from manet.engine.config import tasks_of
from manet.engine.frozen_features import compute_features, freeze
from manet.engine.stream_config import frozen_streams
from manet.errors import ManetError, first_few
from manet.io.files import write_csv
from manet.io.guard import replacing
from manet.registry import INPUTS, build


def training_splits(cfg: Config) -> tuple[str, ...]:
    return ("train", "val") if cfg.get("val_dataloader") else ("train",)


def build_datasets(
    cfg: Config, splits: Sequence[str], model: Callable[[], Any] | None = None
) -> dict[str, Dataset]:
    """With a function that gives the `model`, frozen streams are their cached features."""
    tasks, datasets = tasks_of(cfg), {}
    for split in splits:
        model_input, reading = build(INPUTS, cfg.dataset), read_split(cfg.dataset, tasks, split)
        if model and (names := frozen_streams(cfg)):
            freeze(model_input, names, cfg, model(), split)
        datasets[split] = Dataset(reading, model_input, tasks, split)
    if scored := [dataset for split, dataset in datasets.items() if split != "train"]:
        trained = datasets["train"].samples if "train" in datasets else _training_rows(cfg)
        for data in scored:
            data.notes += check_apart(trained, data.samples, data.split, cfg.get("allow_overlap"))
    return datasets


def _training_rows(cfg: Config) -> list[Sample]:
    """What a test's rows might share with the training's, if those tables are at hand."""
    readers = [reader for _, reader in build_readers(cfg.dataset)]
    if all(getattr(reader, "splits_are_apart", False) for reader in readers):
        return []
    try:
        return read_split(cfg.dataset, tasks_of(cfg), "train").samples
    except ManetError:
        return []


def require_usable(cfg: Config, datasets: Mapping[str, Dataset], most: int | None = 5) -> None:
    """Stop at bad rows, naming the first `most`, and at splits or tasks with no rows at all."""
    if faults := [fault for dataset in datasets.values() for fault in dataset.faults]:
        message = first_few(faults, most or len(faults), "\n")
        if most and len(faults) > most:
            message += (
                f"\nRun `manet check {cfg.filename} --data-root {cfg.dataset.root} "
                f"--split {' '.join(datasets)}` to list every such row."
            )
        raise ManetError(message)
    for split, dataset in datasets.items():
        if not len(dataset):
            raise ManetError(f"{cfg.dataset.root} has no usable rows for the {split} split.")
        for name in dataset.tasks if split == "train" else ():
            if not any(name in sample.labels for sample in dataset.samples):
                raise ManetError(
                    f"No usable training row has {name} labels. Add them, or switch the task off "
                    f"with model.heads.{name}=None."
                )


def describe(datasets: Mapping[str, Dataset]) -> list[str]:
    """What each split holds, and what it lacks."""
    lines = []
    for split, dataset in datasets.items():
        notes, counts = [*dataset.notes], []
        if absent := len(dataset.left_out):
            notes.append(f"{absent:,} rows are left out: their clip or person is absent.")
        for name in dataset.tasks:
            labelled = sum(name in sample.labels for sample in dataset.samples)
            counts.append(f"{labelled:,} with {name} labels")
        total = len({sample.group for sample in dataset.samples})
        notes.append(f"{len(dataset):,} samples in {total:,} groups, {', '.join(counts)}.")
        lines += [f"{split}: {note}" for note in notes]
    return lines


def fill_caches(datasets: Mapping[str, Dataset], model: Any) -> list[str]:
    """Fill the caches, and say what was done."""
    return [
        f"{split}: {note}"
        for split, dataset in datasets.items()
        for note in compute_features(dataset, model) + dataset.input.fill_cache(dataset.contents)
    ]


def write_left_out(dataset: Dataset, work_dir: Path) -> Path:
    path = work_dir / f"left_out_{dataset.split}.csv"
    rows = [(sample.name, sample.person, sample.origin, why) for sample, why in dataset.left_out]
    with replacing(path, set_aside=True) as scratch:
        write_csv(scratch, [("video", "person", "row", "cause"), *rows])
    return path
