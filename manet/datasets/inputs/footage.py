"""From a sample to its pixels: checking its files, planning its tube, and caching that."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from tqdm import tqdm

from manet.datasets.inputs.base import locate_each
from manet.datasets.inputs.framing import BodyFraming
from manet.datasets.sample import Sample
from manet.errors import AbsentError, ManetError, first_few
from manet.parallel import parallel_map
from manet.recordings.recording import Recording
from manet.recordings.stored_poses import NAMES
from manet.video.codec import Numbered, decode
from manet.video.playback import Playback
from manet.video.tube import Tube
from manet.video.tube_cache import open_tube, tube_path, writing_tubes

ReadFrames = Callable[[set[int]], Iterator[Numbered]]
Key = TypeVar("Key")


@dataclass(frozen=True)
class Footage:
    """Where a sample's frames come from: memory, its file in the cache, or else the video."""

    video: Path
    size: int
    cached: Path | None = None
    tube: Tube | None = None  # Not planned when the cached file is there already.
    resampled: Sequence[int] = ()  # the video's frames to show, if those are not just the tube's
    images: Mapping[int, np.ndarray] = field(default_factory=dict)  # by the video's frame

    @property
    def is_cached(self) -> bool:
        return bool(self.cached and (self.tube is None or self.cached.exists()))

    @property
    def frames(self) -> Sequence[int]:
        """The video's frame at each position."""
        assert self.tube
        return self.resampled or self.tube.frames

    @contextmanager
    def open(self) -> Iterator[tuple[int, ReadFrames]]:
        """The number of positions, and a function that reads some of them."""
        if self.images:
            frames = self.frames
            yield len(frames), lambda positions: ((i, self.images[frames[i]]) for i in positions)
        elif self.cached and self.is_cached:
            with open_tube(self.cached) as tube:
                yield tube.length, tube.read
        else:
            assert self.tube
            yield self.tube.length, partial(self.tube.read, self.video, size=self.size)


def locate(
    samples: Sequence[Sample], framing: BodyFraming, cache_dir: Path | None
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
        settings = (*cut, *astuple(framing), type(framing).__name__)
        cached[i] = path = tube_path(cache_dir, files, settings) if cache_dir else None
        if path and path.exists():
            results[i] = Footage(video, framing.size, path)
        else:
            unchecked.setdefault(video, {})[i] = sample
    for checked in parallel_map(partial(_check_video, framing), [*unchecked.items()], "Checking"):
        for i, found in checked.items():
            results[i] = replace(found, cached=cached[i]) if isinstance(found, Footage) else found
    return [results[i] for i in range(len(samples))]


def planned(
    samples: Sequence[Sample], framing: BodyFraming, trained_fps: float | None
) -> dict[int, Footage]:
    """The footage of those samples of one recording that show their person, by their place."""
    recording, found = samples[0].recording, {}
    if (video := recording.video) is None:
        raise _no_video(recording)
    for i, sample in enumerate(samples):
        with suppress(AbsentError):
            tube = framing.plan(sample, recording, recording.playback)
            frames = _resampled(tube, recording.playback, trained_fps)
            found[i] = Footage(video, framing.size, tube=tube, resampled=frames)
    return found


def load(
    requests: Mapping[Key, tuple[Footage, Collection[int]]],
    to_cache: Collection[Footage] = (),
    title: str | None = None,
) -> Iterator[tuple[Key, Footage]]:
    """Decode one video once, and yield each footage as soon as it holds the requested positions.

    The same pass writes the tubes `to_cache`. With a `title`, it shows its progress.
    """
    needs = {key: {f.frames[i] for i in positions} for key, (f, positions) in requests.items()}
    tubes = {f.cached: (f.tube, f.size) for f in to_cache if f.cached and f.tube}
    if not (wanted := set[int]().union(*needs.values(), *(f.frames for f in to_cache))):
        return
    video = next(iter(to_cache or [footage for footage, _ in requests.values()])).video
    waiting = sorted(needs, key=lambda key: -min(needs[key]))
    running: dict[Key, dict[int, np.ndarray]] = {}
    with closing(writing_tubes(decode(video, wanted), tubes)) as frames:
        for number, image in tqdm(frames, title, len(wanted), disable=None if title else True):
            while waiting and number in needs[waiting[-1]]:
                running[waiting.pop()] = {}
            for key in [key for key in running if number in needs[key]]:
                footage = requests[key][0]
                assert footage.tube
                running[key][number] = footage.tube.cut(number, image, footage.size)
                if len(running[key]) == len(needs[key]):
                    yield key, replace(footage, images=running.pop(key))


def uncached(contents: Iterable[object]) -> dict[Path, list[Footage]]:
    """By video, the footage among these whose tube the cache lacks."""
    by_video: dict[Path, dict[Path, Footage]] = {}
    for footage in contents:
        if isinstance(footage, Footage) and footage.cached and not footage.is_cached:
            by_video.setdefault(footage.video, {})[footage.cached] = footage
    return {video: list(distinct.values()) for video, distinct in by_video.items()}


def fill_cache(contents: Iterable[object]) -> int:
    """Write the tubes that the cache lacks, and return how many there were."""
    jobs = list(uncached(contents).values())
    if faults := [fault for fault in parallel_map(_cache_video, jobs, "Caching") if fault]:
        raise ManetError(first_few(faults, separator="\n"))
    return sum(map(len, jobs))


def _resampled(tube: Tube, playback: Playback, trained_fps: float | None) -> Sequence[int]:
    # A data set mixes 24 to 30 fps as they are. Further off, movement would look too slow or fast.
    if not trained_fps or 2 / 3 < playback.fps / trained_fps < 3 / 2:
        return ()
    start, end = playback.times[[tube.frames.start, tube.frames.stop]]
    times = np.arange(start, end, 1 / trained_fps)
    return playback.frame_at(times).clip(tube.first, tube.frames[-1]).tolist()


def _no_video(recording: Recording) -> ManetError:
    return ManetError(f"this model reads pixels, so it needs the video of {recording.name}.")


def _check_video(
    framing: BodyFraming, job: tuple[Path, Mapping[int, Sample]]
) -> dict[int, Footage | ManetError]:
    (video, samples), playback_of = job, cache(Playback.of)

    def footage_of(sample: Sample, recording: Recording) -> Footage:
        tube = framing.plan(sample, recording, playback_of(video))
        return Footage(video, framing.size, tube=tube)

    return dict(zip(samples, locate_each([*samples.values()], footage_of), strict=True))


def _cache_video(footage: list[Footage]) -> ManetError | None:
    cv2.setNumThreads(0)  # There is a process per core already.
    try:
        list(load({}, footage))
    except ManetError as error:
        return error
    return None
