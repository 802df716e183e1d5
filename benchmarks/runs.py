"""Whole runs of tools/train.py and tools/test.py, against MANet from stock MMAction2 parts.

python benchmarks/runs.py LISTS VIDEO [--train-rows 800] [--val-rows 400]

LISTS holds BoLD's three tables, which give the lengths of the ranges. VIDEO stands in for every
clip, at 360p. Both sides take the GPU if there is one, and start from random weights.
"""

import json
import pickle
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from footage import write_bold_tree
from joblib import cpu_count
from timing import MANET, python

from manet.datasets.sample import label_matrix
from manet.engine.config import load_config
from manet.engine.prepare import build_datasets
from manet.models.precision import has_bf16

HERE, CONFIG = Path(__file__).parent, "manet_bold_bome"


class Contest:
    def __init__(self, args: Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.precision = (
            "bf16" if has_bf16("cuda" if torch.cuda.is_available() else "cpu") else "fp32"
        )
        self.steps = args.train_rows // args.batch
        rows = {"train": args.train_rows, "val": args.val_rows}
        write_bold_tree(args.lists, args.video, folder, rows)
        cfg = load_config(CONFIG, {"dataset.cache": False}, folder)
        self.rows: dict[str, list[dict[str, Any]]] = {
            split: [
                {
                    "filename": str(s.recording.video),
                    "start_index": s.start,
                    "boxes": footage.tube.boxes,
                }
                | {name: label_matrix([s], task)[0] for name, task in data.tasks.items()}
                for s, footage in zip(data.samples, data.contents, strict=True)
            ]
            for split, data in build_datasets(cfg, list(rows)).items()
        }

    def ours(self, *command: object, options: tuple[str, ...] = ()) -> float:
        data = ("--data-root", self.folder, "--cache-dir", self.folder / "cache")
        model = ("model.backbone.pretrained=None", f"model.backbone.arch={self.args.arch}")
        return python(*command, *data, "--cfg-options", *model, *options).seconds

    def theirs(self, name: str, **job: Any) -> float:
        job = {"precision": self.precision, "log_every": self.steps} | job
        job |= dict(work_dir=self.folder / name, arch=self.args.arch, workers=min(8, cpu_count()))
        (self.folder / "job").write_bytes(pickle.dumps(job))
        return python(HERE / "stock.py", self.folder / "job").seconds

    def train(self) -> None:
        args = self.args
        print(f"Training: {args.epochs} epochs of {args.train_rows} clips, {args.batch} a step")
        print("| | whole run | clips a second | in the last epoch | waiting for data | memory |")
        options = (
            "val_dataloader=None",
            f"train_dataloader.batch_size={args.batch}",
            f"train_cfg.max_epochs={args.epochs}",
            f"default_hooks.logger.interval={self.steps}",
            f"log_processor.window_size={self.steps}",
        )
        command = (HERE.parent / "tools/train.py", CONFIG, "--work-dir", self.folder / "manet")
        self._report("manet", self.ours(*command, options=options))
        job = dict(
            rows=self.rows["train"], batch=args.batch, epochs=args.epochs, lr=args.batch / 1600
        )
        for precision in args.rivals or dict.fromkeys((self.precision, "fp32")):
            name = f"MMAction2, {precision}"
            self._report(name, self.theirs(name, precision=precision, **job))

    def _report(self, name: str, seconds: float) -> None:
        (log,) = (self.folder / name).glob("*/vis_data/scalars.json")
        last, args = json.loads(log.read_text().splitlines()[-1]), self.args
        memory = f"{last['memory'] * 2**20 / 1e9:.1f} GB" if "memory" in last else "no GPU"
        print(
            f"| {name} | {seconds:.0f} s | {args.epochs * args.train_rows / seconds:.3g} | "
            f"{args.batch / last['time']:.3g} | {last['data_time'] / last['time']:.1%} | "
            f"{memory} |",
            flush=True,
        )

    def test(self) -> None:
        print(f"Testing: {self.args.val_rows} rows in {self.precision}")
        checkpoint = self.folder / "manet/last.pth"
        ours = self.ours(HERE.parent / "tools/test.py", CONFIG, checkpoint)
        print(f"| manet | {ours:.1f} s |", flush=True)
        scores = pd.read_csv(self.folder / "manet/scores.csv").filter(like="emotion/").to_numpy()
        for crops in self.args.crops:
            seconds = self.theirs("test", rows=self.rows["val"], checkpoint=checkpoint, crops=crops)
            found = pickle.loads((self.folder / "test/scores.pkl").read_bytes())
            gap = np.abs(np.stack([row["emotion"] for row in found]) - scores).max()
            print(
                f"| MMAction2, 4 × {crops} views | {seconds:.1f} s | {seconds / ours:.1f}× | "
                f"scores differ by {gap:.4f} at most |",
                flush=True,
            )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--arch", default="base")
    parser.add_argument("--rivals", nargs="+", choices=("bf16", "fp32"), help="default: both")
    parser.add_argument("--crops", nargs="*", type=int, choices=(1, 3), default=[3, 1])
    parser.add_argument("--no-test", action="store_true", help="time the training alone")
    for name, default in {"train-rows": 800, "val-rows": 400, "epochs": 2, "batch": 8}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with TemporaryDirectory() as folder:
        contest = Contest(parser.parse_args(), Path(folder))
        print(f"manet cache, once: {contest.ours(MANET, 'cache', CONFIG):.1f} s")
        contest.train()
        if not contest.args.no_test:
            contest.test()


if __name__ == "__main__":
    main()
