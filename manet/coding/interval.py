"""One row of a coding, whether a coder or a model made it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from manet.errors import ManetError
from manet.io.rows import plain
from manet.tasks import BACKGROUND

NOT_VISIBLE = "not visible"
NO_CLASS = (plain(BACKGROUND), plain(NOT_VISIBLE))


class Interval(NamedTuple):
    recording: str
    person: str  # an id or a name; empty for the only one
    label: str
    start: float  # seconds; NaN until `in_seconds` for a row that gives only frames
    end: float  # infinite for a label of a whole recording
    part: str = ""  # the task that the label belongs to; empty for each that has it
    score: float | None = None  # a model's
    examples: str = ""  # the taught examples nearest to a model's bout
    subject: str = ""
    coder: str = ""  # or whatever stands for one: an observation, a sheet or a file
    origin: str = ""  # file and line, for messages
    frames: tuple[int, int] | None = None  # the first and the last, where a table has them
    fps: float | None = None  # the recording's rate, where the row states it
    media_length: float = 0  # seconds that the coder's clock ran through, where the row says
    is_rejected: bool = False  # Somebody looked, and this is not what it is labelled.
    is_checked: bool = False  # Among a model's results, somebody made or confirmed it.

    def error(self, cause: str) -> ManetError:
        return ManetError(f"{self.origin}: {cause}")

    def in_seconds(self, seconds_at: Callable[[Any], Any]) -> "Interval":
        """With a start and an end, given a function from frame numbers to their times."""
        if self.frames is None or not math.isnan(self.start):
            return self
        edges = [self.frames[0], self.frames[1] + 1]
        if self.fps:
            start, end = (seconds_at([0])[0] + edge / self.fps for edge in edges)
        else:
            start, end = seconds_at(edges)
        return self._replace(start=float(start), end=float(end))

    def at_rate(self, fps: float | None, start: float = 0) -> "Interval":
        """`in_seconds`, for frames that follow a `start` at the rate that the user gave."""

        def seconds_at(frames: Sequence[int]) -> list[float]:
            if any(frames) and not (fps and fps > 0):
                raise ManetError(f"{self.origin} is in frames. Say their rate with --fps.")
            return [start + frame / (fps or 1) for frame in frames]

        return self.in_seconds(seconds_at)

    def require_within(self, length: float, is_exact: bool) -> None:
        """A recording of poses alone may go on a little after its last person has left."""
        slack = 1 if is_exact else max(2, length / 10)
        if length + slack < self.end < math.inf and plain(self.label) not in NO_CLASS:
            raise self.error(
                f"{self.start:.1f} to {self.end:.1f} s is outside {self.recording}, which ends at "
                f"{length:.1f} s. Are the times in seconds, and is the fps right? A spreadsheet "
                "turns 1:05 into 1:05:00."
            )
        if is_exact and self.media_length > length + 2:
            raise self.error(
                f"the observation lasts {self.media_length:.0f} s and {self.recording} "
                f"{length:.0f}, so its times are not that video's. Make an observation for each."
            )


Coding = Sequence[Interval]
