"""Small models, and small files with known contents."""

import json
import pickle

import av
import numpy as np
import torch
from scipy.io import savemat

from manet.datasets.dataset import Dataset
from manet.datasets.inputs import footage
from manet.pose.skeleton import JOINTS
from manet.pose.track import Track
from manet.recordings.finding import RecordingFiles
from manet.recordings.opening import PoseOptions, open_recording
from manet.registry import MODELS
from manet.tasks import Task

NARROW = dict(embed_dims=16, depths=[2, 2, 2, 2], num_heads=[1, 2, 2, 4])
TINY = dict(hidden_size=24, num_hidden_layers=1, num_attention_heads=2, patch_size=8, image_size=32)
TINY_DINO = dict(type="TransformersBackbone", name="dinov2", pretrained=False, options=TINY)
MOOD = {"mood": Task("mood", "multi_label", ["Happy", "Sad"])}
UP, OUT = "<script>alert(1)</script>", "=1+1"
SCRIPT = [(UP, 2, 4), (OUT, 6, 8), (UP, 10, 12), (OUT, 14, 16), (UP, 18, 20), (OUT, 22, 24)]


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


def write_people(path, people):
    """Each id's (frames, 18, 3) joints. Frames without any are left out."""
    rows = [
        [frame, person, *pose.ravel()]
        for person, joints in people.items()
        for frame, pose in enumerate(joints)
        if pose.any()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.array(rows))
    return path


def write_openpose(folder, joints, first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for frame, pose in enumerate(joints, first):
        people = [{"pose_keypoints_2d": pose.ravel().tolist()}]
        (folder / f"v_{frame:012}_keypoints.json").write_text(json.dumps({"people": people}))
    return folder


def blank_video(path, frames, rate=10, size=(160, 128), level=120):
    """By default a quarter of the picture that `standing` stands in."""
    write_video(path, np.full((frames, size[1], size[0], 3), level, np.uint8), rate=rate)
    return path


def write_poses(path, joints):
    path.parent.mkdir(parents=True, exist_ok=True)
    count = len(joints)
    np.save(path, np.c_[np.arange(count), np.zeros(count), joints.reshape(count, -1)])
    return path


def acting(script, seconds, fps, seed=0):
    joints = standing(seconds * fps)
    for label, start, end in script:
        place = (350, 130) if label == UP else (430, 200)
        joints[start * fps : end * fps, 7, :2] = place
    return joints + np.random.default_rng(seed).normal(0, 1, joints.shape) * (1, 1, 0)


def write_coding(path, name, script):
    rows = "".join(f"{name},{start},{end},{label}\n" for label, start, end in script)
    path.write_text(f"recording,start,end,label\n{rows}")
    return path


def opened(joints, video=None, fps=None):
    return open_recording(RecordingFiles(joints.stem, video, joints), PoseOptions(fps))


def timed_track(recording, person):
    """In square pixels, with the milliseconds at which each frame is shown."""
    track = recording.squared(recording.track(person))
    return Track((1000 * recording.seconds(track.frames)).round(), track.joints)


def write_penn(path, action, train, joints, visibility=1):
    """Penn Action's 13 joints: the head, then pairs with the right one first."""
    x, y, _ = joints[:, [0, 2, 5, 3, 6, 4, 7, 8, 11, 9, 12, 10, 13]].transpose(2, 0, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, dict(action=action, train=train, x=x, y=y, visibility=visibility + 0 * x))


def dataset(kind, root, sources, tasks, split, **options):
    return Dataset.from_config(dict(type=kind, root=root, sources=sources, **options), tasks, split)


def fill_cache(data):
    """The number of tubes that were cut."""
    return footage.fill_cache(data.contents)


def own_dataset(root, table, tasks=MOOD, split="val", **options):
    (root / "annotations").mkdir(exist_ok=True)
    (root / "annotations" / f"{split}.csv").write_bytes(table.encode())
    defaults = dict(tube=dict(size=32), crop=dict(size=32), cache_dir=root / "cache")
    return dataset("ClipDataset", root, [dict(type="OwnTable")], tasks, split, **defaults | options)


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


def reduced(cfg):
    """The options that shrink a config to a second's work."""
    options = {
        "model.precision": "fp32",
        "train_dataloader": dict(batch_size=64, num_workers=0),
        "val_dataloader": dict(batch_size=64, num_workers=0),
        "train_cfg.passes" if "passes" in cfg.train_cfg else "train_cfg.max_epochs": 1,
    }
    backbone, kind = cfg.model.backbone, cfg.dataset.type
    for name, stream in backbone.get("streams", {}).items():
        net, data = f"model.backbone.streams.{name}", f"dataset.streams.{name}"
        if stream and stream.type == "VideoSwin":
            options[net] = dict(pretrained=None, arch={"_delete_": True, **NARROW})
        if stream and stream.type == "TransformersBackbone":
            options[net] = TINY_DINO
        if stream and stream.type in ("VideoSwin", "TransformersBackbone"):
            options[data] = dict(frames=dict(length=2), tube=dict(size=32), crop=dict(size=32))
    if "pretrained" in backbone:
        options["model.backbone.pretrained"] = None
    if backbone.get("arch") in ("tiny", "base"):
        options["model.backbone.arch"] = {"_delete_": True, **NARROW}
    if backbone.type == "STConvPose":
        options |= {"model.backbone.arch": "resnet18", "model.backbone.size": 32}
    if "fps" in cfg.dataset.sources[0]:
        fewer = {"Intervals": dict(windows=1), "Recordings": {}}
        if kind in ("ClipDataset", "FlowDataset"):
            fewer["Intervals"] |= dict(examples=1, complete=False)
        options["dataset.sources"] = [
            dict(source, fps=10, val=["c"], **fewer[source.type]) for source in cfg.dataset.sources
        ]
    if kind == "SequenceDataset":
        options["dataset.sequences"] = "intervals.csv"
    if kind == "PoseDataset":
        options |= {"dataset.frames.length": 4, "model.data_preprocessor.size": 16}
    if kind in ("ClipDataset", "FlowDataset") and "C3D" not in str(backbone):  # C3D has one size.
        options |= {"dataset.frames.length": 4, "dataset.tube.size": 32}
        options["dataset.crop"] = dict(size=32, test_size=None)
    return options


def write_recordings(root, cfg):
    """Three subjects, each with a recording of two seconds, for any reader of joints."""
    rng, tasks = np.random.default_rng(0), cfg.model.tasks
    intervals, clips = ["recording,subject,start,end,label"], []
    labels = ["recording,subject,content,emotion,symptom,defensive,anxious,tired,confident,excited"]
    for i, name in enumerate("abc"):
        joints = (standing(20) + rng.normal(0, 3, (20, 18, 3)) * (1, 1, 0)) * (0.1, 0.1, 1)
        write_poses(root / f"joints/{name}.npy", joints)
        noise = rng.integers(0, 255, (20, 64, 64, 3), np.uint8)
        write_video(root / f"videos/{name}.mp4", noise, rate=10)
        for label in ["walk"] if "action" in tasks else ["arms_crossed", "legs_apart"]:
            intervals.append(f"{name},{name},0,1,{label}")
        for j in (0, 1):
            mood, symptom = ("sad", "MDD") if j else ("happy", "ME")
            labels.append(f"{name},{name},{name},{mood},{symptom},{i % 2},0,0,0,0")
            if "action" in tasks:
                action = tasks.action.labels[j]
                for k in range(2):
                    write_penn(
                        root / f"labels/{name}{j}{k}.mat", action, 1 - i // 2 * 2, joints + j
                    )
            clips.append(dict(frame_dir=f"{name}{j}", label=j, keypoint=rng.random((1, 9, 25, 3))))
    (root / "intervals.csv").write_text("\n".join(intervals))
    (root / "labels.csv").write_text("\n".join(labels))
    split = dict(xsub_train=["a0", "a1", "b0"], xsub_val=["c0", "c1"])
    (root / "ntu60_3d.pkl").write_bytes(pickle.dumps(dict(split=split, annotations=clips)))
    return root
