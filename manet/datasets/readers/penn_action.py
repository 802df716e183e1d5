"""Penn Action's label files (Zhang, Zhu and Derpanis, 2013), as distributed."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np

from manet.datasets.readers.examples import draw_examples
from manet.datasets.readers.labels import only_task
from manet.datasets.sample import Reading, Sample
from manet.errors import ManetError
from manet.io.journal import stamp
from manet.pose.skeleton import PENN, from_layout
from manet.pose.track import Track
from manet.recordings.recording import Recording
from manet.registry import READERS
from manet.tasks import Task

PLACEHOLDER = 1.5  # A joint with neither coordinate above this was not placed.


@READERS.register_module()
class PennAction:
    """Clips of the task's actions. Test is the official set; val, the clips left from training.

    Args:
        share, examples: Train on this share of each class, and at most so many of its clips.
        draw: Which random clips those are.
    """

    splits_are_apart = True

    def __init__(self, share: float = 1.0, examples: int | None = None, draw: int = 0) -> None:
        self.share, self.examples, self.draw = share, examples, draw

    def read(self, root: Path, split: str, tasks: Mapping[str, Task]) -> Reading:
        if not (paths := sorted(root.glob("labels/*.mat"))):
            raise ManetError(
                f"{root} has no labels/*.mat. Unpack Penn Action there, or pass --data-root."
            )
        task = only_task(tasks, "PennAction")
        clips = [clip for path in paths if (clip := _clip(path, task))]
        train, test = ([clip for clip, trains in clips if trains == side] for side in (True, False))
        used = draw_examples(
            train, lambda s: s.labels[task.name].argmax(), self.draw, self.examples, self.share
        )
        if split != "val":
            return Reading(used if split == "train" else test)
        names = {sample.name for sample in used}
        if unused := [sample for sample in train if sample.name not in names]:
            return Reading(unused)
        return Reading(test, ["No clip is left from training, so this is the TEST set."])


@lru_cache(maxsize=4096)  # Each split needs every file, if only to learn that it is another's.
def _read(path: Path, _stamp: str) -> tuple[str, bool, Track]:
    """The action, whether it is for training, and the joints."""
    from scipy.io import loadmat

    try:
        content = loadmat(path, variable_names=("action", "train", "x", "y"))
        action, training = str(content["action"].item()), content["train"].item() == 1
        points = np.dstack([content["x"], content["y"]]).reshape(-1, len(PENN), 2)
    except Exception as error:  # A damaged file can raise anything.
        raise ManetError(f"{path} is not one of Penn Action's label files: {error!r}.") from error
    # The visibility flags are not read: which joints are hidden would give the action away.
    joints = from_layout(np.dstack([points, (points > PLACEHOLDER).any(axis=2)]), PENN)
    return action, training, Track.of(joints)


def _clip(path: Path, task: Task) -> tuple[Sample, bool] | None:
    """The sample and whether it is for training, or None for an action that the task lacks."""
    action, training, track = _read(path, stamp(path, str(path.absolute())))
    if action not in task.labels:
        return None
    recording = Recording(
        path.stem, joints=path, known_tracks={0: track} if len(track.frames) else {}
    )
    labels = {task.name: task.one_hot(task.index(action))}
    return Sample(recording, labels=labels, origin=str(path), group=path.stem), training
