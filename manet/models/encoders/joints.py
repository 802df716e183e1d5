"""What all encoders of joints share, and the plainest one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from manet.errors import ManetError
from manet.pose.normalise import TORSO
from manet.pose.skeleton import JOINTS, PARTS, indexes
from manet.registry import MODELS


@MODELS.register_module()
class JointEncoder(nn.Module):
    """The coordinates themselves. Subclasses replace `encode`, which never sees a confidence.

    Args:
        joints: 'body', 'upper', 'lower', or a list of joints' names.
    """

    preprocessor = {"type": "PlainPreprocessor"}  # noqa: RUF012
    needs_fp32 = True

    def __init__(self, joints: str | Sequence[str] = "body") -> None:
        super().__init__()
        self.names = tuple(PARTS.get(joints, ()) if isinstance(joints, str) else joints)
        if len(set(self.names)) < 3 or not set(self.names) <= set(JOINTS):
            raise ManetError(
                f"A body part is {', '.join(PARTS)}, or at least three of {', '.join(JOINTS)}; "
                f"not {joints!r}."
            )

    def forward(self, joints: Tensor) -> Tensor:
        return self.encode(self.points(joints))[..., None, None, None]

    def points(self, joints: Tensor) -> Tensor:
        """(B, T, 18, 3) -> (B, T, J, 2) of this part, in torsos."""
        # Indexing by a list would copy it to a GPU, and wait for that.
        return torch.stack([joints[:, :, i, :2] for i in indexes(self.names)], dim=2) / TORSO

    def encode(self, points: Tensor) -> Tensor:
        """(B, T, J, 2) -> (B, C)."""
        return points.flatten(1)


def pair_offsets(points: Tensor) -> tuple[Tensor, Tensor]:
    """(..., J, 2) -> (..., pairs) x and y from each joint to each later one."""
    count = points.shape[-2]
    first, second = torch.triu_indices(count, count, offset=1, device=points.device)
    # One small product is much quicker than gathering along an inner axis.
    eye = torch.eye(count, device=points.device)
    x, y = (axis @ (eye[second] - eye[first]).T for axis in points.unbind(-1))
    return x, y


def velocities(points: Tensor) -> Tensor:
    """(B, T, ...) -> the same. It is torch.gradient along time, which would fix an export's B."""
    central = (points[:, 2:] - points[:, :-2]) / 2
    first, last = points[:, 1:2] - points[:, :1], points[:, -1:] - points[:, -2:-1]
    return torch.cat([first, central, last], dim=1)
