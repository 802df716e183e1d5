"""`clips`: BoME's recipe for new footage, which ends in a sheet to code and a config to train."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

from manet.apis.poses import PoseMaker
from manet.datasets.readers.bome import ELEMENTS
from manet.engine.config import shipped_configs
from manet.errors import ManetError
from manet.io.files import atomic, write_csv
from manet.io.guard import replacing
from manet.pose.normalise import torso_length
from manet.pose.repair import repair
from manet.pose.track import Track, write_tracks
from manet.recordings.finding import Source, each_source, find_sources
from manet.recordings.recording import Recording
from manet.video.codec import decode, h264_writer
from manet.video.shots import segments, signature
from manet.visualization.thumbnails import write_picture

SHORTEST = 1.0  # seconds
LEAST_MOVEMENT = 0.15  # Torsos that some joint must travel.
HEADER = ("video", "person", "group", "source_start", "split", *ELEMENTS)
CONFIG = """# Trains on annotations/coding.csv: levels from 0 to 4, and empty where not yet coded.
_base_ = {base!r}

sheet = dict(type="OwnTable", train="coding.csv", val="coding.csv", levels=True, by_split=True)
dataset = dict(root={root!r}, sources=[sheet])
"""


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
    estimator: Sequence[str] = ("balanced",),
    device: str = "cpu",
    cache_dir: str | Path | None = None,
) -> Clips:
    """Cut videos into clips under 300 frames, with a row to code for each person who moves."""
    out = Path(out)
    sheet, config = out / "annotations/coding.csv", out / "config.py"
    if taken := [path for path in (sheet, config) if path.exists()]:
        raise ManetError(f"{taken[0]} exists, and may hold your work. Choose another --out.")
    maker = PoseMaker(out / "poses", fps, layout, estimator, device, cache_dir)

    def cut(source: Source) -> list[tuple[str, int, str, float]]:
        return list(_cut(maker.recording(source), out))

    found, failures = each_source(find_sources(inputs, poses), cut)
    if not (rows := [row for own in found.values() for row in own]):
        raise ManetError("Nobody moves for a second in these videos, so there is nothing to code.")
    # The last fifth is for validation: whole videos where there are five, else whole clips.
    units = list(dict.fromkeys(row[2 if len(found) >= 5 else 0] for row in rows))
    val = set(units[len(units) - round(len(units) / 5) :])
    splits = ["val" if val & {row[0], row[2]} else "train" for row in rows]
    with atomic(config) as scratch:
        text = CONFIG.format(base=str(shipped_configs()["bome/vswin"]), root=str(out.absolute()))
        scratch.write_text(text + "val_dataloader = None\n" * (not val), encoding="utf-8")
    write_csv(
        sheet,
        [HEADER, *((*row, s, *[""] * len(ELEMENTS)) for row, s in zip(rows, splits, strict=True))],
    )
    print(f"{len(rows):,} rows to code in {sheet}. Then: manet train {config}")
    return Clips(sheet, failures)


def _cut(recording: Recording, out: Path) -> Iterator[tuple[str, int, str, float]]:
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
                own = {i: Track(t.frames - number, t.joints * scale) for i, t in moving.items()}
                path = clip.enter_context(replacing(out / "videos" / f"{name}.mp4"))
                with replacing(out / "joints" / f"{name}.npy") as joints:
                    write_tracks(joints, own)
                scratch = clip.enter_context(atomic(path))
                times = playback.times[number:] - playback.times[number]
                write = clip.enter_context(
                    h264_writer(
                        scratch, width, height, rate=round(playback.fps), times=times, threads=0
                    )
                )
                for i, track in moving.items():
                    middle = Track(*(part[[len(part) // 2]] for part in astuple(track)))
                    write_picture(out / "who" / f"{name}_{i}.jpg", middle, playback, video)
                yield from (
                    (f"{name}.mp4", i, recording.name, round(playback.times[number], 2))
                    for i in own
                )
            write(np.ascontiguousarray(image[:height, :width]))


def _moves(track: Track, frames: int, fps: float) -> bool:
    """Whether the person is there for half the clip, and moves more than their joints jitter."""
    if len(track.frames) < 3 or np.ptp(track.frames) < frames / 2:
        return False
    joints = repair(track, fps).joints
    steady = median_filter(joints[:, :14, :2], (5, 1, 1), mode="nearest")
    travel = np.linalg.norm(np.subtract(*np.quantile(steady, [0.95, 0.05], axis=0)), axis=1)
    return bool(
        (travel * joints[:, :14, 2].all(axis=0)).max() > LEAST_MOVEMENT * torso_length(joints)
    )
