"""Which recording and which person each interval of a coding is about."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from manet.coding.interval import Coding, Interval
from manet.errors import did_you_mean, first_few
from manet.io.tables import plain


def by_recording(
    coding: Coding, names: Iterable[str], absent: str | None
) -> dict[str, list[Interval]]:
    """The intervals of each coded recording, under the name that it has among `names`.

    A coding may give more of a recording's folders than its name has, or fewer.

    Args:
        absent: The message for a recording that is not among them, with {} for its name.
            None passes over its intervals.
    """
    by_stem: dict[str, list[str]] = {}
    for name in names:
        by_stem.setdefault(PurePosixPath(name).name, []).append(name)
    matches: dict[str, str | None] = {}
    folders: dict[str, PurePosixPath] = {}
    grouped: dict[str, list[Interval]] = {}
    for interval in coding:
        if interval.recording not in matches:
            matches[interval.recording] = _match(interval, by_stem)
        if (found := matches[interval.recording]) is None:
            if absent is None:
                continue
            hint = did_you_mean(PurePosixPath(interval.recording).name, by_stem)
            raise interval.error(absent.replace("{}", interval.recording) + hint)
        if len(interval.recording) > len(found):
            folder = PurePosixPath(interval.recording).parent
            if folders.setdefault(found, folder) != folder:
                raise interval.error(
                    f"{found} is in {folders[found]} too. Give each recording its own name."
                )
        grouped.setdefault(found, []).append(interval._replace(recording=found))
    return grouped


def _match(interval: Interval, by_stem: Mapping[str, list[str]]) -> str | None:
    coded = interval.recording
    candidates = by_stem.get(PurePosixPath(coded).name, [])
    if within := [name for name in candidates if f"/{coded}".endswith(f"/{name}")]:
        return max(within, key=len)
    longer = [name for name in candidates if name.endswith(f"/{coded}")]
    if len(longer) > 1:
        raise interval.error(f"{coded} may be {first_few(longer)}. Give its folder too.")
    return longer[0] if longer else None


def by_person(
    coding: Coding, people: Sequence[str], names: Mapping[int, str] | None = None
) -> dict[str, list[Interval]]:
    """One recording's intervals for each of its `people` who is coded. `names` are by id."""
    first_rows = {interval.person: interval for interval in reversed(coding)}
    found = {
        coded: _person(interval, len(first_rows), people, names or {})
        for coded, interval in first_rows.items()
    }
    grouped: dict[str, list[Interval]] = {}
    for interval in coding:
        person = found[interval.person]
        grouped.setdefault(person, []).append(interval._replace(person=person))
    return grouped


def _person(interval: Interval, coded: int, people: Sequence[str], names: Mapping[int, str]) -> str:
    wanted = interval.person
    wanted = names.get(int(wanted), wanted) if wanted.isdecimal() else wanted
    found = [person for person in people if plain(person) == plain(wanted)]
    # Where one unnamed person is seen and one is coded, a coder's name for them will do.
    nickname = coded == 1 and all(map(str.isdigit, people)) and not wanted.isdigit()
    if not found and len(people) == 1 and (nickname or not wanted):
        found = [*people]
    if len(found) != 1:
        cause = f"has no person '{wanted}'" if wanted else "needs a person to be named"
        raise interval.error(
            f"{interval.recording} {cause}. "
            f"It has {first_few(people, 10) or 'nobody'}; names go in its .people.csv."
        )
    return found[0]
