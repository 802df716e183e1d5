"""Decoding and encoding, with PyAV. Frames are numbered in the order they are shown, from 0."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from manet.errors import AbsentError, ManetError
from manet.limits import FRAME_SIDE

# Settings for decoding fast from any frame, at a loss too small to see.
X264 = {"crf": "17", "preset": "veryfast", "tune": "fastdecode,psnr", "g": "12", "bf": "0"}
# Without this, libx264's output on AVX-512 depends on uninitialised memory.
X264["x264-params"] = "cpu-independent=1"
COVER = av.stream.Disposition.attached_pic
NOT_VIDEO = re.compile(r"image2|\w+_pipe|tty")  # FFmpeg's names for these formats
TICK = Fraction(1, 90_000)
Numbered = tuple[int, np.ndarray]
WriteFrame = Callable[[np.ndarray], None]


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


def decode(path: Path, wanted: Collection[int]) -> Iterator[Numbered]:
    """The wanted frames in order: their number and (H, W, 3) upright RGB."""
    last, converter, turn = max(wanted), VideoReformatter(), None
    with open_video(path) as (container, stream):
        for number, frame in enumerate(container.decode(stream)):
            if number in wanted:
                image = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                yield number, (turn := turn or Orientation.of(frame)).upright(image)
            if number == last:
                return
    raise ManetError(f"{path} is damaged: decoding ends before frame {last}.")


@contextmanager
def h264_writer(
    path: Path,
    width: int,
    height: int,
    streams: int = 1,
    rate: int = 25,
    times: np.ndarray | None = None,
    threads: int = 1,
) -> Iterator[WriteFrame]:
    """A function that appends (H, W, 3) RGB to an MP4, dealing frames to its streams in turn.

    With `times`, each frame is shown at the next of those seconds, whatever the `rate`. With 0
    `threads`, it takes every core.
    """
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        encoders = [
            container.add_stream("libx264", rate, X264, width=width, height=height)
            for _ in range(streams)
        ]
        for encoder in encoders:
            encoder.cctx.thread_count = threads
            encoder.cctx.thread_type = "FRAME"  # The caller goes on while they encode.
            if times is not None:
                encoder.cctx.time_base = TICK
        turns, stamps = cycle(encoders), iter(() if times is None else times)

        def write(image: np.ndarray) -> None:
            frame = av.VideoFrame.from_ndarray(_to_yuv420(image), format="yuv420p")
            if times is not None:
                frame.time_base, frame.pts = TICK, round(next(stamps) / TICK)
            container.mux(next(turns).encode(frame))

        yield write
        for encoder in encoders:
            container.mux(encoder.encode())


def written_rgb(frame: av.VideoFrame) -> np.ndarray:
    """(H, W, 3) RGB of a frame that `h264_writer` wrote: the inverse of its conversion."""
    return cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2RGB_I420)


def _to_yuv420(image: np.ndarray) -> np.ndarray:
    yuv = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    # OpenCV takes each 2×2 block's colour from one corner, which shifts it; use the block's mean.
    height, width, _ = image.shape
    means = cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    blocks = cv2.resize(means, (width, height), interpolation=cv2.INTER_NEAREST)
    yuv[height:] = cv2.cvtColor(blocks, cv2.COLOR_RGB2YUV_I420)[height:]
    return yuv
