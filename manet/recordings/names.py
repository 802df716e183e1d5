"""A recording's name: its path without the suffix, with as many folders as tell it apart."""

import re
from pathlib import PurePath, PurePosixPath, PureWindowsPath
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
