"""A work dir belongs to one run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.dist import is_main_process

from manet.engine.checkpoint import Checkpoint
from manet.engine.launch import in_turns
from manet.errors import ManetError
from manet.files import remove_scratch

LAST, BEST = "last.pth", "best.pth"
PATIENCE = 8  # Seconds. The loader workers of a killed run hold its lock for up to 5.


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Two runs that start together would both find the folder empty."""

    def claim() -> None:
        if not is_main_process():
            return
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with suppress(NotImplementedError):  # Some cluster file systems have no locks.
                held.enter_context(FileLock(folder / ".lock", PATIENCE))
        except Timeout:
            raise ManetError(
                f"Another run is training in {folder}. Choose another --work-dir."
            ) from None
        remove_scratch(folder)

    with ExitStack() as held:
        in_turns(claim)
        yield


def run_to_resume(folder: Path, resume: bool) -> Checkpoint | None:
    if resume and (folder / LAST).exists():
        return Checkpoint.read(folder / LAST)
    if (folder / LAST).exists() or (folder / BEST).exists():
        way_out = "Choose" if resume else "Continue it with --resume, or choose"
        raise ManetError(f"{folder} holds a run already. {way_out} another --work-dir.")
    return None
