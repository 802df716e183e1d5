"""One coded interval, whichever tool it came from."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

from manet.datasets.recordings import VIDEO_SUFFIXES
from manet.datasets.table import plain
from manet.errors import ManetError, first_few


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


def person_of(event: Event, events: Sequence[Event], people: Sequence[str]) -> str:
    """Which of a recording's people, by id or name, an event is about."""
    found = [person for person in people if plain(person) == plain(event.person)]
    if not found and len(people) == 1:
        coded = {other.person for other in events if other.recording == event.recording}
        # Where one unnamed person is seen and one is coded, a coder's name for them will do.
        if not event.person or (
            len(coded) == 1 and people[0].isdigit() and not event.person.isdigit()
        ):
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
