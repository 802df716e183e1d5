"""Time and peak memory of every command, on a usual input and one ten times as large.

python benchmarks/commands.py LISTS VIDEO [--only bold scores ...]

LISTS holds BoLD's three tables. VIDEO stands in for all footage; joints and scores are SYNTHETIC.
"""

import os
import time
from argparse import ArgumentParser, Namespace
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from footage import repeat_video, write_bold_tree, write_clip
from timing import MANET, python

from manet.engine.config import load_config
from manet.engine.prepare import build_datasets
from manet.registry import MODELS
from manet.synthetic.interviews import generate_interviews
from manet.synthetic.seated import RATE
from manet.video.codec import decode

CONFIG = "manet_bold_bome"
STOP = """
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

@HOOKS.register_module()
class Stop(Hook):
    def before_train_iter(self, *_, **__):
        raise SystemExit
"""


def measure(title: str, *arguments: object) -> None:
    cost = python(MANET, *arguments)
    print(f"| {title} | {cost.seconds:.2f} s | {cost.last_line} |", flush=True)


def bold(args: Namespace) -> None:
    """Every tube in the warm cache is a link to one."""
    torch.save(MODELS.build(dict(type="VideoSwin")).state_dict(), "swin.pth")
    Path("stop.py").write_text(STOP)
    options = ("--cfg-options", "model.backbone.pretrained=swin.pth")
    for name, train, val in (("a tenth of BoLD", 922, 115), ("BoLD", None, None)):
        write_bold_tree(args.lists, args.video, root := Path(name), {"train": train, "val": val})
        data = ("--data-root", root, "--cache-dir", root / "cache")
        measure(f"check, {name}", "check", CONFIG, *data)
        datasets = build_datasets(load_config(CONFIG, None, root, root / "cache"), ("train", "val"))
        first, *tubes = dict.fromkeys(f.cached for d in datasets.values() for f in d.contents)
        datasets["train"].input.fill_cache(datasets["train"].contents[:1])
        for tube in tubes:
            tube.parent.mkdir(exist_ok=True)
            os.link(first, tube)
        Path("stop_config.py").write_text(
            f"_base_ = {load_config(CONFIG).filename!r}\n"
            "custom_imports = dict(imports=['stop'])\ncustom_hooks = [dict(type='Stop')]\n"
        )
        measure(f"train to its first step, {name}", "train", "stop_config.py", *data, *options)


def streams(args: Namespace) -> None:
    """The frozen config from a cold cache, an ablation of it, and the config of joints alone."""
    write_bold_tree(args.lists, args.video, root := Path("tenth"), {"train": 922, "val": 115})
    data = ("--data-root", root, "--cache-dir", "cache")
    measure("train manet_frozen, a tenth of BoLD, cold", "train", "manet_frozen", *data)
    write_bold_tree(args.lists, args.video, root := Path("whole"), {"train": None, "val": None})
    data = ("--data-root", root, "--cache-dir", "cache")
    _fill_with_noise(load_config("manet_frozen", None, root, "cache"))
    ablation = ("--work-dir", "ablation", "--cfg-options", "model.bridge_loss=None")
    measure("train an ablation of it, BoLD, warm", "train", "manet_frozen", *data, *ablation)
    measure("test that", "test", "ablation/config.py", "ablation/last.pth")
    measure("train manet_joints, BoLD", "train", "manet_joints", *data)


def _fill_with_noise(cfg: Any) -> None:
    """A warm cache of features, without the wait."""
    model, rng = MODELS.build(cfg.model), np.random.default_rng(0)
    for dataset in build_datasets(cfg, ("train", "val"), lambda: model).values():
        for name, frozen in vars(dataset.input)["inputs"].items():
            channels = model.backbone.streams[name].out_channels
            for key, _ in (job for own in dataset.contents for job in frozen.jobs(own[name])):
                frozen.store[key] = rng.standard_normal(channels, np.float32)
            frozen.store.save()


def pixels(args: Namespace) -> None:
    """With the demo's small MANet, so that the model's own time hides nothing."""
    for rows in (30, 300):
        write_bold_tree(args.lists, args.video, root := Path(str(rows)), {"train": rows, "val": 30})
        data = ("--data-root", root, "--cache-dir", root / "cache")
        blank = ("--cfg-options", "model.backbone.pretrained=None")
        measure(f"cache, {rows} rows", "cache", CONFIG, *data, "--split", "train", *blank)
    python(MANET, "cache", "demo", *data)
    once = ("--work-dir", "run", "--cfg-options", "train_cfg.max_epochs=1")
    measure("train, small MANet, 300 rows", "train", "demo", *data, *once)
    measure("test, small MANet, 30 rows", "test", "demo", "run/last.pth", *data)
    measure("strips", "strips", "demo", "run", "--data-root", root)
    generate_interviews(Path("data"), subjects=1, recordings=1)
    for seconds in (30, 300):
        write_clip(args.video, (folder := Path(f"{seconds}s")) / "long.mp4", seconds * RATE)
        _write_joints(folder, seconds, shrink=2)
        model, out = ("run/last.pth", folder), ("--out", folder / "out")
        measure(f"predict, small MANet, {seconds} s at 360p", "predict", *model, *out)
        measure(f"the same with the overlay, {seconds} s", "predict", *model, *out, "--video")
        measure(f"clips, {seconds} s", "clips", folder, "--out", folder / "clips")


def table2(args: Namespace) -> None:
    """At full size, from random weights. A tenth of the tree's rows are BoME's."""
    blank = ("model.backbone.pretrained=None", "train_dataloader.batch_size=2")
    for clips in (1, 10):
        write_bold_tree(args.lists, args.video, root := Path(str(clips)), {"train": 10 * clips})
        data = ("--data-root", root, "--cache-dir", root / "cache", "--cfg-options", *blank)
        python(MANET, "cache", "bome/tsn", *data)
        for name in ("tsn", "slowfast", "vswin", "posec3d"):
            config, work = f"bome/{name}", root / name
            once = ("train_cfg.max_epochs=1", "val_dataloader=None", "--work-dir", work)
            measure(f"train {name}, {clips} clips", "train", config, *data, *once)
            if clips == 1:
                measure(f"test {name}, 1 clip", "test", config, work / "last.pth", *data)


def scores(args: Namespace) -> None:
    for name, table in (("val", args.lists / "val.csv"), ("train", args.lists / "train.csv")):
        rows = len(table.read_text().splitlines())
        for seed in (0, 1):
            np.savetxt(f"{seed}.csv", np.random.default_rng(seed).random((rows, 26)), "%.5f", ",")
        labels = ("--labels", table)
        measure(f"score, {rows:,} rows", "score", "0.csv", *labels)
        measure(f"compare, {rows:,} rows", "compare", "0.csv", "1.csv", *labels)
        measure(f"curves, {rows:,} rows", "curves", "0.csv", *labels, "--out", f"{name}.png")


def joints(args: Namespace) -> None:
    rate = ("--fps", RATE)
    for count in (120, 12):
        generate_interviews(data := Path(f"data{count}"), count // 4, recordings=4)
        taught = ("--poses", data / "joints", "--out", f"{count}.pth", *rate)
        measure(f"teach, {count} half-minutes", "teach", data / "intervals.csv", *taught)
    generate_interviews(Path("data"), subjects=1, recordings=1)
    for minutes in (6, 60):
        (folder := Path(str(minutes))).mkdir()
        inputs = (_write_joints(folder, 60 * minutes), "--out", folder / "out", *rate)
        measure(f"poses, tracking {minutes} min", "poses", *inputs)
        measure(f"predict, taught, {minutes} min", "predict", "12.pth", *inputs)


def study(args: Namespace) -> None:
    """Many short recordings, and both ends of a long video."""
    generate_interviews(data := Path("data"), subjects=3, recordings=4)
    rate = ("--fps", RATE)
    python(
        MANET, "teach", data / "intervals.csv", "--poses", data / "joints", "--out", "m.pth", *rate
    )
    for count in (20, 200):
        (folder := Path(str(count))).mkdir()
        table = np.load(_write_joints(Path(), 60))
        for i in range(count):
            np.save(folder / f"{i}.npy", table * np.r_[1, 1, np.tile((1 + i / 1000, 1, 1), 18)])
        measure(
            f"predict, taught, {count} minutes apart",
            "predict",
            "m.pth",
            folder,
            "--out",
            f"out{count}",
            *rate,
        )
        measure(f"poses, {count} minutes apart", "poses", folder, "--out", f"poses{count}", *rate)
    write_clip(args.video, minute := Path("minute.mp4"), 60 * 25)
    repeat_video(minute, hour := Path("hour.mp4"), 60)
    for name, first in (("first", 0), ("last", 59 * 60 * 25)):
        start = time.perf_counter()
        deque(decode(hour, range(first, first + 60 * 25)), maxlen=0)
        print(f"| the {name} minute of an hour's video | | {time.perf_counter() - start:.2f} s | |")


def fitted(args: Namespace) -> None:
    for count in (1, 10):
        generate_interviews(data := Path(f"data{count}"), subjects=12, recordings=count)
        for name in ("stage1", "ntraj_knn"):
            config, work = f"body_language/{name}", Path(f"{name}{count}")
            six = ("--cfg-options", "dataset.sources.0.examples=6", "val_dataloader=None")
            title, where = f"{name}, {12 * count} half-minutes", ("--data-root", data)
            measure(f"train {title}", "train", config, *where, "--work-dir", work, *six)
            measure(f"test {title}", "test", config, work / "last.pth", *where)


def _write_joints(folder: Path, seconds: int, shrink: int = 1) -> Path:
    """Half a minute of generated joints, for 1280 × 720, over and over."""
    table = np.tile(np.load("data/joints/s01_00.npy"), (seconds // 30, 1))
    table[:, 0] = np.arange(len(table))
    table[:, 2:] /= np.tile((shrink, shrink, 1), 18)
    np.save(folder / "long.npy", table)
    return folder / "long.npy"


def main() -> None:
    parts = {
        part.__name__: part
        for part in (bold, streams, pixels, table2, scores, joints, study, fitted)
    }
    parser = ArgumentParser(description=__doc__)
    for name in ("lists", "video"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    print("| | command | function | memory |")
    measure("--help", "--help")
    for name in args.only:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            parts[name](args)


if __name__ == "__main__":
    main()
