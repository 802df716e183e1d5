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

SEPARATORS = ",;\t|"


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column or class name without its letter case, spaces, hyphens and slashes."""
    return re.sub(r"[\s_/-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Row:
    """A row's cells by column name. Whatever is wrong with one is reported with its line."""

    origin: str
    cells: Mapping[str, str]

    def __contains__(self, column: str) -> bool:
        return plain(column) in self.cells

    def error(self, cause: str) -> ManetError:
        return ManetError(f"{self.origin}: {cause}")

    def text(self, column: str) -> str:
        """Empty for an empty cell, and for a column that the table lacks."""
        return self.cells.get(plain(column), "")

    def path(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.error(f"{column} is empty.")
        return text.replace("\\", "/")

    def number(self, column: str, most: float = math.inf) -> float:
        """From 0 to `most`; NaN for an empty cell."""
        if not (text := self.text(column)):
            return math.nan
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            raise self.error(f"{column} is '{text}', not a number.") from None
        if not 0 <= value <= most or math.isinf(value):
            limits = "0 or more" if math.isinf(most) else f"from 0 to {most:g}"
            raise self.error(f"{column} is {text}, but must be {limits}.")
        return value

    def integer(self, column: str) -> int:
        value = self.number(column)
        # "1,000" or "1.000" is one to some spreadsheets and a thousand to others.
        if not value.is_integer() or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", self.text(column)):
            raise self.error(f"{column} is '{self.text(column)}', not a plain whole number.")
        return int(value)

    def optional_integer(self, column: str) -> int | None:
        return self.integer(column) if self.text(column) else None


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the header, which is the first line that names `required[0]`."""
    text, key = _read_text(path), plain(required[0])
    candidates = []
    for separator in SEPARATORS:
        lines = _split(path, text, separator, most=20)
        candidates += [
            (len(cells), -n, separator) for n, cells in lines if key in map(plain, cells)
        ]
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
    return _rows(path, lines, header, least=max(i for i, name in enumerate(header) if name) + 1)


def read_headerless(path: Path, columns: Sequence[str], ignore_rest: bool = False) -> list[Row]:
    """The rows of a table whose columns are known by position."""
    text = _read_text(path)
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
    return _rows(path, lines, [plain(column) for column in columns], least=len(columns))


def _read_text(path: Path) -> str:
    try:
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
    path: Path, lines: list[tuple[int, list[str]]], header: list[str], least: int
) -> list[Row]:
    if not lines:
        raise ManetError(f"{path} has no rows.")
    rows = []
    for number, cells in lines:
        rows.append(Row(f"{path}, line {number}", dict(zip(header, cells, strict=False))))
        if len(cells) < least or any(cells[len(header) :]):
            raise rows[-1].error(f"expected {least} cells, found {len(cells)}.")
    return rows
