"""Mending what pose estimators get wrong, so that every joint has a plausible place."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from manet.pose.normalise import torso_length
from manet.pose.skeleton import JOINTS, NECK, OTHER_SIDE, PARENTS, indexes

SHOULDERS = indexes(["right_shoulder", "left_shoulder"])
LARGEST_JUMP = 0.5  # torsos, from the median of five frames
LONGEST_GAP = 1.0  # seconds
TOLERANCE = 1e-9  # for rounding errors in times
# How far below its parent a joint hangs, in torsos.
HANGING = {"nose": -0.35, "elbow": 0.58, "wrist": 0.5, "hip": 1.0, "knee": 0.8, "ankle": 0.8}


class Motion(NamedTuple):
    """A person's movement, with a place for every joint at every time."""

    times: np.ndarray  # (F,) rising seconds
    joints: np.ndarray  # (F, 18, 3) x, y, and 1 if the place is known or 0 if it is a guess

    def at(self, times: np.ndarray) -> np.ndarray:
        """(T,) seconds -> (T, 18, 3), interpolated. Far from any sighting, nothing is known."""
        after = np.searchsorted(self.times, times).clip(max=len(self.times) - 1)
        before = (after - 1).clip(0)
        first, last = self.times[before], self.times[after]
        share = ((times - first) / np.maximum(last - first, TOLERANCE)).clip(0, 1)[:, None, None]
        joints = self.joints[before] * (1 - share) + self.joints[after] * share
        nearest = np.minimum(np.abs(times - first), np.abs(times - last))
        near = nearest <= LONGEST_GAP / 2 + TOLERANCE
        joints[..., 2] = (joints[..., 2] >= 0.5 - TOLERANCE) & near[:, None]
        return joints


def repair(times: np.ndarray, joints: np.ndarray) -> Motion:
    """(F,) seconds and (F, 18, 3) joints -> the same without wrong detections and gaps.

    A joint is known where it was seen, and across a short gap.
    """
    points, seen = joints[..., :2].copy(), joints[..., 2] > 0
    for stand_ins in (SHOULDERS, list(range(len(JOINTS)))):
        rows = ~seen[:, NECK] & seen[:, stand_ins].any(axis=1)
        weights = seen[rows][:, stand_ins, None]
        points[rows, NECK] = (points[rows][:, stand_ins] * weights).sum(1) / weights.sum(1)
        seen[rows, NECK] = True
        if seen[:, NECK].any():
            break
    torso = torso_length(np.dstack([points, seen]))

    filled = _interpolate(times, points, seen)
    jumps = np.linalg.norm(filled - median_filter(filled, (5, 1, 1), mode="mirror"), axis=-1)
    seen &= (jumps < LARGEST_JUMP * torso) | (len(times) < 5)
    # A hidden joint moves with the body, so gaps are filled relative to the neck.
    neck = _interpolate(times, points[:, [NECK]], seen[:, [NECK]])
    points = neck + _interpolate(times, points - neck, seen)

    ever = seen.sum(axis=0) > 0
    for joint in np.flatnonzero(~ever):
        twin = OTHER_SIDE[joint]
        if ever[twin] and ever[PARENTS[twin]]:  # Mostly the far limb of someone in profile.
            bone = points[:, twin] - points[:, PARENTS[twin]]
        else:
            bone = np.array([0, torso * HANGING.get(JOINTS[joint].split("_")[-1], 0)])
        points[:, joint] = points[:, PARENTS[joint]] + bone
    known = _gap_lengths(times, seen) <= LONGEST_GAP + TOLERANCE
    return Motion(times, np.dstack([points, known]).astype(np.float32))


def _interpolate(times: np.ndarray, points: np.ndarray, seen: np.ndarray) -> np.ndarray:
    filled = points.copy()
    for joint in np.flatnonzero(seen.any(axis=0) & ~seen.all(axis=0)):
        sighted = seen[:, joint]
        for axis in (0, 1):
            filled[:, joint, axis] = np.interp(times, times[sighted], points[sighted, joint, axis])
    return filled


def _gap_lengths(times: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(F, 18) seconds between the sightings on either side, or the track's end; 0 where seen."""
    before = np.maximum.accumulate(np.where(seen, times[:, None], times[0]))
    after = np.minimum.accumulate(np.where(seen, times[:, None], times[-1])[::-1])[::-1]
    return np.where(seen.any(axis=0), after - before, np.inf)
