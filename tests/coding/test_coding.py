"""Codings from CSV, BORIS and ELAN."""

from pathlib import Path

import pytest
from lxml import etree

from manet import ManetError
from manet.coding.elan import write_eaf
from manet.coding.formats import read_coding
from manet.coding.interval import Interval
from manet.coding.matching import by_person, by_recording
from manet.coding.selection import Selection

EVENTS = [
    Interval("talk é", "A & B", "<script>", 0.5, 2.25, "upper"),
    Interval("talk é", "A & B", "=1+1", 1.0, 3.0, "upper"),
    Interval("talk é", "0", "kick", 2.25, 4.0, "lower"),
]


def brief(events):
    return [(Path(e.recording).name, e.person, e.label, e.start, e.end) for e in events]


@pytest.mark.parametrize(
    "text",
    [
        "recording,person,start,end,label\nC:\\data\\talk.MP4,anna,1.5,1:02,wave",
        "Observation id\tMedia file\tSubject\tBehavior\tBehavior type\tStart (s)\tStop (s)\n"
        "o\ttalk.mp4\tanna\twave\tSTATE\t1.500\t62.000\no\ttalk.mp4\tanna\tblink\tPOINT\t3\t3",
        "Observation id,o\nTime offset (s),0.0\n\nTime,Media file path,Subject,Behavior,Status\n"
        "1.5,/v/talk.mp4,anna,wave,START\n62,/v/talk.mp4,anna,wave,STOP",
        "Observation id,Subject,Behavior,Behavior type,Time,Media file name\n"
        "o,anna,wave,START,1.5,talk.mp4\no,anna,wave,STOP,62,talk.mp4",
    ],
    ids=["own", "aggregated", "tabular", "tabular8"],
)
def test_each_table_gives_the_same_event(text, tmp_path):
    (tmp_path / "coding.csv").write_text(text)
    assert brief(read_coding(tmp_path / "coding.csv")) == [("talk", "anna", "wave", 1.5, 62)]


@pytest.mark.parametrize(
    ("offset", "rows", "message"),
    [
        (0, "1,a.mp4,wave,START", "never stops"),
        (0, "1,a.mp4,wave,STOP", "out of turn"),
        (0, "1,a.mp4,wave,START\n9,b.mp4,wave,STOP", "runs through a, b"),
        (0.5, "1,a.mp4,wave,START\n2,a.mp4,wave,STOP", "time offset"),
    ],
)
def test_a_boris_export_whose_times_are_unsure_is_refused(offset, rows, message, tmp_path):
    text = f"Time offset (s),{offset}\nTime,Media file path,Behavior,Status\n{rows}"
    (tmp_path / "coding.csv").write_text(text)
    with pytest.raises(ManetError, match=message):
        read_coding(tmp_path / "coding.csv")


def test_two_recordings_of_one_name_are_not_pooled(tmp_path):
    (tmp_path / "c.csv").write_text("recording,start,end,label\np1/a.mp4,0,1,x\np2/a.mp4,0,1,x")
    with pytest.raises(ManetError, match="line 3: a is in p1 too"):
        by_recording(read_coding(tmp_path / "c.csv"), ["a"], "")
    assert [*by_recording(read_coding(tmp_path / "c.csv"), ["p2/a", "p1/a"], "")] == [
        "p1/a",
        "p2/a",
    ]


def test_a_coded_person_is_not_taken_for_another():
    def owner(coded, seen):
        return min(by_person([EVENTS[0]._replace(person=coded)], [seen]))

    assert [owner("", "1"), owner("anna", "1"), owner("ANNA", "Anna")] == ["1", "1", "Anna"]
    for coded, seen in (("0", "1"), ("child", "mother")):
        with pytest.raises(ManetError, match="has no person"):
            owner(coded, seen)


def test_an_eaf_reads_back_with_overlaps_on_tiers_of_their_own(tmp_path):
    write_eaf(path := tmp_path / "out.eaf", EVENTS, tmp_path / "talk é.mp4")
    assert {
        e._replace(origin="", coder="")
        for e in by_recording(read_coding(path), ["talk é"], "")["talk é"]
    } == set(EVENTS)
    assert len(etree.parse(path).findall("TIER")) == 3


@pytest.mark.parametrize("events", [EVENTS, []])
def test_an_eaf_is_valid(events, real_data, tmp_path):
    write_eaf(path := tmp_path / "out.eaf", events, tmp_path / "talk é.mp4")
    schema = etree.XMLSchema(file=real_data / "annotations/EAFv3.0.xsd")
    assert schema.validate(etree.parse(path)), schema.error_log


def test_the_real_codings_are_read_or_refused_with_their_cause(real_data):
    folder = real_data / "annotations"
    gestures = brief(read_coding(folder / "envision_gesture_predicted.eaf"))
    assert (len(gestures), gestures[0]) == (5, ("test_female", "", "Gesture", 0.133, 1.468))
    tabular = brief(read_coding(folder / "boris_tabular.csv"))
    assert (len(tabular), tabular[3]) == (
        4,
        ("video_test_25fps_360s", "subject2", "s", 38.425, 46.1),
    )
    with pytest.raises(ManetError, match="one observation runs through"):
        read_coding(folder / "boris_aggregated.tsv")
    with pytest.raises(ManetError, match="--tiers"):
        read_coding(folder / "speach_test.eaf")
    assert read_coding(folder / "speach_test.eaf", Selection(["marker"]))[0].label == "convo start"


BORIS_8 = "Observation id,Source,Behavior,Modifier #1,Behavior type,Time,Media file name\n"


def test_boris_pairs_events_by_modifier_and_places_them_by_their_source(tmp_path):
    rows = [
        "left,START,1,a.mp4",
        "right,START,2,a.mp4",
        "left,STOP,3,a.mp4",
        "right,STOP,4,Not found",
    ]
    text = BORIS_8 + "".join(f"o,player #1:a.mp4,touch,{row}\n" for row in rows)
    (path := tmp_path / "coding.csv").write_text(text)
    assert brief(read_coding(path)) == [("a", "", "touch", 1, 3), ("a", "", "touch", 2, 4)]
    path.write_text(text.replace("#1:a.mp4", "#1:uncoded.mp4;a.mp4"))
    with pytest.raises(ManetError, match="runs through a, uncoded"):
        read_coding(path)


def test_a_dependent_tier_has_its_parents_times_and_is_not_passed_over(tmp_path):
    write_eaf(path := tmp_path / "a.eaf", [EVENTS[0]._replace(label="Gesture", part="")], None)
    dependent = """<TIER TIER_ID="type"><ANNOTATION>
        <REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1">
        <ANNOTATION_VALUE>wave</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>"""
    path.write_text(path.read_text().replace("</TIER>", f"</TIER>{dependent}"))
    assert brief(read_coding(path, Selection(["type"]))) == [("a", "", "wave", 0.5, 2.25)]
    with pytest.raises(ManetError, match="--tiers"):
        read_coding(path)


def test_elan_is_given_a_videos_path_as_it_is_spelt(tmp_path):
    write_eaf(path := tmp_path / "out.eaf", EVENTS, tmp_path / "talk é.mp4")
    media = etree.parse(path).find("HEADER/MEDIA_DESCRIPTOR")
    assert media.get("MEDIA_URL") == f"file://{tmp_path}/talk é.mp4"
    assert media.get("RELATIVE_MEDIA_URL") == "./talk é.mp4"


def test_seconds_go_before_frames_in_an_interval_table(tmp_path):
    table = "recording,label,start,end,start_frame,end_frame\na,wave,0:01,2,70,80"
    (path := tmp_path / "c.csv").write_text(table)
    assert brief(read_coding(path)) == [("a", "", "wave", 1, 2)]


def test_an_id_with_a_point_and_a_subject_in_capitals_are_the_same_person(tmp_path):
    table = "recording,person,subject,start,end,label\na,1,anna,0,1,x\na,1.0,ANNA,2,3,x"
    (path := tmp_path / "c.csv").write_text(table)
    assert {(event.person, event.subject) for event in read_coding(path)} == {("1", "anna")}
