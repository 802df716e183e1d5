"""A person's joints on a steady clock, without the camera's distance."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import percentile_filter, uniform_filter1d

from manet.coding.grid import middles
from manet.datasets.steps import Person, step_edges
from manet.pose.normalise import HIPS, TORSO, torso_length
from manet.pose.repair import repair
from manet.pose.skeleton import NECK, indexes, sides

RATE = 20  # frames a second
BLOCK, MARGIN = 300, 10  # Seconds that are repaired at a time, which bounds the memory.
SIZE_WINDOW = 4.0  # Seconds: long enough for somebody who bows to stand upright again.
# A limb is seen if any of these joints is.
LIMBS = {
    "trunk": [NECK],
    "head": indexes(["nose"]),
    "arms": indexes(sides("wrist")),
    "legs": indexes(sides("ankle")),
}


@dataclass(frozen=True)
class Movement:
    edges: np.ndarray  # (steps + 1,) seconds
    joints: np.ndarray  # (steps, frames in a step, 18, 3) with a torso of 240, and whether seen

    @classmethod
    def of(cls, person: Person, step: float) -> "Movement":
        edges, per_step = step_edges(*person.presence(), step), round(step * RATE)
        edges = edges if len(edges) > 1 else np.array(person.presence())
        moments = edges[0] + (np.arange((len(edges) - 1) * per_step) + 0.5) / RATE
        joints = _repaired(person, moments)
        sizes = _sizes(joints)[:, None] / TORSO
        neck = joints[:, NECK, :2]
        path = (np.diff(neck, axis=0, prepend=neck[:1]) / sizes).cumsum(axis=0)
        joints[..., :2] = (joints[..., :2] - neck[:, None]) / sizes[:, None] + path[:, None]
        return cls(edges, joints.reshape(-1, per_step, *joints.shape[1:]))

    def __len__(self) -> int:
        return len(self.joints)

    def steps(self, start: float, end: float) -> tuple[int, int]:
        """The first step of a span of seconds, and one past its last. There is at least one."""
        first, stop = np.searchsorted(middles(self.edges), [start, end]).tolist()
        first = min(first, len(self) - 1)
        return first, max(stop, first + 1)

    def sees(self, limbs: list[str]) -> np.ndarray:
        """(steps,) whether all of these limbs are seen."""
        seen = self.joints[:, self.joints.shape[1] // 2, :, 2] > 0
        return np.all([seen[:, LIMBS[limb]].any(axis=1) for limb in limbs], axis=0)


def _repaired(person: Person, moments: np.ndarray) -> np.ndarray:
    recording = person.recording
    track = recording.squared(recording.people[person.name])
    times, blocks = recording.seconds(track.frames).round(3), []
    for wanted in np.split(moments, range(BLOCK * RATE, len(moments), BLOCK * RATE)):
        first, stop = np.searchsorted(times, [wanted[0] - MARGIN, wanted[-1] + MARGIN])
        rows = slice(max(first - 1, 0), stop + 1)
        blocks.append(repair(times[rows], track.joints[rows]).at(wanted).astype(np.float32))
    return np.concatenate(blocks)


def _sizes(joints: np.ndarray) -> np.ndarray:
    """(frames,) the torso's length in pixels, which changes as somebody comes nearer."""
    window = int(SIZE_WINDOW * RATE) | 1
    if (joints[:, HIPS, 2] > 0).any(axis=1).mean() > 0.5:
        lengths = np.linalg.norm(joints[:, NECK, :2] - joints[:, HIPS, :2].mean(axis=1), axis=1)
        sizes = percentile_filter(lengths, 75, window, mode="reflect")
    else:
        pieces = np.array_split(joints, len(joints) // window + 1)
        sizes = np.concatenate([np.full(len(piece), torso_length(piece)) for piece in pieces])
    return uniform_filter1d(sizes, RATE + 1).clip(1)
