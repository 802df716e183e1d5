"""Finding files, and writing them so that a crash leaves the old one or the new one, whole."""

import csv
import errno
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unicodedata import normalize
from uuid import uuid4

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
FORMULA = ("=", "+", "-", "@", "\t", "\r")
ESCAPED = tuple(f"'{start}" for start in FORMULA)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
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
    for scratch in folder.glob(".*.partial"):
        scratch.unlink(missing_ok=True)


def on_disk(path: Path) -> Path:
    """A Mac spells accents in file names another way than Windows, Linux and most tables do."""
    if str(path).isascii():
        return path
    spellings = [path, *(Path(normalize(form, str(path))) for form in ("NFC", "NFD"))]
    return next(filter(Path.exists, spellings), path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a table whose text a spreadsheet will not run as a formula."""
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([_as_text(cell) for cell in row] for row in rows)


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA)
    return f"'{cell}" if is_formula else cell
