"""Pictures of a config's data: BoME's statistics, and what a model is given."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import wrap

import cv2
import matplotlib
import numpy as np
from mmengine.config import Config

from manet.datasets.dataset import Draw, SampleDataset
from manet.datasets.inputs.flow import FlowDataset
from manet.datasets.inputs.histograms import SequenceDataset
from manet.datasets.inputs.motion import MotionDataset
from manet.datasets.readers.bome import ELEMENTS, BoME
from manet.datasets.sample import Sample
from manet.io.files import write_csv
from manet.pose.draw import draw_skeleton
from manet.pose.normalise import TORSO
from manet.registry import MODELS, READERS, build
from manet.tasks import Task
from manet.visualization.plots import (
    Strip,
    correlation_matrix,
    frame_strips,
    level_histogram,
)

TOP_LEVEL = 4
MOODS = {"sadness": "sad", "happiness": "happy"}  # as BoME's `emotion` column spells them


def bome_figures(cfg: Config, folder: Path) -> list[Path]:
    """The paper's Figures 2 and 3, if the config reads BoME."""
    readers = [build(READERS, source) for source in cfg.dataset.sources if source]
    bome = next((r for r in readers if isinstance(r, BoME) and any(r.tables.values())), None)
    if bome is None:
        return []
    levels, moods = bome.codings(Path(cfg.dataset.root).expanduser())
    levels = levels.clip(max=TOP_LEVEL)  # The official table has one 10.
    names = [name.replace("_", " ") for name in ELEMENTS]
    counts = (levels.round()[..., None] == np.arange(TOP_LEVEL + 1)).sum(axis=0)
    level_histogram(histogram := folder / "lma_levels.png", names, counts)

    felt = np.array(moods)[:, None] == list(MOODS.values())
    with warnings.catch_warnings(action="ignore"):  # A constant column has no correlation.
        r = np.corrcoef(np.hstack([levels, felt]).T)
    correlation_matrix(matrix := folder / "lma_correlation.png", [*names, *MOODS], r, len(MOODS))
    rows = [(name, *row) for name, row in zip([*ELEMENTS, *MOODS], r.round(4), strict=True)]
    write_csv(table := matrix.with_suffix(".csv"), [("", *ELEMENTS, *MOODS), *rows])
    return [histogram, matrix, table]


def contact_sheet(cfg: Config, dataset: SampleDataset, path: Path, rows: int = 8) -> Path:
    """What the model is given for a few samples, after augmentation if the split has any."""
    strips = []
    for index in _spread(len(dataset), rows):
        sample, view = dataset.samples[index], dataset[Draw(index)]["views"][0]
        frames = _as_images(cfg, dataset, view)
        strips.append(Strip(title_of(sample), frames, true_lines(sample, dataset.tasks)))
    frame_strips(path, strips)
    return path


def _as_images(cfg: Config, dataset: SampleDataset, view: np.ndarray) -> list[np.ndarray]:
    if isinstance(dataset, SequenceDataset):  # Classes down, and time across.
        image = cv2.resize(1 - view.T, (1024, 128), interpolation=cv2.INTER_NEAREST)
        return np.hsplit(np.dstack([image] * 3), 8)
    view = view[_spread(len(view), 8)]
    if isinstance(dataset, MotionDataset):
        joints = view * (36 / TORSO, 36 / TORSO, 1) + (80, 50, 0)
        return [draw_skeleton(np.full((160, 160, 3), 245, np.uint8), pose) for pose in joints]
    if isinstance(dataset, FlowDataset):  # Red is x, and green is y.
        return list(np.dstack([frame[..., :2], np.full_like(frame[..., 0], 128)]) for frame in view)
    return list(view if view.dtype == np.uint8 else _as_drawn(cfg, view))


def _as_drawn(cfg: Config, joints: np.ndarray) -> np.ndarray:
    """(T, 18, 3) joints -> (T, H, W, 3): the model's input channels, each in a colour."""
    import torch  # Only a model of joints needs it here.

    preprocessor = build(MODELS, cfg.model.data_preprocessor)
    maps = preprocessor({"inputs": torch.from_numpy(joints[None])})["inputs"][0].numpy()
    colours = matplotlib.colormaps["hsv"](np.linspace(0, 0.9, len(maps)))[:, :3]
    return np.sqrt(np.tensordot(maps, colours, (0, 0)).clip(0, 1))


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
    return sample.name + ("" if sample.person is None else f", person {sample.person}")


def _spread(count: int, most: int) -> Sequence[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
