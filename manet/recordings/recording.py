"""A recording: a video, poses or both, with its people and its clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from manet.errors import AbsentError, LackingError, ManetError, first_few
from manet.io.rows import plain
from manet.pose.track import FEWEST_CLASHES, Track, lie_apart, read_tracks
from manet.recordings.stored_poses import NAMES, read_details, read_names, stored_playback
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
            raise LackingError("this model needs joints, and there is no joints/ folder.")
        return read_tracks(self.joints, self.from_film_start)

    @cached_property
    def names(self) -> dict[int, str]:
        return read_names(self.joints) if self.joints and self.joints.suffix == ".npy" else {}

    @cached_property
    def people(self) -> dict[str, Track]:
        """Everybody's joints, by name or else by id. Ids with the same name are one person."""
        spellings: dict[str, str] = {}
        ids: dict[str, list[int]] = {}
        for person_id in self.tracks:
            name = self.names.get(person_id, str(person_id))
            ids.setdefault(spellings.setdefault(plain(name), name), []).append(person_id)
        return {name: self._joined(name, same) for name, same in ids.items()}

    def _joined(self, name: str, ids: list[int]) -> Track:
        """In a frame with several of the ids, they must be in one place. The first counts."""
        if len(ids) == 1:
            return self.tracks[ids[0]]
        table = self.joints and self.joints.with_suffix(NAMES)
        if unnamed := [person_id for person_id in ids if person_id not in self.names]:
            raise ManetError(
                f"{table}: '{name}' is a name there, and also another person's id. Name the id "
                f"{unnamed[0]} too."
            )
        frames, joints = (
            np.concatenate([getattr(self.tracks[i], part) for i in ids])
            for part in ("frames", "joints")
        )
        distinct, firsts, repeats = np.unique(frames, return_index=True, return_inverse=True)
        twice = np.flatnonzero(firsts[repeats] != np.arange(len(frames)))
        clashes = twice[lie_apart(joints[twice], joints[firsts[repeats[twice]]])]
        if len(clashes) >= FEWEST_CLASHES:
            raise ManetError(
                f"{table}: the ids {first_few(ids)} are all '{name}', but two of them are seen "
                f"together in frame {frames[clashes[0]]}. Give each person their own name."
            )
        return Track(distinct, joints[firsts])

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
        if not person:
            return next(iter(self.people))
        if found := person_called(person, [*self.people], self.names):
            return found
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


def person_called(wanted: str, people: Sequence[str], names: Mapping[int, str]) -> str | None:
    """The one with this name in any letter case, or else the one whose id this is."""
    by_id = names.get(int(wanted), wanted) if wanted.isdecimal() else wanted
    return next((p for name in (wanted, by_id) for p in people if plain(p) == plain(name)), None)
