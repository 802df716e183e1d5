"""Own tables: as people save them, and what is said about bad ones."""

import numpy as np
import pytest
from helpers import counting_video, own_dataset, write_joints

from manet import ManetError
from manet.datasets.readers.by_subject import Recordings
from manet.tasks import Task

CLEAN = "video,group,happy,sad\nin/é a.mp4,x,0.9,0.5\nin/é a.mp4,y,,1\n"
ACTION = {"action": Task("action", "single_label", ["sit_down", "run"])}


@pytest.fixture
def root(tmp_path):
    counting_video(tmp_path / "videos/in/é a.mp4", frames=10)
    counting_video(tmp_path / "videos/a.mp4", frames=10)
    return tmp_path


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.", "0,"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("0.9", "TRUE").replace("0.5", "false"),
        CLEAN.replace("video,group,happy", '"Video ",GROUP,Happy'),
        "Coding of 2026, first round\nVideo\n\n" + CLEAN,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(table, root):
    data = own_dataset(root, table)
    assert [(s.name, s.group) for s in data.samples] == [("in/é a.mp4", "x"), ("in/é a.mp4", "y")]
    np.testing.assert_equal([s.labels["mood"] for s in data.samples], [[1, 0], [np.nan, 1]])
    assert "whole frame is used" in data.notes[0]


def test_class_names_become_one_hot_labels(root):
    data = own_dataset(root, "video,action\na.mp4,run\na.mp4,Sit down\na.mp4,\n", ACTION)
    np.testing.assert_equal([s.labels.get("action") for s in data.samples], [[0, 1], [1, 0], None])
    with pytest.raises(ManetError, match=r"line 2: 'rum' is not a label.*Did you mean 'run'"):
        own_dataset(root, "video,action\na.mp4,rum\n", ACTION)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "no header with a column 'video'"),
        ("video,happy,sad\n", "has no rows"),
        ("video,angry\na.mp4,1\n", "no label columns"),
        ("video,happy,sadd\na.mp4,1,0\n", "needs a column 'Sad'. Did you mean 'sadd'"),
        ("video,happy,sad,Sad\na.mp4,1,0,1\n", "'sad' twice"),
        ("video,happy,sad\n\na.mp4,1,3\n", "line 3: Sad is 3, but must be from 0 to 1"),
        ("video,happy,sad\na.mp4,1,often\n", "line 2: Sad is 'often', not a number"),
        ("video,happy,sad\na.mp4,0,9,0\n", "line 2: expected 3 cells, found 4"),
        ("video,happy,sad\n,1,0\n", "line 2: video is empty"),
        ("video;end_frame;happy;sad\na.mp4;1.000;1;0\n", "not a plain whole number"),
        ("video,start frme,happy,sad\na.mp4,3,1,0\n", "Did you mean 'start_frame'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, message, root):
    with pytest.raises(ManetError, match=message):
        own_dataset(root, table)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.mp4,0,,,a.npy", "gone.mp4 does not exist"),
        ("text.mp4,0,,,a.npy", "text.mp4 cannot be read as video"),
        ("a.mp4,0,,,gone.npy", "gone.npy does not exist"),
        ("a.mp4,0,,,pickled.npy", "pickled.npy is not a readable .npy"),
        ("a.mp4,0,,,narrow.npy", "shape (4, 53)"),
        ("a.mp4,0,,,fractions.npy", "must be in pixels"),
        ("a.mp4,0,,,far.npy", "far outside the 64×48 frame"),
        ("a.mp4,3,,,", "(it has 0, 1)"),
        ("a.mp4,,,,", "names no person"),
        ("a.mp4,0,0,10,", "frame 10 is past the end"),
        ("a.mp4,0,5,2,", "before it starts"),
        ("a.mp4,0,5,9,", "in none from 5 to 9"),
    ],
)
def test_a_bad_row_is_named_and_never_replaced(row, message, root):
    write_joints(root / "joints/a.npy", [(0, 0, 5, 5, 30, 30), (0, 1, 5, 5, 30, 30)])
    write_joints(root / "joints/fractions.npy", [(0, 0, 0.1, 0.1, 0.6, 0.9)])
    write_joints(root / "joints/far.npy", [(0, 0, 500, 500, 600, 600)])
    np.save(root / "joints/pickled.npy", np.array([{}]))
    np.save(root / "joints/narrow.npy", np.ones((4, 53)))
    (root / "videos/text.mp4").write_text("not a video")
    header = "video,person,start_frame,end_frame,joints,happy,sad"
    data = own_dataset(root, f"{header}\n{row},1,0\n")
    (fault,) = data.faults
    assert "val.csv, line 2: " in fault and message in fault
    assert not data.samples and not data.left_out


@pytest.mark.parametrize(("on_disk", "in_table"), [("\u00e9", "e\u0301"), ("e\u0301", "\u00e9")])
def test_an_accent_is_found_however_the_table_and_the_disk_spell_it(on_disk, in_table, tmp_path):
    counting_video(tmp_path / f"videos/Ren{on_disk} 1/a.mp4")
    data = own_dataset(tmp_path, f"video,happy,sad\nRen{in_table} 1\\a.mp4,1,0\n")
    assert (len(data), data.faults) == (1, [])


def test_a_subject_in_another_letter_case_stays_in_their_own_split(tmp_path):
    (tmp_path / "t.csv").write_text("recording,subject,action\na,Anna,run\nb,anna,run\nc,ben,run")
    reader = Recordings("t.csv", fps=30, val=["ANNA"])
    assert [s.name for s in reader.read(tmp_path, "train", ACTION).samples] == ["c"]
    assert [s.group for s in reader.read(tmp_path, "val", ACTION).samples] == ["Anna"] * 2
