"""Refusing joints that cannot be what they are taken for, since they would give a wrong table."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from manet.errors import ManetError
from manet.pose.skeleton import indexes, sides
from manet.pose.track import FEWEST_CLASHES, Track, lie_apart, seen_points

# From head to foot. The joints of each level are averaged.
LEVELS = [indexes(names) for names in (["nose"], *map(sides, ("shoulder", "hip", "ankle")))]
SMALLEST_PICTURE = 48  # Pixels. A smaller one shows nobody, and serves only as a clock.
MOSTLY = 0.8


def require_upright(joints: np.ndarray, poses: Path, has_video: bool) -> None:
    """(N, 18, 3) joints of people who hang upside down, or in a video lie on their side."""
    points = seen_points(joints[:: len(joints) // 2000 + 1])
    # Of a pair of joints, one is enough.
    ends = [
        [end.reduce(points[:, level], axis=1) for level in LEVELS] for end in (np.fmin, np.fmax)
    ]
    levels = np.mean(ends, axis=0).swapaxes(0, 1)
    across, down = np.moveaxis(np.diff(levels, axis=1), -1, 0)
    unseen = np.isnan(down)
    if not (judged := ~unseen[:, :2].all(axis=1)).any():
        return
    inverted = (unseen | (down < 0)).all(axis=1) & ~(-down[:, 1] < 1.5 * np.abs(across[:, 1]))
    # Somebody who lies with their head towards the camera has a short torso.
    inverted &= ~(-down[:, 1] < 0.7 * (ends[1][1] - ends[0][1])[:, 0])
    if inverted[judged].mean() > MOSTLY:
        raise ManetError(
            f"{poses} has people upside down. If its y axis points up, pass --orientation y-up; if "
            "they really are, --orientation any."
        )
    sideways = (unseen | (np.abs(across) > np.abs(down))).all(axis=1) & ~unseen[:, 1]
    if has_video and sideways[judged].mean() > MOSTLY:
        raise ManetError(
            f"{poses} has people on their side. If its tool did not turn the video upright, make "
            "the poses again; if they really lie, pass --orientation any."
        )


def require_in_picture(joints: np.ndarray, size: tuple[int, int], poses: Path, video: Path) -> None:
    """An estimator may place some joints just outside the frame, but not many."""
    sample = joints[:: len(joints) // 2000 + 1]
    shares = sample[sample[..., 2] > 0][:, :2] / size
    outside = (np.abs(shares - 0.5) > 0.55).any(axis=1)
    if max(size) >= SMALLEST_PICTURE and len(shares) and outside.mean() > 0.25:
        raise ManetError(
            f"{outside.mean():.0%} of the joints in {poses} lie outside the {size[0]}×{size[1]} "
            f"picture of {video}. If they were found in a copy of another size, give its --size."
        )


def require_steady_ids(tracks: Mapping[int, Track], poses: Path) -> None:
    """Some tools number the people anew in each frame, so that an id leaps from one to another."""
    for person, track in tracks.items() if len(tracks) > 1 else ():
        rows = np.flatnonzero(np.diff(track.frames) <= 2)
        rows = rows[:: len(rows) // 5000 + 1]
        leaps = lie_apart(track.joints[rows], track.joints[rows + 1])
        if leaps.sum() >= max(FEWEST_CLASHES, len(rows) / 50):
            raise ManetError(
                f"In {poses}, the id {person} keeps leaping between people, as after frame "
                f"{track.frames[rows][leaps][0]}. Give each an id with `manet poses`."
            )
