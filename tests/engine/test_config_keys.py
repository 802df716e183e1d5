"""A misspelt key is an error that suggests the right one, however deep it lies."""

import pytest

import manet
from manet import ManetError
from manet.engine.config import load_config

RULES = "optim_wrapper.paramwise_cfg.custom_keys"
KEYS = """
auto_scale_lr.enable dataset.crop.flip dataset.frames.test_views dataset.sources
dataset.sources.1.hold_out_bold dataset.tube.margin default_hooks.logger
default_hooks.logger.interval env_cfg.cudnn_benchmark env_cfg.mp_cfg.mp_start_method
log_processor.window_size model.backbone model.backbone.drop_path_rate model.bridge_loss
model.bridge_loss.epsilon model.fusion.source model.heads.emotion model.heads.lma.dropout
model.heads.lma.pretrained model.tasks.lma.labels optim_wrapper.accumulative_counts
optim_wrapper.clip_grad.max_norm optim_wrapper.optimizer.weight_decay
optim_wrapper.paramwise_cfg.norm_decay_mult param_scheduler.0.start_factor randomness.seed
train_cfg.max_epochs train_dataloader.batch_size val_dataloader.num_workers visualizer.vis_backends
"""


@pytest.mark.parametrize("key", KEYS.split())
def test_a_misspelt_option(key, synthetic, tmp_path):
    with pytest.raises(ManetError, match=f"Did you mean '{key.rpartition('.')[2]}'"):
        options = {key[:-2] + key[-1] + "x": None}
        manet.train("demo", data_root=synthetic, work_dir=tmp_path, cfg_options=options)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("demo", {"model.tasks.emotoin.labels": ["a"]}, "Did you mean 'emotion'"),
        ("demo", {"default_hooks.loger.interval": 5}, "Did you mean 'logger'"),
        ("demo", {"optim_wrapper.optimizer.type": "AdamV"}, "Did you mean 'Adam"),
        ("demo", {RULES: dict(bakbone=dict(lr_mult=0))}, "Did you mean 'backbone'"),
        ("demo", {"custom_hooks": [dict(type="EMAHook", decay=0.9)]}, "Allowed: .*momentum"),
        ("demo", {"custom_hooks": [dict(type="EMAHook", momentum=0.999)]}, "give 0.001"),
        ("demo", {"val_cfg": dict(type="Nope")}, "Allowed: ValLoop"),
        ("demo", {"default_hooks.checkpoint.save_best": "mAP"}, "Allowed: emotion/mAP"),
        ("demo", {"default_hooks.checkpoint.keep": 1}, "Allowed: .*max_keep_ckpts"),
        ("demo", {"dataset.transforms": [dict(type="ColourJitter")]}, "mean 'ColorJitter'"),
        ("demo", {"dataset.transforms": [dict(type="ColorJitter", light=1)]}, "Allowed: bright"),
        ("demo", {"dataset.transforms": [dict(type="MixUp")]}, "data_preprocessor.blending"),
        ("demo", {"train_dataloader.sampler.type": "Balanced"}, "Allowed: BalancedSampler"),
        ("demo", {"val_evaluator": [dict(type="TopKAccuracy")]}, "needs a task that is single"),
        ("demo", {"train_cfg": dict(by_epoch=False, max_iters=5)}, "max_epochs .* Set it to None"),
        ("demo", {"model.backbone": dict(_delete_=True, type="ClipBackbone")}, "needs `net`"),
        ("demo", {"dataset.sources.0.foo": 1}, "BoLD takes no `foo`"),
        ("demo", {"train_cfg.type": "FitLoop"}, "No run reads train_cfg"),
        ("demo", {"param_scheduler.7.end": 5}, "do not fit"),
        ("demo", {"model.tasks.lma.labels.0": "sink"}, "do not fit"),
        ("body_language/stage1", {"dataset.sources.0.exampels": 3}, "Did you mean 'examples'"),
    ],
)
def test_other_mistakes(name, options, message, synthetic, tmp_path):
    with pytest.raises(ManetError, match=message):
        manet.train(name, data_root=synthetic, work_dir=tmp_path, cfg_options=options)


def test_replacing_what_is_not_there_leaves_no_mark():
    loss = {"_delete_": True, "type": "MaskedBCELoss"}
    cfg = load_config("demo", {"model.heads.lma.loss": loss})
    assert cfg.model.heads.lma.loss == {"type": "MaskedBCELoss"}


def test_a_variable_that_looks_like_a_setting_must_be_that_setting(tmp_path):
    base = f"_base_ = {load_config('demo').filename!r}\nmax_epochs = 3\n"
    (path := tmp_path / "mine.py").write_text(base)
    with pytest.raises(ManetError, match=r"Use train_cfg\.max_epochs"):
        load_config(path)
    path.write_text(base + "train_cfg = dict(max_epochs=max_epochs)")
    assert load_config(path, {"train_cfg.max_epochs": 5}).train_cfg.max_epochs == 5
