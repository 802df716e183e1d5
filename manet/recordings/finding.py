"""From the paths that a user gives to the recordings among them."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple, TypeVar
from unicodedata import normalize

from manet.errors import ManetError, first_few
from manet.pose.detections import is_openpose_folder
from manet.recordings.stored_poses import DETAILS

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".mpg", ".mts")
OUR_FILES = (DETAILS, ".overlay.mp4")
Result = TypeVar("Result")


class RecordingFiles(NamedTuple):
    name: str
    video: Path | None
    poses: Path | None  # an (N, 56) table, or another tool's output


def recording_name(path: str) -> str:
    """A path as any system spells it, with forward slashes and without a recording's suffix."""
    name = PurePosixPath(PureWindowsPath(normalize("NFC", path)).as_posix())
    has_suffix = name.suffix.lower() in (*VIDEO_SUFFIXES, ".npy", ".json")
    return str(name.with_suffix("") if has_suffix else name)


def find_recordings(
    inputs: Sequence[str | Path], poses: str | Path | None = None, deep: bool = False
) -> list[RecordingFiles]:
    """A video and poses of the same name belong together, as do a lone video and lone poses.

    Args:
        poses: Where else to look for the poses of the videos among the inputs.
        deep: Search subfolders too. Their names become part of a recording's.
    """
    given = [pair for place in inputs for pair in _named_files(Path(place), deep)]
    videos = _by_name(pair for pair in given if _is_video(pair[1]))
    beside = _by_name(pair for pair in given if not _is_video(pair[1]))
    apart = {}
    if poses:
        apart = _by_name(p for p in _named_files(Path(poses), deep) if not _is_video(p[1]))
    for candidates, places in ((apart, [poses] if poses else []), (beside, inputs)):
        if len(videos) == len(candidates) == 1 and all(_is_recording(Path(p)) for p in places):
            ((name, video),) = videos.items()
            return [RecordingFiles(name, video, *candidates.values())]
    names, all_poses = list(videos | beside if inputs else apart), beside | apart
    if poses and names and not all_poses.keys() & set(names):
        raise ManetError(f"{poses} holds no poses named like {first_few(names)}.")
    return [RecordingFiles(name, videos.get(name), all_poses.get(name)) for name in names]


def for_each_recording(
    recordings: Sequence[RecordingFiles], work: Callable[[RecordingFiles], Result]
) -> tuple[dict[str, Result], dict[str, str]]:
    """Results, and the causes of failures, by name. One broken file stops none of the others."""
    results, failures = {}, {}
    for files in recordings:
        try:
            results[files.name] = work(files)
        except ManetError as error:
            if len(recordings) == 1:
                raise
            failures[files.name] = str(error)
            print(f"FAILED {files.name}: {error}", file=sys.stderr)
    return results, failures


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def _is_recording(path: Path) -> bool:
    return path.is_file() or is_openpose_folder(path)


def _named_files(place: Path, deep: bool) -> list[tuple[str, Path]]:
    if not place.exists():
        raise ManetError(f"{place} does not exist.")
    if _is_recording(place):
        return [(recording_name(place.absolute().name), place)]
    found = [(recording_name(str(p.relative_to(place))), p) for p in _search(place, deep)]
    if not found and not deep:
        raise ManetError(f"{place} holds no video and no poses.")
    return found


def _search(folder: Path, deep: bool) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        suffix = path.suffix.lower()
        if path.name.endswith(OUR_FILES):
            continue
        is_tool_output = suffix == ".json" and not path.with_suffix(".npy").exists()
        if _is_video(path) or is_openpose_folder(path) or is_tool_output or suffix == ".npy":
            yield path
        elif deep and path.is_dir():
            yield from _search(path, deep)


def _by_name(files: Iterable[tuple[str, Path]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, path in files:
        if found.setdefault(name, path) != path:
            raise ManetError(f"{found[name]} and {path} would both be called {name}. Rename one.")
    return found
