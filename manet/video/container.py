"""Opening a video file, and which way up its frames are."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from manet.errors import AbsentError, ManetError
from manet.limits import FRAME_SIDE

COVER = av.stream.Disposition.attached_pic
NOT_VIDEO = re.compile(r"image2|\w+_pipe|tty")  # FFmpeg's names for these formats


class Orientation(NamedTuple):
    """How a phone or an editor asks for stored frames to be shown."""

    sideways: bool = False
    down: int = 1  # -1 reverses the rows, once they lie across
    across: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        # `frame.rotation` would take a mirror image for a half turn.
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        sideways = abs(b) > abs(a)
        return cls(sideways, *(-1 if x < 0 else 1 for x in ((b, c) if sideways else (d, a))))

    def upright(self, image: np.ndarray) -> np.ndarray:
        return (image.swapaxes(0, 1) if self.sideways else image)[:: self.down, :: self.across]


@contextmanager
def open_video(path: Path, **options: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """A file and its first moving picture. FFmpeg's errors in the block name the file."""
    if not path.is_file():
        raise AbsentError(f"{path} does not exist.")
    try:
        # An absolute path, or FFmpeg takes what precedes a colon for a protocol.
        name = str(path.absolute())
        with av.open(name, container_options=options) as container:
            streams = [s for s in container.streams.video if not s.disposition & COVER]
            if not streams:
                raise ManetError(f"{path} has no video stream.")
            if not all(stream.cctx for stream in streams):
                raise ManetError(f"{path} is in a codec that FFmpeg cannot decode.")
            if NOT_VIDEO.fullmatch(container.format.name):
                raise ManetError(f"{path} is a picture or a text, not a video.")
            if max(size := (streams[0].cctx.width, streams[0].cctx.height)) > FRAME_SIDE:
                raise ManetError(
                    f"{path} is {size[0]}×{size[1]}, over the limit of {FRAME_SIDE} pixels a side."
                )
            for stream in streams:
                stream.cctx.thread_count = 1  # Callers run a process per core.
            yield container, streams[0]
    except av.FFmpegError as error:
        raise ManetError(f"{path} cannot be read as video: {error.strerror}.") from error
