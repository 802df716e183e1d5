"""`clips`: BoME's recipe for new footage, which ends in a sheet to code and a config to train."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from manet.datasets.readers.bome import ELEMENTS
from manet.errors import ManetError
from manet.inference.pose_maker import PoseMaker
from manet.io.files import write_csv, write_text
from manet.io.guard import replacing, require_replaceable
from manet.pose.normalise import torso_length
from manet.pose.repair import repair
from manet.pose.track import Track, write_tracks
from manet.recordings.finding import RecordingFiles, find_recordings
from manet.recordings.opening import PoseOptions
from manet.recordings.recording import Recording
from manet.video.codec import decode, h264_writer
from manet.video.shots import segments, signature
from manet.visualization.thumbnails import write_picture

SHORTEST = 1.0  # seconds
LEAST_MOVEMENT = 0.15  # Torsos that some joint must travel.
CONFIG = """# Trains on annotations/coding.csv: levels from 0 to 4, and empty where not yet coded.
_base_ = "manet::bome/vswin.py"

sheet = dict(type="OwnTable", train="coding.csv", val="coding.csv", levels=True, by_split=True)
dataset = dict(root="{{fileDirname}}", sources=[sheet])
"""


class _Row(NamedTuple):
    video: str
    person: int
    group: str
    source_start: float  # seconds into the original video


@dataclass(frozen=True)
class Clips:
    sheet: Path
    failures: dict[str, str]


def clips(
    *inputs: str | Path,
    out: str | Path,
    poses: str | Path | None = None,
    fps: float | None = None,
    layout: str | None = None,
    size: str | None = None,
    orientation: str = "upright",
    estimator: Sequence[str] = ("balanced",),
    device: str = "cpu",
    cache_dir: str | Path | None = None,
) -> Clips:
    """Cut videos into clips under 300 frames, with a row to code for each person who moves.

    Writes a data root to `out`: videos/, joints/, who/, annotations/coding.csv and a config.py.
    The other arguments are those of `predict`.
    """
    out = Path(out)
    sheet, config = out / "annotations/coding.csv", out / "config.py"
    if taken := [path for path in (sheet, config) if path.exists()]:
        raise ManetError(f"{taken[0]} exists, and may hold your work. Choose another --out.")
    maker = PoseMaker(
        out / "poses", PoseOptions(fps, layout, size, orientation), estimator, device, cache_dir
    )

    def cut(files: RecordingFiles) -> list[_Row]:
        return list(_cut(maker.recording(files), out))

    found, failures = maker.for_each(find_recordings(inputs, poses, out), cut, "threads")
    if not (rows := list(chain(*found.values()))):
        raise ManetError("Nobody moves for a second in these videos, so there is nothing to code.")
    # The last fifth is for validation: whole videos where there are five, else whole clips.
    units = [row.group if len(found) >= 5 else row.video for row in rows]
    distinct = list(dict.fromkeys(units))
    val = set(distinct[len(distinct) - round(len(distinct) / 5) :])
    require_replaceable([sheet, config])  # Somebody may have put one there meanwhile.
    write_text(config, CONFIG if val else CONFIG + "val_dataloader = None\n")
    blank = [""] * len(ELEMENTS)
    lines = [
        (*row, "val" if unit in val else "train", *blank)
        for row, unit in zip(rows, units, strict=True)
    ]
    write_csv(sheet, [(*_Row._fields, "split", *ELEMENTS), *lines])
    print(f"{len(rows):,} rows to code in {sheet}. Then: manet train {config}")
    return Clips(sheet, failures)


def _cut(recording: Recording, out: Path) -> Iterator[_Row]:
    """Write the clips in which somebody moves, and yield a row for each such person."""
    playback, video = recording.playback, recording.video
    if video is None:
        raise ManetError(f"Cutting clips needs the video of {recording.name}.")
    pictures = (signature(image) for _, image in decode(video, range(playback.frames)))
    names = {recording.id_of(name): name for name in recording.people}
    kept: dict[int, tuple[int, str, dict[int, Track]]] = {}
    for first, stop in segments(pictures, min(max(round(SHORTEST * playback.fps), 2), 60)):
        tracks = {i: recording.people[name].between(first, stop - 1) for i, name in names.items()}
        moving = {i: t for i, t in tracks.items() if _moves(t, stop - first, playback.fps)}
        if moving:
            kept[first] = stop, f"{recording.name}/{len(kept):04d}", moving
    wanted = {number for first, (stop, *_) in kept.items() for number in range(first, stop)}
    with ExitStack() as clip:
        for number, image in decode(video, wanted) if wanted else ():
            image = playback.squared(image)
            height, width = (side // 2 * 2 for side in image.shape[:2])
            if number in kept:
                clip.close()
                _, name, moving = kept[number]
                scale = (playback.pixel_aspect, 1, 1)
                shifted = {i: Track(t.frames - number, t.joints * scale) for i, t in moving.items()}
                scratch = clip.enter_context(replacing(out / "videos" / f"{name}.mp4"))
                with replacing(out / "joints" / f"{name}.npy") as joints:
                    write_tracks(joints, shifted)
                times = playback.times[number:] - playback.times[number]
                write = clip.enter_context(
                    h264_writer(
                        scratch, width, height, rate=round(playback.fps), times=times, threads=0
                    )
                )
                for i, track in moving.items():
                    middle = Track(*(part[[len(part) // 2]] for part in astuple(track)))
                    write_picture(out / "who" / f"{name}_{i}.jpg", middle, playback, video)
                    yield _Row(f"{name}.mp4", i, recording.name, round(playback.times[number], 2))
            write(np.ascontiguousarray(image[:height, :width]))


def _moves(track: Track, frames: int, fps: float) -> bool:
    """Whether the person is there for half the clip, and moves more than their joints jitter."""
    if len(track.frames) < 3 or np.ptp(track.frames) < frames / 2:
        return False
    joints = repair(track.frames / fps, track.joints).joints
    steady = median_filter(joints[:, :14, :2], (5, 1, 1), mode="nearest")
    travel = np.linalg.norm(np.subtract(*np.quantile(steady, [0.95, 0.05], axis=0)), axis=1)
    return bool(
        (travel * joints[:, :14, 2].all(axis=0)).max() > LEAST_MOVEMENT * torso_length(joints)
    )
