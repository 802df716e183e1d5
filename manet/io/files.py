"""Finding files, and writing them so that a crash leaves the old one or the new one, whole."""

import csv
import errno
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path, PureWindowsPath
from typing import Any
from unicodedata import normalize
from uuid import uuid4

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
PIECE = 2**18  # bytes
FORMULA = ("=", "+", "-", "@", "\t", "\r")
ESCAPED = tuple(f"'{start}" for start in FORMULA)


@contextmanager
def atomic(path: Path, keep_suffix: bool = False) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix if keep_suffix else ""
    scratch = path.with_name(f".{path.name[:48]}.{uuid4().hex[:8]}.partial{suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except Exception as error:
        # torch.save reports a full disk as an error of its own.
        for cause in (error, error.__context__):
            if isinstance(cause, OSError) and cause.errno in NO_ROOM:
                raise OSError(cause.errno, cause.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch(folder: Path) -> None:
    """What a killed process was writing. Nobody else may be at work in the folder."""
    for scratch in folder.glob(".*.partial*"):
        scratch.unlink(missing_ok=True)


def on_disk(path: Path) -> Path:
    """A Mac spells accents in file names another way than Windows, Linux and most tables do."""
    if str(path).isascii():
        return path
    spellings = [path, *(Path(normalize(form, str(path))) for form in ("NFC", "NFD"))]
    return next(filter(Path.exists, spellings), path)


def fingerprint(path: Path) -> str:
    """Tells files, or folders of them, apart without reading all of a video. Moving keeps it."""
    files = sorted(path.glob("[!.]*.*")) if path.is_dir() else [path]
    found = hashlib.sha256(repr([file.stat().st_size for file in files]).encode())
    for file in filter(Path.is_file, files[:: len(files) // 16 + 1]):
        size = file.stat().st_size
        with file.open("rb") as stream:
            for start in range(0, size, max(size // 16, PIECE)):
                stream.seek(start)
                found.update(stream.read(PIECE))
    return found.hexdigest()[:32]


def relative_place(path: Path, folder: Path) -> str:
    """The way from a folder to a path, with forward slashes. On another drive, the path itself."""
    try:
        return os.path.relpath(path, folder).replace(os.path.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.path.sep, "/")  # noqa: PTH100


def link_to(path: Path, folder: Path) -> str:
    """A URL for a file, not yet percent-encoded, that holds when both are moved together."""
    place = relative_place(path, folder)
    if not PureWindowsPath(place).drive:
        return f"./{place}"
    return f"file:{place}" if place.startswith("//") else f"file:///{place}"


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def write_csv(
    path: Path,
    rows: Iterable[Sequence[object]],
    read_back: Iterable[Sequence[str]] = (),
    encoding: str = "utf-8",
) -> None:
    """Write a table whose text a spreadsheet will not run as a formula.

    Rows `read_back` from such a table follow the header, as they are.
    """
    safe = ([as_text(cell) for cell in row] for row in rows)
    with atomic(path) as scratch, scratch.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows(chain(islice(safe, 1), read_back, safe))


def table_rows(table: Any) -> Iterator[Sequence[object]]:
    """The header and the rows of a pandas table."""
    yield list(table.columns)
    # NaN alone differs from itself, and becomes an empty cell.
    yield from ([cell if cell == cell else "" for cell in row] for row in table.itertuples(False))


def as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA)
    return f"'{cell}" if is_formula else cell
