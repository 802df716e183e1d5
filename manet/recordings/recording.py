"""A recording: a video, poses or both, with its people and its clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from manet.errors import AbsentError, ManetError, first_few
from manet.io.tables import plain
from manet.pose.track import Track, read_tracks
from manet.recordings.stored_poses import read_details, read_names, stored_playback
from manet.video.playback import Playback

USUAL_FPS = 30  # Judges the length of a gap in joints whose frame rate nobody has stated.


@dataclass(frozen=True)
class Recording:
    """Two recordings are the same if their names, files and rates are.

    Files are read on first use, so a table of ten thousand clips opens none of them.
    """

    name: str
    video: Path | None = None
    joints: Path | None = None
    fps: float | None = None  # as a table states it
    from_film_start: bool = False  # BoLD's joints count frames from there
    # What has been read already, or has no file of its own.
    known_tracks: Mapping[int, Track] | None = field(default=None, compare=False, repr=False)
    known_playback: Playback | None = field(default=None, compare=False, repr=False)

    @cached_property
    def tracks(self) -> Mapping[int, Track]:
        """Everybody's joints, by id."""
        if self.known_tracks is not None:
            return self.known_tracks
        if self.joints is None:
            raise ManetError("this model needs joints, and there is no joints/ folder.")
        return read_tracks(self.joints, self.from_film_start)

    @cached_property
    def names(self) -> dict[int, str]:
        return read_names(self.joints) if self.joints else {}

    @cached_property
    def people(self) -> dict[str, Track]:
        """Everybody's joints, by name or else by id. Ids with the same name are one person."""
        spellings: dict[str, str] = {}
        pieces: dict[str, list[Track]] = {}
        for person_id, track in self.tracks.items():
            name = self.names.get(person_id, str(person_id))
            pieces.setdefault(spellings.setdefault(plain(name), name), []).append(track)
        return {name: _joined(tracks) for name, tracks in pieces.items()}

    @cached_property
    def playback(self) -> Playback:
        """When each frame is shown."""
        if self.known_playback:
            return self.known_playback
        if self.joints and (details := read_details(self.joints)):
            return stored_playback(details)
        last = max((int(track.frames[-1]) for track in self.tracks.values()), default=0)
        return Playback.steady(last + 1, self.fps or USUAL_FPS)

    @property
    def rate(self) -> float | None:
        """Frames a second, if that is known without opening a file."""
        return self.fps or (self.known_playback.fps if self.known_playback else None)

    def seconds(self, frames: ArrayLike) -> np.ndarray:
        """The times at which these frames appear."""
        if self.fps:
            return np.asarray(frames) / self.fps
        return self.playback.times.take(np.asarray(frames), mode="clip")

    def find(self, person: str) -> str:
        """The key in `people` for a name in any letter case, an id, or '' for the only person."""
        place, listed = self.joints or self.name, f"it has {first_few([*self.people], 10)}"
        if not self.people:
            raise AbsentError(f"nobody is in {place}.")
        if not person and len(self.people) > 1:
            raise ManetError(f"the row names no person in {place} ({listed}).")
        name = self.names.get(int(person), person) if person.isdecimal() else person
        for known in self.people:
            if not person or plain(known) == plain(name):
                return known
        raise AbsentError(f"person {person} is not in {place} ({listed}).")

    def track(self, person: str, first: int = 0, last: int | None = None) -> Track:
        """One person's joints, from frame `first` to frame `last` or the end."""
        whole = self.people[self.find(person)]
        track = whole.between(first, whole.frames[-1] if last is None else last)
        if not len(track.frames):
            raise AbsentError(
                f"{self.joints} has this person between frames {whole.frames[0]} and "
                f"{whole.frames[-1]}, but in none from {first} to "
                f"{'the end' if last is None else last}."
            )
        return track

    def squared(self, track: Track) -> Track:
        """A track in square pixels."""
        aspect = self.playback.pixel_aspect
        return track if aspect == 1 else Track(track.frames, track.joints * (aspect, 1, 1))

    def id_of(self, person: str) -> int:
        """The first id that has this name."""
        ids = [i for i, name in self.names.items() if plain(name) == plain(person)]
        return min(ids) if ids else int(person)


def _joined(tracks: list[Track]) -> Track:
    """In a frame that several of the tracks have, the first counts."""
    if len(tracks) == 1:
        return tracks[0]
    frames, rows = np.unique(np.concatenate([t.frames for t in tracks]), return_index=True)
    return Track(frames, np.concatenate([track.joints for track in tracks])[rows])
