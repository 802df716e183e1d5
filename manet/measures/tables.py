"""A recording's measures as rows: for each person and each pair, in each span of time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from manet.coding.interval import Coding
from manet.errors import ManetError
from manet.measures.body import Body
from manet.measures.movement import movement
from manet.measures.pairs import COLUMNS, Pair, Partner
from manet.measures.registered import Measure, meaning
from manet.measures.signals import RATE
from manet.recordings.recording import Recording

KEYS = {
    "recording": ("", "The recording's path, without its suffix."),
    "person": ("", "An id, or the name that it was given."),
    "person_a": ("", "The first of two people who are seen together."),
    "person_b": ("", "The second."),
    "label": ("", "The bout's label."),
    "start": ("s", "Where the row's span starts, on a player's clock."),
    "end": ("s", "Where it ends."),
    "seen": ("share of time", "How much of the span the person, or the pair, is seen for."),
}
Rows = list[list[Any]]


class Span(NamedTuple):
    label: str
    start: float
    end: float


class Layout(NamedTuple):
    """`bin` is in seconds. Tables have a column `label` if they are `by_bout`."""

    measures: Mapping[str, Measure]
    bin: float | None
    by_bout: bool

    def header(self, of_pairs: bool) -> list[str]:
        span = [*["label"] * self.by_bout, "start", "end"]
        if of_pairs:
            return ["recording", "person_a", "person_b", *span, *COLUMNS, "seen"]
        shares = [f"{name}_seen" for name in self.measures]
        return ["recording", "person", *span, *self.measures, "seen", *shares]

    def dictionary(self) -> Iterator[Sequence[str]]:
        described = KEYS | COLUMNS
        for name, function in self.measures.items():
            described[name] = vars(function)["unit"], meaning(function)
            described[f"{name}_seen"] = "share of time", f"How much of the span {name} rests on."
        yield "table", "column", "unit", "meaning"
        for table, of_pairs in (("measures.csv", False), ("pairs.csv", True)):
            yield from ((table, column, *described[column]) for column in self.header(of_pairs))

    def spans(self, recording: Recording, times: np.ndarray, bouts: Coding) -> list[Span]:
        """The bouts or the whole recording, cut at the edges of those bins that hold `times`."""
        whole = [Span("", 0, float(recording.playback.times[-1]))]
        spans = (
            [Span(b.label, b.start, min(b.end, whole[0].end)) for b in bouts]
            if self.by_bout
            else whole
        )
        if not self.bin:
            return spans
        found = []
        for label, start, end in spans:
            first, last = (
                np.clip(times[[0, -1]], start, max(end - 1e-6, start)) + 1e-9
            ) // self.bin
            edges = (self.bin * np.arange(first, last + 2)).clip(start, end).tolist()
            found += [Span(label, *pair) for pair in pairwise(edges)]
        return found

    def rows(self, recording: Recording, bouts: Mapping[str, Coding]) -> tuple[Rows, Rows]:
        """Those of measures.csv and of pairs.csv. `bouts` are by person."""
        people, partners = [], {}
        for person in recording.people:
            body = Body.of(recording, person)
            partners[person] = Partner(body.times, body.hips, body.torso, movement(body))
            spans = self.spans(recording, body.times, bouts.get(person, ()))
            series = [values_of(name, each, body) for name, each in self.measures.items()]
            means, shares = _means(body.times, np.column_stack([*series, body.torso]), spans)
            numbers = np.hstack([means[:, :-1], shares[:, -1:], shares[:, :-1]])
            people += self._rows([recording.name, person], spans, numbers)
        return people, [
            row
            for pair in _together(partners)
            for row in self._pair(recording, partners, bouts, *pair)
        ]

    def _pair(
        self,
        recording: Recording,
        partners: Mapping[str, Partner],
        bouts: Mapping[str, Coding],
        a: str,
        b: str,
    ) -> Rows:
        pair = Pair(partners[a], partners[b])
        if np.isfinite(pair.distance).sum() < RATE:
            return []
        spans = self.spans(recording, pair.times, [*bouts.get(a, ()), *bouts.get(b, ())])
        distance, seen = _means(pair.times, pair.distance[:, None], spans)
        synchrony = np.reshape([pair.synchrony(*span[1:]) for span in spans], (-1, 5))
        numbers = np.hstack([distance, synchrony + 0 * distance, seen])
        return self._rows([recording.name, a, b], spans, numbers)

    def _rows(self, who: list[str], spans: Sequence[Span], numbers: np.ndarray) -> Rows:
        return [
            [*who, *[label] * self.by_bout, round(start, 3), round(end, 3), *cells]
            for (label, start, end), cells in zip(
                spans, (numbers.round(4) + 0.0).tolist(), strict=True
            )
        ]


def values_of(name: str, function: Measure, body: Body) -> np.ndarray:
    values = np.asarray(function(body), float)
    if values.shape != body.times.shape:
        raise ManetError(f"The measure {name} gives {values.shape}, not a value for each moment.")
    return values


def _together(partners: Mapping[str, Partner]) -> Iterator[tuple[str, str]]:
    """The pairs whose times overlap, in the order of their appearance."""
    present: list[str] = []
    for person in sorted(partners, key=lambda name: partners[name].times[0]):
        present = [name for name in present if partners[name].times[-1] > partners[person].times[0]]
        yield from ((name, person) for name in present)
        present.append(person)


def _means(
    times: np.ndarray, series: np.ndarray, spans: Sequence[Span]
) -> tuple[np.ndarray, np.ndarray]:
    """(T, C) -> (spans, C) means, and the share of each span that they rest on."""
    edges = np.reshape([span[1:] for span in spans], (-1, 2)) - 1e-6
    first, stop = np.searchsorted(times, edges).T
    known = np.isfinite(series)
    totals, counts = (
        (sums := np.pad(values.cumsum(axis=0), ((1, 0), (0, 0))))[stop] - sums[first]
        for values in (np.where(known, series, 0), known)
    )
    moments = np.diff(np.ceil(edges * RATE), axis=1).clip(1)
    return totals / np.where(counts, counts, np.nan), counts / moments
