"""The cache of one stream's features: a folder of pieces, to which any run may add its own."""

from pathlib import Path
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from manet.errors import ManetError
from manet.io.files import atomic


class FeatureStore:
    """Vectors by key. Without a `folder`, they last as long as the run."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.vectors: dict[str, np.ndarray] = {}
        self.unsaved: list[str] = []
        for piece in sorted(folder.glob("[!.]*.npz")) if folder else ():
            try:
                with np.load(piece) as arrays:
                    self.vectors.update(
                        zip(arrays["keys"].tolist(), arrays["vectors"], strict=True)
                    )
            except (BadZipFile, EOFError, KeyError, ValueError) as error:
                raise ManetError(f"{piece} is damaged. It is a cache: delete it.") from error

    def __contains__(self, key: str) -> bool:
        return key in self.vectors

    def __getitem__(self, key: str) -> np.ndarray:
        return self.vectors[key]

    def __setitem__(self, key: str, vector: np.ndarray) -> None:
        self.vectors[key] = vector
        self.unsaved.append(key)

    def save(self) -> None:
        if self.folder and self.unsaved:
            vectors = np.stack([self.vectors[key] for key in self.unsaved])
            with atomic(self.folder / f"{uuid4().hex}.npz") as scratch, scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, keys=self.unsaved, vectors=vectors)
        self.unsaved = []
