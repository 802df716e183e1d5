"""From detections to people. One tracker serves the estimator and every other tool."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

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
NO_MATCH = 1e6


@dataclass
class _Open:
    """Somebody who may yet be seen again. Unseen joints are NaN."""

    points: np.ndarray
    size: float
    time: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    rows: list[int] = field(default_factory=list)

    def expected(self, time: float) -> np.ndarray:
        return self.points + self.velocity * min(time - self.time, 1)

    def see(self, row: int, points: np.ndarray, size: float, time: float) -> None:
        moves = (points - self.points)[~np.isnan(points + self.points)[:, 0]]
        if len(moves) and time > self.time:
            share = 1 - np.exp((self.time - time) / 0.2)
            # The middle joint's move, since a stray one may have leapt across the picture.
            self.velocity += share * (
                np.sort(moves, axis=0)[len(moves) // 2] / (time - self.time) - self.velocity
            )
        self.points, self.size, self.time = points, size, time
        self.rows.append(row)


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
    """(A, 18, 2) and (B, 18, 2) -> (A, B), over the joints that both have; inf without any."""
    distances = np.linalg.norm(first[:, None] - second, axis=-1)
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
    for frame, group in groupby(rows.tolist(), detections.frames.__getitem__):
        points = seen_points(detections.joints[in_frame := list(group)])
        time, sizes = times[frame], body_sizes(points)
        present = [person for person in present if time - person.time <= LONGEST_ABSENCE]
        matched = dict(_match(present, points, sizes, time)) if present else {}
        for i, row in enumerate(in_frame):
            if (person := matched.get(i)) is None:
                everybody.append(person := _Open(points[i], sizes[i], time))
                present.append(person)
            person.see(row, points[i], sizes[i], time)
    return [person.rows for person in everybody]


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
