"""One coder's coding beside another's."""

import math
from pathlib import Path

from manet.coding.formats import is_timed_coding, read_coding
from manet.coding.interval import Coding, Interval
from manet.coding.matching import by_person, by_recording
from manet.coding.selection import Selection
from manet.errors import ManetError, first_few
from manet.evaluation.reliability import Pair
from manet.evaluation.run_folders import SCORES
from manet.io.tables import TABLE_SUFFIXES, read_sheets


def is_coding(path: Path) -> bool:
    """As opposed to a file of scores, or a folder of runs."""
    if path.is_dir():
        return not any(path.rglob(SCORES)) and any(map(is_coding, path.glob("[!.]*")))
    if path.suffix.lower() not in TABLE_SUFFIXES or not path.exists():
        return path.suffix.lower() in (".eaf", ".boris")
    return any(map(is_timed_coding, read_sheets(path)))


def coded_pairs(given: Coding, labels: Path, selection: Selection, fps: float | None) -> list[Pair]:
    """The people that both have coded. A recording is taken to end with its last interval."""
    truth = read_coding(labels, selection)
    names = dict.fromkeys(row.recording for row in given)
    ours, theirs = (by_recording(_in_seconds(side, fps), names, None) for side in (given, truth))
    # Files that name no recording stand for one by their own names, which are the coders'.
    if (
        not theirs
        and all(len({(r.recording, r.coder) for r in side}) == 1 for side in (given, truth))
        and any(side[0].recording == side[0].coder for side in (given, truth))
    ):
        theirs = {name: _in_seconds(truth, fps) for name in ours}
    if not theirs:
        raise ManetError(f"{labels} has none of the recordings {first_few([*names])}.")
    if len(theirs) < max(len(ours), len({row.recording for row in truth})):
        print(
            f"Compared are the {len(theirs):,} recordings that both have: {first_few([*theirs])}."
        )
    pairs = []
    for name, coding in theirs.items():
        people = [*dict.fromkeys(row.person for row in ours[name])]
        if len(people) == len({row.person for row in coding}) == 1:
            coding = [row._replace(person=people[0]) for row in coding]
        first, second = by_person(ours[name], people), by_person(coding, people)
        rows = [*ours[name], *coding]
        end = max((t for r in rows for t in (r.end, r.media_length) if math.isfinite(t)), default=0)
        pairs += [Pair(first[person], own, 0, end or 1, {}) for person, own in second.items()]
    return pairs


def _in_seconds(coding: Coding, fps: float | None) -> list[Interval]:
    for row in coding:
        if math.isnan(row.start) and not (row.fps or fps):
            raise ManetError(f"{row.origin} is in frames. Say their rate with --fps.")
    return [row.in_seconds(lambda frames: [f / (fps or 1) for f in frames]) for row in coding]
