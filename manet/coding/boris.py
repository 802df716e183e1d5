"""BORIS's projects, and its aggregated and tabular exports. Each observation is a coder's."""

import json
import re
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from manet.coding.interval import Interval
from manet.coding.selection import Selection
from manet.errors import ManetError, first_few
from manet.io.rows import Row, plain, seconds_in
from manet.io.tables import Sheet, read_text
from manet.recordings.names import recording_name

MEDIA = ("Media file name", "Media file path", "Media file")
NOBODY = "No focal subject"


class _Event(NamedTuple):
    kind: str  # start, stop, point, or state for a whole interval; empty to start and stop in turn
    interval: Interval
    modifiers: Hashable


def read_boris_export(sheet: Sheet, selection: Selection) -> list[Interval]:
    # The user's own variables come before BORIS's columns, and may have their names.
    _, rows = sheet.rows("behavior", repeats=True)
    found = sheet.header("behavior")
    assert found
    above = {plain(c[0]): c[1] for n, c in sheet.lines(found[1], 200) if n < found[0] and c[1:]}
    if seconds_in(above.get("time_offset_(s)", "0").lstrip("-")):
        raise ManetError(
            f"{sheet.origin} has a time offset. Set it to 0 in BORIS, and export again."
        )
    observations: dict[str, list[Row]] = {}
    for row in rows:
        if row.text("Time offset (s)") and row.number("Time offset (s)", -1e9):
            raise row.error("the observation has a time offset. Set it to 0, and export again.")
        name = row.text("Observation id") or above.get("observation_id", "")
        observations.setdefault(name, []).append(row)
    coding = []
    for name, members in observations.items():
        players = _players(members, above)
        video = _video(f"{sheet.origin}: one observation", players, selection)
        coding += _intervals(sheet.origin, (_event(row, video, name) for row in members))
    return coding


def _players(rows: list[Row], above: Mapping[str, str]) -> list[list[str]]:
    """Each player's files: from 'player #1:a.mp4;b.mp4|player #2:c.mp4', or else from the rows."""
    if played := re.findall(r"player #\d+:([^|]+)", rows[0].text("Source"), re.IGNORECASE):
        return [[name.strip() for name in files.split(";") if name.strip()] for files in played]
    # BORIS writes "Not found" for an event that it cannot place in one of the files.
    named = (row.text(column) for row in rows for column in MEDIA)
    first = list(dict.fromkeys(name for name in named if name not in ("", "NA", "Not found")))
    others = [[file] for key, file in above.items() if re.fullmatch(r"player_#[2-9]", key) and file]
    return [first, *others]


def _video(origin: str, players: list[list[str]], selection: Selection) -> str:
    """BORIS's clock runs on through all of a player's files, so each may have only one."""
    if not (players := [files for files in players if files]):
        raise ManetError(f"{origin} names no media file.")
    for files in players:
        if len(stems := sorted({PurePosixPath(recording_name(file)).name for file in files})) > 1:
            raise ManetError(
                f"{origin} runs through {first_few(stems)}, so its times are not those within each "
                "video. Make an observation for each."
            )
    pictures = [files[0] for files in players if not re.search(r"\.(wav|mp3)$", files[0], re.I)]
    return selection.of_videos(origin, pictures or players[0][:1])


def _event(row: Row, video: str, observation: str) -> _Event:
    kind = plain(row.first_of("Behavior type", "Status"))
    if "Start (s)" in row and kind != "point":
        kind, start, end = "state", row.seconds("Start (s)"), row.seconds("Stop (s)")
    elif kind in ("start", "stop"):
        start = end = row.seconds("Time")
    elif kind == "point":
        start = end = 0
    else:
        raise row.error(f"'{kind}' is not START, STOP or POINT.")
    interval = _interval(
        video, row.text("Subject"), row.text("Behavior"), row.text("Behavioral category")
    )
    has_length = row.text("Total length")[:1].isdigit()
    length = row.number("Total length") if has_length else 0
    modifiers = tuple(text for column, text in row.cells.items() if column.startswith("modifier"))
    timed = interval._replace(start=start, end=end, media_length=length)
    return _Event(kind, timed._replace(origin=row.origin, coder=observation), modifiers)


def _interval(video: str, subject: str, label: str, category: str) -> Interval:
    part = plain(category) if plain(category) in ("upper", "lower", "body") else ""
    return Interval(recording_name(video), "" if subject == NOBODY else subject, label, 0, 0, part)


def _intervals(origin: str, events: Iterable[_Event]) -> list[Interval]:
    """Pair each start with its stop, whatever the order of the rows."""
    coding, begun, points = [], {}, 0
    for kind, interval, modifiers in sorted(events, key=lambda event: event.interval.start):
        state = (interval.person, interval.label, modifiers)
        if kind == "point":
            points += 1
        elif kind == "state":
            coding.append(interval)
        elif kind != "stop" and state not in begun:
            begun[state] = interval
        elif kind != "start" and state in begun:
            coding.append(begun.pop(state)._replace(end=interval.end))
        else:
            raise interval.error(f"this {kind} of '{interval.label}' is out of turn.")
    for interval in begun.values():
        raise interval.error(f"'{interval.label}' starts and never stops.")
    if points:
        print(f"{origin}: {points:,} point events have no length, and are not used.")
    return coding


def read_boris_project(path: Path, selection: Selection) -> list[Interval]:
    """An observation that cannot be used is named, with its cause, and the others are read."""
    coding = []
    try:
        project = json.loads(read_text(path))
        ethogram = {entry["code"]: entry for entry in project["behaviors_conf"].values()}
        for name, observation in project["observations"].items():
            try:
                coding += _observed(
                    f"{path}, observation '{name}'", name, observation, ethogram, selection
                )
            except ManetError as error:
                print(f"Not used: {error}")
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ManetError(f"{path} is not a readable BORIS project: {error!r}.") from error
    return coding


def _observed(
    origin: str,
    name: str,
    observation: Mapping[str, Any],
    ethogram: Mapping[str, Any],
    selection: Selection,
) -> list[Interval]:
    if observation["type"] != "MEDIA":
        raise ManetError(f"{origin} is {observation['type'].lower()}, so it has no video.")
    if not observation["events"]:
        raise ManetError(f"{origin} has no events.")
    video = _video(origin, list(observation["file"].values()), selection)
    player = next(number for number, files in observation["file"].items() if video in files)
    offsets = observation.get("media_info", {}).get("offset", {})
    if observation.get("time offset") or offsets.get(player):
        raise ManetError(f"{origin} has a time offset. Set it to 0 in BORIS.")
    events = []
    for time, subject, label, modifiers, *_ in observation["events"]:
        if label not in ethogram:
            raise ManetError(f"{origin}: '{label}' is not in the ethogram.")
        interval = _interval(video, subject, label, ethogram[label].get("category") or "")
        place = f"{origin} at {time} s"
        timed = interval._replace(start=float(time), end=float(time), origin=place, coder=name)
        kind = "" if "state" in ethogram[label]["type"].lower() else "point"
        events.append(_Event(kind, timed, modifiers))
    return _intervals(origin, events)
