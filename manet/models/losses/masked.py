"""Classification losses that skip absent labels.

The paper's μ weighs each sample, so both divide by the batch size, not by the labelled samples.
"""

import torch.nn.functional as F
from torch import Tensor, nn

from manet.registry import MODELS


@MODELS.register_module()
class MaskedBCELoss(nn.Module):
    """Binary cross-entropy, averaged over classes.

    It serves a regression too: for targets between 0 and 1 it is lowest at their mean, as the
    squared error is.
    """

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        known = labels.isfinite().to(logits.dtype)
        return F.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), weight=known)


@MODELS.register_module()
class MaskedCrossEntropyLoss(nn.Module):
    """Softmax cross-entropy against one-hot labels."""

    def __init__(self, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.label_smoothing = label_smoothing

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        losses = F.cross_entropy(
            logits, labels.nan_to_num(), reduction="none", label_smoothing=self.label_smoothing
        )
        return (losses * labels[:, 0].isfinite()).mean()
