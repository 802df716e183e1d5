"""From detections to people. One tracker serves the estimator and every other tool."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from manet.pose.detections import Detections
from manet.pose.skeleton import PARENTS
from manet.pose.track import Track, body_sizes, seen_points

FEWEST_JOINTS = 4
LONGEST_ABSENCE = 3.0  # seconds
SHORTEST_TRACK, STAYING = 1.0, 5.0
# A match may lie this many body sizes off, and that much more for each second unseen, up to one.
GATE, GATE_PER_SECOND = 0.35, 0.5
MOST_FLICKER = 0.15  # dropouts for each sighting
SMALL, MOST_SHIMMER = 80, 0.06  # pixels; the share by which a bone changes between sightings
SAMPLE = 1000  # sightings, from which a size or a shimmer is judged
NEAR, APART = 0.08, 0.25  # body sizes from one frame to the next, for a match beyond doubt
REMEMBERED = 60  # sightings
NO_MATCH = 1e6


@dataclass
class _Open:
    """Somebody who may yet be seen again. Unseen joints are NaN."""

    points: np.ndarray
    size: Any
    time: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    rows: list[int] = field(default_factory=list)
    known: int = 0  # how many of those the fields above have taken in

    def expected(self, time: float) -> np.ndarray:
        return self.points + self.velocity * min(time - self.time, 1)

    def catch_up(self, detections: Detections, times: np.ndarray) -> None:
        """Take in the rows that were added since the last call. Only the latest still matter."""
        rows, self.known = self.rows[self.known :][-REMEMBERED:], len(self.rows)
        if not rows:
            return
        points = np.concatenate([self.points[None], seen_points(detections.joints[rows])])
        moments = np.append(self.time, times[detections.frames[rows]])
        # The middle joint's move, since a stray one may have leapt across the picture.
        moves = np.sort(np.diff(points, axis=0), axis=1)
        counts = (~np.isnan(moves[..., 0])).sum(axis=1).tolist()
        for move, count, seconds in zip(moves, counts, np.diff(moments).tolist(), strict=True):
            if count and seconds > 0:
                share = 1 - math.exp(-seconds / 0.2)
                self.velocity += share * (move[count // 2] / seconds - self.velocity)
        self.points, self.size, self.time = points[-1], body_sizes(points[-1]), moments[-1]


def track(
    detections: Detections, times: np.ndarray, cuts: list[int], looked: Sequence[int] | None = None
) -> list[Track]:
    """People in the order that they appear, without detections that are brief, flicker or shimmer.

    Args:
        times: The seconds at which each frame is shown.
        cuts: The frames that begin a new shot. Nobody is followed across one.
        looked: The frames in which people were looked for, if not all.
    """
    frames, joints = detections.frames, detections.joints
    usable = np.flatnonzero((joints[..., 2] > 0).sum(axis=1) >= FEWEST_JOINTS)
    usable = usable[np.argsort(frames[usable], kind="stable")]
    sampled = np.arange(len(times)) if looked is None else np.array(looked)
    people, usual_size = (
        [],
        float(np.median(body_sizes(_some(joints, usable)))) if len(usable) else 0,
    )
    for first, stop in pairwise([0, *cuts, len(times)]):
        rows = usable[slice(*np.searchsorted(frames[usable], (first, stop)))]
        shortest = min(SHORTEST_TRACK, (times[stop - 1] - times[first]) / 2)
        for sightings in _follow(rows, detections, times):
            seen = frames[sightings]
            if times[seen[-1]] - times[seen[0]] < shortest:
                continue
            skips = np.diff(np.searchsorted(sampled, seen)) - 1
            small = np.median(body_sizes(_some(joints, sightings))) <= max(usual_size / 3, SMALL)
            # Somebody who is hard to see drops out often too, but is large and stays.
            stays = not small and times[seen[-1]] - times[seen[0]] >= STAYING and skips.mean() < 1
            flickers = len(skips) and np.mean(skips > 0) > MOST_FLICKER and not stays
            if not flickers and not (small and _shimmers(seen_points(joints[sightings[:SAMPLE]]))):
                people.append(Track(seen, joints[sightings]))
    return people


def mean_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(..., A, 18, 2) and (..., B, 18, 2) -> (..., A, B) over shared joints; inf without any."""
    offsets = first[..., None, :, :] - second[..., None, :, :, :]
    distances = np.hypot(offsets[..., 0], offsets[..., 1])
    common = (~np.isnan(distances)).sum(axis=-1)
    return np.where(common, np.nansum(distances, axis=-1) / common.clip(1), np.inf)


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(A, B) shares of the smaller box that lie in the other."""
    (a, b), (c, d) = (
        (np.fmin.reduce(p, axis=1), np.fmax.reduce(p, axis=1)) for p in (first, second)
    )
    common = (np.minimum(b[:, None], d) - np.maximum(a[:, None], c)).clip(0).prod(axis=-1)
    return common / np.minimum((b - a).prod(axis=1)[:, None], (d - c).prod(axis=1)).clip(1)


def _shimmers(points: np.ndarray) -> bool:
    """A small figure whose bones change their length from frame to frame is furniture."""
    bones = np.linalg.norm(points[:, 2:14] - points[:, PARENTS[2:14]], axis=-1).clip(1e-3)
    changes = np.abs(np.diff(np.log(bones), axis=0))
    return np.isnan(changes).all() or np.nanmedian(changes) > MOST_SHIMMER


def _some(joints: np.ndarray, rows: np.ndarray | list[int]) -> np.ndarray:
    return seen_points(joints[rows[:: len(rows) // SAMPLE + 1]])


def _follow(rows: np.ndarray, detections: Detections, times: np.ndarray) -> list[list[int]]:
    everybody: list[_Open] = []
    present: list[_Open] = []
    latest: list[_Open] = []  # whose each row of the last frame was
    frames, starts, counts = np.unique(
        detections.frames[rows], return_index=True, return_counts=True
    )
    earlier = _obvious_links(detections.joints, rows, starts, counts, times[frames])
    all_rows, moments = rows.tolist(), times[frames].tolist()
    for start, count, time in zip(starts.tolist(), counts.tolist(), moments, strict=True):
        in_frame = all_rows[start : start + count]
        if earlier[start] >= 0:
            latest = [latest[i] for i in earlier[start : start + count]]
            for person, row in zip(latest, in_frame, strict=True):
                person.rows.append(row)
            continue
        for person in present:
            person.catch_up(detections, times)
        points = seen_points(detections.joints[in_frame])
        sizes = body_sizes(points)
        present = [person for person in present if time - person.time <= LONGEST_ABSENCE]
        matched = dict(_match(present, points, sizes, time)) if present else {}
        for i, row in enumerate(in_frame):
            if i not in matched:
                everybody.append(matched.setdefault(i, _Open(points[i], sizes[i], time)))
                present.append(matched[i])
            matched[i].rows.append(row)
        latest = [matched[i] for i in range(count)]
    return [person.rows for person in everybody]


def _obvious_links(
    joints: np.ndarray, rows: np.ndarray, starts: np.ndarray, counts: np.ndarray, times: np.ndarray
) -> list[int]:
    """Each row's place in the frame before, or -1 for all rows of a frame that needs matching.

    Most frames have the same people as the last, each still near their own place and far from any
    other's. Those are found all at once.
    """
    links = np.full(len(rows), -1)
    follows = np.flatnonzero((np.diff(counts) == 0) & (np.diff(times) <= 0.5)) + 1
    for count in np.unique(counts[follows]).tolist():
        frames = follows[counts[follows] == count]
        for some in np.array_split(frames, min(len(frames) * count**2 // 2048 + 1, len(frames))):
            places = starts[some, None] + np.arange(count)
            now, before = (seen_points(joints[rows[at]]) for at in (places, places - count))
            sizes, known = body_sizes(now)[:, :, None], body_sizes(before)[:, None]
            offsets = mean_distances(now, before) / np.maximum(sizes, known)
            near = (offsets < NEAR) & (np.abs(np.log(sizes / known)) < 0.4)
            is_clear = (near | (offsets > APART)).all(axis=(1, 2))
            is_clear &= (near.sum(axis=1) == 1).all(axis=1) & (near.sum(axis=2) == 1).all(axis=1)
            links[places[is_clear]] = near[is_clear].argmax(axis=2)
    return links.tolist()


def _match(
    present: list[_Open], points: np.ndarray, sizes: np.ndarray, time: float
) -> list[tuple[int, _Open]]:
    known = np.array([person.size for person in present])[:, None]
    unseen = np.array([min(time - person.time, 1) for person in present])[:, None]
    expected = np.array([person.expected(time) for person in present])
    offsets = mean_distances(expected, points) / np.maximum(known, sizes)
    growth = np.abs(np.log(sizes / known))
    # A tumble, or a body that is half out of the picture, moves every joint but keeps its box.
    close = (offsets < GATE + GATE_PER_SECOND * unseen) | (
        (_overlaps(expected, points) > 0.3) & (unseen <= 0.5)
    )
    allowed = close & (growth < np.log(2.5))
    # Stray joints change the box and the mean, but most of the others stay where they were.
    distances = np.linalg.norm(expected[:, None] - points, axis=-1)
    in_place = (distances < 0.1 * np.minimum(known, sizes)[..., None]).sum(axis=-1)
    steady = (in_place >= FEWEST_JOINTS) & (2 * in_place > (~np.isnan(distances)).sum(axis=-1))
    offsets, growth = np.where(steady, offsets.clip(max=0.1), offsets), np.where(steady, 0, growth)
    allowed |= steady
    # Whoever was just seen comes before a stray detection that lingers nearby.
    costs = np.where(allowed, offsets.clip(max=1) + 0.2 * growth + 0.2 * unseen, NO_MATCH)
    return [
        (j, present[i]) for i, j in zip(*linear_sum_assignment(costs), strict=True) if allowed[i, j]
    ]
