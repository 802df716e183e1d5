"""Samples as repaired, normalised joints at evenly spaced times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from manet.coding.grid import middles
from manet.datasets.inputs.base import Config, Input, Preprocess, Views, evenly_spaced, locate_each
from manet.datasets.sample import Sample, label_matrix
from manet.datasets.steps import STEP
from manet.datasets.transforms.augment import JointAugment
from manet.errors import AbsentError, ManetError, construct
from manet.pose.draw import draw_skeleton
from manet.pose.normalise import TORSO, normalise
from manet.pose.repair import Motion, repair
from manet.pose.skeleton import JOINTS, mirrored
from manet.recordings.recording import Recording
from manet.registry import INPUTS
from manet.tasks import Task

# A long recording is repaired in blocks of so many seconds, which bounds the memory.
BLOCK, MARGIN = 300, 10


@dataclass(frozen=True)
class Block:
    """Joints that are repaired when they are first needed, once for all windows within them."""

    times: np.ndarray
    joints: np.ndarray

    @cached_property
    def motion(self) -> Motion:
        return repair(self.times, self.joints)


class Window(NamedTuple):
    block: Block
    start: float  # seconds
    end: float
    may_flip: bool = True


@INPUTS.register_module("MotionDataset")
@dataclass(kw_only=True)
class MotionInput(Input[Window]):
    """Views are (length, 18, 3) float32: x and y with a torso of 240, and whether each was seen.

    Args:
        length: Frames in a view. They are interpolated, so a recording's rate does not matter.
        window: Seconds around the sample's middle. None takes the sample's own range.
        adjacent: Centre each frame on the neck's mean over this many, or None for the whole view,
            which keeps the body's own movement.
        augment: Arguments of `JointAugment`, for training.
        test_mirror: Average each test view with its mirror image.
    """

    length: int = 30
    window: float | None = None
    adjacent: int | None = None
    augment: Config | None = None
    test_mirror: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.length < 8 or (self.window is not None and self.window <= 0):
            raise ManetError("dataset.length must be at least 8, and dataset.window above 0.")
        self.augmenter = construct(JointAugment, self.augment or {})

    @property
    def default_step(self) -> float | None:
        return STEP if self.window else None

    def locate(self, samples: Sequence[Sample]) -> list[Window | ManetError]:
        blocks: dict[tuple[Recording, str, int], Block] = {}

        def window_of(sample: Sample, recording: Recording) -> Window:
            start, end = self._span(sample, recording)
            number = int((sample.step or (start,))[0] // BLOCK) if self.window else 0
            if (key := (sample.recording, sample.person, number)) not in blocks:
                blocks[key] = self._block(recording, sample.person, number)
            if not len(blocks[key].times):
                raise AbsentError(f"the person is not seen near {start:.0f} s.")
            return Window(blocks[key], start, end)

        return locate_each(samples, window_of)

    def _span(self, sample: Sample, recording: Recording) -> tuple[float, float]:
        if self.window is None:
            frames = recording.track(sample.person, sample.start, sample.end).frames
            return tuple(recording.seconds(frames[[0, -1]]).tolist())
        if sample.step:
            (middle,) = middles(np.array(sample.step))
        elif recording.rate:
            end = recording.track(sample.person).frames[-1] if sample.end is None else sample.end
            middle = recording.seconds([sample.start, end]).mean()
        else:
            raise ManetError("dataset.window is in seconds, so this row needs an fps.")
        return middle - self.window / 2, middle + self.window / 2

    def _block(self, recording: Recording, person: str, number: int) -> Block:
        track = recording.squared(recording.people[recording.find(person)])
        times = recording.seconds(track.frames)
        if self.window is None:
            return Block(times, track.joints)
        times = times.round(3)  # to the millisecond, as the steps are
        reach = np.array([-1, 1]) * max(MARGIN, 2 * self.window)
        rows = slice(*np.searchsorted(times, BLOCK * np.array([number, number + 1]) + reach))
        return Block(times[rows], track.joints[rows])

    def views(self, content: Window, rng: np.random.Generator | None) -> Views:
        block, start, end, may_flip = content
        shares = self.augmenter.times(self.length, rng) if rng else np.linspace(0, 1, self.length)
        joints = normalise(block.motion.at(start + shares * (end - start)), self.adjacent)
        if rng:
            views = [self.augmenter.pose(joints, rng, may_flip)]
        else:
            views = [joints, mirrored(joints)] if self.test_mirror else [joints]
        return np.array(views, np.float32), np.ones(len(views))

    def example(self, rng: np.random.Generator) -> np.ndarray:
        joints = rng.normal(0, TORSO, (self.length, len(JOINTS), 3)) * (1, 1, 0) + (0, 0, 1)
        return joints.astype(np.float32)

    def variant(self, content: Window) -> str:
        return "" if content.may_flip else "never mirrored"

    def pictures(self, view: np.ndarray, preprocess: Preprocess) -> Sequence[np.ndarray]:
        poses = evenly_spaced(view) * (36 / TORSO, 36 / TORSO, 1) + (80, 50, 0)
        return [draw_skeleton(np.full((160, 160, 3), 245, np.uint8), pose) for pose in poses]

    def prepare_training(
        self, samples: Sequence[Sample], contents: list[Window], tasks: Mapping[str, Task]
    ) -> list[str]:
        """Do not mirror two classes that are each other's mirror images, such as a raised left
        hand and a raised right one. They would become one class.
        """
        if not self.augmenter.flip:
            return []
        notes = []
        for name, task in tasks.items():
            members = [np.flatnonzero(column == 1) for column in label_matrix(samples, task).T]
            poses = {i: self._mean_pose(contents, r) for i, r in enumerate(members) if len(r)}
            for a, b in combinations(poses, 2):
                as_it_is = np.std((poses[a] - poses[b])[..., :2])
                in_a_mirror = np.std((mirrored(poses[a]) - poses[b])[..., :2])
                if in_a_mirror < min(as_it_is / 2, TORSO / 10):
                    for i in (*members[a], *members[b]):
                        contents[i] = contents[i]._replace(may_flip=False)
                    pair = f"{task.labels[a]} and {task.labels[b]}"
                    notes.append(f"{name}: {pair} are mirror images, so neither is mirrored.")
        return notes

    def _mean_pose(self, contents: Sequence[Window], rows: np.ndarray) -> np.ndarray:
        """(2, 18, 3): the mean of some of these samples, in each half of the view."""
        views = [self.views(contents[i], None)[0][0] for i in rows[:: len(rows) // 24 + 1]]
        return np.stack([half.mean(axis=0) for half in np.array_split(np.mean(views, axis=0), 2)])
