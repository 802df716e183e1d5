"""From the paths that a user gives to the recordings among them. Each file is used or named."""

import glob
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from manet.errors import ManetError, first_few
from manet.parallel import in_order
from manet.pose.array_output import ultralytics_video
from manet.pose.detections import POSE_SUFFIXES, is_pose_output
from manet.recordings.names import (
    differ_in_number,
    ends_with,
    is_video_name,
    recording_name,
    without_roles,
    without_tool_words,
)
from manet.recordings.stored_poses import DETAILS, NAMES, PICTURES, TIDY

OUR_FILES = (DETAILS, NAMES, PICTURES, TIDY, ".overlay.mp4")
OUR_FOLDERS = (
    "timeline.csv",
    "measures.csv",
    "last.pth",
    "annotations/coding.csv",
)  # hold one of these
Result = TypeVar("Result")


class RecordingFiles(NamedTuple):
    name: str
    video: Path | None
    poses: Path | None  # an (N, 56) table, or another tool's output


class _File(NamedTuple):
    name: str  # from the folder that was given
    full_name: str  # from the root of the disk
    path: Path
    is_video: bool

    @property
    def is_stored(self) -> bool:
        return self.path.suffix == ".npy" and self.path.with_suffix(DETAILS).exists()


def find_recordings(
    inputs: Sequence[str | Path],
    poses: str | Path | None = None,
    out: Path | None = None,
    quiet: bool = False,
) -> list[RecordingFiles]:
    """A video and poses of the same name belong together, as do a lone video and lone poses.

    Subfolders are searched, and become part of a recording's name.

    Args:
        poses: Where else to look for the poses of the videos among the inputs.
        out: The command's own folder, which is not searched.
        quiet: Do not name the files that are passed over.
    """
    unused: list[Path] = []
    places = [place for pattern in inputs for place in _expand(pattern)]
    given = [file for place in places for file in _files_in(place, out, unused)]
    apart = [f for f in _files_in(Path(poses), None, []) if not f.is_video] if poses else []
    stems = {file.name.rpartition("/")[2] for file in given if file.is_video}
    given = _told_apart([_named_as_its_video(file, stems) for file in given])
    apart = [_named_as_its_video(file, stems) for file in apart]
    videos = [file for file in given if file.is_video]
    beside = [file for file in given if not file.is_video]
    for candidates, where in ((apart, [Path(poses)] if poses else []), (beside, places)):
        if len(videos) == len(candidates) == 1 and _go_together(videos[0], candidates[0], where):
            return [RecordingFiles(videos[0].name, videos[0].path, candidates[0].path)]
    found = _paired(videos, beside if inputs else apart, unused)
    if poses and inputs:
        found = _with_poses_from(found, {file.name: file.full_name for file in given}, apart, poses)
    for video in (files.video for files in found if files.video in places and not files.poses):
        unused += [video.with_suffix(s) for s in POSE_SUFFIXES if video.with_suffix(s).is_file()]
    if not found and not quiet:
        listed = f" It has {first_few(unused)}." if unused else ""
        raise ManetError(f"{first_few(inputs) or 'That'} holds no video and no poses.{listed}")
    if unused and not quiet:
        print(f"Not used as video or poses: {first_few(unused, 20)}.", file=sys.stderr)
    return found


def for_each_recording(
    recordings: Sequence[RecordingFiles],
    work: Callable[[RecordingFiles], Result],
    workers: str | None = None,
) -> tuple[dict[str, Result], dict[str, str]]:
    """Results, and the causes of failures, by name. One broken file stops none of the others.

    With `workers`, 'threads' or 'processes', several recordings share the cores.
    """
    results, failures = {}, {}
    outcomes = in_order(partial(_attempt, work), recordings, workers)
    for files, outcome in zip(recordings, outcomes, strict=True):
        if not isinstance(outcome, ManetError):
            results[files.name] = outcome
        elif len(recordings) == 1:
            raise outcome
        else:
            failures[files.name] = str(outcome)
            print(f"FAILED {files.name}: {outcome}", file=sys.stderr)
    return results, failures


def _attempt(
    work: Callable[[RecordingFiles], Result], files: RecordingFiles
) -> Result | ManetError:
    try:
        return work(files)
    except ManetError as error:
        return error


def is_our_folder(folder: Path) -> bool:
    """Whether a subfolder holds results, a run or cut clips."""
    return any((folder / name).exists() for name in OUR_FOLDERS)


def _expand(pattern: str | Path) -> list[Path]:
    """Windows' shells leave patterns to the program."""
    matches = [] if Path(pattern).exists() else sorted(glob.glob(str(pattern)))  # noqa: PTH207
    return [Path(m) for m in matches if not m.endswith(OUR_FILES)] or [Path(pattern)]


def _is_one_recording(place: Path) -> bool:
    return place.is_file() or is_pose_output(place)


def _go_together(video: _File, poses: _File, places: Sequence[Path]) -> bool:
    """Whether the only video and the only poses do: if both were named, or nothing numbers them
    differently.
    """
    if all(map(_is_one_recording, places)):
        return True
    if (
        video.name == poses.name
        or "/" in video.name + poses.name
        or differ_in_number(video.name, poses.name)
    ):
        return False
    print(f"{poses.path} is taken for the poses of {video.path}.", file=sys.stderr)
    return True


def _files_in(place: Path, out: Path | None, unused: list[Path]) -> list[_File]:
    if not place.exists():
        raise ManetError(f"{place} does not exist.")
    if _is_one_recording(place):
        is_video = place.is_file() and place.suffix.lower() not in POSE_SUFFIXES
        return [] if place.name.endswith(OUR_FILES[:-1]) else [_file(place, place.parent, is_video)]
    paths = _search(place, out.resolve() if out else None, unused, {place.resolve()})
    return [_file(path, place, is_video_name(path) and path.is_file()) for path in paths]


def _file(path: Path, folder: Path, is_video: bool) -> _File:
    stem = (ultralytics_video(path) or path.absolute().name) if path.is_dir() else path.stem
    name, full_name = (
        without_roles(recording_name(f"{parent / stem}.npy"))
        for parent in (path.parent.relative_to(folder), path.absolute().parent)
    )
    return _File(name, full_name, path, is_video)


def _named_as_its_video(file: _File, video_stems: set[str]) -> _File:
    """Poses lose the words that a tool added to their name, if that leaves a video's."""
    name, full_name = without_tool_words(file.name), without_tool_words(file.full_name)
    own, bare = (each.rpartition("/")[2] for each in (file.name, name))
    is_renamed = not file.is_video and own not in video_stems and bare in video_stems
    return file._replace(name=name, full_name=full_name) if is_renamed else file


def _search(folder: Path, out: Path | None, unused: list[Path], seen: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if path.name.endswith(OUR_FILES) or path.name.startswith("~$"):  # Office's lock files
            continue
        if (is_video_name(path) and path.is_file()) or is_pose_output(path):
            yield path
        elif not path.is_dir():
            unused.append(path)
        elif path.resolve() not in {out, *seen} and not is_our_folder(path):
            yield from _search(path, out, unused, seen | {path.resolve()})


def _told_apart(files: list[_File]) -> list[_File]:
    """Videos, or poses, of one name in different folders get as many of those as it takes."""
    files = list({file.path.absolute(): file for file in files}.values())
    while True:
        places = {(file.name, file.is_video, file.full_name) for file in files}
        clashes = {name for (name, _), n in Counter(p[:2] for p in places).items() if n > 1}
        longer = [
            file._replace(name="/".join(file.full_name.split("/")[-file.name.count("/") - 2 :]))
            if file.name in clashes
            else file
            for file in files
        ]
        if longer == files:
            return files
        files = longer


def _paired(videos: list[_File], poses: list[_File], unused: list[Path]) -> list[RecordingFiles]:
    found: dict[str, RecordingFiles] = {}
    for name, _, path, _ in videos:
        if name in found:
            raise ManetError(f"{found[name].video} and {path} would both be {name}. Rename one.")
        found[name] = RecordingFiles(name, path, None)
    # Poses that manet has stored come last, and take the place of what they were made from.
    for file in sorted(
        poses, key=lambda file: (file.is_stored, file.path.suffix.lower() == ".npy")
    ):
        name = file.name
        if file.is_stored:
            parts = name.split("/")
            name = next(
                filter(found.__contains__, ("/".join(parts[i:]) for i in range(len(parts)))), name
            )
        _, video, earlier = found.get(name, (name, None, None))
        if earlier and not file.is_stored and file.path.suffix.lower() != ".npy":
            if earlier.suffix.lower() == file.path.suffix.lower():
                raise ManetError(f"{earlier} and {file.path} would both be {name}. Name one.")
            # DeepLabCut writes its .h5 beside the .csv that is read.
            unused.append(file.path)
            continue
        if earlier and not file.is_stored:
            unused.append(earlier)
        found[name] = RecordingFiles(name, video, file.path)
    return list(found.values())


def _with_poses_from(
    found: list[RecordingFiles], full_names: dict[str, str], apart: list[_File], place: str | Path
) -> list[RecordingFiles]:
    """Give each recording the poses whose name ends most like its own."""
    by_stem: dict[str, list[RecordingFiles]] = {}
    for poses in _paired([], apart, []):
        by_stem.setdefault(poses.name.rpartition("/")[2], []).append(poses)
    taken: dict[Path | None, str] = {}
    for i, files in enumerate(found):
        candidates = by_stem.get(files.name.rpartition("/")[2], [])
        fitting = [c for c in candidates if ends_with(full_names[files.name], c.name)]
        fitting = sorted(fitting, key=lambda c: -len(c.name))[:1]
        # Stored poses know their video, so they may come from folders of other names.
        stored = [c for c in candidates if c.poses and c.poses.with_suffix(DETAILS).exists()]
        fitting = fitting or [c for c in stored if ends_with(c.name, files.name)]
        if len(fitting) > 1:
            listed = first_few([c.poses for c in fitting])
            raise ManetError(f"The poses of {files.name} may be {listed}. Name their own folder.")
        for poses in fitting:
            if taken.setdefault(poses.poses, files.name) != files.name:
                raise ManetError(
                    f"{poses.poses} may be of {taken[poses.poses]} or of {files.name}. Keep the "
                    "poses in subfolders like the videos'."
                )
            found[i] = RecordingFiles(
                max(files.name, poses.name, key=len), files.video, poses.poses
            )
    if found and not any(files.poses for files in found):
        raise ManetError(f"{place} holds no poses named like {first_few([f.name for f in found])}.")
    return found
