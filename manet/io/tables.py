"""The one reader of tables, as people and spreadsheets save them: delimited text and workbooks."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import dropwhile
from pathlib import Path

from manet.errors import ManetError, did_you_mean, first_few
from manet.io.rows import Row, is_number, plain
from manet.limits import require_table_size

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
HEADER_WITHIN = 200  # lines
Line = tuple[int, list[str]]  # its number and its cells


@dataclass(frozen=True)
class Sheet:
    """A text file, or one sheet of a workbook as tab-separated text."""

    origin: str
    text: str
    title: str = ""

    def lines(self, separator: str | None = None, most: int | None = None) -> list[Line]:
        """Those that are not empty. By default the separator is the one that gives most cells."""
        reader = csv.reader(
            io.StringIO(self.text, newline=""),
            delimiter=separator or self._widest_separator(),
            skipinitialspace=True,
        )
        lines = []
        try:
            for raw in reader:
                if any(cells := [cell.strip() for cell in raw]):
                    lines.append((reader.line_num, cells))
                if len(lines) == most:
                    break
        except csv.Error as error:
            raise ManetError(f"{self.origin}, line {reader.line_num}: {error}.") from error
        return lines

    def header(self, pattern: str) -> tuple[int, str] | None:
        """The number and the separator of the widest early line with a cell of this pattern."""
        found = [
            (len(cells), -number, separator)
            for separator in SEPARATORS
            for number, cells in self.lines(separator, HEADER_WITHIN)
            if any(re.fullmatch(pattern, plain(cell)) for cell in cells)
        ]
        return (-max(found)[1], max(found)[2]) if found else None

    def has_column(self, column: str) -> bool:
        return bool(self.header(re.escape(plain(column))))

    def rows(self, pattern: str, repeats: bool = False) -> tuple[list[str], list[Row]]:
        """The `header` of this pattern, and the rows under it.

        With `repeats`, a column may occur twice, and the later one counts.
        """
        if not (found := self.header(pattern)):
            raise ManetError(f"{self.origin} has no header with a column '{pattern}'.")
        (_, names), *lines = (line for line in self.lines(found[1]) if line[0] >= found[0])
        header = [plain(name) for name in names]
        if not repeats and (twice := [name for name in header if name and header.count(name) > 1]):
            raise ManetError(f"{self.origin} has the column '{twice[0]}' twice.")
        width = max(i for i, name in enumerate(header) if name) + 1
        # Tables that were pasted together repeat their header.
        return names, self.under(names, [line for line in lines if line[1] != names], width)

    def under(self, names: Sequence[str], lines: list[Line], width: int) -> list[Row]:
        """Lines of at least `width` cells as rows with these columns."""
        rows, header = [], [plain(name) for name in names]
        for number, cells in lines:
            origin = f"{self.origin}, line {number}"
            rows.append(Row(origin, dict(zip(header, cells, strict=False)), names))
            if len(cells) < width or any(cells[len(header) :]):
                raise rows[-1].error(f"expected {width} cells, found {len(cells)}.")
        return rows

    def _widest_separator(self) -> str:
        widths = {s: sum(len(cells) for _, cells in self.lines(s, 20)) for s in SEPARATORS}
        # Decimal commas alone must not outnumber semicolons.
        return max(
            widths, key=lambda separator: widths[separator] * (0.6 if separator == "," else 1)
        )


def read_sheets(path: Path) -> list[Sheet]:
    """A text file, or each sheet of a workbook that is not empty."""
    if path.suffix.lower() not in WORKBOOKS:
        return [Sheet(str(path), read_text(path))]
    from python_calamine import CalamineError, load_workbook

    sheets = []
    try:
        workbook = load_workbook(io.BytesIO(_read_bytes(path)))
        for title in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(title).to_python(skip_empty_area=False)
            csv.writer(text := io.StringIO(), delimiter="\t").writerows(map(_as_typed, cells))
            sheets.append(Sheet(f"{path}, sheet {title}", text.getvalue(), title))
    except CalamineError as error:
        raise ManetError(f"{path} is not a readable workbook: {error}.") from error
    return [sheet for sheet in sheets if sheet.text.strip()] or [Sheet(str(path), "")]


def only_sheet(path: Path, column: str | None = None) -> Sheet:
    """The one sheet of a file, or the one of a workbook's that has this column."""
    sheets = read_sheets(path)
    if len(sheets) > 1 and column:
        sheets = [sheet for sheet in sheets if sheet.has_column(column)] or sheets[:1]
    if len(sheets) > 1:
        titles = first_few([sheet.title for sheet in sheets])
        raise ManetError(f"{path} has a table on each of {titles}. Save the one to use on its own.")
    return sheets[0]


def read_table(path: Path, required: Sequence[str], may_be_empty: bool = False) -> list[Row]:
    """The rows under the header, which is the widest early line that names `required[0]`."""
    names, rows = only_sheet(path, required[0]).rows(re.escape(plain(required[0])))
    for column in required:
        if plain(column) not in map(plain, names):
            raise ManetError(f"{path} has no column '{column}'.{did_you_mean(column, names)}")
    return rows if may_be_empty else _require_some(path, rows)


def has_column(path: Path, column: str) -> bool:
    return any(sheet.has_column(column) for sheet in read_sheets(path))


def read_headerless(path: Path, columns: Sequence[str], ignore_rest: bool = False) -> list[Row]:
    """The rows of a table whose columns are known by position."""
    sheet = only_sheet(path)
    # Titles have no number among their cells, and too few cells to be a header.
    lines = dropwhile(
        lambda line: sum(map(bool, line[1])) < 4 and not any(map(str.isdigit, line[1])),
        sheet.lines(),
    )
    kept = [(number, cells[: len(columns)] if ignore_rest else cells) for number, cells in lines]
    return _require_some(path, sheet.under(columns, kept, len(columns)))


def read_matrix(path: Path) -> list[Row]:
    """The rows of a table of numbers alone, which spaces may separate too."""
    sheet = only_sheet(path)
    last = next((line for line in reversed(sheet.text.splitlines()) if re.search(r"\d", line)), "")
    # A comma beside another separator is a decimal one.
    lines = sheet.lines(next((s for s in ";\t|, " if s in last.strip()), ","))
    width = max((i + 1 for _, cells in lines[-1:] for i, c in enumerate(cells) if c), default=0)
    lines = list(
        dropwhile(
            lambda line: not any(map(is_number, line[1])) and sum(map(bool, line[1])) < width, lines
        )
    )
    if lines and not any(map(is_number, lines[0][1])):
        raise ManetError(f"{path} has a header, so it needs a column 'video' to name its rows.")
    return _require_some(path, sheet.under([f"cell_{i + 1}" for i in range(width)], lines, width))


def read_text(path: Path) -> str:
    """UTF-8, or as Excel saves text: UTF-16 with its mark, or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(_read_bytes(path), user_encodings=["utf-8", "windows-1252"])
    return decoded.unicode_markup or ""


def _read_bytes(path: Path) -> bytes:
    try:
        require_table_size(path)
        return path.read_bytes()
    except FileNotFoundError:
        raise ManetError(f"{path} does not exist.") from None
    except OSError as error:
        raise ManetError(f"{path} cannot be read: {error.strerror}.") from error


def _as_typed(cells: Sequence[object]) -> list[object]:
    """A workbook keeps whole numbers as floats, and long times as durations."""
    values = [cell.total_seconds() if isinstance(cell, timedelta) else cell for cell in cells]
    return [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]


def _require_some(path: Path, rows: list[Row]) -> list[Row]:
    if not rows:
        raise ManetError(f"{path} has no rows.")
    return rows
