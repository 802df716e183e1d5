"""Mending what pose estimators get wrong, so that every joint has a plausible place."""

import numpy as np
from scipy.ndimage import median_filter

from manet.pose.normalise import torso_length
from manet.pose.skeleton import JOINTS, NECK, OTHER_SIDE, PARENTS, indexes
from manet.pose.track import Track

SHOULDERS = indexes(["right_shoulder", "left_shoulder"])
LARGEST_JUMP = 0.5  # torsos, from the median of five frames
LONGEST_GAP = 1.0  # seconds
# How far below its parent a joint hangs, in torsos.
HANGING = {"nose": -0.35, "elbow": 0.58, "wrist": 0.5, "hip": 1.0, "knee": 0.8, "ankle": 0.8}


def repair(track: Track, rate: float) -> Track:
    """Replace wrong detections and fill gaps.

    The confidence becomes 1 where a joint was seen or bridges a short gap, and 0 where its place
    is a guess.
    """
    frames, points, seen = track.frames, track.joints[..., :2].copy(), track.joints[..., 2] > 0
    for stand_ins in (SHOULDERS, list(range(len(JOINTS)))):
        rows = ~seen[:, NECK] & seen[:, stand_ins].any(axis=1)
        weights = seen[rows][:, stand_ins, None]
        points[rows, NECK] = (points[rows][:, stand_ins] * weights).sum(1) / weights.sum(1)
        seen[rows, NECK] = True
        if seen[:, NECK].any():
            break
    torso = torso_length(np.dstack([points, seen]))

    filled = _interpolate(frames, points, seen)
    jumps = np.linalg.norm(filled - median_filter(filled, (5, 1, 1), mode="mirror"), axis=-1)
    seen &= (jumps < LARGEST_JUMP * torso) | (len(frames) < 5)
    # A hidden joint moves with the body, so gaps are filled relative to the neck.
    neck = _interpolate(frames, points[:, [NECK]], seen[:, [NECK]])
    points = neck + _interpolate(frames, points - neck, seen)

    ever = seen.sum(axis=0) > 0
    for joint in np.flatnonzero(~ever):
        twin = OTHER_SIDE[joint]
        if ever[twin] and ever[PARENTS[twin]]:  # Mostly the far limb of someone in profile.
            bone = points[:, twin] - points[:, PARENTS[twin]]
        else:
            bone = np.array([0, torso * HANGING.get(JOINTS[joint].split("_")[-1], 0)])
        points[:, joint] = points[:, PARENTS[joint]] + bone
    known = _gap_lengths(frames, seen) <= LONGEST_GAP * rate
    return Track(frames, np.dstack([points, known]).astype(np.float32))


def _interpolate(frames: np.ndarray, points: np.ndarray, seen: np.ndarray) -> np.ndarray:
    filled = points.copy()
    for joint in np.flatnonzero(seen.any(axis=0) & ~seen.all(axis=0)):
        own = seen[:, joint]
        for axis in (0, 1):
            filled[:, joint, axis] = np.interp(frames, frames[own], points[own, joint, axis])
    return filled


def _gap_lengths(frames: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(F, 18) frames between the sightings on either side, or the track's end; 0 where seen."""
    before = np.maximum.accumulate(np.where(seen, frames[:, None], frames[0]))
    after = np.minimum.accumulate(np.where(seen, frames[:, None], frames[-1])[::-1])[::-1]
    return np.where(seen.any(axis=0), after - before, np.inf)
