"""Other projects' weights load whole, or not at all."""

import os

import numpy as np
import pytest
import timm
import torch
from helpers import NARROW, error, saved, stirred, swin
from mmengine.logging import HistoryBuffer

from manet import ManetError

SWIN_T = "swin_tiny_patch4_window7_224.ms_in1k"


@torch.no_grad()
def still_clip_error(ours, image_model, device):
    image = torch.randn(1, 3, 224, 224, device=device)
    expected = image_model.eval().to(device).forward_features(image).permute(0, 3, 1, 2)
    features = ours.to(device)(image[:, :, None].expand(-1, -1, 4, -1, -1))
    return error(features, expected[:, :, None])


def test_real_imagenet_weights_give_timms_features_on_a_still_clip(device):
    try:
        image_model = timm.create_model(SWIN_T, pretrained=True)
    except Exception as reason:
        pytest.skip(f"{SWIN_T} cannot be downloaded: {reason}")
    assert still_clip_error(swin("tiny", pretrained=f"timm/{SWIN_T}"), image_model, device) < 1e-4


def test_image_weights_in_the_original_repositorys_naming_inflate(tmp_path):
    sizes = dict(embed_dim=16, depths=NARROW["depths"], num_heads=NARROW["num_heads"])
    image_model = stirred(timm.models.SwinTransformer(**sizes))
    weights = {"layers.0.blocks.1.attn_mask": torch.zeros(1)}
    for key, value in image_model.state_dict().items():
        for stage in (1, 2, 3):
            key = key.replace(f"layers.{stage}.downsample", f"layers.{stage - 1}.downsample")
        weights[key.replace("head.fc", "head")] = value
    ours = swin(pretrained=saved({"model": weights}, tmp_path))
    assert still_clip_error(ours, image_model, "cpu") < 1e-4


@pytest.mark.parametrize("final_norm", ["norm", "norm3"], ids=["original", "mmaction2"])
def test_a_whole_recognizers_checkpoint_loads(final_norm, tmp_path):
    expected = stirred(swin()).state_dict()
    weights = {
        f"backbone.{key}".replace("backbone.norm.", f"backbone.{final_norm}."): value
        for key, value in expected.items()
    }
    weights["cls_head.fc_cls.weight"] = torch.zeros(400, 128)
    weights["backbone.layers.0.blocks.0.attn.relative_position_index"] = torch.zeros(1)
    content = {"state_dict": weights, "message_hub": {"loss": HistoryBuffer([1.0], [1])}}
    torch.testing.assert_close(swin(pretrained=saved(content, tmp_path)).state_dict(), expected)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (dict(arch={**NARROW, "embed_dims": 32}), "of another shape"),
        (dict(arch={**NARROW, "depths": [2, 2, 4, 2]}), "left over: layers.2.blocks.2"),
        (dict(arch={**NARROW, "depths": [2, 2, 1, 2]}), "missing: layers.2.blocks.1"),
        (dict(window_size=(16, 7, 7)), "relative_position_bias_table is"),
    ],
)
@pytest.mark.parametrize("num_stages", [3, 4])
def test_weights_that_do_not_fit_are_an_error(other, message, num_stages, tmp_path):
    with pytest.raises(ManetError, match=message):
        swin(num_stages=num_stages, pretrained=saved(swin(**other).state_dict(), tmp_path))


def test_kinetics_weights_come_from_torchvisions_file(tmp_path, monkeypatch):
    from torchvision.models.video import swin3d_t

    def offline(url, path):
        raise OSError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    with pytest.raises(ManetError, match=r"Save it as .*swin3d_t-7615ae03\.pth"):
        swin("tiny", pretrained="kinetics400")
    theirs = swin3d_t()
    torch.save(theirs.state_dict(), tmp_path / "hub/checkpoints/swin3d_t-7615ae03.pth")
    ours = swin("tiny", pretrained="kinetics400")
    assert ours.layers[2].blocks[5].mlp.fc2.weight.equal(theirs.features[4][5].mlp[3].weight)


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_weights_file_is_not_run(zipped, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Payload()}, tmp_path / "w.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ManetError):
        swin(pretrained=tmp_path / "w.pth")
    assert not (tmp_path / "ran").exists()


def test_a_file_of_an_old_pytorch_with_a_numpy_scalar_loads(tmp_path):
    expected = stirred(swin()).state_dict()
    content = {"state_dict": expected, "best": np.float64(0.5)}
    torch.save(content, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(swin(pretrained=str(tmp_path / "old.pth")).state_dict(), expected)
