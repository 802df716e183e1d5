"""One person's joints without the camera: in torsos from the hips, on a steady clock."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d, median_filter

from manet.measures.signals import (
    CUTOFF,
    RATE,
    derivative,
    lengths,
    low_pass,
    median_of_seen,
    noise_gain,
    running_mean,
    usual,
)
from manet.pose.normalise import HIPS, torso_length
from manet.pose.repair import SHOULDERS, repair
from manet.pose.skeleton import JOINTS, NECK, OTHER_SIDE, PARENTS, PARTS, indexes
from manet.pose.track import seen_points
from manet.recordings.recording import Recording

COUNT = len(PARTS["body"])  # Eyes and ears are left out.
LONGEST_GAP = 0.5  # seconds
CUT = 0.25  # torsos that most joints jump at once
MOST_JITTER, MOST_UNSTEADY = 0.06, 2.5  # torsos; times the jitter of the steadier joints
CLEAR_OF_JITTER = 3  # times its power


class Shot(NamedTuple):
    """A stretch without a cut or a gap. Its unit is about a torso, and the same for all shots."""

    rows: slice
    points: np.ndarray  # (moments, 14, 2)
    seen: np.ndarray  # (moments, 14)
    jitter: np.ndarray  # (14,) variance along each axis, as white noise at RATE
    hips: np.ndarray  # (moments, 2) pixels
    size: np.ndarray  # (moments,) pixels in a unit


@dataclass(frozen=True, eq=False)
class Body:
    """Arrays have a row for each moment, and are NaN where a joint is not seen. y points up."""

    times: np.ndarray  # (T,) seconds, 30 to a second
    points: np.ndarray  # (T, 14, 2) torsos from the middle of the hips, smoothed
    unsmoothed: np.ndarray  # the same before that
    velocities: np.ndarray  # (T, 14, 2) torsos a second
    jitter: np.ndarray  # (T, 14) the variance that jitter gives `unsmoothed` along each axis
    hips: np.ndarray  # (T, 2) pixels
    torso: np.ndarray  # (T,) pixels
    frame_rate: float  # of the poses

    def __getitem__(self, joint: str) -> np.ndarray:
        """(T, 2) of a joint such as 'left_wrist'."""
        return self.points[:, JOINTS.index(joint)]

    def both(self, joint: str) -> np.ndarray:
        """(T, 2, 2) of the right and the left 'wrist', say."""
        return self.points[:, indexes([f"right_{joint}", f"left_{joint}"])]

    @cached_property
    def speeds(self) -> np.ndarray:
        """(T, 14) torsos a second, and 0 wherever jitter alone could explain them."""
        power = np.square(self.velocities).sum(axis=2)
        return np.sqrt(power) * self.signal_share(power, 2 * self.jitter)

    def signal_share(self, power: np.ndarray, jitter: np.ndarray) -> np.ndarray:
        """What to scale a speed by, given its square and the jitter's variance in its places."""
        local, noise = running_mean(np.nan_to_num(power), 0.5), noise_gain(1) * jitter
        return np.sqrt((1 - noise / local.clip(1e-12)).clip(0)) * (local > CLEAR_OF_JITTER * noise)

    @classmethod
    def of(cls, recording: Recording, person: str) -> "Body":
        track = recording.squared(recording.people[person])
        times = recording.seconds(track.frames)
        first, last = np.ceil(times[0] * RATE - 1e-6), np.floor(times[-1] * RATE + 1e-6)
        clock = np.arange(first, max(first, last) + 1) / RATE
        points, raw, velocities = np.full((3, len(clock), COUNT, 2), np.nan, np.float32)
        jitter = np.full((len(clock), COUNT), np.nan, np.float32)
        hips, size = np.full((len(clock), 2), np.nan), np.full(len(clock), np.nan)
        usual_step = float(np.median(np.diff(times))) if len(times) > 1 else 1 / RATE
        for shot in _shots(times, track.joints, clock, usual_step):
            hidden = np.where(shot.seen, 0, np.nan)[..., None]
            smooth = low_pass(shot.points)
            points[shot.rows], raw[shot.rows] = smooth + hidden, shot.points + hidden
            velocities[shot.rows] = derivative(smooth) + hidden
            jitter[shot.rows], hips[shot.rows], size[shot.rows] = shot[3:]
        some = points[np.isfinite(points[:, NECK, 0])][:: len(clock) // 5000 + 1]
        unit = _torso_of(some * 1e3) / 1e3
        scale = np.array((1, -1), np.float32) / np.float32(unit if unit > 1e-3 else np.nan)
        scaled = points * scale, raw * scale, velocities * scale, jitter * scale[0] ** 2
        return cls(clock, *scaled, hips, size / scale[0], 1 / usual_step)


def _shots(times: np.ndarray, joints: np.ndarray, clock: np.ndarray, step: float) -> Iterator[Shot]:
    sizes = _sizes(seen_points(joints[:, :COUNT]), times)
    if np.isnan(sizes).all():
        return
    joints = _unswapped(joints, sizes, step)
    points = seen_points(joints[:, :COUNT])
    jumps = np.nan_to_num(median_of_seen(lengths(np.diff(points, axis=0)))) / sizes[1:]
    around = np.pad(jumps, 1)
    is_cut = jumps > np.maximum(CUT, 4 * np.minimum(around[:-2], around[2:]))
    is_cut &= jumps > 2 * np.maximum(around[:-2], around[2:])
    breaks = np.flatnonzero(is_cut | (np.diff(times) > max(LONGEST_GAP, 2.5 * step))) + 1
    for frames in np.split(np.arange(len(times)), breaks):
        rows = slice(*np.searchsorted(clock, times[frames[[0, -1]]] + (-1e-6, 1e-6)))
        if len(frames) < 5 or rows.stop - rows.start < 2:
            continue
        own = times[frames]
        repaired = repair(own, joints[frames]).joints[:, :COUNT]
        # Zooming and walking are slow, and what changes faster is the joints' jitter.
        second = max(round(1 / step), 1)
        size = median_filter(np.log(sizes[frames]), second | 1, mode="nearest")
        size = np.exp(gaussian_filter1d(size, second / 3, mode="nearest"))
        hips = repaired[:, HIPS, :2].mean(axis=1)
        places = ((repaired[..., :2] - hips[:, None]) / size[:, None, None]).astype(np.float32)
        nearest = np.searchsorted((own[:-1] + own[1:]) / 2, clock[rows])
        is_on_clock = np.abs(own[nearest] - clock[rows]).max() < 1e-4
        # Straight lines between sparse frames would cut the corners of quick movements.
        on_clock = places[nearest] if is_on_clock else make_interp_spline(own, places)(clock[rows])
        jitter = _jitter(own, places, joints[frames, :COUNT, 2] > 0) * _as_white_noise(step)
        yield Shot(
            rows, on_clock, repaired[nearest, :, 2] > 0, jitter, hips[nearest], size[nearest]
        )


def _sizes(points: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(F,) about a torso in pixels. It follows what most bones do, and so no bow or turn."""
    bones = lengths(points - points[:, PARENTS[:COUNT]])
    logs = np.log(np.where(bones > 0, bones, np.nan))
    some = logs[:: len(logs) // 2000 + 1]
    proportions = median_of_seen(some.T)
    proportions = median_of_seen((some - median_of_seen(some - proportions)[:, None]).T)
    sizes = np.exp(median_of_seen(logs - proportions))
    if not (known := np.isfinite(sizes)).any():
        return sizes
    sizes = np.interp(times, times[known], sizes[known])
    sample = points[:: len(logs) // 2000 + 1] / sizes[:: len(logs) // 2000 + 1, None, None]
    return sizes * _torso_of(sample)


def _torso_of(points: np.ndarray) -> float:
    """Of (F, 14, 2) points that are NaN where they are not seen."""
    return torso_length(np.dstack([np.nan_to_num(points), np.isfinite(points[..., 0])]))


def _jitter(times: np.ndarray, places: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(14,) variances, from how far each place lies off the cubic through its four neighbours."""
    middles = np.arange(2, len(times) - 2)[:: len(times) // 3000 + 1]
    windows = middles[:, None] + np.arange(-2, 3)
    gaps = times[windows][:, :, None] - times[windows][:, None] + np.eye(5)
    weights = 1 / gaps.prod(axis=2)  # of the fourth divided difference, for any spacing
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    squares = np.square(np.einsum("wn,wnjd->wjd", weights, places[windows])).sum(axis=2)
    squares[~seen[windows].all(axis=1)] = np.nan
    # The median of a sum of two squared normal variables is 2 ln 2 times their variance.
    variances = median_of_seen(squares.T) / (2 * np.log(2))
    # In sparse frames a limb that never rests looks the same, so the steadier joints set a limit.
    most = np.fmin(MOST_UNSTEADY**2 * usual(variances, 0.25), MOST_JITTER**2)
    return np.nan_to_num(variances).clip(max=most)


def _as_white_noise(step: float) -> float:
    """The variance at RATE that disturbs a speed as a variance of 1 does in frames so far apart."""
    return max(step * RATE, 1) * min(0.55 / step / CUTOFF, 1) ** 3


def _unswapped(joints: np.ndarray, sizes: np.ndarray, step: float) -> np.ndarray:
    """Estimators take left for right in single frames. Nobody turns round and back so fast."""
    shoulders = seen_points(joints[:, SHOULDERS])
    widths = np.nan_to_num(np.diff(shoulders[..., 0])[:, 0] / sizes)
    around = median_filter(widths, max(round(0.7 / step) | 1, 3), mode="mirror")
    swapped = (widths * around < 0) & (np.minimum(np.abs(widths), np.abs(around)) > 0.25)
    return (
        np.where(swapped[:, None, None], joints[:, OTHER_SIDE], joints) if swapped.any() else joints
    )
