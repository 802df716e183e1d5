"""How well two codings agree, in the statistics that papers on behaviour report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from manet.coding.interval import NO_CLASS, NOT_VISIBLE, Coding
from manet.io.rows import plain
from manet.tasks import BACKGROUND

Spans = np.ndarray  # (N, 2) seconds


class Pair(NamedTuple):
    """Two complete codings of one person, and the time that they cover."""

    given: Coding
    truth: Coding
    start: float
    end: float
    unseen: dict[str, Spans]  # by plain label, where the given side could not tell; by '', any


@dataclass(frozen=True)
class Reliability:
    """Time is counted exactly, and not in steps. Behaviours may overlap.

    Args:
        tolerance: The seconds by which two bouts may lie apart and still be the same event.
    """

    pairs: Sequence[Pair]
    tolerance: float

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each behaviour on either side, as it was first spelt."""
        rows = [row for pair in self.pairs for row in (*pair.truth, *pair.given)]
        return {plain(r.label): r.label for r in reversed(rows) if plain(r.label) not in NO_CLASS}

    @cached_property
    def one_sided(self) -> dict[str, str]:
        """The behaviours that only the 'given' side or only the 'truth' has."""
        given = {plain(row.label) for pair in self.pairs for row in pair.given}
        truth = {plain(row.label) for pair in self.pairs for row in pair.truth}
        return {
            name: "given" if label in given else "truth"
            for label, name in self.labels.items()
            if (label in given) != (label in truth)
        }

    @cached_property
    def by_behaviour(self) -> pd.DataFrame:
        rows = {name: self._behaviour(label) for label, name in sorted(self.labels.items())}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("behaviour")

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Seconds, with the truth in rows. Behaviours that occur together are one state."""
        seconds: dict[tuple[str, str], float] = {}
        for pair in self.pairs:
            lengths, moments = _pieces(pair)
            states = [self._states(coding, moments) for coding in (pair.truth, pair.given)]
            hidden = np.zeros(len(moments), bool)
            for label in self.labels:  # What one side could not see counts if the other has it.
                hidden |= _covers(_hidden(pair, label), moments) & _covers(
                    _spans(pair.truth, label), moments
                )
            hidden |= _covers(_hidden(pair, ""), moments)
            for *key, length in zip(*(side[~hidden] for side in (*states, lengths)), strict=True):
                seconds[key[0], key[1]] = seconds.get((key[0], key[1]), 0) + length
        names = sorted(
            {name for key in seconds for name in key}, key=lambda n: (n != BACKGROUND, n)
        )
        table = [[seconds.get((row, column), 0) for column in names] for row in names]
        return pd.DataFrame(table, pd.Index(names, name="truth"), names)

    @property
    def metrics(self) -> dict[str, float]:
        """'kappa', 'event_precision', 'event_recall', and each '<behaviour>/<statistic>'."""
        table = self.by_behaviour
        found = {"kappa": kappa_of(self.confusion.to_numpy())}
        found["event_precision"] = _ratio(table.matched.sum(), table.given.sum())
        found["event_recall"] = _ratio(table.matched.sum(), table.truth.sum())
        for name, row in table.drop(columns=["truth", "given", "matched"]).iterrows():
            found |= {f"{name}/{key}": value for key, value in row.items()}
        return {f"agreement/{key}": float(value) for key, value in found.items() if value == value}

    def summary(self, given: object, truth: object) -> str:
        overall = self.metrics
        shown = (
            f"{key.replace('_', ' ')} {overall.get(f'agreement/{key}', np.nan):.2f}"
            for key in ("kappa", "event_precision", "event_recall")
        )
        lines = [
            f"Agreement of {given} with {truth}: {', '.join(shown)}.",
            f"People: {len(self.pairs):,}. Events match within {self.tolerance:g} s.",
            self.by_behaviour.to_string(float_format="{:.2f}".format, na_rep=""),
            "Seconds, with the truth in rows:",
            self.confusion.to_string(float_format="{:.1f}".format),
        ]
        for side, name in (("given", given), ("truth", truth)):
            if own := sorted(label for label, where in self.one_sided.items() if where == side):
                lines.append(f"Only {name} has: {', '.join(own)}.")
        return "\n".join(lines)

    def _states(self, coding: Coding, moments: np.ndarray) -> np.ndarray:
        names = np.array(sorted(self.labels.values()))
        shown = np.array([_covers(_spans(coding, plain(name)), moments) for name in names]).T
        kinds, which = np.unique(shown, axis=0, return_inverse=True)
        return np.array([" + ".join(names[kind]) or BACKGROUND for kind in kinds])[which]

    def _behaviour(self, label: str) -> dict[str, float]:
        seconds, matched, counts, durations = np.zeros((2, 2)), 0, [], []
        for pair in self.pairs:
            hidden, (lengths, moments) = _hidden(pair, label), _pieces(pair)
            lengths = lengths * ~_covers(hidden, moments)
            sides = [_spans(coding, label) for coding in (pair.truth, pair.given)]
            shown = [_covers(spans, moments) for spans in sides]
            np.add.at(seconds, tuple(np.array(shown, int)), lengths)
            events = [spans[~_covers(hidden, spans.mean(axis=1))] for spans in sides]
            matched += matched_events(events[0], events[1], self.tolerance)
            if lengths.any():
                counts.append([len(spans) for spans in events])
                durations.append([lengths @ own for own in shown])
        truth, given = np.reshape(counts, (-1, 2)).sum(axis=0).astype(int)
        return {
            "truth": truth,
            "given": given,
            "matched": matched,
            "kappa": kappa_of(seconds),
            "event_precision": _ratio(matched, given),
            "event_recall": _ratio(matched, truth),
            "count_ICC": icc(np.array(counts)),
            "duration_ICC": icc(np.array(durations)),
        }


def kappa_of(confusion: np.ndarray) -> float:
    """Cohen's κ, from -1 to 1."""
    total = confusion.sum()
    chance = confusion.sum(axis=0) @ confusion.sum(axis=1)
    return _ratio(total * confusion.trace() - chance, total**2 - chance)


def icc(ratings: np.ndarray) -> float:
    """(people, raters) -> Shrout and Fleiss's ICC(2,1): single raters' absolute agreement."""
    if len(ratings) < 3:
        return np.nan
    people, raters = ratings.shape
    by_person, by_rater = (ratings.mean(axis, keepdims=True) - ratings.mean() for axis in (1, 0))
    between_people = raters * np.square(by_person).sum() / (people - 1)
    between_raters = people * np.square(by_rater).sum() / (raters - 1)
    residuals = ratings - ratings.mean() - by_person - by_rater
    error = np.square(residuals).sum() / (people - 1) / (raters - 1)
    total = between_people + (raters - 1) * error + raters * (between_raters - error) / people
    return _ratio(between_people - error, total)


def matched_events(first: Spans, second: Spans, tolerance: float) -> int:
    """The most pairs, one to one, that overlap or lie within the tolerance of each other."""
    count, waiting = 0, [sorted(spans.tolist(), key=lambda s: -s[1]) for spans in (first, second)]
    while all(waiting):
        ours, theirs = sorted(waiting, key=lambda side: side[-1][1])
        end = ours.pop()[1]  # What ends first takes the partner that ends first.
        partners = (i for i in reversed(range(len(theirs))) if theirs[i][0] < end + tolerance)
        if (partner := next(partners, None)) is not None:
            count += 1
            del theirs[partner]
    return count


def _ratio(part: float, whole: float) -> float:
    return part / whole if abs(whole) > 1e-9 else np.nan


def _spans(coding: Coding, label: str) -> Spans:
    return np.array([(r.start, r.end) for r in coding if plain(r.label) == label]).reshape(-1, 2)


def _hidden(pair: Pair, label: str) -> Spans:
    """Where either side calls the person not visible, or one could not tell this behaviour."""
    said = [_spans(coding, plain(NOT_VISIBLE)) for coding in pair[:2]]
    return np.concatenate([*said, pair.unseen.get(label, np.empty((0, 2)))])


def _covers(spans: Spans, moments: np.ndarray) -> np.ndarray:
    starts, ends = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
    return np.searchsorted(starts, moments, "right") > np.searchsorted(ends, moments, "right")


def _pieces(pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    """The lengths and the middles of the stretches in which nothing changes."""
    times = [time for row in (*pair.given, *pair.truth) for time in (row.start, row.end)]
    times += [time for spans in pair.unseen.values() for time in spans.ravel()]
    edges = np.unique(np.clip([pair.start, pair.end, *times], pair.start, pair.end))
    return np.diff(edges), (edges[:-1] + edges[1:]) / 2
