"""Codings from CSV, BORIS and ELAN."""

import pytest
from lxml import etree

from manet import ManetError
from manet.coding.elan import write_eaf
from manet.coding.event import Event, person_of
from manet.coding.tables import read_coding

EVENTS = [
    Event("talk é", "<script>", 0.5, 2.25, "", "A & B", "upper"),
    Event("talk é", "=1+1", 1.0, 3.0, "", "A & B", "upper"),
    Event("talk é", "kick", 2.25, 4.0, "", "0", "lower"),
]


def brief(events):
    return [(e.recording, e.person, e.label, e.start, e.end) for e in events]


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
        read_coding(tmp_path / "c.csv")


def test_a_coded_person_is_not_taken_for_another():
    def owner(coded, seen):
        return person_of(event := EVENTS[0]._replace(person=coded), [event], [seen])

    assert [owner("", "1"), owner("anna", "1"), owner("ANNA", "Anna")] == ["1", "1", "Anna"]
    for coded, seen in (("0", "1"), ("child", "mother")):
        with pytest.raises(ManetError, match="has no person"):
            owner(coded, seen)


def test_an_eaf_reads_back_with_overlaps_on_tiers_of_their_own(tmp_path):
    write_eaf(path := tmp_path / "out.eaf", EVENTS, tmp_path / "talk é.mp4")
    assert {event._replace(origin="") for event in read_coding(path)} == set(EVENTS)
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
    assert read_coding(folder / "speach_test.eaf", ["marker"])[0].label == "convo start"
