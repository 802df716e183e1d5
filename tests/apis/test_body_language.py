"""Bouts and their metrics, and both stages from end to end."""

import csv
import json
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from helpers import standing
from sklearn import metrics as reference

import manet
from manet import ManetError
from manet.apis import demo
from manet.cli import main
from manet.datasets.sample import Sample
from manet.evaluation.metrics import evaluate
from manet.evaluation.predictions import Predictions
from manet.evaluation.timeline import BoutRules
from manet.models import SequenceConv, SequenceLSTM
from manet.pose.normalise import normalise
from manet.recordings.recording import Recording
from manet.synthetic.interviews import generate_interviews
from manet.tasks import Task

TASK = Task("upper", "single_label", ["background", "wave", "clap"])


def hot(text):
    """A digit is a class, and a hyphen is nothing."""
    return np.array([[c == str(i) for i in range(3)] for c in text], np.float32)


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_flickers_and_doubtful_bouts_become_background_and_unseen_steps_stay_so():
    scores = hot("0002000111011100000222200--")
    scores[19:23] = 0.4, 0, 0.6
    smoothed = BoutRules(smooth=0.6, shortest=0.5, peak=0.7).apply(scores, 0, step=0.2)
    assert (
        "".join(str(r.argmax()) if r.any() else "-" for r in smoothed)
        == "0000000111111100000000000--"
    )
    assert smoothed[10] == pytest.approx((1 / 3, 2 / 3, 0))


def test_frames_bouts_and_videos_are_scored_and_listed(tmp_path):
    truth = {"a": "0111100222200000", "b": "0000000000011111"}
    given = {"a": "0011100200000110", "b": "0000000000000---"}
    samples = [
        Sample(Recording(name, fps=10), "", 5 * i, 5 * i + 4, {"upper": label}, group=name)
        for name in "ab"
        for i, label in enumerate(hot(truth[name]))
    ]
    found = Predictions(samples, {"upper": TASK}, {"upper": hot(given["a"] + given["b"])})
    frames = [list(side["a"] + side["b"][:-3]) for side in (truth, given)]
    expected = {
        "frame_F1": 100 * reference.f1_score(*frames, labels=["1", "2"], average="macro"),
        "segment_F1": 100 * 2 * 1 / (3 + 3),
        "false_bouts_per_hour": 3600 / 14.5,
        "kappa": 100 * reference.cohen_kappa_score(*frames),
        "video_accuracy": 50,
        "video_precision": 50,
        "video_recall": 50,
        "video_F1": 50,
        "top1": 100 * 21 / 29,
    }
    assert found.metrics == pytest.approx({f"upper/{key}": v for key, v in expected.items()})
    found.write(tmp_path, found.metrics, {})
    assert manet.score(tmp_path) == pytest.approx(found.metrics)
    bouts = [(r["label"], r["start"], r["end"]) for r in rows(tmp_path / "sequences.csv")]
    assert bouts[1] == ("wave", "1.0", "2.5") and bouts[-1] == ("not visible", "6.5", "8.0")


def test_multi_label_metrics_are_scikit_learns_over_samples():
    rng = np.random.default_rng(0)
    scores, truth = rng.random((40, 4)), rng.random((40, 4)) < 0.3
    given = scores > 0.5
    for side in (given, truth):
        side[:, 0] = ~side[:, 1:].any(axis=1)
    task = Task("emotion", "multi_label", ["background", *"abc"])
    found = evaluate(task, scores, 1.0 * truth, np.arange(40)).values
    for ours, theirs in dict(
        accuracy="jaccard", precision="precision", recall="recall", F1="f1"
    ).items():
        expected = getattr(reference, f"{theirs}_score")(truth, given, average="samples")
        assert found[ours].value == pytest.approx(100 * expected)


@pytest.mark.parametrize("kind", [SequenceLSTM, SequenceConv])
def test_padding_does_not_change_a_recordings_features(kind):
    network, histograms = kind(4), torch.rand(1, 9, 4)
    padded = torch.cat([histograms, torch.zeros(1, 5, 4)], dim=1)
    torch.testing.assert_close(network(padded), network(histograms))


@pytest.fixture(scope="module")
def demoed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("body_language")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demo, "generate_interviews", partial(generate_interviews, recordings=4))
        assert main(["demo", "body-language", "--work-dir", str(folder), "--device", "cpu"]) == 0
    return folder


def test_both_stages_learn_the_generated_interviews(demoed):
    first, second = (
        json.loads((demoed / s / "metrics.json").read_text()) for s in ("stage1", "stage2")
    )
    assert first["upper/frame_F1"] > 70 and first["lower/frame_F1"] > 70
    assert second["emotion/mAR"] > 70
    assert "not diagnosis" in (demoed / "symptom/NOTICE.txt").read_text()


def test_legs_out_of_the_picture_are_not_guessed(demoed):
    lower = [r for r in rows(demoed / "stage1/test/sequences.csv") if r["part"] == "lower"]
    hidden = {row["recording"][:3] for row in lower if row["label"] == "not visible"}
    seen = {row["recording"][:3] for row in lower if row["label"] != "not visible"}
    assert hidden == {"s06", "s12"} and len(seen - hidden) == len(seen) == 10


def test_arms_without_wrists_are_not_guessed(demoed):
    joints = torch.tensor(normalise(standing(30))).float().repeat(3, 1, 1, 1)
    joints[1, :, [4, 7], 2] = joints[2, :, [10, 13], 2] = 0
    found = manet.load_model(demoed / "stage1/last.pth").predict(joints)
    sums = [[round(one[part].sum().item()) for part in ("upper", "lower")] for one in found]
    assert sums == [[1, 1], [0, 1], [1, 0]]


def test_each_bout_names_training_examples_of_its_own_class(demoed):
    coded = {
        (f"{r['recording']} {int(r['start_frame']) / 30:.1f}", r["label"])
        for r in rows(demoed / "interviews/intervals.csv")
        if r["subject"] < "s09"
    }
    bouts = rows(demoed / "stage1/sequences.csv")
    bouts = [row for row in bouts if row["label"] not in ("background", "not visible")]
    named = {(e.split(" to ")[0], r["label"]) for r in bouts for e in r["examples"].split("; ")}
    assert len(bouts) > 50 and named <= coded


def test_a_taught_model_of_version_1_opens_whole(tmp_path):
    weights = dict(
        projection=torch.eye(8 * 3 * 2)[:, :1],
        exemplars=torch.tensor([[0.0], [1.0]]),
        classes=torch.tensor([0, 1]),
        sources=torch.tensor([1, 0]),
        names=torch.tensor(list(b'["a", "b"]'), dtype=torch.uint8),
        limit=torch.tensor(5.0),
    )
    model = dict(
        type="PoseRecognizer",
        tasks=dict(upper=dict(kind="single_label", labels=["background", "wave"])),
        parts=dict(upper=["nose", "neck", "left_wrist"]),
        backbone=dict(type="JointEncoder"),
        heads=dict(upper=dict(type="KNNHead", k=1)),
    )
    content = dict(format="manet-checkpoint", version=1, progress=dict(seed=0, epoch=1))
    content["spec"] = json.dumps(dict(model=model, preprocessing={}, frame_rate=30))
    content["state_dict"] = {f"heads.upper.{key}": value for key, value in weights.items()}
    torch.save(content, tmp_path / "taught.pth")
    (found,) = manet.load_model(tmp_path / "taught.pth").predict(torch.full((1, 8, 18, 3), 180.0))
    assert found["upper"].tolist() == pytest.approx(torch.tensor([-15.0, -5]).softmax(0).tolist())
    assert found["upper.examples"][:, 0].tolist() == [1, 0]


def test_a_loop_that_does_not_suit_the_heads_is_refused(demoed, tmp_path):
    where = dict(data_root=demoed / "interviews", work_dir=tmp_path)
    descent = {"train_cfg": dict(_delete_=True, by_epoch=True, max_epochs=1)}
    with pytest.raises(ManetError, match="FitLoop"):
        manet.train("body_language/stage1", cfg_options=descent, **where)


def test_teaching_legs_that_nobody_shows_is_refused(demoed, tmp_path):
    shutil.copytree(demoed / "interviews", root := tmp_path / "data")
    for path in root.glob("joints/*.npy"):
        np.save(path, np.load(path) * ~np.isin(np.arange(56), range(26, 44)))
    with pytest.raises(ManetError, match=r"model\.heads\.lower=None"):
        manet.train("body_language/stage1", data_root=root, work_dir=tmp_path)


def test_one_file_holds_both_stages_and_predicts_what_the_tests_score(demoed, tmp_path):
    model = shutil.copy(demoed / "stage2/last.pth", tmp_path)
    joints = demoed / "interviews/joints/s09_00.npy"
    timeline = manet.predict(model, joints, out=tmp_path, fps=30).timeline
    steps, (whole,) = (
        [row for row in rows(demoed / stage / "scores.csv") if row["video"] == "s09_00"]
        for stage in ("stage1", "stage2")
    )
    for column in timeline.filter(regex="upper/|lower/"):
        # A test's scores say which bouts were dropped.
        kept = [i for i, r in enumerate(steps) if float(r[f"{column[:5]}/background"]) < 1]
        expected = [float(steps[i][column]) for i in kept]
        assert timeline[column][kept].tolist() == pytest.approx(expected, abs=1e-4)
    for column in timeline.filter(like="emotion/"):
        assert timeline[column].to_numpy() == pytest.approx(float(whole[column]), abs=1e-5)
