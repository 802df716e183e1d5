"""Losses that fade for easy labels, weights, and MMAction2's losses on absent labels."""

import math

import pytest
import torch
import torch.nn.functional as F
from torchvision.ops import sigmoid_focal_loss

from manet import ManetError
from manet.models.losses.foreign import build_loss
from manet.tasks import Task

MULTI, SINGLE = (Task("t", kind, ["a", "b", "c"]) for kind in ("multi_label", "single_label"))
NAN = math.nan
LABELS = torch.tensor([[1, 0, NAN], [NAN, NAN, NAN], [0, 1, 1]])
KNOWN = LABELS.isfinite()


def test_the_focal_loss_is_torchvisions_on_the_known_labels():
    logits = torch.randn(3, 3) * 3
    expected = sigmoid_focal_loss(logits[KNOWN], LABELS[KNOWN], 0.25, 2).sum() / 9
    loss = build_loss(dict(type="MaskedFocalLoss", alpha=0.25), MULTI)
    torch.testing.assert_close(loss(logits, LABELS), expected)


def test_the_asymmetric_loss_is_its_formula_and_stays_finite():
    loss = build_loss(dict(type="MaskedAsymmetricLoss", gamma_positive=0.5), MULTI)
    logits = torch.tensor([[0.8, 0.3, 0.04]]).logit()
    expected = (-(0.2**0.5) * math.log(0.8) - 0.25**4 * math.log(0.75)) / 3
    assert loss(logits, torch.tensor([[1.0, 0, 0]])).item() == pytest.approx(expected, rel=1e-5)
    extreme = torch.tensor([[200.0, -200, 200]] * 3, requires_grad=True)
    assert torch.autograd.grad(loss(extreme, LABELS), extreme)[0].isfinite().all()


def test_weights_scale_each_label():
    logits, weights = torch.randn(3, 3), torch.rand(3, 3)
    expected = F.binary_cross_entropy_with_logits(
        logits[KNOWN], LABELS[KNOWN], weights[KNOWN], reduction="sum"
    )
    torch.testing.assert_close(build_loss({}, MULTI)(logits, LABELS, weights), expected / 9)


@pytest.mark.parametrize(
    ("name", "task", "labels"),
    [
        ("BCELossWithLogits", MULTI, LABELS),
        ("BCELossWithLogits", MULTI, LABELS * NAN),
        ("CrossEntropyLoss", SINGLE, torch.tensor([[0, 1, 0], [NAN] * 3, [1, 0, 0]])),
        ("CrossEntropyLoss", SINGLE, torch.tensor([[0.3, 0.7, 0], [NAN] * 3, [1, 0, 0]])),
    ],
)
def test_mmaction2s_losses_equal_ours_where_labels_are_absent(name, task, labels):
    pytest.importorskip("mmaction")
    logits = torch.randn(3, 3, requires_grad=True)
    losses = [build_loss(c, task)(logits, labels) for c in (dict(type=f"mmaction.{name}"), {})]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in losses))


def test_a_softmax_loss_is_refused_for_several_labels():
    pytest.importorskip("mmaction")
    with pytest.raises(ManetError, match="multi_label"):
        build_loss(dict(type="mmaction.CrossEntropyLoss"), MULTI)
