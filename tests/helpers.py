"""Small models, and small files with known contents."""

import av
import numpy as np
import torch
from scipy.io import savemat

from manet.datasets.clips import ClipDataset
from manet.pose.skeleton import JOINTS
from manet.registry import MODELS
from manet.tasks import Task

NARROW = dict(embed_dims=16, depths=[2, 2, 2, 2], num_heads=[1, 2, 2, 4])
MOOD = {"mood": Task("mood", "multi_label", ["Happy", "Sad"])}


def write_video(path, frames, codec="libx264", rate=25):
    """Ordinary H.264 by default, with B-frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width, _ = frames[0].shape
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, {"crf": "5"}, width=width, height=height)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def counting_video(path, frames=60):
    """Frame n is grey at level 4 n."""
    write_video(path, [np.full((48, 64, 3), 4 * n, np.uint8) for n in range(frames)])


def frame_numbers(views):
    """The frames of a counting video that (V, T, H, W, 3) views show at their centre."""
    centre = views.shape[2] // 2
    return (views[:, :, centre, centre].mean(axis=-1) / 4).round().astype(int).tolist()


def write_joints(path, boxes):
    """Rows of (frame, person, left, top, right, bottom), as two visible joints each."""
    table = np.zeros((len(boxes), 56))
    for row, (frame, person, left, top, right, bottom) in zip(table, boxes, strict=True):
        row[:8] = frame, person, left, top, 1, right, bottom, 1
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, table)


def standing(frames=1):
    """(frames, 18, 3): facing the camera, with a torso of 100 and the neck at (300, 200)."""
    left = {
        "nose": (0, -40), "neck": (0, 0), "left_eye": (5, -45), "left_ear": (12, -42),
        "left_shoulder": (35, 0), "left_elbow": (35, 55), "left_wrist": (35, 105),
        "left_hip": (20, 100), "left_knee": (20, 180), "left_ankle": (20, 260),
    }  # fmt: skip
    places = left | {name.replace("left", "right"): (-x, y) for name, (x, y) in left.items()}
    pose = [(300 + places[name][0], 200 + places[name][1], 1.0) for name in JOINTS]
    return np.tile(pose, (frames, 1, 1))


def write_poses(path, joints):
    path.parent.mkdir(parents=True, exist_ok=True)
    count = len(joints)
    np.save(path, np.c_[np.arange(count), np.zeros(count), joints.reshape(count, -1)])


def write_penn(path, action, train, joints, visibility=1):
    """Penn Action's 13 joints: the head, then pairs with the right one first."""
    x, y, _ = joints[:, [0, 2, 5, 3, 6, 4, 7, 8, 11, 9, 12, 10, 13]].transpose(2, 0, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, dict(action=action, train=train, x=x, y=y, visibility=visibility + 0 * x))


def own_dataset(root, table, tasks=MOOD, split="val", **options):
    (root / "annotations").mkdir(exist_ok=True)
    (root / "annotations" / f"{split}.csv").write_bytes(table.encode())
    defaults = dict(tube=dict(size=32), crop=dict(size=32), cache_dir=root / "cache")
    return ClipDataset(root, [dict(type="OwnTable")], tasks, split, **{**defaults, **options})


def swin(arch=NARROW, **options):
    return MODELS.build({"type": "VideoSwin", "arch": arch, "drop_path_rate": 0, **options})


def stirred(model):
    """Fresh weights have zero biases and almost no position bias, which would hide mistakes."""
    with torch.no_grad():
        for name, weight in model.named_parameters():
            weight += torch.randn_like(weight) * (0.5 if "table" in name else 0.03)
    return model


def saved(weights, folder):
    torch.save(weights, folder / "weights.pth")
    return str(folder / "weights.pth")


def error(ours, theirs):
    return ((ours - theirs).abs().max() / theirs.abs().max()).item()
