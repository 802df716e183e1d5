"""A work dir belongs to one run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.config import Config
from mmengine.dist import is_main_process

from manet.engine.checkpoint import Checkpoint
from manet.engine.config import write_config
from manet.engine.launch import in_turns
from manet.errors import ManetError
from manet.io.files import remove_scratch
from manet.io.guard import is_ours, replacing

LAST, BEST, CONFIG = "last.pth", "best.pth", "config.py"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder's lock. Two runs that start together would both find it empty."""

    def claim() -> None:
        if not is_main_process():
            return
        try:
            held.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise ManetError(
                f"Another run is training in {folder}. Choose another --work-dir."
            ) from None
        remove_scratch(folder)

    with ExitStack() as held:
        in_turns(claim)
        yield


def run_to_resume(folder: Path, resume: bool, config: Path) -> Checkpoint | None:
    """The checkpoint to go on from, or None for a new run, which needs a folder without one."""
    if resume and (folder / LAST).exists():
        return Checkpoint.read(folder / LAST)
    if any(next(folder.glob(name), None) for name in (LAST, BEST, "epoch_*.pth", "iter_*.pth")):
        way_out = "Choose" if resume else "Continue it with --resume, or choose"
        raise ManetError(f"{folder} holds a run already. {way_out} another --work-dir.")
    if (path := folder / CONFIG).exists() and not (is_ours(path) or path.samefile(config)):
        raise ManetError(f"{path} is not a run's own record. Move it, or take another --work-dir.")
    return None


def record_config(cfg: Config, folder: Path) -> Path:
    """Write the config as it runs, and return its path. Nobody's own config.py is replaced."""
    path = folder / CONFIG
    if path.exists() and not is_ours(path):
        path = folder / "config_as_run.py"
    with replacing(path) as target:
        write_config(cfg, target)
    return path
