"""Backbones by name, against their own libraries."""

import json

import pytest
import timm
import torch
from helpers import TINY, TINY_DINO

from manet import ManetError
from manet.engine.checkpoint import Checkpoint, storable
from manet.models.backbones.foundation import architectures_of
from manet.registry import MODELS, build

transformers = pytest.importorskip("transformers")
VIDEO = dict(hidden_size=24, num_hidden_layers=1, num_attention_heads=2, patch_size=8)


def recognizer(backbone):
    tasks = dict(a=dict(kind="multi_label", labels=["x"]))
    heads = dict(a=dict(type="LinearHead"))
    return dict(type="Recognizer", tasks=tasks, heads=heads, backbone=backbone, precision="fp32")


@torch.no_grad()
def test_real_dinov2_gives_its_class_token_and_mean_patch_on_its_own_normalisation():
    name = "facebook/dinov2-small"
    try:
        theirs = transformers.AutoModel.from_pretrained(name)
    except OSError:
        pytest.skip("needs the Hugging Face hub")
    ours = build(MODELS, recognizer(dict(type="TransformersBackbone", name=name))).eval()
    clip = torch.randint(256, (1, 2, 56, 70, 3), dtype=torch.uint8)
    pixels = (clip[0] / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    tokens = theirs(pixels.permute(0, 3, 1, 2)).last_hidden_state
    expected = torch.cat([tokens[:, 0].mean(0), tokens[:, 1:].mean((0, 1))])
    found = ours.features(ours.data_preprocessor.convert(clip))["a"][0]
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("family", ["CLIP", "Siglip"])
@torch.no_grad()
def test_the_picture_half_of_a_saved_model_is_taken_with_its_normalisation(family, tmp_path):
    text = dict(hidden_size=24, num_hidden_layers=1, num_attention_heads=2, vocab_size=9)
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=TINY)
    whole = getattr(transformers, f"{family}Model")(config).eval()
    whole.save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.25, 0.25, 0.25]}'
    )
    backbone = dict(type="TransformersBackbone", name=str(tmp_path), tokens="summary")
    ours = build(MODELS, recognizer(backbone)).eval()
    clip = torch.randint(256, (1, 1, 32, 32, 3), dtype=torch.uint8)
    expected = whole.vision_model((clip[0].permute(0, 3, 1, 2) / 255 - 0.5) / 0.25).pooler_output
    found = ours.features(ours.data_preprocessor.convert(clip))["a"]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("videomae", dict(VIDEO, image_size=32, num_frames=4), (24, 2, 4, 4)),
        ("vjepa2", dict(VIDEO, crop_size=32, pred_num_hidden_layers=1), (24, 2, 4, 4)),
        ("dinov2_with_registers", TINY, (24, 4, 4, 4)),
        ("dinov3_vit", TINY, (24, 4, 4, 4)),
        ("vit", TINY, (24, 4, 4, 4)),
        ("resnet", dict(hidden_sizes=[8, 8, 8, 16], depths=[1] * 4), (16, 4, 1, 1)),
        ("convnext", dict(hidden_sizes=[8, 8, 8, 16], depths=[1] * 4), (16, 4, 1, 1)),
    ],
)
@torch.no_grad()
def test_tokens_become_a_map_in_the_pictures_order(name, options, shape):
    config = dict(TINY_DINO, name=name, options=options, tokens="patches")
    backbone, clips = build(MODELS, config).eval(), torch.randn(2, 3, 4, 32, 32)
    found = backbone(clips)
    assert found.shape[1:] == shape and backbone.out_channels == shape[0]
    frames = clips[1].transpose(0, 1)
    if backbone.takes_clips:
        tokens = backbone.net(frames[None], **backbone.family.call).last_hidden_state
        torch.testing.assert_close(found[1, :, 1, 2, 3], tokens[0, 16 + 2 * 4 + 3])
    elif shape[2] > 1:
        tokens = backbone.net(frames).last_hidden_state
        torch.testing.assert_close(found[1, :, 1, 2, 3], tokens[1, -16 + 2 * 4 + 3])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("vit_small_patch14_reg4_dinov2", dict(depth=1)),
        ("vit_base_patch16_siglip_224", dict(depth=1, embed_dim=24, num_heads=2)),
        ("vit_base_patch32_clip_224.openai", dict(depth=1, embed_dim=24, num_heads=2)),
        ("swin_tiny_patch4_window7_224", dict(depths=(1, 1, 1, 1), embed_dim=24)),
        ("resnet10t", {}),
    ],
)
@torch.no_grad()
def test_timms_models_pool_to_their_own_features(name, options, tmp_path):
    theirs = (
        timm.create_model(name, num_classes=0, img_size=224, **options)
        if "vit" in name
        else timm.create_model(name, num_classes=0, **options)
    )
    torch.save(theirs.eval().state_dict(), weights := tmp_path / "weights.pth")
    options = dict(options, img_size=224) if "vit" in name else options
    ours = build(
        MODELS, dict(type="TimmBackbone", name=name, pretrained=str(weights), options=options)
    )
    frames = torch.randn(1, 3, 224, 224)
    pooled, expected = ours.eval()(frames[:, :, None]).mean((2, 3, 4)), theirs(frames)
    assert pooled.shape[1] == ours.out_channels
    torch.testing.assert_close(pooled[:, : expected.shape[1]], expected, atol=1e-4, rtol=1e-4)


def test_a_checkpoint_opens_without_its_source_and_names_no_code(tmp_path):
    transformers.Dinov2Model(transformers.Dinov2Config(**TINY)).save_pretrained(tmp_path / "hub")
    (tmp_path / "hub/preprocessor_config.json").write_text("{}")
    config = recognizer(dict(type="TransformersBackbone", name=str(tmp_path / "hub")))
    model = build(MODELS, config).eval()
    (tmp_path / "hub").rename(tmp_path / "gone")
    spec = dict(model=storable(config), architectures=architectures_of(model))
    (stored,) = spec["architectures"].values()
    stored["config"] |= dict(attn_implementation="some/kernel", auto_map={"AutoModel": "a--b.C"})
    Checkpoint(tmp_path / "m.pth", spec, model.state_dict(), {}).write()
    clips = torch.randn(1, 3, 1, 32, 32)
    torch.testing.assert_close(Checkpoint.read(tmp_path / "m.pth").build()(clips), model(clips))
    stored["config"]["model_type"] = "timm_wrapper"
    with pytest.raises(ManetError, match="is a timm_wrapper"):
        Checkpoint(tmp_path / "m.pth", spec, model.state_dict(), {}).build()


@pytest.mark.parametrize("means", [(0.5, 0.5), (0.5, 0.1)])
def test_frozen_streams_of_one_name_keep_their_own_weights_and_normalisation(means, tmp_path):
    streams = {}
    for name, mean in zip(("body", "head"), means, strict=True):
        transformers.Dinov2Model(transformers.Dinov2Config(**TINY)).save_pretrained(tmp_path / name)
        normalisation = json.dumps(dict(image_mean=[mean] * 3, image_std=[0.5] * 3))
        (tmp_path / name / "preprocessor_config.json").write_text(normalisation)
        streams[name] = dict(
            type="TransformersBackbone", name="net", pretrained=str(tmp_path / name), frozen=True
        )
    config = recognizer(dict(type="Streams", streams=streams))
    model = build(MODELS, config).eval()
    spec = dict(model=storable(config), architectures=architectures_of(model))
    Checkpoint(tmp_path / "m.pth", spec, model.state_dict(), {}).write()
    view = dict(
        views=torch.randint(256, (1, 1, 32, 32, 3), dtype=torch.uint8), weights=torch.eye(1)
    )
    before, after = (
        each.features(each.data_preprocessor.convert(dict(body=view, head=view)))
        for each in (model, Checkpoint.read(tmp_path / "m.pth").build())
    )
    torch.testing.assert_close(after, before)


def test_stored_columns_of_any_scale_are_standardised():
    config = dict(type="Streams", streams=dict(text=dict(type="StoredFeatures", channels=3)))
    rows = torch.randn(200, 3) * torch.tensor([1000, 1e-2, 0]) + 5.1
    outputs = build(MODELS, config)(dict(text=dict(views=rows, weights=torch.eye(200))))
    assert outputs["text"].features.std(dim=0).tolist() == pytest.approx([1, 1, 0], abs=0.01)


def test_mistakes_are_named():
    with pytest.raises(ManetError, match="Did you mean 'hidden_size'"):
        build(MODELS, dict(TINY_DINO, options=dict(hiden_size=3)))
    with pytest.raises(ManetError, match="timm has no resnet81"):
        build(MODELS, dict(type="TimmBackbone", name="resnet81"))
    video = dict(TINY_DINO, name="videomae", options=dict(VIDEO, image_size=32, num_frames=4))
    with pytest.raises(ManetError, match="takes 4 frames"):
        build(MODELS, video)(torch.zeros(1, 3, 2, 32, 32))
