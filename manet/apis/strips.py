"""`strips`: frames with their true and predicted labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manet.datasets.dataset import read_split
from manet.datasets.inputs.footage import Footage, locate
from manet.datasets.inputs.framing import BodyFraming
from manet.datasets.transforms.frames import SpreadFrames
from manet.engine.config import PathLike, load_config, tasks_of
from manet.errors import ManetError
from manet.evaluation.join import join
from manet.evaluation.predictions import Predictions
from manet.evaluation.run_folders import find_scores, run_names
from manet.visualization.contact_sheet import title_of, true_lines
from manet.visualization.plots import (
    RIGHT,
    WRONG,
    Strip,
    frame_strips,
)

MOST_PREDICTED = 6
MOST_STRIPS = 50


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
    """Draw five frames of some samples, with their labels and each run's, as in Figures 4 and 7.

    Args:
        config: Says where the videos are. `data_root` and `cfg_options` are those of `train`.
        runs: Tested runs, or files of scores.
        out: A .png, .pdf or .svg. Its path is returned.
        labels: A BoLD, BoME or own table, in place of the runs' labels.csv.
        rows, seed: How many samples of the `split` to draw, and which.
    """
    if not 1 <= rows <= MOST_STRIPS or seed < 0:
        raise ManetError(f"--rows must be from 1 to {MOST_STRIPS}, and --seed 0 or more.")
    cfg, paths = load_config(config, cfg_options, data_root), find_scores(*runs)
    joined = [join([path], labels)[0] for path in paths]
    by_key = [{sample.key: i for i, sample in enumerate(run.samples)} for run in joined]
    tasks = tasks_of(cfg)
    samples = read_split(cfg.dataset, tasks, split).samples
    if not (scored := [s for s in samples if all(s.key in keys for keys in by_key)]):
        raise ManetError(f"These runs share no sample with the {split} split of {cfg.filename}.")
    chosen = [scored[i] for i in np.random.default_rng(seed).permutation(len(scored))[:rows]]

    drawn = []
    located = locate(chosen, BodyFraming(keep_aspect=True), None)
    for sample, footage in zip(chosen, located, strict=True):
        if isinstance(footage, ManetError):
            raise ManetError(f"{sample.origin}: {footage}")
        lines = true_lines(sample, tasks)
        for name, run, keys in zip(run_names(paths), joined, by_key, strict=True):
            lines += [(name, "black"), *_predicted_lines(run, keys[sample.key])]
        drawn.append(Strip(title_of(sample), _frames(footage), lines))
    frame_strips(Path(out), drawn)
    print(f"Wrote {out}.")
    return Path(out)


def _frames(footage: Footage) -> list[np.ndarray]:
    with footage.open() as (length, read):
        positions = SpreadFrames(5).test(length)[0].tolist()
        images = dict(read(set(positions)))
    return [images[position] for position in positions]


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
