"""`score`: metrics with intervals, for one set of scores or an ensemble."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from manet.coding.selection import Selection
from manet.errors import ManetError
from manet.evaluation.agreement import agreement, timeline_of
from manet.evaluation.join import join
from manet.evaluation.run_folders import LABELS, SCORES, find_scores
from manet.evaluation.summary import summary


def score(
    *scores: str | Path,
    labels: str | Path | None = None,
    out: str | Path | None = None,
    fps: float | None = None,
    tiers: Sequence[str] = (),
    recording: str | None = None,
    coder: str | None = None,
    include_taught: bool = False,
) -> dict[str, float]:
    """Print the metrics with their intervals, and return them by name.

    Args:
        scores: Tested runs or files of scores, which are ensembled by their mean probability. Or
            one folder that `predict` wrote.
        labels: A BoLD, BoME or own table, in place of the run's labels.csv. For the results of
            `predict`, a coder's complete coding.
        out: A new folder, for the files that a test would write.
        fps: The frame rate of a coding in frames.
        tiers, recording, coder: As for `teach`.
        include_taught: Also score the recordings and examples that the model was taught from.
    """
    if out is not None and any(Path(out, name).exists() for name in (SCORES, LABELS, "output.csv")):
        raise ManetError(f"{out} holds results already. Choose another --out, or remove them.")
    if len(scores) == 1 and (timeline := timeline_of(Path(scores[0]))):
        if labels is None:
            raise ManetError("Name the human coding to score these bouts against with --labels.")
        selection = Selection(tiers, recording, coder)
        paths, found = [timeline], agreement(timeline, Path(labels), fps, selection, include_taught)
    else:
        members = join(paths := find_scores(*scores), labels)
        mean = {n: np.mean([m.scores[n] for m in members], axis=0) for n in members[0].tasks}
        found = replace(members[0], scores=mean)
    if len(paths) > 1:
        print(f"An ensemble of {len(paths)}: {', '.join(map(str, paths))}")
    print(summary(found.results))
    if out is not None:
        print(found.write(Path(out), found.metrics, {"ensemble": list(map(str, paths))}))
    return found.metrics
