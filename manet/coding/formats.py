"""Reading a coding in any format, and writing one as a table."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from manet.coding.boris import read_boris_export, read_boris_project
from manet.coding.elan import read_eaf
from manet.coding.interval import Coding, Interval
from manet.coding.selection import Selection
from manet.coding.tier_tables import DATAVYU_HEADER, is_elan_text, read_datavyu, read_elan_text
from manet.errors import ManetError, first_few
from manet.io.guard import is_ours
from manet.io.rows import Row, is_number, plain, spelt_alike
from manet.io.tables import TABLE_SUFFIXES, Sheet, read_sheets
from manet.pose.detections import is_pose_output
from manet.recordings.finding import OUR_FILES, is_our_folder
from manet.recordings.names import is_video_name, recording_name

LABELS = ("label", "behavior", "behaviour")
LABEL = "|".join(LABELS)
RECORDING = ("recording", "video", "file")
TIMED = "(start|onset|begin|end|stop|offset|from|to|time|duration|frame)(_.*)?"
ABOUT = ("person", "subject", "part", "fps")
YES, NO = ("yes", "y", "true", "1", "ok"), ("no", "n", "false", "0")
CODER = ("coder", "rater", "observer", "annotator")
EVERYTHING = Selection()


class NoCodingError(ManetError):
    """A file is no coding at all, as opposed to a faulty one."""


def read_coding(
    path: Path, selection: Selection = EVERYTHING, with_rejected: bool = False
) -> list[Interval]:
    """The intervals in a file of a table, ELAN, BORIS or Datavyu, or in a folder of those."""
    coding, unused = [], []
    for file in _files_in(path) if path.is_dir() else [path]:
        name = (file.relative_to(path) if path.is_dir() else Path(file.name)).with_suffix("")
        try:
            found = _read_file(file, name.as_posix(), selection, path.is_dir())
        except NoCodingError:
            if not path.is_dir():
                raise
            unused.append(file)
        else:
            coding += [row._replace(coder=row.coder or name.as_posix()) for row in found]
    if unused:
        print(f"Not used as a coding: {first_few(unused, 20)}.")
    for interval in coding:
        if interval.end < interval.start:
            raise interval.error("the interval ends before it starts.")
    subjects = spelt_alike(interval.subject for interval in coding)
    coding = [row._replace(subject=name) for row, name in zip(coding, subjects, strict=True)]
    return selection.of_intervals(path, [r for r in coding if with_rejected or not r.is_rejected])


def is_timed_coding(sheet: Sheet) -> bool:
    is_labelled = sheet.header(LABEL) and sheet.header(TIMED)
    return bool(is_labelled or sheet.header(DATAVYU_HEADER) or is_elan_text(sheet))


def _files_in(folder: Path) -> Iterator[Path]:
    """All but videos, poses, and what manet wrote and nobody has corrected."""
    for path in sorted(folder.glob("[!.]*")):
        if path.name.endswith((*OUR_FILES, ".pfsx")) or path.name.startswith("~$"):
            continue  # ELAN keeps its preferences beside each file, and Office a lock.
        if is_video_name(path) or is_pose_output(path):
            continue
        if path.is_dir():
            yield from () if is_our_folder(path) or path.is_symlink() else _files_in(path)
        elif not is_ours(path):
            yield path


def _read_file(
    path: Path, name: str, selection: Selection, is_among_others: bool
) -> list[Interval]:
    """`name` stands for the recording where the file names none."""
    suffix, recording = path.suffix.lower(), selection.recording or name
    if suffix == ".eaf":
        return read_eaf(path, recording, selection)
    if suffix == ".boris":
        return read_boris_project(path, selection)
    if suffix not in TABLE_SUFFIXES and path.exists():
        raise NoCodingError(f"{path} is not a table, an ELAN file or a BORIS project.")
    coding, errors = [], []
    for sheet in (sheets := read_sheets(path)):
        try:
            found = _read_sheet(
                sheet, recording_name(recording), selection, is_among_others or len(sheets) > 1
            )
        except NoCodingError as error:
            errors.append(error)
        else:
            title = sheet.title if len(sheets) > 1 else ""
            coding += [row._replace(coder=row.coder or title) for row in found]
    if len(errors) == len(sheets):
        raise errors[0]
    for unread in errors:
        print(f"Not used: {unread}")
    return coding


def _read_sheet(
    sheet: Sheet, recording: str, selection: Selection, is_among_others: bool
) -> list[Interval]:
    """A table of recordings without times or a column `label` is a coding only if it was named."""
    is_boris = sheet.header("behavior") and sheet.header(r"start_\(s\)|status|behavior_type")
    if is_boris and not sheet.header("recording"):
        return read_boris_export(sheet, selection)
    if sheet.header(DATAVYU_HEADER):
        return read_datavyu(sheet, recording, selection)
    if sheet.header(LABEL):
        rows = [row for row in sheet.rows(LABEL)[1] if "verdict" not in row or row.text("verdict")]
        return [_interval(row, LABELS, recording, selection) for row in rows]
    if is_elan_text(sheet):
        return read_elan_text(sheet, recording, selection)
    if sheet.header(named := "|".join(RECORDING)) and not sheet.header(TIMED):
        names, rows = sheet.rows(named)
        columns = [name for name in names if plain(name) not in (*RECORDING, *ABOUT, "")]
        if selection.tiers or not is_among_others:
            chosen = selection.of_tiers(
                sheet.origin, columns, columns[:1] if len(columns) == 1 else []
            )
            return [
                _interval(r, [c], recording, selection) for c in chosen for r in rows if r.text(c)
            ]
    kind = ManetError if sheet.header(TIMED) else NoCodingError
    raise kind(f"{sheet.origin} has no header with a column 'label'.")


def _interval(row: Row, columns: Sequence[str], recording: str, selection: Selection) -> Interval:
    """`columns` may hold the label."""
    if not (label := row.first_of(*columns)):
        raise row.error("label is empty.")
    # A verdict that is neither yes nor no is the right label.
    is_rejected = plain(verdict := row.text("verdict")) in NO
    label = label if is_rejected or plain(verdict) in ("", *YES) else verdict
    if plain(row.text("rejected")) not in ("", *YES, *NO):
        raise row.error(f"rejected is '{row.text('rejected')}', not yes, no or empty.")
    is_rejected |= plain(row.text("rejected")) in YES
    named_by = next((column for column in RECORDING if column in row), None)
    about = Interval(
        recording=recording_name(row.path(named_by)) if named_by else recording,
        person=row.person(),
        label=label,
        start=0,
        end=math.inf,
        part=row.text("part"),
        score=row.number("score", -math.inf) if is_number(row.text("score")) else None,
        examples=row.text("examples"),
        subject=row.text(selection.subject_column),
        coder=row.first_of(*CODER),
        origin=row.origin,
        fps=row.fps(),
        is_rejected=is_rejected,
        is_checked=plain(row.text("checked")) in YES,
    )
    is_timed = any(re.fullmatch(TIMED, column) for column in row.cells)
    return _timed(about, row) if is_timed or not named_by else about


def _timed(interval: Interval, row: Row) -> Interval:
    has_seconds = "start" in row and "end" in row
    if not (has_seconds or ("start_frame" in row and "end_frame" in row)):
        raise row.error("the table needs start and end in seconds, or start_frame and end_frame.")
    frames = None
    if not has_seconds or all(row.text(f"{edge}_frame").isdecimal() for edge in ("start", "end")):
        frames = row.integer("start_frame"), row.integer("end_frame")
        if not has_seconds and frames[1] < frames[0]:
            raise row.error("the interval ends before it starts.")
    start, end = (row.seconds(edge) if has_seconds else math.nan for edge in ("start", "end"))
    return interval._replace(start=start, end=end, frames=frames)


def coding_rows(coding: Coding, columns: Sequence[str]) -> list[Sequence[object]]:
    """A header, then the intervals. `columns` are fields, `checked`, `start_frame`, `end_frame`."""
    rows: list[Sequence[object]] = [columns]
    for interval in coding:
        first, last = interval.frames or (None, None)
        cells = interval._asdict() | {"start_frame": first, "end_frame": last}
        cells["checked"] = "yes" if interval.is_checked else "no"
        rows.append([cells[column] for column in columns])
    return rows
