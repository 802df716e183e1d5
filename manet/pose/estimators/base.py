"""What every pose estimator offers, and choosing one by what a user types."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from manet.errors import ManetError
from manet.pose.track import body_sizes, seen_points
from manet.pose.tracker import FEWEST_JOINTS, mean_distances
from manet.registry import ESTIMATORS, members

WAYS_ON = "Or choose another --estimator, or import another tool's output with `manet poses`."


class Estimator(ABC):
    """Each core gets one, which should use a single thread.

    Args:
        model: The words after `--estimator`.
        folder: Where named models are downloaded to.
        device: 'cpu', 'cuda' or 'cuda:N'.
    """

    names: tuple[str, ...] = ()  # that choose it, beside the one that it is registered under
    suffix = ""  # of the model files that choose it

    def __init__(self, model: Sequence[str], folder: Path, device: str = "cpu") -> None:  # noqa: B027
        pass

    @abstractmethod
    def __call__(self, image: np.ndarray, time: float) -> np.ndarray:
        """(H, W, 3) RGB, shown at so many seconds -> (people, 18, 3) pixels and confidences."""

    def forget(self) -> None:  # noqa: B027
        """The next image does not follow from the last."""

    def close(self) -> None:  # noqa: B027
        pass


def estimator_for(model: Sequence[str]) -> type[Estimator]:
    choices = {
        word: cls for name, cls in members(ESTIMATORS).items() for word in (name, *cls.names)
    }
    for word, cls in choices.items():
        if model and (
            model[0].casefold() == word.casefold()
            or (cls.suffix and model[0].lower().endswith(cls.suffix))
        ):
            return cls
    raise ManetError(
        f"--estimator is {', '.join(choices)}, a MediaPipe FILE.task, or DETECTOR.onnx POSE.onnx."
    )


def distinct_people(joints: np.ndarray) -> np.ndarray:
    """(people, 18, 3) without those of too few joints, and without twins of one person."""
    joints = joints[(joints[..., 2] > 0).sum(axis=1) >= FEWEST_JOINTS]
    if len(joints) < 2:
        return joints
    points = seen_points(joints)
    twins = np.tril(mean_distances(points, points) < 0.05 * body_sizes(points), -1).any(axis=1)
    return joints[~twins]
