"""RTMPose through rtmlib, with the person detector run only now and then."""

import contextlib
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from manet.errors import ManetError
from manet.pose.estimators.base import WAYS_ON, Estimator, distinct_people
from manet.pose.layouts import convert
from manet.pose.skeleton import JOINTS
from manet.pose.track import seen_points
from manet.registry import ESTIMATORS

MODELS = ("lightweight", "balanced", "performance")
DETECT_EVERY = 1.0  # seconds
LEAST_SCORE = 0.3
MOST_PEOPLE = 30


@ESTIMATORS.register_module("rtmpose")
class RTMPose(Estimator):
    """Between detections, each person's last joints give their next box.

    `model` is one of its names, or the ONNX files of a YOLOX detector and an RTMPose model.
    """

    names, suffix = MODELS, ".onnx"

    def __init__(self, model: Sequence[str], folder: Path, device: str = "cpu") -> None:
        try:
            import rtmlib
        except ImportError as error:
            raise ManetError(
                "Estimating poses needs `pip install -e '.[pose]'`. " + WAYS_ON
            ) from error
        if not re.fullmatch(r"cpu|cuda(:\d+)?", device):
            raise ManetError(f"--device must be cpu, cuda or cuda:N, not {device}.")
        if len(model) == 1 and not str(model[0]).lower().endswith(self.suffix):
            urls = rtmlib.Body.MODE.get(model[0].lower(), rtmlib.Body.MODE["balanced"])
            model = [_download(urls[key], folder) for key in ("det", "pose")]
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
        self.detector.score_thr = LEAST_SCORE  # as for a detector with its own NMS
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
            self.boxes = self._people(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
            self.due = time + DETECT_EVERY
        if not len(self.boxes):  # Given none, rtmlib would find somebody in the whole image.
            return np.empty((0, len(JOINTS), 3))
        places, scores = self.pose(image, bboxes=self.boxes[:MOST_PEOPLE])
        joints = convert(np.dstack([places, scores * (scores >= LEAST_SCORE)]), "coco")
        points = seen_points(joints := distinct_people(joints))  # Two boxes can drift onto one.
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
            f"Get it elsewhere, and save the end2end.onnx in it as {target}.\n{WAYS_ON}"
        ) from error


def _open(tool: Any, path: str, device: str) -> Any:
    import onnxruntime

    try:
        with contextlib.redirect_stdout(io.StringIO()):
            opened = tool(str(path), backend="onnxruntime", device=device)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise ManetError(f"{path} cannot be loaded as {tool.__name__}: {error}") from error
    if device == "cpu":  # rtmlib would give each estimator every core.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        opened.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    size = opened.session.get_inputs()[0].shape[2:]
    if all(isinstance(side, int) for side in size):
        opened.model_input_size = tuple(size)
    elif tool.__name__ == "RTMPose":
        raise ManetError(f"{path} does not say the size of its input.")
    return opened
