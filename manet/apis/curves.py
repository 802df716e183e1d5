"""`curves`: precision against recall for each class, as in the paper's Figures 5 and 8."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from manet.datasets.sample import label_matrix
from manet.errors import ManetError, did_you_mean
from manet.evaluation.join import join
from manet.evaluation.run_folders import SCORES, find_scores
from manet.io.tables import plain
from manet.visualization.plots import Curve, precision_recall


def curves(
    *runs: str | Path,
    out: str | Path = "curves.png",
    labels: str | Path | None = None,
    classes: Sequence[str] = (),
) -> Path:
    """Draw every class that can be scored, or those named; a task's name stands for all of its."""
    paths = find_scores(*runs)
    joined = join(paths, labels)
    tasks = [task for task in joined[0].tasks.values() if task.kind != "regression"]
    known = [name for task in tasks for name in (task.name, *task.labels)]
    for name in classes:
        if plain(name) not in map(plain, known):
            raise ManetError(
                f"'{name}' is not a class that every run scores.{did_you_mean(name, known)}"
            )
    wanted, panels = set(map(plain, classes or known)), {}
    for task in tasks:
        for i, truth in enumerate(label_matrix(joined[0].samples, task).T):
            rows, label = ~np.isnan(truth), task.labels[i]
            if wanted & {plain(task.name), plain(label)} and len(np.unique(truth[rows])) == 2:
                drawn = [
                    _curve(name, truth[rows], run.scores[task.name][rows, i])
                    for name, run in zip(run_names(paths), joined, strict=True)
                ]
                panels[f"{task.name}/{label}"] = float(truth[rows].mean()), drawn
    if not panels:
        raise ManetError("None of these classes has both positive and negative rows to draw.")
    precision_recall(Path(out), panels)
    print(f"Wrote {out}.")
    return Path(out)


def run_names(paths: Sequence[Path]) -> list[str]:
    """What tells each file of scores from the others."""
    runs = [(p.parent if p.name == SCORES else p.with_suffix("")).absolute() for p in paths]
    shared = os.path.commonpath([run.parent for run in runs])
    return [run.relative_to(shared).as_posix() for run in runs]


def _curve(name: str, truth: np.ndarray, scores: np.ndarray) -> Curve:
    precision, recall, _ = precision_recall_curve(truth, scores)
    area = average_precision_score(truth, scores)
    return Curve(f"{name} (AP {100 * area:.1f})", recall, precision)
