"""The losses against the paper's formulas, worked by hand, and where their gradients go."""

from math import log, nan

import pytest
import torch
from helpers import NARROW, saved, stirred, swin
from torchvision.models.video import swin3d_b

from manet import ManetError
from manet.engine.config import load_config
from manet.registry import MODELS


def manet_model(**options):
    """The main config's model, narrower."""
    small = {"backbone.arch": {"_delete_": True, **NARROW}, "backbone.pretrained": None}
    options = {**small, "precision": "fp32", **options}
    cfg = load_config("manet_bold_bome", {f"model.{key}": v for key, v in options.items()})
    return MODELS.build(cfg.model)


def with_logits(model, **logits):
    model.features = model.classify = lambda _: logits
    return model


def losses_of(model, emotion, lma, labels):
    losses = with_logits(model, emotion=emotion, lma=lma).loss(torch.zeros(3), labels)
    return {name: value.item() for name, value in losses.items()}


def mixed_batch():
    """Three samples: with both label sets, with emotions only, and with LMA only."""
    emotion, lma = torch.zeros(3, 26), torch.zeros(3, 10)
    emotion[:, 6] = log(3)  # Happiness: sigmoid 3/4, and 3/4 against Sadness at 0.
    lma[0, 5] = log(19)  # Spread: p(happiness) = 0.95.
    lma[1, 3] = log(24)  # Head-drop: p(sadness) = 0.96.
    lma[2, 4] = log(4)  # Rhythmicity: p(happiness) = 0.8.
    labels = {"emotion": torch.zeros(3, 26), "lma": torch.zeros(3, 10)}
    labels["emotion"][0, 6] = labels["lma"][0, 5] = 1
    labels["lma"][1] = labels["emotion"][2] = nan
    return emotion, lma, labels


def test_the_losses_of_a_batch_with_mixed_label_sets():
    emotion = (25 * log(2) - log(3 / 4)) / 26 + (25 * log(2) - log(1 / 4)) / 26 + 0
    lma = (9 * log(2) - log(19 / 20)) / 10 + 0 + (9 * log(2) - log(1 / 5)) / 10
    bridge = -log(3 / 4) - log(1 / 4) + 0  # 0.8 is not above ε.
    assert losses_of(manet_model(), *mixed_batch()) == pytest.approx(
        {"loss_emotion": emotion / 3, "loss_lma": 0.25 * lma / 3, "loss_bridge": 0.1 * bridge / 3}
    )


def test_without_epsilon_the_bridge_loss_is_a_soft_cross_entropy():
    expected = sum(-p * log(3 / 4) - (1 - p) * log(1 / 4) for p in (0.95, 0.04, 0.8))
    losses = losses_of(manet_model(**{"bridge_loss.epsilon": None}), *mixed_batch())
    assert losses["loss_bridge"] == pytest.approx(0.1 * expected / 3)


def test_one_unlabelled_cell_is_masked_alone():
    loss = MODELS.build(dict(type="MaskedBCELoss"))
    value = loss(torch.tensor([[log(3), 50.0]]), torch.tensor([[1.0, nan]]))
    assert value.item() == pytest.approx(-log(3 / 4) / 2)


def test_cross_entropy_divides_by_the_whole_batch():
    loss = MODELS.build(dict(type="MaskedCrossEntropyLoss", label_smoothing=0.2))
    value = loss(torch.tensor([[log(3), 0], [5, 0]]), torch.tensor([[1.0, 0], [nan, nan]]))
    assert value.item() == pytest.approx((-0.9 * log(3 / 4) - 0.1 * log(1 / 4)) / 2)


def reaches(loss, module):
    found = torch.autograd.grad(loss, [*module.parameters()], allow_unused=True, retain_graph=True)
    return any(gradient is not None and gradient.any() for gradient in found)


def losses_on_noise(model, device="cpu"):
    labels = {name: value.to(device) for name, value in mixed_batch()[2].items()}
    clips = torch.randn(3, 3, 2, 32, 32, generator=torch.Generator().manual_seed(0))
    return model.to(device).loss(clips.to(device), labels)


@pytest.mark.parametrize("fusion", [True, False])
def test_the_emotion_loss_reaches_the_lma_branch_only_through_fusion(fusion):
    model = manet_model() if fusion else manet_model(fusion=None)
    losses = losses_on_noise(model)
    assert reaches(losses["loss_emotion"], model.heads["lma"]) == fusion
    assert reaches(losses["loss_emotion"], model.backbone)
    assert not reaches(losses["loss_lma"], model.heads["emotion"])


@pytest.mark.parametrize("fusion", [True, False])
@pytest.mark.parametrize("epsilon", [None, 0.5])
def test_the_bridge_loss_never_reaches_the_lma_branch(fusion, epsilon):
    model = manet_model(**{"bridge_loss.epsilon": epsilon}, **({} if fusion else {"fusion": None}))
    loss = losses_on_noise(model)["loss_bridge"]
    assert reaches(loss, model.heads["emotion"])
    assert not reaches(loss, model.heads["lma"])


def test_the_bridge_loss_leaves_the_other_losses_and_their_dropout_as_they_are():
    losses = []
    for options in ({}, {"bridge_loss": None}):
        torch.manual_seed(0)
        losses.append(losses_on_noise(manet_model(**options))["loss_emotion"])
    assert losses[0] == losses[1]


def test_pretrained_weights_go_to_the_backbone_and_the_emotion_branch(tmp_path):
    whole = stirred(swin())
    model = manet_model(**{"backbone.pretrained": saved(whole.state_dict(), tmp_path)})
    model.init_weights()
    expected = whole.layers[3].state_dict()
    torch.testing.assert_close(model.backbone.layers.state_dict(), whole.layers[:3].state_dict())
    torch.testing.assert_close(model.heads["emotion"].tail.layers["3"].state_dict(), expected)
    key = "blocks.0.attn.qkv.weight"
    assert not model.heads["lma"].tail.layers["3"].state_dict()[key].equal(expected[key])


def test_the_single_branch_baseline_has_the_size_of_video_swin_b():
    off = ("backbone.pretrained", "heads.lma", "fusion", "bridge_loss")
    cfg = load_config("manet_bold_bome", {f"model.{key}": None for key in off})
    ours, theirs = MODELS.build(cfg.model), swin3d_b(num_classes=26)
    assert sum(map(torch.numel, ours.parameters())) == sum(map(torch.numel, theirs.parameters()))


def test_views_are_averaged_as_sigmoid_scores():
    model = with_logits(manet_model(), emotion=torch.tensor([[log(3)], [0.0], [-log(4)]]))
    first, second = model.predict(None, torch.tensor([[0.75, 0.25, 0], [0, 0, 1]]))
    assert first["emotion"].item() == pytest.approx(0.75 * 0.75 + 0.25 * 0.5)
    assert second["emotion"].item() == pytest.approx(0.2)


def test_a_heads_grid_averages_each_cell_apart():
    head = manet_model(
        **{"heads.emotion": dict(type="LinearHead", grid=(2, 1, 1), _delete_=True)}
    ).heads["emotion"]
    feature_map = torch.randn(3, 128, 4, 2, 2)
    halves = [half.mean((2, 3, 4)) for half in feature_map.chunk(2, dim=2)]
    torch.testing.assert_close(head.features(feature_map), torch.stack(halves, dim=2).flatten(1))
    assert head.classify(head.features(feature_map)).shape == (3, 26)


def test_pixels_are_normalised_by_channel():
    pixels = torch.randint(256, (2, 3, 4, 5, 3), dtype=torch.uint8)
    clips = manet_model().data_preprocessor({"inputs": pixels})["inputs"]
    expected = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    torch.testing.assert_close(clips, expected.permute(0, 4, 1, 2, 3))


def test_bf16_runs_inside_the_model_and_agrees_with_fp32(device):
    model, gradients, seen = stirred(manet_model()).eval(), {}, []
    model.backbone.register_forward_hook(lambda module, clips, out: seen.append(out.dtype))
    for model.precision in ("fp32", "bf16"):
        with torch.autocast(device, enabled=False):  # as mmengine's loops do
            loss = sum(losses_on_noise(model, device).values())
        assert loss.dtype == torch.float32
        found = torch.autograd.grad(loss, [*model.parameters()])
        gradients[model.precision] = torch.cat([gradient.flatten() for gradient in found])
    assert seen == [torch.float32, torch.bfloat16]
    assert torch.cosine_similarity(*gradients.values(), dim=0) > 0.999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heads.lma": None}, "fusion needs a head for 'lma'"),
        ({"heads.lmaa": None}, "Did you mean 'lma'"),
        ({"bridge_loss.epsilom": 0.5}, "epsilom"),
        ({"bridge_loss.elements.Sadness": ["sinc"]}, "Did you mean 'sink'"),
        ({"backbone.type": "VideoSwim"}, "Did you mean 'VideoSwin'"),
        ({"backbone.num_stages": 4}, "num_stages=3"),
    ],
)
def test_a_mistake_in_the_model_config_is_named(options, message):
    with pytest.raises(ManetError, match=message):
        manet_model(**options)
