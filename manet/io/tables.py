"""The one reader of delimited text, as people and spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path

from manet.errors import ManetError, did_you_mean
from manet.io.files import ESCAPED
from manet.limits import require_table_size

SEPARATORS = ",;\t|"


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column or class name without its letter case, spaces, hyphens and slashes."""
    signed = re.sub(r"(?<![^\s/:])-(?=\d)", "\N{MINUS SIGN}", name.strip().casefold())
    return re.sub(r"[\s_/-]+", "_", signed)


@dataclass(frozen=True)
class Row:
    """A row's cells by column name. Whatever is wrong with one is reported with its line."""

    origin: str
    cells: Mapping[str, str]
    header: Sequence[str]  # the columns, as the table spells them

    def __contains__(self, column: str) -> bool:
        return plain(column) in self.cells

    def error(self, cause: str) -> ManetError:
        return ManetError(f"{self.origin}: {cause}")

    def text(self, column: str) -> str:
        """Empty for an empty cell, and for a column that the table lacks."""
        text = self.cells.get(plain(column), "")
        return text[1:] if text.startswith(ESCAPED) else text

    def path(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.error(f"{column} is empty.")
        return text.replace("\\", "/")

    def number(self, column: str, least: float = 0, most: float = math.inf) -> float:
        """From `least` to `most`; NaN for an empty cell."""
        if not (text := self.text(column)):
            return math.nan
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            raise self.error(f"{column} is '{text}', not a number.") from None
        if not math.isfinite(value):
            raise self.error(f"{column} is '{text}', not a finite number.")
        if not least <= value <= most:
            limits = f"{least:g} or more" if math.isinf(most) else f"from {least:g} to {most:g}"
            raise self.error(f"{column} is {text}, but must be {limits}.")
        return value

    def integer(self, column: str) -> int:
        value = self.number(column)
        # "1,000" or "1.000" is one to some spreadsheets and a thousand to others.
        if not value.is_integer() or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", self.text(column)):
            raise self.error(f"{column} is '{self.text(column)}', not a plain whole number.")
        return int(value)

    def seconds(self, column: str) -> float:
        """From '83.5', '1:23.5' or '0:01:23.5'."""
        if not re.fullmatch(
            r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", text := self.text(column)
        ):
            raise self.error(f"{column} is '{text}', not seconds or a time like 1:23.5.")
        parts = reversed(text.replace(",", ".").split(":"))
        return sum(float(part) * 60**place for place, part in enumerate(parts))

    def optional_integer(self, column: str) -> int | None:
        return self.integer(column) if self.text(column) else None

    def person(self, column: str = "person") -> str:
        """A name, or an id without the decimals that pandas and spreadsheets add."""
        return re.sub(r"^0*(\d+?)([.,]0+)?$", r"\1", self.text(column))

    def fps(self) -> float | None:
        return self.number("fps", least=0.01) if self.text("fps") else None


def read_table(path: Path, required: Sequence[str], may_be_empty: bool = False) -> list[Row]:
    """The rows under the header, which is the first line that names `required[0]`."""
    text = read_text(path)
    candidates = _headers(path, text, required[0])
    if not candidates:
        raise ManetError(f"{path} has no header with a column '{required[0]}'.")
    _, negative_line, separator = max(candidates)
    (_, names), *lines = (
        line for line in _split(path, text, separator) if line[0] >= -negative_line
    )
    header = [plain(name) for name in names]
    for column in required:
        if plain(column) not in header:
            raise ManetError(f"{path} has no column '{column}'.{did_you_mean(column, names)}")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise ManetError(f"{path} has the column '{repeated[0]}' twice.")
    if may_be_empty and not lines:
        return []
    return _rows(path, lines, names, least=max(i for i, name in enumerate(header) if name) + 1)


def spelt_alike(rows: Sequence[Row], column: str) -> list[str]:
    """Each row's name as it was first spelt, so that 'Anna' and 'anna' are one subject."""
    first: dict[str, str] = {}
    return [first.setdefault((name := row.text(column)).casefold(), name) for row in rows]


def has_column(path: Path, column: str) -> bool:
    return bool(_headers(path, read_text(path), column))


def read_headerless(path: Path, columns: Sequence[str], ignore_rest: bool = False) -> list[Row]:
    """The rows of a table whose columns are known by position."""
    text = read_text(path)
    separator = max(SEPARATORS, key=lambda s: sum(len(c) for _, c in _split(path, text, s, 20)))
    # Titles have no number among their cells, and too few cells to be a header.
    lines = list(
        dropwhile(
            lambda line: sum(map(bool, line[1])) < 4 and not any(map(str.isdigit, line[1])),
            _split(path, text, separator),
        )
    )
    if ignore_rest:
        lines = [(n, cells[: len(columns)]) for n, cells in lines]
    return _rows(path, lines, columns, least=len(columns))


def read_matrix(path: Path) -> list[Row]:
    """The rows of a table of numbers alone, which spaces may separate too."""
    text = read_text(path)
    last = next((line for line in reversed(text.splitlines()) if re.search(r"\d", line)), "")
    # A comma beside another separator is a decimal one.
    separator = next((s for s in ";\t|, " if s in last.strip()), ",")
    lines = _split(path, text, separator)
    width = max((i + 1 for _, cells in lines[-1:] for i, c in enumerate(cells) if c), default=0)
    lines = list(
        dropwhile(
            lambda line: not any(map(is_number, line[1])) and sum(map(bool, line[1])) < width,
            lines,
        )
    )
    if lines and not any(map(is_number, lines[0][1])):
        raise ManetError(f"{path} has a header, so it needs a column 'video' to name its rows.")
    return _rows(path, lines, [f"cell_{i + 1}" for i in range(width)], least=width)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.IGNORECASE))


def _headers(path: Path, text: str, column: str) -> list[tuple[int, int, str]]:
    """Width, negative number and separator of each early line that names the column."""
    return [
        (len(cells), -number, separator)
        for separator in SEPARATORS
        for number, cells in _split(path, text, separator, most=60)
        if plain(column) in map(plain, cells)
    ]


def read_text(path: Path) -> str:
    try:
        require_table_size(path)
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ManetError(f"{path} does not exist.") from None
    except OSError as error:
        raise ManetError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ManetError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _split(
    path: Path, text: str, separator: str, most: int | None = None
) -> list[tuple[int, list[str]]]:
    """Number and cells of each line that is not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines = []
    try:
        for raw in reader:
            if any(cells := [cell.strip() for cell in raw]):
                lines.append((reader.line_num, cells))
            if len(lines) == most:
                break
    except csv.Error as error:
        raise ManetError(f"{path}, line {reader.line_num}: {error}.") from error
    return lines


def _rows(
    path: Path, lines: list[tuple[int, list[str]]], names: Sequence[str], least: int
) -> list[Row]:
    if not lines:
        raise ManetError(f"{path} has no rows.")
    rows, header = [], [plain(name) for name in names]
    for number, cells in lines:
        rows.append(Row(f"{path}, line {number}", dict(zip(header, cells, strict=False)), names))
        if len(cells) < least or any(cells[len(header) :]):
            raise rows[-1].error(f"expected {least} cells, found {len(cells)}.")
    return rows
