"""Making the poses of recordings, from their videos or from another tool's output."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from manet.errors import ManetError
from manet.inference.estimation import Estimation, estimate
from manet.io.files import fingerprint
from manet.io.guard import is_ours
from manet.io.journal import Journal, stamp
from manet.pose.array_output import is_joints_table
from manet.pose.detections import Detections
from manet.pose.estimators.base import estimator_for
from manet.pose.track import Track
from manet.pose.tracker import track
from manet.recordings.finding import RecordingFiles, for_each_recording
from manet.recordings.opening import SAMPLING, PoseOptions, import_poses, open_recording
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import NAMES, PICTURES, read_details, read_names, write_poses
from manet.video.playback import Playback
from manet.video.tube_cache import default_cache_dir
from manet.visualization.thumbnails import write_thumbnails

Result = TypeVar("Result")


@dataclass
class PoseMaker:
    """The `options`' fps is how often a video is looked at, or the rate of imported poses."""

    out: Path
    options: PoseOptions
    model: Sequence[str] = ("balanced",)
    device: str = "cpu"
    cache_dir: str | Path | None = None

    def __post_init__(self) -> None:
        is_one = isinstance(self.model, str | Path)
        self.model = [str(self.model)] if is_one else [*map(str, self.model)]
        self.errors: dict[str, ManetError] = {}  # of estimating, by recording

    def for_each(
        self,
        recordings: Sequence[RecordingFiles],
        work: Callable[[RecordingFiles], Result],
        workers: str | None = None,
    ) -> tuple[dict[str, Result], dict[str, str]]:
        """`for_each_recording`, once all videos without poses have been looked at."""
        self.estimate(recordings)
        return for_each_recording(recordings, work, workers)

    def estimate(self, recordings: Sequence[RecordingFiles]) -> None:
        """An estimator that cannot be had is tried once, and stops all if all need it."""
        estimations = {}
        for files in (files for files in recordings if not files.poses):
            with suppress(ManetError):  # `make` meets it again, and reports it.
                if not self._is_made(files, made_by := self._made_by(files)):
                    estimations[files.name] = self._estimation(files, made_by)
        if not estimations:
            return
        folder = Path(self.cache_dir or default_cache_dir()).expanduser() / "models"
        try:
            new = partial(estimator_for(self.model), self.model, folder, self.device)
            estimate(list(estimations.values()), new)
        except ManetError as error:
            if len(estimations) == len(recordings):
                raise
            first, *others = estimations
            self.errors |= {first: error} | dict.fromkeys(others, ManetError(f"As for {first}."))
        self.errors |= {name: each.error for name, each in estimations.items() if each.error}

    def recording(self, files: RecordingFiles) -> Recording:
        """An (N, 56) table is taken with its own ids. Anything else is made into one first."""
        if not (files.poses and is_joints_table(files.poses)):
            files = files._replace(poses=self.make(files))
        return open_recording(files, self.options)

    def make(self, files: RecordingFiles) -> Path:
        """Write the recording's poses unless they are there already, and return their table."""
        joints, made_by = self.out / f"{files.name}.npy", self._made_by(files)
        if self._is_made(files, made_by):
            return joints
        if files.poses:
            tracks, playback = import_poses(files, self.options)
        else:
            tracks, playback = self._estimated(files, made_by)
        self._is_made(files, made_by)  # Somebody may have entered names since.
        write_thumbnails(joints.with_suffix(PICTURES), tracks, playback, files.video)
        write_poses(joints, tracks, playback, files.video, self.options.fps, made_by)
        Journal(self.out, made_by["stamp"]).remove()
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

    def _is_made(self, files: RecordingFiles, made_by: Mapping[str, str]) -> bool:
        """Other joints there are an error, unless they are the same original's, and unnamed."""
        joints = self.out / f"{files.name}.npy"
        before = read_details(joints).get("made_by", {})
        if joints.exists() and any(before.get(key) == made_by[key] for key in ("stamp", "content")):
            return True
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
        return False

    def _estimation(self, files: RecordingFiles, made_by: Mapping[str, str]) -> Estimation:
        assert files.video
        journal = Journal(self.out, made_by["stamp"])
        return Estimation(files.video, self.options.fps or SAMPLING, journal)

    def _estimated(
        self, files: RecordingFiles, made_by: Mapping[str, str]
    ) -> tuple[list[Track], Playback]:
        if files.name in self.errors:
            raise self.errors[files.name]
        done = self._estimation(files, made_by)
        assert not done.missing(), "`estimate` comes first."
        whole = done.journal.joined()
        found = Detections(whole["frames"], whole["joints"])
        return track(found, done.playback.times, whole["cuts"].tolist(), done.looked), done.playback
