"""The real rtmlib and ONNX Runtime, on stand-in models with the published inputs and outputs.

The stand-ins take a red rectangle for a person, so they also check each model's colour order.
"""

import shutil
import warnings
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from helpers import opened, standing, timed_track, write_video

import manet
from manet import ManetError
from manet.cli import main
from manet.inference import estimation
from manet.pose.estimators.rtmpose import RTMPose
from manet.pose.track import read_tracks
from manet.video.codec import decode

pytest.importorskip("rtmlib")
COCO = [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]
SHARES = torch.tensor((standing()[0, COCO, :2] - (265, 155)) / (70, 305)).float()


def box(red):
    """(H, W) -> left and top, right and bottom, and whether there is any."""
    columns, rows = red.amax(0), red.amax(1)
    low = torch.stack([columns.argmax(), rows.argmax()]).float()
    return low, low + torch.stack([columns.sum(), rows.sum()]), red.amax()


class Detector(torch.nn.Module):
    def forward(self, bgr):
        low, high, score = box((bgr[0, 2] - bgr[0, 0] > 100).float())
        return torch.cat([low, high, score[None]])[None, None], torch.zeros(1, 1).long()


class Pose(torch.nn.Module):
    def forward(self, rgb):
        low, high, score = box((rgb[0, 0] - rgb[0, 2] > 1.5).float())
        bins = 2 * (low + SHARES * (high - low))
        return [
            score / (1 + (torch.arange(2.0 * n) - bins[None, :, i, None]) ** 2)
            for i, n in enumerate((192, 256))
        ]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    paths = [str(tmp_path_factory.mktemp("onnx") / name) for name in ("det.onnx", "pose.onnx")]
    for model, size, path in zip(
        (Detector(), Pose()), ((416, 416), (256, 192)), paths, strict=True
    ):
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(model, torch.zeros(1, 3, *size), path, dynamo=False)
    return paths


def scene(left=None, width=320):
    image = np.full((240, width, 3), 60, np.uint8)
    if left is not None:
        image[40:200, left : left + 60] = 230, 30, 30
    return image


def nose(track):
    return track.joints[:, 0, :2]


def test_a_detector_of_all_of_cocos_classes_finds_people_only(models, tmp_path):
    class Raw(torch.nn.Module):
        def forward(self, bgr):
            cells = torch.zeros(1, 52**2 + 26**2 + 13**2, 85)
            cells[0, 0, :6] = torch.tensor([5, 5, 0, 0, 1, 1])  # a person
            cells[0, 1, [0, 1, 4, 61]] = torch.tensor([20.0, 20, 1, 1])  # a chair
            return cells + 0 * bgr.sum()

    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Raw(), torch.zeros(1, 3, 416, 416), tmp_path / "raw.onnx", dynamo=False)
    estimator = RTMPose([tmp_path / "raw.onnx", models[1]], tmp_path)
    assert estimator._people(np.zeros((416, 416, 3), np.uint8)).tolist() == [[36, 36, 44, 44]]


def test_the_detector_runs_once_a_second_and_an_empty_room_is_nobody(models, tmp_path):
    estimator, calls = RTMPose(models, tmp_path), []
    detector, estimator.detector = (
        estimator.detector,
        lambda image: calls.append(1) or detector(image),
    )
    for frame in range(30):
        (person,) = estimator(scene(20 + 4 * frame), frame / 10)
        assert person[0, :2] == pytest.approx((50 + 4 * frame, 40 + 160 * 5 / 305), abs=2)
    assert len(calls) == 3
    assert [len(estimator(scene(), time)) for time in (2.95, 3.0, 4.5)] == [0, 0, 0]


def write_timed(path, images, times, aspect=1, rotation=0):
    with av.open(str(path), "w") as container:
        height, width, _ = images[0].shape
        stream = container.add_stream("libx264", 25, {"crf": "10"}, width=width, height=height)
        stream.cctx.time_base = Fraction(1, 1000)
        stream.cctx.sample_aspect_ratio = Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        for image, time in zip(images, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.time_base, frame.pts = Fraction(1, 1000), round(1000 * time)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize("codec", ["libvpx-vp9", "libsvtav1", "libx265"])
def test_other_codecs_give_the_same_joints_and_times(codec, models, tmp_path):
    write_video(tmp_path / "a.mkv", [scene(20 + 2 * i) for i in range(20)], codec, rate=10)
    joints = manet.poses(tmp_path / "a.mkv", out=tmp_path, estimator=models).joints["a"]
    timed = timed_track(opened(joints), "0")
    assert timed.frames.tolist() == list(range(0, 2000, 100))
    assert nose(timed)[:, 0] == pytest.approx(50 + 2 * np.arange(20), abs=2)


def test_a_sideways_uneven_video_with_tall_pixels_comes_out_upright_and_on_time(models, tmp_path):
    times = np.cumsum([0.1] * 10 + [0.2] * 10) + 0.4
    # Stored on its side, and at half its width.
    write_timed(tmp_path / "a.mp4", [np.rot90(scene(100)[:, ::2])] * 20, times, 1 / 2, rotation=-90)
    joints = manet.poses(tmp_path / "a.mp4", out=tmp_path, estimator=models).joints["a"]
    (tmp_path / "a.mp4").unlink()
    timed = timed_track(opened(joints), "0")
    assert timed.frames.tolist() == (1000 * (times - times[0])).round().tolist()
    assert nose(timed) == pytest.approx(np.tile((130, 42.6), (20, 1)), abs=2)
    assert np.ptp(timed.joints[0, :, 0]) == pytest.approx(60, abs=3)


def test_a_killed_run_resumes_where_it_was(models, tmp_path, monkeypatch):
    monkeypatch.setattr(estimation, "PIECE", 8)
    write_video(tmp_path / "a.mp4", [scene(20 + i) for i in range(60)])
    options, times, call = dict(estimator=models, fps=12.5), [], RTMPose.__call__

    def counted(self, image, time):
        times.append(time)
        if len(times) == 20:
            raise KeyboardInterrupt
        return call(self, image, time)

    whole = manet.poses(tmp_path / "a.mp4", out=tmp_path / "whole", **options).joints["a"]
    monkeypatch.setattr(estimation, "cpu_count", lambda: 1)
    monkeypatch.setattr(RTMPose, "__call__", counted)
    with pytest.raises(KeyboardInterrupt):
        manet.poses(tmp_path / "a.mp4", out=tmp_path / "out", **options)
    resumed = manet.poses(tmp_path / "a.mp4", out=tmp_path / "out", **options).joints["a"]
    assert resumed.read_bytes() == whole.read_bytes()
    assert read_tracks(resumed)[0].frames.tolist() == list(range(0, 60, 2))
    assert len(times) == 20 + 30 - 16 and not (tmp_path / "out/.unfinished").exists()


def test_one_broken_file_is_reported_and_the_others_finish(models, tmp_path, capsys):
    write_video(tmp_path / "in/good.mp4", [scene(20)] * 10)
    (tmp_path / "in/bad.mp4").write_text("not a video")
    assert (
        main(["poses", str(tmp_path / "in"), "--out", str(tmp_path), "--estimator", *models]) == 1
    )
    assert "FAILED bad" in capsys.readouterr().err and len(read_tracks(tmp_path / "good.npy")) == 1


def test_a_failed_download_says_which_file_goes_where(models, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("rtmlib.tools.file.urlopen", offline)
    for model in models:
        with pytest.raises(ManetError, match=r"https://\S+\.zip") as raised:
            RTMPose(["lightweight"], tmp_path)
        shutil.copy(model, str(raised.value).splitlines()[1].split()[-1].rstrip("."))
    assert len(RTMPose(["lightweight"], tmp_path)(scene(20), 0)) == 1


def test_falling_back_to_the_cpu_is_said(models, tmp_path, capsys):
    with warnings.catch_warnings(action="ignore"):
        providers = RTMPose(models, tmp_path, "cuda").pose.session.get_providers()
    assert ("estimated on the CPU" in capsys.readouterr().err) == (len(providers) == 1)


def test_the_real_yolox_finds_the_people_in_real_video(real_data, models, tmp_path):
    estimator = RTMPose([real_data / "models/yolox_nano.onnx", models[1]], tmp_path)
    for name, expected in (
        ("one_by_one", {10: 0, 130: 1, 210: 0, 340: 1, 470: 0, 600: 1, 800: 1, 1060: 1, 1300: 1}),
        ("treadmill", {0: 1, 40: 1, 80: 1}),
    ):
        images = decode(real_data / f"videos/{name}.mp4", expected)
        assert {n: len(estimator._people(image[..., ::-1])) for n, image in images} == expected


def test_any_number_of_cores_gives_the_same_joints(models, tmp_path, monkeypatch):
    monkeypatch.setattr(estimation, "PIECE", 8)
    write_video(tmp_path / "a.mp4", [scene(20 + i) for i in range(90)])
    found = []
    for cores in (1, 3):
        monkeypatch.setattr(estimation, "cpu_count", lambda cores=cores: cores)
        found.append(manet.poses(tmp_path / "a.mp4", out=tmp_path / str(cores), estimator=models))
    assert found[0].joints["a"].read_bytes() == found[1].joints["a"].read_bytes()


def test_a_users_estimator_is_chosen_by_name(tmp_path):
    (tmp_path / "own.py").write_text(
        "from helpers import standing\nfrom manet.pose.estimators.base import Estimator\n"
        "from manet.registry import ESTIMATORS\n@ESTIMATORS.register_module()\n"
        "class Statue(Estimator):\n"
        "    def __call__(self, image, time):\n        return standing()\n"
    )
    write_video(tmp_path / "a.mp4", [scene()] * 30, rate=10)
    made = manet.poses(
        tmp_path / "a.mp4", out=tmp_path, estimator="statue", plugins=tmp_path / "own.py"
    )
    assert (read_tracks(made.joints["a"])[0].joints == standing(30)).all()
