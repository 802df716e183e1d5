"""Self-touch and restless legs. In a picture, a hand in front of the face is on it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from manet.measures.body import Body
from manet.measures.movement import LEGS
from manet.measures.registered import measure
from manet.measures.signals import RATE, is_below, lengths

SHARE = "share of time"
BOUNCE = 3, 7  # Hz


@measure(SHARE)
def arms_to_upper_body(body: Body) -> np.ndarray:
    """A wrist is within 0.4 torsos of the chest, which lies a quarter of the way to the hips."""
    return is_below(_nearest_wrist(body, 0.75 * body["neck"]), 0.4)


@measure(SHARE)
def hand_to_face(body: Body) -> np.ndarray:
    """A wrist is within 0.4 torsos of the nose."""
    return is_below(_nearest_wrist(body, body["nose"]), 0.4)


@measure(SHARE)
def hands_together(body: Body) -> np.ndarray:
    """The wrists are within 0.3 torsos of each other."""
    return is_below(lengths(body["left_wrist"] - body["right_wrist"]), 0.3)


@measure(SHARE)
def leg_bounce(body: Body) -> np.ndarray:
    """A knee or an ankle swings up and down at 3 to 7 Hz, by 0.01 torsos or more each way.

    That one frequency holds 60% of its movement in 3 s. It takes poses at 14 fps or more.
    """
    count, length = len(body.times), 3 * RATE
    if body.frame_rate < 2 * BOUNCE[1] or count < length:
        return np.full(count, np.nan)
    windows = sliding_window_view(body.unsmoothed[:, LEGS, 1], length, axis=0)[:: RATE // 2]
    taper = np.hanning(length)
    spectra = np.fft.rfft((windows - windows.mean(axis=2, keepdims=True)) * taper)
    # Scaled so that a sine's bins sum to its amplitude squared. There are three bins to a hertz.
    power = 4 * np.abs(spectra[..., 1 : 3 * BOUNCE[1] + 2]) ** 2 / (length * np.square(taper).sum())
    peak = sliding_window_view(power[..., 3 * BOUNCE[0] - 2 :], 3, axis=2).sum(axis=3).max(axis=2)
    bounces = np.fmax.reduce(is_below(-peak, -np.maximum(0.6 * power.sum(axis=2), 0.01**2)), axis=1)
    nearest = np.round((np.arange(count) - length / 2) / (RATE // 2)).astype(int)
    return bounces[nearest.clip(0, len(bounces) - 1)]


def _nearest_wrist(body: Body, place: np.ndarray) -> np.ndarray:
    return np.fmin.reduce(lengths(body.both("wrist") - place[:, None]), axis=1)
