"""Reading a recording's files, and putting its joints on its clock and into its picture."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from manet.errors import ManetError
from manet.limits import FPS
from manet.pose.array_output import is_joints_table
from manet.pose.detections import Detections, read_detections
from manet.pose.track import Track, read_tracks
from manet.pose.tracker import track
from manet.recordings.finding import RecordingFiles
from manet.recordings.plausibility import require_in_picture, require_steady_ids, require_upright
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import read_details, stored_playback, video_of
from manet.video.codec import decode
from manet.video.playback import Playback
from manet.video.shots import CutFinder

SAMPLING = 15  # frames a second that are looked at, for poses and for cuts
SPARE_FRAMES = 2  # Decoders disagree on a video's last frames.
ORIENTATIONS = ("upright", "y-up", "any")


@dataclass(frozen=True)
class PoseOptions:
    """What a user says of poses that do not say it themselves. `manet.poses` describes each."""

    fps: float | None = None
    layout: str | None = None
    size: str | None = None
    orientation: str = "upright"

    def __post_init__(self) -> None:
        if self.fps is not None and not 0.5 <= self.fps <= FPS:
            raise ManetError(f"fps must be from 0.5 to {FPS:,}.")
        if self.size and not re.fullmatch(r"[1-9]\d*[xX×][1-9]\d*", str(self.size)):
            raise ManetError(f"size is '{self.size}', not a width and a height like 1280x720.")
        if self.orientation not in ORIENTATIONS:
            raise ManetError(f"orientation must be {' or '.join(ORIENTATIONS)}.")

    def picture(self, shown: Playback | None) -> tuple[int, int] | None:
        """The width and height of the picture that the poses were found in."""
        if not self.size:
            return shown.size if shown else None
        width, height = map(int, re.findall(r"\d+", self.size))
        return width, height


def open_recording(files: RecordingFiles, options: PoseOptions) -> Recording:
    """An (N, 56) table keeps its own ids. Another tool's output is tracked first."""
    name, video, joints = files
    if joints is None:
        raise ManetError(f"{name} has no poses. Make them with `manet poses`.")
    if not is_joints_table(joints):
        people, playback = import_poses(files, options)
        return Recording(
            name, video, joints, known_tracks=dict(enumerate(people)), known_playback=playback
        )
    tracks = read_tracks(joints)
    if details := read_details(joints):
        video = video_of(joints, details, video)
        _require_stored_rate(details, options.fps, joints)
        if details["video"] or not video:
            playback = Playback.of(video) if video else stored_playback(details)
            return Recording(name, video, joints, known_tracks=tracks, known_playback=playback)
        options = PoseOptions(details["fps"], size=options.size, orientation="any")
    else:
        require_steady_ids(tracks, joints)
    shown = Playback.of(video) if video else None
    if shown and tracks and min(t.frames[0] for t in tracks.values()) >= shown.frames:
        tracks = read_tracks(joints, from_film_start=True)  # as BoLD's files count
    everybody = Detections(
        np.concatenate([np.empty(0, int), *(t.frames for t in tracks.values())]),
        np.concatenate([np.empty((0, 18, 3), np.float32), *(t.joints for t in tracks.values())]),
    )
    placed, playback = _placed(everybody, RecordingFiles(name, video, joints), shown, options)
    ends = np.cumsum([len(t.frames) for t in tracks.values()], dtype=int)
    for person, rows in zip([*tracks], np.split(np.arange(len(placed.frames)), ends), strict=False):
        frames, firsts = np.unique(placed.frames[rows], return_index=True)
        tracks[person] = Track(frames, placed.joints[rows[firsts]])
    return Recording(name, video, joints, known_tracks=tracks, known_playback=playback)


def import_poses(files: RecordingFiles, options: PoseOptions) -> tuple[list[Track], Playback]:
    """Track the people in another tool's output."""
    assert files.poses
    shown, cuts = Playback.of(files.video) if files.video else None, []
    found = read_detections(files.poses, options.layout, options.picture(shown))
    rate = options.fps or found.fps
    if found.fps and options.fps and abs(options.fps / found.fps - 1) > 0.02:
        raise ManetError(f"{files.poses} has times of {found.fps:.4g} fps, not {options.fps:g}.")
    # A tool may have looked at every n-th frame only.
    gaps = np.diff(np.unique(found.frames))
    stride = int(np.quantile(gaps, 0.25)) if len(gaps) else 1
    looked = np.arange(0, found.frames.max(initial=0) + 1, stride)
    found, playback = _placed(found, files, shown, replace(options, fps=rate))
    if files.video:
        finder, images = CutFinder(), decode(files.video, set(playback.every(1 / SAMPLING)))
        cuts = [number for number, image in images if finder.is_cut(image)]
        looked = np.unique(_video_frames(looked, rate, playback))
    return track(found, playback.times, cuts, looked.tolist()), playback


def _placed(
    found: Detections, files: RecordingFiles, shown: Playback | None, options: PoseOptions
) -> tuple[Detections, Playback]:
    """The detections in the frames and the pixels of the video, if there is one, and the clock."""
    assert files.poses
    joints, picture = found.joints, options.picture(shown)
    if options.orientation == "y-up" and len(joints):
        heights = joints[..., 1][joints[..., 2] > 0]
        # Heights from the picture's foot, or else from anywhere.
        top = picture[1] if picture and np.median(heights) > 0 else heights.max()
        joints = np.where(joints[..., 2:] > 0, joints * (1, -1, 1) + (0, top, 0), 0)
    if options.orientation != "any":
        require_upright(joints, files.poses, has_video=bool(shown))
    if found.frames.min(initial=0) < 0:
        raise ManetError(f"{files.poses} has a frame {found.frames.min()}. Frames count from 0.")
    if not (files.video and shown and shown.size):
        if options.fps is None:
            raise ManetError(
                f"{files.poses} does not say its frame rate. Give its video, or --fps."
            )
        length = found.length or int(found.frames.max(initial=0)) + 1
        return found._replace(joints=joints), Playback.steady(length, options.fps)
    if picture and picture != shown.size:
        joints = joints * (*np.divide(shown.size, picture), 1)
    require_in_picture(joints, shown.size, files.poses, files.video)
    _require_same_length(found, options.fps, shown, files)
    return Detections(_video_frames(found.frames, options.fps, shown), joints), shown


def _video_frames(frames: np.ndarray, fps: float | None, shown: Playback) -> np.ndarray:
    """From frame numbers that count at `fps`, or else as the video's do."""
    if fps is None or shown.has_rate(fps):
        return frames.clip(max=shown.frames - 1)
    return shown.frame_at(shown.times[0] + frames / fps + 0.5 / shown.fps)


def _require_same_length(
    found: Detections, fps: float | None, shown: Playback, files: RecordingFiles
) -> None:
    expected = (
        shown.frames if fps is None or shown.has_rate(fps) else shown.frames * fps / shown.fps
    )
    length = found.length or int(found.frames.max(initial=0)) + 1
    too_short = fps is None and found.length and length < 0.9 * expected - SPARE_FRAMES
    if length > expected + SPARE_FRAMES or too_short:
        at_that_rate = f" at {fps:g} fps" if fps else ""
        way_out = (
            f"If they are of its start alone, pass --fps {shown.fps:.4g}."
            if too_short
            else "Are they of one recording?"
        )
        raise ManetError(
            f"{files.poses} has {length:,} frames, and {files.video} {expected:,.0f}"
            f"{at_that_rate}. If the poses have another rate, give it as --fps. {way_out}"
        )


def _require_stored_rate(details: Mapping[str, Any], fps: float | None, joints: Path) -> None:
    """`fps` may repeat the stored rate, or what `manet poses` was given."""
    # Where the latter is not stored, a video's own clock is beyond doubt.
    given = details.get("given_fps", fps if details["video"] else None)
    if fps and fps != given and not stored_playback(details).has_rate(fps):
        raise ManetError(
            f"{joints} is stored at {details['fps']:.4g} fps, not {fps:g}. Leave the fps out, or "
            "if the stored rate is wrong, run `manet poses` again."
        )
