"""Files with a vector of features for each sample: a table, or NumPy's .npz."""

import re
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from manet.datasets.readers.own_table import COLUMNS, keys_of
from manet.datasets.sample import Key, Sample
from manet.errors import ManetError
from manet.io.guard import replacing
from manet.io.rows import Row
from manet.io.tables import read_table

VERSION = 1
NOT_FEATURES = {*COLUMNS, "split", ""}


def write_features(
    path: Path, samples: Sequence[Sample], splits: Sequence[str], features: np.ndarray
) -> None:
    """An open end is written as -1."""
    with replacing(path) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            version=VERSION,
            features=features,
            video=[sample.key.video for sample in samples],
            person=[sample.person for sample in samples],
            start_frame=[sample.start for sample in samples],
            end_frame=[-1 if sample.end is None else sample.end for sample in samples],
            group=[sample.group for sample in samples],
            split=splits,
        )


def read_features(path: Path) -> tuple[list[Key], np.ndarray]:
    """Each row's key, and the (N, C) float32 features."""
    keys, features = _read_arrays(path) if path.suffix.lower() == ".npz" else _read_table(path)
    first: dict[Key, int] = {}
    for i, (key, vector) in enumerate(zip(keys, features, strict=True)):
        if not np.isfinite(vector).all():
            raise ManetError(f"{path}: the features of {key.video} are not all finite numbers.")
        if not np.array_equal(vector, features[first.setdefault(key, i)]):
            raise ManetError(
                f"{path} has two different rows for {key.video}. Tell them apart by person, "
                "start_frame and end_frame."
            )
    return keys, features


def _read_arrays(path: Path) -> tuple[list[Key], np.ndarray]:
    try:
        with np.load(path) as arrays:
            if arrays.get("version", VERSION) > VERSION:
                raise ManetError(f"{path} has format version {arrays['version']}. Upgrade manet.")
            features, videos = arrays["features"].astype(np.float32), arrays["video"].astype(str)
            people, starts, ends = (
                arrays.get(name, np.full(len(videos), default)).tolist()
                for name, default in (("person", ""), ("start_frame", 0), ("end_frame", -1))
            )
        if features.ndim != 2 or not features.size or len(features) != len(videos):
            raise ValueError(f"features is {features.shape}, for {len(videos)} videos")
        return [
            Key(video, str(person).removesuffix(".0"), int(start), None if end < 0 else int(end))
            for video, person, start, end in zip(videos.tolist(), people, starts, ends, strict=True)
        ], features
    except (BadZipFile, KeyError, OSError, TypeError, ValueError) as error:
        raise ManetError(
            f"{path} needs `video`, an array of text, and `features`, (rows, channels): {error}."
        ) from error


def _read_table(path: Path) -> tuple[list[Key], np.ndarray]:
    rows = read_table(path, ("video",))
    if not (columns := sorted(rows[0].cells.keys() - NOT_FEATURES, key=_natural)):
        raise ManetError(f"{path} has no columns of features beside those that name a row.")
    return keys_of(rows), np.array([_numbers(row, columns) for row in rows], np.float32)


def _natural(column: str) -> list[object]:
    """Puts f2 before f10. The names give the order, so moving a column changes nothing."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", column))]


def _numbers(row: Row, columns: Sequence[str]) -> list[float]:
    try:
        return [float(row.cells[column]) for column in columns]
    except ValueError:  # A decimal comma is read, and anything else is named.
        return [row.number(column, least=-np.inf) for column in columns]
