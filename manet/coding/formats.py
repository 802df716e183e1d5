"""Reading a coding: our own table, BORIS's two exports, or ELAN files."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath

from manet.coding.elan import read_eaf
from manet.coding.interval import Event, recording_name
from manet.errors import ManetError, first_few
from manet.io.tables import Row, has_column, plain, read_table, read_text, spelt_alike

MEDIA = ("Media file name", "Media file path", "Media file")
NOBODY = "No focal subject"


def read_coding(path: Path, tiers: Sequence[str] = ()) -> list[Event]:
    """A file, or a folder of them."""
    if path.is_dir():
        files = sorted(
            p for p in path.glob("[!.]*") if p.suffix.lower() in (".csv", ".tsv", ".eaf")
        )
        events = [event for file in files for event in read_coding(file, tiers)]
    elif path.suffix.lower() == ".eaf":
        events = read_eaf(path, tiers)
    elif has_column(path, "Behavior"):
        events = _boris(path, rows := read_table(path, ("Behavior",)))
        _require_distinct(rows, _media)
    else:
        rows = read_table(path, ("recording", "label"))
        events = list(map(_own, rows, spelt_alike(rows, "subject")))
        _require_distinct(rows, lambda row: row.text("recording"))
    for event in events:
        if event.end < event.start:
            raise ManetError(f"{event.origin}: the interval ends before it starts.")
    return events


def _require_distinct(rows: list[Row], file_of: Callable[[Row], str]) -> None:
    folders: dict[str, PureWindowsPath] = {}
    for row in rows:
        path = PureWindowsPath(file_of(row))
        name = recording_name(path.name)
        if path.parent.name and folders.setdefault(name, path.parent) != path.parent:
            raise row.error(f"{name} is in {folders[name]} too. Give each recording its own name.")


def _own(row: Row, subject: str) -> Event:
    if not (label := row.text("label")):
        raise row.error("label is empty.")
    start, end, in_frames = row.interval()
    name, part = recording_name(row.path("recording")), row.text("part")
    person = re.sub(r"^(\d+)[.,]0+$", r"\1", row.text("person"))  # pandas writes the id 1 as 1.0.
    return Event(name, label, start, end, row.origin, person, part, subject, in_frames)


def _boris(path: Path, rows: list[Row]) -> list[Event]:
    _require_video_time(path, rows)
    events, begun, points = [], {}, 0
    for row in rows:
        kind = plain(row.text("Status") or row.text("Behavior type"))
        subject, category = row.text("Subject"), plain(row.text("Behavioral category"))
        part = category if category in ("upper", "lower", "body") else ""
        event = Event(
            recording_name(_media(row)),
            row.text("Behavior"),
            0,
            0,
            row.origin,
            "" if subject == NOBODY else subject,
            part,
            length=row.number("Total length") if row.text("Total length")[:1].isdigit() else 0,
        )
        key = (
            event._replace(origin=""),
            *(v for k, v in row.cells.items() if k.startswith("modifier")),
        )
        if kind == "point":
            points += 1
        elif "Start (s)" in row:
            events.append(
                event._replace(start=row.seconds("Start (s)"), end=row.seconds("Stop (s)"))
            )
        elif kind == "start" and key not in begun:
            begun[key] = event._replace(start=row.seconds("Time"))
        elif kind == "stop" and key in begun:
            events.append(begun.pop(key)._replace(end=row.seconds("Time")))
        else:
            raise row.error(f"this {kind or 'event'} of '{event.label}' is out of turn.")
    for event in begun.values():
        raise ManetError(f"{event.origin}: '{event.label}' starts and never stops.")
    if points:
        print(f"{path}: {points:,} point events have no length, and are not used.")
    return events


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
        names = map(recording_name, _played(row) or [_media(row)])
        files.setdefault(row.text("Observation id"), set()).update(names)
        if row.text("Time offset (s)") and row.number("Time offset (s)", -1e9):
            raise row.error("the observation has a time offset. Set it to 0, and export again.")
    text = read_text(path)
    if re.search(r"^\W*Time offset \(s\)\W*[,;\t]\W*[0.,]*[1-9]", text, re.MULTILINE):
        raise ManetError(f"{path} has a time offset. Set it to 0 in BORIS, and export again.")
    for own in files.values():
        if len(own) > 1:
            raise ManetError(
                f"{path}: one observation runs through {first_few(sorted(own))}, so its times "
                "are not those within each video. Make an observation for each."
            )
