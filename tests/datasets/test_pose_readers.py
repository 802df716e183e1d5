"""Penn Action, MMAction2's pickles, coded intervals and sequences."""

import os
import pickle
import tarfile

import numpy as np
import pytest
from helpers import MOOD, dataset, standing, write_penn, write_poses, write_video

from manet import ManetError
from manet.datasets.dataset import read_split
from manet.datasets.readers.by_subject import Recordings
from manet.datasets.readers.intervals import Intervals
from manet.datasets.readers.penn_action import PennAction
from manet.datasets.readers.skeleton_pickle import SkeletonPickle
from manet.engine.config import load_config, tasks_of
from manet.pose.skeleton import JOINTS
from manet.tasks import Task

ACTION = {"action": Task("action", "single_label", ["bowl", "squat"])}
PARTS = {"upper": ["background", "wave", "clap"], "lower": ["background", "kick"]}
TASKS = {name: Task(name, "single_label", labels) for name, labels in PARTS.items()}
WRIST = JOINTS.index("left_wrist")


def test_the_real_penn_files_give_the_papers_split(real_data, tmp_path):
    with tarfile.open(real_data / "penn_action.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    tasks, reader = tasks_of(load_config("actions/penn_best")), PennAction(share=0.5)
    found = [reader.read(tmp_path / "penn_action", s, tasks) for s in ("train", "val", "test")]
    assert [len(reading.samples) for reading in found] == [606, 606, 1020]
    assert len({sample.name for reading in found for sample in reading.samples}) == 2232


def test_penns_flags_and_placeholders_do_not_reach_the_model(tmp_path):
    joints = standing(8)
    write_penn(tmp_path / "labels/1.mat", "bowl", -1, joints, visibility=1)
    write_penn(tmp_path / "labels/2.mat", "squat", -1, joints, visibility=0)
    joints[:, WRIST] = 1.5, 1, 0
    write_penn(tmp_path / "labels/3.mat", "squat", -1, joints)
    write_penn(tmp_path / "labels/4.mat", "strum_guitar", -1, joints)
    data = dataset("MotionDataset", tmp_path, [dict(type="PennAction")], ACTION, "test")
    assert [sample.labels["action"].tolist() for sample in data.samples] == [[1, 0], [0, 1], [0, 1]]
    for i in range(3):
        assert data[i]["views"][0, 0, WRIST, :2] == pytest.approx((35 * 2.4, 105 * 2.4))


def skeleton_file(root, protocol=2, **clip):
    content = dict(
        split=dict(train=["a"]), annotations=[dict(frame_dir="a", label=np.int64(1), **clip)]
    )
    (root / "poses.pkl").write_bytes(pickle.dumps(content, protocol))
    return SkeletonPickle("poses.pkl").read(root, "train", ACTION).samples[0]


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_skeleton_pickle_gives_the_person_who_moves(protocol, tmp_path):
    points = np.full((2, 4, 17, 2), 50, np.float16)
    points[1, :, 9, 0] += np.arange(4)  # COCO's left wrist
    sample = skeleton_file(
        tmp_path, protocol, keypoint=points, keypoint_score=np.full((2, 4, 17), 0.5)
    )
    assert sample.recording.tracks[0].joints[:, WRIST].tolist() == [
        [50 + t, 50, 0.5] for t in range(4)
    ]
    assert sample.labels["action"].tolist() == [0, 1]


def test_ntus_joints_are_projected_upright(tmp_path):
    points = np.full((1, 2, 25, 3), 0.25)
    points[0, :, 6] = 0.5, 1, 3  # Kinect's left wrist
    assert skeleton_file(tmp_path, keypoint=points).recording.tracks[0].joints[
        0, WRIST
    ].tolist() == [
        500,
        -1000,
        1,
    ]


def test_a_pickles_code_is_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(ManetError, match="never run"):
        skeleton_file(tmp_path, keypoint=Trap())
    assert not (tmp_path / "ran").exists()
    with pytest.raises(ManetError, match="no keypoints"):
        skeleton_file(tmp_path)


@pytest.fixture
def coded(tmp_path):
    """Reads a table about recordings a and b, which have 40 frames at 10 fps."""
    for name in "ab":
        write_poses(tmp_path / f"joints/{name}.npy", standing(40))

    def read(table, split="val", **options):
        (tmp_path / "intervals.csv").write_text(table)
        reader = Intervals(**{"fps": 10, "val": ["b"], "step": 0.5, **options})
        return reader.read(tmp_path, split, TASKS).samples

    return read


def classes(samples, task):
    vectors = [sample.labels.get(task) for sample in samples]
    return "".join("-" if v is None else str(v.argmax()) if v.any() else "?" for v in vectors)


@pytest.mark.parametrize(
    "table",
    [
        "recording,start_frame,end_frame,label\nb,10,19,wave\nb,15,29,kick\nb,35,39,clap",
        "Recording;Start;End;Label\nb.MP4;1;2;Wave\nb.MP4;0:01,5;3;kick\n\nb.MP4;3,5;0:00:04;CLAP",
    ],
)
def test_each_step_takes_the_label_in_its_middle_for_each_part(table, coded):
    steps = coded(table)
    assert [(step.start, step.end) for step in steps] == [(t, t + 4) for t in range(0, 40, 5)]
    assert (classes(steps, "upper"), classes(steps, "lower")) == ("00110002", "00011100")


def test_uncoded_time_is_background_only_in_a_complete_coding(coded):
    table = "recording,start,end,part,label\nb,0,1,,wave\na,0,1,,wave\na,0,4,lower,Not Visible"
    partial, complete = (coded(table, "train", windows=2, complete=c) for c in (False, True))
    assert {sample.name for sample in partial + complete} == {"a"}
    assert (classes(partial, "upper"), classes(partial, "lower")) == ("11??????", "-" * 8)
    assert classes(complete, "upper") == "1100"
    assert [sample.example for sample in complete[1:3]] == ["a 0.0 to 1.0 s", "a 1.0 to 4.0 s"]
    assert [sample.name for sample in coded(table, "test")] == ["a"] * 8 + ["b"] * 8


def test_a_later_interval_wins_in_training_as_in_scoring(coded):
    table = "recording,start,end,label\nb,0,1,wave\na,0,4,wave\na,1,3.5,clap"
    waves = [s for s in coded(table, "train", uncoded=0) if s.labels["upper"][1]]
    assert len(waves) == 8 and not any(1.001 < np.mean(s.step) < 3.5 for s in waves)


def test_a_rows_own_fps_holds_and_held_out_subjects_are_scored_at_test(coded):
    table = "recording,fps,start,end,label\nb,,0,1,wave\na,20,1,2,clap"
    steps = coded(table, "test", held_out=["a"])
    assert classes(steps, "upper") == "0022" + "-" * 8


def test_a_recordings_labels_reach_each_window_within_its_range(coded, tmp_path):
    coded("recording,start,end,label\nb,0,1,wave")
    (tmp_path / "labels.csv").write_text("recording,end_frame,happy,sad\nb,19,0,1")
    sources = [dict(type=t, fps=10, val=["b"]) for t in ("Intervals", "Recordings")]
    sources[1]["table"] = "labels.csv"
    samples = read_split(dict(root=tmp_path, sources=sources), TASKS | MOOD, "val").samples
    assert classes(samples, "mood") == "1" * 10 + "-" * 10


def test_left_and_right_classes_are_not_mirrored_into_each_other(coded, tmp_path):
    joints = standing(40)
    joints[:20, WRIST, 1] = joints[20:, JOINTS.index("right_wrist"), 1] = 100
    write_poses(tmp_path / "joints/a.npy", joints)
    for rows, mirrored in (("a,0,2,wave\na,2,4,clap", False), ("a,0,2,wave", True)):
        (tmp_path / "intervals.csv").write_text(f"recording,start,end,label\n{rows}")
        source = dict(type="Intervals", fps=10, uncoded=0)
        data = dataset(
            "MotionDataset", tmp_path, [source], TASKS, "train", window=0.5, augment=dict(flip=1)
        )
        assert (data[0]["views"][0, 0, WRIST, 1] > 0) == mirrored


def test_time_that_a_model_did_not_list_is_absence_not_background(tmp_path):
    (tmp_path / "s.csv").write_text("recording,start_frame,end_frame,label,score\nb,0,9,wave,1")
    (tmp_path / "labels.csv").write_text("recording,end_frame,happy,sad\nb,39,0,0")
    source = dict(type="Recordings", table="labels.csv", fps=10, val=["b"])
    data = dataset(
        "SequenceDataset",
        tmp_path,
        [source],
        MOOD,
        "val",
        sequences="s.csv",
        parts=PARTS,
        length=None,
    )
    assert data[0]["views"].tolist() == [[[0, 0, 0, 0.25, 0]]]


def test_examples_are_drawn_for_each_class(coded):
    table = "recording,start,end,label\nb,0,1,wave\na,3,4,clap\n"
    table += "".join(f"a,{t},{t + 1},wave\n" for t in range(3))
    draws = [coded(table, "train", examples=2, draw=i, windows=1, uncoded=0) for i in range(6)]
    assert {"".join(sorted(classes(draw, "upper"))) for draw in draws} == {"112"}
    assert len({tuple(sample.start for sample in draw) for draw in draws}) > 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,b,1,2,waev", "line 3: 'waev' is not a label.*'wave'"),
        ("b,b,2,1,wave", "line 3: the interval ends before"),
        ("b,b,50,60,wave", "line 3: 50.0 to 60.0 s is outside.*fps"),
        ("b,c,1,2,wave", "line 3: b has the subject b further up"),
        ("c,b,1,2,wave", "line 3: .*c.npy does not exist"),
        ("b,b,1 s,2,wave", "not seconds or a time"),
    ],
)
def test_a_bad_interval_is_named(row, message, coded):
    with pytest.raises(ManetError, match=message):
        coded(f"recording,subject,start,end,label\nb,b,0,1,clap\n{row}")


def test_a_subject_that_is_not_there_is_not_silently_trained_on(coded):
    with pytest.raises(ManetError, match="no subject bb"):
        coded("recording,start,end,label\nb,0,1,clap", val=["bb"])


def test_a_window_lasts_as_long_at_any_frame_rate(tmp_path):
    views = []
    for fps in (10, 60):
        joints = standing(4 * fps)
        joints[:, WRIST, 0] += 20 * np.arange(4 * fps) / fps
        write_poses(tmp_path / "joints/b.npy", joints)
        (tmp_path / "intervals.csv").write_text("recording,start,end,label\nb,0,1,wave")
        source = dict(type="Intervals", fps=fps, val=["b"])
        views.append(
            dataset("MotionDataset", tmp_path, [source], TASKS, "val", window=2)[10]["views"][0]
        )
    for view in views:
        assert view[-1, WRIST, 0] - view[0, WRIST, 0] == pytest.approx(2 * 20 * 2.4)


@pytest.mark.parametrize(
    ("length", "stride", "waves"),
    [(7, 3, [3 / 7, 2 / 7, 0, 0]), (1, 1, [0, 0, 1, 1, 1] + [0] * 11), (None, 1, [3 / 16])],
)
def test_histograms_count_each_parts_steps(length, stride, waves, tmp_path):
    table = "recording,part,start_frame,end_frame,label\nb,,4,9,wave\nb,lower,0,31,not visible"
    (tmp_path / "sequences.csv").write_text(table)
    (tmp_path / "labels.csv").write_text("recording,end_frame,happy,sad\nb,31,0,0")
    source = dict(type="Recordings", table="labels.csv", fps=10, val=["b"])
    tasks = {"mood": Task("mood", "multi_label", ["background", "happy", "sad"])}
    options = dict(sequences="sequences.csv", parts=PARTS, length=length, stride=stride)
    item = dataset("SequenceDataset", tmp_path, [source], tasks, "val", **options)[0]
    np.testing.assert_allclose(item["views"][0], [[0, 0, 1 - w, w, 0] for w in waves], atol=1e-6)
    assert item["labels"]["mood"].tolist() == [1, 0, 0]


def test_recordings_are_split_by_subject(tmp_path):
    (tmp_path / "l.csv").write_text(
        "recording,subject,happy,sad\na,1,0,1\nb,2,1,1\nc,1,0,0\nd,3,1,0"
    )
    reader = Recordings("l.csv", fps=30, val=[1], held_out=["3"])
    found = [reader.read(tmp_path, split, MOOD).samples for split in ("train", "val", "test")]
    assert [[sample.name for sample in own] for own in found] == [["b"], ["a", "c"], ["d"]]


def test_flow_measures_a_shift_and_turns_round_in_a_mirror(tmp_path):
    texture = (
        np.random.default_rng(0).integers(0, 255, (16, 32, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    )
    write_video(
        tmp_path / "videos/a.mp4", [np.roll(texture, 2 * t, 1)[:, :64].copy() for t in range(9)]
    )
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/train.csv").write_text("video,happy,sad\na.mp4,1,0")
    for flip, pixels in ((0, 2), (1, -2)):
        options = dict(crop=dict(size=64, area=(1, 1), flip=flip), tube=dict(size=64), cache=False)
        frames = dict(type="SpreadFrames", length=2)
        data = dataset(
            "FlowDataset",
            tmp_path,
            [dict(type="OwnTable")],
            MOOD,
            "train",
            frames=frames,
            **options,
        )
        flow = (np.median(data[0]["views"], axis=(0, 1, 2, 3)) - 128) * 20 / 127
        assert flow == pytest.approx([pixels, 0] * 5, abs=0.2)
