"""A sheet that shows who each id is."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from manet.io.guard import is_ours, replacing
from manet.pose.draw import draw_skeleton
from manet.pose.track import Track
from manet.video.codec import decode, still
from manet.video.playback import Playback
from manet.video.tube import TubeSettings, follow

MOST_PEOPLE, SIDE = 60, 160


def write_thumbnails(
    path: Path, tracks: list[Track], playback: Playback, video: Path | None
) -> None:
    """Four moments of each of the people who stay longest."""
    longest = sorted(range(len(tracks)), key=lambda i: -len(tracks[i].frames))[:MOST_PEOPLE]
    shown, strips = {person: tracks[person] for person in sorted(longest)}, []
    rows = thumbnails([*shown.values()], (0.1, 0.37, 0.63, 0.9), playback, video)
    for (person, track), frames in zip(shown.items(), rows, strict=True):
        first, last = playback.times[track.frames[[0, -1]]]
        caption = np.full((SIDE, 2 * SIDE, 3), 255, np.uint8)
        for top, line in ((60, f"person {person}"), (100, f"{first:.1f} to {last:.1f} s")):
            cv2.putText(
                caption, line, (15, top), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 1, cv2.LINE_AA
            )
        strips.append(
            np.pad(np.hstack([*frames, caption]), ((3, 3), (3, 3), (0, 0)), constant_values=255)
        )
    if strips:
        with replacing(path, set_aside=True) as scratch:
            scratch.write_bytes(cv2.imencode(".png", np.vstack(strips)[..., ::-1])[1])
    elif path.exists() and is_ours(path):
        path.unlink()


def write_picture(path: Path, moment: Track, playback: Playback, video: Path) -> None:
    """The whole frame, with one person's skeleton."""
    image = playback.squared(np.ascontiguousarray(still(video, int(moment.frames[0]))))
    draw_skeleton(image, moment.joints[0] * (playback.pixel_aspect, 1, 1), guesses=False)
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, image[..., ::-1])[1])


def thumbnails(
    tracks: Sequence[Track], shares: Sequence[float], playback: Playback, video: Path | None
) -> np.ndarray:
    """(tracks, shares, SIDE, SIDE, 3): each track at these shares of its length, in one pass."""
    moments: dict[int, list[tuple[int, int, Track]]] = {}
    for i, track in enumerate(tracks):
        for j, share in enumerate(shares):
            row = [int(share * len(track.frames))]
            moment = Track(track.frames[row], track.joints[row])
            moments.setdefault(int(moment.frames[0]), []).append((i, j, moment))
    found = np.empty((len(tracks), len(shares), SIDE, SIDE, 3), np.uint8)
    for number, frame in (
        decode(video, moments) if video and moments else zip(moments, repeat(None))
    ):
        for i, j, moment in moments[number]:
            found[i, j] = _thumbnail(moment, playback, frame)
    return found


def _thumbnail(moment: Track, playback: Playback, frame: np.ndarray | None) -> np.ndarray:
    number, settings = int(moment.frames[0]), TubeSettings(SIDE, keep_aspect=True)
    tube = follow(
        range(number, number + 1), moment.frames, *moment.bounds(), settings, playback.pixel_aspect
    )
    image = np.full((SIDE, SIDE, 3), 245, np.uint8)
    if frame is not None:
        image = tube.cut(number, frame, SIDE)
    assert tube.boxes is not None
    corner, size = tube.boxes[0].reshape(2, 2)
    joints = np.column_stack(
        [(moment.joints[0, :, :2] - corner) / size * SIDE, moment.joints[0, :, 2]]
    )
    return draw_skeleton(image, joints, guesses=False)
