"""Each line of the usual training recipe changes what it should, and a stopped run stays exact."""

import json

import numpy as np
import pytest
import torch
from mmengine.evaluator import BaseMetric
from mmengine.hooks import Hook
from sklearn.metrics import f1_score

import manet
from manet import ManetError
from manet.engine.config import load_config
from manet.engine.layer_decay import layers_below_top
from manet.registry import HOOKS, METRICS

QUICK = {
    "train_cfg": dict(max_epochs=2, val_interval=1),
    "train_dataloader": dict(batch_size=16, num_workers=0),
    "val_dataloader.num_workers": 0,
    "model.precision": "fp32",
    "model.heads.emotion.dropout": 0.5,
}
BY_ITERATION = dict(by_epoch=False, max_epochs=None, max_iters=9, val_interval=3)
LINES = {
    "transforms": {
        "dataset.transforms": [dict(type="ColorJitter", brightness=0.4), dict(type="RandAugment")]
    },
    "mixup": {"model.data_preprocessor.blending": dict(type="MixUp", alpha=1.0)},
    "cutmix": {"model.data_preprocessor.blending": dict(type="CutMix")},
    "balanced": {"train_dataloader.sampler": dict(type="BalancedSampler", task="emotion")},
    "sources": {
        "train_dataloader.sampler": dict(type="SourceSampler", weights=dict(BoLD=1, BoME=3))
    },
    "ema": {"custom_hooks": [dict(type="EMAHook")], "optim_wrapper.accumulative_counts": 2},
    "layer_decay": {"optim_wrapper.paramwise_cfg.layer_decay_rate": 0.5},
    "iterations": {"train_cfg": BY_ITERATION},
    "periodic": {"default_hooks.checkpoint": dict(interval=3, by_epoch=False, save_best="lma/mAR")},
    "metric": {
        "val_evaluator": [dict(type="MacroF1", threshold=0.3)],
        "default_hooks.checkpoint.save_best": "lma/MacroF1",
    },
    "compile": {"compile": dict(backend="eager")},
}
SAME_WEIGHTS = ("periodic", "metric", "compile")


@HOOKS.register_module()
class Killed(Hook):
    def __init__(self, step):
        self.step = step

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if runner.iter == self.step:
            raise KeyboardInterrupt


@HOOKS.register_module()
class Watched(Hook):
    """Keeps each step's weights, and the first step's rates."""

    priority, weights, rates = "HIGH", [], {}

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self.weights.append(runner.recognizer.heads["lma"].fc.weight.detach().clone())
        names = {weight: name for name, weight in runner.recognizer.named_parameters()}
        for group in runner.optim_wrapper.optimizer.param_groups:
            self.rates.setdefault(names[group["params"][0]], group["lr"])


@METRICS.register_module()
class Counted(BaseMetric):
    default_prefix = "samples"

    def process(self, data_batch, data_samples):
        self.results += data_batch["indexes"]

    def compute_metrics(self, results):
        return {"count": len(results)}


def train(root, folder, *options):
    merged = {key: value for some in (QUICK, *options) for key, value in some.items()}
    where = dict(data_root=root, work_dir=folder, device="cpu")
    return manet.train("demo", cfg_options=merged, resume=True, **where)


def stored(path):
    return torch.load(path, weights_only=True)


def differ(*paths):
    first, second = (stored(path)["state_dict"] for path in paths)
    return any(not torch.equal(first[key], second[key]) for key in first)


@pytest.fixture(scope="module")
def plain(synthetic, tmp_path_factory):
    return train(synthetic, tmp_path_factory.mktemp("plain"))


@pytest.mark.parametrize("name", LINES)
def test_a_line_has_its_effect_and_a_killed_run_resumes_to_the_same_bits(
    name, plain, synthetic, tmp_path
):
    line = LINES[name]
    whole = train(synthetic, tmp_path / "whole", line)
    assert differ(whole, plain) == (name not in SAME_WEIGHTS)
    hooks = [*line.get("custom_hooks", []), dict(type="Killed", step=7)]
    with pytest.raises(KeyboardInterrupt):
        train(synthetic, tmp_path / "killed", line, {"custom_hooks": hooks})
    assert differ(tmp_path / "killed/last.pth", whole)
    resumed = train(synthetic, tmp_path / "killed", line)
    assert not differ(resumed, whole)
    assert not differ(resumed.with_name("best.pth"), whole.with_name("best.pth"))
    if name not in (*SAME_WEIGHTS, "iterations"):
        with pytest.raises(ManetError, match="was trained otherwise"):
            train(synthetic, tmp_path / "killed")
    saved = load_config(whole.with_name("config.py"))
    assert all(key.split(".")[0] in saved for key in line)


@pytest.mark.parametrize("momentum", [None, 0.1])
def test_the_average_is_what_is_validated_saved_and_tested(momentum, synthetic, tmp_path):
    Watched.weights.clear()
    hooks = [dict(type="EMAHook", momentum=momentum), dict(type="Watched")]
    last = train(synthetic, tmp_path, {"custom_hooks": hooks, "train_cfg": dict(max_epochs=2)})
    average, *later = Watched.weights
    for step, weight in enumerate(later, 1):
        average = average + (momentum or 9 / (10 + step)) * (weight - average)
    torch.testing.assert_close(manet.load_model(last).heads["lma"].fc.weight, average)
    assert not torch.equal(average, later[-1])
    tested = manet.test(tmp_path / "config.py", last, device="cpu")
    assert tested["emotion/mAP"] == pytest.approx(stored(tmp_path / "best.pth")["progress"]["best"])


def test_the_rate_falls_block_by_block_and_both_branches_get_the_same(synthetic, tmp_path):
    Watched.rates.clear()
    options = {"custom_hooks": [dict(type="Watched")], "param_scheduler": None}
    train(synthetic, tmp_path, LINES["layer_decay"], options, {"val_dataloader": None})
    expected = {
        "heads.emotion.fc.weight": 1,
        "heads.lma.tail.norm.weight": 1,
        "heads.lma.tail.layers.2.blocks.0.mlp.fc1.weight": 1 / 2,
        "heads.emotion.tail.layers.2.blocks.0.norm1.bias": 1 / 2,
        "backbone.layers.1.downsample.reduction.weight": 1 / 4,
        "backbone.layers.1.blocks.0.attn.qkv.weight": 1 / 4,
        "backbone.layers.0.blocks.0.attn.qkv.weight": 1 / 8,
        "backbone.patch_embed.proj.weight": 1 / 16,
    }
    assert {name: Watched.rates[name] / 1e-3 for name in expected} == pytest.approx(expected)


def test_a_resnets_pathways_count_alike():
    path = ["conv1.conv.weight", "layer1.0.conv1.weight", "layer1.1.bn.bias", "layer2.0.bn.bias"]
    names = [f"backbone.net.{side}_path.{name}" for side in ("slow", "fast") for name in path]
    assert list(layers_below_top([*names, "heads.a.fc.bias"]).values()) == [4, 3, 2, 1] * 2 + [0]


def test_iterations_count_across_epochs_and_copies_are_kept(synthetic, tmp_path):
    Watched.weights.clear()
    copies = {"default_hooks.checkpoint": dict(interval=2, max_keep_ckpts=2)}
    train(
        synthetic, tmp_path, LINES["iterations"], copies, {"custom_hooks": [dict(type="Watched")]}
    )
    assert len(Watched.weights) == 9
    assert sorted(path.name for path in tmp_path.glob("iter_*")) == ["iter_6.pth", "iter_8.pth"]
    for name, steps in (("iter_6.pth", 6), ("last.pth", 9)):
        weight = manet.load_model(tmp_path / name).heads["lma"].fc.weight
        assert torch.equal(weight, Watched.weights[steps - 1])
    logged = map(
        json.loads, next(tmp_path.glob("*/vis_data/scalars.json")).read_text().splitlines()
    )
    assert [row["step"] for row in logged if "lma/mAP" in row] == [3, 6, 9]


def test_added_metrics_are_reported_and_can_pick_the_best(synthetic, tmp_path):
    options = {
        "val_evaluator": [dict(type="MacroF1", task="lma", threshold=0.3), dict(type="Counted")],
        "default_hooks.checkpoint": dict(save_best="lma/MacroF1", rule="less", interval=1),
    }
    train(synthetic, tmp_path, options)
    values = []
    for epoch in (1, 2):
        metrics = manet.test(tmp_path / "config.py", tmp_path / f"epoch_{epoch}.pth", device="cpu")
        values.append(metrics["lma/MacroF1"])
    scores, labels = (
        np.genfromtxt(tmp_path / name, delimiter=",", skip_header=1)[:, -10:]
        for name in ("scores.csv", "labels.csv")
    )
    known = ~np.isnan(labels[:, 0])
    occurring = np.flatnonzero(labels[known].any(axis=0))
    expected = f1_score(labels[known], scores[known] > 0.3, labels=occurring, average="macro")
    assert values[1] == pytest.approx(100 * expected) and metrics["samples/count"] == len(labels)
    assert json.loads((tmp_path / "metrics.json").read_text()) == metrics
    assert stored(tmp_path / "best.pth")["progress"]["best"] == pytest.approx(min(values))


def test_compile_hands_the_networks_to_the_backend(synthetic, tmp_path):
    graphs = []
    torch._dynamo.reset()
    torch._dynamo.register_backend(lambda graph, _: graphs.append(graph) or graph, name="counting")
    brief = {"train_cfg": dict(max_epochs=1), "val_dataloader": None}
    train(synthetic, tmp_path, brief, {"compile": dict(backend="counting")})
    assert any("linear" in graph.code for graph in graphs)


def test_wandb_and_mlflow_get_the_metrics(synthetic, tmp_path, monkeypatch):
    wandb, mlflow = pytest.importorskip("wandb"), pytest.importorskip("mlflow")
    monkeypatch.chdir(tmp_path)
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    backends = [
        dict(type="WandbVisBackend", init_kwargs=dict(mode="offline")),
        dict(type="MLflowVisBackend", tracking_uri=(tmp_path / "mlruns").as_uri()),
    ]
    options = {"visualizer.vis_backends": backends, "train_cfg": dict(max_epochs=1)}
    best = stored(train(synthetic, tmp_path / "run", options).with_name("best.pth"))["progress"]
    wandb.teardown()
    (run,) = mlflow.search_runs(output_format="list")
    assert run.data.metrics["emotion/mAP"] == pytest.approx(best["best"])
    assert b"emotion/mAP" in next(tmp_path.glob("run/**/offline-run-*/*.wandb")).read_bytes()


def test_a_config_anywhere_inherits_from_a_shipped_one(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        '_base_ = "manet::ablations/fusion.py"\ncompile = True'
    )
    cfg = load_config(path)
    assert (cfg.model.backbone.arch, cfg.model.bridge_loss, cfg.compile) == ("base", None, True)
    path.write_text('_base_ = "manet_bold_bome.py"')
    with pytest.raises(ManetError, match=r"Did you mean 'manet::manet_bold_bome\.py'"):
        load_config(path)
