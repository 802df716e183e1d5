"""A video as it is shown: when each frame appears, upright, and in square pixels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from manet.errors import ManetError
from manet.video.codec import open_video, probe, upright

LONGEST = 24 * 3600  # seconds


@dataclass(frozen=True)
class Playback:
    times: np.ndarray  # (frames + 1,) seconds from the first frame; the last is the end
    pixel_aspect: float = 1.0  # the width of a pixel over its height, upright

    @classmethod
    def steady(cls, frames: int, fps: float, pixel_aspect: float = 1.0) -> "Playback":
        if not 0 < fps <= 1000 or frames / fps > LONGEST:
            raise ManetError(
                f"{frames:,} frames at {fps:g} fps are beyond the limits of 24 hours and 1,000 fps."
            )
        return cls(np.arange(frames + 1) / fps, pixel_aspect)

    @classmethod
    def of(cls, path: Path) -> "Playback":
        info = probe(path)
        with open_video(path) as (container, stream):
            packets = (p for p in container.demux(stream) if p.size and not p.is_discard)
            stamps = [packet.pts for packet in packets]
            tick = float(stream.time_base or 0)
        if None in stamps or len(set(stamps)) < max(len(stamps), 2):  # A raw stream has none.
            return cls.steady(info.frames, float(info.rate), info.pixel_aspect)
        times = np.sort(np.array(stamps)) * tick
        end = times[-1] + np.median(np.diff(times))
        return cls(np.append(times, end) - times[0], info.pixel_aspect)

    @property
    def frames(self) -> int:
        return len(self.times) - 1

    @property
    def fps(self) -> float:
        return self.frames / float(self.times[-1])

    def frame_at(self, seconds: np.ndarray | float) -> np.ndarray:
        """The frames on show at those times."""
        return (np.searchsorted(self.times, np.add(seconds, 1e-6)) - 1).clip(0, self.frames - 1)

    def squared(self, image: np.ndarray) -> np.ndarray:
        height, width, _ = image.shape
        return cv2.resize(image, (round(width * self.pixel_aspect), height))


def still(path: Path, seconds: float) -> np.ndarray:
    """The upright frame at about that time, without decoding all that comes before."""
    with open_video(path) as (container, stream):
        target = (stream.start_time or 0) + round(seconds / (stream.time_base or 1))
        container.seek(target, stream=stream)
        frame = None
        for frame in container.decode(stream):
            if (frame.pts or 0) >= target:
                break
    if frame is None:
        raise ManetError(f"{path} has no frame at {seconds:.1f} s.")
    return upright(frame.to_ndarray(format="rgb24"), frame)
