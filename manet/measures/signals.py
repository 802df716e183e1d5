"""Arithmetic along time, on a steady clock, with NaN for what is not seen."""

import numpy as np
from scipy.ndimage import convolve1d, uniform_filter1d

RATE = 30  # moments a second
CUTOFF = 4.5  # Hz, at which half of an amplitude is kept. Faster than this is jitter.
_TAPS = np.sinc(2 * CUTOFF / RATE * np.arange(-12, 13)) * np.hamming(25)
LOW_PASS = _TAPS / _TAPS.sum()


def low_pass(values: np.ndarray) -> np.ndarray:
    """Along the first axis. A trend goes on past the ends, so speeds hold there."""
    reach = len(LOW_PASS) // 2
    widths = [(reach, reach)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, widths, "reflect", reflect_type="odd")
    return convolve1d(padded, LOW_PASS, axis=0)[reach:-reach]


def derivative(values: np.ndarray) -> np.ndarray:
    """For each second."""
    return np.gradient(values, 1 / RATE, axis=0) if len(values) > 1 else 0 * values


def noise_gain(derivatives: int) -> float:
    """The variance that white noise of variance 1 has after `low_pass` and so many derivatives."""
    response = np.pad(LOW_PASS, 5)
    for _ in range(derivatives):
        response = derivative(response)
    return float(np.square(response).sum())


def running_mean(values: np.ndarray, seconds: float) -> np.ndarray:
    return uniform_filter1d(values, int(seconds * RATE) | 1, axis=0, mode="reflect")


def mean_of_seen(values: np.ndarray) -> np.ndarray:
    """Over the last axis, and NaN where all are."""
    counts = np.isfinite(values).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(counts, counts, np.nan)


def median_of_seen(values: np.ndarray) -> np.ndarray:
    """The same for the median. NumPy's own takes ten times as long."""
    ordered, counts = np.sort(values, axis=-1), np.isfinite(values).sum(axis=-1, keepdims=True)
    middles = np.take_along_axis(ordered, np.concatenate([(counts - 1) // 2, counts // 2], -1), -1)
    return middles.mean(axis=-1)


def usual(values: np.ndarray, quantile: float) -> float:
    seen = values[np.isfinite(values)]
    return float(np.quantile(seen, quantile)) if len(seen) else np.nan


def is_below(values: np.ndarray, limit: float | np.ndarray) -> np.ndarray:
    """1, 0 or NaN, whose mean is a share of the time."""
    return np.where(np.isnan(values), np.nan, values < limit)


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.hypot(vectors[..., 0], vectors[..., 1])
