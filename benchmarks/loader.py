"""Time for one 48-frame training sample: our warm tube cache against MMAction2 with decord.

python benchmarks/loader.py VIDEO [--height 360]

VIDEO is any footage of at least 200 frames. It is re-encoded at 16:9, as ordinary H.264.
Both sides crop the same person, sample and augment alike, and run on one thread.
"""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import av
import cv2
import numpy as np
from mmaction.datasets import transforms as mm
from mmengine.dataset import Compose

from manet.datasets.clips import ClipDataset
from manet.datasets.dataset import Draw
from manet.tasks import Task
from manet.video.codec import decode

FRAMES, DRAWS = 200, 60


def make_data(source: Path, root: Path, height: int) -> None:
    """One clip, with a person half as high as the frame who drifts across its middle."""
    width = height * 16 // 9
    for folder in ("annotations", "videos", "joints"):
        (root / folder).mkdir()
    with av.open(str(root / "videos/clip.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=width, height=height)
        for _, image in decode(source, set(range(FRAMES))):
            frame = av.VideoFrame.from_ndarray(cv2.resize(image, (width, height)), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    joints = np.zeros((FRAMES, 56))
    joints[:, 0] = np.arange(FRAMES)
    left = np.linspace(0.35, 0.45, FRAMES) * width
    for column, x, y in ((2, left, 0.2), (5, left + 0.2 * width, 0.8)):
        joints[:, column], joints[:, column + 1], joints[:, column + 2] = x, y * height, 1
    np.save(root / "joints/clip.npy", joints)
    (root / "annotations/train.csv").write_text("video,moves\nclip.mp4,1\n")


def ours(root: Path, cache: bool) -> ClipDataset:
    tasks = {"task": Task("task", "multi_label", ["moves"])}
    sources = [{"type": "OwnTable"}]
    dataset = ClipDataset(root, sources, tasks, "train", cache=cache, cache_dir=root / "cache")
    dataset.fill_cache()
    return dataset


def mmaction2(video: Path, boxes: np.ndarray) -> Callable[[int], Any]:
    def crop_person(results: dict[str, Any]) -> dict[str, Any]:
        # MMAction2 has no such step. Slicing is the cheapest that one could be.
        pairs = zip(results["imgs"], boxes[results["frame_inds"]], strict=True)
        results["imgs"] = [image[y : y + h, x : x + w] for image, (x, y, w, h) in pairs]
        return {**results, "img_shape": results["imgs"][0].shape[:2]}

    pipeline = Compose(
        [
            mm.DecordInit(num_threads=1),
            mm.SampleFrames(clip_len=48, frame_interval=2),
            mm.DecordDecode(),
            crop_person,
            mm.Resize((256, 256), keep_ratio=False),
            mm.RandomResizedCrop(area_range=(0.5, 1.0)),
            mm.Resize((224, 224), keep_ratio=False),
            mm.Flip(),
            mm.FormatShape("NCTHW"),
            mm.PackActionInputs(),
        ]
    )
    return lambda _: pipeline({"filename": str(video), "start_index": 0, "modality": "RGB"})


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--height", type=int, default=360)
    args = parser.parse_args()
    cv2.setNumThreads(0)
    with TemporaryDirectory() as folder:
        root = Path(folder)
        make_data(args.video, root, args.height)
        plain, cached = ours(root, cache=False), ours(root, cache=True)
        tube = plain.contents[0].tube
        assert tube and tube.boxes is not None
        loaders: dict[str, Callable[[int], Any]] = {
            "MMAction2": mmaction2(root / "videos/clip.mp4", tube.boxes),
            "manet, no cache": lambda i: plain[Draw(0, i)],
            "manet, warm cache": lambda i: cached[Draw(0, i)],
        }
        times: dict[str, list[float]] = {name: [] for name in loaders}
        for i in range(DRAWS):  # In turns, so that a busy moment slows all alike.
            for name, load in loaders.items():
                start = time.perf_counter()
                load(i)
                times[name].append(time.perf_counter() - start)
        pairs = ([data[Draw(0, i)]["views"].ravel() for data in (plain, cached)] for i in range(10))
        psnr = min(cv2.PSNR(*pair) for pair in pairs)
    for name, seconds in times.items():
        ratio = median(times["MMAction2"]) / median(seconds)
        print(f"{name:<20}{1000 * median(seconds):7.1f} ms{ratio:6.1f}×")
    print(f"PSNR of cached against uncached clips, worst of 10: {psnr:.1f} dB")


if __name__ == "__main__":
    main()
