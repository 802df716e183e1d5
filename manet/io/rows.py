"""One row of a table, and its cells as names, numbers and times."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from manet.errors import ManetError
from manet.io.files import ESCAPED


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column or class name without its letter case, spaces, hyphens and slashes."""
    signed = re.sub(
        r"(?<![^\s/:])-(?=\d)", "\N{MINUS SIGN}", normalize("NFC", name).strip().casefold()
    )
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

    def first_of(self, *columns: str) -> str:
        """The text under the first of these columns that the table has."""
        return next((self.text(column) for column in columns if column in self), "")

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
        if (seconds := seconds_in(text := self.text(column))) is None:
            raise self.error(f"{column} is '{text}', not seconds or a time like 1:23.5.")
        return seconds

    def optional_integer(self, column: str) -> int | None:
        return self.integer(column) if self.text(column) else None

    def person(self, column: str = "person") -> str:
        """A name, or an id without the decimals that pandas and spreadsheets add."""
        return re.sub(r"^0*(\d+?)([.,]0+)?$", r"\1", self.text(column))

    def fps(self) -> float | None:
        return self.number("fps", least=0.01) if self.text("fps") else None


def seconds_in(text: str) -> float | None:
    """From '83.5', '1:23.5' or '0:01:23.5'. None for anything else."""
    if not re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", text):
        return None
    parts = reversed(text.replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.IGNORECASE))


def spelt_alike(names: Iterable[str]) -> list[str]:
    """Each name as it was first spelt, so that 'Anna' and 'anna' are one subject."""
    first: dict[str, str] = {}
    return [first.setdefault(name.casefold(), name) for name in names]
