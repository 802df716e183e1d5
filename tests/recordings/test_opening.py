"""Poses and video are of the same thing, on a player's clock, and people stay who they are."""

import av
import numpy as np
import pytest
from helpers import (
    SCRIPT,
    UP,
    acting,
    blank_video,
    opened,
    standing,
    write_openpose,
    write_people,
    write_poses,
)

import manet
from manet import ManetError
from manet.coding.formats import read_coding
from manet.visualization.report import read_report

QUARTER, ASIDE = (0.25, 0.25, 1), np.array([400, 0, 0])


def seen_span(recording):
    return recording.seconds(recording.people["0"].frames[[0, -1]]).tolist()


def test_poses_of_extracted_frames_span_the_video(tmp_path):
    video = blank_video(tmp_path / "a.mp4", 96, rate=24)
    folder = write_openpose(tmp_path / "a_json", standing(32) * QUARTER, first=1)
    assert seen_span(opened(folder, video, fps=8)) == pytest.approx([0, 31 / 8])
    table = write_poses(tmp_path / "a.npy", standing(32) * QUARTER)
    assert seen_span(opened(table, video, fps=8)) == pytest.approx([0, 31 / 8])
    with pytest.raises(ManetError, match=r"has 32 frames.* give it as --fps"):
        opened(folder, video)


def test_a_rate_that_contradicts_stored_poses_is_refused(tmp_path):
    source = write_poses(tmp_path / "a.npy", standing(30))
    stored = manet.poses(source, out=tmp_path / "poses", fps=10).joints["a"]
    assert seen_span(opened(stored, fps=10)) == seen_span(opened(stored)) == [0, 2.9]
    with pytest.raises(ManetError, match="stored at 10 fps, not 25"):
        opened(stored, fps=25)


def late_video(path, delay):
    """Six seconds of picture at 10 fps, which start after the sound."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream("libx264", 10, width=160, height=128)
        sound = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 64000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence) + sound.encode())
        for number in range(60):
            frame = av.VideoFrame.from_ndarray(np.zeros((128, 160, 3), np.uint8), format="rgb24")
            frame.pts = 10 * delay + number
            container.mux(picture.encode(frame))
        container.mux(picture.encode())
    return path


def test_times_are_a_players_when_the_picture_starts_late(taught, tmp_path):
    joints = write_poses(tmp_path / "a.npy", acting(SCRIPT[:1], 6, 10, seed=1) * QUARTER)
    times = []
    for delay in (0, 2):
        video, out = late_video(tmp_path / f"{delay}.mp4", delay), tmp_path / f"out{delay}"
        bouts = manet.predict(taught.path, video, poses=joints, out=out, video=True).bouts
        (in_elan,) = read_coding(out / f"{delay}.eaf")
        (in_report,) = read_report(out / "report.html")["recordings"][0]["people"][0]["bouts"]
        with av.open(str(out / f"{delay}.overlay.mp4")) as overlay:
            last = max(frame.time for frame in overlay.decode(video=0))
        times.append([*bouts.start, in_elan.start, in_report[2], last])
    assert np.subtract(times[1], times[0]) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("joints", "message"),
    [
        (standing(20), "lie outside the 160×128 picture"),
        (standing(20)[..., [1, 0, 2]] * QUARTER, "on their side"),
        (standing(30) * QUARTER, "has 30 frames, and .* 20"),
    ],
)
def test_joints_that_cannot_be_of_the_video_are_refused(joints, message, tmp_path):
    with pytest.raises(ManetError, match=message):
        opened(write_poses(tmp_path / "a.npy", joints), blank_video(tmp_path / "a.mp4", 20))


def test_joints_of_a_larger_copy_with_a_frame_too_many_are_fitted_to_the_video(tmp_path):
    inputs = blank_video(tmp_path / "a.mp4", 20), write_openpose(tmp_path / "json", standing(21))
    stored = manet.poses(*inputs, out=tmp_path / "poses", size="640x512").joints["a"]
    np.testing.assert_allclose(opened(stored).people["0"].joints, standing(20) * QUARTER)


def test_stored_poses_refuse_another_video_of_the_same_name_and_length(tmp_path):
    blank_video(tmp_path / "anna/s.mp4", 20)
    write_poses(tmp_path / "anna/s.npy", standing(20) * QUARTER)
    stored = manet.poses(tmp_path / "anna", out=tmp_path / "poses").joints["s"]
    with pytest.raises(ManetError, match="is another file"):
        opened(stored, blank_video(tmp_path / "ben/s.mp4", 20, level=30))


@pytest.mark.parametrize(
    ("names", "message"), [("0,child\n1,Child", "together"), ("0,1", "another person's id")]
)
def test_two_people_on_screen_together_never_become_one(names, message, tmp_path):
    joints = write_people(tmp_path / "a.npy", {0: standing(20), 1: standing(20) + ASIDE})
    (tmp_path / "a.people.csv").write_text(f"person,name\n{names}")
    with pytest.raises(ManetError, match=message):
        list(opened(joints, fps=10).people)


def test_two_people_under_one_id_are_refused_until_they_are_tracked(tmp_path):
    joints = write_people(tmp_path / "a.npy", {0: standing(20), 1: standing(20) + ASIDE})
    np.save(joints, np.load(joints) * (np.arange(56) != 1))
    with pytest.raises(ManetError, match="manet poses"):
        opened(joints, fps=10)
    stored = manet.poses(joints, out=tmp_path / "poses", fps=10).joints["a"]
    assert [len(track.frames) for track in opened(stored).people.values()] == [20, 20]


def test_stray_ankles_do_not_split_a_seated_person(tmp_path):
    joints = standing(100)
    joints[:, 8:14] = 0
    joints[50:52, [10, 13]] = 900, 1400, 0.5
    stored = manet.poses(write_poses(tmp_path / "a.npy", joints), out=tmp_path / "poses", fps=10)
    assert [len(track.frames) for track in opened(stored.joints["a"]).people.values()] == [100]


def test_somebody_who_lies_head_first_is_not_upside_down(tmp_path):
    joints = standing(20) * (1, -0.3, 1) + np.array([0, 400, 0])
    assert [*opened(write_poses(tmp_path / "a.npy", joints), fps=10).people] == ["0"]


def test_y_pointing_up_and_fractions_give_the_right_bouts_or_their_cause(taught, tmp_path):
    def bouts(name, joints, **options):
        path = write_openpose(tmp_path / name, joints)
        found = manet.predict(taught.path, path, out=tmp_path / "out", fps=10, **options)
        return found.bouts[["label", "start", "end"]].to_numpy().tolist()

    joints = acting(SCRIPT[:1], 6, 10, seed=1)
    flipped, fractions = joints * (1, -1, 1) + (0, 512, 0), joints / (640, 512, 1)
    fractions[7, 13, 0] = 3.5
    assert [label for label, *_ in bouts("plain", joints)] == [UP]
    assert bouts("flipped", flipped, orientation="y-up") == bouts("plain", joints)
    assert bouts("fractions", fractions, size="640x512") == bouts("plain", joints)
    with pytest.raises(ManetError, match="upside down"):
        bouts("flipped", flipped)
    with pytest.raises(ManetError, match="fractions of the frame"):
        bouts("fractions", fractions)
    with pytest.raises(ManetError, match="fractions"):
        opened(write_poses(tmp_path / "table.npy", fractions), fps=10)
