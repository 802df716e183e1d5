"""Keeping the finished pieces of long work, so that a killed run resumes."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from manet.io.files import atomic


def stamp(*inputs: object) -> str:
    """Changes with the settings, and whenever one of the files or folders does."""
    states = [
        [
            (p.name, p.stat().st_size, p.stat().st_mtime_ns)
            for p in (sorted(s.iterdir()) if s.is_dir() else [s])
        ]
        if isinstance(s, Path)
        else s
        for s in inputs
    ]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:24]


def join(pieces: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {key: np.concatenate([p[key] for p in pieces]) for key in (pieces[0] if pieces else ())}


class Journal:
    """Numbered arrays in a hidden folder, for one piece of work on some files and settings."""

    def __init__(self, out: Path, *inputs: object) -> None:
        self.folder = out / ".unfinished" / stamp(*inputs)

    def __len__(self) -> int:
        return len(list(self.folder.glob("[!.]*.npz")))

    def __getitem__(self, number: int) -> dict[str, np.ndarray]:
        with np.load(self.folder / f"{number}.npz") as arrays:
            return dict(arrays)

    def __setitem__(self, number: int, arrays: dict[str, np.ndarray]) -> None:
        with atomic(self.folder / f"{number}.npz") as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def __contains__(self, number: int) -> bool:
        return (self.folder / f"{number}.npz").exists()

    def append(self, arrays: dict[str, np.ndarray]) -> None:
        self[len(self)] = arrays

    def joined(self) -> dict[str, np.ndarray]:
        return join([self[number] for number in range(len(self))])

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):  # It is absent, or holds other work.
            self.folder.parent.rmdir()
