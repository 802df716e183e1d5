"""Other tools' poses, and the tracker."""

import json
import shutil
import tarfile

import numpy as np
import pytest
from helpers import opened, standing, timed_track, write_video
from hypothesis import given
from hypothesis import strategies as st

import manet
from manet import ManetError
from manet.pose.detections import Detections, read_detections
from manet.pose.skeleton import JOINTS
from manet.pose.track import read_tracks
from manet.pose.tracker import track

COCO = [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]
POSE = standing()[0]
BODY_25 = np.vstack([POSE[:8], [(300, 300, 1)], POSE[8:], np.zeros((6, 3))])
BODY_25B = np.vstack([POSE[COCO], POSE[[1]], np.zeros((7, 3))])


def at(frame, x, scale=1):
    return frame, (POSE - (300, 0, 0)) * (scale, scale, 1) + (x, 0, 0)


def tracked(rows, frames=100, cuts=()):
    found = Detections(np.array([f for f, _ in rows]), np.array([joints for _, joints in rows]))
    return track(found, np.arange(frames + 1) / 10, list(cuts))


def spans(tracks):
    return [own.frames[[0, -1]].tolist() for own in tracks]


@given(st.integers(0, 1000), st.floats(5, 25))
def test_ids_survive_a_crossing_in_which_one_hides_the_other(seed, speed):
    rng, rows = np.random.default_rng(seed), []
    for frame in range(40):
        offset = speed * (frame - 20)
        rows += [at(frame, 600 + offset)] + [at(frame, 600 - offset)] * (abs(offset) > 20)
    noise = rng.normal(0, 1, (len(rows), 18, 3)) * (1, 1, 0)
    people = tracked([(rows[i][0], rows[i][1] + noise[i]) for i in rng.permutation(len(rows))])
    travels = sorted(own.joints[-1, 1, 0] - own.joints[0, 1, 0] for own in people)
    assert travels == pytest.approx([-39 * speed, 39 * speed], abs=8)


def test_an_id_survives_a_short_absence_but_not_a_long_one_nor_a_cut():
    frames = [*range(20), *range(40, 55), *range(90, 130)]
    found = tracked([at(frame, 300) for frame in frames], 130, cuts=[110])
    assert spans(found) == [[0, 54], [90, 109], [110, 129]]


def test_brief_flickering_and_shimmering_detections_are_dropped():
    rng = np.random.default_rng(0)
    rows = [at(frame, 300) for frame in range(100)] + [at(frame, 900) for frame in range(5)]
    rows += [at(frame, 1500) for frame in range(100) if frame % 5 < 2]
    rows += [(f, at(f, 2000, 0.2)[1] + rng.normal(0, 3, (18, 3)) * (1, 1, 0)) for f in range(100)]
    rows += [at(frame, 2500, 0.2) for frame in range(100)]
    assert [round(own.joints[0, 1, 0]) for own in tracked(rows)] == [300, 2500]


def test_somebody_hard_to_see_is_kept_and_frames_not_looked_at_are_no_dropouts():
    assert spans(tracked([at(frame, 300) for frame in range(100) if frame % 4])) == [[1, 99]]
    looked = [*range(0, 20, 4), *range(20, 40, 2)]
    found = Detections(np.array(looked), np.array([POSE] * len(looked)))
    assert spans(track(found, np.arange(41) / 10, [], looked)) == [[0, 38]]


def openpose(folder, joints, frames=30):
    folder.mkdir(parents=True)
    for frame in range(frames):
        people = [{"pose_keypoints_2d": joints.ravel().tolist()}]
        (folder / f"take2_{frame:012d}_keypoints.json").write_text(json.dumps({"people": people}))
    return folder


def test_every_tools_layout_gives_the_same_joints(tmp_path):
    coco = POSE[COCO]
    instance = {"keypoints": coco[:, :2].tolist(), "keypoint_scores": coco[:, 2].tolist()}
    names = {str(i): JOINTS[joint] for i, joint in enumerate(COCO)}
    files = {
        "alphapose": [{"image_id": "0.jpg", "keypoints": coco.ravel().tolist()}],
        "inferencer": [{"frame_id": 0, "instances": [instance]}],
        "demo": {
            "meta_info": {"keypoint_id2name": names},
            "instance_info": [{"frame_id": 1, "instances": [instance]}],
        },
    }
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    found = [read_detections(tmp_path / f"{name}.json") for name in files]
    found += [read_detections(openpose(tmp_path / str(len(j)), j, 1)) for j in (POSE, BODY_25)]
    found += [read_detections(openpose(tmp_path / "b", BODY_25B, 1), "body25b")]
    for frames, joints, *_ in found:
        assert frames.tolist() == [0] and joints.tolist() == [POSE.tolist()]


@pytest.mark.parametrize(
    ("joints", "message"),
    [
        (BODY_25B, "--layout body25 or body25b"),
        (POSE[[8, 8, 9, 10, 11, 12, 13, 1, 1, 0, 0, 5, 6, 7, 2, 3, 4]], "17 joints is not evident"),
        (POSE[:15], "15 joints is not evident"),
    ],
    ids=["body25b", "h36m", "mpi"],
)
def test_a_layout_is_asked_for_not_guessed(joints, message, tmp_path):
    with pytest.raises(ManetError, match=message):
        read_detections(openpose(tmp_path / "poses", joints, 2))


def test_names_merge_ids_that_a_cut_parted_and_are_never_overwritten(tmp_path):
    frames = np.repeat([30, 200], 30)[:, None, None, None] + np.zeros((1, 64, 64, 3))
    write_video(tmp_path / "talk.mp4", frames.astype(np.uint8))
    inputs = tmp_path / "talk.mp4", openpose(tmp_path / "json", POSE * (0.1, 0.1, 1), 60)
    joints = manet.poses(*inputs, out=tmp_path / "out").joints["talk"]
    assert spans(read_tracks(joints).values()) == [[0, 29], [30, 59]]
    assert joints.with_suffix(".people.png").stat().st_size > 1000

    (tmp_path / "out/talk.people.csv").write_text("Person;Name\n0;Anna\n1;anna\n")
    manet.poses(*inputs, out=tmp_path / "out")
    assert spans([opened(joints).people["Anna"]]) == [[0, 59]]
    with pytest.raises(ManetError, match="holds other joints or names"):
        manet.poses(*inputs, out=tmp_path / "out", layout="openpose18")


def test_neither_an_input_nor_another_recordings_joints_are_replaced(tmp_path):
    text = json.dumps([{"image_id": "0.jpg", "keypoints": POSE[COCO].ravel().tolist()}])
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "talk.json").write_text(text + " " * (folder == "b"))
    manet.poses(tmp_path / "a/talk.json", out=tmp_path / "a", fps=10)
    assert (tmp_path / "a/talk.json").read_text() == text
    with pytest.raises(ManetError, match="holds other joints"):
        manet.poses(tmp_path / "b/talk.json", out=tmp_path / "a", fps=10)


def test_poses_of_version_1_open_whole(tmp_path):
    np.save(tmp_path / "a.npy", np.c_[[0, 2], [4, 4], np.tile(POSE.ravel(), (2, 1))])
    details = dict(format="manet-poses", version=1, video=None, frames=3, fps=3, pixel_aspect=2)
    (tmp_path / "a.manet.json").write_text(
        json.dumps(details | dict(made_by={}, times=[0, 0.1, 0.7, 1]))
    )
    timed = timed_track(opened(tmp_path / "a.npy"), "4")
    assert timed.frames.tolist() == [0, 700] and timed.joints[1, 1].tolist() == [600, 200, 1]
    (tmp_path / "a.manet.json").write_text(json.dumps(details | dict(version=2)))
    with pytest.raises(ManetError, match="Upgrade manet"):
        opened(tmp_path / "a.npy")


def test_the_real_pose_files_are_read_or_refused_with_their_cause(real_data, tmp_path):
    with tarfile.open(real_data / "pose_files.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "pose_files"
    found = manet.poses(folder, folder / "mmaction2_no_keypoints.pkl", out=tmp_path / "out", fps=25)
    causes = {"openpose_body25b_people": "--layout", "mmpose_demo_h36m_3d": "3-D"}
    causes["mmaction2_no_keypoints"] = "not pose output"
    assert found.failures.keys() == causes.keys()
    assert all(cause in found.failures[name] for name, cause in causes.items())
    assert spans(read_tracks(found.joints["mmpose_inferencer_wholebody133"]).values()) == [[0, 40]]
    assert spans(read_tracks(found.joints["openpose_face_hands"]).values()) == [[0, 8]]

    walker = manet.poses(
        real_data / "videos/treadmill.mp4", folder / "openpose_treadmill", out=tmp_path
    )
    assert [own.frames.tolist() for own in read_tracks(walker.joints["treadmill"]).values()] == [
        list(range(90))
    ]


def test_six_people_in_turn_are_six_and_the_empty_room_is_nobody(real_data, tmp_path):
    shutil.copy(real_data / "videos/one_by_one.npy", tmp_path)
    joints = manet.poses(tmp_path / "one_by_one.npy", out=tmp_path / "out", fps=10).joints
    people = read_tracks(joints["one_by_one"]).values()
    seen = np.concatenate([own.frames for own in people])
    assert len(people) == 6 and set(seen) >= {110, 330, 600, 800, 1050, 1300}
    assert not set(seen) & {22, 44, 220, 462, 484, 704, 726, 880, 902, 1210, 1232, 1386}
    with pytest.raises(ManetError, match="holds other joints"):
        manet.poses(tmp_path / "one_by_one.npy", out=tmp_path, fps=10)
