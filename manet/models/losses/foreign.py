"""Building a head's loss, and masking absent labels for MMAction2's, which know of none."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from manet.errors import ManetError
from manet.models.backbones.mmaction import require_mmaction
from manet.registry import MODELS, build
from manet.tasks import Task

CERTAINLY_NOT = -1e4  # A logit whose loss and gradient against a label of 0 are both 0.


def build_loss(config: Mapping[str, Any], task: Task) -> nn.Module:
    single_label = task.kind == "single_label"
    name = config.get("type", "MaskedCrossEntropyLoss" if single_label else "MaskedBCELoss")
    if not str(name).startswith("mmaction."):
        loss = build(MODELS, {**config, "type": name})
        if task.kind not in getattr(loss, "kinds", (task.kind,)):
            raise ManetError(f"{name} is not for {task.name}, which is a {task.kind} task.")
        return loss
    require_mmaction(name)
    if single_label == (name == "mmaction.BCELossWithLogits"):
        raise ManetError(f"{name} is not for {task.name}, which is a {task.kind} task.")
    return MaskedForeignLoss(build(MODELS, config), single_label)


class MaskedForeignLoss(nn.Module):
    """Gives a loss the labelled samples alone, and weighs it by their share of the batch."""

    def __init__(self, loss: nn.Module, single_label: bool) -> None:
        super().__init__()
        self.loss, self.single_label = loss, single_label

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        rows = labels.isfinite().any(dim=1)
        if not rows.any():
            return 0 * logits.sum()
        logits, labels = logits[rows], labels[rows]
        if self.single_label and (labels.amax(dim=1) == 1).all():
            labels = labels.argmax(dim=1)  # Most of them take classes by number only.
        else:
            logits = torch.where(labels.isfinite(), logits, CERTAINLY_NOT)
            labels = labels.nan_to_num()
        return self.loss(logits, labels) * rows.float().mean()
