"""`test` and `predict`, and `train` and `teach`, are one computation."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import MOOD, NARROW, dataset, standing, write_poses, write_video

import manet
from manet.coding.elan import write_eaf
from manet.coding.formats import read_coding
from manet.registry import MODELS

SECONDS, FPS = 8, 24  # At this rate, a step is no whole number of frames.
CODING = "recording,start,end,label\n" + "".join(
    f"{name},{start},{start + 1.5},wave\n" for name in "ab" for start in (1, 4.1)
)
SWIN = dict(type="VideoSwin", arch=NARROW)
FRAMES = dict(frames=dict(type="SpreadFrames", length=2), tube=dict(size=32), crop=dict(size=32))
# For each kind of input, the rest of its `dataset` and of its `model`.
INPUTS = {
    "ClipDataset": (dict(FRAMES, cache=False), dict(backbone=SWIN)),
    "FlowDataset": (
        dict(FRAMES, cache=False, stack=2),
        dict(
            backbone=dict(type="Pooled", channels=4),
            data_preprocessor=dict(mean=[128.0] * 4, std=[4.0] * 4),
        ),
    ),
    "PoseDataset": (
        dict(frames=dict(type="StridedFrames", length=48, stride=1)),
        dict(
            backbone=dict(type="Pooled", channels=17),
            data_preprocessor=dict(type="HeatmapPreprocessor", size=8),
        ),
    ),
    "MotionDataset": (dict(), dict(type="PoseRecognizer", backbone=dict(type="MotionStatistics"))),
    "MotionDataset with a window": (
        dict(window=1.0),
        dict(type="PoseRecognizer", backbone=dict(type="MotionStatistics")),
    ),
}


@MODELS.register_module()
class Pooled(torch.nn.Module):
    """Keeps time and place apart, so that other frames or another crop would show."""

    def __init__(self, channels):
        super().__init__()
        self.out_channels = 32 * channels

    def forward(self, clips):
        return 5 * torch.nn.functional.adaptive_avg_pool3d(clips, (2, 4, 4)).reshape(
            len(clips), -1, 1, 1, 1
        )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    times = np.arange(SECONDS * FPS) / FPS
    waving = ((times > 1) & (times < 2.5)) | ((times > 4.1) & (times < 5.6))
    for name in "ab":
        joints = standing(len(times)) + rng.normal(0, 2, (len(times), 18, 3)) * (1, 1, 0)
        joints[waving, 7, 1] -= 200
        joints[:3] = joints[150:165] = 0  # Late, and then gone for a while.
        write_poses(root / f"joints/{name}.npy", joints * (0.1, 0.1, 1))
        texture = rng.integers(0, 100, (48, 48, 3), np.uint8)
        frames = [np.roll(texture, i * up, 1) + np.uint8(120 * up) for i, up in enumerate(waving)]
        write_video(root / f"videos/{name}.mp4", frames, rate=FPS)
    (root / "intervals.csv").write_text(CODING)
    (root / "annotations").mkdir()
    for split in ("train", "val"):
        (root / f"annotations/{split}.csv").write_text("video,arm\na.mp4,background\nb.mp4,wave")
    return root


def trained_and_tested(kind, study, folder, source, epochs, **rest):
    data, model = INPUTS[kind]
    config = dict(
        model=dict(
            type="Recognizer", precision="fp32", heads=dict(arm=dict(type="LinearHead", dropout=0))
        )
        | dict(model, tasks=dict(arm=dict(kind="single_label", labels=["background", "wave"]))),
        dataset=dict(data, type=kind.split()[0], root=str(study), sources=[source]),
        train_dataloader=dict(batch_size=8),
        optim_wrapper=dict(optimizer=dict(type="Adam", lr=2e-3)),
        train_cfg=dict(by_epoch=True, max_epochs=epochs),
        **rest,
    )
    (path := folder / "run.py").write_text("".join(f"{k} = {v!r}\n" for k, v in config.items()))
    last = manet.train(path, work_dir=folder / "run", seed=0, device="cpu")
    return last, manet.test(path, last, device="cpu")


@pytest.mark.parametrize("kind", INPUTS)
def test_steps_get_the_same_scores_bouts_and_metrics(kind, study, tmp_path):
    source = dict(type="Intervals", fps=FPS, val=["b"], step=0.3, complete=True, windows=4)
    last, metrics = trained_and_tested(kind, study, tmp_path, source, 20, bouts=dict())
    where = dict(poses=study / "joints", out=tmp_path / "out", device="cpu")
    found = manet.predict(last, study / "videos/b.mp4", **where)

    tested = pd.read_csv(last.with_name("scores.csv"))
    assert tested.step_start.tolist() == found.timeline.start.tolist()
    scores = found.timeline.filter(like="arm/").fillna(0)
    kept = tested["arm/background"] < 1  # A test's scores say which bouts were dropped.
    np.testing.assert_allclose(scores[kept], tested.filter(like="arm/")[kept], atol=2e-5)
    listed = pd.read_csv(last.with_name("sequences.csv")).query("label == 'wave'")
    columns = ["start", "end", "score"]
    np.testing.assert_allclose(found.bouts[columns], listed[columns], atol=1.1e-3)
    assert len(listed)
    (tmp_path / "b.csv").write_text(CODING.replace("a,1,2.5,wave\na,4.1,5.6,wave\n", ""))
    scored = manet.score(tmp_path / "out", labels=tmp_path / "b.csv")
    assert {key: scored[key] for key in metrics} == pytest.approx(metrics)


@pytest.mark.parametrize("kind", list(INPUTS)[:4])
def test_a_clip_gets_the_same_scores(kind, study, tmp_path):
    last, _ = trained_and_tested(
        kind, study, tmp_path, dict(type="OwnTable"), 1, allow_overlap=True
    )
    where = dict(poses=study / "joints", out=tmp_path / "out", window=SECONDS, device="cpu")
    found = manet.predict(last, study / "videos", **where).timeline.filter(like="arm/")
    tested = pd.read_csv(last.with_name("scores.csv")).filter(like="arm/")
    np.testing.assert_allclose(found, tested, atol=2e-5)
    assert tested.min(axis=None) > 0 and tested.iloc[0, 0] != tested.iloc[1, 0]


def test_background_inside_a_bout_is_the_same_truth_for_test_and_score(study, tmp_path):
    root = shutil.copytree(study, tmp_path / "data")
    rows = "b,0,7,wave\nb,4,6,background\n"
    (root / "intervals.csv").write_text(CODING.partition("b,")[0] + rows)
    (root / "b.csv").write_text(f"recording,start,end,label\n{rows}")
    source = dict(type="Intervals", val=["b"], complete=True)
    last, metrics = trained_and_tested("MotionDataset with a window", root, tmp_path, source, 2)
    manet.predict(last, root / "videos/b.mp4", poses=root / "joints", out=tmp_path / "out")
    scored = manet.score(tmp_path / "out", labels=root / "b.csv", out=tmp_path / "scored")
    assert {key: scored[key] for key in metrics} == pytest.approx(metrics)
    assert manet.score(tmp_path / "scored") == pytest.approx(metrics)
    for folder in ("run", "scored"):
        truth = pd.read_csv(tmp_path / folder / "labels.csv")
        middle = (truth.step_start + truth.step_end) / 2
        assert ((truth.arm == "wave") == ((middle < 4) | middle.between(6, 7))).all()


def test_training_on_elan_files_gives_the_model_that_a_table_does(study, tmp_path):
    root = shutil.copytree(study, tmp_path / "data")
    coding = [row._replace(part="upper") for row in read_coding(root / "intervals.csv")]
    for name in "ab":
        rows = [row for row in coding if row.recording == name]
        write_eaf(root / f"elan/{name}.eaf", rows, root / f"videos/{name}.mp4")
    options = {
        "model.tasks.upper.labels": ["background", "wave"],
        "model.heads.lower": None,
        "val_dataloader": None,
    }
    weights = []
    for table in ("elan", "intervals.csv"):
        options["dataset.sources"] = [dict(type="Intervals", table=table)]
        where = dict(data_root=root, work_dir=tmp_path / table, cfg_options=options)
        weights.append(manet.load_model(manet.train("body_language/stage1", **where)).state_dict())
    torch.testing.assert_close(*weights)


def test_teaching_from_a_folder_passes_over_the_names_of_its_people(study, tmp_path):
    manet.poses(study / "joints", out=tmp_path, fps=FPS)
    (tmp_path / "a.people.csv").write_text("person,name\n0,Anna")
    (tmp_path / "coding.csv").write_text(CODING)
    assert manet.teach(tmp_path, out=tmp_path / "m.pth").accuracy == {"body/wave": 100}


def test_two_people_of_one_video_keep_their_own_joints_and_scores(tmp_path):
    for name, height in (("anna", 100), ("ben", 305)):
        joints = standing(10)
        joints[:, 7, 1] = height
        write_poses(tmp_path / f"joints/{name}.npy", joints)
    (tmp_path / "annotations").mkdir()
    table = "video,joints,happy,sad\nv.mp4,anna.npy,1,0\nv.mp4,ben.npy,0,1"
    (tmp_path / "annotations/val.csv").write_text(table)
    data = dataset("MotionDataset", tmp_path, [dict(type="OwnTable")], MOOD, "val")
    assert [data[i]["views"][0, 0, 7, 1] for i in (0, 1)] == pytest.approx([-240, 252])
    scores = "video,joints,mood/happy,mood/sad\nv.mp4,ben.npy,0.2,0.6\nv.mp4,anna.npy,0.7,0.1"
    (tmp_path / "s.csv").write_text(scores)
    manet.score(tmp_path / "s.csv", labels=tmp_path / "annotations/val.csv", out=tmp_path / "out")
    assert manet.score(tmp_path / "out")["mood/mAP"] == 100
