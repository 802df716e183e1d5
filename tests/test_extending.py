"""The examples in docs/extending.md and docs/streams.md, as they are written there."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import NARROW, reduced, standing, write_poses, write_video

import manet
from manet.engine.config import load_config
from manet.measures.registered import all_measures
from manet.registry import MEASURES

ROOT = Path(__file__).parents[1]
SMALL = {
    "model.backbone.pretrained": None,
    "dataset.tube.size": 32,
    "dataset.crop.size": 32,
    "dataset.frames.length": 4,
    "train_cfg.max_epochs": 1,
    "train_dataloader": dict(batch_size=32, num_workers=0),
    "val_dataloader": dict(batch_size=32, num_workers=0),
}
SMALL_SWIN = {**SMALL, "model.backbone.arch": {"_delete_": True, **NARROW}}


@pytest.fixture
def page(tmp_path):
    """Each block of the page, saved under the name in its first line."""
    (tmp_path / "annotations").mkdir()
    text = "".join(
        (ROOT / f"docs/{name}.md").read_text() for name in ("extending", "streams", "measures")
    )
    for name, content in re.findall(r"```\w*\n# (\S+)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(content)
    return tmp_path


def trained(config, root, options):
    return manet.train(config, data_root=root, work_dir=config.parent / "run", cfg_options=options)


def test_another_mmaction2_backbone(page, synthetic):
    pytest.importorskip("mmaction")
    model = manet.load_model(trained(page / "x3d.py", synthetic, SMALL))
    assert type(model.backbone.net).__name__ == "X3D"
    assert model.heads["emotion"].fc.weight.shape == (26, 432)


def test_own_parts_are_found_beside_the_config_and_train(page, synthetic):
    model = manet.load_model(trained(page / "my_manet.py", synthetic, SMALL_SWIN))
    assert model.fusion.gate != 0 and model.heads["emotion"].criterion.gamma == 1


def test_an_own_reader_transform_and_metric(page):
    for split in ("train", "val"):
        for label, level in (("sitting", 20), ("standing", 230)):
            frames = np.full((8, 32, 32, 3), level, np.uint8)
            write_video(page / f"{split}/{label}/{split}er_1.mp4", frames)
    options = {"train_cfg.max_epochs": 5, "optim_wrapper.optimizer.lr": 0.02}
    last = trained(page / "my_folders.py", page, SMALL_SWIN | options)
    metrics = manet.test(page / "run/config.py", last.with_name("best.pth"))
    assert metrics == {"posture/top1": 100, "posture/Matthews": 100}


def test_own_labels_of_every_kind(page):
    for name in ("anna/1", "anna/2", "ben/1"):
        write_video(page / f"videos/{name}.mp4", np.full((8, 32, 32, 3), len(name), np.uint8))
    shutil.copy(page / "annotations/train.csv", page / "annotations/val.csv")
    last = trained(page / "my_study.py", page, SMALL_SWIN | {"allow_overlap": True})
    metrics = manet.test(page / "run/config.py", last)
    assert list(metrics) == ["mood/mAP", "mood/mAR", "posture/top1", "rating/mR2"]
    energy = np.loadtxt(page / "run/scores.csv", delimiter=",", skiprows=1, usecols=-1)
    assert metrics["rating/mR2"] == pytest.approx(
        100 * (1 - ((energy[:2] - (2, 6.5)) ** 2).mean() / 2.25**2), abs=1e-3
    )


def test_the_configs_that_go_past_manet(page, films):
    clips = [path.relative_to(films / "videos").as_posix() for path in films.glob("videos/*/*/*")]
    np.savez(page / "text.npz", video=clips, features=np.eye(len(clips), 384))
    for name, changes in (
        ("better", {}),
        ("with_text", {"dataset.streams.text.file": str(page / "text.npz")}),
    ):
        options = reduced(load_config(page / f"{name}.py")) | changes | {"dataset.draws": 0}
        last = manet.train(
            page / f"{name}.py", data_root=films, work_dir=page / name, cfg_options=options
        )
        assert ("text" in manet.load_model(last).heads["lma"].layers) == (name == "with_text")


def test_an_own_measure(page, monkeypatch):
    monkeypatch.setattr(MEASURES, "_module_dict", dict(all_measures()))
    poses = write_poses(page / "a.npy", standing(30))
    found = manet.measure(poses, out=page / "out", fps=10, plugins=page / "my_measures.py")
    assert found.measures.stance.tolist() == [0.4]
