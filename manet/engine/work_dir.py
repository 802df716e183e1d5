"""A work dir belongs to one run."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from mmengine.dist import is_main_process

from manet.engine.checkpoint import Checkpoint
from manet.engine.launch import in_turns
from manet.errors import ManetError
from manet.io.files import remove_scratch

LAST, BEST, CONFIG = "last.pth", "best.pth", "config.py"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Two runs that start together would both find the folder empty."""

    def claim() -> None:
        if not is_main_process():
            return
        folder.mkdir(parents=True, exist_ok=True)
        if not _locked(held.enter_context((folder / ".lock").open("a"))):
            raise ManetError(f"Another run is training in {folder}. Choose another --work-dir.")
        remove_scratch(folder)

    with ExitStack() as held:
        in_turns(claim)
        yield


def _locked(file: IO[str]) -> bool:
    """Whether the lock is ours. This kind ends with the process, and no worker inherits it."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Any other error is of a cluster's file system that has no locks.
        return not isinstance(error, BlockingIOError | PermissionError)
    return True


def run_to_resume(folder: Path, resume: bool) -> Checkpoint | None:
    if resume and (folder / LAST).exists():
        return Checkpoint.read(folder / LAST)
    if (folder / LAST).exists() or (folder / BEST).exists():
        way_out = "Choose" if resume else "Continue it with --resume, or choose"
        raise ManetError(f"{folder} holds a run already. {way_out} another --work-dir.")
    return None


def takes_record(folder: Path, source: Path) -> bool:
    """Whether the config as it runs may be written. One that somebody wrote is never replaced."""
    if not (path := folder / CONFIG).exists():
        return True
    text = path.read_bytes()
    ours = b"\nwork_dir = " in text and b"_base_ =" not in text
    if path.resolve() == source.resolve():
        return ours and b"#" not in text  # A comment would be lost.
    if not ours:
        raise ManetError(f"{path} is not a run's own record. Move it, or take another --work-dir.")
    return True
