"""Tables that keep a coding in tiers and name no recording: ELAN's text export, and Datavyu's."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from manet.coding.elan import evident_tiers, part_named
from manet.coding.interval import Interval
from manet.coding.selection import Selection
from manet.errors import ManetError
from manet.io.rows import Row, is_number, plain, seconds_in
from manet.io.tables import Line, Sheet
from manet.recordings.names import recording_name

ELAN_HEADER, DATAVYU_HEADER = r"begin_time_.*", r".+\.onset"
# ELAN's ways of writing a time: 00:00:01.500, 1.5, 1500, and in PAL or NTSC frames.
ELAN_TIMES = (r"\d+:\d\d:\d\d[.,]\d+", r"\d+[.,]\d+", r"\d+", r"\d+:\d\d:\d\d:\d\d")
Tiers = dict[str, list[Interval]]


def is_elan_text(sheet: Sheet) -> bool:
    lines = [cells for _, cells in _elan_lines(sheet, 10) if not cells[0].startswith("#")]
    # A table of numbers, or one about videos, begins with no tier's name.
    has_tier = (
        lines and not is_number(lines[-1][0]) and recording_name(lines[-1][0]) == lines[-1][0]
    )
    return bool(sheet.header(ELAN_HEADER) or (has_tier and _elan_line(lines[-1])))


def read_elan_text(sheet: Sheet, recording: str, selection: Selection) -> list[Interval]:
    """An annotation on each line, or with a header, a column for each tier."""
    tiers: Tiers = {}
    if sheet.header(ELAN_HEADER):
        names, rows = sheet.rows(ELAN_HEADER)
        timing = [
            name for name in names if re.match(r"(begin_time|end_time|duration)_", plain(name))
        ]
        begin, end = (
            next((n for n in timing if plain(n).startswith(w)), w) for w in ("begin", "end")
        )
        for row in rows:
            start, stop = (_elan_seconds(row.text(column), row.origin) for column in (begin, end))
            name = _exported_from(row.text("File"), recording)
            for tier in (n for n in names if n not in timing and not re.match("file", plain(n))):
                found = Interval(name, "", row.text(tier), start, stop, origin=row.origin)
                tiers.setdefault(tier, []).append(found)
        return _chosen(sheet, tiers, selection)
    for number, cells in _elan_lines(sheet):
        origin = f"{sheet.origin}, line {number}"
        if cells[0].startswith("#") or not any(cells[1:]):  # the linked files, or a title
            continue
        if not (line := _elan_line(cells)):
            raise ManetError(f"{origin} lacks the begin time, the end time or the annotation.")
        person, begin, end, (label, *rest) = line
        name = _exported_from(rest[0] if rest else "", recording)
        start, stop = (_elan_seconds(text, origin) for text in (begin, end))
        tiers.setdefault(cells[0], []).append(
            Interval(name, person, label, start, stop, origin=origin)
        )
    return _chosen(sheet, tiers, selection)


def _elan_lines(sheet: Sheet, most: int | None = None) -> list[Line]:
    """Without tabs, a spreadsheet has saved it anew."""
    return sheet.lines("\t" if "\t" in sheet.text else None, most)


def _elan_line(cells: list[str]) -> tuple[str, str, str, list[str]] | None:
    """The participant, the begin, the end, and the cells from the annotation on.

    After the tier and perhaps its participant come the begin, the end and perhaps the duration,
    each in every way of writing a time that was asked for.
    """
    ways = [next((w for w in ELAN_TIMES if re.fullmatch(w, cell)), None) for cell in cells]
    for first in (2, 1):  # with a participant, who may be a number, and without
        if len(ways) < first + 3 or not ways[first] or ways[first] not in ways[first + 1 :]:
            continue
        count = ways.index(ways[first], first + 1) - first
        begin, end, duration = (ways[first + i * count :][:count] for i in range(3))
        if not all(begin) or begin != end or (first == 2 and ways[1] == end[-1] != ELAN_TIMES[2]):
            continue
        rest = first + count * (3 if duration == begin and len(ways) > first + 3 * count else 2)
        times = [_elan_seconds(cells[at], "") for at in (first, first + count)]
        if rest < len(cells) and times[0] <= times[1]:
            return cells[1] if first == 2 else "", cells[first], cells[first + count], cells[rest:]
    return None


def _elan_seconds(text: str, origin: str) -> float:
    if (seconds := seconds_in(text)) is None:
        raise ManetError(
            f"{origin}: '{text}' is not a time. Export as hh:mm:ss.ms, ss.msec or msec."
        )
    return seconds / 1000 if text.isdecimal() else seconds


def _exported_from(eaf: str, otherwise: str) -> str:
    return PurePosixPath(recording_name(eaf)).stem if eaf.lower().endswith(".eaf") else otherwise


def read_datavyu(sheet: Sheet, recording: str, selection: Selection) -> list[Interval]:
    """Each code of each of Datavyu's columns is a tier. A lone code has its column's name."""
    names, rows = sheet.rows(DATAVYU_HEADER)
    tiers: Tiers = {}
    for column in (name[: -len(".onset")] for name in names if plain(name).endswith(".onset")):
        fields = {plain(f"{column}.{field}") for field in ("ordinal", "onset", "offset")}
        codes = [
            name for name in names if name.startswith(f"{column}.") and plain(name) not in fields
        ]
        for row in (row for row in rows if row.text(f"{column}.onset")):
            start, end = (_datavyu_seconds(row, f"{column}.{edge}") for edge in ("onset", "offset"))
            for code in codes:
                is_unfilled = re.fullmatch(r"<.*>|\.", row.text(code))
                label = "" if is_unfilled else row.text(code)
                tier = column if len(codes) == 1 and code not in selection.tiers else code
                tiers.setdefault(tier, []).append(
                    Interval(recording, "", label, start, end, origin=row.origin)
                )
    return _chosen(sheet, tiers, selection)


def _datavyu_seconds(row: Row, column: str) -> float:
    """From milliseconds, or from hh:mm:ss:mmm."""
    if clock := re.fullmatch(r"(\d+:\d\d:\d\d):(\d{3})", row.text(column)):
        return (seconds_in(clock[1]) or 0) + int(clock[2]) / 1000
    return row.integer(column) / 1000


def _chosen(
    sheet: Sheet, tiers: Mapping[str, list[Interval]], selection: Selection
) -> list[Interval]:
    used = [tier for tier, intervals in tiers.items() if any(row.label for row in intervals)]
    return [
        row._replace(part=part_named(tier))
        for tier in selection.of_tiers(sheet.origin, used, evident_tiers(used))
        for row in tiers[tier]
        if row.label
    ]
