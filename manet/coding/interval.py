"""One row of a coding, whether a coder or a model made it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from manet.errors import ManetError
from manet.io.tables import plain
from manet.tasks import BACKGROUND

NOT_VISIBLE = "not visible"
NO_CLASS = (plain(BACKGROUND), plain(NOT_VISIBLE))


class Interval(NamedTuple):
    recording: str
    person: str  # an id or a name; empty for the only one
    label: str
    start: float  # seconds; NaN until `in_seconds` for a row that gives only frames
    end: float
    part: str = ""  # the task that the label belongs to; empty for each that has it
    score: float | None = None  # a model's
    examples: str = ""  # the taught examples nearest to a model's bout
    subject: str = ""
    origin: str = ""  # file and line, for messages
    frames: tuple[int, int] | None = None  # the first and the last, where a table has them
    fps: float | None = None  # the recording's rate, where the row states it
    media_length: float = 0  # seconds that the coder's clock ran through, where the row says

    def error(self, cause: str) -> ManetError:
        return ManetError(f"{self.origin}: {cause}")

    def in_seconds(self, seconds_at: Callable[[Any], Any]) -> "Interval":
        """With a start and an end, given a function from frame numbers to their times."""
        if self.frames is None or not math.isnan(self.start):
            return self
        edges = self.frames[0], self.frames[1] + 1
        start, end = (edge / self.fps for edge in edges) if self.fps else seconds_at(edges)
        return self._replace(start=float(start), end=float(end))


Coding = Sequence[Interval]
