"""Reading scores: our scores.csv, or the bare matrix that other code bases write."""

import glob
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from manet.datasets.own_table import key_of
from manet.datasets.sample import Key
from manet.datasets.table import Row, has_column, read_matrix, read_table
from manet.errors import ManetError
from manet.results.predictions import SCORES
from manet.tasks import Task

ANY = (-math.inf, math.inf)


@dataclass(frozen=True)
class ScoreFile:
    """Only a label table tells a single-label task from a multi-label one, or names a matrix."""

    path: Path
    values: np.ndarray  # (rows, columns), task after task
    tasks: list[Task]  # empty for a bare matrix
    keys: list[Key] | None = None  # None for rows in the label table's order


def find_scores(*runs: str | Path) -> list[Path]:
    """A run is a file, a tested run's folder, a folder of those, or a pattern for any of them."""
    if not runs:
        raise ManetError("Name at least one run, or one file of scores.")
    return [path for run in runs for place in _expand(run) for path in _scores_in(place)]


def _expand(run: str | Path) -> list[Path]:
    places = [run] if Path(run).exists() else sorted(glob.glob(str(run)))  # noqa: PTH207
    if not places:
        raise ManetError(f"{run} does not exist.")
    return [Path(place) for place in places]


def _scores_in(place: Path) -> list[Path]:
    own = place if place.is_file() else place / SCORES
    if not (found := [own] if own.is_file() else sorted(place.glob(f"*/{SCORES}"))):
        raise ManetError(f"{place} holds no {SCORES}. Run `manet test` on its last.pth first.")
    return found


def read_scores(path: Path) -> ScoreFile:
    if path.suffix.lower() == ".npy":
        return ScoreFile(path, _read_array(path), [])
    if not has_column(path, "video"):
        rows = read_matrix(path)
        return ScoreFile(path, _numbers(rows, list(rows[0].cells)), [])
    rows = read_table(path, ("video",))
    labels: dict[tuple[str, str], list[str]] = {}
    for column in rows[0].header:
        if match := re.fullmatch(r"(.+?)([/:])(.+)", column):
            labels.setdefault((match[1], match[2]), []).append(match[3])
    if not labels:
        raise ManetError(f"{path} has no score columns, which are named like emotion/Peace.")
    tasks = [
        Task(name, "multi_label", own) if mark == "/" else Task(name, "regression", own, range=ANY)
        for (name, mark), own in labels.items()
    ]
    columns = [f"{name}{mark}{label}" for (name, mark), own in labels.items() for label in own]
    return ScoreFile(path, _numbers(rows, columns), tasks, [key_of(row) for row in rows])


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
