"""MMAction2's skeleton files, such as ntu60_2d.pkl and ucf101_2d.pkl. None of their code runs."""

import pickle
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from manet.datasets.readers.labels import only_task
from manet.datasets.sample import Reading, Sample
from manet.errors import ManetError, first_few
from manet.io.journal import stamp
from manet.pose.skeleton import COCO, from_layout
from manet.pose.track import Track
from manet.recordings.recording import Recording
from manet.registry import READERS
from manet.tasks import Task

KINECT = (
    "", "", "", "nose", "left_shoulder", "left_elbow", "left_wrist", "",
    "right_shoulder", "right_elbow", "right_wrist", "", "left_hip", "left_knee", "left_ankle", "",
    "right_hip", "right_knee", "right_ankle", "", "neck", "", "", "", "",
)  # fmt: skip
# What pickles of NumPy 1 and 2 call to rebuild arrays and scalars.
ARRAY_PARTS = {
    ("numpy", "ndarray"), ("numpy", "dtype"), ("_codecs", "encode"),
    ("numpy.core.multiarray", "_reconstruct"), ("numpy._core.multiarray", "_reconstruct"),
    ("numpy.core.multiarray", "scalar"), ("numpy._core.multiarray", "scalar"),
    ("numpy.core.numeric", "_frombuffer"), ("numpy._core.numeric", "_frombuffer"),
}  # fmt: skip


@READERS.register_module()
class SkeletonPickle:
    """The person who moves most in each clip. A clip's number is its place in the task's labels.

    Args:
        file: The pickle, under the data root.
        train, val, test: The names of its splits, such as 'xsub_train'.
    """

    splits_are_apart = True

    def __init__(
        self, file: str, train: str = "train", val: str = "val", test: str | None = None
    ) -> None:
        self.file, self.splits = file, {"train": train, "val": val, "test": test}

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        if not (name := self.splits[split]):
            return Reading()
        path, task = root / self.file, only_task(tasks, "SkeletonPickle")
        if not path.is_file():
            raise ManetError(f"{path} does not exist. Put it there, or pass --data-root.")
        content = _unpickle(path, stamp(path, str(path.absolute())))
        if not isinstance(content, dict) or not content.keys() >= {"split", "annotations"}:
            raise ManetError(f"{path} has no `split` and `annotations`, as MMAction2's files do.")
        if name not in content["split"]:
            raise ManetError(f"{path} has no split '{name}', but {first_few([*content['split']])}.")
        if split != "train":  # It comes last, so the memory is free for the training.
            _unpickle.cache_clear()
        wanted, samples = set(content["split"][name]), []
        for clip in content["annotations"]:
            if (key := clip.get("frame_dir", clip.get("filename"))) in wanted:
                origin = f"{path}, clip {key}"
                if not 0 <= clip.get("label", -1) < len(task.labels):
                    raise ManetError(
                        f"{origin}: its label is not from 0 to {len(task.labels) - 1}."
                    )
                labels = {task.name: task.one_hot(clip["label"])}
                track = _main_person(clip, origin)
                tracks = {0: track} if len(track.frames) else {}
                recording = Recording(key, joints=path, known_tracks=tracks)
                samples.append(
                    Sample(recording, labels=labels, origin=origin, group=key, optional=True)
                )
        return Reading(samples)


def _main_person(clip: Mapping[str, Any], origin: str) -> Track:
    if "keypoint" not in clip:
        raise ManetError(f"{origin} has no keypoints.")
    points = np.asarray(clip["keypoint"], np.float32)
    layout: tuple[str, ...]
    if points.shape[2:] == (len(COCO), 2):
        seen, layout = points.any(axis=-1) * clip.get("keypoint_score", 1), COCO
    elif points.shape[2:] == (len(KINECT), 3):
        # Metres with y up become millimetres with y down, and the depth is dropped.
        seen, layout, points = points.any(axis=-1), KINECT, points[..., :2] * (1000, -1000)
    else:
        raise ManetError(f"{origin}: {points.shape} is neither COCO's 17 joints nor NTU's 25.")
    if not points.size:
        return Track.of(np.zeros((0, 18, 3)))
    both = (seen[:, 1:] > 0) & (seen[:, :-1] > 0)
    movement = (np.abs(np.diff(points, axis=1)).sum(axis=-1) * both).sum(axis=(1, 2))
    person = np.argmax(movement + seen.any(axis=(1, 2)))
    return Track.of(from_layout(np.dstack([points[person], seen[person]]), layout))


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in ARRAY_PARTS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and code is never run")
        return super().find_class(module, name)


@lru_cache(maxsize=1)  # One file holds all splits, and may have gigabytes.
def _unpickle(path: Path, _stamp: str) -> Any:
    try:
        with path.open("rb") as file:
            return _ArraysOnly(file, encoding="latin1").load()
    except Exception as error:  # A damaged pickle can raise anything.
        raise ManetError(f"{path} cannot be read: {error}.") from error
