"""Reading scores: our scores.csv, or the bare matrix that other code bases write."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from manet.datasets.readers.own_table import keys_of
from manet.datasets.sample import Key
from manet.errors import ManetError
from manet.evaluation.predictions import score_columns
from manet.io.rows import Row
from manet.io.tables import has_column, read_matrix, read_table
from manet.tasks import Task

ANY = (-math.inf, math.inf)


@dataclass(frozen=True)
class ScoreFile:
    """Only a label table tells a single-label task from a multi-label one, or names a matrix."""

    path: Path
    values: np.ndarray  # (rows, columns), task after task
    tasks: list[Task]  # empty for a bare matrix
    keys: list[Key] | None = None  # None for rows in the label table's order


def read_scores(path: Path) -> ScoreFile:
    if path.suffix.lower() == ".npy":
        return ScoreFile(path, _read_array(path), [])
    if not has_column(path, "video"):
        rows = read_matrix(path)
        return ScoreFile(path, _numbers(rows, list(rows[0].cells)), [])
    rows = read_table(path, ("video",))
    if not (tasks := tasks_named(rows[0].header)):
        raise ManetError(f"{path} has no score columns, which are named like emotion/Peace.")
    columns = [column for task in tasks for column in score_columns(task)]
    return ScoreFile(path, _numbers(rows, columns), tasks, keys_of(rows))


def tasks_named(header: Sequence[str]) -> list[Task]:
    """The tasks whose `score_columns` are in a header."""
    labels: dict[tuple[str, str], list[str]] = {}
    for column in header:
        if match := re.fullmatch(r"(.+?)([/:])(.+)", column):
            labels.setdefault((match[1], match[2]), []).append(match[3])
    return [
        Task(name, "multi_label", names)
        if mark == "/"
        else Task(name, "regression", names, range=ANY)
        for (name, mark), names in labels.items()
    ]


def _numbers(rows: list[Row], columns: list[str]) -> np.ndarray:
    values = np.array([[row.number(column, *ANY) for column in columns] for row in rows])
    for i, j in np.argwhere(np.isnan(values)):
        raise rows[i].error(f"{columns[j]} is empty.")
    return values


def _read_array(path: Path) -> np.ndarray:
    try:
        values = np.load(path, allow_pickle=False).astype(np.float64)
    except (OSError, ValueError, EOFError, AttributeError) as error:
        raise ManetError(f"{path} is not a readable .npy array of numbers.") from error
    if values.ndim != 2 or not np.isfinite(values).all():
        raise ManetError(f"{path} must hold finite scores of shape (samples, classes).")
    return values
