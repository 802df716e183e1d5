"""`poses`: from a video, or another tool's output, to tracked joints."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from manet.errors import ManetError
from manet.io.journal import Journal, stamp
from manet.limits import FPS
from manet.pose.detections import Detections, read_detections
from manet.pose.estimator import Estimator
from manet.pose.tracker import track
from manet.recordings import recording
from manet.recordings.finding import Source, each_source, find_sources
from manet.recordings.recording import Recording
from manet.video.codec import decode
from manet.video.playback import Playback
from manet.video.shots import CutFinder
from manet.video.tube_cache import default_cache_dir
from manet.visualization.thumbnails import write_thumbnails

SAMPLING = 15  # frames a second
PIECE = 150  # sampled frames between saves


@dataclass(frozen=True)
class Poses:
    joints: dict[str, Path]
    failures: dict[str, str]


def poses(
    *inputs: str | Path,
    out: str | Path,
    fps: float | None = None,
    layout: str | None = None,
    estimator: Sequence[str] = ("balanced",),
    device: str = "cpu",
    cache_dir: str | Path | None = None,
) -> Poses:
    """Write each recording's joints, a picture of its people, and a table for their names."""
    maker = PoseMaker(Path(out), fps, layout, estimator, device, cache_dir)
    return Poses(*each_source(find_sources(inputs), maker.make))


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

    def recording(self, source: Source) -> Recording:
        """An (N, 56) table is taken with its own ids. Anything else is made into one first."""
        is_table = source.poses is not None and source.poses.suffix.lower() == ".npy"
        joints = source.poses if source.poses and is_table else self.make(source)
        return recording.load(source.name, joints, source.video, self.fps)

    def make(self, source: Source) -> Path:
        joints = self.out / f"{source.name}.npy"
        settings = (self.fps, self.layout, None if source.poses else self.model)
        origin = str((source.poses or source.video or Path()).resolve())
        made_by = {"source": origin, "stamp": stamp(source.video, source.poses, settings)}
        before = recording.details_of(joints).get("made_by", {})
        if joints.exists() and before.get("stamp") == made_by["stamp"]:
            return joints
        # Only the same source, read with other settings, may replace joints that nobody has named.
        if (joints.exists() and before.get("source") != origin) or recording.names_in(joints):
            raise ManetError(
                f"{joints} holds other joints or names. Remove its files, or choose another --out."
            )
        journal = Journal(self.out, made_by)
        found, playback, cuts, looked = (
            self._import(source) if source.poses else self._estimate(source, journal)
        )
        tracks = track(found, playback.times, cuts, looked)
        del found
        write_thumbnails(joints.with_suffix(".people.png"), tracks, playback, source.video)
        recording.save(joints, tracks, playback, source.video, made_by)
        journal.remove()
        print(f"{source.name}: {len(tracks)} tracked, in {joints}.")
        return joints

    def _import(self, source: Source) -> tuple[Detections, Playback, list[int], list[int]]:
        assert source.poses
        found, cuts = read_detections(source.poses, self.layout), []
        if source.video:
            playback, finder = Playback.of(source.video), CutFinder()
            wanted = _sampled(playback, SAMPLING)
            cuts = [n for n, image in decode(source.video, set(wanted)) if finder.is_cut(image)]
        else:
            fps = recording.require_fps(self.fps, source.poses)
            playback = Playback.steady(int(found.frames.max(initial=0)) + 1, fps)
        recording.require_within(playback, found.frames, source.poses)
        # A tool may have looked at every n-th frame only.
        steps = np.diff(np.unique(found.frames))
        step = int(np.quantile(steps, 0.25)) if len(steps) else 1
        return found, playback, cuts, list(range(0, playback.frames, step))

    def _estimate(
        self, source: Source, journal: Journal
    ) -> tuple[Detections, Playback, list[int], list[int]]:
        assert source.video
        playback = Playback.of(source.video)
        wanted, finder = _sampled(playback, self.fps or SAMPLING), CutFinder()
        done = len(journal) * PIECE
        # The frames just before a resumed piece tell the cut finder what is usual.
        again = max(done - 4, 0)
        piece: dict[str, list[np.ndarray]] = {"frames": [], "joints": [], "cuts": []}
        images = decode(source.video, set(wanted[again:])) if done < len(wanted) else ()
        for i, (number, image) in enumerate(
            tqdm(images, source.name, len(wanted), initial=again, disable=None), again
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
        return (
            Detections(whole["frames"], whole["joints"]),
            playback,
            whole["cuts"].tolist(),
            wanted,
        )


def _sampled(playback: Playback, fps: float) -> list[int]:
    return np.unique(playback.frame_at(np.arange(0, playback.times[-1], 1 / fps))).tolist()
