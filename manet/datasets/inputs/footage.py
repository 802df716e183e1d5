"""From a sample to its pixels: checking its files, planning its tube, and caching that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from functools import cache, partial
from pathlib import Path

import cv2

from manet.datasets.sample import Sample
from manet.errors import AbsentError, ManetError, first_few
from manet.parallel import parallel_map
from manet.pose.track import Track, read_tracks
from manet.video.codec import Numbered
from manet.video.probe import VideoInfo, probe
from manet.video.tube import Tube, TubeSettings, follow
from manet.video.tube_cache import open_tube, tube_path, write_tubes

LARGEST_BOX = 8  # Times the frame's longer side. Beyond that, the joints are not this video's.
ReadFrames = Callable[[set[int]], Iterator[Numbered]]


@dataclass(frozen=True)
class Footage:
    """Where a sample's frames come from: its file in the cache, else its tube in the video."""

    video: Path
    size: int
    cached: Path | None
    tube: Tube | None = None  # Not planned when the file is there already.

    @contextmanager
    def open(self) -> Iterator[tuple[int, ReadFrames]]:
        """The number of frames, and a function that reads some of them."""
        if self.cached and (self.tube is None or self.cached.exists()):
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
    unchecked: dict[Path, dict[int, tuple[Sample, Path | None]]] = {}
    for i, sample in enumerate(samples):
        sources = [sample.video, sample.joints] if sample.joints else [sample.video]
        if missing := [path for path in sources if not path.is_file()]:
            results[i] = AbsentError(f"{missing[0]} does not exist.")
            continue
        cut = (sample.person, sample.start, sample.end, sample.from_film_start, astuple(settings))
        cached = tube_path(cache_dir, sources, cut) if cache_dir else None
        if cached and cached.exists():
            results[i] = Footage(sample.video, settings.size, cached)
        else:
            unchecked.setdefault(sample.video, {})[i] = sample, cached
    jobs = list(unchecked.values())
    for checked in parallel_map(partial(_check_video, settings), jobs, "Checking"):
        results.update(checked)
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


def plan_tube(
    sample: Sample, info: VideoInfo, tracks: dict[int, Track], settings: TubeSettings
) -> Tube:
    end = info.frames - 1 if sample.end is None else sample.end
    if max(sample.start, end) >= info.frames:
        raise ManetError(
            f"frame {max(sample.start, end)} is past the end of {sample.video}, "
            f"which has frames 0 to {info.frames - 1}."
        )
    if end < sample.start:
        raise ManetError(f"the range ends at frame {end}, before it starts at {sample.start}.")
    frames = range(sample.start, end + 1)
    if sample.joints is None:
        return Tube(frames.start, len(frames))
    track = replace(sample, end=end).track(tracks)
    low, high = track.bounds()
    side = max(info.width, info.height)
    if (high - low).max() > LARGEST_BOX * side or (low > side).any(axis=1).all():
        raise ManetError(
            f"the joints in {sample.joints} lie far outside the {info.width}×{info.height} frame."
        )
    return follow(frames, track.frames, low, high, settings, info.pixel_aspect)


def _check_video(
    settings: TubeSettings, job: dict[int, tuple[Sample, Path | None]]
) -> dict[int, Footage | ManetError]:
    results: dict[int, Footage | ManetError] = {}
    probe_once, read_once = cache(probe), cache(read_tracks)
    for i, (sample, cached) in job.items():
        try:
            tracks = read_once(sample.joints, sample.from_film_start) if sample.joints else {}
            tube = plan_tube(sample, probe_once(sample.video), tracks, settings)
            results[i] = Footage(sample.video, settings.size, cached, tube)
        except ManetError as error:
            results[i] = error
    return results


def _cache_video(job: tuple[Path, int, dict[Path, Tube]]) -> ManetError | None:
    video, size, tubes = job
    cv2.setNumThreads(0)  # There is a process per core already.
    try:
        write_tubes(video, tubes, size)
    except ManetError as error:
        return error
    return None
