"""From the probabilities of classes and their phases at each step to bouts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from manet.coding.grid import runs
from manet.spotting.networks import PHASES

FLOOR = 0.1  # the probability above which a class may be under way
EXTENT = 0.4  # A bout reaches as far as its probability is this share of its highest.
CLEAR_PHASE = 0.3  # the lead of a bout's end over its beginning, or the reverse, that counts
LONGEST_PHASE = 2.0  # seconds that a beginning or an end takes
LONGEST_SCALE = 4.0  # Seconds: what is longer is smoothed and bridged no further.


@dataclass(frozen=True)
class ClassRules:
    """How the bouts of one class are told. Times are in seconds."""

    label: str
    usual: float  # the examples' median length
    longest: float
    is_held: bool  # It has no course from a beginning to an end, and so no repeats to count.
    limbs: list[str]  # that must be seen
    smooth: float
    shortest: float
    bridge: float  # the longest dip that does not end a bout
    peak: float = 0.5  # the score that a bout must reach

    @classmethod
    def of(
        cls, label: str, lengths: Sequence[float], is_held: bool, limbs: list[str]
    ) -> "ClassRules":
        usual, longest = np.quantile(lengths, [0.5, 0.9]).round(2).tolist()
        scale = min(usual, LONGEST_SCALE)
        smooth, shortest = round(scale / 4, 2), round(min(scale / 4, min(lengths) / 2), 2)
        bridge = round(scale / (2 if is_held else 8), 2)
        return cls(label, usual, longest, is_held, limbs, smooth, shortest, bridge)


class Bout(NamedTuple):
    first: int  # steps
    stop: int
    label: int
    score: float


def phases_of(count: int, step: float) -> np.ndarray:
    """(count, PHASES): how far each step of a bout is its beginning, its middle and its end."""
    times = (np.arange(count) + 0.5) * step
    begins = (1.5 * (1 - times / min(count * step / 2, LONGEST_PHASE))).clip(0, 1)
    return np.column_stack([begins, 1 - begins - begins[::-1], begins[::-1]]).astype(np.float32)


def smoothed(probabilities: np.ndarray, rules: Sequence[ClassRules], step: float) -> np.ndarray:
    """(steps, outputs) -> (steps, classes, PHASES), without background."""
    phases = probabilities[:, 1:].reshape(len(probabilities), -1, PHASES).copy()
    for label, own in enumerate(rules):
        if own.smooth:  # This spread is that of a plain mean over so long.
            spread = own.smooth / step / 12**0.5
            phases[:, label] = gaussian_filter1d(phases[:, label], spread, 0, mode="nearest")
    return phases


def candidates(phases: np.ndarray, rules: Sequence[ClassRules], step: float) -> list[Bout]:
    """The bouts in `smoothed` probabilities, whether or not they reach their class's peak."""
    scores = phases.sum(axis=2)
    winners = np.where(scores.max(axis=1) > FLOOR, scores.argmax(axis=1), -1)
    found = []
    for first, stop, label in _bridged(runs(winners), rules, step):
        own = rules[label]
        cuts = [] if own.is_held else _repeats(phases[first:stop, label])
        for start, end in pairwise([first, *(first + cut for cut in cuts), stop]):
            values = scores[start:end, label]
            inside = np.flatnonzero(values >= EXTENT * values.max())[[0, -1]].tolist()
            # A recording may be shorter than a usual bout, and is not held against it.
            best = min(max(round(0.6 * min(own.usual, LONGEST_SCALE) / step), 1), len(scores))
            score = float(np.sort(values)[-best:].sum() / best)
            if (inside[1] + 1 - inside[0]) * step >= min(own.shortest, len(scores) * step) - 1e-6:
                found.append(Bout(start + inside[0], start + inside[1] + 1, label, score))
    return found


def _bridged(
    stretches: list[tuple[int, int, int]], rules: Sequence[ClassRules], step: float
) -> Iterator[tuple[int, int, int]]:
    """Join the stretches of a class across its dips, unless another's bout lies in one."""
    joined: list[tuple[int, int, int]] = []
    for first, stop, label in (stretch for stretch in stretches if stretch[2] >= 0):
        for back, (start, end, earlier) in enumerate(reversed(joined), 1):
            if (first - end) * step > rules[label].bridge + 1e-6:
                break
            if earlier == label:
                first, joined = start, joined[:-back]
                break
            if (end - start) * step >= rules[earlier].shortest:
                break
        joined.append((first, stop, label))
    return iter(joined)


def _repeats(phases: np.ndarray) -> list[int]:
    """(steps, PHASES) of one class -> the steps at which an end gives way to a new beginning."""
    lateness = (phases[:, -1] - phases[:, 0]) / phases.sum(axis=1).clip(FLOOR)
    clear = np.flatnonzero(np.abs(lateness) > CLEAR_PHASE)
    turns = np.flatnonzero((lateness[clear[:-1]] > 0) & (lateness[clear[1:]] < 0))
    return ((clear[turns] + clear[turns + 1] + 1) // 2).tolist()
