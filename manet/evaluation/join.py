"""Lining several score files up with one table of labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from manet.datasets.sample import Key, Sample
from manet.errors import ManetError, first_few
from manet.evaluation.label_table import LabelTable
from manet.evaluation.predictions import Predictions
from manet.evaluation.run_folders import LABELS
from manet.evaluation.score_file import ScoreFile, read_scores
from manet.io.rows import plain
from manet.tasks import Task

LARGEST_LOGIT = 30  # Beyond this, the sigmoid would tie scores that differ.


def join(paths: Sequence[Path], labels: str | Path | None) -> list[Predictions]:
    """Each file's scores for the same samples, in the table's order, and the tasks all share.

    Without `labels`, they are the labels.csv beside the scores.
    """
    files = [read_scores(path) for path in paths]
    table, *others = map(LabelTable, [Path(labels)] if labels else _labels_beside(paths))
    files = [file if file.tasks else _named(file, table) for file in files]
    tasks = [table.fit(task) for task in _shared_tasks(files)]
    samples = table.samples(tasks)
    # A table without any labels, as of a test split, still gives an ensemble its rows.
    if labelled := {name for sample in samples for name in sample.labels}:
        tasks = [task for task in tasks if task.name in labelled]
    wanted = [i for i, sample in enumerate(samples) if sample.labels or not labelled]
    total = len(wanted)
    for other in others:
        # Runs can have left out different rows, such as those with joints but no video.
        theirs = {sample.key: _label_bytes(sample) for sample in other.samples(tasks)}
        wanted = [i for i in wanted if samples[i].key in theirs]
        if not wanted or any(theirs[samples[i].key] != _label_bytes(samples[i]) for i in wanted):
            raise ManetError(f"{other.path} and {table.path} differ. Choose one with --labels.")
    if not labelled and table.has_labels:
        raise ManetError(
            f"{table.path} has no columns for {' or '.join(task.name for task in tasks)}. Leave "
            f"--labels out to use the run's own {LABELS}."
        )
    matches = [_match(file, samples, wanted) for file in files]
    shared = set(wanted).intersection(*({i for i, _ in match} for match in matches))
    matches = [[(i, row) for i, row in match if i in shared] for match in matches]
    if not shared or any([i for i, _ in m] != [i for i, _ in matches[0]] for m in matches):
        raise ManetError(f"{first_few(paths)} do not score the same rows of {table.path}.")
    if left_out := total - len(shared):
        print(f"{left_out:,} of {total:,} rows of {table.path} lack scores, and are left out.\n")
    return [
        Predictions(
            [_scored_as(samples[i], file, row) for i, row in match],
            {task.name: task for task in tasks},
            {task.name: _scores(file, task, [row for _, row in match]) for task in tasks},
        )
        for file, match in zip(files, matches, strict=True)
    ]


def _labels_beside(paths: Sequence[Path]) -> list[Path]:
    if not (found := [beside for path in paths if (beside := path.with_name(LABELS)).is_file()]):
        raise ManetError(f"There is no {LABELS} beside {paths[0]}. Name a table with --labels.")
    return list(dict.fromkeys(found))


def _label_bytes(sample: Sample) -> dict[str, bytes]:
    return {name: vector.tobytes() for name, vector in sample.labels.items()}


def _named(file: ScoreFile, table: LabelTable) -> ScoreFile:
    """A bare matrix, with the tasks that its size implies."""
    by_width = {sum(len(task.labels) for task in tasks): tasks for tasks in table.layouts}
    rows, width = file.values.shape
    if rows != len(table.rows) or width not in by_width:
        sizes = " or ".join(f"{len(table.rows):,} × {n}" for n in by_width)
        raise ManetError(
            f"{file.path} is a bare {rows:,} × {width} matrix, and {table.path} takes "
            f"{sizes or 'none'}. Give it a header and key columns, as in a run's scores.csv."
        )
    tasks, values = by_width[width], file.values
    if tasks[0].kind == "regression":
        if np.abs(values[:, :3] - 0.55).max() > 0.75 or np.median(values[:, -3:]) > 1:
            raise ManetError(
                f"{file.path} has 29 columns, but not the challenge's: a tenth of valence, arousal "
                "and dominance, then the 26 categories."
            )
        values = np.hstack([10 * values[:, :3], values[:, 3:]])
    return replace(file, tasks=tasks, values=values)


def _shared_tasks(files: Sequence[ScoreFile]) -> list[Task]:
    by_name = [{plain(task.name): task for task in file.tasks} for file in files]
    shared = [name for name in by_name[0] if all(name in other for other in by_name)]
    if not shared:
        held = [f"{file.path} has {', '.join(task.name for task in file.tasks)}" for file in files]
        raise ManetError(f"These scores have no task in common: {first_few(held, 5, '; ')}.")
    for file, held_tasks in zip(files, by_name, strict=True):
        for name in shared:
            if set(map(plain, held_tasks[name].labels)) != set(map(plain, by_name[0][name].labels)):
                raise ManetError(f"{file.path} and {files[0].path} have other {name} labels.")
    return [by_name[0][name] for name in shared]


def _match(file: ScoreFile, samples: list[Sample], wanted: list[int]) -> list[tuple[int, int]]:
    """Pairs of a sample and its row of scores."""
    if file.keys is None:
        return [(i, i) for i in wanted]
    first: dict[Key, int] = {}
    ranges: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(file.keys):
        if first.setdefault(key, row) == row:
            ranges.setdefault(key[:2], []).append(row)
        elif not np.allclose(file.values[row], file.values[first[key]], atol=0.01):
            raise ManetError(f"{file.path} scores {key[0]} twice, differently.")
    pairs, missing = [], []
    for i in wanted:
        sample = samples[i]
        if sample.key in first:
            pairs.append((i, first[sample.key]))
        elif sample.optional:
            # As in training, a BoME row takes BoLD's ranges, and its clip may be absent.
            pairs += [(i, row) for row in ranges.get(sample.key[:2], [])]
        else:
            missing.append(sample)
    if missing or not pairs:
        example = missing[0] if missing else samples[wanted[0]]
        raise ManetError(
            f"{file.path} has no scores for {len(missing or wanted):,} of {len(wanted):,} rows, "
            f"such as {example.origin} ({example.name}). Is it of another split?"
        )
    return pairs


def _scored_as(sample: Sample, file: ScoreFile, row: int) -> Sample:
    if file.keys is None or sample.key == file.keys[row]:
        return sample
    return replace(sample, start=file.keys[row].start_frame, end=file.keys[row].end_frame)


def _scores(file: ScoreFile, task: Task, rows: list[int]) -> np.ndarray:
    """(rows, classes) in the task's order, with a class's scores as probabilities."""
    columns = [
        (plain(scored.name), plain(label)) for scored in file.tasks for label in scored.labels
    ]
    order = [columns.index((plain(task.name), plain(label))) for label in task.labels]
    values = file.values[np.ix_(rows, order)]
    if task.kind == "regression":
        return values
    if values.min() >= 0:  # Percentages and sums keep their ranks too.
        return values / (1 if values.max() <= 1 + 1e-4 else max(values.max(), 100))
    logits = values / max(values.max() / LARGEST_LOGIT, 1)
    return expit(logits) if task.multi_label else softmax(logits, axis=1)
