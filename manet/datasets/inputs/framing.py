"""What a tube shows of a sample: the body, the head or the whole scene."""

from dataclasses import dataclass, replace

import numpy as np

from manet.datasets.sample import Sample
from manet.errors import LackingError, ManetError
from manet.pose.normalise import torso_length
from manet.pose.skeleton import NECK, indexes, sides
from manet.pose.track import Track, seen_points
from manet.recordings.recording import Recording
from manet.video.playback import Playback
from manet.video.tube import Tube, TubeSettings, follow

LARGEST_BOX = 8  # Times the frame's longer side. Beyond that, the joints are not this video's.
FACE = indexes(["nose", *sides("eye", "ear")])
PERSON = ("marked", "hidden", "unmarked")


@dataclass(frozen=True)
class BodyFraming(TubeSettings):
    """Follows the box around the person's joints. Without joints, it is the whole frame."""

    def plan(self, sample: Sample, recording: Recording, playback: Playback) -> Tube:
        end = playback.frames - 1 if sample.end is None else sample.end
        if max(sample.start, end) >= playback.frames:
            raise ManetError(
                f"frame {max(sample.start, end)} is past the end of {recording.video}, "
                f"which has frames 0 to {playback.frames - 1}."
            )
        if end < sample.start:
            raise ManetError(f"the range ends at frame {end}, before it starts at {sample.start}.")
        frames = range(sample.start, end + 1)
        if recording.joints is None:
            return self.without_joints(frames)
        track = recording.track(sample.person, sample.start, end)
        low, high = track.bounds()
        assert playback.size
        side = max(playback.size)
        if (high - low).max() > LARGEST_BOX * side or (low > side).any(axis=1).all():
            width, height = playback.size
            raise ManetError(
                f"the joints in {recording.joints} lie far outside the {width}×{height} frame."
            )
        return self.around(track, frames, playback)

    def without_joints(self, frames: range) -> Tube:
        return Tube(frames.start, len(frames))

    def around(self, track: Track, frames: range, playback: Playback) -> Tube:
        return follow(frames, track.frames, *track.bounds(), self, playback.pixel_aspect)


@dataclass(frozen=True)
class HeadFraming(BodyFraming):
    """Follows the nose, eyes and ears with a square that holds the head."""

    keep_aspect: bool = True

    def without_joints(self, frames: range) -> Tube:
        raise LackingError("there are no joints to find the head by.")

    def around(self, track: Track, frames: range, playback: Playback) -> Tube:
        shown = (track.joints[:, FACE, 2] > 0).any(axis=1)
        if not shown.any():
            raise LackingError("no joint of the head is seen.")
        square = np.array((playback.pixel_aspect, 1))
        joints = track.joints[shown] * (*square, 1)
        points = seen_points(joints)
        low, high = np.nanmin(points[:, FACE], axis=1), np.nanmax(points[:, FACE], axis=1)
        centres = (low + high) / 2
        # A profile narrows the face and a bow shortens the neck, so the largest estimate counts.
        estimates = [
            1.4 * np.median((high - low).max(axis=1)),
            1.1 * np.median(np.nan_to_num(np.linalg.norm(centres - points[:, NECK], axis=1))),
            0.45 * torso_length(joints) if joints[:, NECK, 2].any() else 0,
        ]
        low, high = ((centres + sign * max(estimates) / 2) / square for sign in (-1, 1))
        return follow(frames, track.frames[shown], low, high, self, playback.pixel_aspect)


@dataclass(frozen=True)
class SceneFraming(BodyFraming):
    """The whole frame. The `person` is 'marked' in red, 'hidden' under grey, or 'unmarked'."""

    person: str = "marked"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.person not in PERSON:
            raise ManetError(f"A scene's tube.person is {', '.join(PERSON)}; not {self.person!r}.")

    def without_joints(self, frames: range) -> Tube:
        if self.person == "hidden":
            raise LackingError("there are no joints to hide the person by.")
        return super().without_joints(frames)

    def around(self, track: Track, frames: range, playback: Playback) -> Tube:
        assert playback.size
        frame = np.array(playback.size)
        square = np.array((playback.pixel_aspect, 1))
        cut = ((frame * square).max() / square).round() if self.keep_aspect else frame
        corner = (frame - cut) // 2
        whole = np.tile([*corner, *cut], (len(frames), 1)).astype(int)
        if self.person == "unmarked":
            return Tube(frames.start, len(frames), whole)
        person = follow(frames, track.frames, *track.bounds(), replace(self, keep_aspect=False))
        marks = (person.boxes - np.array([*corner, 0, 0])) / np.tile(cut, 2)
        return Tube(frames.start, len(frames), whole, marks, hides=self.person == "hidden")
