"""The Bridge loss: predicted movement supervises the emotions it is known to go with."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from manet.errors import ManetError
from manet.registry import MODELS
from manet.tasks import Task, require


def bridge_loss(emotions: Tensor, evidence: Tensor, epsilon: float | None) -> Tensor:
    """(B, K) emotion logits and (B, K) logits of their strongest elements -> a scalar."""
    # Movement teaches emotion, never the other way round.
    targets = evidence.detach().softmax(dim=1)
    if epsilon is not None:
        targets = (targets > epsilon).to(targets.dtype)
    return -(targets * emotions.log_softmax(dim=1)).sum(dim=1).mean()


@MODELS.register_module()
class BridgeLoss(nn.Module):
    """Applies to every sample, labelled or not.

    Args:
        elements: For each emotion of the `target` task, its labels in the `source` task.
        epsilon: Only predictions surer than this supervise. None takes all, as soft targets.
    """

    emotions: Tensor
    unrelated: Tensor  # (emotions, elements)

    def __init__(
        self,
        tasks: Mapping[str, Task],
        elements: Mapping[str, Sequence[str]],
        epsilon: float | None = 0.9,
        loss_weight: float = 0.1,
        source: str = "lma",
        target: str = "emotion",
    ) -> None:
        super().__init__()
        if epsilon is not None and not 0 <= epsilon < 1:
            raise ManetError(f"model.bridge_loss.epsilon must be None or in [0, 1), not {epsilon}.")
        movement, emotion = (require(tasks, name, "bridge_loss") for name in (source, target))
        # Indexing by a list would copy it to a GPU at each step, and wait for that.
        emotions = torch.tensor([emotion.index(label) for label in elements])
        unrelated = torch.ones(len(elements), len(movement.labels), dtype=torch.bool)
        for row, group in zip(unrelated, elements.values(), strict=True):
            row[[movement.index(label) for label in group]] = False
        self.register_buffer("emotions", emotions, persistent=False)
        self.register_buffer("unrelated", unrelated, persistent=False)
        self.source, self.target = source, target
        self.epsilon, self.loss_weight = epsilon, loss_weight

    def forward(self, logits: Mapping[str, Tensor]) -> Tensor:
        evidence = logits[self.source][:, None].masked_fill(self.unrelated, -torch.inf).amax(2)
        emotions = logits[self.target].index_select(1, self.emotions)
        return self.loss_weight * bridge_loss(emotions, evidence, self.epsilon)
