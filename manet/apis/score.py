"""`score`: metrics with intervals, for one set of scores or an ensemble."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from manet.coding.formats import read_coding
from manet.coding.selection import Selection
from manet.errors import ManetError
from manet.evaluation.agreement import agreement, timeline_of
from manet.evaluation.join import join
from manet.evaluation.reliability import Pair, Reliability
from manet.evaluation.run_folders import LABELS, SCORES, find_scores
from manet.evaluation.summary import summary
from manet.evaluation.two_coders import coded_pairs, is_coding
from manet.io.files import table_rows, write_csv
from manet.io.guard import replacing

AGREEMENT_TABLES = ("agreement.csv", "confusion.csv")


def score(
    *scores: str | Path,
    labels: str | Path | None = None,
    weights: Sequence[float] = (),
    out: str | Path | None = None,
    fps: float | None = None,
    tiers: Sequence[str] = (),
    recording: str | None = None,
    coder: str | None = None,
    against: str | None = None,
    tolerance: float = 0.5,
    include_taught: bool = False,
) -> dict[str, float]:
    """Print the metrics with their intervals, and return them by name.

    Args:
        scores: Tested runs or files of scores, which are ensembled by their mean probability. Or
            one folder that `predict` wrote, or one coder's coding.
        labels: A BoLD, BoME or own table, in place of the run's labels.csv. For the results of
            `predict` or a coding, a coder's complete coding.
        weights: Each run's share in the ensemble, which its seeds divide. By default every file
            of scores has the same.
        out: A new folder, for the files that a test would write.
        fps: The frame rate of a coding in frames.
        tiers, recording, coder: As for `teach`.
        against: The second coder, where a file holds several.
        tolerance: The seconds by which two bouts may lie apart and still be the same event.
        include_taught: Also score the recordings and examples that the model was taught from.
    """
    names = (SCORES, LABELS, "output.csv", *AGREEMENT_TABLES)
    if out is not None and any(Path(out, name).exists() for name in names):
        raise ManetError(f"{out} holds results already. Choose another --out, or remove them.")
    if weights and not (len(weights) == len(scores) and min(weights) >= 0 < sum(weights) < np.inf):
        raise ManetError("--weights takes a number for each run: none negative, and not all 0.")
    selection, found = Selection(tiers, recording, coder), None
    pairs: list[Pair] = []
    if len(scores) == 1 and (timeline := timeline_of(Path(scores[0]))):
        if labels is None:
            raise ManetError("Name the human coding to score these bouts against with --labels.")
        paths = [timeline]
        found, pairs = agreement(timeline, Path(labels), fps, selection, include_taught)
    elif len(scores) == 1 and (labels or against) and is_coding(path := Path(scores[0])):
        paths, given = [path], read_coding(path, selection)
        pairs = coded_pairs(given, Path(labels or path), replace(selection, coder=against), fps)
    else:
        members = join(paths := find_scores(*scores), labels)
        shares = _shares(scores, weights)
        mean = {n: np.average([m.scores[n] for m in members], 0, shares) for n in members[0].tasks}
        found = replace(members[0], scores=mean)
    if len(paths) > 1:
        print(f"An ensemble of {len(paths)}: {', '.join(map(str, paths))}")
    metrics = found.metrics if found else {}
    if found:
        print(summary(found.results))
    if pairs:
        reliability = Reliability(pairs, tolerance)
        if not reliability.labels:
            raise ManetError("Neither side has a class apart from background.")
        print(reliability.summary(scores[0], against or labels))
        metrics |= reliability.metrics
        if out is not None:
            _write_agreement(Path(out), reliability)
    if found and out is not None:
        origin = {"ensemble": list(map(str, paths))} | ({"weights": weights} if weights else {})
        print(found.write(Path(out), metrics, origin))
    return metrics


def _shares(runs: Sequence[str | Path], weights: Sequence[float]) -> np.ndarray | None:
    seeds = [len(find_scores(run)) for run in runs]
    return np.repeat(np.divide(weights, seeds), seeds) if weights else None


def _write_agreement(folder: Path, reliability: Reliability) -> None:
    tables = reliability.by_behaviour, reliability.confusion
    for name, table in zip(AGREEMENT_TABLES, tables, strict=True):
        with replacing(folder / name) as scratch:
            write_csv(scratch, table_rows(table.round(4).reset_index(allow_duplicates=True)))
    print(f"Wrote {' and '.join(AGREEMENT_TABLES)} to {folder}.")
