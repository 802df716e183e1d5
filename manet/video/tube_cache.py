"""Tubes kept as small H.264 files, since decoding the original is nearly all of a sample's cost.

A file has its even frames in one stream and its odd frames in another, so a window at stride 2
decodes only the frames it uses.
"""

import hashlib
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from manet.errors import ManetError
from manet.io.files import atomic
from manet.video.codec import Numbered, WriteFrame, h264_writer, written_rgb
from manet.video.container import open_video
from manet.video.tube import Tube

VERSION = 4  # Raise it when the same video and settings would give other pixels.
STREAMS = 2


def default_cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "manet")


def tube_path(cache_dir: Path, files: Sequence[Path], settings: object) -> Path:
    """A name that changes with the settings, and whenever one of the files does."""
    stamps = [(str(path.absolute()), (s := path.stat()).st_size, s.st_mtime_ns) for path in files]
    name = hashlib.sha256(repr((VERSION, stamps, settings)).encode()).hexdigest()[:32]
    return cache_dir / "tubes" / name[:2] / f"{name}.mp4"


def writing_tubes(
    frames: Iterable[Numbered], tubes: Mapping[Path, tuple[Tube, int]]
) -> Generator[Numbered, None, None]:
    """Pass a video's frames on, and meanwhile cut tubes of the given sizes from them.

    Each file appears whole, as soon as its tube ends.
    """
    waiting = sorted(tubes, key=lambda path: -tubes[path][0].first)
    running: dict[Path, tuple[WriteFrame, ExitStack]] = {}
    with ExitStack() as unfinished:
        for number, image in frames:
            while waiting and tubes[waiting[-1]][0].first == number:
                path, file = waiting.pop(), unfinished.enter_context(ExitStack())
                scratch, size = file.enter_context(atomic(path)), tubes[path][1]
                running[path] = file.enter_context(h264_writer(scratch, size, size, STREAMS)), file
            for path, (write, file) in list(running.items()):
                tube, size = tubes[path]
                write(tube.cut(number, image, size))
                if number == tube.frames[-1]:
                    file.close()
                    del running[path]
            yield number, image


class CachedTube:
    """An open tube file."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        self.length = sum(stream.frames for stream in container.streams.video)

    def read(self, positions: set[int]) -> Iterator[Numbered]:
        """Each position with its (size, size, 3) RGB frame, in no particular order."""
        missing = set(positions)
        for turn, stream in enumerate(self.container.streams.video):
            if in_stream := [position for position in positions if position % STREAMS == turn]:
                for number, frame in self._decode(
                    stream, min(in_stream) // STREAMS, max(in_stream) // STREAMS
                ):
                    if (position := number * STREAMS + turn) in missing:
                        missing.remove(position)
                        yield position, written_rgb(frame)
        if missing:
            raise ManetError(f"{self.container.name} lacks frames.")

    def _decode(
        self, stream: av.VideoStream, first: int, last: int
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """From the key frame at or before `first`, up to `last`."""
        ticks = (stream.duration or 0) // stream.frames
        self.container.seek(first * ticks, stream=stream)
        for frame in self.container.decode(stream):
            yield (number := (frame.pts or 0) // ticks), frame
            if number >= last:
                return


@contextmanager
def open_tube(path: Path) -> Iterator[CachedTube]:
    try:
        # FFmpeg would decode frames to learn what the header of our own file says already.
        with open_video(path, codec_whitelist="none") as (container, _):
            yield CachedTube(container)
    except ManetError as error:
        raise ManetError(f"{error} It is a cached tube: delete it, and run again.") from error
