"""Tubes kept as small H.264 files, since decoding the source is nearly all of a sample's cost."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from manet.errors import ManetError
from manet.files import atomic
from manet.video.codec import FrameWriter, decode, h264_writer, open_video, written_rgb
from manet.video.tube import Tube

VERSION = 1  # Raise it when the same source and settings would give other pixels.


def default_cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "manet")


def tube_path(cache_dir: Path, sources: Sequence[Path], settings: object) -> Path:
    """A name that changes with the settings, and whenever a source file does."""
    stamps = [(str(path.absolute()), (s := path.stat()).st_size, s.st_mtime_ns) for path in sources]
    name = hashlib.sha256(repr((VERSION, stamps, settings)).encode()).hexdigest()[:32]
    return cache_dir / "tubes" / name[:2] / f"{name}.mp4"


def write_tubes(video: Path, tubes: Mapping[Path, Tube], size: int, rate: Fraction) -> None:
    """Cut all of a video's tubes in one pass. Each appears whole, as soon as it ends."""
    waiting = sorted(tubes.items(), key=lambda item: -item[1].first)
    running: list[tuple[Tube, FrameWriter, ExitStack]] = []
    with ExitStack() as everything:
        for number, image in decode(video, {n for tube in tubes.values() for n in tube.frames}):
            while waiting and waiting[-1][1].first == number:
                path, tube = waiting.pop()
                own = everything.enter_context(ExitStack())
                scratch = own.enter_context(atomic(path))
                running.append(
                    (tube, own.enter_context(h264_writer(scratch, size, size, rate)), own)
                )
            for tube, writer, own in running:
                writer.write(tube.cut(number, image, size))
                if number == tube.frames[-1]:
                    own.close()
            running = [entry for entry in running if number < entry[0].frames[-1]]


class CachedTube:
    """An open tube file."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.container, self.stream = container, stream
        self.length = stream.frames

    def read(self, positions: Sequence[int]) -> dict[int, np.ndarray]:
        """(size, size, 3) RGB frames by position."""
        wanted, images = set(positions), {}
        assert self.stream.average_rate and self.stream.time_base
        ticks = int(1 / (self.stream.average_rate * self.stream.time_base))
        self.container.seek(min(wanted) * ticks, stream=self.stream)
        for frame in self.container.decode(self.stream):
            if (position := (frame.pts or 0) // ticks) in wanted:
                images[position] = written_rgb(frame)
                if len(images) == len(wanted):
                    return images
        raise ManetError(f"The cached tube {self.container.name} is damaged. Delete it.")


@contextmanager
def open_tube(path: Path) -> Iterator[CachedTube]:
    with open_video(path) as (container, stream):
        yield CachedTube(container, stream)
