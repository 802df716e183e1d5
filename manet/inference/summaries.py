"""Bouts in numbers: counts, durations, rates and transitions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from manet.coding.interval import Coding, Interval
from manet.io.files import ESCAPED
from manet.tasks import Task

WHO = ["recording", "person"]
MEASURES = ["count", "total_time", "latency", "visible_time", "rate", "mean_duration", "share"]


def read_timeline(path: Path) -> pd.DataFrame:
    def as_written(text: str) -> str:
        return text[1:] if text.startswith(ESCAPED) else text

    # Somebody may be called NA, or 007.
    table = pd.read_csv(path, dtype=dict.fromkeys(WHO, str), keep_default_na=False, na_values="")
    for column in WHO:
        table[column] = table[column].map(
            {name: as_written(name) for name in table[column].unique()}
        )
    return table.rename(columns=as_written)


def summary_of(
    timeline: pd.DataFrame, bouts: Coding, tasks: Mapping[str, Task], bin: float | None = None
) -> pd.DataFrame:
    """A row for each person and label, or for each bin of so many seconds too.

    A label that never occurs has a count of 0, and one that could never be seen has none. A bout
    counts in the bin that it starts in, and its time is divided among those that it spans.
    """
    classes: list[tuple[str, ...]] = [
        (name, label)
        for name, task in tasks.items()
        for i, label in enumerate(task.labels if task.kind != "regression" else ())
        if i != task.background
    ]
    by_class: dict[tuple[str, ...], list[Interval]] = {}
    for bout in bouts:
        by_class.setdefault((bout.recording, bout.person, bout.part, bout.label), []).append(bout)
    classes = list(dict.fromkeys([*classes, *(key[2:] for key in by_class)]))
    scores = timeline.iloc[:, 4:]
    is_seen, places = scores.notna().to_numpy(), {name: i for i, name in enumerate(scores.columns)}
    steps, rows = timeline[["start", "end"]].to_numpy(float), []
    for who, own in timeline.groupby(WHO, sort=False).indices.items():
        edges = np.array([0, np.inf])
        if bin:
            edges = bin * np.arange(
                steps[own[0], 0] // bin, np.ceil(steps[own[-1], 1] / bin - 1e-9) + 1
            )
        for part, label in classes:
            # A label that a person added is taken as visible wherever any other is.
            column = places.get(f"{part}/{label}")
            seen = is_seen[own].any(axis=1) if column is None else is_seen[own, column]
            found = _numbers(by_class.get((*who, part, label), ()), steps[own][seen], edges)
            spans = pairwise(edges.round(3).tolist()) if bin else [()]
            rows += [
                (*who, part, label, *span, *cells) for span, cells in zip(spans, found, strict=True)
            ]
    columns = [*WHO, "part", "label", *(["start", "end"] if bin else []), *MEASURES, "checked"]
    table = pd.DataFrame(rows, columns=columns)
    return table if any(bout.is_checked for bout in bouts) else table.drop(columns="checked")


def _numbers(bouts: Coding, seen: np.ndarray, edges: np.ndarray) -> Iterator[Sequence[object]]:
    spans = np.reshape(sorted((b.start, b.end, b.is_checked) for b in bouts), (-1, 3))
    cuts = np.searchsorted(spans[:, 0], edges).tolist()
    times = zip(_time_within(spans[:, :2], edges), _time_within(seen, edges), strict=True)
    for (first, stop), (total, visible) in zip(pairwise(cuts), times, strict=True):
        own, count = spans[first:stop], stop - first
        mean = round(float((own[:, 1] - own[:, 0]).mean()), 3) if count else None
        rate, share = (round(x / visible, 4) if visible else None for x in (60 * count, total))
        counted = (count, total) if visible or count else (None, None)
        yield (
            *counted,
            own[0, 0] if count else np.nan,
            visible,
            rate,
            mean,
            share,
            int(own[:, 2].sum()),
        )


def _time_within(spans: np.ndarray, edges: np.ndarray) -> list[float]:
    """The seconds of (N, 2) spans in each bin."""
    edges, passed = edges.clip(max=spans.max(initial=0)), []
    for times in np.sort(spans, axis=0).T:
        before = np.searchsorted(times, edges)
        passed.append(before * edges - np.append(0, times.cumsum())[before])
    return (np.diff(passed[0] - passed[1]).round(3) + 0.0).tolist()


def transition_rows(bouts: Coding) -> Iterator[Sequence[object]]:
    """How often a bout of one label is the next to start after one of another, within a part."""
    sequences: dict[tuple[str, ...], list[str]] = {}
    for bout in sorted(bouts, key=lambda bout: bout.start):
        sequences.setdefault((bout.recording, bout.person, bout.part), []).append(bout.label)
    yield *WHO, "part", "from_label", "to_label", "count", "probability"
    for key, labels in sorted(sequences.items()):
        leaving = Counter(labels[:-1])
        for (before, after), count in sorted(Counter(pairwise(labels)).items()):
            yield *key, before, after, count, round(count / leaving[before], 4)
