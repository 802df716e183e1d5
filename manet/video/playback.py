"""A video as it is shown: when each frame appears, upright, and in square pixels."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from manet.errors import ManetError
from manet.limits import FPS, HOURS
from manet.video.probe import probe


@dataclass(frozen=True)
class Playback:
    times: np.ndarray  # (frames + 1,) seconds as a player shows them; the last is the end
    pixel_aspect: float = 1.0  # the width of a pixel over its height, upright
    start: float = 0.0  # the time on the file's own clock at which the player's starts
    size: tuple[int, int] | None = None  # upright width and height, if there is a picture

    @classmethod
    def steady(cls, frames: int, fps: float, pixel_aspect: float = 1.0) -> "Playback":
        _require_within_limits(frames, fps)
        return cls(np.arange(frames + 1) / fps, pixel_aspect)

    @classmethod
    def of(cls, path: Path) -> "Playback":
        info = probe(path)
        if info.times is None or info.frames < 2:
            steady = cls.steady(info.frames, float(info.rate), info.pixel_aspect)
            return replace(steady, size=(info.width, info.height))
        times = np.append(info.times, info.times[-1] + np.median(np.diff(info.times)))
        _require_within_limits(info.frames, info.frames / (times[-1] - times[0]))
        # The picture may begin after the sound does. A header's start is rounded, though.
        start = info.start if times[0] - info.start > 1e-3 else times[0]
        return cls(times - start, info.pixel_aspect, start, (info.width, info.height))

    @property
    def frames(self) -> int:
        return len(self.times) - 1

    @property
    def fps(self) -> float:
        return self.frames / float(self.times[-1] - self.times[0])

    def has_rate(self, fps: float) -> bool:
        """Whether this is the mean or the usual rate, as nearly as 30 is 29.97."""
        usual = 1 / float(np.median(np.diff(self.times)))
        return any(abs(fps / rate - 1) < 0.02 for rate in (self.fps, usual))

    def frame_at(self, seconds: np.ndarray | float) -> np.ndarray:
        """The frames on show at those times."""
        return (np.searchsorted(self.times, np.add(seconds, 1e-6)) - 1).clip(0, self.frames - 1)

    def every(self, seconds: float) -> list[int]:
        """The frames on show at that interval."""
        return np.unique(self.frame_at(np.arange(self.times[0], self.times[-1], seconds))).tolist()

    def squared(self, image: np.ndarray) -> np.ndarray:
        if self.pixel_aspect == 1:
            return np.ascontiguousarray(image)
        height, width, _ = image.shape
        return cv2.resize(image, (round(width * self.pixel_aspect), height))


def _require_within_limits(frames: int, fps: float) -> None:
    if not 0 < round(fps, 3) <= FPS or frames / fps > HOURS * 3600:
        raise ManetError(
            f"{frames:,} frames at {fps:g} fps are beyond the limits of {HOURS} hours and "
            f"{FPS:,} fps."
        )
