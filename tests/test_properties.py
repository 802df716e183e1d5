"""What must hold for any tube, window, pose, crowd and timeline."""

import numpy as np
from helpers import standing
from hypothesis import given
from hypothesis import strategies as st

from manet.coding.grid import decide, runs
from manet.datasets.transforms.frames import SpreadFrames, StridedFrames, distinct_windows
from manet.evaluation.timeline import BoutRules
from manet.pose.detections import Detections
from manet.pose.normalise import normalise
from manet.pose.tracker import track
from manet.video.tube import TubeSettings, follow

RNGS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(RNGS, st.integers(1, 60), st.floats(1, 2), st.booleans())
def test_a_tube_has_one_size_and_holds_the_person_wherever_seen(rng, count, margin, square):
    seen = np.unique(rng.integers(count, size=count)) + 5
    low = rng.uniform(-50, 600, (len(seen), 2))
    high = low + rng.uniform(0, 300, low.shape)
    boxes = follow(range(5, 5 + count), seen, low, high, TubeSettings(32, margin, square)).boxes
    corners, sizes = boxes[seen - 5, :2], boxes[:, 2:]
    assert len(boxes) == count and (sizes == sizes[0]).all()
    assert (corners <= low + 1).all() and (corners + sizes[0] >= high - 1).all()
    assert not square or sizes[0, 0] == sizes[0, 1]


@given(st.integers(1, 400), st.integers(1, 48), st.integers(1, 4), st.integers(2, 10))
def test_distinct_views_weigh_each_frame_as_all_views_do(frames, length, stride, views):
    sampler = StridedFrames(length, stride, views)
    every, (distinct, counts) = sampler.test(frames), distinct_windows(sampler, frames, None)
    assert sorted(distinct.repeat(counts, axis=0).tolist()) == sorted(every.tolist())
    assert len({*map(tuple, distinct)}) == len(distinct)
    assert every.min() == 0 and every.max() < frames
    assert every[-1, -1] == frames - 1 or (length - 1) * stride >= frames


@given(RNGS, st.integers(1, 400), st.integers(1, 48))
def test_spread_frames_take_one_from_each_part(rng, frames, length):
    for (window,) in (SpreadFrames(length).train(frames, rng), SpreadFrames(length).test(frames)):
        edges = np.arange(length + 1) * frames / length
        assert (np.floor(edges[:-1]) <= window).all() and (window < edges[1:]).all()


@given(RNGS, st.floats(0.1, 10), st.floats(0, 6.2), st.sampled_from([None, 5]))
def test_normalising_undoes_zoom_and_place_and_keeps_a_tilt(rng, zoom, angle, adjacent):
    joints = standing(9) + rng.normal(0, 3, (9, 18, 3)) * (1, 1, 0)
    tilt = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = np.dstack([joints[..., :2] @ tilt * zoom + rng.normal(0, 500, 2), joints[..., 2]])
    plain = normalise(joints, adjacent)[..., :2]
    np.testing.assert_allclose(normalise(moved, adjacent)[..., :2], plain @ tilt, atol=1e-6)
    torsos = np.linalg.norm(plain[:, 1] - plain[:, [8, 11]].mean(axis=1), axis=1)
    assert torsos.min() <= 240 + 1e-6 <= torsos.max() + 2e-6


@given(RNGS, st.integers(1, 5))
def test_people_apart_keep_their_detections_in_whatever_order_those_come(rng, people):
    frames = np.arange(30)
    truth = [standing(30) + np.array([500 * i, 0, 0]) for i in range(people)]
    for joints in truth:
        joints[..., :2] += frames[:, None, None] * rng.uniform(-3, 3, 2)
    order = rng.permutation(30 * people)
    found = Detections(np.tile(frames, people)[order], np.concatenate(truth)[order])
    tracks = sorted(track(found, np.arange(31) / 15, []), key=lambda own: own.joints[0, 1, 0])
    np.testing.assert_array_equal([own.joints for own in tracks], truth)


@given(RNGS, st.floats(0, 2), st.floats(0, 2), st.floats(0, 1))
def test_every_bout_is_long_and_sure_enough_and_none_is_where_nobody_is(
    rng, smooth, shortest, peak
):
    scores = rng.dirichlet([0.3] * 3, 30).repeat(rng.integers(1, 8, 30), axis=0)
    scores[unseen := rng.random(len(scores)) < 0.1] = 0
    smoothed = BoutRules(smooth, shortest, peak).apply(scores, 0, 0.2)
    classes = decide(smoothed, 0)
    assert not classes[unseen].any() and not smoothed[unseen].any()
    np.testing.assert_allclose(smoothed[~unseen].sum(axis=1), 1)
    bouts = runs(classes)
    assert [c for first, stop, c in bouts for _ in range(first, stop)] == classes.tolist()
    for first, stop, label in (bout for bout in bouts if bout[2]):
        assert (stop - first) * 0.2 >= shortest and smoothed[first:stop, label].max() >= peak
