"""A copy of the video with skeletons, names and labels drawn on it."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from manet.coding.interval import Coding
from manet.pose.draw import draw_skeleton
from manet.recordings.recording import Recording
from manet.video.codec import QUICK, decode, h264_writer

LONGEST_SIDE = 1280
LINGER = 0.3  # Seconds for which a pose stands in for the frames that were not looked at.
MOST_LABELS = 6


def write_overlay(path: Path, recording: Recording, people: Sequence[str], bouts: Coding) -> None:
    """It keeps the video's own timing, and has no sound. Without a video, the page is blank."""
    playback, tracks = recording.playback, {name: recording.people[name] for name in people}
    images: Iterator[np.ndarray]
    if recording.video:
        images = (image for _, image in decode(recording.video, range(playback.frames)))
    else:
        extent = np.max(
            [(64, 64), *(t.joints[..., :2].max(axis=(0, 1)) * 1.1 for t in tracks.values())], axis=0
        )
        images = repeat(
            np.broadcast_to(np.uint8(245), (int(extent[1]), int(extent[0]), 3)), playback.frames
        )
    first = next(images)
    shown = np.array([first.shape[1] * playback.pixel_aspect, first.shape[0]])
    width, height = (2 * (shown * min(LONGEST_SIDE / shown.max(), 1) // 2)).astype(int).tolist()
    scale = (width / first.shape[1], height / first.shape[0], 1)
    starts, ends = np.array([(bout.start, bout.end) for bout in bouts]).reshape(-1, 2).T
    rate = max(round(playback.fps), 1)
    # Without the sound that starts it, a late picture would be shown from 0:00.
    times = np.union1d(0, playback.times)
    with h264_writer(
        path, width, height, rate=rate, times=times, threads=0, settings=QUICK
    ) as write:
        if playback.times[0] > 0:
            write(np.zeros((height, width, 3), np.uint8))
        for number, image in enumerate(
            tqdm(chain([first], images), recording.name, playback.frames, disable=None)
        ):
            time, canvas = playback.times[number], cv2.resize(image, (width, height))
            now = [bouts[i] for i in np.flatnonzero((starts <= time) & (time < ends)).tolist()]
            for name, track in tracks.items():
                row = np.searchsorted(track.frames, number, "right") - 1
                if row >= 0 and time - playback.times[track.frames[row]] <= LINGER:
                    labels = [bout.label for bout in now if bout.person == name][:MOST_LABELS]
                    _draw_person(canvas, track.joints[row] * scale, [name, *labels])
            write(canvas)


def _draw_person(canvas: np.ndarray, joints: np.ndarray, lines: list[str]) -> None:
    draw_skeleton(canvas, joints, guesses=False)
    seen, size = joints[joints[:, 2] > 0], max(canvas.shape) / 1400 + 0.1
    for i, line in enumerate(lines):
        (width, height), drop = cv2.getTextSize(line, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        left = int(np.clip(seen[:, 0].max() + 10, 0, max(canvas.shape[1] - width - 6, 0)))
        top = int(max(seen[:, 1].min(), 0) + i * (36 * size + 4))
        cv2.rectangle(
            canvas, (left, top), (left + width + 6, top + height + drop + 4), (20, 20, 20), -1
        )
        cv2.putText(
            canvas,
            line,
            (left + 3, top + height + 2),
            cv2.FONT_HERSHEY_SIMPLEX,
            size,
            (255, 255, 255),
            1,
            cv2.LINE_AA,
        )
