"""Samples as joints."""

import numpy as np
import pytest
from helpers import MOOD, dataset

from manet.datasets.dataset import Draw
from manet.pose.skeleton import JOINTS

NOSE, LEFT, RIGHT = (JOINTS.index(name) for name in ("nose", "left_wrist", "right_wrist"))


def waving(root, split="val", row="a.mp4,,,1,0", **options):
    """Seen in frames 10, 11, 12 and 17, with the left wrist as high as the frame's number."""
    frames = np.array([10, 11, 12, 17])
    joints = np.zeros((4, 18, 3))
    joints[:, NOSE] = 100, 50, 1
    joints[:, LEFT] = [(120, frame, 0.5) for frame in frames]
    for folder in ("joints", "annotations"):
        (root / folder).mkdir(exist_ok=True)
    np.save(root / "joints/a.npy", np.c_[frames, [0] * 4, joints.reshape(4, -1)])
    (root / f"annotations/{split}.csv").write_text(f"video,start_frame,end_frame,happy,sad\n{row}")
    return dataset("PoseDataset", root, [dict(type="OwnTable")], MOOD, split, **options)


def test_views_are_fractions_of_a_square_around_the_person_and_gaps_take_the_nearest(tmp_path):
    item = waving(tmp_path, frames=dict(length=8), crop=dict(margin=1))[0]
    plain, mirrored = item["views"]
    assert item["weights"].tolist() == [0.5, 0.5]
    heights = (np.array([10, 11, 12, 12, 12, 17, 17, 17]) - 10) / 40
    np.testing.assert_allclose(plain[:, LEFT], [(0.75, y, 0.5) for y in heights], atol=1e-6)
    np.testing.assert_allclose(plain[0, NOSE], (0.25, 1, 1))
    np.testing.assert_allclose(mirrored[:, RIGHT], [(0.25, y, 0.5) for y in heights], atol=1e-6)
    assert not mirrored[:, LEFT, 2].any()


def test_a_training_crop_enlarges_the_person_and_leaves_the_track_alone(tmp_path):
    crop = dict(margin=1, area=(0.25, 0.25), aspect=(1, 1), flip=0)
    data = waving(tmp_path, "train", crop=crop)
    (view,) = data[Draw(0, seed=3)]["views"]
    assert view[0, LEFT, 0] - view[0, NOSE, 0] == pytest.approx(1)
    np.testing.assert_array_equal(data[Draw(0, seed=3)]["views"][0], view)


def test_a_range_without_the_person_is_a_fault(tmp_path):
    assert "between frames 10 and 17" in waving(tmp_path, row="a.mp4,13,16,1,0").faults[0]
