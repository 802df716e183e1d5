"""Which recording and which person each interval of a coding is about."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from pathlib import Path, PurePosixPath

from manet.coding.interval import NO_CLASS, Coding, Interval
from manet.errors import did_you_mean, first_few
from manet.io.rows import plain
from manet.recordings.names import (
    ends_with,
    is_of_another_folder,
    without_roles,
    without_tool_words,
)
from manet.recordings.recording import person_called

NO_PATHS: Mapping[str, Path] = {}


def by_recording(
    coding: Coding, names: Iterable[str], absent: str | None, paths: Mapping[str, Path] = NO_PATHS
) -> dict[str, list[Interval]]:
    """The intervals of each coded recording, under the name that it has among `names`.

    A coding may give more of a recording's folders than its name has, or fewer.

    Args:
        absent: The message for a recording that is not among them, with {} for its name.
            None passes over its intervals.
        paths: By name, a file of the recording.
    """
    own = {name: name for name in names}
    bare = Counter(map(without_tool_words, own))
    # A coding of cam01.mp4 is also one of the poses cam01_json.
    known = {short: name for name in own if bare[short := without_tool_words(name)] == 1} | own
    by_stem: dict[str, list[str]] = {}
    for name in known:
        by_stem.setdefault(PurePosixPath(name).name.casefold(), []).append(name)
    matches: dict[str, str | None] = {}
    folders: dict[str, str] = {}
    grouped: dict[str, list[Interval]] = {}
    for interval in coding:
        coded = without_roles(interval.recording)
        if coded not in matches:
            matches[coded] = _match(interval, by_stem.get(PurePosixPath(coded).name.casefold(), []))
            path = paths.get(known.get(matches[coded] or "", ""))
            if path and is_of_another_folder(coded, path):
                matches[coded] = None
        if (found := matches[coded]) is None:
            if absent is None:
                continue
            hint = did_you_mean(PurePosixPath(coded).name, by_stem)
            if interval.recording == interval.coder:  # Both stand for the file's own name.
                hint += " Name the coded one with --recording."
            raise interval.error(absent.replace("{}", interval.recording) + hint)
        # Two folders with a file of one name may be two participants'.
        folder = coded[: -len(found)].rstrip("/").rpartition("/")[2]
        if folder and folders.setdefault(found, folder) != folder:
            raise interval.error(
                f"{found} is in {folders[found]} too. Keep the poses in subfolders like these, or "
                "if these are two coders', choose one with --coder."
            )
        grouped.setdefault(known[found], []).append(interval._replace(recording=known[found]))
    return grouped


def _match(interval: Interval, candidates: list[str]) -> str | None:
    coded = without_roles(interval.recording)
    for spell in (str, str.casefold):  # Windows and macOS take a name in any letter case.
        if within := [name for name in candidates if ends_with(spell(coded), spell(name))]:
            return max(within, key=len)
        if len(longer := [name for name in candidates if ends_with(spell(name), spell(coded))]) > 1:
            raise interval.error(f"{coded} may be {first_few(longer)}. Give its folder too.")
        if longer:
            return longer[0]
    return None


def by_person(
    coding: Coding, people: Sequence[str], names: Mapping[int, str] | None = None
) -> dict[str, list[Interval]]:
    """One recording's intervals in seconds, for each of its `people` who is coded."""
    first_rows = {interval.person: interval for interval in reversed(coding)}
    found = {
        coded: _person(interval, len(first_rows), people, names or {})
        for coded, interval in first_rows.items()
    }
    grouped: dict[str, list[Interval]] = {}
    for interval in coding:
        person = found[interval.person]
        grouped.setdefault(person, []).append(interval._replace(person=person))
    return {person: _of_one_coder(rows) for person, rows in grouped.items()}


def _of_one_coder(coding: list[Interval]) -> list[Interval]:
    """One person's intervals without repeats. Two codings of the same time are never blended."""
    by_label: dict[tuple[str, str], list[Interval]] = {}
    for row in (row for row in coding if not row.is_rejected):
        by_label.setdefault((plain(row.label), plain(row.part)), []).append(row)
    coders: dict[str, list[Interval]] = {}
    for row in (row for row in coding if plain(row.label) not in NO_CLASS and not row.is_rejected):
        coders.setdefault(row.coder, []).append(row)
    for (first, ours), (second, theirs) in combinations(coders.items(), 2):
        if _cover_the_same(ours, theirs):
            raise theirs[0].error(
                f"{theirs[0].recording} is coded by both '{first}' and '{second}'. Choose one with "
                "--coder."
            )
    repeats, differing = set(), []
    for rows in by_label.values():
        for earlier, row in pairwise(sorted(rows, key=lambda row: (row.start, row.end))):
            common = min(earlier.end, row.end) - row.start
            if 2 * common >= max(earlier.end, row.end) - earlier.start:
                repeats.add(id(row))
                differing += [row] if (earlier.start, earlier.end) != (row.start, row.end) else []
    if len(differing) >= max(len(coding) / 3, 2):
        raise differing[0].error(
            f"{len(differing):,} intervals, such as this one, nearly repeat another. If two people "
            "coded them, name one's --tiers, or add a column `coder` and choose with --coder."
        )
    return [row for row in coding if id(row) not in repeats]


def _cover_the_same(first: Coding, second: Coding) -> bool:
    """Two codings of different halves of a recording, or of different behaviours, do not."""
    start = max(min(row.start for row in side) for side in (first, second))
    end = min(max(row.end for row in side) for side in (first, second))
    ours, theirs = (
        {plain(row.label) for row in side if row.start < end and row.end > start}
        for side in (first, second)
    )
    return start < end and bool(ours & theirs)


def _person(interval: Interval, coded: int, people: Sequence[str], names: Mapping[int, str]) -> str:
    wanted = interval.person
    if found := person_called(wanted, people, names):
        return found
    # Where one unnamed person is seen and one is coded, a coder's name for them will do.
    nickname = coded == 1 and all(map(str.isdigit, people)) and not wanted.isdigit()
    if len(people) != 1 or (wanted and not nickname):
        cause = f"has no person '{wanted}'" if wanted else "needs a person to be named"
        raise interval.error(
            f"{interval.recording} {cause}. "
            f"It has {first_few(people, 10) or 'nobody'}; names go in its .people.csv."
        )
    return people[0]
