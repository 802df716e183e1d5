"""A recording's people and clock, and the files that keep them.

`<name>.npy` is the (N, 56) table. `<name>.manet.json` has its version and its clock, and
`<name>.people.csv` the names that the user gives.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from manet.errors import ManetError, first_few
from manet.io.files import atomic, write_csv
from manet.io.tables import plain, read_table
from manet.pose.track import Track, read_tracks, write_tracks
from manet.video.playback import Playback

FORMAT, VERSION = "manet-poses", 1
DETAILS = ".manet.json"
TICKS = 1000  # A second, for models: on this clock all frame rates are alike, uneven ones too.


@dataclass(frozen=True)
class Recording:
    name: str
    playback: Playback
    people: Mapping[str, Track]  # by name, or else by id
    video: Path | None = None
    joints: Path | None = None
    names: Mapping[int, str] = field(default_factory=dict)  # those that the user gave, by id

    def timed(self, person: str) -> Track:
        """With TICKS for frames, and in square pixels."""
        track, aspect = self.people[person], self.playback.pixel_aspect
        ticks = (self.playback.times[track.frames] * TICKS).round().astype(int)
        return Track(ticks, track.joints if aspect == 1 else track.joints * (aspect, 1, 1))

    def find(self, person: str) -> str:
        """A name in whatever letter case, or an id, also one that has been given a name."""
        name = self.names.get(int(person), person) if person.isdigit() else person
        if not (found := [own for own in self.people if plain(own) == plain(name)]):
            listed = first_few([*self.people], 10) or "nobody"
            raise ManetError(f"{self.name} has no person '{person}'. It has {listed}.")
        return found[0]

    def id_of(self, person: str) -> int:
        """The first id that has this name."""
        ids = [i for i, name in self.names.items() if plain(name) == plain(person)]
        return min(ids) if ids else int(person)


def names_path(joints: Path) -> Path:
    return joints.with_suffix(".people.csv")


def details_of(joints: Path) -> dict[str, Any]:
    """What `manet poses` wrote beside a table. Empty for one from elsewhere."""
    try:
        details = json.loads(joints.with_suffix(DETAILS).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(details, dict) or details.get("format") != FORMAT:
        return {}
    if details["version"] > VERSION:
        raise ManetError(f"{joints} has format version {details['version']}. Upgrade manet.")
    return details


def save(
    joints: Path,
    tracks: list[Track],
    playback: Playback,
    video: Path | None,
    made_by: Mapping[str, str],
) -> None:
    write_tracks(joints, dict(enumerate(tracks)))
    spans = (playback.times[track.frames[[0, -1]]].round(2) for track in tracks)
    rows = [(i, "", *span) for i, span in enumerate(spans)]
    write_csv(names_path(joints), [("person", "name", "first_seen", "last_seen"), *rows])
    steady = np.allclose(
        playback.times, np.arange(playback.frames + 1) / playback.fps, rtol=0, atol=1e-3
    )
    details = {
        "format": FORMAT,
        "version": VERSION,
        "video": str(video.absolute()) if video else None,
        "frames": playback.frames,
        "fps": playback.fps,
        "pixel_aspect": playback.pixel_aspect,
        "made_by": made_by,
        "times": None if steady else playback.times.round(5).tolist(),
    }
    with atomic(joints.with_suffix(DETAILS)) as scratch:  # Last, since it marks the rest as done.
        scratch.write_text(json.dumps(details), encoding="utf-8")


def load(name: str, joints: Path, video: Path | None, fps: float | None) -> Recording:
    """The clock is the video's, else the one that was saved, else `fps`."""
    details, tracks = details_of(joints), read_tracks(joints)
    last = max((int(track.frames[-1]) for track in tracks.values()), default=0)
    if video is None and details.get("video") and Path(details["video"]).is_file():
        video = Path(details["video"])
    if video:
        playback = Playback.of(video)
        if details.get("video") and details["frames"] != playback.frames:
            raise ManetError(
                f"{joints} was made from {details['frames']:,} frames of {details['video']}, and "
                f"{video} has {playback.frames:,}."
            )
    elif details.get("times"):
        playback = Playback(np.array(details["times"]), details["pixel_aspect"])
    elif details:
        playback = Playback.steady(details["frames"], details["fps"], details["pixel_aspect"])
    else:
        playback = Playback.steady(last + 1, require_fps(fps, joints))
    if tracks and min(track.frames[0] for track in tracks.values()) >= playback.frames:
        tracks = read_tracks(joints, from_film_start=True)  # as BoLD's files count
    require_within(playback, np.array([t.frames[[0, -1]] for t in tracks.values()]), joints)
    names = names_in(joints)
    return Recording(name, playback, _named(tracks, names), video, joints, names)


def require_fps(fps: float | None, poses: Path) -> float:
    if fps is None:
        raise ManetError(f"{poses} does not say its frame rate. Give its video, or --fps.")
    return fps


def require_within(playback: Playback, frames: np.ndarray, poses: Path) -> None:
    if frames.size and not 0 <= frames.min() <= frames.max() < playback.frames:
        raise ManetError(
            f"{poses} has frames {frames.min()} to {frames.max()}, and its video 0 to "
            f"{playback.frames - 1}. Are they of one recording?"
        )


def names_in(joints: Path) -> dict[int, str]:
    path = names_path(joints)
    if not path.is_file() or len(path.read_bytes().strip().splitlines()) < 2:
        return {}
    rows = read_table(path, ("person", "name"))
    return {row.integer("person"): row.text("name") for row in rows if row.text("name")}


def _named(tracks: Mapping[int, Track], names: Mapping[int, str]) -> dict[str, Track]:
    """Ids of one name are one person. In a frame that has several of them, the first counts."""
    spellings: dict[str, str] = {}
    parts: dict[str, list[Track]] = {}
    for person, track in tracks.items():
        name = names.get(person, str(person))
        parts.setdefault(spellings.setdefault(plain(name), name), []).append(track)
    merged = {}
    for name, own in parts.items():
        frames, rows = np.unique(np.concatenate([t.frames for t in own]), return_index=True)
        merged[name] = (
            own[0]
            if len(own) == 1
            else Track(frames, np.concatenate([t.joints for t in own])[rows])
        )
    return merged
