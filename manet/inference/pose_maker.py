"""Making the poses of recordings, from their videos or from another tool's output."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from manet.errors import ManetError
from manet.io.files import fingerprint
from manet.io.guard import is_ours
from manet.io.journal import Journal, stamp
from manet.pose.array_output import is_joints_table
from manet.pose.detections import Detections
from manet.pose.estimator import Estimator
from manet.pose.track import Track
from manet.pose.tracker import track
from manet.recordings.finding import RecordingFiles
from manet.recordings.opening import SAMPLING, PoseOptions, import_poses, open_recording
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import NAMES, PICTURES, read_details, read_names, write_poses
from manet.video.codec import decode
from manet.video.playback import Playback
from manet.video.shots import CutFinder
from manet.video.tube_cache import default_cache_dir
from manet.visualization.thumbnails import write_thumbnails

PIECE = 150  # sampled frames between saves


@dataclass
class PoseMaker:
    """The `options`' fps is how often a video is looked at, or the rate of imported poses."""

    out: Path
    options: PoseOptions
    model: Sequence[str] = ("balanced",)
    device: str = "cpu"
    cache_dir: str | Path | None = None

    def __post_init__(self) -> None:
        self.model = [self.model] if isinstance(self.model, str) else [*map(str, self.model)]

    @cached_property
    def estimator(self) -> Estimator:
        folder = Path(self.cache_dir or default_cache_dir()).expanduser() / "models"
        return Estimator(self.model, folder, self.device)

    def recording(self, files: RecordingFiles) -> Recording:
        """An (N, 56) table is taken with its own ids. Anything else is made into one first."""
        if not (files.poses and is_joints_table(files.poses)):
            files = files._replace(poses=self.make(files))
        return open_recording(files, self.options)

    def make(self, files: RecordingFiles) -> Path:
        """Write the recording's poses unless they are there already, and return their table."""
        joints, made_by = self.out / f"{files.name}.npy", self._made_by(files)
        before = read_details(joints).get("made_by", {})
        if joints.exists() and any(before.get(key) == made_by[key] for key in ("stamp", "content")):
            return joints
        self._require_replaceable(joints, before, made_by)
        journal = Journal(self.out, made_by["stamp"])
        if files.poses:
            tracks, playback = import_poses(files, self.options)
        else:
            tracks, playback = self._estimate(files, journal)
        self._require_replaceable(joints, before, made_by)  # Somebody may have entered names since.
        write_thumbnails(joints.with_suffix(PICTURES), tracks, playback, files.video)
        write_poses(joints, tracks, playback, files.video, self.options.fps, made_by)
        journal.remove()
        print(f"{files.name}: {len(tracks)} tracked, in {joints}.")
        return joints

    def _made_by(self, files: RecordingFiles) -> dict[str, str]:
        """The original by place and by content, and stamps of the files with the settings."""
        fps, layout, size, orientation = astuple(self.options)
        settings: tuple[object, ...] = (fps, layout, None if files.poses else self.model)
        if (size, orientation) != astuple(PoseOptions())[2:]:
            settings += (size, orientation)
        paths = [path for path in (files.video, files.poses) if path]
        prints = [fingerprint(path) for path in paths]
        return {
            "source": str(paths[-1].resolve()),
            "source_fingerprint": prints[-1],
            "stamp": stamp(files.video, files.poses, settings),
            "content": stamp(prints, settings),
        }

    def _require_replaceable(
        self, joints: Path, before: Mapping[str, str], made_by: Mapping[str, str]
    ) -> None:
        """Only the same original, read anew, replaces joints, and only if nobody named them."""
        is_same = any(before.get(key) == made_by[key] for key in ("source", "source_fingerprint"))
        is_unfinished = joints.exists() and not before and is_ours(joints)
        names = joints.with_suffix(NAMES)
        # Poses with fingerprints are on the guard's list. Of earlier ones, the names alone tell.
        is_edited = "content" in before and names.exists() and not is_ours(names)
        if (joints.exists() and not (is_same or is_unfinished)) or is_edited or read_names(joints):
            raise ManetError(
                f"{joints} holds other joints or names. Choose another --out, or if recordings "
                "share a name, give the folder that holds them all."
            )

    def _estimate(self, files: RecordingFiles, journal: Journal) -> tuple[list[Track], Playback]:
        assert files.video
        playback = Playback.of(files.video)
        wanted, finder = playback.every(1 / (self.options.fps or SAMPLING)), CutFinder()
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
