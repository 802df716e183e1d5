"""The one guard against replacing a user's file.

Each folder that manet writes to has a hidden list of the digests of what it wrote. A file that is
not on it is the user's: their own, or one of ours that they have corrected.
"""

import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from manet.errors import ManetError
from manet.io.files import atomic

WRITTEN = ".written"  # a line for each version of each file
WRITTEN_0 = ".written.json"  # the digest of each file by name, as results first kept it


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_ours(path: Path) -> bool:
    """Whether a file is as manet wrote it."""
    lines, table = path.with_name(WRITTEN), path.with_name(WRITTEN_0)
    if not (lines.exists() or table.exists()):
        return False
    found = digest(path)
    if lines.exists() and _line(path, found) in lines.read_bytes():
        return True
    return table.exists() and json.loads(table.read_bytes()).get(path.name) == found


def require_replaceable(paths: Iterable[Path], option: str = "--out") -> None:
    for path in paths:
        if path.exists() and not is_ours(path):
            raise ManetError(
                f"{path} was edited, or is not ours. Move it, or choose another {option}."
            )


@contextmanager
def replacing(path: Path, set_aside: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which then takes the place of `path`.

    A user's file there stops the work, or with `set_aside` gets a name of its own. That is checked
    at the last moment, since they may have edited it meanwhile.
    """
    with atomic(path, keep_suffix=True) as scratch:
        yield scratch
        written = digest(scratch)
        if path.exists() and not is_ours(path) and digest(path) != written:
            if set_aside:
                _set_aside(path)
            require_replaceable([path])
        # Listed before it appears, so that no interruption leaves our file looking edited.
        with path.with_name(WRITTEN).open("ab") as lines:
            lines.write(_line(path, written))


def _line(path: Path, file_digest: str) -> bytes:
    return f"{file_digest} {json.dumps(path.name)}\n".encode()


def _set_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.kept{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    print(f"The earlier {path.name} is kept as {kept}.", file=sys.stderr)
