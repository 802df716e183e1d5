"""From a sample to its pixels: checking its files, planning its tube, and caching that."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass, replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from manet.datasets.inputs.base import locate_each
from manet.datasets.sample import Sample
from manet.errors import AbsentError, ManetError, first_few
from manet.parallel import parallel_map
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import NAMES
from manet.video.codec import Numbered, decode
from manet.video.playback import Playback
from manet.video.tube import Tube, TubeSettings, follow
from manet.video.tube_cache import open_tube, tube_path, write_tubes

LARGEST_BOX = 8  # Times the frame's longer side. Beyond that, the joints are not this video's.
ReadFrames = Callable[[set[int]], Iterator[Numbered]]


@dataclass(frozen=True)
class Footage:
    """Where a sample's frames come from: memory, its file in the cache, or else the video."""

    video: Path
    size: int
    cached: Path | None = None
    tube: Tube | None = None  # Not planned when the cached file is there already.
    images: Sequence[np.ndarray] = ()

    @contextmanager
    def open(self) -> Iterator[tuple[int, ReadFrames]]:
        """The number of frames, and a function that reads some of them."""
        if self.images:
            yield len(self.images), lambda positions: ((i, self.images[i]) for i in positions)
        elif self.cached and (self.tube is None or self.cached.exists()):
            with open_tube(self.cached) as tube:
                yield tube.length, tube.read
        else:
            assert self.tube
            yield self.tube.length, partial(self.tube.read, self.video, size=self.size)


def locate(
    samples: Sequence[Sample], settings: TubeSettings, cache_dir: Path | None
) -> list[Footage | ManetError]:
    """For each sample, its footage or what is wrong. One that is cached was checked before."""
    results: dict[int, Footage | ManetError] = {}
    unchecked: dict[Path, dict[int, Sample]] = {}
    cached: dict[int, Path | None] = {}
    for i, sample in enumerate(samples):
        video, joints = sample.recording.video, sample.recording.joints
        if video is None:
            results[i] = _no_video(sample.recording)
            continue
        files = [video, joints] if joints else [video]
        if missing := [path for path in files if not path.is_file()]:
            results[i] = AbsentError(f"{missing[0]} does not exist.")
            continue
        if joints and (names := joints.with_suffix(NAMES)).is_file():
            files.append(names)
        cut = (sample.person, sample.start, sample.end, sample.recording.from_film_start)
        cached[i] = path = (
            tube_path(cache_dir, files, cut + astuple(settings)) if cache_dir else None
        )
        if path and path.exists():
            results[i] = Footage(video, settings.size, path)
        else:
            unchecked.setdefault(video, {})[i] = sample
    for checked in parallel_map(partial(_check_video, settings), [*unchecked.items()], "Checking"):
        for i, found in checked.items():
            results[i] = replace(found, cached=cached[i]) if isinstance(found, Footage) else found
    return [results[i] for i in range(len(samples))]


def fill_cache(footage: Iterable[Footage]) -> int:
    """Write the tubes that the cache lacks, and return how many there were."""
    by_video: dict[tuple[Path, int], dict[Path, Tube]] = {}
    for item in footage:
        if item.cached and item.tube and not item.cached.exists():
            by_video.setdefault((item.video, item.size), {})[item.cached] = item.tube
    jobs = [(video, size, tubes) for (video, size), tubes in by_video.items()]
    if faults := [fault for fault in parallel_map(_cache_video, jobs, "Caching") if fault]:
        raise ManetError(first_few(faults, separator="\n"))
    return sum(map(len, by_video.values()))


def stream(
    samples: Sequence[Sample], settings: TubeSettings, trained_fps: float | None
) -> Iterator[tuple[int, Footage]]:
    """Decode one recording once, and yield each sample's footage as soon as it is complete."""
    recording = samples[0].recording
    if (video := recording.video) is None:
        raise _no_video(recording)
    playback, tubes = recording.playback, {}
    for i, sample in enumerate(samples):
        with suppress(AbsentError):
            tubes[i] = plan_tube(sample, recording, playback, settings)
    if not (wanted := {number for tube in tubes.values() for number in tube.frames}):
        return
    waiting = sorted(tubes, key=lambda i: -tubes[i].first)
    running: dict[int, dict[int, np.ndarray]] = {}
    shown = {i: _frames_shown(tube, playback, trained_fps) for i, tube in tubes.items()}
    for number, image in tqdm(decode(video, wanted), recording.name, len(wanted), disable=None):
        while waiting and tubes[waiting[-1]].first == number:
            running[waiting.pop()] = {}
        for i, images in list(running.items()):
            if number in shown[i]:
                images[number] = tubes[i].cut(number, image, settings.size)
            if number == tubes[i].frames[-1]:
                del running[i]
                yield i, Footage(video, settings.size, images=[images[n] for n in shown[i]])


def _frames_shown(tube: Tube, playback: Playback, trained_fps: float | None) -> Sequence[int]:
    # A data set mixes 24 to 30 fps as they are. Further off, movement would look too slow or fast.
    if not trained_fps or 2 / 3 < playback.fps / trained_fps < 3 / 2:
        return tube.frames
    start, end = playback.times[[tube.frames.start, tube.frames.stop]]
    times = np.arange(start, end, 1 / trained_fps)
    return playback.frame_at(times).clip(tube.first, tube.frames[-1]).tolist()


def plan_tube(
    sample: Sample, recording: Recording, playback: Playback, settings: TubeSettings
) -> Tube:
    end = playback.frames - 1 if sample.end is None else sample.end
    if max(sample.start, end) >= playback.frames:
        raise ManetError(
            f"frame {max(sample.start, end)} is past the end of {recording.video}, "
            f"which has frames 0 to {playback.frames - 1}."
        )
    if end < sample.start:
        raise ManetError(f"the range ends at frame {end}, before it starts at {sample.start}.")
    frames = range(sample.start, end + 1)
    if recording.joints is None:
        return Tube(frames.start, len(frames))
    track = recording.track(sample.person, sample.start, end)
    low, high = track.bounds()
    assert playback.size
    side = max(playback.size)
    if (high - low).max() > LARGEST_BOX * side or (low > side).any(axis=1).all():
        width, height = playback.size
        raise ManetError(
            f"the joints in {recording.joints} lie far outside the {width}×{height} frame."
        )
    return follow(frames, track.frames, low, high, settings, playback.pixel_aspect)


def _no_video(recording: Recording) -> ManetError:
    return ManetError(f"this model reads pixels, so it needs the video of {recording.name}.")


def _check_video(
    settings: TubeSettings, job: tuple[Path, Mapping[int, Sample]]
) -> dict[int, Footage | ManetError]:
    (video, samples), playback_of = job, cache(Playback.of)

    def footage_of(sample: Sample, recording: Recording) -> Footage:
        tube = plan_tube(sample, recording, playback_of(video), settings)
        return Footage(video, settings.size, tube=tube)

    return dict(zip(samples, locate_each([*samples.values()], footage_of), strict=True))


def _cache_video(job: tuple[Path, int, dict[Path, Tube]]) -> ManetError | None:
    video, size, tubes = job
    cv2.setNumThreads(0)  # There is a process per core already.
    try:
        write_tubes(video, tubes, size)
    except ManetError as error:
        return error
    return None
