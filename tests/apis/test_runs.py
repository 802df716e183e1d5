"""Training, resuming and testing, through the functions and the commands that users call."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import NARROW, write_video
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from sklearn.metrics import average_precision_score
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import manet
from manet import ManetError
from manet.cli import main
from manet.datasets.batches import collate

QUICK = {
    "train_cfg.max_epochs": 2,
    "train_cfg.val_interval": 1,
    "train_dataloader.num_workers": 0,
    "val_dataloader.num_workers": 0,
    "model.precision": "fp32",
}


@HOOKS.register_module()
class Crash(Hook):
    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if (runner.epoch, batch_idx) == (1, 1):
            raise KeyboardInterrupt


def train(root, folder, options=None, device="cpu", **arguments):
    options = {**QUICK, **(options or {})}
    return manet.train(
        "demo", data_root=root, work_dir=folder, cfg_options=options, device=device, **arguments
    )


def weights(path):
    return torch.load(path, weights_only=True)["state_dict"]


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def run(synthetic, tmp_path_factory):
    """A finished run, with TensorBoard on."""
    folder = tmp_path_factory.mktemp("run")
    options = {"visualizer.vis_backends": [dict(type="TensorboardVisBackend")]}
    train(synthetic, folder, options, cache_dir=tmp_path_factory.getbasetemp() / "cache")
    return folder


def test_training_learns_its_data(synthetic, tmp_path, device):
    options = {
        "dataset.sources": [dict(type="BoME", val="LMA_coding_cleaned_enlarge_train.csv")],
        "model.heads.emotion": None,
        "model.fusion": None,
        "model.bridge_loss": None,
        "model.precision": "auto",
        "train_dataloader.batch_size": 8,
        "auto_scale_lr.base_batch_size": 8,
        "train_cfg.max_epochs": 20,
        "train_cfg.val_interval": 20,
    }
    last = train(synthetic, tmp_path, options, device)
    metrics = manet.test(tmp_path / "config.py", last, device=device)
    assert metrics["lma/mAR"] > 80


def test_the_jhmdb_config_trains_and_tests_on_an_own_table(tmp_path):
    for name, level in (("dark", 20), ("light", 230)):
        write_video(tmp_path / f"videos/{name}.mp4", np.full((8, 32, 32, 3), level, np.uint8))
    (tmp_path / "annotations").mkdir()
    for split in ("train", "val"):
        table = "video,action\n" + "dark.mp4,sit\nlight.mp4,wave\n" * 4
        (tmp_path / f"annotations/{split}.csv").write_text(table)
    options = {
        "model.backbone.arch": {"_delete_": True, **NARROW},
        "model.backbone.pretrained": None,
        "dataset.crop.size": 32,
        "train_dataloader.num_workers": 0,
        "param_scheduler": None,
        "allow_overlap": True,
    }
    where = dict(data_root=tmp_path, work_dir=tmp_path / "run", cfg_options=options)
    last = manet.train("actions/jhmdb_swin_t", **where)
    assert manet.test("actions/jhmdb_swin_t", last, **where) == {"action/top1": 100}


def test_the_log_has_the_eta_and_the_rows_left_out(run):
    log = min(run.glob("*/*.log")).read_text()
    assert "eta: " in log and "train: 2 rows are left out" in log
    assert [row["video"] for row in rows(run / "left_out_train.csv")] == [
        "003/synthetic_00.mp4/absent.mp4",
        "003/synthetic_00.mp4/0000.mp4",
    ]


def test_the_saved_config_sends_no_later_run_to_this_ones_logs(run):
    assert "save_dir" not in (run / "config.py").read_text()


def test_best_is_the_epoch_that_tensorboard_shows_best(run):
    events = EventAccumulator(str(next(run.glob("*/vis_data/events*")))).Reload()
    best = max(events.Scalars("emotion/mAP"), key=lambda event: event.value)
    progress = torch.load(run / "best.pth", weights_only=True)["progress"]
    assert (progress["epoch"], progress["best"]) == (best.step, pytest.approx(best.value))


def test_the_test_tool_writes_scores_that_give_its_metrics(run, synthetic, tmp_path):
    tool = Path(__file__).parents[2] / "tools/test.py"
    arguments = [run / "config.py", run / "last.pth", "--work-dir", tmp_path, "--device", "cpu"]
    subprocess.run([sys.executable, tool, *arguments], check=True)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert list(metrics)[::3] == ["emotion/mAP", "emotion/mAR", "lma/mAP", "lma/mAR"]
    assert metrics["lma/mAR_low"] < metrics["lma/mAR"] < metrics["lma/mAR_high"]

    scores = {(row["video"], row["person"]): row for row in rows(tmp_path / "scores.csv")}
    coded = rows(synthetic / "annotations/LMA_coding_cleaned_enlarge_val.csv")
    classes = [row for row in rows(tmp_path / "per_class.csv") if row["task"] == "lma"]
    precisions = []
    for item in (item for item in classes if not item["note"]):
        truth = [row[item["label"]] != "0" for row in coded]
        given = [float(scores[r["vidID"], r["personID"]][f"lma/{item['label']}"]) for r in coded]
        precisions.append(100 * average_precision_score(truth, given))
    assert len(classes) == 10
    assert metrics["lma/mAP"] == pytest.approx(sum(precisions) / len(precisions))


def test_a_checkpoint_alone_gives_the_scores_of_the_unlabelled_split(run, synthetic):
    assert manet.test(run / "config.py", run / "last.pth", split="test", device="cpu") == {}
    data = manet.check("demo", data_root=synthetic, work_dir=run, splits=["test"])["test"]
    model = manet.load_model(run / "last.pth")
    model.precision = "fp32"
    for i, row in enumerate(rows(run / "test/scores.csv")):
        (scores,) = model.test_step(collate([data[i]]))
        assert float(row["emotion/Peace"]) == pytest.approx(scores["emotion"][0].item(), abs=1e-5)
    assert i == len(data) - 1


def test_a_resumed_run_ends_bit_for_bit_like_an_unbroken_one(synthetic, tmp_path):
    options = {
        "train_cfg.max_epochs": 3,
        "model.heads.emotion.dropout": 0.5,
        "model.backbone.drop_path_rate": 0.3,
        "optim_wrapper.paramwise_cfg": dict(flat_decay_mult=0),
        "randomness.seed": None,
    }
    with pytest.raises(KeyboardInterrupt):
        train(synthetic, tmp_path / "a", {**options, "custom_hooks": [dict(type="Crash")]})
    stopped = torch.load(tmp_path / "a/last.pth", weights_only=True)["progress"]
    assert stopped["epoch"] == 1
    train(synthetic, tmp_path / "a", {**options, "train_dataloader.num_workers": 2}, resume=True)
    train(synthetic, tmp_path / "b", options, seed=stopped["seed"])
    for name in ("last.pth", "best.pth"):
        torch.testing.assert_close(*(weights(tmp_path / f / name) for f in "ab"), rtol=0, atol=0)


def test_resuming_catches_up_on_a_validation_that_was_cut_short(run, synthetic, tmp_path):
    shutil.copy(run / "last.pth", tmp_path)
    train(synthetic, tmp_path, resume=True)
    torch.testing.assert_close(weights(tmp_path / "best.pth"), weights(run / "last.pth"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("modle = dict(fusion=None)", "Did you mean 'model'"),
        ("test_dataloader = dict(batch_size=1)", "Use val_dataloader"),
        ("train_cfg = dict(max_epoch=1)", "max_epoch"),
        ("model = dict(", "SyntaxError"),
    ],
)
def test_a_config_line_that_would_do_nothing_is_an_error(line, message, run, tmp_path):
    (tmp_path / "mine.py").write_text(f"_base_ = {str(run / 'config.py')!r}\n{line}\n")
    with pytest.raises(ManetError, match=message):
        manet.train(tmp_path / "mine.py", work_dir=tmp_path)


def test_a_finished_run_can_be_made_longer(synthetic, tmp_path):
    options = {
        "param_scheduler": [dict(type="MultiStepLR", milestones=[2])],
        "val_dataloader": None,
    }
    train(synthetic, tmp_path / "a", {**options, "train_cfg.max_epochs": 1})
    longer = {**options, "train_cfg.max_epochs": 3}
    paths = (
        train(synthetic, tmp_path / "a", longer, resume=True),
        train(synthetic, tmp_path / "b", longer),
    )
    torch.testing.assert_close(*map(weights, paths), rtol=0, atol=0)


def test_a_test_neither_changes_the_inputs_nor_replaces_another_split_unasked(run, tmp_path):
    (longer := tmp_path / "longer.py").write_text(
        f"_base_ = {str(run / 'config.py')!r}\ndataset = dict(frames=dict(length=12))"
    )
    with pytest.raises(ManetError, match=r"frames\.length is 8 there, and 12"):
        manet.test(longer, run / "last.pth")
    asked = dict(work_dir=tmp_path, cfg_options={"dataset.frames.length": 12})
    assert "lma/mAP" in manet.test(longer, run / "last.pth", **asked)
    with pytest.raises(ManetError, match="holds the scores of val"):
        manet.test(longer, run / "last.pth", split="test", **asked)


def test_a_run_is_not_overwritten_unasked(run, synthetic):
    with pytest.raises(ManetError, match="--resume"):
        train(synthetic, run)


def test_a_diverging_run_stops_and_saves_nothing(synthetic, tmp_path):
    with pytest.raises(ManetError, match=r"(?s)not finite in epoch 1.*\.csv, line \d+"):
        options = {"optim_wrapper.optimizer.lr": 1e30, "train_dataloader.batch_size": 4}
        train(synthetic, tmp_path, options)
    assert not (tmp_path / "last.pth").exists()


def test_scores_that_are_not_finite_name_their_rows(run, tmp_path):
    content = torch.load(run / "last.pth", weights_only=True)
    content["state_dict"]["heads.lma.fc.bias"][0] = torch.nan
    torch.save(content, tmp_path / "last.pth")
    with pytest.raises(ManetError, match=r"not finite for:\n.*val\.csv, line 1\n"):
        manet.test(run / "config.py", tmp_path / "last.pth")
    assert not (tmp_path / "scores.csv").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("model.fusion=None", "model.fusion.source is lma there"),
        ("model.tasks.lma.labels=[sink,spread]", "model.tasks.lma.labels.0 is passive_weight"),
        ("modl.fusion=None", "Did you mean 'model'"),
        ("val_dataloader.dataset.root=elsewhere", "manet fills in itself"),
        ("dataset.frames.lenght=4", "lenght"),
        ("val_dataloader.batchsize=4", "batchsize"),
    ],
)
def test_a_config_that_does_not_fit_is_a_message(option, message, run, capsys):
    arguments = ["test", str(run / "config.py"), str(run / "last.pth"), "--cfg-options", option]
    assert main(arguments) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["labels.csv", "per_class.csv"])
def test_a_test_replaces_its_own_files_and_none_of_the_users(name, run, tmp_path):
    last = shutil.copy(run / "last.pth", tmp_path)
    assert manet.test(run / "config.py", last) == manet.test(run / "config.py", last)
    (tmp_path / name).write_text("mine")
    with pytest.raises(ManetError, match=f"{name} was edited, or is not ours"):
        manet.test(run / "config.py", last)
    assert (tmp_path / name).read_text() == "mine"
