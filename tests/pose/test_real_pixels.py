"""Pose estimation on real video, with MediaPipe's and YOLOX's published weights."""

import shutil

import numpy as np
import pytest
from helpers import blank_video, opened

import manet
from manet.pose.detections import read_detections
from manet.pose.estimators import landmarker
from manet.pose.normalise import torso_length
from manet.pose.track import seen_points

pytest.importorskip("mediapipe")


@pytest.fixture
def model(real_data):
    return real_data / "models/pose_landmarker.task"


def test_six_people_come_one_by_one_to_an_empty_room(real_data, model, tmp_path):
    video = real_data / "videos/one_by_one.mp4"
    recording = opened(manet.poses(video, out=tmp_path, estimator=model, fps=3).joints[video.stem])
    times = [recording.seconds(track.frames) for track in recording.people.values()]
    assert [int(np.median(own)) for own in times] == pytest.approx(
        [13, 34, 60, 80, 106, 130], abs=3
    )
    assert not any(
        ((own > a) & (own < b)).any() for own in times for a, b in ((0, 3), (20, 22), (46, 48))
    )


def test_the_joints_lie_near_openposes(real_data, model, tmp_path):
    shutil.unpack_archive(real_data / "pose_files.tar.gz", tmp_path, filter="data")
    theirs = read_detections(next(tmp_path.rglob("openpose_treadmill")))
    video = real_data / "videos/treadmill.mp4"
    (ours,) = opened(
        manet.poses(video, out=tmp_path / "out", estimator=model).joints[video.stem]
    ).people.values()
    distances = []
    for frame, joints in zip(ours.frames, ours.joints, strict=True):
        # OpenPose's files are numbered three frames ahead of this copy of the video.
        if len(found := theirs.joints[theirs.frames == frame + 3]):
            main = found[found[..., 2].sum(axis=1).argmax()]
            distances.append(np.linalg.norm(seen_points(main) - seen_points(joints), axis=1))
    assert np.nanmedian(distances) < 0.15 * torso_length(ours.joints)


def test_a_failed_download_is_tried_once_and_names_the_ways_on(tmp_path, monkeypatch):
    tries = []

    def offline(*arguments, **_):
        tries.append(arguments)
        raise OSError("no route")

    monkeypatch.setattr(landmarker, "urlopen", offline)
    for name in "abc":
        blank_video(tmp_path / f"in/{name}.mp4", 5)
    with pytest.raises(manet.ManetError, match=r"(?s)save it as .*\.task.*another --estimator"):
        manet.poses(tmp_path / "in", out=tmp_path, estimator="mediapipe", cache_dir=tmp_path)
    assert len(tries) == 1


def test_a_downloaded_model_is_kept(model, tmp_path, monkeypatch):
    monkeypatch.setattr(landmarker, "URL", model.as_uri())
    landmarker.Landmarker(["mediapipe"], tmp_path).close()
    assert (tmp_path / model.name).read_bytes() == model.read_bytes()
