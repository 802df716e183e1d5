"""Two people: their distance, and the synchrony of their movement by windowed cross-correlation.

The method is that of motion energy analysis (Ramseyer and Tschacher, 2011) and the rMEA package.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from manet.measures.signals import RATE, lengths, mean_of_seen

SAMPLES = 10  # a second
WINDOW, STEP, LONGEST_LAG, SHORTEST = 30, 2, 5, 10  # seconds
SHIFTS = (0.27, 0.38, 0.5, 0.61, 0.73)  # shares of the time together, for the surrogates

COLUMNS = {
    "distance": ("torsos", "Between the two people's hips in the picture, in their mean torso."),
    "synchrony": (
        "Fisher's z",
        "Mean absolute cross-correlation of their movement, in windows of 30 s at lags up to 5 s.",
    ),
    "synchrony_surrogate": ("Fisher's z", "The same with one of them shifted far in time: chance."),
    "peak": ("r", "The highest mean correlation at any one lag."),
    "peak_surrogate": ("r", "The same with one of them shifted far in time."),
    "lag": ("s", "That lag. It is positive where person_b follows person_a."),
}


class Partner(NamedTuple):
    """What a pair needs of a body."""

    times: np.ndarray
    hips: np.ndarray
    torso: np.ndarray
    movement: np.ndarray

    def between(self, start: float, end: float) -> "Partner":
        rows = slice(*np.searchsorted(self.times, (start - 1e-6, end + 1e-6)))
        return Partner(*(values[rows] for values in self))


class Pair:
    """Over the time from when both have appeared until one has left."""

    def __init__(self, a: Partner, b: Partner) -> None:
        span = max(a.times[0], b.times[0]), min(a.times[-1], b.times[-1])
        a, b = a.between(*span), b.between(*span)
        self.times = a.times
        self.distance = lengths(a.hips - b.hips) / ((a.torso + b.torso) / 2)
        seconds = len(self.times) // (STEP * RATE) * STEP
        self.centres = np.empty(0)
        if seconds < SHORTEST:
            return
        first, second = (
            mean_of_seen(each.movement[: seconds * RATE].reshape(-1, RATE // SAMPLES))
            for each in (a, b)
        )
        self.reach = round(min(LONGEST_LAG, seconds / 10) * SAMPLES)
        self.window = min(WINDOW, seconds)
        shifted = (np.roll(second, round(share * len(second))) for share in (0, *SHIFTS))
        self.z = np.stack([self._correlations(first, each) for each in shifted])
        self.centres = span[0] + self.window / 2 + STEP * np.arange(self.z.shape[1])

    def _correlations(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(windows, lags) Fisher's z of Pearson's r, over the samples in which both are seen."""
        block = STEP * SAMPLES
        padded = np.pad(second, self.reach, constant_values=np.nan)
        early, late = (
            np.stack([np.isfinite(x), np.nan_to_num(x), np.nan_to_num(x) ** 2], dtype=float)
            for x in (first, padded)
        )
        lagged = sliding_window_view(late, block + 2 * self.reach, axis=1)[:, ::block]
        lagged, blocks = sliding_window_view(lagged, block, axis=2), early.reshape(3, -1, block)

        def total(x_power: int, y_power: int) -> np.ndarray:
            sums = np.einsum("bt,blt->bl", blocks[x_power], lagged[y_power])
            return sliding_window_view(sums, self.window // STEP, axis=0).sum(axis=2)

        count, x, y = total(0, 0).clip(1), total(1, 0), total(0, 1)
        spreads = total(2, 0) - x**2 / count, total(0, 2) - y**2 / count
        is_usable = (count >= self.window * SAMPLES / 2) & (np.minimum(*spreads) > 1e-6 * count)
        scale = np.sqrt(np.where(is_usable, spreads[0] * spreads[1], np.nan))
        return np.arctanh(((total(1, 1) - x * y / count) / scale).clip(-0.999, 0.999))

    def synchrony(self, start: float, end: float) -> list[float]:
        """The `COLUMNS` after distance, of the windows centred in a span, or else the nearest."""
        if not len(self.centres):
            return [np.nan] * 5
        first, stop = np.searchsorted(self.centres, (start, end))
        first = min(first, len(self.centres) - 1)
        z = self.z[:, first : max(stop, first + 1)]
        overall, by_lag = mean_of_seen(np.abs(z).reshape(len(z), -1)), mean_of_seen(z.mT)
        if np.isnan(overall[0]):
            return [np.nan] * 5
        peaks, lag = np.tanh(np.fmax.reduce(by_lag, axis=1)), np.nanargmax(by_lag[0]) - self.reach
        chance = mean_of_seen(np.stack([overall[1:], peaks[1:]]))
        return [overall[0], chance[0], peaks[0], chance[1], lag / SAMPLES]
