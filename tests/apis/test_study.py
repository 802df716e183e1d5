"""A folder of results grows with its study, and nothing of the user's is lost."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import OUT, SCRIPT, UP, acting, blank_video, write_coding, write_people, write_poses

import manet
from manet import ManetError
from manet.coding.formats import read_coding
from manet.visualization.report import read_report

TABLES = ("timeline.csv", "bouts.csv", "summary.csv")
QUARTER = (0.25, 0.25, 1)


def gesture(label, seed=1):
    return acting([(label, 2, 4)], 6, 10, seed)


def found(out):
    bouts = pd.read_csv(out / "bouts.csv", dtype=str)
    return sorted(zip(bouts.recording, bouts.person, bouts.label.str.lstrip("'"), strict=True))


def contents(out):
    return {name: sorted((out / name).read_text().splitlines()) for name in TABLES}


def test_adding_recordings_gives_the_tables_of_one_call(taught, tmp_path):
    a, b = (write_poses(tmp_path / f"{n}.npy", gesture(g)) for n, g in (("a", UP), ("b", OUT)))
    manet.predict(taught.path, a, b, out=tmp_path / "once", fps=10)
    for joints in (a, b, a):
        manet.predict(taught.path, joints, out=tmp_path / "out", fps=10)
        (tmp_path / "out/a.eaf").unlink(missing_ok=True)
    assert contents(tmp_path / "out") == contents(tmp_path / "once")
    assert [r["name"] for r in read_report(tmp_path / "out/report.html")["recordings"]] == [*"ab"]


def test_recordings_that_fail_keep_their_earlier_rows(taught, tmp_path):
    paths = [write_poses(tmp_path / f"in/{name}.npy", gesture(UP)) for name in "ab"]
    manet.predict(taught.path, *paths, out=(out := tmp_path / "out"), fps=10)
    before = contents(out)
    for path in paths:
        path.write_text("cut short")
    assert [*manet.predict(taught.path, *paths, out=out, fps=10).failures] == [*"ab"]
    assert contents(out) == before


def test_one_person_after_another_keeps_both(taught, tmp_path):
    people = {0: gesture(UP), 1: gesture(OUT) + np.array([500, 0, 0])}
    joints = write_people(tmp_path / "pair.npy", people)
    for person in people:
        manet.predict(taught.path, joints, out=tmp_path / "out", fps=10, person=person)
    assert found(tmp_path / "out") == [("pair", "0", UP), ("pair", "1", OUT)]
    assert {row.person for row in read_coding(tmp_path / "out/pair.eaf")} == {"0", "1"}


def test_sessions_of_one_name_stay_apart(taught, tmp_path):
    anna = write_poses(tmp_path / "anna/s1.npy", gesture(UP))
    ben = write_poses(tmp_path / "ben/s1.npy", gesture(OUT))
    for joints in (anna, ben, ben, anna):
        manet.predict(taught.path, joints, out=tmp_path / "out", fps=10)
    assert found(tmp_path / "out") == [("ben/s1", "0", OUT), ("s1", "0", UP)]


def test_a_renamed_recording_takes_its_new_name_and_is_counted_once(taught, tmp_path):
    study, out = tmp_path / "study", tmp_path / "out"
    write_poses(study / "bern/s.npy", gesture(UP))
    manet.predict(taught.path, study, out=out, fps=10)
    (study / "bern").rename(study / "basel")
    write_poses(study / "bern/s.npy", gesture(OUT))
    manet.predict(taught.path, study, out=out, fps=10)
    assert found(out) == [("basel/s", "0", UP), ("bern/s", "0", OUT)]
    (study / "basel/s.npy").rename(study / "basel/baseline.npy")
    manet.predict(taught.path, study, out=out, fps=10)
    assert found(out) == [("basel/baseline", "0", UP), ("bern/s", "0", OUT)]


def test_rows_do_not_stay_under_a_name_that_now_means_another_person(taught, tmp_path):
    joints = write_people(tmp_path / "pair.npy", {0: gesture(UP), 1: gesture(OUT) * (3, 3, 1)})
    (names := tmp_path / "pair.people.csv").write_text("person,name\n0,Mother\n1,Child")
    manet.predict(taught.path, joints, out=tmp_path / "out", fps=10)
    names.write_text("person,name\n1,Mother\n0,Child")
    with pytest.raises(ManetError, match="have been renamed"):
        manet.predict(taught.path, joints, out=tmp_path / "out", fps=10, person="Mother")


@pytest.mark.parametrize("other", ["bern/p09/s.mp4", "basel/p01/s.mp4"])
def test_a_neighbours_coding_is_not_taken(other, taught, tmp_path):
    joints = write_poses(tmp_path / "bern/p01/s.npy", gesture(UP))
    write_poses(tmp_path / "basel/p01/s.npy", gesture(OUT))
    manet.predict(taught.path, joints, out=(out := tmp_path / "out"), fps=10)
    with pytest.raises(ManetError, match="has no recording"):
        manet.score(out, labels=write_coding(tmp_path / "c.csv", other, SCRIPT[:1]))
    elsewhere = write_coding(tmp_path / "c.csv", "C:/Desktop/s.mp4", SCRIPT[:1])
    assert manet.score(out, labels=elsewhere)["body/frame_F1"] > 80


def test_two_at_once_both_add_their_rows(taught, tmp_path):
    paths = [write_poses(tmp_path / f"{name}.npy", gesture(UP)) for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda p: manet.predict(taught.path, p, out=tmp_path / "out", fps=10), paths))
    assert found(tmp_path / "out") == [(name, "0", UP) for name in "abcd"]


def test_rows_of_other_rules_are_not_mixed_in(taught, tmp_path):
    a, b = (write_poses(tmp_path / f"{name}.npy", gesture(UP)) for name in "ab")
    manet.predict(taught.path, a, out=tmp_path / "out", fps=10)
    with pytest.raises(ManetError, match=r"another model or other rules. Predict a again"):
        manet.predict(taught.path, b, out=tmp_path / "out", fps=10, shortest=3)
    manet.predict(taught.path, a, b, out=tmp_path / "out", fps=10, shortest=3)
    assert found(tmp_path / "out") == []


@pytest.mark.parametrize("nth", range(1, 7))
def test_an_interruption_at_any_file_leaves_none_looking_edited(nth, taught, tmp_path, monkeypatch):
    joints, replace, calls = write_poses(tmp_path / "a.npy", gesture(UP)), Path.replace, []

    def interrupted(self, target):
        replace(self, target)
        if Path(target).parent == tmp_path / "out" and target.name[0] != ".":
            calls.append(target)
            if len(calls) == nth:
                raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        manet.predict(taught.path, joints, out=tmp_path / "out", fps=10)
    manet.predict(taught.path, joints, out=tmp_path / "out", fps=10)
    assert found(tmp_path / "out") == [("a", "0", UP)]


def test_a_table_of_people_with_only_notes_in_it_is_kept(tmp_path):
    joints = write_poses(tmp_path / "a.npy", gesture(UP))
    manet.poses(joints, out=tmp_path / "poses", fps=10)
    (table := tmp_path / "poses/a.people.csv").write_text("person,name,notes\n0,,the mother")
    with pytest.raises(ManetError, match="holds other joints or names"):
        manet.poses(joints, out=tmp_path / "poses", fps=12)
    assert "the mother" in table.read_text()


def test_a_moved_study_keeps_its_videos_and_its_names(taught, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    blank_video(old / "videos/site/p1/s.mp4", 60)
    write_poses(old / "videos/site/p1/s.npy", gesture(UP) * QUARTER)
    manet.poses(old / "videos", out=old / "poses")
    manet.predict(taught.path, old / "poses", out=old / "out")
    shutil.move(old, new)
    manet.predict(taught.path, new / "poses", out=new / "out")
    assert found(new / "out") == [("site/p1/s", "0", UP)]
    (page,) = read_report(new / "out/report.html")["recordings"]
    assert (new / "out" / page["video"]).resolve() == new / "videos/site/p1/s.mp4"


def test_what_was_taught_is_left_out_of_a_score_under_any_name(taught, tmp_path, capsys):
    shutil.copy(taught.path.with_name("lesson.npy"), tmp_path / "renamed.npy")
    write_poses(tmp_path / "new.npy", acting([(UP, 2, 4), (OUT, 6, 8)], 10, 10, seed=3))
    manet.predict(taught.path, tmp_path, out=(out := tmp_path / "out"), fps=10)
    lesson = write_coding(tmp_path / "lesson.csv", "renamed", SCRIPT)
    with pytest.raises(ManetError, match="taught from every coded interval"):
        manet.score(out, labels=lesson)
    assert manet.score(out, labels=lesson, include_taught=True)["body/frame_F1"] > 80

    new = write_coding(tmp_path / "new.csv", "new", [(UP, 2, 4), (OUT, 5, 8)])
    (both := tmp_path / "both.csv").write_text(lesson.read_text() + new.read_text())
    capsys.readouterr()
    assert manet.score(out, labels=both) == manet.score(out, labels=new)
    assert "taught from them: 1 of 2 coded recordings (renamed)" in capsys.readouterr().out


@pytest.mark.parametrize("times", ["2000,4000", "0:02:00,0:04:00"])
def test_intervals_past_the_end_are_refused(times, taught, tmp_path):
    joints = write_poses(tmp_path / "a.npy", gesture(UP))
    manet.predict(taught.path, joints, out=tmp_path / "out", fps=10)
    (coding := tmp_path / "c.csv").write_text(f"recording,start,end,label\na,{times},{UP}")
    with pytest.raises(ManetError, match=r"is outside a, which ends at 6.0 s"):
        manet.score(tmp_path / "out", labels=coding)
    with pytest.raises(ManetError, match="is outside a"):
        manet.teach(coding, out=tmp_path / "m.pth", fps=10)
