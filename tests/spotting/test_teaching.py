"""Teaching on gestures and postures whose true bouts are known."""

import numpy as np
import pandas as pd
import pytest
from helpers import standing, write_coding, write_poses

import manet

FPS = 20
# How far each joint is moved at the height of a behaviour, in pixels.
MOVES = {
    "raise": {7: (10, -170), 6: (20, -60)},
    "reach": {7: (100, -105), 6: (45, -55), 4: (-100, -105), 3: (-45, -55)},
    "fold": {7: (-60, -60), 4: (60, -60)},
    "high": {7: (10, -200), 6: (10, -110), 4: (-10, -200), 3: (-10, -110)},
    "crouch": {9: (-45, -35), 12: (45, -35), 10: (0, -80), 13: (0, -80)},
    "kick": {12: (50, -30), 13: (120, -70)},
    "kick right": {9: (-50, -30), 10: (-120, -70)},
    "scratch": {7: (-5, -135), 6: (25, -50)},
}


def performing(script, seconds, seed=0, held=()):
    """A gesture swells and fades. What is `held` takes 0.3 seconds to come and to go."""
    times, joints = np.arange(seconds * FPS) / FPS, standing(seconds * FPS)
    for label, start, end in script:
        inside = np.minimum(times - start, end - times).clip(0)
        height = (
            (inside / 0.3).clip(0, 1) if label in held else np.sin(np.pi * inside / (end - start))
        )
        for joint, move in MOVES[label].items():
            joints[:, joint, :2] += height[:, None] * move
    return joints + np.random.default_rng(seed).normal(0, 1, joints.shape) * (1, 1, 0)


def in_turn(labels, length, every, count=6):
    return [
        (label, 2 + i * every, 2 + i * every + length) for i, label in enumerate(labels * count)
    ]


def teach(folder, joints, coded, *corrections):
    write_poses(folder / "poses/lesson.npy", joints)
    coding = write_coding(folder / "coding.csv", "lesson", coded)
    return manet.teach(coding, *corrections, poses=folder / "poses", out=folder / "m.pth", fps=FPS)


def predict(model, joints, name="new"):
    path = write_poses(model.path.parent / f"{name}.npy", joints)
    return manet.predict(model.path, path, out=model.path.parent / name, fps=FPS)


def assert_found(result, script, within):
    script = sorted(script, key=lambda row: row[1])
    assert result.bouts.label.tolist() == [label for label, *_ in script]
    times = result.bouts[["start", "end"]].to_numpy()
    assert times == pytest.approx(np.array([row[1:] for row in script]), abs=within)


def test_brief_gestures_are_found_as_the_check_promises(tmp_path):
    script = in_turn(["raise", "reach"], 0.3, 2)
    model = teach(tmp_path, performing(script, 28), script)
    assert model.accuracy == {"body/raise": 100, "body/reach": 100}
    assert_found(predict(model, performing(script, 28, seed=1)), script, 0.11)


@pytest.fixture(scope="module")
def gestures(tmp_path_factory):
    script = in_turn(["raise", "kick", "kick right"], 1.2, 3)
    return teach(tmp_path_factory.mktemp("gestures"), performing(script, 58), script)


def test_repeats_count_separately_and_mirror_images_stay_apart(gestures):
    script = [*in_turn(["raise"], 1.2, 1.2, count=4), ("kick right", 9, 10.3), ("kick", 12, 13)]
    assert_found(predict(gestures, performing(script, 16, seed=1)), script, 0.4)


def test_a_leg_class_is_not_visible_from_the_waist_up_while_an_arm_class_is(gestures):
    joints = performing(script := [("raise", 2, 3.2), ("kick", 5, 6.2)], 8, seed=1)
    joints[:, 8:14] = 0
    result = predict(gestures, joints, "waist")
    assert_found(result, script[:1], 0.4)
    summary = result.summary.set_index("label")
    assert summary["count"].isna().to_dict() == {"raise": False, "kick": True, "kick right": True}
    assert summary.visible_time.tolist() == pytest.approx([8, 0, 0], abs=0.1)
    assert result.timeline["body/kick"].isna().all()


def test_the_timeline_keeps_the_scores_of_a_dropped_bout(gestures):
    path = write_poses(gestures.path.parent / "one.npy", performing([("raise", 2, 3.2)], 6))
    found = manet.predict(gestures.path, path, out=path.with_suffix(""), fps=FPS, shortest=3)
    assert found.bouts.empty and found.timeline["body/raise"].max() > 0.9


def test_long_postures_taught_from_excerpts_count_once(tmp_path):
    script = [("fold", 0, 120), ("high", 120, 240)]
    excerpts = [(x, t, t + 4) for x, start, _ in script for t in range(start + 8, start + 115, 19)]
    joints = performing(script, 240, held=MOVES)
    sway = np.sin(np.arange(len(joints)) / FPS / 7)[:, None, None]
    joints[:, [4, 7], :2] += 8 * sway
    assert_found(predict(teach(tmp_path, joints, excerpts), joints), script, 2)


def test_behaviours_that_were_coded_together_are_found_and_scored_together(tmp_path):
    outer = in_turn(["crouch"], 6, 10)
    script = outer + [("reach", start + 2, start + 4) for _, start, _ in outer]
    model = teach(tmp_path, performing(script, 62, held=["crouch"]), script)
    other = [("crouch", 2, 9), ("reach", 4, 6), ("crouch", 12, 18), ("reach", 22, 24)]
    assert_found(predict(model, performing(other, 27, seed=1, held=["crouch"])), other, 0.6)
    wrong = write_coding(tmp_path / "truth.csv", "new", [("crouch", 2, 4), *other[1:]])
    metrics = manet.score(tmp_path / "new", labels=wrong)
    assert metrics["body/frame_F1"] == pytest.approx(100 * 2 * 8 / (8 + 13), abs=5)
    assert metrics["agreement/crouch/kappa"] < 0.7 < metrics["agreement/reach/kappa"]


@pytest.mark.parametrize("how", ["verdicts", "deleted"])
def test_rejected_bouts_are_no_longer_found(how, tmp_path):
    script, mixed = in_turn(["raise"], 1.2, 3), in_turn(["raise", "scratch"], 1.2, 3, count=4)
    model = teach(tmp_path, performing(script, 21), script)
    before = predict(model, performing(mixed, 27, seed=1))
    assert len(before.bouts) == 8
    path = tmp_path / "new" / ("doubtful.csv" if how == "verdicts" else "bouts.csv")
    table = pd.read_csv(path)
    is_true = (table.start - 1) % 6 < 3
    table = (
        table.assign(verdict=np.where(is_true, "Yes", "no"))
        if "verdict" in table
        else table[is_true]
    )
    table.to_csv(path, index=False)
    (tmp_path / "new.npy").rename(tmp_path / "poses/new.npy")
    model = teach(tmp_path, performing(script, 21), script, path)
    assert_found(predict(model, performing(mixed, 27, seed=2), "third"), mixed[::2], 0.4)


def test_one_label_for_each_recording_is_a_coding(tmp_path):
    labels = {f"{label}{i}": label for label in ("fold", "high") for i in range(3)}
    for seed, (name, label) in enumerate(labels.items()):
        write_poses(tmp_path / f"{name}.npy", performing([(label, -1, 9)], 4, seed, held=MOVES))
    pd.Series(labels, name="mood").rename_axis("recording").to_csv(tmp_path / "labels.csv")
    model = manet.teach(tmp_path / "labels.csv", out=tmp_path / "m.pth", fps=FPS)
    assert model.accuracy == {"body/fold": 100, "body/high": 100}
    assert_found(predict(model, performing([("high", -1, 9)], 5, 9, MOVES)), [("high", 0, 5)], 0.2)
