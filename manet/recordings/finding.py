"""From the paths that a user gives to the recordings among them."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from manet.coding.interval import recording_name
from manet.datasets.readers.by_subject import VIDEO_SUFFIXES
from manet.errors import ManetError, first_few
from manet.pose.detections import is_openpose_folder

OURS = (".manet.json", ".overlay.mp4")
Result = TypeVar("Result")


class Source(NamedTuple):
    name: str
    video: Path | None
    poses: Path | None


def find_sources(inputs: Sequence[str | Path], poses: str | Path | None = None) -> list[Source]:
    """A video and poses of the same name belong together, as do a lone video and lone poses."""
    given = [path for each in inputs for path in _recordings_in(Path(each))]
    videos = _by_name(path for path in given if _is_video(path))
    own = _by_name(path for path in given if not _is_video(path))
    apart = _by_name(p for p in _recordings_in(Path(poses)) if not _is_video(p)) if poses else {}
    for single, is_file in (
        (apart, poses and _is_recording(Path(poses))),
        (own, all(map(_is_recording, map(Path, inputs)))),
    ):
        if is_file and len(videos) == len(single) == 1:
            ((name, video),) = videos.items()
            return [Source(name, video, *single.values())]
    names = [*videos, *own] if inputs else [*apart]
    if poses and (lacking := [name for name in names if name not in own | apart]) == names:
        raise ManetError(f"{poses} holds no poses named like {first_few(lacking)}.")
    return [
        Source(name, videos.get(name), (own | apart).get(name)) for name in dict.fromkeys(names)
    ]


def each_source(
    sources: Sequence[Source], work: Callable[[Source], Result]
) -> tuple[dict[str, Result], dict[str, str]]:
    """Results and failures by name. One broken file stops none of the others."""
    results, failures = {}, {}
    for source in sources:
        try:
            results[source.name] = work(source)
        except ManetError as error:
            if len(sources) == 1:
                raise
            failures[source.name] = str(error)
            print(f"FAILED {source.name}: {error}", file=sys.stderr)
    return results, failures


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def _is_recording(path: Path) -> bool:
    return path.is_file() or is_openpose_folder(path)


def _recordings_in(path: Path) -> list[Path]:
    if not path.exists():
        raise ManetError(f"{path} does not exist.")
    if _is_recording(path):
        return [path]
    found = [
        own
        for own in sorted(path.glob("[!.]*"))
        if not own.name.endswith(OURS)
        if _is_video(own)
        or is_openpose_folder(own)
        or own.suffix.lower() == ".npy"
        or (own.suffix.lower() == ".json" and not own.with_suffix(".npy").exists())
    ]
    if not found:
        raise ManetError(f"{path} holds no video and no poses.")
    return found


def _by_name(paths: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        name = recording_name(path.absolute().name)
        if found.setdefault(name, path) != path:
            raise ManetError(f"{found[name]} and {path} would both be called {name}. Rename one.")
    return found
