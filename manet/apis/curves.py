"""`curves`: precision against recall for each class, as in the paper's Figures 5 and 8."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from manet.datasets.sample import label_matrix
from manet.errors import ManetError, did_you_mean
from manet.evaluation.join import join
from manet.evaluation.run_folders import find_scores, run_names
from manet.io.rows import plain
from manet.visualization.plots import Curve, precision_recall


def curves(
    *runs: str | Path,
    out: str | Path = "curves.png",
    labels: str | Path | None = None,
    classes: Sequence[str] = (),
) -> Path:
    """Draw each run's curve for every class that can be scored, and return the figure's path.

    Args:
        out: A .png, .pdf or .svg.
        labels: A BoLD, BoME or own table, in place of the runs' labels.csv.
        classes: Only these classes, or the classes of these tasks.
    """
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


def _curve(name: str, truth: np.ndarray, scores: np.ndarray) -> Curve:
    precision, recall, _ = precision_recall_curve(truth, scores)
    area = average_precision_score(truth, scores)
    return Curve(f"{name} (AP {100 * area:.1f})", recall, precision)
