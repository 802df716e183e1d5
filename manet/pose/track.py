"""One person's joints over time, and the (N, 56) joints table they are stored in."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from manet.errors import AbsentError, ManetError
from manet.io.files import atomic
from manet.pose.skeleton import JOINTS

COLUMNS = 2 + 3 * len(JOINTS)
FEWEST_CLASHES = 5  # frames in which one id is in two places, to be more than a stray detection


def seen_points(joints: np.ndarray) -> np.ndarray:
    """(..., 3) -> (..., 2) x and y, NaN for a joint that was not seen."""
    return np.where(joints[..., 2:] > 0, joints[..., :2], np.nan)


@dataclass(frozen=True)
class Track:
    """The frames in which a person was seen."""

    frames: np.ndarray  # (F,) rising frame numbers
    joints: np.ndarray  # (F, 18, 3) x, y in pixels and confidence, 0 for a missing joint

    @classmethod
    def of(cls, joints: np.ndarray) -> "Track":
        """From (F, 18, 3) joints in every frame, seen or not."""
        frames = np.flatnonzero((joints[..., 2] > 0).any(axis=1))
        return cls(frames, joints[frames].astype(np.float32))

    def between(self, first: int, last: int) -> "Track":
        inside = slice(*np.searchsorted(self.frames, (first, last + 1)))
        return Track(self.frames[inside], self.joints[inside].copy())  # A view would keep the rest.

    def nearest(self, frames: np.ndarray) -> np.ndarray:
        """(...) frame numbers -> (..., 18, 3) joints of the closest frames that show the person."""
        return self.joints[np.searchsorted((self.frames[:-1] + self.frames[1:]) / 2, frames)]

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """(F, 2) top left and (F, 2) bottom right corners of the box around the visible joints."""
        points = seen_points(self.joints)
        return np.nanmin(points, axis=1), np.nanmax(points, axis=1)


def read_tracks(path: Path, from_film_start: bool = False) -> dict[int, Track]:
    """Everybody in a joints file, by person id.

    BoLD counts frames `from_film_start`; the file's first frame is then the clip's frame 0.
    """
    frames, people, joints = read_joints(path)
    if are_fractions(joints):
        raise ManetError(
            f"{path} holds fractions of the frame; joints must be in pixels. `manet poses` "
            "converts them."
        )
    if from_film_start and len(frames):
        frames = frames - frames.min()
    seen = (joints[..., 2] > 0).any(axis=1)
    order = np.flatnonzero(seen)[np.argsort(people[seen], kind="stable")]
    ids, starts = np.unique(people[order], return_index=True)
    tracks = {}
    for person, rows in zip(ids, np.split(order, starts[1:]), strict=False):
        distinct, first, repeats = np.unique(frames[rows], return_index=True, return_inverse=True)
        tracks[int(person)] = track = Track(distinct, joints[rows[first]])
        # A repeated frame number is harmless, unless its rows are of different people.
        if not from_film_start and len(distinct) < len(rows):
            clashes = lie_apart(joints[rows], track.joints[repeats])
            if clashes.sum() >= FEWEST_CLASHES:
                raise ManetError(
                    f"{path} has several people under the id {person}, as in frame "
                    f"{frames[rows][clashes][0]}. Give each an id with `manet poses`."
                )
    return tracks


def read_joints(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N,) frames, (N,) person ids and (N, 18, 3) joints, row by row."""
    table = _read_table(path)
    frames, people = table[:, :2].astype(np.int64).T
    joints = table[:, 2:].reshape(-1, len(JOINTS), 3)
    joints = joints.astype(np.result_type(table, np.float32), copy=False)
    joints[~np.isfinite(joints).all(axis=2)] = 0
    return frames, people, joints


def body_sizes(points: np.ndarray) -> np.ndarray:
    """(..., 18, 2) -> the diagonal of each box."""
    extent = np.fmax.reduce(points, axis=-2) - np.fmin.reduce(points, axis=-2)
    return np.linalg.norm(extent, axis=-1).clip(1)


def lie_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two (N, 18, 3) -> (N,): whether no joint is where it could be if both were one person's."""
    first, second = seen_points(first), seen_points(second)
    nearest = np.fmin.reduce(np.linalg.norm(first - second, axis=-1), axis=-1)
    return nearest > 0.15 * np.fmax(body_sizes(first), body_sizes(second))


def are_fractions(joints: np.ndarray) -> bool:
    """Whether (N, J, 3) joints are shares of the frame and not pixels, a stray value or not."""
    sample = joints[:: len(joints) // 2000 + 1]
    places = np.abs(sample[sample[..., 2] > 0][:, :2])
    return bool(len(places)) and np.quantile(places, 0.9) <= 2.5


def write_tracks(path: Path, tracks: Mapping[int, Track]) -> None:
    """Person after person, and in pieces, so that a long recording is not held twice."""
    shape = (sum(len(track.frames) for track in tracks.values()), COLUMNS)
    with atomic(path) as scratch, scratch.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for person, track in tracks.items():
            for first in range(0, len(track.frames), 4096):
                frames, joints = (
                    part[first : first + 4096] for part in (track.frames, track.joints)
                )
                rows = np.column_stack(
                    [frames, 0 * frames + person, joints.reshape(len(frames), -1)]
                )
                file.write(rows.astype("<f4").tobytes())


def _read_table(path: Path) -> np.ndarray:
    if not path.is_file():
        raise AbsentError(f"{path} does not exist.")
    try:
        with path.open("rb") as file:
            table = np.lib.format.read_array(file, allow_pickle=False)
    except (MemoryError, OSError, ValueError) as error:
        raise ManetError(f"{path} is not a readable .npy array: {error}.") from error
    if table.size == 0:
        return np.empty((0, COLUMNS))
    if table.ndim != 2 or table.shape[1] != COLUMNS or table.dtype.kind not in "fiu":
        raise ManetError(
            f"{path} holds {table.dtype} of shape {table.shape}, not numbers of shape "
            f"(N, {COLUMNS}): frame, person, and x, y, confidence for {len(JOINTS)} joints."
        )
    if not np.isfinite(table[:, :2]).all():
        raise ManetError(f"{path} has rows without a frame number or a person id.")
    return table
