"""One coded interval, whichever tool it came from."""

from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

from manet.datasets.readers.by_subject import VIDEO_SUFFIXES
from manet.errors import ManetError, first_few
from manet.io.tables import plain


class Event(NamedTuple):
    recording: str
    label: str
    start: float
    end: float
    origin: str
    person: str = ""  # an id or a name
    part: str = ""
    subject: str = ""
    in_frames: bool = False  # `start` and `end` are inclusive frames, not seconds
    length: float = 0  # seconds of media that the coder's clock ran through, where it says


def owners(events: Sequence[Event], people: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
    """Each event's recording, and which of that one's `people`, by id or name, it is about."""
    firsts: dict[str, dict[str, Event]] = {}
    for event in events:
        firsts.setdefault(event.recording, {}).setdefault(event.person, event)
    found = {
        (recording, name): _person_of(event, len(coded), people.get(recording, ()))
        for recording, coded in firsts.items()
        for name, event in coded.items()
    }
    return [(event.recording, found[event.recording, event.person]) for event in events]


def _person_of(event: Event, coded: int, people: Sequence[str]) -> str:
    found = [person for person in people if plain(person) == plain(event.person)]
    # Where one unnamed person is seen and one is coded, a coder's name for them will do.
    nickname = coded == 1 and all(map(str.isdigit, people)) and not event.person.isdigit()
    if not found and len(people) == 1 and (nickname or not event.person):
        found = [*people]
    if len(found) != 1:
        cause = f"has no person '{event.person}'" if event.person else "needs a person to be named"
        raise ManetError(
            f"{event.origin}: {event.recording} {cause}. "
            f"It has {first_few(people, 10) or 'nobody'}; names go in its .people.csv."
        )
    return found[0]


def recording_name(path: str) -> str:
    """A recording is known by its file's name, without folders and suffix."""
    name = PureWindowsPath(normalize("NFC", path))
    return name.stem if name.suffix.lower() in (*VIDEO_SUFFIXES, ".npy", ".json") else name.name
