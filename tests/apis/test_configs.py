"""Every shipped config trains and tests, at a reduced size."""

import math
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from helpers import reduced, write_joints, write_recordings, write_video
from sklearn.metrics import r2_score

import manet
from manet.engine.checkpoint import storable
from manet.engine.config import load_config, shipped_configs
from manet.registry import MODELS, build


def loaded(name):
    cfg = load_config(name)
    if "net" in cfg.model.backbone and not find_spec("mmaction"):
        pytest.skip("needs MMAction2")
    return cfg


@pytest.fixture(scope="module")
def actions(tmp_path_factory):
    root = tmp_path_factory.mktemp("actions")
    for name, level in (("a", 20), ("b", 230)):
        write_video(root / f"videos/{name}.mp4", np.full((8, 32, 32, 3), level, np.uint8))
        write_joints(root / f"joints/{name}.npy", [(i, 0, 5, 5, 20, 9 + i) for i in range(8)])
    (root / "annotations").mkdir()
    for split, end in (("train", 7), ("val", 6)):
        rows = f"a.mp4,sit,0,{end}\nb.mp4,wave,0,{end}\n"
        (root / f"annotations/{split}.csv").write_text(
            f"video,action,start_frame,end_frame\n{rows}"
        )
    return root


@pytest.mark.parametrize("name", shipped_configs())
def test_a_shipped_config_trains_tests_and_reopens(name, films, actions, tmp_path):
    cfg = loaded(name)
    root = {"OwnTable": actions, "BoLD": films, "BoME": films}.get(cfg.dataset.sources[0].type)
    root = root or write_recordings(tmp_path / "data", cfg)
    options = {**reduced(cfg), "val_dataloader": None}
    last = manet.train(name, data_root=root, work_dir=tmp_path, cfg_options=options, seed=0)
    metrics = manet.test(name, last, data_root=root, cfg_options=reduced(cfg))
    assert metrics and all(map(math.isfinite, metrics.values()))
    assert manet.score(tmp_path) == pytest.approx(metrics, abs=1e-3)

    trained = manet.load_model(last)
    assert list(trained.heads) == [task for task, head in cfg.model.heads.items() if head]
    # A linear head's bias starts at zero, and a fitted head starts empty.
    for head in trained.heads.values():
        assert head.fc.bias.any() if hasattr(head, "fc") else all(map(torch.numel, head.buffers()))
    last.unlink()


@pytest.mark.parametrize(
    ("name", "millions", "kinetics_classifier"),
    [("tsn", 23.5, 0), ("slowfast", 62.0, 0), ("vswin", 88.1, 1025 * 400), ("posec3d", 3.0, 0)],
)
def test_parameter_counts_are_table_2s(name, millions, kinetics_classifier):
    model = build(MODELS, storable(loaded(f"bome/{name}").model))
    count = sum(map(torch.numel, model.parameters())) + kinetics_classifier
    assert round(count / 1e6, 1) == millions


def test_options_can_be_used_twice():
    options = {"train_cfg": dict(_delete_=True, max_epochs=1)}
    assert [load_config("demo", options).train_cfg for _ in range(2)] == [dict(max_epochs=1)] * 2


def test_the_ablations_are_table_3s_rows():
    def row(name):
        model = load_config(f"ablations/{name}").model
        return (
            bool(model.heads.lma),
            bool(model.fusion),
            (model.bridge_loss or {}).get("epsilon", 0),
        )

    names = ["single_branch", "dual_branch", "fusion"]
    assert [row(name) for name in names] == [(0, 0, 0), (1, 0, 0), (1, 1, 0)]
    bridges = [row(f"bridge_{end}") for end in ("soft", 70, 80, 90, 99)]
    assert bridges == [(1, 1, epsilon) for epsilon in (None, 0.7, 0.8, 0.9, 0.99)]


def test_the_literal_protocol_says_what_leaks(real_data, tmp_path, capsys):
    for folder in ("bome", "bold_lists"):
        shutil.copytree(real_data / folder, tmp_path / "annotations", dirs_exist_ok=True)
    with pytest.raises(manet.ManetError, match="does not exist"):
        manet.check("ablations/all_of_bome", data_root=tmp_path, work_dir=tmp_path)
    leaks = [line.split() for line in capsys.readouterr().out.splitlines() if "LEAK" in line]
    assert sum(int(words[2]) for words in leaks) == 399
    assert sum(int(words[words.index("and") + 1]) for words in leaks) == 120


def test_a_regression_head_learns_and_fills_the_submission(synthetic, tmp_path):
    shutil.copytree(synthetic, root := tmp_path / "data")
    for name in ("val", "test_meta"):
        shutil.copy(root / "annotations/train.csv", root / f"annotations/{name}.csv")
    vad = load_config("manet_vad").model
    options = {
        "allow_overlap": True,
        "model.tasks.vad": vad.tasks.vad,
        "model.heads": dict(lma=None, vad=dict(vad.heads.vad, dropout=0, loss_weight=5)),
        "model.fusion": None,
        "model.bridge_loss": None,
        "train_dataloader": dict(batch_size=8, num_workers=0),
        "val_dataloader.num_workers": 0,
        "auto_scale_lr.enable": False,
        "train_cfg": dict(max_epochs=12, val_interval=12),
    }
    last = manet.train("demo", data_root=root, work_dir=tmp_path, cfg_options=options)
    metrics = manet.test(tmp_path / "config.py", last)
    manet.test(tmp_path / "config.py", last, split="test")
    truth = np.loadtxt(root / "annotations/val.csv", delimiter=",", usecols=(30, 31, 32))
    output = np.loadtxt(tmp_path / "test/output.csv", delimiter=",")
    assert output.shape == (len(truth), 29)
    assert metrics["vad/mR2"] == pytest.approx(100 * r2_score(truth, 10 * output[:, :3]), abs=0.01)
    assert metrics["vad/mR2"] > 10 and "emotion/ERS_low" in metrics
