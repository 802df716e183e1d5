"""Summaries, and results that follow corrections."""

import numpy as np
import pandas as pd
import pytest
from helpers import OUT, SCRIPT, UP, acting, write_poses

import manet
from manet.coding.decisions import with_decisions
from manet.coding.interval import Interval
from manet.inference.summaries import summary_of, transition_rows
from manet.tasks import Task


def bout(label, start, end, **more):
    return Interval("r", "0", label, start, end, "body", **more)


def test_summaries_worked_by_hand():
    timeline = pd.DataFrame(
        dict(recording="r", person="0", start=np.arange(60.0), end=np.arange(1.0, 61))
    )
    timeline["body/a"] = timeline["body/b"] = np.where(timeline.start < 40, 0.5, np.nan)
    tasks = {"body": Task("body", "multi_label", ["a", "b"])}
    bouts = [bout("a", 2, 4), bout("b", 5, 6), bout("a", 18, 24), bout("a", 30, 31)]
    assert summary_of(timeline, bouts, tasks).iloc[0, 4:].tolist() == [3, 9, 2, 40, 4.5, 3, 0.225]
    bins = summary_of(timeline, bouts, tasks, bin=20).query("label == 'a'").fillna(-1)
    assert bins[["start", "count", "total_time", "rate"]].to_numpy().tolist() == [
        [0, 2, 4, 6],
        [20, 1, 5, 3],
        [40, -1, -1, -1],
    ]
    assert [row[3:] for row in transition_rows(bouts)][1:] == [
        ("a", "a", 1, 0.5),
        ("a", "b", 1, 0.5),
        ("b", "a", 1, 1),
    ]


def test_a_decision_stands_against_any_bouts_of_a_model():
    found = [
        bout("a", 0, 2),
        bout("b", 10, 12),
        bout("a", 20, 22.2),
        bout("a", 30, 60),
        bout("b", 70, 72),
    ]
    decided = [
        bout("a", 0.2, 2, is_rejected=True),
        bout("a", 10, 12),
        bout("a", 20.3, 22),
        bout("a", 40, 43, is_rejected=True),
        bout("a", 70, 72, is_rejected=True),
    ]
    assert [(*row[2:5], row.is_checked) for row in with_decisions(found, decided)] == [
        ("a", 10, 12, True), ("a", 20.3, 22, True), ("a", 30, 40, False),
        ("a", 43, 60, False), ("b", 70, 72, False),
    ]  # fmt: skip


@pytest.fixture
def results(taught, tmp_path):
    for name in "ab":
        write_poses(tmp_path / f"in/{name}.npy", acting(SCRIPT, 26, 10, seed=ord(name)))
    manet.predict(taught.path, tmp_path / "in", out=tmp_path / "out", fps=10)
    return tmp_path / "out"


def counts(folder):
    table = pd.read_csv(folder / "summary.csv")
    return table.set_index(["recording", "label"])["count"].to_dict()


def test_verdicts_reach_every_table_and_can_be_taken_back(results, tmp_path):
    before = {name: (results / name).read_bytes() for name in ("summary.csv", "bouts.csv")}
    rows = ("a,2,4,no", "a,10,12,new", "b,2,4,yes", "b,10,12,")
    verdicts = "recording,start,end,verdict,label\n" + "".join(f"{row},{UP}\n" for row in rows)
    (tmp_path / "verdicts.csv").write_text(verdicts)
    manet.summarize(results, tmp_path / "verdicts.csv", bin=10)
    assert [counts(results)[key] for key in (("a", UP), ("a", "new"), ("b", UP))] == [1, 1, 3]
    assert (pd.read_csv(results / "bouts.csv").checked == "yes").sum() == 2
    assert pd.read_csv(results / "bins.csv")["count"].sum() == 11
    assert manet.summarize(results).checked.sum() == 2
    (tmp_path / "verdicts.csv").unlink()
    manet.summarize(results)
    assert pd.read_csv(results / "bins.csv")["count"].sum() == 12
    assert before == {name: (results / name).read_bytes() for name in before}


@pytest.mark.parametrize("name", ["bouts.csv", "a.eaf"])
def test_a_file_that_was_corrected_in_place_counts_and_is_kept(name, results):
    (results / name).write_text(
        edited := (results / name).read_text().replace(OUT, "new", 1).replace("'new", "new")
    )
    manet.summarize(results)
    assert [counts(results)[key] for key in (("a", f"'{OUT}"), ("a", "new"), ("b", f"'{OUT}"))] == [
        2,
        1,
        3,
    ]
    assert (results / name).read_text() == edited


def test_names_that_look_like_no_value_or_a_number_keep_their_rows(taught, tmp_path):
    for name in ("NA", "007"):
        write_poses(tmp_path / f"in/{name}.npy", acting(SCRIPT, 26, 10, seed=len(name)))
    (tmp_path / "in/007.people.csv").write_text("person,name\n0,None\n")
    manet.predict(taught.path, tmp_path / "in", out=tmp_path, fps=10)
    rows = [line.split(",") for line in (tmp_path / "summary.csv").read_text().splitlines()[1:]]
    assert {(*row[:2], row[4]) for row in rows} == {("007", "None", "3"), ("NA", "0", "3")}
