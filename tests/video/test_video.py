"""Decoding, tubes and their cache."""

import os

import cv2
import numpy as np
import pytest
from helpers import (
    counting_video,
    fill_cache,
    frame_numbers,
    own_dataset,
    write_joints,
    write_video,
)
from hypothesis import given
from hypothesis import strategies as st

from manet import ManetError
from manet.datasets.inputs import footage
from manet.video.codec import decode
from manet.video.probe import probe
from manet.video.tube import Tube, TubeSettings, follow

VIDEOS = ["mpeg4.avi", "nonsquare_pixels.mp4", "rotated_0.mov", "rotated_90.mov", "treadmill.mp4"]


@pytest.mark.parametrize("name", VIDEOS)
def test_frames_are_those_that_decord_gives(name, real_data):
    decord = pytest.importorskip("decord")
    path = real_data / "videos" / name
    reader = decord.VideoReader(str(path))
    assert probe(path).frames == len(reader)
    for number, image in decode(path, {0, len(reader) // 2, len(reader) - 1}):
        assert cv2.PSNR(np.ascontiguousarray(image), reader[number].asnumpy()) > 38


def test_a_tube_follows_the_person_at_the_largest_size_and_bridges_gaps():
    low, high = np.array([[0.0, 0], [100, 20]]), np.array([[40.0, 100], [120, 220]])
    tube = follow(range(4, 10), np.array([5, 7]), low, high, TubeSettings())
    assert (tube.boxes[:, 2:] == (54, 270)).all()
    centres = tube.boxes[:, :2] + tube.boxes[:, 2:] / 2
    assert centres.tolist() == [[20, 50], [20, 50], [65, 85], [110, 120], [110, 120], [110, 120]]


def test_keeping_the_aspect_widens_the_box_to_a_square():
    low, high = np.array([[90.0, 0]]), np.array([[110.0, 100]])
    tube = follow(range(1), np.array([0]), low, high, TubeSettings(margin=1.2, keep_aspect=True))
    assert tube.boxes.tolist() == [[40, -10, 120, 120]]


@given(st.integers(-40, 40), st.integers(-40, 40))
def test_a_crop_is_black_outside_the_frame(left, top):
    image = np.random.default_rng(0).integers(1, 256, (20, 30, 3), np.uint8)
    padded = np.pad(image, ((60, 60), (60, 60), (0, 0)))
    crop = Tube(0, 1, np.array([[left, top, 16, 16]])).cut(0, image, 16)
    assert (crop == padded[60 + top : 76 + top, 60 + left : 76 + left]).all()


def test_the_tube_shows_the_named_person_in_the_named_frames(tmp_path):
    frames = np.zeros((20, 96, 160, 3), np.uint8)
    boxes = []
    for n, frame in enumerate(frames):
        frame[10:40, 5 * n : 5 * n + 30] = (255, 0, 0)
        frame[55:85, 120 - 5 * n : 150 - 5 * n] = (0, 0, 255)
        boxes += [(n, 3, 5 * n, 10, 5 * n + 30, 40), (n, 7, 120 - 5 * n, 55, 150 - 5 * n, 85)]
    write_video(tmp_path / "videos/a.mp4", frames)
    write_joints(tmp_path / "joints/a.npy", boxes)
    table = "video,person,start_frame,end_frame,happy,sad\na.mp4,3,5,19,1,0\na.mp4,7,0,9,0,1\n"
    data = own_dataset(tmp_path, table, frames=dict(length=4))
    fill_cache(data)
    for i, colour in enumerate([(255, 0, 0), (0, 0, 255)]):
        views = data[i]["views"].astype(int)
        assert np.abs(views[:, :, 8:24, 8:24] - colour).max() < 25
        assert views[:, :, :2].max() < 25


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize(
    ("start", "end", "stride", "expected"),
    [
        (10, 59, 2, [[10, 12, 14], [25, 27, 29], [40, 42, 44], [55, 57, 59]]),
        (20, 29, 3, [[20, 23, 26], [21, 24, 27], [22, 25, 28], [23, 26, 29]]),
        (7, 9, 2, [[7, 9, 8]]),
        (59, 59, 2, [[59, 59, 59]]),
    ],
)
def test_views_hold_exactly_the_right_frames(start, end, stride, expected, cached, tmp_path):
    counting_video(tmp_path / "videos/a.mp4")
    table = f"video,start_frame,end_frame,happy,sad\na.mp4,{start},{end},1,0\n"
    data = own_dataset(tmp_path, table, frames=dict(length=3, stride=stride), cache=cached)
    fill_cache(data)
    assert frame_numbers(data[0]["views"]) == expected
    assert data[0]["weights"].tolist() == [1 / len(expected)] * len(expected)


def test_cached_frames_are_close_to_uncached_ones(real_data, tmp_path):
    table = f"video,happy,sad\n{real_data.absolute()}/videos/treadmill.mp4,1,0\n"
    both = [own_dataset(tmp_path, table, tube={}, crop={}, cache=on) for on in (True, False)]
    fill_cache(both[0])
    assert cv2.PSNR(*(data[0]["views"].ravel() for data in both)) > 38


def test_tubes_are_rebuilt_when_a_source_or_a_setting_changes(tmp_path):
    def built(**options):
        return fill_cache(own_dataset(tmp_path, "video,happy,sad\na.mp4,1,0\n", **options))

    counting_video(tmp_path / "videos/a.mp4")
    write_joints(tmp_path / "joints/a.npy", [(0, 0, 5, 5, 30, 30)])
    assert [built(), built(), built(frames=dict(stride=3))] == [1, 0, 0]
    assert [built(tube=dict(size=32, margin=2)), built(tube=dict(size=48))] == [1, 1]
    for source in ("videos/a.mp4", "joints/a.npy"):
        os.utime(tmp_path / source, (1, 1))
        assert [built(), built()] == [1, 0]


def test_an_interrupted_build_keeps_only_whole_tubes_and_resumes(tmp_path, monkeypatch):
    def interrupted(path, wanted):
        yield from decode(path, {n for n in wanted if n < 30})
        raise KeyboardInterrupt

    counting_video(tmp_path / "videos/a.mp4")
    table = "video,start_frame,end_frame,happy,sad\na.mp4,0,20,1,0\na.mp4,10,50,1,0\n"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(footage, "decode", interrupted)
        fill_cache(own_dataset(tmp_path, table))
    assert len([path for path in (tmp_path / "cache").rglob("*") if path.is_file()]) == 1
    data = own_dataset(tmp_path, table, frames=dict(length=1, test_views=2))
    assert fill_cache(data) == 1
    assert [frame_numbers(data[i]["views"]) for i in (0, 1)] == [[[0], [20]], [[10], [50]]]


def test_a_cut_off_video_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(20, 48, 64, 3), dtype=np.uint8)
    write_video(path := tmp_path / "a.mp4", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ManetError, match=r"a\.mp4 cannot be read as video"):
        probe(path)
