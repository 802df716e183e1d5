"""Keeping what a model was taught from out of its score."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from manet.coding.interval import NO_CLASS, NOT_VISIBLE, Coding, Interval
from manet.errors import ManetError, first_few
from manet.io.rows import plain

EXAMPLE_MARGIN = 1.0  # Seconds: windows this near to an example saw part of it.
Who = tuple[str, str]  # a recording and a person


def without_taught(coded: Mapping[Who, Coding], facts: Mapping[str, Any]) -> dict[Who, Coding]:
    """Leave out the people that the model was taught from, or if that is all, their examples."""
    taught = {who: s for who in coded if (s := facts.get(who[0], {}).get("taught", {}).get(who[1]))}
    if not taught:
        return dict(coded)
    way_out = "--include-taught scores them too."
    if others := {who: coding for who, coding in coded.items() if who not in taught}:
        seen = {coded[who][0].subject for who in taught} - {""}
        same = sum(coding[0].subject in seen for coding in others.values())
        print(
            f"Left out, since the model was taught from them: {len(taught):,} of {len(coded):,} "
            f"coded recordings ({first_few([name for name, _ in taught])}). {way_out}"
            + (f" {same:,} of the others are of the same subjects." if same else "")
        )
        return others
    rest: dict[Who, Any] = {}
    for who, coding in coded.items():
        spans = np.array(taught[who]) + np.array([-EXAMPLE_MARGIN, EXAMPLE_MARGIN])
        classes = [row for row in coding if plain(row.label) not in NO_CLASS]
        near = {r for r in classes if ((spans[:, 0] < r.end) & (r.start < spans[:, 1])).any()}
        if len(near) < len(classes):
            hidden = [*spans.tolist(), *((row.start, row.end) for row in near)]
            rest[who] = [row for row in coding if row not in near]
            rest[who] += [Interval(*who, NOT_VISIBLE, start, end) for start, end in hidden]
    if not rest:
        raise ManetError(
            "The model was taught from every coded interval, so a score would say nothing of new "
            f"recordings. Code one that it has not seen. {way_out}"
        )
    print(
        f"Left out: the {sum(map(len, taught.values())):,} examples that the model was taught "
        f"from. The rest is of the same recordings, so new ones will score lower. {way_out}"
    )
    return rest
