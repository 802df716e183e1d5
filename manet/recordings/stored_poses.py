"""The poses format: the files that `manet poses` writes for a recording.

`<name>.npy` is the (N, 56) table. `<name>.manet.json` has the format's version and the clock, and
`<name>.people.csv` the names that the user gives.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manet.errors import ManetError
from manet.io.files import fingerprint, relative_place, write_csv, write_json
from manet.io.guard import replacing
from manet.io.tables import read_table
from manet.pose.track import Track, write_tracks
from manet.video.playback import Playback
from manet.video.probe import probe

FORMAT, VERSION = "manet-poses", 1
DETAILS, NAMES, PICTURES = ".manet.json", ".people.csv", ".people.png"
TIDY = ".joints.csv"


def read_details(joints: Path) -> dict[str, Any]:
    """What `manet poses` wrote beside a table. Empty for a table from elsewhere."""
    try:
        details = json.loads(joints.with_suffix(DETAILS).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    if not isinstance(details, dict) or details.get("format") != FORMAT:
        return {}
    if details["version"] > VERSION:
        raise ManetError(f"{joints} has format version {details['version']}. Upgrade manet.")
    return details


def stored_playback(details: Mapping[str, Any]) -> Playback:
    if details["times"]:
        return Playback(np.array(details["times"]), details["pixel_aspect"])
    steady = Playback.steady(details["frames"], details["fps"], details["pixel_aspect"])
    return Playback(steady.times + details.get("start", 0), steady.pixel_aspect)


def stored_video(joints: Path, details: Mapping[str, Any]) -> Path | None:
    """The video that poses were made from: moved with them, or else where it was."""
    if not details.get("video"):
        return None
    places = joints.parent / details.get("video_relative", details["video"]), Path(details["video"])
    expected = details.get("video_fingerprint")
    found = (place for place in places if place.is_file())
    return next((place for place in found if not expected or fingerprint(place) == expected), None)


def video_of(joints: Path, details: Mapping[str, Any], given: Path | None) -> Path | None:
    """The video for some stored poses. One that is `given` must be theirs."""
    if not details["video"]:
        return given
    stored = stored_video(joints, details)
    if given is None:
        if stored is None:
            print(f"The video of {joints} is no longer at {details['video']}.", file=sys.stderr)
        return stored
    expected = details.get("video_fingerprint") or (stored and fingerprint(stored))
    if expected != fingerprint(given) and (expected or probe(given).frames != details["frames"]):
        raise ManetError(
            f"{joints} was made from {details['video']}, and {given} is another file. If it shows "
            f"the same frames, run `manet poses` on it and {joints.name} together."
        )
    return given


def read_names(joints: Path) -> dict[int, str]:
    """The names that the user has entered, by id."""
    path = joints.with_suffix(NAMES)
    rows = read_table(path, ("person", "name"), may_be_empty=True) if path.is_file() else []
    return {row.integer("person"): row.text("name") for row in rows if row.text("name")}


def write_names(joints: Path, names: Mapping[int, str]) -> None:
    """Change some names, and keep the rest of the table. It then counts as the user's own."""
    path = joints.with_suffix(NAMES)
    rows = read_table(path, ("person", "name"), may_be_empty=True) if path.is_file() else []
    columns = list(rows[0].cells) if rows else ["person", "name"]
    table = {row.integer("person"): {c: row.text(c) for c in columns} for row in rows}
    for person, name in names.items():
        table.setdefault(person, {"person": str(person)})["name"] = name
    lines = ([cells.get(column) for column in columns] for cells in table.values())
    write_csv(path, [columns, *lines], encoding="utf-8-sig")


def write_poses(
    joints: Path,
    tracks: list[Track],
    playback: Playback,
    video: Path | None,
    given_fps: float | None,
    made_by: Mapping[str, str],
) -> None:
    """The caller has made sure that no names are lost. Any other file there is set aside."""
    with replacing(joints, set_aside=True) as scratch:
        write_tracks(scratch, dict(enumerate(tracks)))
    spans = (playback.times[track.frames[[0, -1]]].round(2) for track in tracks)
    rows = [(i, "", *span) for i, span in enumerate(spans)]
    with replacing(joints.with_suffix(NAMES), set_aside=True) as scratch:
        write_csv(scratch, [("person", "name", "first_seen", "last_seen"), *rows])
    start = float(playback.times[0])
    steady = start + np.arange(playback.frames + 1) / playback.fps
    is_steady = np.allclose(playback.times, steady, rtol=0, atol=1e-3)
    details = {
        "format": FORMAT,
        "version": VERSION,
        "video": str(video.absolute()) if video else None,
        "frames": playback.frames,
        "fps": playback.fps,
        "start": start,
        "pixel_aspect": playback.pixel_aspect,
        "given_fps": given_fps,
        "made_by": made_by,
        "times": None if is_steady else playback.times.round(5).tolist(),
    }
    if video:
        details["video_relative"] = relative_place(video, joints.parent)
        details["video_fingerprint"] = fingerprint(video)
    write_json(joints.with_suffix(DETAILS), details)  # Last, since it marks the rest as done.
