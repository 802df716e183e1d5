"""`teach`, `predict`, `score` and `clips`, as a user runs them."""

import csv
from itertools import combinations, pairwise
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from helpers import (
    NARROW,
    OUT,
    SCRIPT,
    UP,
    acting,
    reduced,
    standing,
    write_coding,
    write_poses,
    write_recordings,
    write_video,
)
from sklearn.metrics import cohen_kappa_score

import manet
from manet import ManetError
from manet.cli import main
from manet.coding.formats import read_coding
from manet.engine.config import load_config
from manet.inference import predictor
from manet.inference.predictor import Predictor
from manet.inference.taught import TaughtPredictor
from manet.video.probe import probe
from manet.video.shots import segments

QUICK = {"train_cfg.max_epochs": 1, "train_dataloader.num_workers": 0, "val_dataloader": None}


@pytest.fixture(scope="module")
def predicted(taught, tmp_path_factory):
    """Another rate than the lesson's, and nobody there from 8 to 12 seconds."""
    folder = tmp_path_factory.mktemp("predicted")
    joints = acting([(OUT, 1, 3), (UP, 5, 7), (UP, 13, 15)], 16, 25, seed=1) * (0.25, 0.25, 1)
    joints[200:300] = 0
    write_poses(folder / "talk #1.npy", joints)
    write_video(folder / "talk #1.mp4", np.full((400, 120, 160, 3), 120, np.uint8))
    return manet.predict(taught.path, folder, out=folder / "out", video=True), folder / "out"


def test_teaching_reports_each_class_and_finds_the_mislabelled_example(taught, tmp_path):
    assert taught.accuracy == {f"body/{UP}": 100, f"body/{OUT}": 100} and not taught.suspects
    write_poses(tmp_path / "b.npy", acting([*SCRIPT, (UP, 26, 28), (UP, 30, 32)], 34, 10))
    coding = write_coding(tmp_path / "c.csv", "b", [*SCRIPT, (UP, 26, 28), (OUT, 30, 32)])
    found = manet.teach(coding, out=tmp_path / "m.pth", fps=10)
    assert found.suspects == [f"b 30.0 to 32.0 s is coded {OUT}, but looks like {UP}."]
    with pytest.raises(ManetError, match="not a taught model"):
        manet.teach(coding, out=coding, fps=10)
    with pytest.raises(ManetError, match="--fps"):
        manet.teach(coding, out=tmp_path / "m.pth")


def test_a_taught_model_is_not_for_a_config(taught):
    with pytest.raises(ManetError, match="was taught, and has no config"):
        manet.test("body_language/stage1", taught.path)


def test_bouts_are_found_on_time_and_absence_has_no_scores(predicted):
    result, _ = predicted
    assert result.bouts.label.tolist() == [OUT, UP, UP]
    assert result.bouts[["start", "end"]].to_numpy() == pytest.approx(
        np.array([(1, 3), (5, 7), (13, 15)]), abs=0.41
    )
    assert set(result.bouts.examples[0].split("; ")) == {
        f"lesson {t}.0 to {t + 2}.0 s" for t in (6, 14, 22)
    }
    empty = result.timeline[result.timeline[f"body/{UP}"].isna()]
    assert (empty.start.min(), empty.end.max()) == pytest.approx((8, 12), abs=0.61)
    row = result.summary.set_index("label").loc[UP]
    assert (row["count"], row.latency) == (2, result.bouts.start[1])
    assert row.total_time == pytest.approx(4, abs=0.81)
    assert [len(panel.patches) for panel in result.plot().axes] == [3]


def test_labels_stay_text_in_the_files(predicted):
    result, out = predicted
    with (out / "bouts.csv").open() as file:
        assert [row["label"] for row in csv.DictReader(file)] == [f"'{OUT}", UP, UP]
    for name in ("bouts.csv", "talk #1.eaf"):
        read = [(Path(e.recording).name, e.label, e.start, e.end) for e in read_coding(out / name)]
        assert read == list(result.bouts[["recording", "label", "start", "end"]].itertuples(False))
    assert UP not in (out / "report.html").read_text()


def test_the_overlay_has_every_frame_at_its_time_and_nobody_in_the_gap(predicted):
    with av.open(str(predicted[1] / "talk #1.overlay.mp4")) as video:
        frames = [(f.time, f.to_ndarray(format="gray").std()) for f in video.decode(video=0)]
    assert [time for time, _ in frames] == pytest.approx(np.arange(400) / 25)
    assert frames[100][1] > 3 and frames[250][1] < 1


def test_agreement_with_a_coder_is_scikit_learns_kappa(predicted, tmp_path):
    result, out = predicted
    script = [(OUT, 1, 3), (UP, 4, 7), (OUT, 13, 15)]
    metrics = manet.score(out, labels=write_coding(tmp_path / "human.csv", "talk #1.mp4", script))
    middles = result.timeline.dropna()[["start", "end"]].mean(axis=1) - 1e-4
    ours, theirs = (
        [next((label for label, a, b in side if a <= time < b), "") for time in middles]
        for side in (result.bouts[["label", "start", "end"]].to_numpy(), script)
    )
    assert metrics["body/kappa"] == pytest.approx(100 * cohen_kappa_score(ours, theirs))


def test_edited_results_are_kept_and_a_broken_file_stops_no_other(taught, tmp_path, capsys):
    write_poses(tmp_path / "in/good.npy", acting(SCRIPT[:1], 6, 10))
    (tmp_path / "in/bad.npy").write_text("no")
    arguments = [
        "predict",
        str(taught.path),
        str(tmp_path / "in"),
        "--out",
        str(tmp_path),
        "--fps=10",
    ]
    assert main(arguments) == main(arguments) == 1
    assert "FAILED bad" in capsys.readouterr().err
    assert pd.read_csv(tmp_path / "bouts.csv").recording.tolist() == ["good"]
    (tmp_path / "good.eaf").write_text("corrected by hand")
    assert main(arguments) == 1 and "was edited" in capsys.readouterr().err
    assert (tmp_path / "good.eaf").read_text() == "corrected by hand"


def test_a_result_that_is_edited_while_a_prediction_runs_is_kept(taught, tmp_path, monkeypatch):
    write_poses(joints := tmp_path / "a.npy", acting(SCRIPT[:1], 6, 10))
    find = TaughtPredictor.find

    def slow(*arguments):
        (tmp_path / "bouts.csv").write_text("corrected")
        return find(*arguments)

    monkeypatch.setattr(TaughtPredictor, "find", slow)
    with pytest.raises(ManetError, match="was edited"):
        manet.predict(taught.path, joints, out=tmp_path, fps=10)
    assert (tmp_path / "bouts.csv").read_text() == "corrected"


def test_a_first_stage_predicts_in_the_steps_that_it_was_trained_on(tmp_path):
    root = write_recordings(tmp_path / "data", cfg := load_config("body_language/stage1"))
    options = reduced(cfg) | {"val_dataloader": None}
    options["dataset.sources"][0]["step"] = 0.5
    last = manet.train(cfg.filename, data_root=root, work_dir=tmp_path, cfg_options=options)
    found = manet.predict(last, root / "joints/c.npy", out=tmp_path, fps=10)
    assert found.timeline.start.tolist() == [0, 0.5, 1, 1.5]


def test_an_observation_longer_than_its_video_is_refused(predicted, tmp_path):
    table = "Media file,Total length,Behavior,Start (s),Stop (s)\ntalk #1.mp4,40,wave,5,7"
    (tmp_path / "c.csv").write_text(table)
    with pytest.raises(ManetError, match="lasts 40 s"):
        manet.teach(tmp_path / "c.csv", poses=predicted[1].parent, out=tmp_path / "m.pth")


@pytest.fixture(scope="module")
def clip_model(synthetic, tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("clip"), {"dataset.cache": False}
    options["dataset.sources"] = [dict(type="BoME")]
    options |= {"model.heads.emotion": None, "model.fusion": None, "model.bridge_loss": None}
    last = manet.train("demo", data_root=synthetic, work_dir=folder, cfg_options=options | QUICK)
    manet.test(folder / "config.py", last)
    return last


def test_a_clip_gets_the_scores_that_a_test_gives_it(clip_model, synthetic, tmp_path):
    tested = pd.read_csv(clip_model.with_name("scores.csv"))
    for i, row in tested[:6].iterrows():
        joints = (synthetic / "joints" / row.video).with_suffix(".npy")
        inputs = dict(poses=joints, person=row.person, out=tmp_path / str(i))
        found = manet.predict(clip_model, synthetic / "videos" / row.video, **inputs).timeline
        np.testing.assert_allclose(
            found.filter(like="lma/"), [row.filter(like="lma/").tolist()], atol=2e-6
        )


def moving_video(folder, fps):
    """Six seconds that brighten steadily."""
    levels = np.linspace(0, 250, 6 * fps, endpoint=False)
    write_video(
        folder / "a.mp4", [np.full((48, 48, 3), level, np.uint8) for level in levels], rate=fps
    )
    write_poses(folder / "a.npy", standing(6 * fps) * (0.08, 0.08, 1))
    return folder


def test_a_window_lasts_as_long_at_60_fps(clip_model, tmp_path, monkeypatch):
    spans, score = [], Predictor.outputs

    def spy(self, contents):
        view = self.input.item(contents[0], None)["views"][0]
        spans.append(int(view[-1, 16, 16, 0]) - int(view[0, 16, 16, 0]))
        return score(self, contents)

    monkeypatch.setattr(Predictor, "outputs", spy)
    for fps in (25, 60):
        found = manet.predict(
            clip_model, moving_video(tmp_path / str(fps), fps), out=tmp_path, window=2
        )
        assert found.timeline.end.tolist() == [2, 4, 6]
    assert spans == pytest.approx([14 / 25 * 250 / 6] * 6, abs=2.5)


def test_a_killed_prediction_resumes(clip_model, tmp_path, monkeypatch):
    monkeypatch.setattr(predictor, "SAVE_EVERY", 0)
    inputs, calls, score = moving_video(tmp_path / "in", 25), [], Predictor.outputs
    whole = manet.predict(clip_model, inputs, out=tmp_path / "whole", window=1).timeline

    def killed(self, contents):
        calls.append(1)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return score(self, contents)

    monkeypatch.setattr(Predictor, "outputs", killed)
    with pytest.raises(KeyboardInterrupt):
        manet.predict(clip_model, inputs, out=tmp_path / "out", window=1)
    assert manet.predict(clip_model, inputs, out=tmp_path / "out", window=1).timeline.equals(whole)
    assert len(calls) == 6 + 1


def test_segments_end_at_changes_and_stay_under_300_frames():
    scenes = np.repeat(np.random.default_rng(0).random((4, 432)), [40, 3400, 100, 60], axis=0)
    found = list(segments(scenes + np.random.default_rng(1).normal(0, 0.01, scenes.shape), 25))
    assert {40, 3440, 3540, 3600} <= {stop for _, stop in found}
    assert [first for first, _ in found[1:]] == [stop for _, stop in found[:-1]]
    assert all(25 <= stop - first < 300 for first, stop in found)


def test_segments_have_the_least_scatter_of_all_partitions():
    pictures = np.random.default_rng(0).normal(size=(12, 3))

    def cost(edges):
        return sum(2 + pictures[a:b].var(axis=0).sum() * (b - a) for a, b in pairwise(edges))

    partitions = ((0, *cuts, 12) for n in range(6) for cuts in combinations(range(1, 12), n))
    best = min((edges for edges in partitions if np.diff(edges).min() >= 2), key=cost)
    assert len(best) > 3 and list(segments(pictures, 2, penalty=2)) == list(pairwise(best))


def test_clips_drop_the_motionless_and_their_sheet_trains(tmp_path):
    levels = np.repeat([20, 120, 220, 60, 170, 250], 50)
    write_video(tmp_path / "in/film.mp4", [np.full((48, 48, 3), v, np.uint8) for v in levels])
    joints = acting([(UP, t, t + 1) for t in (0, 4, 6, 8, 10)], 12, 25)
    write_poses(tmp_path / "in/film.npy", joints * (0.1, 0.1, 1))
    sheet = manet.clips(tmp_path / "in", out=tmp_path / "out").sheet
    rows = pd.read_csv(sheet)
    assert rows.source_start.tolist() == [0, 4, 6, 8, 10] and rows.split.tolist()[3:] == [
        "train",
        "val",
    ]
    assert len(list(tmp_path.glob("out/who/film/*_0.jpg"))) == 5
    rows.iloc[:, 5:] = np.arange(55).reshape(5, 11) % 5
    rows.to_csv(sheet, index=False)
    with pytest.raises(ManetError, match="may hold your work"):
        manet.clips(tmp_path / "in", out=tmp_path / "out")
    write_video(own := tmp_path / "mine/videos/film/0000.mp4", np.zeros((2, 16, 16, 3), np.uint8))
    with pytest.raises(ManetError, match="is not ours"):
        manet.clips(tmp_path / "in", out=tmp_path / "mine")
    assert probe(own).frames == 2

    small = {"model.backbone": dict(arch={"_delete_": True, **NARROW}, pretrained=None)}
    small |= {"dataset.tube.size": 32, "dataset.crop.size": 32, **QUICK}
    config = tmp_path / "out/config.py"
    assert manet.train(config, work_dir=tmp_path / "run", cfg_options=small).exists()
    item = manet.check(config, work_dir=tmp_path, cfg_options=small)["train"][1]
    assert item["labels"]["lma"].tolist() == [1] * 8 + [0, 1]
    assert np.median(item["views"]) == pytest.approx(220, abs=3)
