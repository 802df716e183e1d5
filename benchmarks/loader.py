"""Time for one 48-frame training sample, against MMAction2's pipelines, on one thread.

python benchmarks/loader.py VIDEO

VIDEO is any footage. It is re-encoded as 200 frames of ordinary H.264. Both sides crop the same
person, and sample and augment alike. PoseC3D's sample is timed up to its finished heatmaps.
"""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch
from footage import write_clip, write_people
from mmaction.datasets import transforms as mm
from mmengine.dataset import Compose
from stock import clip_pipeline

from manet.datasets.batches import collate
from manet.datasets.dataset import Dataset, Draw
from manet.io.files import write_csv
from manet.models.heatmaps import HeatmapPreprocessor
from manet.tasks import Task

FRAMES, DRAWS = 200, 60


def _dataset(kind: str, root: Path, **options: Any) -> Dataset:
    config = dict(type=kind, root=root, sources=[{"type": "OwnTable"}], **options)
    return Dataset.from_config(config, {"task": Task("task", "multi_label", ["moves"])}, "train")


def race(title: str, loaders: dict[str, Callable[[int], Any]]) -> None:
    times: dict[str, list[float]] = {name: [] for name in loaders}
    for first in range(0, DRAWS, 10):  # In turns, so that a busy moment slows all alike.
        for name, load in loaders.items():
            for i in range(first, first + 10):
                start = time.perf_counter()
                load(i)
                times[name].append(time.perf_counter() - start)
    for name, seconds in times.items():
        ratio = median(times["MMAction2"]) / median(seconds)
        print(f"{title:<9}{name:<20}{1000 * median(seconds):7.1f} ms{ratio:6.1f}×")


def clips(root: Path, title: str) -> None:
    plain = _dataset("ClipDataset", root, cache=False)
    cached = _dataset("ClipDataset", root, cache_dir=root / "cache")
    cached.input.fill_cache(cached.contents)
    footage, pipeline = plain.contents[0], clip_pipeline(training=True)
    assert footage.tube
    row = {"filename": str(footage.video), "start_index": 0, "boxes": footage.tube.boxes}
    race(
        title,
        {
            "MMAction2": lambda _: pipeline(dict(row)),
            "manet, no cache": lambda i: plain[Draw(0, i)],
            "manet, warm cache": lambda i: cached[Draw(0, i)],
        },
    )
    pairs = ([data[Draw(0, i)]["views"].ravel() for data in (plain, cached)] for i in range(10))
    print(f"{title:<9}PSNR of the cache, worst of 10: {min(cv2.PSNR(*p) for p in pairs):.1f} dB")


def heatmaps(root: Path, height: int) -> None:
    data, draw = _dataset("PoseDataset", root, frames={"length": 48}), HeatmapPreprocessor()
    joints = data.contents[0].joints[None, :, :17]
    vars(np)["Inf"] = np.inf  # MMAction2's PoseCompact was written for NumPy 1.
    pipeline = Compose(  # That of MMAction2's PoseC3D configs.
        [
            mm.UniformSampleFrames(clip_len=48),
            mm.PoseDecode(),
            mm.PoseCompact(hw_ratio=1.0, allow_imgpad=True),
            mm.Resize((-1, 64)),
            mm.RandomResizedCrop(area_range=(0.56, 1.0)),
            mm.Resize((56, 56), keep_ratio=False),
            mm.Flip(0.5, left_kp=list(range(1, 17, 2)), right_kp=list(range(2, 17, 2))),
            mm.GeneratePoseTarget(sigma=0.6, use_score=True),
            mm.FormatShape("NCTHW_Heatmap"),
            mm.PackActionInputs(),
        ]
    )
    row = {"keypoint": joints[..., :2], "keypoint_score": joints[..., 2], "total_frames": FRAMES}
    row |= {"img_shape": (height, height * 16 // 9), "start_index": 0, "modality": "Pose"}
    race(
        "PoseC3D",
        {
            "MMAction2": lambda _: pipeline(dict(row)),
            "manet": lambda i: draw(collate([data[Draw(0, i)]])),
        },
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    source = parser.parse_args().video
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    for height in (360, 720):
        with TemporaryDirectory() as folder:
            root = Path(folder)
            write_clip(source, root / "videos/clip.mp4", FRAMES, height)
            write_people(root / "joints/clip.npy", FRAMES, height)
            write_csv(root / "annotations/train.csv", [("video", "moves"), ("clip.mp4", 1)])
            clips(root, f"{height}p")
            if height == 720:
                heatmaps(root, height)


if __name__ == "__main__":
    np.random.seed(0)  # noqa: NPY002 - MMAction2 draws from the global generator.
    main()
