"""BORIS's aggregated and tabular exports."""

import re
from pathlib import Path, PurePosixPath

from manet.coding.interval import Interval
from manet.errors import ManetError, first_few
from manet.io.tables import Row, plain, read_table, read_text
from manet.recordings.finding import recording_name

MEDIA = ("Media file name", "Media file path", "Media file")
NOBODY = "No focal subject"


def read_boris_export(path: Path) -> list[Interval]:
    rows = read_table(path, ("Behavior",))
    _require_video_time(path, rows)
    coding, begun, points = [], {}, 0
    for row in rows:
        kind = plain(row.text("Status") or row.text("Behavior type"))
        subject, category = row.text("Subject"), plain(row.text("Behavioral category"))
        has_length = row.text("Total length")[:1].isdigit()
        interval = Interval(
            recording=recording_name(_media(row)),
            person="" if subject == NOBODY else subject,
            label=row.text("Behavior"),
            start=0,
            end=0,
            part=category if category in ("upper", "lower", "body") else "",
            origin=row.origin,
            media_length=row.number("Total length") if has_length else 0,
        )
        modifiers = (text for column, text in row.cells.items() if column.startswith("modifier"))
        state = (interval._replace(origin=""), *modifiers)
        if kind == "point":
            points += 1
        elif "Start (s)" in row:
            start, end = row.seconds("Start (s)"), row.seconds("Stop (s)")
            coding.append(interval._replace(start=start, end=end))
        elif kind == "start" and state not in begun:
            begun[state] = interval._replace(start=row.seconds("Time"))
        elif kind == "stop" and state in begun:
            coding.append(begun.pop(state)._replace(end=row.seconds("Time")))
        else:
            raise row.error(f"this {kind or 'event'} of '{interval.label}' is out of turn.")
    for interval in begun.values():
        raise interval.error(f"'{interval.label}' starts and never stops.")
    if points:
        print(f"{path}: {points:,} point events have no length, and are not used.")
    return coding


def _media(row: Row) -> str:
    # BORIS writes "Not found" for an event that it cannot place in one of the files.
    names = [text for text in map(row.text, MEDIA) if text not in ("", "NA", "Not found")]
    if not (names := names or _played(row)):
        raise row.error("this BORIS export names no media file.")
    return names[0]


def _played(row: Row) -> list[str]:
    """The first player's files, from 'player #1:a.mp4;b.mp4|player #2:c.mp4'."""
    found = re.match(r"player #1:([^|]+)", row.text("Source"))
    return [name.strip() for name in found[1].split(";") if name.strip()] if found else []


def _require_video_time(path: Path, rows: list[Row]) -> None:
    """BORIS's clock runs on through all of an observation's files, from its time offset."""
    files: dict[str, set[str]] = {}
    for row in rows:
        names = [PurePosixPath(recording_name(f)).name for f in _played(row) or [_media(row)]]
        files.setdefault(row.text("Observation id"), set()).update(names)
        if row.text("Time offset (s)") and row.number("Time offset (s)", -1e9):
            raise row.error("the observation has a time offset. Set it to 0, and export again.")
    text = read_text(path)
    if re.search(r"^\W*Time offset \(s\)\W*[,;\t]\W*[0.,]*[1-9]", text, re.MULTILINE):
        raise ManetError(f"{path} has a time offset. Set it to 0 in BORIS, and export again.")
    for played in files.values():
        if len(played) > 1:
            raise ManetError(
                f"{path}: one observation runs through {first_few(sorted(played))}, so its times "
                "are not those within each video. Make an observation for each."
            )
