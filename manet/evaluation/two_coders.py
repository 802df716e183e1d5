"""One coder's coding beside another's."""

import math
from pathlib import Path

from manet.coding.formats import is_timed_coding, read_coding
from manet.coding.interval import Coding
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
    truth = [row.at_rate(fps) for row in read_coding(labels, selection)]
    given = [row.at_rate(fps) for row in given]
    names = dict.fromkeys(row.recording for row in given)
    ours, theirs = (by_recording(side, names, None) for side in (given, truth))
    # Files that name no recording stand for one by their own names, which are the coders'.
    if (
        not theirs
        and all(len({(r.recording, r.coder) for r in side}) == 1 for side in (given, truth))
        and any(side[0].recording == side[0].coder for side in (given, truth))
    ):
        theirs = dict.fromkeys(ours, truth)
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
