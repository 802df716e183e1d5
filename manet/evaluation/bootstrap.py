"""95% intervals from a bootstrap over groups, such as films. docs/statistics.md tests them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

DRAWS = 1000
FEWEST_GROUPS = 3
MOST_GROUPS = 2000  # More are pooled, which bounds the memory and leaves them independent.
TAIL = 0.025


class ConfidenceInterval(NamedTuple):
    """`low` and `high` are None where there are too few groups to tell."""

    value: float
    low: float | None = None
    high: float | None = None


def group_weights(names: Sequence[str] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N,) group names -> (N,) numbers and (G, 1 + DRAWS) weights; the first column is ones.

    The same groups always get the same weights, which is what pairs two runs.
    """
    distinct, numbers = np.unique(names, return_inverse=True)
    count = min(len(distinct), MOST_GROUPS)
    if count < FEWEST_GROUPS:
        return numbers, np.ones((count, 1))
    # A Bayesian bootstrap. No weight is zero, so no draw loses a rare class; and with this
    # shape, a weighted mean varies by exactly its squared standard error.
    drawn = np.random.default_rng(0).standard_gamma(1 - 2 / count, (count, DRAWS))
    return numbers % count, np.hstack([np.ones((count, 1)), drawn])


@dataclass(frozen=True)
class Estimate:
    """A metric in percent under each column of `group_weights`."""

    draws: np.ndarray
    groups: int  # those that it rests on
    floor: float = 0.0
    ceiling: float = 100.0

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def interval(self) -> ConfidenceInterval:
        value, low, high = _interval(self.draws, self.groups)
        if low is None or high is None:
            return ConfidenceInterval(value)
        # Weighting cannot move a score that is all right or all wrong. This is Clopper and
        # Pearson's bound, with each group as one trial.
        doubt = 100 * (1 - TAIL ** (1 / self.groups))
        if high - low < 1e-9 and math.isinf(self.ceiling):
            return ConfidenceInterval(value)
        if high - low < 1e-9 and math.isclose(value, 100):
            low = 100 - doubt
        if high - low < 1e-9 and math.isclose(value, self.floor, abs_tol=1e-9):
            high = doubt
        return ConfidenceInterval(
            value, min(max(low, self.floor), value), max(min(high, self.ceiling), value)
        )


def weighted_sums(values: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(N,) values and group numbers, and (G, B) weights -> (B,) sums."""
    return np.bincount(groups, values, len(weights)) @ weights


def weighted_mean(values: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total, count = (weighted_sums(v, groups, weights) for v in (values, np.ones(len(groups))))
    return total / count


def mean_of(estimates: Sequence[Estimate], groups: int) -> Estimate:
    draws = np.mean([estimate.draws for estimate in estimates], axis=0)
    return Estimate(draws, groups, min(estimate.floor for estimate in estimates))


def mean_over_seeds(seeds: Sequence[Estimate]) -> ConfidenceInterval:
    """With several seeds, the interval covers their choice too."""
    if len(seeds) == 1:
        return seeds[0].interval
    draws, first = np.stack([estimate.draws for estimate in seeds]), seeds[0]
    if not np.ptp(draws):
        return first.interval
    variance = draws[:, 0].var(ddof=1) / len(seeds)
    value, low, high = _interval(draws.mean(axis=0), first.groups, variance, len(seeds) - 1)
    if low is None or high is None:
        return ConfidenceInterval(value)
    return ConfidenceInterval(value, max(low, first.floor), min(high, first.ceiling))


def difference(first: Sequence[Estimate], second: Sequence[Estimate]) -> ConfidenceInterval:
    """The second side's mean over its seeds less the first's, on the same rows."""
    sides = [np.stack([estimate.draws for estimate in side]) for side in (first, second)]
    seed_freedom = len(first) + len(second) - 2
    pooled = sum(len(side) * side[:, 0].var() for side in sides) / max(seed_freedom, 1)
    seed_variance = pooled * (1 / len(first) + 1 / len(second))
    draws = sides[1].mean(axis=0) - sides[0].mean(axis=0)
    found = _interval(draws, first[0].groups, seed_variance, seed_freedom)
    if first[0].interval.low is None or max(np.ptp(side) for side in sides) > 1e-9:
        return found
    # Neither side moves, being all right or all wrong. This is Newcombe's sum of their bounds.
    a, b = (np.array(side[0].interval) - side[0].value for side in (first, second))
    return ConfidenceInterval(
        found.value, found.value - math.hypot(a[2], b[1]), found.value + math.hypot(a[1], b[2])
    )


def _interval(
    draws: np.ndarray, groups: int, seed_variance: float = 0, seed_freedom: int = 0
) -> ConfidenceInterval:
    value, drawn = float(draws[0]), draws[1:]
    if groups < FEWEST_GROUPS:
        return ConfidenceInterval(value)
    variance, freedom = drawn.var() + seed_variance, groups - 1
    if seed_variance:  # Welch and Satterthwaite
        freedom = variance**2 / (drawn.var() ** 2 / freedom + seed_variance**2 / seed_freedom)
    # AP runs high when positives are few, and higher again in the draws. Their percentiles would
    # double that bias; this takes it off.
    centre = 2 * value - drawn.mean()
    reach = stdtrit(freedom, 1 - TAIL) * math.sqrt(variance)
    return ConfidenceInterval(
        value, float(min(centre - reach, value)), float(max(centre + reach, value))
    )
