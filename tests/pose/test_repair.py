"""Repairing and normalising joints, on a figure whose measures are known."""

import numpy as np
import pytest
from helpers import standing
from hypothesis import given
from hypothesis import strategies as st

from manet.datasets.transforms.augment import JointAugment
from manet.pose.normalise import normalise, torso_length
from manet.pose.repair import Motion, repair
from manet.pose.skeleton import JOINTS
from manet.pose.track import Track

NECK, WRIST, ELBOW, HIP, KNEE = map(
    JOINTS.index, ("neck", "left_wrist", "left_elbow", "left_hip", "left_knee")
)


def walking(frames=100):
    """Three pixels a frame to the right."""
    return standing(frames) + np.arange(frames)[:, None, None] * (3, 0, 0)


def repaired(joints):
    track = Track.of(joints)
    return repair(track.frames / 30, track.joints)


@given(st.floats(0.2, 20), st.floats(-500, 500), st.floats(-500, 500))
def test_a_pose_is_the_same_wherever_the_camera_is(zoom, x, y):
    pose = normalise(standing(3) * (zoom, zoom, 1) + (x, y, 0))[0]
    np.testing.assert_allclose(pose[[NECK, HIP]], [(0, 0, 1), (48, 240, 1)], atol=1e-6)


def test_the_centre_is_the_neck_over_adjacent_frames_or_over_all():
    joints = standing(9)
    joints[4, :, 0] += 10
    np.testing.assert_allclose(
        normalise(joints, 5)[:, NECK, 0] / 2.4, [0, 0, -2, -2, 8, -2, -2, 0, 0], atol=1e-9
    )
    assert normalise(walking(9), None)[:, NECK, 0] / 2.4 == pytest.approx(range(-12, 13, 3))


def test_without_hips_the_scale_comes_from_shoulders_or_in_profile_from_arms():
    joints = standing(3)
    joints[:, 8:14] = 0
    assert torso_length(joints) == pytest.approx(1.4 * 70)
    joints[..., 0] = 300
    assert torso_length(joints) == pytest.approx(1.7 * 55)
    assert not repaired(joints).joints[:, 8:14, 2].any()


def test_a_wrong_detection_and_a_short_gap_are_mended():
    joints = walking()
    joints[20, WRIST, :2] = 5, 5
    joints[40:50, [ELBOW, NECK]] = 0
    np.testing.assert_allclose(repaired(joints).joints, walking(), atol=1e-3)


def test_a_fast_real_movement_is_left_alone():
    joints = standing(20)
    joints[:, WRIST, 1] -= np.arange(20).clip(5, 9) * 70
    np.testing.assert_allclose(repaired(joints).joints, joints)


def test_a_long_hidden_joint_moves_with_the_body_and_is_marked_as_a_guess():
    joints = walking()
    joints[30:, KNEE] = 0
    found = repaired(joints).joints
    np.testing.assert_allclose(found[..., :2], walking()[..., :2], atol=1e-3)
    assert found[:, KNEE, 2].tolist() == [1] * 30 + [0] * 70


def test_a_limb_that_is_never_seen_follows_the_other_side():
    joints = standing(5)
    joints[:, JOINTS.index("right_wrist"), :2] = 265 - 30, 255 - 40
    joints[:, WRIST] = 0
    assert repaired(joints).joints[0, WRIST].tolist() == [335 - 30, 255 - 40, 0]


@given(st.integers(0, 10_000), st.integers(1, 12), st.floats(0, 0.97))
def test_whatever_is_missing_every_joint_gets_a_finite_place(seed, frames, missing):
    joints = walking(frames)
    joints[np.random.default_rng(seed).random((frames, 18)) < missing] = 0
    joints[0, seed % 18] = 300, 200, 1
    assert np.isfinite(normalise(repaired(joints).joints)).all()


def test_times_between_frames_are_interpolated_and_far_ones_unseen():
    motion = Motion(np.array([0, 0.2, 4]), walking(41)[[0, 2, 40]])
    necks = motion.at(np.array([-0.1, 0.05, 2.1, 3.9, 5]))[:, NECK]
    expected = [[300, 1], [301.5, 1], [363, 0], [417, 1], [420, 0]]
    np.testing.assert_allclose(necks[:, [0, 2]], expected)


def test_longer_limbs_keep_their_directions_and_a_mirror_swaps_sides():
    pose = normalise(standing(2))
    pose[:, WRIST, 0] += 100
    changed = JointAugment(limbs=0.3).pose(pose, np.random.default_rng(0))
    before, after = (each[0, WRIST, :2] - each[0, ELBOW, :2] for each in (pose, changed))
    assert after[0] / before[0] == pytest.approx(after[1] / before[1]) != 1
    flipped = JointAugment(flip=1).pose(pose, np.random.default_rng(0))
    assert flipped[0, JOINTS.index("right_wrist")] == pytest.approx(pose[0, WRIST] * (-1, 1, 1))
