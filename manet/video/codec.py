"""Decoding and encoding, with PyAV. Frames are numbered in the order they are shown, from 0."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain, cycle, dropwhile
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from manet.errors import ManetError
from manet.video.container import Orientation, open_video
from manet.video.probe import probe

# Settings for decoding fast from any frame, at a loss too small to see.
X264 = {"crf": "17", "preset": "veryfast", "tune": "fastdecode,psnr", "g": "12", "bf": "0"}
# Without this, libx264's output on AVX-512 depends on uninitialised memory.
X264["x264-params"] = "cpu-independent=1"
# For a copy that is only watched.
QUICK = X264 | {"crf": "23", "preset": "ultrafast", "g": "30"}
FAR = 300  # frames, beyond which seeking is quicker than decoding
TICK = Fraction(1, 90_000)
Numbered = tuple[int, np.ndarray]
WriteFrame = Callable[[np.ndarray], None]


def decode(path: Path, wanted: Collection[int]) -> Iterator[Numbered]:
    """The wanted frames in order: their number and (H, W, 3) upright RGB."""
    converter, turn = VideoReformatter(), None
    numbers = np.array(sorted(wanted))
    for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > FAR) + 1):
        for number, frame in _frames(path, run.tolist()):
            if number in wanted:
                image = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                yield number, (turn := turn or Orientation.of(frame)).upright(image)


def still(path: Path, number: int) -> np.ndarray:
    return next(decode(path, {number}))[1]


def _frames(path: Path, run: list[int]) -> Iterator[tuple[int, av.VideoFrame]]:
    """Every frame from a run's first to its last. Where seeking fails, all before are decoded."""
    due, last = run[0], run[-1]
    # In some formats, a seek lands after the key frame that it was meant to find.
    for lead in (0, 2, 20) if due > FAR else ():
        for number, frame in _after_seek(path, due, lead):
            yield number, frame
            if (due := number + 1) > last:
                return
    with open_video(path) as (container, stream):
        for number, frame in enumerate(container.decode(stream)):
            if number >= due:
                yield number, frame
            if number == last:
                return
    raise ManetError(f"{path} is damaged: decoding ends before frame {last}.")


def _after_seek(path: Path, first: int, lead: float) -> Iterator[tuple[int, av.VideoFrame]]:
    """The frames from `first` on, for as long as each follows a key frame and has its own time."""
    if (times := probe(path).times) is None or first >= len(times):
        return
    with open_video(path) as (container, stream), suppress(av.FFmpegError):
        tick = float(stream.time_base or 1)
        container.seek(round((times[first] - lead) / tick), stream=stream)
        frames = dropwhile(lambda frame: not frame.key_frame, container.decode(stream))
        if (key := next(frames, None)) is None or key.pts is None or key.pts * tick > times[first]:
            return
        numbers = range(np.searchsorted(times, key.pts * tick), len(times))
        for number, frame in zip(numbers, chain([key], frames), strict=False):
            if frame.pts is None or frame.pts * tick != times[number]:
                return
            if number >= first:
                yield number, frame


@contextmanager
def h264_writer(
    path: Path,
    width: int,
    height: int,
    streams: int = 1,
    rate: int = 25,
    times: np.ndarray | None = None,
    threads: int = 1,
    settings: Mapping[str, str] = X264,
) -> Iterator[WriteFrame]:
    """A function that appends (H, W, 3) RGB to an MP4, dealing frames to its streams in turn.

    With `times`, each frame is shown at the next of those seconds, whatever the `rate`. With 0
    `threads`, it takes every core.
    """
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        encoders = [
            container.add_stream("libx264", rate, dict(settings), width=width, height=height)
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
