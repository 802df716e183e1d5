"""Pictures of a config's data: BoME's statistics, augmented samples, and predictions on frames."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

import matplotlib
import numpy as np
from mmengine.config import Config

from manet.datasets.bome import ELEMENTS, BoME
from manet.datasets.dataset import Draw, SampleDataset, read_split
from manet.datasets.footage import Footage, locate
from manet.datasets.frames import SpreadFrames
from manet.datasets.sample import Sample
from manet.engine.config import PathLike, load_config, tasks_of
from manet.errors import ManetError
from manet.evaluation.plots import (
    RIGHT,
    WRONG,
    Strip,
    correlation_matrix,
    frame_strips,
    level_histogram,
)
from manet.files import write_csv
from manet.registry import MODELS, READERS, build
from manet.results.curves import run_names
from manet.results.join import join
from manet.results.predictions import Predictions
from manet.results.runs import find_scores
from manet.tasks import Task
from manet.video.tube import TubeSettings

TOP_LEVEL = 4
MOODS = {"sadness": "sad", "happiness": "happy"}  # as BoME's `emotion` column spells them
MOST_PREDICTED = 6
MOST_STRIPS = 50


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
        view = view[_spread(len(view), 8)]
        frames = view if view.dtype == np.uint8 else _as_drawn(cfg, view)
        strips.append(Strip(_title(sample), frames, _true_lines(sample, dataset.tasks)))
    frame_strips(path, strips)
    return path


def strips(
    config: PathLike,
    *runs: PathLike,
    out: PathLike = "strips.png",
    labels: PathLike | None = None,
    split: str = "val",
    rows: int = 6,
    seed: int = 0,
    data_root: PathLike | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Path:
    """Five frames of random samples, with their labels and each run's, as in Figures 4 and 7."""
    if not 1 <= rows <= MOST_STRIPS or seed < 0:
        raise ManetError(f"--rows must be from 1 to {MOST_STRIPS}, and --seed 0 or more.")
    cfg, paths = load_config(config, cfg_options, data_root), find_scores(*runs)
    joined = [join([path], labels)[0] for path in paths]
    by_key = [{sample.key: i for i, sample in enumerate(run.samples)} for run in joined]
    tasks = tasks_of(cfg)
    samples, _ = read_split(Path(cfg.dataset.root).expanduser(), cfg.dataset.sources, tasks, split)
    if not (scored := [s for s in samples if all(s.key in keys for keys in by_key)]):
        raise ManetError(f"These runs share no sample with the {split} split of {cfg.filename}.")
    chosen = [scored[i] for i in np.random.default_rng(seed).permutation(len(scored))[:rows]]

    drawn = []
    located = locate(chosen, TubeSettings(keep_aspect=True), None)
    for sample, footage in zip(chosen, located, strict=True):
        if isinstance(footage, ManetError):
            raise ManetError(f"{sample.origin}: {footage}")
        lines = _true_lines(sample, tasks)
        for name, run, keys in zip(run_names(paths), joined, by_key, strict=True):
            lines += [(name, "black"), *_predicted_lines(run, keys[sample.key])]
        drawn.append(Strip(_title(sample), _frames(footage), lines))
    frame_strips(Path(out), drawn)
    print(f"Wrote {out}.")
    return Path(out)


def _frames(footage: Footage) -> list[np.ndarray]:
    with footage.open() as (length, read):
        positions = SpreadFrames(5).test(length)[0].tolist()
        images = dict(read(set(positions)))
    return [images[position] for position in positions]


def _as_drawn(cfg: Config, joints: np.ndarray) -> np.ndarray:
    """(T, 18, 3) joints -> (T, H, W, 3): the model's input channels, each in a colour."""
    import torch  # Only a model of joints needs it here.

    preprocessor = build(MODELS, cfg.model.data_preprocessor)
    maps = preprocessor({"inputs": torch.from_numpy(joints[None])})["inputs"][0].numpy()
    colours = matplotlib.colormaps["hsv"](np.linspace(0, 0.9, len(maps)))[:, :3]
    return np.sqrt(np.tensordot(maps, colours, (0, 0)).clip(0, 1))


def _true_lines(sample: Sample, tasks: Mapping[str, Task]) -> list[tuple[str, str]]:
    lines = []
    for name, vector in sample.labels.items():
        pairs = zip(tasks[name].labels, vector, strict=True)
        if tasks[name].kind == "regression":
            found = [f"{label} {value:.1f}" for label, value in pairs]
        else:
            found = [label for label, value in pairs if value == 1]
        lines += [(line, "black") for line in wrap(f"{name}: {', '.join(found) or 'none'}", 48)]
    return lines


def _predicted_lines(run: Predictions, row: int) -> list[tuple[str, str]]:
    """Each task's strongest class, and its others above one half."""
    lines = []
    for name, task in run.tasks.items():
        scores, truth = run.scores[name][row], run.samples[row].labels.get(name)
        if task.kind == "regression":
            lines.append((f"  {name}: {', '.join(f'{value:.1f}' for value in scores)}", "grey"))
            continue
        for i in np.argsort(-scores)[: np.clip((scores > 0.5).sum(), 1, MOST_PREDICTED)]:
            known = np.nan if truth is None else truth[i]
            mark, colour = {1.0: ("✓", RIGHT), 0.0: ("✗", WRONG)}.get(known, ("?", "grey"))
            lines.append((f"  {mark} {task.labels[i]} {scores[i]:.2f}", colour))
    return lines


def _title(sample: Sample) -> str:
    return sample.name + ("" if sample.person is None else f", person {sample.person}")


def _spread(count: int, most: int) -> Sequence[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
