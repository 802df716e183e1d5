"""Judging left-out examples by the bouts that were found on them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from manet.spotting.bouts import Bout, ClassRules
from manet.spotting.lesson import NO_LABEL, Example

LEAST_OVERLAP = 0.2  # the intersection over union at which an example counts as found
LEAST_PEAK, MOST_PEAK = 0.3, 0.7
Matches = Mapping[Example, Sequence[Bout]]


def matches(example: Example, bouts: Sequence[Bout], rules: Sequence[ClassRules]) -> list[Bout]:
    """The bouts that lie on an example. One of a held class may be a short piece of its bout."""
    found = []
    for bout in bouts:
        common = min(bout.stop, example.stop) - max(bout.first, example.first)
        whole = max(bout.stop, example.stop) - min(bout.first, example.first)
        length = example.stop - example.first if rules[bout.label].is_held else whole
        if common >= LEAST_OVERLAP * length:
            found.append(bout)
    return found


def with_peaks(rules: Sequence[ClassRules], found: Matches, is_of_clips: bool) -> list[ClassRules]:
    """A class's peak is one that its weaker examples reach. With few, other classes' count too."""
    scores = {
        example: max((bout.score for bout in bouts if bout.label == example.label), default=0)
        for example, bouts in found.items()
    }
    changed = []
    for label, own in enumerate(rules):
        sides = [s for e, s in scores.items() if e.label == label], [*scores.values()]
        weak = [np.quantile([*filter(None, side)] or [0.5], 0.1) for side in sides]
        peak = 0 if is_of_clips else 0.8 * np.average(weak, weights=[len(sides[0]), 6])
        changed.append(replace(own, peak=round(float(np.clip(peak, LEAST_PEAK, MOST_PEAK)), 2)))
    return changed


def verdicts(rules: Sequence[ClassRules], found: Matches) -> dict[Example, int]:
    """Each example's own label if it has such a bout, else its best bout's, or NO_LABEL."""
    labels = {}
    for example, bouts in found.items():
        kept = [
            (b.label == example.label, b.score, b.label)
            for b in bouts
            if b.score >= rules[b.label].peak
        ]
        labels[example] = max(kept)[-1] if kept else NO_LABEL
    return labels
