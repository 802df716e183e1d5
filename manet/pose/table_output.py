"""Poses in a table whose columns name the joints: MediaPipe's, DeepLabCut's, SLEAP's and others."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from manet.errors import ManetError
from manet.io.rows import plain
from manet.io.tables import Line, only_sheet
from manet.pose.layouts import joint_named
from manet.pose.tool_output import ToolOutput

VALUES = {"x": 0, "y": 1} | dict.fromkeys(
    ("visibility", "vis", "v", "likelihood", "score", "confidence", "conf", "c"), 2
)
FRAME = ("frame", "frame_idx", "frame_id", "frame_index", "frame_number", "frame_num", "coords")
TIME = re.compile(r"(time|timestamp|t)(_\(?(s|sec|seconds|ms|msec)\)?)?")
LANDMARK = ("landmark", "landmark_id", "landmark_index", "landmark_name", "joint", "keypoint")
# By person, then joint: the columns of x, y and confidence.
Columns = dict[str, dict[str, dict[int, int]]]


def is_pose_table(path: Path) -> bool:
    try:
        return bool(_find_header(only_sheet(path).lines(most=12)))
    except ManetError:
        return False


def read_pose_table(path: Path) -> ToolOutput:
    lines = only_sheet(path).lines()
    if not (found := _find_header(lines[:12])):
        raise ManetError(
            "it has no columns of joints, such as left_shoulder_x and left_shoulder_y."
        )
    at, people = found
    header, rows = [plain(name) for name in lines[at][1]], lines[at + 1 :]
    frames, fps = _frames(header, rows)
    if not people:
        output = _from_long(header, rows, frames)
    else:
        names = list(dict.fromkeys(name for joints in people.values() for name in joints))
        joints = np.zeros((len(people), len(rows), len(names), 3))
        for person, columns in zip(joints, people.values(), strict=True):
            for name, places in columns.items():
                person[:, names.index(name)] = _joint(rows, places)
        output = _named(np.tile(frames, len(people)), np.concatenate(joints), names)
    # Without a column of frames or times, a row is a frame, so the table is as long as its video.
    is_whole = "coords" in header or not any(n in FRAME or TIME.fullmatch(n) for n in header)
    return output._replace(fps=fps, length=len(rows) if is_whole else None)


def _find_header(lines: Sequence[Line]) -> tuple[int, Columns] | None:
    """The place of the header's last line, and its columns. A table in long form has none."""
    above: dict[str, list[str]] = {}
    for at, (_, cells) in enumerate(lines):
        above[first := plain(cells[0])] = cells
        names = [plain(cell) for cell in cells]
        if first == "coords" and "bodyparts" in above:  # DeepLabCut
            joined = [
                f"{part} {value}" for part, value in zip(above["bodyparts"], cells, strict=False)
            ]
            return at, _columns(joined, above.get("individuals"))
        if {"x", "y"} <= set(names) and set(LANDMARK) & set(names):
            return at, {}
        if len((columns := _columns(cells, None)).get("", ())) >= 4:
            return at, columns
    return None


def _columns(header: Sequence[str], people: Sequence[str] | None) -> Columns:
    """Where a name occurs twice, the first counts: MediaPipe's hands repeat the wrists."""
    found: Columns = {}
    for i, cell in enumerate(header):
        words = re.findall(r"[^\W\d_]+|\d+", cell.casefold())
        for end in (-1, 0) if len(words) > 1 else ():
            if words[end] in VALUES:
                value, joint = VALUES[words.pop(end)], "_".join(words)
                columns = found.setdefault(people[i] if people else "", {}).setdefault(joint, {})
                columns.setdefault(value, i)
                break
    return {
        person: {name: columns for name, columns in joints.items() if {0, 1} <= columns.keys()}
        for person, joints in found.items()
    }


def _from_long(header: list[str], rows: list[Line], frames: np.ndarray) -> ToolOutput:
    """A row for each joint. One that comes again in its frame is the next person's."""
    name_at = next(i for i, name in enumerate(header) if name in LANDMARK)
    places = {VALUES[name]: i for i, name in enumerate(header) if name in VALUES}
    names = list(dict.fromkeys(cells[name_at] for _, cells in rows))
    people: dict[int, list[dict[str, np.ndarray]]] = {}
    for frame, (_, cells), joint in zip(frames, rows, _joint(rows, places), strict=True):
        in_frame = people.setdefault(int(frame), [{}])
        if cells[name_at] in in_frame[-1]:
            in_frame.append({})
        in_frame[-1][cells[name_at]] = joint
    output = ToolOutput.of(
        [
            (n, [p.get(name, np.zeros(3)) for name in names])
            for n, some in people.items()
            for p in some
        ]
    )
    return _named(output.frames, output.joints, names)


def _named(frames: np.ndarray, joints: np.ndarray, names: Sequence[str]) -> ToolOutput:
    """Joints that are only numbered keep their order, and their layout is judged later."""
    ours = [joint_named(name) for name in names]
    if not any(ours):
        stem = names[0].rstrip("0123456789")
        numbered = list(takewhile(lambda name: re.fullmatch(rf"{re.escape(stem)}\d+", name), names))
        if numbered:
            order = np.argsort([int(name.removeprefix(stem)) for name in numbered])
            # MediaPipe Holistic numbers on through the face, after the body's 33.
            return ToolOutput(frames, joints[:, order[:33] if len(order) > 400 else order])
    firsts = tuple(name if name not in ours[:i] else "" for i, name in enumerate(ours))
    return ToolOutput(frames, joints, firsts)


def _frames(header: list[str], rows: list[Line]) -> tuple[np.ndarray, float | None]:
    """Each row's frame, and the rate if there are times."""
    frame_at = next((i for i, name in enumerate(header) if name in FRAME), None)
    time_at = next((i for i, name in enumerate(header) if TIME.fullmatch(name)), None)
    column = time_at if frame_at is None else frame_at
    if column is None:
        return np.arange(len(rows)), None
    if not np.isfinite(values := _numbers(rows, column)).all():
        line = rows[np.isfinite(values).argmin()][0]
        raise ManetError(f"line {line} has no {header[column]}.")
    if frame_at is not None:
        return values.astype(int), None
    if not len(gaps := np.diff(np.unique(values))):
        return np.zeros(len(rows), int), None
    # Whole milliseconds make single gaps uneven, so the usual gap is a mean.
    gap = float(gaps[gaps < 1.5 * np.median(gaps)].mean())
    in_milliseconds = gap >= 2  # Nobody keeps a pose only every other second.
    return (values / gap).round().astype(int), (1000 if in_milliseconds else 1) / gap


def _joint(rows: list[Line], places: dict[int, int]) -> np.ndarray:
    """(rows, 3). A joint at 0, 0 was not found."""
    x, y = (_numbers(rows, places[axis]) for axis in (0, 1))
    seen = np.nan_to_num(_numbers(rows, places[2]), nan=1) if 2 in places else 1
    return np.column_stack([x, y, seen * ((x != 0) | (y != 0))])


def _numbers(rows: list[Line], column: int) -> np.ndarray:
    values = np.full(len(rows), np.nan)
    for i, (number, cells) in enumerate(rows):
        text = cells[column] if column < len(cells) else ""
        try:
            values[i] = float(text.replace(",", "."))
        except ValueError:
            if text.casefold() not in ("", "na", "n/a", "none", "null"):
                raise ManetError(f"line {number} has '{text}' in place of a number.") from None
    return values
