"""A recording's name: its path without the suffix, with as many folders as tell it apart."""

import re
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from unicodedata import normalize

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in """
    264 3g2 3gp asf avi dav divx dv f4v flv h264 h265 hevc insv m2t m2ts m2v m4v mjpeg mjpg mkv mod
    mov mp4 mpe mpeg mpg mts mxf ogv qt rm rmvb tod ts vob webm wmv y4m
    """.split()  # noqa: SIM905
)
# Folders that say what kind of file they hold, and not whose: videos/a.mp4 goes with pose/a_json.
ROLES = ("video", "videos", "joints", "pose", "poses", "keypoints", "labels", "json")
# What tools add to a video's name: DeepLabCut, SLEAP, MMPose, Pose2Sim, and people themselves.
TOOL_WORDS = re.compile(
    r"DLC_?(resnet|mobnet|effnet|hrnet|dlcrnet|rtmpose|[a-z]+\d).*|_superanimal.*|\.analysis$"
    r"|^[^/]*\.\d{3}_(?=.+\.analysis$)|^results_"
    r"|[ _.-](json|keypoints|landmarks|poses?|joints|openpose|alphapose|mmpose|mediapipe|yolo)$",
    re.IGNORECASE,
)


def is_video_name(path: PurePath) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def recording_name(path: str) -> str:
    """A path as any system spells it, with forward slashes and without a recording's suffix."""
    name = PurePosixPath(PureWindowsPath(normalize("NFC", path)).as_posix())
    has_suffix = is_video_name(name) or name.suffix.lower() in (".npy", ".json")
    return str(name.with_suffix("") if has_suffix else name)


def without_roles(name: str) -> str:
    *folders, stem = name.split("/")
    kept = [
        f for f in folders if f not in ("", ".", "..") and f[-1] != ":" and f.lower() not in ROLES
    ]
    return "/".join([*kept, stem])


def without_tool_words(name: str) -> str:
    """The name of the video that poses of this name would be of."""
    folders, slash, stem = name.rpartition("/")
    return folders + slash + (TOOL_WORDS.sub("", stem) or stem)


def ends_with(name: str, shorter: str) -> bool:
    """Whether a name is another, or that with more of its folders."""
    return f"/{name}".endswith(f"/{shorter}")


def differ_in_number(first: str, second: str) -> bool:
    """Like p01 and p02."""
    ours, theirs = ([*map(int, re.findall(r"\d+", name))] for name in (first, second))
    return bool(ours and theirs) and ours != theirs


def is_of_another_folder(coded: str, path: Path) -> bool:
    """Whether a coding's name for a recording is that of a neighbour of the one at `path`.

    Folders that merely differ prove nothing, since the coder may have kept the videos elsewhere.
    """
    folders = [folder for folder in path.resolve().parents if folder.name.lower() not in ROLES]
    for name, folder in zip(without_roles(coded).split("/")[-2::-1], folders, strict=False):
        ours, theirs = (normalize("NFC", each).casefold() for each in (folder.name, name))
        if ours != theirs:
            is_numbered_alike = re.sub(r"\d+", "", ours) == re.sub(r"\d+", "", theirs)
            neighbour = folder.parent / name / path.resolve().relative_to(folder)
            return neighbour.exists() or (is_numbered_alike and differ_in_number(ours, theirs))
    return False
