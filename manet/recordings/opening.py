"""Reading a recording's files, and putting its joints on its clock."""

from pathlib import Path

import numpy as np

from manet.errors import ManetError
from manet.pose.detections import read_detections
from manet.pose.track import Track, read_tracks
from manet.pose.tracker import track
from manet.recordings.finding import RecordingFiles
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import read_details, stored_playback
from manet.video.codec import decode
from manet.video.playback import Playback
from manet.video.shots import CutFinder

SAMPLING = 15  # frames a second that are looked at, for poses and for cuts


def is_joints_table(poses: Path | None) -> bool:
    return poses is not None and poses.suffix.lower() == ".npy"


def open_recording(
    files: RecordingFiles, fps: float | None = None, layout: str | None = None
) -> Recording:
    """An (N, 56) table keeps its own ids. Another tool's output is tracked first.

    The clock is the video's, else the one stored with the poses, else that of `fps`.
    """
    name, video, joints = files
    if joints is None:
        raise ManetError(f"{name} has no poses. Make them with `manet poses`.")
    if not is_joints_table(joints):
        people, playback = import_poses(files, fps, layout)
        return Recording(name, video, known_tracks=dict(enumerate(people)), known_playback=playback)
    details, tracks = read_details(joints), read_tracks(joints)
    if video is None and details.get("video") and Path(details["video"]).is_file():
        video = Path(details["video"])
    if video:
        playback = Playback.of(video)
        if details.get("video") and details["frames"] != playback.frames:
            raise ManetError(
                f"{joints} was made from {details['frames']:,} frames of {details['video']}, and "
                f"{video} has {playback.frames:,}."
            )
    elif details:
        playback = stored_playback(details)
    else:
        playback = _without_video([track.frames[-1] for track in tracks.values()], fps, joints)
    if tracks and min(track.frames[0] for track in tracks.values()) >= playback.frames:
        tracks = read_tracks(joints, from_film_start=True)  # as BoLD's files count
    _require_within(playback, np.array([t.frames[[0, -1]] for t in tracks.values()]), joints)
    return Recording(name, video, joints, known_tracks=tracks, known_playback=playback)


def import_poses(
    files: RecordingFiles, fps: float | None, layout: str | None
) -> tuple[list[Track], Playback]:
    """Track the people in another tool's output."""
    assert files.poses
    found, cuts = read_detections(files.poses, layout), []
    if files.video:
        playback, finder = Playback.of(files.video), CutFinder()
        images = decode(files.video, set(playback.every(1 / SAMPLING)))
        cuts = [number for number, image in images if finder.is_cut(image)]
    else:
        playback = _without_video(found.frames, fps, files.poses)
    _require_within(playback, found.frames, files.poses)
    # A tool may have looked at every n-th frame only.
    gaps = np.diff(np.unique(found.frames))
    stride = int(np.quantile(gaps, 0.25)) if len(gaps) else 1
    return track(found, playback.times, cuts, range(0, playback.frames, stride)), playback


def _without_video(frames: np.ndarray | list[int], fps: float | None, poses: Path) -> Playback:
    if fps is None:
        raise ManetError(f"{poses} does not say its frame rate. Give its video, or --fps.")
    return Playback.steady(int(np.max(frames, initial=0)) + 1, fps)


def _require_within(playback: Playback, frames: np.ndarray, poses: Path) -> None:
    if frames.size and not 0 <= frames.min() <= frames.max() < playback.frames:
        raise ManetError(
            f"{poses} has frames {frames.min()} to {frames.max()}, and its video 0 to "
            f"{playback.frames - 1}. Are they of one recording?"
        )
