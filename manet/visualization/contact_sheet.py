"""Pictures of a config's data: BoME's statistics, and what a model is given."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from textwrap import wrap

import numpy as np
import torch
from mmengine.config import Config

from manet.datasets.dataset import Dataset, build_readers
from manet.datasets.inputs.base import evenly_spaced
from manet.datasets.readers.bome import ELEMENTS, TOP_LEVEL, BoME
from manet.datasets.sample import Sample
from manet.io.files import write_csv
from manet.io.guard import replacing
from manet.registry import MODELS, build
from manet.tasks import Task
from manet.visualization.plots import (
    Strip,
    correlation_matrix,
    frame_strips,
    level_histogram,
)

MOODS = {"sadness": "sad", "happiness": "happy"}  # as BoME's `emotion` column spells them


def bome_figures(cfg: Config, folder: Path) -> list[Path]:
    """The paper's Figures 2 and 3, if the config reads BoME."""
    readers = [reader for _, reader in build_readers(cfg.dataset)]
    bome = next((r for r in readers if isinstance(r, BoME) and any(r.tables.values())), None)
    if bome is None:
        return []
    levels, moods = bome.levels(Path(cfg.dataset.root).expanduser())
    levels = levels.clip(max=TOP_LEVEL)
    names = [name.replace("_", " ") for name in ELEMENTS]
    counts = (levels.round()[..., None] == np.arange(TOP_LEVEL + 1)).sum(axis=0)
    level_histogram(histogram := folder / "lma_levels.png", names, counts)

    felt = np.array(moods)[:, None] == list(MOODS.values())
    with warnings.catch_warnings(action="ignore"):  # A constant column has no correlation.
        r = np.corrcoef(np.hstack([levels, felt]).T)
    correlation_matrix(matrix := folder / "lma_correlation.png", [*names, *MOODS], r, len(MOODS))
    rows = [(name, *row) for name, row in zip([*ELEMENTS, *MOODS], r.round(4), strict=True)]
    with replacing(table := matrix.with_suffix(".csv"), set_aside=True) as scratch:
        write_csv(scratch, [("", *ELEMENTS, *MOODS), *rows])
    return [histogram, matrix, table]


def contact_sheet(cfg: Config, dataset: Dataset, path: Path, rows: int = 8) -> Path:
    """What the model is given for a few samples, after augmentation if the split has any."""

    def preprocess(view: np.ndarray, name: str | None = None) -> np.ndarray:
        section = cfg.model.backbone.streams[name] if name else cfg.model
        preprocessor = build(MODELS, section.data_preprocessor)
        return preprocessor.convert(torch.from_numpy(view[None]))[0].numpy()

    strips = []
    for index in evenly_spaced(np.arange(len(dataset)), rows).tolist():
        sample = dataset.samples[index]
        for what, frames in dataset.input.strips(dataset[index], preprocess).items():
            strips.append(Strip(title_of(sample) + what, frames, true_lines(sample, dataset.tasks)))
    frame_strips(path, strips)
    return path


def true_lines(sample: Sample, tasks: Mapping[str, Task]) -> list[tuple[str, str]]:
    lines = []
    for name, vector in sample.labels.items():
        pairs = zip(tasks[name].labels, vector, strict=True)
        if tasks[name].kind == "regression":
            found = [f"{label} {value:.1f}" for label, value in pairs]
        else:
            found = [label for label, value in pairs if value == 1]
        lines += [(line, "black") for line in wrap(f"{name}: {', '.join(found) or 'none'}", 48)]
    return lines


def title_of(sample: Sample) -> str:
    return f"{sample.name}, person {sample.person}" if sample.person else sample.name
