"""MediaPipe's PoseLandmarker, which suits people who are large in the picture and face it."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from manet.errors import ManetError
from manet.io.files import atomic
from manet.pose.estimators.base import WAYS_ON, Estimator, distinct_people
from manet.pose.layouts import convert
from manet.registry import ESTIMATORS

URL = (
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/float16/1/"
    "pose_landmarker_full.task"
)
MOST_PEOPLE = 6
LEAST_VISIBILITY = 0.5


@ESTIMATORS.register_module("mediapipe")
class Landmarker(Estimator):
    """`model` is 'mediapipe' for Google's full model, or a .task file. It runs on the CPU."""

    suffix = ".task"

    def __init__(self, model: Sequence[str], folder: Path, device: str = "cpu") -> None:
        try:
            import mediapipe
        except ImportError as error:
            raise ManetError(f"That needs `pip install -e '.[mediapipe]'`. {WAYS_ON}") from error
        path = Path(model[0]) if model[0].lower().endswith(self.suffix) else _download(folder)
        if len(model) > 1 or not path.is_file():
            raise ManetError(f"--estimator takes one .task file, and {' '.join(model)} is none.")
        self.mediapipe, vision = mediapipe, mediapipe.tasks.vision
        # For several people its video mode looks at every frame afresh too, and is no quicker.
        weights = mediapipe.tasks.BaseOptions(model_asset_buffer=path.read_bytes())
        options = vision.PoseLandmarkerOptions(weights, num_poses=MOST_PEOPLE)
        try:
            with _without_its_log():
                self.landmarker = vision.PoseLandmarker.create_from_options(options)
                self(np.zeros((16, 16, 3), np.uint8), 0)  # It finishes loading at its first image.
        except (RuntimeError, ValueError) as error:
            raise ManetError(f"{path} is not a PoseLandmarker's model: {error}") from error

    def __call__(self, image: np.ndarray, time: float) -> np.ndarray:
        height, width, _ = image.shape
        picture = self.mediapipe.Image(self.mediapipe.ImageFormat.SRGB, np.ascontiguousarray(image))
        people = self.landmarker.detect(picture).pose_landmarks
        found = np.reshape(
            [[(p.x, p.y, p.visibility) for p in each] for each in people], (-1, 33, 3)
        )
        # It also places joints that are hidden, or outside the picture.
        is_inside = (np.abs(found[..., :2] - 0.5) <= 0.5).all(axis=2)
        found[..., 2] *= is_inside & (found[..., 2] >= LEAST_VISIBILITY)
        return distinct_people(convert(found * (width, height, 1), "mediapipe"))

    def close(self) -> None:
        with _without_its_log():
            self.landmarker.close()


def _download(folder: Path) -> Path:
    if not (path := folder / Path(URL).name).is_file():
        try:
            with (
                urlopen(URL, timeout=30) as source,
                atomic(path) as scratch,
                scratch.open("wb") as file,
            ):
                shutil.copyfileobj(source, file)
        except OSError as error:
            raise ManetError(
                f"Cannot download {URL}: {error}.\nGet it elsewhere, and save it as {path}.\n"
                + WAYS_ON
            ) from error
    return path


@contextmanager
def _without_its_log() -> Iterator[None]:
    """Its C++ side writes some fifty lines past Python's stderr, and has no switch for that."""
    sys.stderr.flush()
    before = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(before, 2)
        os.close(before)
