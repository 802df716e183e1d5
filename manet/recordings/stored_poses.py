"""The poses format: the files that `manet poses` writes for a recording.

`<name>.npy` is the (N, 56) table. `<name>.manet.json` has the format's version and the clock, and
`<name>.people.csv` the names that the user gives.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from manet.errors import ManetError
from manet.io.files import write_csv, write_json
from manet.io.tables import read_table
from manet.pose.track import Track, write_tracks
from manet.video.playback import Playback

FORMAT, VERSION = "manet-poses", 1
DETAILS, NAMES = ".manet.json", ".people.csv"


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
    return Playback.steady(details["frames"], details["fps"], details["pixel_aspect"])


def read_names(joints: Path) -> dict[int, str]:
    """The names that the user has entered, by id."""
    path = joints.with_suffix(NAMES)
    rows = read_table(path, ("person", "name"), may_be_empty=True) if path.is_file() else []
    return {row.integer("person"): row.text("name") for row in rows if row.text("name")}


def write_poses(
    joints: Path,
    tracks: list[Track],
    playback: Playback,
    video: Path | None,
    made_by: Mapping[str, str],
) -> None:
    write_tracks(joints, dict(enumerate(tracks)))
    spans = (playback.times[track.frames[[0, -1]]].round(2) for track in tracks)
    rows = [(i, "", *span) for i, span in enumerate(spans)]
    write_csv(joints.with_suffix(NAMES), [("person", "name", "first_seen", "last_seen"), *rows])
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
    write_json(joints.with_suffix(DETAILS), details)  # Last, since it marks the rest as done.
