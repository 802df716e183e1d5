"""Decoding and encoding, with PyAV. Frames are numbered in the order they are shown, from 0."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from manet.errors import AbsentError, ManetError

# Settings for decoding fast from any frame, at a loss too small to see.
X264 = {"crf": "17", "preset": "veryfast", "tune": "fastdecode,psnr", "g": "12", "bf": "0"}
TICK = Fraction(1, 90_000)
Numbered = tuple[int, np.ndarray]
WriteFrame = Callable[[np.ndarray], None]


@dataclass(frozen=True)
class VideoInfo:
    frames: int
    width: int
    height: int
    rate: Fraction
    pixel_aspect: float = 1.0  # the width of a pixel over its height, upright


@contextmanager
def open_video(path: Path, **options: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """A file and its first video stream. FFmpeg's errors in the block name the file."""
    if not path.is_file():
        raise AbsentError(f"{path} does not exist.")
    try:
        # An absolute path, or FFmpeg takes what precedes a colon for a protocol.
        name = str(path.absolute())
        with av.open(name, container_options=options, metadata_errors="ignore") as container:
            if not container.streams.video:
                raise ManetError(f"{path} has no video stream.")
            for stream in container.streams.video:
                stream.codec_context.thread_count = 1  # Callers run a process per core.
            yield container, container.streams.video[0]
    except av.FFmpegError as error:
        raise ManetError(f"{path} cannot be read as video: {error.strerror}.") from error


def probe(path: Path) -> VideoInfo:
    """Count the frames without decoding them; headers often have the number wrong."""
    with open_video(path) as (container, stream):
        frames = 0
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise ManetError(f"{path} is damaged or cut off after {frames} frames.")
            frames += packet.size > 0 and not packet.is_discard
        if not frames:
            raise ManetError(f"{path} has no frames.")
        rate = stream.average_rate or stream.guessed_rate or Fraction(25)
        aspect = float(stream.sample_aspect_ratio or 1)
        if aspect != 1:  # Only a decoded frame says whether the video lies on its side.
            container.seek(0)
            sideways = any(round(f.rotation / 90) % 2 for f in islice(container.decode(stream), 1))
            aspect = 1 / aspect if sideways else aspect
        return VideoInfo(frames, stream.width, stream.height, rate.limit_denominator(1001), aspect)


def decode(path: Path, wanted: Collection[int]) -> Iterator[Numbered]:
    """The wanted frames in order: their number and (H, W, 3) upright RGB."""
    last, converter = max(wanted), VideoReformatter()
    with open_video(path) as (container, stream):
        for number, frame in enumerate(container.decode(stream)):
            if number in wanted:
                image = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                yield number, upright(image, frame)
            if number == last:
                return
    raise ManetError(f"{path} is damaged: decoding ends before frame {last}.")


def upright(image: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    return np.rot90(image, round(frame.rotation / 90))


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
            encoder.codec_context.thread_count = threads
            encoder.codec_context.thread_type = "FRAME"  # The caller goes on while they encode.
            if times is not None:
                encoder.codec_context.time_base = TICK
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
