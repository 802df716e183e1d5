"""Classification losses that skip absent labels.

The paper's μ weighs each sample, so all divide by the batch size, not by the labelled samples.
"""

import torch.nn.functional as F
from torch import Tensor, nn

from manet.errors import ManetError
from manet.registry import MODELS


@MODELS.register_module()
class MaskedBCELoss(nn.Module):
    """Binary cross-entropy, averaged over classes.

    It serves a regression too: for targets between 0 and 1 it is lowest at their mean, as the
    squared error is.
    """

    def forward(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
        known = labels.isfinite().to(logits.dtype)
        return self.mean(logits, labels.nan_to_num(), known if weights is None else known * weights)

    def mean(self, logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits, targets, weight=weights)


@MODELS.register_module()
class MaskedAsymmetricLoss(MaskedBCELoss):
    """The asymmetric loss of Ridnik et al. (2021), which fades for easy labels.

    Args:
        gamma_positive, gamma_negative: How fast it fades, for each kind of label.
        margin: A negative's probability is lowered by this, so the easiest cost nothing.
    """

    kinds = ("multi_label", "single_label")
    positive_weight = negative_weight = 1.0

    def __init__(
        self, gamma_positive: float = 0, gamma_negative: float = 4, margin: float = 0.05
    ) -> None:
        super().__init__()
        if min(gamma_positive, gamma_negative) < 0 or not 0 <= margin < 1:
            raise ManetError("A loss's gammas must be 0 or more, and its margin within [0, 1).")
        self.gammas, self.margin = (gamma_positive, gamma_negative), margin

    def mean(self, logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        log_yes, log_no = F.logsigmoid(logits), F.logsigmoid(-logits)
        # A power below 1 has no gradient at 0.
        missed, wrong = (p.clamp(min=1e-12) for p in (log_no.exp(), log_yes.exp() - self.margin))
        if self.margin:
            log_no = (-wrong).log1p()
        positive = self.positive_weight * targets * missed ** self.gammas[0] * log_yes
        negative = self.negative_weight * (1 - targets) * wrong ** self.gammas[1] * log_no
        return -(weights * (positive + negative)).mean()


@MODELS.register_module()
class MaskedFocalLoss(MaskedAsymmetricLoss):
    """The focal loss of Lin et al. (2017). `alpha` is the positives' share of the weight."""

    def __init__(self, gamma: float = 2, alpha: float | None = None) -> None:
        super().__init__(gamma, gamma, margin=0)
        if alpha is not None:
            if not 0 < alpha < 1:
                raise ManetError("MaskedFocalLoss: alpha must be None, or within (0, 1).")
            self.positive_weight, self.negative_weight = alpha, 1 - alpha


@MODELS.register_module()
class MaskedCrossEntropyLoss(nn.Module):
    """Softmax cross-entropy against one-hot labels."""

    def __init__(self, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.label_smoothing = label_smoothing

    def forward(self, logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
        losses = F.cross_entropy(
            logits, labels.nan_to_num(), reduction="none", label_smoothing=self.label_smoothing
        )
        losses = losses * labels[:, 0].isfinite()
        return (losses if weights is None else losses * weights[:, 0]).mean()
