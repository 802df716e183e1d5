"""Reading a coding in any format, and writing one as a table."""

import math
from collections.abc import Sequence
from pathlib import Path

from manet.coding.boris import read_boris_export
from manet.coding.elan import read_eaf
from manet.coding.interval import Coding, Interval
from manet.io.files import write_csv
from manet.io.tables import Row, has_column, is_number, read_table, spelt_alike
from manet.recordings.finding import recording_name
from manet.recordings.stored_poses import NAMES

SUFFIXES = (".csv", ".tsv", ".eaf")


def read_coding(
    path: Path, tiers: Sequence[str] = (), subject_column: str = "subject"
) -> list[Interval]:
    """The intervals in a table, a BORIS export or an ELAN file, or in a folder of those."""
    if path.is_dir():
        files = [file for file in sorted(path.glob("[!.]*")) if _is_coding(file)]
        coding = [i for file in files for i in read_coding(file, tiers, subject_column)]
    elif path.suffix.lower() == ".eaf":
        coding = read_eaf(path, tiers)
    elif has_column(path, "Behavior"):
        coding = read_boris_export(path)
    else:
        rows = read_table(path, ("recording", "label"), may_be_empty=True)
        coding = list(map(_interval, rows, spelt_alike(rows, subject_column)))
    for interval in coding:
        if interval.end < interval.start:
            raise interval.error("the interval ends before it starts.")
    return coding


def _is_coding(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and not file.name.endswith(NAMES)


def _interval(row: Row, subject: str) -> Interval:
    if not (label := row.text("label")):
        raise row.error("label is empty.")
    has_seconds = "start" in row and "end" in row
    has_frames = "start_frame" in row and "end_frame" in row
    if not (has_seconds or has_frames):
        raise row.error("the table needs start and end in seconds, or start_frame and end_frame.")
    frames = None
    if not has_seconds or (
        row.text("start_frame").isdecimal() and row.text("end_frame").isdecimal()
    ):
        frames = row.integer("start_frame"), row.integer("end_frame")
        if not has_seconds and frames[1] < frames[0]:
            raise row.error("the interval ends before it starts.")
    return Interval(
        recording=recording_name(row.path("recording")),
        person=row.person(),
        label=label,
        start=row.seconds("start") if has_seconds else math.nan,
        end=row.seconds("end") if has_seconds else math.nan,
        part=row.text("part"),
        score=row.number("score", -math.inf) if is_number(row.text("score")) else None,
        examples=row.text("examples"),
        subject=subject,
        origin=row.origin,
        frames=frames,
        fps=row.fps(),
    )


def write_coding(path: Path, coding: Coding, columns: Sequence[str]) -> None:
    """`columns` are fields of Interval, or `start_frame` and `end_frame`."""
    rows = []
    for interval in coding:
        first, last = interval.frames or (None, None)
        cells = interval._asdict() | {"start_frame": first, "end_frame": last}
        rows.append([cells[column] for column in columns])
    write_csv(path, [columns, *rows])
