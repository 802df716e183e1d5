"""`check`: what the data holds, what it looks like, and what is wrong with it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.config import Config

from manet.datasets.dataset import Dataset
from manet.engine.config import PathLike, load_config
from manet.engine.prepare import build_datasets, describe, require_usable, training_splits
from manet.visualization.contact_sheet import bome_figures, contact_sheet


def check(
    config: PathLike,
    *,
    data_root: PathLike | None = None,
    work_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    splits: Sequence[str] = (),
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[str, Dataset]:
    """Print what the data holds, draw what the model is given, and return the datasets by split.

    The arguments are those of `train`. The figures go to the work dir's check/. A ManetError lists
    every bad row.
    """
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    datasets = build_datasets(cfg, splits or training_splits(cfg))
    for dataset in datasets.values():
        for sample, cause in dataset.left_out:
            print(f"left out: {sample.origin}: {cause}")
    print(*describe(datasets), sep="\n")
    try:
        _draw(cfg, datasets, Path(work_dir or cfg.work_dir, "check"))
    finally:  # Bad rows matter more than a picture that they spoilt.
        require_usable(cfg, datasets, most=None)
    return datasets


def _draw(cfg: Config, datasets: Mapping[str, Dataset], folder: Path) -> None:
    written = bome_figures(cfg, folder) if datasets.keys() >= set(training_splits(cfg)) else []
    for split, dataset in datasets.items():
        if len(dataset):
            written.append(contact_sheet(cfg, dataset, folder / f"{split}_inputs.png"))
    if written:
        print(f"Wrote {', '.join(path.name for path in written)} to {folder}.")
