"""What the release of format version 1 stored opens whole, gives its results, and resumes.

That release is taken from git and run, so these tests skip outside a full clone.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import manet

RELEASE = "7ebbcfa"
PROGRAM = """
import shutil, manet
from pathlib import Path
from manet.synthetic.interviews import generate_interviews

generate_interviews(Path("data"), recordings=1, seconds=20)
manet.poses("data/joints/s09_00.npy", out="poses", fps=30)
Path("poses/s09_00.people.csv").write_text("person,name\\n0,Anna")
manet.teach("data/intervals.csv", poses="data/joints", fps=30, out="taught.pth")
manet.predict("taught.pth", "poses", out="by_taught")

where = dict(data_root="data", device="cpu")
few = {"dataset.sources.0.examples": 3, "dataset.sources.0.uncoded": 100}
first = manet.train("body_language/stage1", work_dir="stage1", cfg_options=few, **where)
manet.test("stage1/config.py", first, device="cpu")
manet.test("stage1/config.py", first, split="test", device="cpu")
options = {"dataset.sequences": "stage1/test/sequences.csv", "train_cfg.max_epochs": 2}
second = manet.train("body_language/stage2", work_dir="stage2", cfg_options=options, **where)
manet.test("stage2/config.py", second, device="cpu")
manet.predict(second, "poses", out="by_stage2", device="cpu")

options = {"dataset.cache": False, "model.precision": "fp32", "train_cfg.max_epochs": 1}
options |= {"train_dataloader.num_workers": 0, "val_dataloader.num_workers": 0}
last = manet.train("demo", data_root=FILMS, work_dir="clips", cfg_options=options, device="cpu")
manet.test("clips/config.py", last, device="cpu")
shutil.copytree("clips", "longer")
longer = dict(resume=True, cfg_options={"train_cfg.max_epochs": 2}, device="cpu")
manet.train("longer/config.py", work_dir="longer", **longer)
"""


@pytest.fixture(scope="module")
def stored_by_the_release(films, tmp_path_factory):
    command = ["git", "-C", Path(__file__).parents[1], "archive", RELEASE, "manet", "configs"]
    if (
        not shutil.which("git")
        or (archive := subprocess.run(command, capture_output=True)).returncode
    ):
        pytest.skip(f"needs commit {RELEASE}")
    code, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("stored")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(code, filter="data")
    program = f"import manet.analysis, torch; torch.set_num_threads({torch.get_num_threads()})\n"
    program += f"FILMS = {str(films)!r}\n{PROGRAM}"
    env = {**os.environ, "PYTHONPATH": str(code)}
    subprocess.run([sys.executable, "-c", program], cwd=folder, env=env, check=True)
    return folder


@pytest.fixture
def stored(stored_by_the_release, monkeypatch):
    monkeypatch.chdir(stored_by_the_release)
    return stored_by_the_release


@pytest.mark.parametrize(
    ("model", "results"), [("taught.pth", "by_taught"), ("stage2/last.pth", "by_stage2")]
)
def test_models_and_poses_give_the_same_tables(model, results, stored, tmp_path):
    manet.predict(model, "poses", out=tmp_path, device="cpu")
    for name in ("timeline.csv", "bouts.csv", "summary.csv"):
        now, then = (pd.read_csv(folder / name) for folder in (tmp_path, stored / results))
        # The release zeroed the scores of a bout that it dropped.
        kept = (then.filter(like="/background") != 1).all(axis=1)
        pd.testing.assert_frame_equal(now.loc[kept, then.columns], then[kept], atol=1e-5)
        assert kept.any() and set(now.person) == {"Anna"}


def test_results_are_scored_as_new_ones_are(stored, tmp_path):
    coding = pd.read_csv("data/intervals.csv").query("recording == 's09_00'")
    coding.to_csv(labels := tmp_path / "coding.csv", index=False)
    manet.predict("taught.pth", "poses", out=tmp_path / "out")
    options = dict(labels=labels, fps=30, include_taught=True)
    now, then = (manet.score(out, **options) for out in (tmp_path / "out", "by_taught"))
    assert now == then and now["upper/kappa"] > 50


def test_a_folder_of_results_takes_further_recordings(stored, tmp_path):
    shutil.copytree("by_taught", out := tmp_path / "out")
    manet.predict("taught.pth", "data/joints/s01_00.npy", out=out, fps=30)
    now, then = (pd.read_csv(folder / "bouts.csv") for folder in (out, stored / "by_taught"))
    pd.testing.assert_frame_equal(now[: len(then)], then)
    assert set(now.recording[len(then) :]) == {"s01_00"}


@pytest.mark.parametrize("run", ["clips", "stage2"])
def test_a_runs_config_and_checkpoint_give_the_same_scores(run, stored, tmp_path):
    metrics = manet.test(f"{run}/config.py", f"{run}/last.pth", work_dir=tmp_path, device="cpu")
    now, then = (pd.read_csv(folder / "scores.csv") for folder in (tmp_path, stored / run))
    pd.testing.assert_frame_equal(now, then, atol=1e-6)
    assert metrics == pytest.approx(json.loads((stored / run / "metrics.json").read_text()))


def test_a_first_stage_is_tested_on_the_same_steps_half_a_frame_later(stored, tmp_path):
    manet.test("stage1/config.py", "stage1/last.pth", work_dir=tmp_path, device="cpu")
    for name in ("labels.csv", "scores.csv"):
        now, then = (pd.read_csv(folder / name) for folder in (tmp_path, stored / "stage1"))
        same = ["video", "start_frame", "end_frame", *{"upper", "lower"} & set(then)]
        pd.testing.assert_frame_equal(now[same], then[same])
    assert np.abs(now.filter(like="/") - then.filter(like="/")).mean(axis=None) < 0.01
    metrics = json.loads((stored / "stage1/metrics.json").read_text())
    assert manet.score("stage1") == pytest.approx(metrics, abs=1e-3)


def test_a_run_resumes_to_the_bits_that_the_release_reached(stored, tmp_path):
    shutil.copytree("clips", folder := tmp_path / "run")
    longer = dict(resume=True, cfg_options={"train_cfg.max_epochs": 2}, device="cpu")
    last = manet.train(folder / "config.py", work_dir=folder, **longer)
    now, then = (torch.load(p, weights_only=True)["state_dict"] for p in (last, "longer/last.pth"))
    torch.testing.assert_close(now, then, rtol=0, atol=0)


def test_a_second_stage_resumes_with_its_first(stored, tmp_path):
    shutil.copytree("stage2", folder := tmp_path / "run")
    longer = dict(resume=True, cfg_options={"train_cfg.max_epochs": 3}, device="cpu")
    last = manet.train(folder / "config.py", work_dir=folder, **longer)
    now, then = (torch.load(path, weights_only=True) for path in (last, "stage2/last.pth"))
    assert now["progress"]["epoch"] == 3
    torch.testing.assert_close(*(each["first_stage"]["state_dict"] for each in (now, then)))
