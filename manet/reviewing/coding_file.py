"""coding.csv, which the page edits while a spreadsheet may have it open too.

Each edit goes into a log first, and has a number. Every row of the table carries the latest. A
table with an older number was saved from a stale copy, so the edits since are applied again.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from manet.coding.formats import LABEL, LABELS, read_coding
from manet.coding.interval import Interval
from manet.coding.overlaps import share_in_common
from manet.errors import ManetError
from manet.io.files import write_csv
from manet.io.guard import is_ours, replacing
from manet.io.rows import plain
from manet.io.tables import only_sheet

CODING, LOG = "coding.csv", ".coding.log"
FORMAT, VERSION = "manet-coding-log", 1
COLUMNS = ("recording", "person", "label", "start", "end", "part", "rejected")
REVISION = "revision"
Cells = dict[str, Any]  # a row of the table, by column


class Decision(NamedTuple):
    """A row, as the page and the log know it."""

    recording: str
    person: str
    label: str
    start: float
    end: float
    part: str = ""
    rejected: bool = False

    @classmethod
    def of(cls, row: Interval) -> "Decision":
        return cls(*row[:3], round(row.start, 3), round(row.end, 3), row.part, row.is_rejected)

    def interval(self, origin: str = "") -> Interval:
        return Interval(*self[:6], origin=origin, is_rejected=self.rejected)

    def gives_way_to(self, other: "Decision") -> bool:
        """A later decision about the same bout replaces an earlier one."""
        is_same_class = (*self[:2], plain(self.label)) == (*other[:2], plain(other.label))
        return is_same_class and share_in_common(self.interval(), other.interval()) >= 0.5


class Edit(NamedTuple):
    remove: Sequence[Decision]
    add: Sequence[Decision]


class CodingFile:
    def __init__(self, folder: Path) -> None:
        self.path, self.log = folder / CODING, folder / LOG
        self.lock = FileLock(folder / ".coding.lock")

    def read(self) -> list[Interval]:
        with self.lock:
            return [decision.interval(origin) for decision, _, origin in self._current()]

    def edit(self, edit: Edit) -> Edit:
        """Make an edit, and return the one that undoes it."""
        with self.lock:
            rows = self._current()
            present = [decision for decision, _, _ in rows]
            remove = [d for d in present if d in edit.remove or any(map(d.gives_way_to, edit.add))]
            done, revision = Edit(remove, edit.add), len(self._logged()) + 1
            size = self.log.stat().st_size if self.log.exists() else 0
            self._append({"format": FORMAT, "version": VERSION, **done._asdict()})
            try:
                self._write(_applied(rows, done), revision)
            except OSError as error:
                os.truncate(self.log, size)
                raise ManetError(
                    f"{self.path} cannot be written: {error.strerror}. If it is open in Excel, "
                    "close it there."
                ) from error
            return Edit(done.add, done.remove)

    def _current(self) -> list[tuple[Decision, Cells, str]]:
        """Each row with its other cells and its origin, once the file is level with the log."""
        rows, revisions = [], [0]
        if self.path.exists():
            cells = {row.origin: row for row in only_sheet(self.path).rows(LABEL)[1]}
            for interval in read_coding(self.path, with_rejected=True):
                row = cells.pop(interval.origin)
                if not interval.end < float("inf"):
                    raise row.error("the page needs start and end in seconds.")
                names = [
                    n
                    for n in row.header
                    if plain(n) not in ("", *COLUMNS, *LABELS, REVISION, "verdict")
                ]
                rows.append((Decision.of(interval), {n: row.text(n) for n in names}, row.origin))
                revisions.append(int(row.text(REVISION)) if row.text(REVISION).isdecimal() else 0)
            for row in cells.values():
                raise row.error("give this row a verdict, or remove it.")
        logged = self._logged()
        # A table without rows has no number, but if the page emptied it, it is not stale.
        if max(revisions) >= len(logged) or (
            not rows and self.path.exists() and is_ours(self.path)
        ):
            return rows
        for edit in logged[max(revisions) :]:
            rows = _applied(rows, edit)
        self._write(rows, len(logged))
        return self._current()

    def _write(self, rows: Sequence[tuple[Decision, Cells, str]], revision: int) -> None:
        """A file that was saved elsewhere is kept beside the new one."""
        others = list(dict.fromkeys(name for _, cells, _ in rows for name in cells))
        lines = [
            (*decision[:-1], "yes" * decision.rejected, *map(cells.get, others), revision)
            for decision, cells, _ in rows
        ]
        with replacing(self.path, set_aside=True) as scratch:
            # Without the mark, Excel would misread any label that is not plain English.
            write_csv(scratch, [(*COLUMNS, *others, REVISION), *lines], encoding="utf-8-sig")

    def _logged(self) -> list[Edit]:
        edits = []
        for line in self.log.read_bytes().splitlines() if self.log.exists() else ():
            try:
                entry = json.loads(line)
            except ValueError:  # It was cut off by a crash, before the table changed.
                continue
            if entry["version"] > VERSION:
                raise ManetError(
                    f"{self.log} has format version {entry['version']}. Upgrade manet."
                )
            edits.append(Edit(*([Decision(*row) for row in entry[key]] for key in Edit._fields)))
        return edits

    def _append(self, entry: object) -> None:
        with self.log.open("ab") as file:
            file.write(b"\n" + json.dumps(entry).encode())
            file.flush()
            os.fsync(file.fileno())


def _applied(
    rows: list[tuple[Decision, Cells, str]], edit: Edit
) -> list[tuple[Decision, Cells, str]]:
    """A row that replaces one other takes its place and its other cells, such as a note."""
    gone = [i for i, row in enumerate(rows) if row[0] in edit.remove]
    kept = [row for row in rows if row[0] not in edit.remove]
    place, others = (gone[0], rows[gone[0]][1]) if len(gone) == 1 else (len(kept), {})
    present = {decision for decision, _, _ in kept}
    kept[place:place] = [(new, others, CODING) for new in edit.add if new not in present]
    return kept
