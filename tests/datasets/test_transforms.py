"""Frame sampling, augmentation and batching."""

import numpy as np
import pytest
from helpers import counting_video, frame_numbers, own_dataset
from hypothesis import given
from hypothesis import strategies as st

from manet.datasets.batches import collate
from manet.datasets.samplers import DefaultSampler
from manet.datasets.transforms.crops import CropAndFlip
from manet.datasets.transforms.frames import SpreadFrames, StridedFrames


@pytest.mark.parametrize("frames", [11, 48, 95, 96, 97, 150, 299])
@pytest.mark.parametrize("views", [1, 4])
def test_test_views_are_mmaction2s(frames, views):
    mm = pytest.importorskip("mmaction.datasets.transforms")
    sample = mm.SampleFrames(48, 2, num_clips=views, test_mode=True)
    expected = sample(dict(total_frames=frames, start_index=0))["frame_inds"]
    assert StridedFrames(48, 2, views).test(frames).ravel().tolist() == expected.tolist()


@given(st.integers(1, 300), st.integers(1, 48), st.integers(1, 4), st.integers(0, 99))
def test_a_training_window_loops_only_when_the_range_is_too_short(frames, length, stride, seed):
    (window,) = StridedFrames(length, stride).train(frames, np.random.default_rng(seed))
    assert len(window) == length and window.min() >= 0 and window.max() < frames
    assert (np.diff(window) == stride).all() == ((length - 1) * stride < frames)


def test_spread_frames_take_one_from_each_part():
    assert SpreadFrames(4, test_views=2).test(40).tolist() == [[2, 12, 22, 32], [7, 17, 27, 37]]
    assert SpreadFrames(4).test(2).tolist() == [[0, 0, 1, 1]]
    rng = np.random.default_rng(0)
    drawn = np.concatenate([SpreadFrames(2).train(6, rng) for _ in range(50)])
    assert [set(part) for part in drawn.T] == [{0, 1, 2}, {3, 4, 5}]


def test_crops_cover_the_stated_areas_and_half_are_mirrored():
    y, x = np.mgrid[:256, :256].astype(np.uint8)
    image, rng = np.dstack([x, y, y]), np.random.default_rng(0)
    crops = [CropAndFlip().train(256, rng)(image).astype(int) for _ in range(400)]
    areas = [(np.ptp(crop[..., 0]) + 1) * (np.ptp(crop[..., 1]) + 1) / 256**2 for crop in crops]
    assert np.quantile(areas, [0, 0.5, 1]) == pytest.approx([0.5, 0.75, 1], abs=0.03)
    mirrored = [crop[0, 0, 0] > crop[0, -1, 0] for crop in crops]
    assert np.mean(mirrored) == pytest.approx(0.5, abs=0.08)


def test_augmentation_changes_with_the_seed_and_the_epoch_and_nothing_else(tmp_path):
    counting_video(tmp_path / "videos/a.mp4")
    table = "video,happy,sad\n" + "a.mp4,1,0\n" * 6
    data = own_dataset(tmp_path, table, split="train", frames=dict(length=2), cache=False)

    def frames(seed, epoch):
        sampler = DefaultSampler(data, shuffle=False, seed=seed)
        sampler.set_epoch(epoch)
        return [frame_numbers(data[draw]["views"]) for draw in sampler]

    assert frames(0, 1) != frames(0, 0) == frames(0, 0) != frames(1, 0)


def test_a_batch_weighs_each_distinct_view_by_how_often_it_occurs(tmp_path):
    counting_video(tmp_path / "videos/a.mp4")
    table = "video,end_frame,happy,sad\na.mp4,2,1,0\na.mp4,4,,\n"
    data = own_dataset(tmp_path, table, frames=dict(length=2), cache=False)
    batch = collate([data[0], data[1]])
    assert frame_numbers(batch["inputs"].numpy()) == [[0, 2], [0, 2], [1, 3], [2, 4]]
    assert batch["view_weights"].tolist() == [[1, 0, 0, 0], [0, 0.25, 0.5, 0.25]]
    np.testing.assert_equal(batch["labels"]["mood"].numpy(), [[1, 0], [np.nan, np.nan]])
