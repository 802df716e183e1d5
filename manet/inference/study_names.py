"""Knowing a recording again in a folder of results, though it was moved, renamed or posed anew."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from manet.io.files import fingerprint, relative_place
from manet.recordings.finding import RecordingFiles
from manet.recordings.names import ends_with, recording_name, without_roles
from manet.recordings.stored_poses import read_details


def named_in(
    folder: Path, known: dict[str, Any], recordings: Sequence[RecordingFiles]
) -> Iterator[tuple[RecordingFiles, str | None]]:
    """Each recording under its name in the folder, and the name that it had if it was renamed.

    The `known` recordings of the folder's record are brought up to date.
    """
    marks = [_marks(files, folder) for files in recordings]
    earlier = [_earlier_name(known, f.name, *own) for f, own in zip(recordings, marks, strict=True)]
    # Those that kept their name come first, so that no other takes it.
    kept = {
        i: name
        for i, name in enumerate(earlier)
        if name and (_is_alike(name, recordings[i].name) or marks[i][0] & {*known[name]["places"]})
    }
    moved = {
        i: name
        for i, name in enumerate(earlier)
        if name and i not in kept and name not in kept.values() and _is_gone(folder, known[name])
    }
    taken = set(kept.values())
    for i, (files, (places, contents)) in enumerate(zip(recordings, marks, strict=True)):
        if not (name := kept.pop(i, None)) or name in kept.values():
            others = {n for n, facts in known.items() if not places & {*facts.get("places", ())}}
            name = _new_name(files, (others - {*moved.values()}) | taken)
        taken.add(name)
        facts = known.setdefault(name, {})
        facts["places"] = sorted({*facts.get("places", ()), *places})
        facts["contents"] = sorted(contents)
        yield files._replace(name=name), moved.get(i)


def _marks(files: RecordingFiles, folder: Path) -> tuple[set[str], set[str]]:
    """The places of a recording's files, and the fingerprints of those and of their sources."""
    paths = [path for path in (files.video, files.poses) if path]
    details = read_details(files.poses) if files.poses and files.poses.is_file() else {}
    sources = details.get("video_fingerprint"), details.get("made_by", {}).get("source_fingerprint")
    contents = {*map(fingerprint, paths), *filter(None, sources)}
    return {relative_place(path, folder) for path in paths}, contents


def _earlier_name(
    known: dict[str, Any], name: str, places: set[str], contents: set[str]
) -> str | None:
    """Of the recordings with this content, the one in this place, or else with a name like this."""
    same = [old for old, facts in known.items() if contents & {*facts.get("contents", ())}]
    return min(
        same,
        key=lambda old: (
            not places & {*known[old]["places"]},
            old != name,
            not _is_alike(old, name),
        ),
        default=None,
    )


def _is_alike(first: str, second: str) -> bool:
    return ends_with(first, second) or ends_with(second, first)


def _is_gone(folder: Path, facts: dict[str, Any]) -> bool:
    paths = [folder / place for place in facts["places"]]
    return not any(path.exists() and fingerprint(path) in facts["contents"] for path in paths)


def _new_name(files: RecordingFiles, taken: set[str]) -> str:
    """Its own, with as many of its folders as make it new."""
    path = (files.video or files.poses or Path()).absolute()
    folders = without_roles(recording_name(str(path.with_name("_")))).split("/")[:-1]
    name, folders = files.name, folders[: len(folders) - files.name.count("/")]
    while name in taken:
        name = f"{folders.pop()}/{name}" if folders else f"{name}_"
    if name != files.name:
        print(f"Another recording there is called {files.name}, so this one is {name}.")
    return name
