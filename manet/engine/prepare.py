"""Everything that happens to the data before the first step: checking, reporting, caching."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mmengine.config import Config

from manet.datasets.dataset import Dataset
from manet.engine.config import tasks_of
from manet.errors import ManetError, first_few
from manet.io.files import write_csv


def training_splits(cfg: Config) -> tuple[str, ...]:
    return ("train", "val") if cfg.get("val_dataloader") else ("train",)


def build_datasets(cfg: Config, splits: Sequence[str]) -> dict[str, Dataset]:
    tasks = tasks_of(cfg)
    return {split: Dataset.from_config(cfg.dataset, tasks, split) for split in splits}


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
    """What each split holds, what it lacks, and what it shares with training."""
    trained = datasets["train"].samples if "train" in datasets else []
    lines = []
    for split, dataset in datasets.items():
        notes, counts = [*dataset.notes], []
        if absent := len(dataset.left_out):
            notes.append(f"{absent:,} rows are left out: their clip or person is absent.")
        for name in dataset.tasks:
            groups = [sample.group for sample in dataset.samples if name in sample.labels]
            counts.append(f"{len(groups):,} with {name} labels")
            seen = {sample.group for sample in trained if name in sample.labels}
            if split != "train" and (shared := sum(group in seen for group in groups)):
                notes.append(f"{shared:,} {name} rows share their group with training rows.")
        total = len({sample.group for sample in dataset.samples})
        notes.append(f"{len(dataset):,} samples in {total:,} groups, {', '.join(counts)}.")
        lines += [f"{split}: {note}" for note in notes]
    return lines


def fill_caches(datasets: Mapping[str, Dataset]) -> list[str]:
    """Fill the caches, and say what was done."""
    return [
        f"{split}: {note}"
        for split, dataset in datasets.items()
        for note in dataset.input.fill_cache(dataset.contents)
    ]


def write_left_out(dataset: Dataset, work_dir: Path) -> Path:
    path = work_dir / f"left_out_{dataset.split}.csv"
    rows = [(sample.name, sample.person, sample.origin, why) for sample, why in dataset.left_out]
    write_csv(path, [("video", "person", "row", "cause"), *rows])
    return path
