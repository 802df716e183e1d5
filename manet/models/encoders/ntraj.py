"""NTraj and NTraj+ (Jhuang et al., 2013): short trajectories, counted in bags of features."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from manet.errors import ManetError
from manet.models.encoders.joints import JointEncoder, pair_offsets
from manet.registry import MODELS

TRAJECTORIES_PER_WORD = 100  # k-means sees a random sample of so many.


def normalised(trajectories: Tensor) -> Tensor:
    """(..., length) over the sum of their magnitudes."""
    return trajectories / trajectories.abs().sum(dim=-1, keepdim=True).clamp(min=1e-6)


def inner_angles(points: Tensor) -> Tensor:
    """(..., J, 2) -> (..., 3 × triples): every triangle's angle at each of its corners."""
    count = points.shape[-2]
    rays = points[..., None, :, :] - points[..., :, None, :]
    headings = torch.atan2(rays[..., 1], rays[..., 0]).flatten(-2)
    a, b, c = torch.combinations(torch.arange(count, device=points.device), 3).T
    corner, first, second = torch.cat([a, b, c]), torch.cat([b, c, a]), torch.cat([c, a, b])
    turn = (headings[..., corner * count + first] - headings[..., corner * count + second]).abs()
    return torch.minimum(turn, 2 * torch.pi - turn)


@MODELS.register_module()
class NTraj(JointEncoder):
    """A histogram of `words` for each joint's x, y, and dx, dy and direction at each gap.

    With `plus`, also for each pair's orientation and each inner angle. Each of those seven types
    has one codebook, which `fit` finds.
    """

    codebooks: Tensor

    def __init__(
        self,
        plus: bool = True,
        words: int = 20,
        gaps: Sequence[int] = (1, 2, 3),
        length: int = 5,
        restarts: int = 10,
        **part: Any,
    ) -> None:
        super().__init__(**part)
        if not 2 <= words <= 500:
            raise ManetError("model.backbone.words must be from 2 to 500.")
        self.plus, self.words, self.restarts = plus, words, restarts
        self.gaps, self.length = tuple(gaps), length
        # An orientation's trajectory holds cosines and sines, and is twice as long as the others.
        self.register_buffer("codebooks", torch.zeros(7 if plus else 5, words, 2 * length))
        count = len(self.names)
        relations = count * (count - 1) // 2 * (count - 1) if plus else 0
        self.out_channels = words * (count * (2 + 3 * len(gaps)) + relations)

    def trajectories(self, points: Tensor) -> Iterator[Tensor]:
        """For each type, (B, descriptors, starts, length or twice that)."""
        frames = points.shape[1] - max(self.gaps)
        if frames < self.length:
            raise ManetError(f"NTraj needs a dataset.length of {self.length + max(self.gaps)}.")

        def cut(values: Tensor) -> Tensor:
            return values.transpose(1, 2).unfold(2, self.length, 1)

        moves = torch.cat([points[:, s : s + frames] - points[:, :frames] for s in self.gaps], 2)
        dx, dy = moves.unbind(-1)
        for values in (*points.unbind(-1), dx, dy, torch.atan2(dy, dx)):
            yield normalised(cut(values))
        if self.plus:
            # Normalised in that way, a held angle would keep nothing but its sign.
            x, y = pair_offsets(points)
            distance = torch.hypot(x, y).clamp(min=1e-6)
            yield torch.cat([cut(x / distance), cut(y / distance)], dim=-1)
            yield cut(inner_angles(points))

    def fit(self, joints: Tensor) -> None:
        from sklearn.cluster import KMeans

        some = self.points(joints[torch.randperm(len(joints))[:200]])
        for codebook, found in zip(self.codebooks, self.trajectories(some), strict=True):
            picks = [
                torch.randint(n, (self.words * TRAJECTORIES_PER_WORD,)) for n in found.shape[:3]
            ]
            means = KMeans(self.words, n_init=self.restarts, random_state=0)
            centres = means.fit(found[tuple(picks)].cpu().numpy()).cluster_centers_
            codebook[:, : centres.shape[1]] = torch.from_numpy(centres)

    def encode(self, points: Tensor) -> Tensor:
        # A few clips at a time, so that their distances to every word stay in the CPU's cache.
        size = max(2**21 // (self.out_channels * points.shape[1]), 1) if points.is_cpu else 64
        return torch.cat([self._histograms(chunk) for chunk in points.split(size)])

    def _histograms(self, points: Tensor) -> Tensor:
        histograms = []
        for codebook, found in zip(self.codebooks, self.trajectories(points), strict=True):
            centres = codebook[:, : found.shape[-1]]
            closeness = torch.addmm(-centres.square().sum(1) / 2, found.flatten(0, 2), centres.T)
            words = closeness.argmax(dim=1).view(found.shape[:3])
            counts = points.new_zeros(*words.shape[:2], self.words)
            counts.scatter_add_(2, words, points.new_ones(words.shape))
            # Under the root, distances are Hellinger's; and each type weighs the same.
            histograms.append((counts / words[0].numel()).sqrt().flatten(1))
        return torch.cat(histograms, dim=1)
