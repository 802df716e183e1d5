"""Table 2's networks, weights and heatmaps, against MMAction2's own."""

from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from helpers import error, saved
from mmengine.config import Config
from mmengine.logging import HistoryBuffer

from manet import ManetError
from manet.engine.config import load_config
from manet.registry import MODELS, build

mmaction = pytest.importorskip("mmaction")
THEIRS = {
    "tsn": "recognition/tsn/tsn_imagenet-pretrained-r50_8xb32-1x1x8-100e_kinetics400-rgb.py",
    "slowfast": "recognition/slowfast/slowfast_r101_8xb8-8x8x1-256e_kinetics400-rgb.py",
    "posec3d": "skeleton/posec3d/"
    "slowonly_kinetics400-pretrained-r50_8xb16-u48-120e_hmdb51-split1-keypoint.py",
}
COCO_FROM_OPENPOSE = [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]


def their_config(name):
    return Path(mmaction.__file__).parent / ".mim/configs" / THEIRS[name]


@pytest.mark.parametrize("name", THEIRS)
def test_a_checkpoint_of_their_recognizer_gives_their_features(name, tmp_path, device):
    from mmaction.registry import MODELS as THEIR_MODELS

    theirs = THEIR_MODELS.build(
        {"_scope_": "mmaction", **Config.fromfile(their_config(name)).model}
    )
    for module in theirs.modules():
        if hasattr(module, "running_mean"):
            module.running_mean.normal_(0, 0.1)
            module.weight.data.uniform_(0.3, 0.6)
    content = {"state_dict": theirs.state_dict(), "message_hub": {"loss": HistoryBuffer([1], [1])}}
    options = {"model.backbone.pretrained": saved(content, tmp_path), "model.precision": "fp32"}
    ours = build(MODELS, load_config(f"bome/{name}", options).model)
    ours.init_weights()  # As the runner does.

    clips = torch.randn(2, 17 if name == "posec3d" else 3, 8, 32, 32, device=device)
    backbone = theirs.eval().to(device).backbone
    with torch.no_grad():
        if name == "tsn":
            expected = torch.stack([backbone(f).mean((2, 3)) for f in clips.unbind(2)]).mean(0)
        else:
            paths = backbone(clips) if name == "slowfast" else [backbone(clips)]
            expected = torch.cat([path.mean((2, 3, 4)) for path in paths], dim=1)
        assert error(ours.eval().to(device).features(clips)["lma"], expected) < 1e-4


@pytest.mark.parametrize("name", THEIRS)
def test_the_weights_are_those_that_mmaction2_publishes(name):
    published = their_config(name).with_name("metafile.yml").read_text()
    published += their_config(name).read_text()
    assert load_config(f"bome/{name}").model.backbone.pretrained in published


def test_imagenet_resnets_load_whole_or_not_at_all(tmp_path):
    image_model = timm.create_model("resnet18", zero_init_last=False).eval()
    net = dict(type="mmaction.ResNet", depth=18)
    config = dict(type="FrameBackbone", net=net, out_channels=512)
    weights, image = image_model.state_dict(), torch.randn(1, 3, 64, 64)
    ours = build(MODELS, config, pretrained=saved(weights, tmp_path)).eval()
    assert error(ours(image[:, :, None])[:, :, 0], image_model.forward_features(image)) < 1e-5
    del weights["layer3.0.downsample.1.bias"]
    with pytest.raises(ManetError, match=r"1 missing: layer3\.0\.downsample\.bn\.bias"):
        build(MODELS, config, pretrained=saved(weights, tmp_path))
    with pytest.raises(ManetError, match="Move `pretrained`"):
        build(MODELS, {**config, "net": {**net, "pretrained": "weights.pth"}})
    with pytest.raises(ManetError, match="Set its out_channels"):
        build(MODELS, {**config, "out_channels": 2048})(image[:, :, None].repeat(2, 1, 1, 1, 1))


def test_heatmaps_are_theirs(device):
    from mmaction.datasets.transforms import GeneratePoseTarget

    rng = np.random.default_rng(0)
    joints = rng.uniform((-0.1, -0.1, 0.1), (1.1, 1.1, 1), (1, 6, 18, 3)).astype(np.float32)
    joints[rng.random((1, 6, 18)) < 0.2] = 0
    coco = joints[:, :, COCO_FROM_OPENPOSE]
    pose = dict(keypoint=56 * coco[..., :2], keypoint_score=coco[..., 2], img_shape=(56, 56))
    expected = GeneratePoseTarget(sigma=0.6, use_score=True)(pose)["imgs"]
    preprocessor = build(MODELS, dict(type="HeatmapPreprocessor")).to(device)
    ours = preprocessor({"inputs": torch.from_numpy(joints)})["inputs"]
    np.testing.assert_allclose(ours[0].transpose(0, 1).cpu(), expected, atol=1e-5)
