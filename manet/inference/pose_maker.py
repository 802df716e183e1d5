"""Making the poses of recordings, from their videos or from another tool's output."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from manet.errors import ManetError
from manet.io.journal import Journal, stamp
from manet.limits import FPS
from manet.pose.detections import Detections
from manet.pose.estimator import Estimator
from manet.pose.track import Track
from manet.pose.tracker import track
from manet.recordings.finding import RecordingFiles
from manet.recordings.opening import SAMPLING, import_poses, is_joints_table, open_recording
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import read_details, read_names, write_poses
from manet.video.codec import decode
from manet.video.playback import Playback
from manet.video.shots import CutFinder
from manet.video.tube_cache import default_cache_dir
from manet.visualization.thumbnails import write_thumbnails

PIECE = 150  # sampled frames between saves


@dataclass
class PoseMaker:
    """`fps` is how often a video is looked at, or the rate of poses that come without one."""

    out: Path
    fps: float | None = None
    layout: str | None = None
    model: Sequence[str] = ("balanced",)
    device: str = "cpu"
    cache_dir: str | Path | None = None

    def __post_init__(self) -> None:
        self.model = [self.model] if isinstance(self.model, str) else [*map(str, self.model)]
        if self.fps is not None and not 0.5 <= self.fps <= FPS:
            raise ManetError(f"--fps must be from 0.5 to {FPS:,}.")

    @cached_property
    def estimator(self) -> Estimator:
        folder = Path(self.cache_dir or default_cache_dir()).expanduser() / "models"
        return Estimator(self.model, folder, self.device)

    def recording(self, files: RecordingFiles) -> Recording:
        """An (N, 56) table is taken with its own ids. Anything else is made into one first."""
        if not is_joints_table(files.poses):
            files = files._replace(poses=self.make(files))
        return open_recording(files, self.fps)

    def make(self, files: RecordingFiles) -> Path:
        """Write the recording's poses unless they are there already, and return their table."""
        joints = self.out / f"{files.name}.npy"
        settings = (self.fps, self.layout, None if files.poses else self.model)
        origin = str((files.poses or files.video or Path()).resolve())
        made_by = {"source": origin, "stamp": stamp(files.video, files.poses, settings)}
        before = read_details(joints).get("made_by", {})
        if joints.exists() and before.get("stamp") == made_by["stamp"]:
            return joints
        # Only the same file, read with other settings, may replace joints that nobody has named.
        if (joints.exists() and before.get("source") != origin) or read_names(joints):
            raise ManetError(
                f"{joints} holds other joints or names. Remove its files, or choose another --out."
            )
        journal = Journal(self.out, made_by)
        if files.poses:
            tracks, playback = import_poses(files, self.fps, self.layout)
        else:
            tracks, playback = self._estimate(files, journal)
        write_thumbnails(joints.with_suffix(".people.png"), tracks, playback, files.video)
        write_poses(joints, tracks, playback, files.video, made_by)
        journal.remove()
        print(f"{files.name}: {len(tracks)} tracked, in {joints}.")
        return joints

    def _estimate(self, files: RecordingFiles, journal: Journal) -> tuple[list[Track], Playback]:
        assert files.video
        playback = Playback.of(files.video)
        wanted, finder = playback.every(1 / (self.fps or SAMPLING)), CutFinder()
        done = len(journal) * PIECE
        # The frames just before a resumed piece tell the cut finder what is usual.
        again = max(done - 4, 0)
        piece: dict[str, list[np.ndarray]] = {"frames": [], "joints": [], "cuts": []}
        images = decode(files.video, set(wanted[again:])) if done < len(wanted) else ()
        for i, (number, image) in enumerate(
            tqdm(images, files.name, len(wanted), initial=again, disable=None), again
        ):
            is_cut = finder.is_cut(image)
            if i < done:
                continue
            if is_cut or i % PIECE == 0:
                self.estimator.forget()
            people = self.estimator(playback.squared(image), playback.times[number])
            piece["joints"].append((people / (playback.pixel_aspect, 1, 1)).astype(np.float32))
            piece["frames"].append(np.full(len(people), number))
            piece["cuts"].append(np.full(int(is_cut), number))
            if (i + 1) % PIECE == 0 or i + 1 == len(wanted):
                journal.append({key: np.concatenate(parts) for key, parts in piece.items()})
                piece = {key: [] for key in piece}
        whole = journal.joined()
        found = Detections(whole["frames"], whole["joints"])
        return track(found, playback.times, whole["cuts"].tolist(), wanted), playback
