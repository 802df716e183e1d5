"""A generated folder, which appears whole or not at all."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from manet.errors import ManetError


def generate_once(root: Path, description: str, write: Callable[[Path], None]) -> None:
    """Have `write` fill `root`, unless that holds data of this description already."""
    notice, path = f"Synthetic data from manet: {description}.\n", root / "README.txt"
    if root.exists():
        if path.is_file() and path.read_text(encoding="utf-8") == notice:
            return
        raise ManetError(f"{root} holds other data. Remove it, or choose another folder.")
    root.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=root.parent) as scratch:
        write(folder := Path(scratch, root.name))
        (folder / path.name).write_text(notice, encoding="utf-8")
        folder.rename(root)
