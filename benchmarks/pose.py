"""The pose methods on Penn Action, UTKinect and acted emotion. Finished runs are reused.

DATA holds penn_action/, utkinect/ and acted_emotion/. Each row prints the mean and the standard
deviation over its draws; a draw changes the training examples and the seed.
"""

import contextlib
import csv
import shutil
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import manet
from manet.engine.config import load_config

Options = dict[str, Any]
RESNET = dict(type="STConvPose", size=64, pretrained="timm/resnet50.a1_in1k", frozen=True)
PAPER = {"dataset.adjacent": 5}
BACKBONES = {
    "default": {},
    "ntraj": {"model.backbone": dict(type="NTraj"), **PAPER},
    "st_convpose": {"model.backbone": RESNET, **PAPER},
}
SHOWN = ("top1", "frame_F1", "segment_F1", "false_bouts_per_hour")
DESCENT = load_config("actions/penn_st_convpose")

# With so few clips an epoch has few steps, so a smaller network takes more of them.
SMALL_DENSE = {
    "model.backbone": dict(
        type="STConvPose", arch="resnet18", size=32, channels=["position", "velocity"]
    ),
    "train_dataloader": dict(batch_size=16),
    "train_cfg": dict(_delete_=True, by_epoch=True, max_epochs=30),
}


class Row(NamedTuple):
    config: str
    data: str
    draws: int
    options: Callable[[int], Options]
    split: str = "val"


def methods(task: str) -> Iterator[tuple[str, Options]]:
    head = f"model.heads.{task}"
    yield "raw_1nn", {
        "model.backbone.type": "JointEncoder",
        head: dict(k=1, shrinkage=None, reach=None, temperature=1e-4),
        "dataset.augment": None,
        "train_cfg.passes": 1,
    }  # fmt: skip
    # A dense layer has to be trained, and the ResNet under it is fine-tuned from ImageNet.
    dense = {key: DESCENT[key] for key in ("optim_wrapper", "param_scheduler", "train_dataloader")}
    dense |= {"train_cfg": dict(_delete_=True, by_epoch=True, max_epochs=12)}
    for name, backbone in BACKBONES.items():
        yield f"{name}_knn", backbone
        yield f"{name}_svm", {**backbone, head: dict(type="SVMHead")}
    tuned = {"model.backbone": {**RESNET, "size": 32, "frozen": False}, **PAPER}
    yield "st_convpose_dense", {**tuned, head: dict(type="LinearHead"), **dense}


def penn(config: str, draws: int, options: Options | None = None, **source: Any) -> Row:
    def drawn(draw: int) -> Options:
        return {"dataset.sources": [dict(source, type="PennAction", draw=draw)], **(options or {})}

    return Row(f"actions/penn_{config}", "penn_action", draws, drawn, "test")


def utkinect(name: str, options: Options, data: str = "utkinect", **source: Any) -> Row:
    (base,) = load_config("actions/utkinect").dataset.sources
    if not name.endswith("knn"):
        source["uncoded"] = 0  # Only a calibrated KNN has a use for them.
    if name == "raw_1nn":  # Its best on subjects 1 to 5.
        options = {"dataset.window": 1.5, "bouts.smooth": 1.0, **options}

    if name.endswith("dense"):  # Its scores are not as sharp, and it needs more steps here.
        longer = {**options["train_cfg"], "max_epochs": 24}
        options = {**options, "bouts.peak": 0, "train_cfg": longer}

    def drawn(draw: int) -> Options:
        return {"dataset.sources": [{**base, **source, "draw": draw}], **options}

    return Row(
        "actions/utkinect", data, 2 if "dense" in name else 3 if "st_convpose" in name else 5, drawn
    )


def acted(options: Options, contents: list[str]) -> Row:
    (base,) = load_config("actions/acted_emotion").dataset.sources

    def drawn(draw: int) -> Options:
        return {"dataset.sources": [{**base, "val": [contents[draw]]}], **options}

    return Row("actions/acted_emotion", "acted_emotion", len(contents), drawn)


def rows(data: Path) -> Iterator[tuple[str, Row]]:
    action = dict(methods("action"))
    yield "penn/st_convpose_100", penn("st_convpose", 3, share=0.5)
    yield "penn/st_convpose_50", penn("st_convpose", 3, {"train_cfg.max_epochs": 40}, share=0.25)
    yield "penn/st_convpose_20", penn("st_convpose", 3, {"train_cfg.max_epochs": 60}, share=0.1)
    for percent in (100, 50, 20):
        yield f"penn/ntraj_{percent}", penn("ntraj", 3, share=percent / 200)
        yield f"penn/raw_1nn_{percent}", penn("few_shot", 3, action["raw_1nn"], share=percent / 200)
    yield "penn/raw_1nn_all", penn("few_shot", 1, action["raw_1nn"])
    yield "penn/best", penn("best", 5)
    for name in ("raw_1nn", "default_knn", "default_svm", "ntraj_knn", "st_convpose_knn"):
        slow = {"train_cfg.passes": 8} if name.startswith(("ntraj", "st")) else {}
        yield f"six/{name}", penn("few_shot", 5 if slow else 20, action[name] | slow, examples=6)
    for name, options in action.items():
        yield f"utkinect/{name}", utkinect(name, options)
        if name.endswith("nn"):
            upper = {**options, "model.parts": dict(action="upper")}
            yield f"waist_up/{name}", utkinect(name, upper, "utkinect_waist_up")
            yield f"no_background/{name}", utkinect(name, options, complete=False)
    yield "no_background/strict", utkinect("default_knn", {"bouts.peak": 0.9}, complete=False)
    with (data / "acted_emotion/labels.csv").open() as file:
        contents = sorted({row["content"] for row in csv.DictReader(file)})
    for name, options in methods("emotion"):
        slow = {"train_cfg.passes": 8} if name[:2] in ("nt", "st") and "dense" not in name else {}
        yield (
            f"acted/{name}",
            acted(options | slow | (SMALL_DENSE if "dense" in name else {}), contents),
        )


def waist_up(source: Path, target: Path) -> None:
    """A copy without hips and legs, and with a jitter of 3% of the torso on every joint."""
    shutil.copytree(source, target)
    rng = np.random.default_rng(0)
    for path in sorted(target.glob("joints/*.npy")):
        table = np.load(path)
        joints = table[:, 2:].reshape(-1, 18, 3)
        torso = np.median(np.linalg.norm(joints[:, 1] - joints[:, [8, 11]].mean(1), axis=1))
        joints[..., :2] += rng.normal(0, 0.03 * torso, joints[..., :2].shape)
        joints[:, 8:14] = 0
        np.save(path, np.hstack([table[:, :2], joints.reshape(-1, 54)]))


def run(row: Row, draw: int, root: Path, folder: Path) -> dict[str, float]:
    if not (folder / "metrics.json").exists():
        options = {"log_level": "ERROR", **row.options(draw)}
        where: Options = dict(data_root=root, work_dir=folder)
        unvalidated = {**options, "val_dataloader": None}
        last = manet.train(row.config, seed=draw, resume=True, cfg_options=unvalidated, **where)
        manet.test(row.config, last, split=row.split, cfg_options=options, **where)
        last.unlink()
    with contextlib.redirect_stdout(None):
        metrics = manet.score(folder)
    return {k.split("/")[1]: v for k, v in metrics.items() if not k.endswith(("_low", "_high"))}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("patterns", nargs="*", default=["*"], help="rows, such as 'penn/*'")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/pose"))
    args = parser.parse_args()
    for name, row in rows(args.data):
        if not any(fnmatch(name, pattern) for pattern in args.patterns):
            continue
        root = args.data / row.data
        if row.data == "utkinect_waist_up" and not (root := args.work_dir / row.data).exists():
            waist_up(args.data / "utkinect", root)
        found = [run(row, i, root, args.work_dir / name / str(i)) for i in range(row.draws)]
        columns = {key: [each[key] for each in found] for key in found[0] if key in SHOWN}
        figures = [
            f"{key} {np.mean(values):.1f} ± {np.std(values, ddof=min(1, len(found) - 1)):.1f}"
            for key, values in columns.items()
        ]
        print(f"{name} ({len(found)}): {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
