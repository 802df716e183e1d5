"""RTMPose through rtmlib, with the person detector run only now and then."""

import contextlib
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from manet.errors import ManetError
from manet.pose.layouts import convert
from manet.pose.skeleton import JOINTS
from manet.pose.track import body_sizes, seen_points
from manet.pose.tracker import FEWEST_JOINTS, mean_distances

MODELS = ("lightweight", "balanced", "performance")
DETECT_EVERY = 1.0  # seconds
LEAST_SCORE = 0.3
MOST_PEOPLE = 30


class Estimator:
    """Between detections, each person's last joints give their next box.

    Args:
        model: One of MODELS, or the ONNX files of a YOLOX detector and an RTMPose model.
        folder: Where named models are downloaded to.
    """

    def __init__(self, model: Sequence[str], folder: Path, device: str = "cpu") -> None:
        try:
            import rtmlib
        except ImportError as error:
            raise ManetError(
                "Estimating poses needs `pip install 'manet[pose]'`. Or pass another tool's "
                "output with --poses."
            ) from error
        if not re.fullmatch(r"cpu|cuda(:\d+)?", device):
            raise ManetError(f"--device must be cpu, cuda or cuda:N, not {device}.")
        if len(model) == 1 and model[0] in MODELS:
            model = [_download(rtmlib.Body.MODE[model[0]][key], folder) for key in ("det", "pose")]
        if len(model) != 2 or not all(Path(path).is_file() for path in model):
            raise ManetError(
                f"--estimator is {', '.join(MODELS)}, or two files: DETECTOR.onnx POSE.onnx."
            )
        self.detector, self.pose = (
            _open(*pair, device) for pair in zip((rtmlib.YOLOX, rtmlib.RTMPose), model, strict=True)
        )
        if device != "cpu" and "CUDAExecutionProvider" not in self.pose.session.get_providers():
            print(
                f"Poses are estimated on the CPU, since ONNX Runtime cannot use {device}. For the "
                "GPU, install onnxruntime-gpu in place of onnxruntime.",
                file=sys.stderr,
            )
        self.pose.model_input_size = self.pose.model_input_size[::-1]  # It alone takes width first.
        # An export without its own NMS gives all of COCO's classes, and rtmlib passes them on.
        width = self.detector.session.get_outputs()[0].shape[-1]
        self.all_classes = isinstance(width, int) and width > 5
        self.detector.det_mode = "multiclass" if self.all_classes else "human"
        self.forget()

    def _people(self, image: np.ndarray) -> np.ndarray:
        found = self.detector(image)
        return np.reshape(found[0][found[1] == 0] if self.all_classes else found, (-1, 4))

    def forget(self) -> None:
        """After a cut, the old boxes mean nothing."""
        self.boxes, self.due = np.empty((0, 4)), -np.inf

    def __call__(self, image: np.ndarray, time: float) -> np.ndarray:
        """(H, W, 3) RGB -> (people, 18, 3)."""
        if time >= self.due:
            # YOLOX was trained on BGR, and RTMPose on RGB; rtmlib converts for neither.
            self.boxes = self._people(np.ascontiguousarray(image[..., ::-1]))
            self.due = time + DETECT_EVERY
        if not len(self.boxes):  # Given none, rtmlib would find somebody in the whole image.
            return np.empty((0, len(JOINTS), 3))
        places, scores = self.pose(image, bboxes=self.boxes[:MOST_PEOPLE])
        joints = convert(np.dstack([places, scores * (scores >= LEAST_SCORE)]), "coco")
        joints = joints[(joints[..., 2] > 0).sum(axis=1) >= FEWEST_JOINTS]
        points = seen_points(joints)
        # Two boxes can drift onto one person.
        twins = np.tril(mean_distances(points, points) < 0.05 * body_sizes(points), -1).any(axis=1)
        joints, points = joints[~twins], points[~twins]
        if len(joints) < min(len(self.boxes), MOST_PEOPLE):
            self.due = min(self.due, time + DETECT_EVERY / 4)
        low, high = np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)
        self.boxes = np.hstack([low - (high - low) / 8, high + (high - low) / 8])
        return joints


def _download(url: str, folder: Path) -> str:
    from rtmlib.tools.file import download_checkpoint

    try:
        return download_checkpoint(url, str(folder))
    except Exception as error:  # It passes on whatever urllib and zipfile raise.
        target = folder / f"{Path(url).name.split('.')[0]}.onnx"
        raise ManetError(
            f"Cannot download {url}: {error}.\n"
            f"Get it elsewhere, and save the end2end.onnx in it as {target}."
        ) from error


def _open(tool: Any, path: str, device: str) -> Any:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            opened = tool(str(path), backend="onnxruntime", device=device)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise ManetError(f"{path} cannot be loaded as {tool.__name__}: {error}") from error
    size = opened.session.get_inputs()[0].shape[2:]
    if all(isinstance(side, int) for side in size):
        opened.model_input_size = tuple(size)
    elif tool.__name__ == "RTMPose":
        raise ManetError(f"{path} does not say the size of its input.")
    return opened
