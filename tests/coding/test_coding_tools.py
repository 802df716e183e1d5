"""One coding, as each tool and spreadsheet would save it."""

import json
from datetime import time

import openpyxl
import pytest

from manet import ManetError
from manet.coding.elan import write_eaf
from manet.coding.formats import read_coding
from manet.coding.interval import Interval
from manet.coding.matching import by_person
from manet.coding.selection import Selection

EXPECTED = [("talk", "Kopfschütteln", 1.5, 4), ("talk", "wave", 3, 65)]
TABLE = "recording;label;start;end\ntalk.mp4;Kopfschütteln;1,5;4\ntalk.mp4;wave;3;65\n"
EVENTS = [(1.5, "Kopfschütteln"), (3, "wave"), (4, "Kopfschütteln"), (65, "wave")]


def brief(path, **selection):
    coding = read_coding(path, Selection(**selection))
    return sorted((row.recording, row.label, row.start, row.end) for row in coding)


def project(**observations):
    ethogram = {label: {"code": label, "type": "State event"} for _, label in EVENTS}
    return json.dumps({"behaviors_conf": ethogram, "observations": observations})


def observation(late=0, **changes):
    events = [[at + late, "", label, "", ""] for at, label in EVENTS]
    return {"type": "MEDIA", "file": {"1": ["talk.mp4"], "2": []}, "events": events, **changes}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_text_as_excel_saves_it(encoding, tmp_path):
    (tmp_path / "c.txt").write_text(TABLE, encoding=encoding)
    assert brief(tmp_path / "c.txt") == brief(tmp_path) == EXPECTED


def test_a_workbook_with_a_title_a_time_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Coded in March"])
    sheet = book.create_sheet("coding")
    rows = [["Study 1"], [], ["Recording", "Label", "Start", "End"], EXPECTED[0]]
    for row in (*rows, ["talk", "wave", 3, time(0, 1, 5)]):
        sheet.append(row)
    book.save(tmp_path / "c.xlsx")
    assert brief(tmp_path / "c.xlsx") == brief(tmp_path) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "g\t\t00:00:01.500\t1.5\t00:00:04.000\t4.0\t00:00:02.500\t2.5\tKopfschütteln\n"
        "g\t\t00:00:03.000\t3.0\t00:01:05.000\t65.0\t00:01:02.000\t62.0\twave",
        "g;1500;4000;Kopfschütteln\ng;3000;65000;wave",
        "Begin Time - msec\tEnd Time - msec\tg\n1500\t4000\tKopfschütteln\n3000\t65000\twave",
        "g.ordinal,g.onset,g.offset,g.code\n0,1500,4000,Kopfschütteln\n1,3000,00:01:05:000,wave",
    ],
    ids=["elan", "elan_saved_by_excel", "elan_columns", "datavyu"],
)
def test_tables_of_tiers_are_of_the_recording_that_they_are_named_for(text, tmp_path):
    for name in ("talk.txt", "export.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert brief(tmp_path / "talk.txt") == EXPECTED
    assert brief(tmp_path / "export.txt", recording="talk") == EXPECTED


def test_a_boris_project_names_the_observations_that_it_cannot_use(tmp_path, capsys):
    unusable = {"field": observation(type="LIVE"), "shifted": observation(**{"time offset": 2})}
    (path := tmp_path / "study.boris").write_text(project(first=observation(), **unusable))
    assert brief(path) == EXPECTED
    said = capsys.readouterr().out
    assert "'field' is live" in said and "'shifted' has a time offset" in said


@pytest.mark.parametrize("order", [1, -1])
def test_a_boris_export_with_a_variable_called_status_in_any_order(order, tmp_path):
    kinds = ["START", "START", "STOP", "STOP"]
    rows = [f"o,pilot,{b},{k},{at},talk.mp4" for (at, b), k in zip(EVENTS, kinds, strict=True)]
    header = "Observation id,Status,Behavior,Behavior type,Time,Media file name"
    (tmp_path / "c.csv").write_text("\n".join([header, *rows[::order]]), encoding="utf-8")
    assert brief(tmp_path / "c.csv") == EXPECTED


def test_two_coders_are_never_blended(tmp_path):
    (path := tmp_path / "s.boris").write_text(project(anna=observation(), ben=observation(0.2)))
    with pytest.raises(ManetError, match="coded by both 'anna' and 'ben'"):
        by_person(read_coding(path), ["0"])
    assert brief(path, coder="anna") == EXPECTED
    unnamed = [row._replace(coder="") for row in read_coding(path)]
    with pytest.raises(ManetError, match="nearly repeat another"):
        by_person(unnamed, ["0"])
    assert len(by_person(2 * [*unnamed[:1], unnamed[1]._replace()], ["0"])["0"]) == 2


def test_an_eaf_of_two_cameras_asks_which_shows_the_person(tmp_path):
    write_eaf(path := tmp_path / "dyad.eaf", [Interval("", "", "wave", 1, 2)], None)
    media = """<MEDIA_DESCRIPTOR MEDIA_URL="file:///a.mp4"/>
        <MEDIA_DESCRIPTOR MEDIA_URL="file:///b.mp4" TIME_ORIGIN="500"/><PROPERTY"""
    path.write_text(path.read_text().replace("<PROPERTY", media))
    with pytest.raises(ManetError, match=r"the videos a, b. Say with --recording"):
        read_coding(path)
    assert brief(path, recording="b") == [("/b", "wave", 1.5, 2.5)]
