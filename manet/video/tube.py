"""Person tubes: a box of one size that follows a person, cut out and resized to a square."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from manet.errors import ManetError
from manet.video.codec import Numbered, decode

SMALLEST_BOX = 16  # Pixels. A lone visible joint has a box of no size.
RED, GREY = (255, 0, 0), (124, 116, 104)


@dataclass(frozen=True)
class TubeSettings:
    size: int = 256  # side of the square, in pixels
    margin: float = 1.35  # the box's size over that of the person's largest
    keep_aspect: bool = False  # widen the box to a square, instead of stretching it to one

    def __post_init__(self) -> None:
        if self.size < 16 or self.size % 2 or self.margin <= 0:
            raise ManetError("dataset.tube needs an even size from 16 up, and a positive margin.")


@dataclass(frozen=True)
class Tube:
    """Where to cut frames `first` to `first + length - 1` of a video."""

    first: int
    length: int
    boxes: np.ndarray | None = None  # (length, 4) left, top, width, height; None for whole frames
    marks: np.ndarray | None = None  # the same in fractions of the cut, for a frame around a person
    hides: bool = False  # whether that frame is filled

    @property
    def frames(self) -> range:
        return range(self.first, self.first + self.length)

    def cut(self, number: int, image: np.ndarray, size: int) -> np.ndarray:
        """(H, W, 3) frame `number` -> (size, size, 3)."""
        if self.boxes is not None:
            image = _crop(image, *self.boxes[number - self.first])
        shrinks = min(image.shape[:2]) > size
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        image = cv2.resize(image, (size, size), interpolation=method)
        if self.marks is not None:
            box = (self.marks[number - self.first] * size).round().astype(int).tolist()
            colour, width = (GREY, cv2.FILLED) if self.hides else (RED, max(size // 100, 1))
            cv2.rectangle(image, box, colour, width)
        return image

    def read(self, video: Path, positions: set[int], size: int) -> Iterator[Numbered]:
        """Cut some of the tube's frames, counted from its start, straight from the video."""
        for number, image in decode(video, {self.first + position for position in positions}):
            yield number - self.first, self.cut(number, image, size)


def follow(
    frames: range,
    seen: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    settings: TubeSettings,
    pixel_aspect: float = 1,
) -> Tube:
    """The tube over `frames` of a person with (F, 2) box corners in the (F,) frames `seen`."""
    size = np.maximum((high - low).max(axis=0) * settings.margin, SMALLEST_BOX).round()
    if settings.keep_aspect:
        size = ((size * (pixel_aspect, 1)).max() / np.array((pixel_aspect, 1))).round()
    centres = np.stack([np.interp(frames, seen, axis) for axis in ((low + high) / 2).T], axis=1)
    boxes = np.hstack([centres - size / 2, np.broadcast_to(size, centres.shape)])
    return Tube(frames.start, len(frames), boxes.round().astype(int))


def _crop(image: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
    """Black outside the frame."""
    inside = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    if inside.shape[:2] == (height, width):
        return inside
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return canvas
