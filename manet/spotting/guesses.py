"""Guessing which uncoded steps are bouts, and which are background."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from manet.spotting.bouts import Bout, ClassRules, candidates, phases_of
from manet.spotting.lesson import Lesson
from manet.spotting.networks import PHASES

SURE, DOUBTFUL = 0.9, 0.15  # scores from which a bout is taken for true, and not for background
NEAR_AT_FIRST, NEAR_LATER = 0.1, 0.3  # the weight, as background, of a step near an example


class Guess(NamedTuple):
    bouts: list[Bout]  # in the steps of all movements
    background: np.ndarray  # (steps,) weights


class Guesser:
    """One team's guesses. They count only where nobody has said better.

    Args:
        distances: (steps, 2 × classes), to the team's examples and to its rejected bouts.
        like, unlike: The distances within which a step is of a class, and beyond which it is not.
    """

    def __init__(self, lesson: Lesson, distances: np.ndarray, like: float, unlike: float) -> None:
        self.lesson, self.uncoded = lesson, np.concatenate(lesson.uncoded)
        self.is_open = np.tile(self.uncoded, (len(lesson.labels), 1))  # to a guess at each class
        for example in (example for example in lesson.examples if example.is_rejected):
            self.is_open[example.label, lesson.steps_of(example)] = False
        self.is_near = np.zeros(len(distances), bool)
        shown, rejected = np.split(distances, 2, axis=1)
        bouts = self._nearest_bouts(np.where(shown < rejected, shown, np.inf), like, unlike)
        self.first = self._guess(bouts, np.where(self.is_near, NEAR_AT_FIRST, 1))

    def from_phases(self, phases: Iterable[np.ndarray]) -> Guess:
        """From each movement's `smoothed` probabilities."""
        rules, step = self.lesson.rules, self.lesson.step
        bouts, background = [], np.where(self.is_near, NEAR_LATER, 1)
        for offset, own in zip(self.lesson.offsets[:-1].tolist(), phases, strict=True):
            for bout in (bout for bout in candidates(own, rules, step) if bout.score >= DOUBTFUL):
                first, stop = (offset + at for at in _trimmed(bout, own, rules[bout.label], step))
                background[max(first - 1, 0) : stop + 1] = 0
                if bout.score >= SURE:
                    bouts.append(bout._replace(first=first, stop=stop))
        return self._guess(bouts, background)

    def _nearest_bouts(self, distances: np.ndarray, like: float, unlike: float) -> list[Bout]:
        """Bouts of the usual length around the nearest steps. Also marks what `is_near`."""
        offsets, bouts = self.lesson.offsets, []
        reaches = [round(rules.usual / self.lesson.step / 2) for rules in self.lesson.rules]
        nearest, labels = distances.min(axis=1), distances.argmin(axis=1)
        steps = np.flatnonzero(nearest < unlike)
        for step in steps[nearest[steps].argsort()].tolist():
            if not self.is_near[step]:
                after, reach = np.searchsorted(offsets, step, "right"), reaches[labels[step]]
                first = max(step - reach, offsets[after - 1])
                stop = min(step + reach + 1, offsets[after])
                if nearest[step] < like and not self.is_near[first:stop].any():
                    bouts.append(Bout(first, stop, labels[step], 1))
                self.is_near[first:stop] = True
        return bouts

    def _guess(self, bouts: Sequence[Bout], background: np.ndarray) -> Guess:
        for first, stop, *_ in bouts:
            background[first:stop] = 0
        kept = [b for b in bouts if self.is_open[b.label, b.first : b.stop].mean() > 0.8]
        return Guess(kept, background * self.uncoded)


def _trimmed(bout: Bout, phases: np.ndarray, rules: ClassRules, step: float) -> tuple[int, int]:
    """A guess at a gesture is no longer than its examples, or it would grow with each round."""
    length = max(int(max(1.1 * rules.usual, rules.longest) / step), 1)
    if rules.is_held or bout.stop - bout.first <= length:
        return bout.first, bout.stop
    own = np.log(phases[bout.first : bout.stop, bout.label] + 0.01)
    fits = np.correlate(own.ravel(), phases_of(length, step).ravel())[::PHASES]
    first = bout.first + int(fits.argmax())
    return first, first + length
