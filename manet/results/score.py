"""`score`: metrics with intervals, for one set of scores or an ensemble."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from manet.errors import ManetError
from manet.evaluation.report import summary
from manet.results.join import join
from manet.results.runs import LABELS, SCORES, find_scores


def score(
    *scores: str | Path, labels: str | Path | None = None, out: str | Path | None = None
) -> dict[str, float]:
    """Print and return the metrics. Several files are ensembled by their mean probability."""
    paths = find_scores(*scores)
    if out is not None and any(Path(out, name).exists() for name in (SCORES, LABELS, "output.csv")):
        raise ManetError(f"{out} holds results already. Choose another --out, or remove them.")
    members = join(paths, labels)
    mean = {name: np.mean([m.scores[name] for m in members], axis=0) for name in members[0].tasks}
    ensemble = replace(members[0], scores=mean)
    if len(paths) > 1:
        print(f"An ensemble of {len(paths)}: {', '.join(map(str, paths))}")
    print(summary(ensemble.results))
    if out is not None:
        print(ensemble.write(Path(out), {"ensemble": list(map(str, paths))}))
    return ensemble.metrics
