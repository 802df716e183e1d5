"""The results of `predict`, as pandas tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from manet.coding.interval import Coding, Interval
from manet.evaluation.predictions import score_columns
from manet.evaluation.timeline import Timeline
from manet.inference.summaries import WHO, summary_of
from manet.tasks import Task

BOUT_COLUMNS = ["recording", "person", "label", "start", "end", "part", "score", "examples"]


@dataclass(frozen=True)
class Analysis:
    """Times are in seconds. `failures` has the cause for each recording that is missing."""

    timeline: pd.DataFrame
    bouts: pd.DataFrame
    summary: pd.DataFrame
    failures: dict[str, str]

    @classmethod
    def of(
        cls,
        timelines: Sequence[Timeline],
        bouts: Coding,
        tasks: Mapping[str, Task],
        failures: dict[str, str],
    ) -> "Analysis":
        columns = [
            *WHO,
            "start",
            "end",
            *(c for task in tasks.values() for c in score_columns(task)),
        ]
        parts = [_rows(line, tasks).set_axis(columns, axis=1) for line in timelines]
        timeline = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)
        table = pd.DataFrame(bouts, columns=Interval._fields)[BOUT_COLUMNS]
        return cls(timeline, table, summary_of(timeline, bouts, tasks), failures)

    def plot(self) -> Any:
        """A matplotlib figure with a panel for each person, and a row for each label they show."""
        import matplotlib
        import matplotlib.pyplot as plt

        people = list(self.bouts.groupby(WHO, sort=False))
        heights = [bouts.label.nunique() + 2 for _, bouts in people] or [2]
        with matplotlib.rc_context({"text.parse_math": False}):
            figure, panels = plt.subplots(
                len(heights),
                figsize=(10, 0.3 * sum(heights) + 0.5),
                height_ratios=heights,
                squeeze=False,
                layout="constrained",
            )
            for (panel,), ((recording, person), bouts) in zip(panels, people, strict=False):
                colours = [f"C{code}" for code in pd.factorize(bouts.label)[0]]
                panel.barh(bouts.label, bouts.end - bouts.start, left=bouts.start, color=colours)
                panel.set_title(f"{recording}, person {person}", loc="left")
            figure.supxlabel("seconds")
        return figure


def _rows(timeline: Timeline, tasks: Mapping[str, Task]) -> pd.DataFrame:
    scores = [timeline.scores[name].astype(float).round(6) for name in tasks]
    shown = [np.where(rows.any(axis=1, keepdims=True), rows, np.nan) for rows in scores]
    edges = timeline.edges.round(3)
    table = pd.DataFrame(np.column_stack([edges[:-1], edges[1:], *shown]))
    table.insert(0, "person", timeline.person)
    table.insert(0, "recording", timeline.recording)
    return table
