"""Each file that a user gives is used or named."""

import pytest
from helpers import standing, write_openpose, write_poses

from manet import ManetError
from manet.coding.interval import Interval
from manet.coding.matching import by_recording
from manet.recordings.finding import find_recordings


def tree(root, *names):
    for name in names:
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("_json"):
            write_openpose(path, standing(2))
        elif name.endswith(".npy"):
            write_poses(path, standing(2))
        else:
            path.write_text("x")
    return root


def found(root, *arguments, **options):
    return {
        name: tuple(path and path.relative_to(root).as_posix() for path in paths)
        for name, *paths in find_recordings(*arguments, **options)
    }


def test_every_kind_of_video_is_found_and_other_files_are_named(tmp_path, capsys):
    videos = ["a.wmv", "b.MPEG", "c.m2ts", "d.mxf", "site/p1/s.mp4", "site/p2/s.mp4"]
    ours = ["results/timeline.csv", "results/a.overlay.mp4", "._a.wmv"]
    tree(tmp_path, *videos, *ours, "notes.docx", "site/clip.braw")
    assert found(tmp_path, [tmp_path]) == {name.split(".")[0]: (name, None) for name in videos}
    said = capsys.readouterr().err
    assert "notes.docx" in said and "clip.braw" in said and "results" not in said


def test_poses_go_with_their_video_as_each_tool_lays_them_out(tmp_path):
    tree(tmp_path, "videos/cam01.mp4", "pose/cam01_json", "videos/cam02.mp4", "pose/cam02_json")
    tree(tmp_path, "walk.mp4", "walk.npy")
    assert found(tmp_path, [tmp_path]) == {
        "cam01": ("videos/cam01.mp4", "pose/cam01_json"),
        "cam02": ("videos/cam02.mp4", "pose/cam02_json"),
        "walk": ("walk.mp4", "walk.npy"),
    }


def test_poses_without_a_video_keep_their_name_and_take_the_videos_coding(tmp_path):
    names = [*found(tree(tmp_path, "cam01_json"), [tmp_path])]
    assert names == [*by_recording([Interval("cam01", "", "wave", 0, 1)], names, "")]
    assert names == ["cam01_json"]


def test_poses_beside_a_video_that_is_given_alone_are_named(tmp_path, capsys):
    tree(tmp_path, "walk.mp4", "walk.npy")
    assert found(tmp_path, [tmp_path / "walk.mp4"]) == {"walk": ("walk.mp4", None)}
    assert "walk.npy" in capsys.readouterr().err


def test_one_set_of_poses_is_not_given_to_two_videos_of_its_name(tmp_path):
    tree(tmp_path, "v/anna/s.mp4", "v/ben/s.mp4", "flat/s.npy", "p/anna/s.npy", "p/ben/s.npy")
    with pytest.raises(ManetError, match="may be of anna/s or of ben/s"):
        find_recordings([tmp_path / "v"], tmp_path / "flat")
    assert found(tmp_path, [tmp_path / "v/ben/s.mp4"], tmp_path / "p") == {
        "ben/s": ("v/ben/s.mp4", "p/ben/s.npy")
    }


def test_poses_of_another_site_or_number_are_not_taken(tmp_path):
    tree(tmp_path, "v/zurich/p1/s.mp4", "p/bern/p1/s_json", "one/p01.mp4", "one/p02_json")
    with pytest.raises(ManetError, match="holds no poses named like"):
        find_recordings([tmp_path / "v/zurich"], tmp_path / "p")
    assert [*found(tmp_path, [tmp_path / "one"])] == ["p01", "p02_json"]
    tree(tmp_path, "lone/walk.mp4", "lone/output_json")
    assert found(tmp_path, [tmp_path / "lone"]) == {"walk": ("lone/walk.mp4", "lone/output_json")}


def test_a_pattern_that_the_shell_left_is_expanded(tmp_path):
    tree(tmp_path, "anna/s.mp4", "ben/s.mp4")
    assert [*found(tmp_path, [f"{tmp_path}/*/*.mp4"])] == ["anna/s", "ben/s"]
