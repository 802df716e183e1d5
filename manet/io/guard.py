"""Replacing earlier results, but never ones that somebody has corrected since."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from manet.errors import ManetError, first_few
from manet.io.files import write_json

RECORD = ".written.json"


def is_ours(path: Path) -> bool:
    """Whether a file is as manet wrote it, by the record that each folder keeps."""
    return _record(path.parent).get(path.name) == digest(path)


def require_untouched(folder: Path, names: Iterable[str]) -> None:
    for path in (folder / name for name in names):
        if path.exists() and not is_ours(path):
            raise ManetError(
                f"{path} was edited, or is not ours. Move it, or choose another --out."
            )


def require_all_again(folder: Path, recordings: Iterable[str]) -> None:
    """The tables are written afresh, so a recording that is not repeated would drop out of them."""
    earlier = {
        name.removesuffix(".eaf")
        for name in _record(folder)
        if name.endswith(".eaf") and (folder / name).exists()
    }
    if dropped := sorted(earlier - set(recordings)):
        raise ManetError(
            f"{folder} holds the results of {first_few(dropped)}. "
            "Include those, or choose another --out."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Around the writing of a result. Somebody may have edited the last one while we worked."""
    require_untouched(path.parent, [path.name])
    yield path
    write_json(path.with_name(RECORD), _record(path.parent) | {path.name: digest(path)})


def _record(folder: Path) -> dict[str, str]:
    return json.loads((folder / RECORD).read_bytes()) if (folder / RECORD).exists() else {}


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
