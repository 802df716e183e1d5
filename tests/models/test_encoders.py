"""Encoders of joints, against the paper's definitions written out in loops."""

import math
from itertools import combinations

import numpy as np
import pytest
import timm
import torch
from helpers import saved, standing

from manet.models import MotionStatistics, NTraj, PoseRecognizer, STConvPose, TemporalConv
from manet.pose.skeleton import JOINTS

PART = ["neck", "left_elbow", "left_wrist", "nose"]


def moving(batch=2, frames=12):
    return torch.tensor(standing(frames)).float() + 30 * torch.randn(batch, frames, 18, 3)


def ntraj_plus(p):
    """For each of the seven types, each descriptor's trajectories of (T, J, 2) points."""
    frames, joints = range(len(p)), range(p.shape[1])

    def cut(values):
        return [np.array(values[t : t + 5]) for t in range(len(values) - 4)]

    def angle(t, corner, a, b):
        u, v = p[t, a] - p[t, corner], p[t, b] - p[t, corner]
        return math.acos(u @ v / np.linalg.norm(u) / np.linalg.norm(v))

    moves = [[p[t + s, j] - p[t, j] for t in frames[:-3]] for s in (1, 2, 3) for j in joints]
    basic = [[[p[t, j, axis] for t in frames] for j in joints] for axis in (0, 1)]
    basic += [[[move[axis] for move in own] for own in moves] for axis in (0, 1)]
    basic += [[[math.atan2(dy, dx) for dx, dy in own] for own in moves]]
    types = [[[w / np.abs(w).sum() for w in cut(own)] for own in kind] for kind in basic]
    pairs = [
        [math.atan2(*(p[t, b] - p[t, a])[::-1]) for t in frames] for a, b in combinations(joints, 2)
    ]
    types.append([[np.r_[np.cos(w), np.sin(w)] for w in cut(own)] for own in pairs])
    corners = [np.roll(triple, -i) for i in range(3) for triple in combinations(joints, 3)]
    return [*types, [cut([angle(t, *corner) for t in frames]) for corner in corners]]


def test_ntraj_counts_the_nearest_words_of_the_papers_trajectories(device):
    encoder, joints = NTraj(words=4, restarts=2, joints=PART).to(device), moving()
    encoder.fit(joints.to(device))
    points = joints[1][:, [JOINTS.index(name) for name in PART], :2].double().numpy() / 240
    expected = []
    for codebook, kind in zip(encoder.codebooks.cpu().numpy(), ntraj_plus(points), strict=True):
        for own in kind:
            words = [np.linalg.norm(codebook[:, : len(w)] - w, axis=1).argmin() for w in own]
            expected += list(np.sqrt(np.bincount(words, minlength=4) / len(own) / len(kind)))
    found = encoder(joints.to(device))[1].flatten().cpu()
    assert len(found) == encoder.out_channels and (found > 0).sum() > len(found) / 3
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("order", "first"),
    [
        ("ntu", ["nose", "neck", "left_shoulder", "left_elbow", "left_wrist", "right_shoulder"]),
        ("penn", ["nose", "right_shoulder", "left_shoulder", "right_elbow"]),
        ("jhmdb", ["neck", "nose", "right_shoulder", "left_shoulder", "right_hip"]),
    ],
)
def test_a_pose_image_has_time_down_and_joints_across(order, first):
    size = 13 if order == "penn" else 14
    encoder, joints = STConvPose("resnet18", order, size), moving(1, size)
    (image,) = encoder.image(encoder.points(joints))
    used = joints[0, :, [i for i in range(14) if size == 14 or i != 1], :2]
    expected = 255 * (joints[0, ..., :2] - used.min()) / (used.max() - used.min())
    for column, name in enumerate(first):
        torch.testing.assert_close(
            image[:, :, column].T, expected[:, JOINTS.index(name)], atol=1e-3, rtol=0
        )


def test_st_convpose_starts_from_imagenet_or_from_another_run_and_can_be_frozen(tmp_path):
    resnet = timm.create_model("resnet18", zero_init_last=False).eval()
    config = dict(
        type="STConvPose", arch="resnet18", pretrained=saved(resnet.state_dict(), tmp_path)
    )
    task = dict(action=dict(kind="single_label", labels=["a", "b"]))
    model = PoseRecognizer(tasks=task, backbone=config, heads=dict(action=dict(type="LinearHead")))
    grey = torch.randn(1, 1, 32, 32)
    expected = resnet.forward_features(grey.repeat(1, 3, 1, 1)).mean((2, 3))

    path = saved({"state_dict": model.state_dict()}, tmp_path)
    frozen = STConvPose("resnet18", pretrained=path, frozen=True, joints="upper").train()
    torch.testing.assert_close(frozen.net(grey.repeat(1, 2, 1, 1)), expected, atol=1e-4, rtol=1e-4)
    assert not any(weight.requires_grad for weight in frozen.parameters())


def test_statistics_hold_a_distances_mean_spread_and_trend():
    joints = torch.tensor(standing(9)).float()[None]
    joints[0, :, JOINTS.index("left_elbow"), :2] = torch.tensor(
        [[300, 200 + 24.0 * t] for t in range(9)]
    )
    encoder = MotionStatistics(joints=PART)
    forwards, backwards = (encoder(each).view(6, -1)[3:, 0] for each in (joints, joints.flip(1)))
    trend = 2 * (0.3 - 0.5) * math.cos(math.pi / 6) / 3
    spread = math.sqrt(np.std([0.3, 0.4, 0.5]) + 0.01)
    assert forwards.tolist() == pytest.approx([0.4, spread, trend], abs=1e-5)
    assert backwards.tolist() == pytest.approx([0.4, spread, -trend], abs=1e-5)


@pytest.mark.parametrize("kind", [MotionStatistics, TemporalConv, NTraj, STConvPose])
def test_an_encoder_sees_neither_confidences_nor_other_parts(kind):
    encoder, joints = kind(joints="upper").eval(), moving()
    if kind is NTraj:
        encoder.codebooks.normal_()
    changed = joints.clone()
    changed[..., 2], changed[:, :, 8:] = 0, 7
    assert torch.equal(encoder(joints), encoder(changed))
    assert not torch.equal(encoder(joints), encoder(moving()))
