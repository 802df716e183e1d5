"""One coded interval, whichever tool it came from."""

from pathlib import PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

from manet.datasets.recordings import VIDEO_SUFFIXES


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


def recording_name(path: str) -> str:
    """A recording is known by its file's name, without folders and suffix."""
    name = PureWindowsPath(normalize("NFC", path))
    return name.stem if name.suffix.lower() in (*VIDEO_SUFFIXES, ".npy", ".json") else name.name
