"""What a video holds, from its packets and its first frame. Headers often have it wrong."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np

from manet.errors import ManetError
from manet.video.container import Orientation, open_video


@dataclass(frozen=True)
class VideoInfo:
    frames: int
    width: int  # upright
    height: int
    rate: Fraction
    pixel_aspect: float  # the width of a pixel over its height, upright
    times: np.ndarray | None  # (frames,) seconds on the file's clock, if it has one
    start: float = 0.0  # the time on that clock at which a player shows 0:00


def probe(path: Path) -> VideoInfo:
    stat = path.stat() if path.is_file() else None
    return _probe(path, stat and (path.absolute(), stat.st_ino, stat.st_size, stat.st_mtime_ns))


@lru_cache(maxsize=16)
def _probe(path: Path, _stamp: object) -> VideoInfo:
    with open_video(path) as (container, stream):
        first = None
        stamps: list[Any] = []
        ends: dict[Any, int] = {}
        for packet in container.demux():
            if packet.pts is not None:
                end = packet.pts + (packet.duration or 0)
                ends[packet.stream] = max(end, ends.get(packet.stream, end))
            if packet.stream is not stream:
                continue
            if packet.is_corrupt:
                raise ManetError(f"{path} is damaged or cut off after {len(stamps)} frames.")
            if packet.size and not packet.is_discard:
                stamps.append(packet.pts)
            if first is None:
                first = next(iter(packet.decode()), None)
        if not isinstance(first, av.VideoFrame):
            raise ManetError(f"{path} has no frames.")
        times = None
        if None not in stamps and len(set(stamps)) == len(stamps):  # A raw stream has none.
            # A stream that was cut out of a longer one may begin with frames that lack their key.
            shown = np.sort([pts for pts in stamps if first.pts is None or pts >= first.pts])
            times = shown * float(stream.time_base or 0)
            reached = max(float(end * each.time_base) for each, end in ends.items())
            _require_whole(path, reached, (container.duration or 0) / av.time_base)
        stated = stream.average_rate or stream.guessed_rate or 25
        rate = Fraction(stated.numerator, stated.denominator).limit_denominator(1001)
        aspect = float(stream.sample_aspect_ratio or 1)
        width, height = first.width, first.height
        if Orientation.of(first).sideways:
            width, height, aspect = height, width, 1 / aspect
        count = len(stamps if times is None else times)
        return VideoInfo(
            count, width, height, rate, aspect, times, (container.start_time or 0) / av.time_base
        )


def _require_whole(path: Path, reached: float, promised: float) -> None:
    if promised - reached > max(1, promised / 20):
        raise ManetError(f"{path} is cut off after {reached:.1f} of its {promised:.1f} seconds.")
