"""From joints to a few numbers for each step, and from those to windows around a step."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn

from manet.models.encoders.joints import pair_offsets
from manet.pose.normalise import TORSO
from manet.pose.skeleton import NECK, PARTS, indexes
from manet.spotting.movement import RATE

COMPONENTS, WHITENING = 80, 0.2
BINS = 3  # on either side of a window's own step, and wider the further out they lie
SLOWEST = 1.8  # the most that a window is stretched in training


def geometry(joints: np.ndarray, part: str) -> Tensor:
    """(steps, frames, 18, 3) -> (steps, C) distances, slopes, speeds and places of a part."""
    names = PARTS[part]
    places = torch.tensor(joints[..., :2], dtype=torch.float32).flatten(0, 1) / TORSO
    points = (places - places[:, NECK, None])[:, indexes(names)]
    moving = points.clone()
    moving[:, names.index("neck")] = places[:, NECK]  # The neck carries the body's own movement.
    velocity = 0.3 * RATE * torch.gradient(moving, dim=0)[0] if len(moving) > 1 else 0 * moving
    speed = torch.hypot(*velocity.unbind(-1))
    across, down = pair_offsets(points)
    distance = torch.hypot(across, down)
    # Roots keep fast movements from drowning slow ones.
    columns = (
        distance,
        down / (distance + 0.1),
        2 * (speed + 0.01).sqrt(),
        0.4 * (velocity / (speed[..., None] + 0.05).sqrt()).flatten(1),
        points.flatten(1),
    )
    return torch.cat(columns, dim=1).unflatten(0, joints.shape[:2]).mean(dim=1)


class Embedding(nn.Module):
    """The principal components of a part's geometry at each step, and of its spread around it.

    Args:
        reach: The steps that a window takes in on either side.
    """

    mean: Tensor
    axes: Tensor

    def __init__(self, part: str, reach: float) -> None:
        super().__init__()
        self.part, self.reach = part, reach
        count = len(PARTS[part]) * (len(PARTS[part]) + 4)
        self.width = min(COMPONENTS, count)
        self.register_buffer("mean", torch.zeros(2, 1, count))
        self.register_buffer("axes", torch.zeros(2, count, self.width))

    def fit(self, sides: Sequence[Sequence[np.ndarray]], rng: np.random.Generator) -> None:
        """Each of the `sides`, a list of joints, weighs the same however long it is."""
        pooled = [torch.cat([self._raw(joints) for joints in side], dim=1) for side in sides]
        sample = torch.cat([rows[:, rng.integers(rows.shape[1], size=4000)] for rows in pooled], 1)
        self.mean = sample.mean(dim=1, keepdim=True)
        for i, (rows, size) in enumerate(zip(sample - self.mean, (1, 2), strict=True)):
            scale = (rows.std(dim=0) + 0.02).sqrt()
            variances, axes = torch.linalg.eigh((rows / scale).T.cov().double())
            axes = (axes / variances.clamp(1e-4) ** WHITENING)[:, -self.width :].float()
            axes /= scale[:, None]
            self.axes[i] = size * axes / (rows @ axes).std().clamp(1e-3)

    def forward(self, joints: np.ndarray) -> Tensor:
        """(steps, frames, 18, 3) -> (2, steps, width)."""
        return (self._raw(joints) - self.mean) @ self.axes

    def _raw(self, joints: np.ndarray) -> Tensor:
        values, size = geometry(joints, self.part).numpy(), 2 * max(int(0.6 * self.reach), 1) + 1
        mean, square = (uniform_filter1d(v, size, 0, mode="nearest") for v in (values, values**2))
        spread = np.sqrt(np.sqrt((square - mean**2).clip(0)) + 0.01)
        return torch.from_numpy(np.stack([values, spread]))


def margin_of(reach: float) -> int:
    """The steps beside its own that any window may touch."""
    return int(SLOWEST * reach) + BINS + 2


class Windows:
    """Embedded stretches laid end to end, from which a window around any row is cut at once."""

    def __init__(
        self, embedding: Embedding, joints: Iterable[np.ndarray], steps: Sequence[int]
    ) -> None:
        """Each stretch's number of `steps` comes ahead, so that one is embedded at a time."""
        reach, stretches = embedding.reach, map(embedding, joints)
        margin = margin_of(reach)
        lengths = np.array(steps) + 2 * margin
        self.starts = lengths.cumsum() - lengths + margin  # each stretch's first row
        self.reaches = (torch.arange(1, BINS + 1) / BINS) ** 1.5 * reach
        self.sums, self.spreads = torch.empty(2, int(lengths.sum()), embedding.width)
        for start, length, stretch in zip(self.starts - margin, lengths, stretches, strict=True):
            rows = (torch.arange(length) - margin).clamp(0, stretch.shape[1] - 1)
            values, self.spreads[start : start + length] = stretch[:, rows]
            self.sums[start : start + length] = values.double().cumsum(dim=0) - values

    def __len__(self) -> int:
        return len(self.sums)

    def at(self, rows: np.ndarray, stretch: Tensor | None = None) -> Tensor:
        """(N,) rows -> (N, bins, width) means of each bin, and last the spread.

        `stretch` is (N, 2) factors for the time before and after each row.
        """
        order, middle = torch.arange(1, BINS + 1), torch.from_numpy(rows)[:, None]
        reaches = self.reaches * (torch.ones(1, 2) if stretch is None else stretch)[..., None]
        # Each bin holds at least one step.
        before, after = ((reaches.round().long() - order).clamp(0).cummax(2)[0] + order).unbind(1)
        edges = torch.cat([middle - before.flip(1), middle, middle + 1, middle + 1 + after], dim=1)
        means = self.sums[edges].diff(dim=1) / edges.diff(dim=1)[..., None]
        return torch.cat([means, self.spreads[middle]], dim=1)
