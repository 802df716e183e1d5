"""Several codings as one, where a later one corrects a model's bouts."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from manet.coding.interval import Coding, Interval
from manet.coding.overlaps import share_in_common
from manet.datasets.steps import Person
from manet.evaluation.results_record import read_record
from manet.inference.study import REPORT
from manet.io.rows import plain
from manet.recordings.names import ends_with
from manet.visualization.report import bouts_on, read_report


def deleted_bouts(path: Path, coding: Coding) -> Iterator[Interval]:
    """Rejections of the bouts that were taken out of a bouts.csv or .eaf among its results.

    Where under a third of a person's bouts are left, those were rather picked than the rest judged.
    """
    folders = [path] if path.is_dir() else path.absolute().parents
    results = next((f for f in folders if (f / REPORT).is_file()), None)
    coding = [row for row in coding if re.search(r"(\bbouts\.csv|\.eaf), ", row.origin)]
    if not (results and coding and read_record(results)["recordings"]):
        return
    for page in read_report(results / REPORT)["recordings"]:
        own = [row for row in coding if ends_with(row.recording, page["name"])]
        for person in page["people"]:
            before = bouts_on(page | {"people": [person]})
            now = [row for row in own if row.person == person["name"]]
            untouched = {(row.label, row.start, row.end) for row in now}
            if 3 * sum((b.label, b.start, b.end) in untouched for b in before) < len(before):
                continue
            for bout in before:
                if not any(_is_same_bout(bout, row) for row in now):
                    yield bout._replace(
                        recording=now[0].recording, is_rejected=True, origin=str(path)
                    )


def merged(codings: Sequence[Sequence[Person]]) -> list[Person]:
    """Each person once. An interval that repeats an earlier one is dropped, or rejects it."""
    people: dict[tuple[str, str], Person] = {}
    for person in (person for coded in codings for person in coded):
        earlier = people.setdefault(who := (person.recording.name, person.name), person)
        if earlier is not person:
            rejected = [row for row in person.coding if row.is_rejected]
            kept = [a for a in earlier.coding if not any(_is_same_bout(a, b) for b in rejected)]
            added = [b for b in person.coding if not any(_is_same_bout(a, b) for a in kept)]
            people[who] = earlier._replace(coding=kept + added)
    return list(people.values())


def _is_same_bout(first: Interval, second: Interval) -> bool:
    return share_in_common(first, second) >= 0.5 and plain(first.label) == plain(second.label)
