"""How much a body moves, how smoothly, and how rhythmically."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from manet.measures.body import Body
from manet.measures.registered import measure
from manet.measures.signals import (
    RATE,
    derivative,
    is_below,
    mean_of_seen,
    noise_gain,
    running_mean,
    usual,
)
from manet.pose.skeleton import indexes, sides

HEAD, TRUNK = indexes(["nose"]), indexes(["neck", *sides("shoulder")])
ARMS, LEGS = indexes(sides("elbow", "wrist")), indexes(sides("knee", "ankle"))
MOVING = HEAD + TRUNK + ARMS + LEGS
SPEED = "torsos/s"


@measure(SPEED)
def movement(body: Body) -> np.ndarray:
    """Mean speed of the joints that are seen, relative to the hips."""
    return mean_of_seen(body.speeds[:, MOVING])


@measure(SPEED)
def movement_head(body: Body) -> np.ndarray:
    """Speed of the nose, relative to the hips."""
    return mean_of_seen(body.speeds[:, HEAD])


@measure(SPEED)
def movement_trunk(body: Body) -> np.ndarray:
    """Mean speed of the neck and shoulders, relative to the hips."""
    return mean_of_seen(body.speeds[:, TRUNK]) + 0 * mean_of_seen(body.both("hip")[..., 0])


@measure(SPEED)
def movement_arms(body: Body) -> np.ndarray:
    """Mean speed of the elbows and wrists, relative to the hips."""
    return mean_of_seen(body.speeds[:, ARMS])


@measure(SPEED)
def movement_legs(body: Body) -> np.ndarray:
    """Mean speed of the knees and ankles, relative to the hips."""
    return mean_of_seen(body.speeds[:, LEGS])


@measure("share of time")
def stillness(body: Body) -> np.ndarray:
    """No joint is faster than 0.2 torsos a second, over a second."""
    speeds = running_mean(np.nan_to_num(body.speeds[:, MOVING]), 1).max(axis=1)
    return is_below(speeds + 0 * movement(body), 0.2)


@measure("0 to 1")
def smoothness(body: Body) -> np.ndarray:
    """RMS acceleration squared over RMS speed times RMS jerk, in 2 s of the joints that move.

    It is 1 for an even swing or circle, and lower for abrupt movement.
    """
    motion, powers = body.velocities[:, MOVING], []
    moves = body.speeds[:, MOVING] > 0
    for order in (1, 2, 3):
        power = np.square(motion).sum(axis=2) - 2 * noise_gain(order) * body.jitter[:, MOVING]
        powers.append(running_mean(np.nansum(power * moves, axis=1), 2).clip(1e-9))
        motion = derivative(motion)
    ratio = (powers[1] / np.sqrt(powers[0] * powers[2])).clip(max=1)
    return np.where(stillness(body) == 0, ratio, np.nan)


@measure("0 to 1")
def rhythmicity(body: Body) -> np.ndarray:
    """The highest autocorrelation of the joints' velocities at a lag of up to 2 s, in 4 s."""
    return _rhythm(body)[0] + 0 * movement(body)


@measure("Hz")
def rhythm_frequency(body: Body) -> np.ndarray:
    """One over that lag, where rhythmicity is at least 0.5."""
    strength, frequency = _rhythm(body)
    return np.where(strength >= 0.5, frequency, np.nan) + 0 * movement(body)


@measure("degrees/s")
def rotation(body: Body) -> np.ndarray:
    """How fast the shoulders' width across the picture changes. Their full width counts as 90°."""
    right, left = indexes(sides("shoulder"))
    width = body.points[:, left, 0] - body.points[:, right, 0]
    if not (seen := np.isfinite(width)).any():
        return width
    # An estimator may fold the shoulders together for a frame or two, and a turn lasts longer.
    steady = median_filter(
        np.interp(body.times, body.times[seen], width[seen]), RATE // 2, mode="nearest"
    )
    velocity = body.velocities[:, left, 0] - body.velocities[:, right, 0]
    change = np.minimum(np.abs(derivative(steady)), np.abs(velocity))
    share = body.signal_share(change**2, body.jitter[:, left] + body.jitter[:, right])
    return 90 * change * share / np.fmax(usual(np.abs(width), 0.98), 0.5)


@lru_cache(maxsize=1)
def _rhythm(body: Body) -> np.ndarray:
    """(2, T) strengths and frequencies, found once for each second."""
    longest, count = 2 * RATE + 1, len(body.times)
    moving = np.nan_to_num(body.velocities * (body.speeds > 0)[..., None])[:, MOVING]
    velocities = np.pad(moving.reshape(count, -1), ((0, -count % RATE + longest), (0, 0)))
    seen = np.pad(np.isfinite(movement(body)), (0, len(velocities) - count)).astype(np.float32)
    energy = np.square(velocities).sum(axis=1)

    def lagged_sums(early: np.ndarray, late: np.ndarray) -> np.ndarray:
        """(seconds, lags) sums of products, over the pairs that start within about 4 s."""
        blocks = early[:-longest].reshape(-1, RATE, early.shape[1])
        windows = sliding_window_view(late, RATE + longest, axis=0)[::RATE]
        products = sliding_window_view(blocks @ windows, longest + 1, axis=2)
        sums = np.pad(np.einsum("bttl->bl", products), ((2, 1), (0, 0)))
        return sliding_window_view(sums, 4, axis=0).sum(axis=2)

    before, after = (
        lagged_sums(energy[:, None], seen[:, None]),
        lagged_sums(seen[:, None], energy[:, None]),
    )
    correlations = lagged_sums(velocities, velocities) / np.sqrt(before * after).clip(1e-3)
    earlier, middle, later = correlations[:, :-2], correlations[:, 1:-1], correlations[:, 2:]
    # A repeat is a peak after the velocities have reversed, and is seen for a second at least.
    is_repeat = (middle >= earlier) & (middle > later) & (np.minimum.accumulate(earlier, 1) < 0)
    is_repeat &= lagged_sums(seen[:, None], seen[:, None])[:, 1:-1] >= RATE
    peaks = np.where(is_repeat, middle, 0).clip(0, 1)
    strength = peaks.max(axis=1)
    at = np.arange(len(peaks)), (peaks >= 0.85 * strength[:, None]).argmax(axis=1)
    bend = (earlier[at] - 2 * middle[at] + later[at]).clip(max=-1e-9)
    lag = at[1] + 1 + ((earlier[at] - later[at]) / (2 * bend)).clip(-0.5, 0.5)
    return np.repeat([strength, RATE / lag], RATE, axis=1)[:, :count]
