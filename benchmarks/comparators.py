"""The rows of the body-language paper's Table IV on generated interviews, cut down for a CPU.

The video is the interviews' skeletons, drawn. Finished runs are reused.
"""

import contextlib
from argparse import ArgumentParser
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np

import manet
from manet.engine.config import load_config
from manet.pose.draw import draw_skeleton
from manet.synthetic.interviews import generate_interviews
from manet.synthetic.seated import RATE
from manet.video.codec import h264_writer

SIZE, SHRINK, LEFT_TOP = 160, 0.25, (320, 200)  # the picture, within the joints' own
DESCENT = load_config("body_language/st_convpose_dense")
SHOWN = ("top1", "frame_F1", "video_accuracy", "video_precision", "video_recall", "video_F1")


def trained(epochs: int, rate: float = 1e-3) -> dict[str, Any]:
    return {
        "optim_wrapper": dict(
            _delete_=True, optimizer=dict(DESCENT.optim_wrapper.optimizer, lr=rate)
        ),
        "param_scheduler": DESCENT.param_scheduler,
        "train_cfg.max_epochs": epochs,
        "train_dataloader": dict(batch_size=32, num_workers=0),
        "val_dataloader": dict(batch_size=32, num_workers=0),
    }


def on_pixels(size: int, epochs: int, rate: float = 1e-3) -> dict[str, Any]:
    small = {
        "dataset.tube.size": size + size // 4,
        "dataset.crop.size": size,
        "auto_scale_lr": None,
    }
    return trained(epochs, rate) | small | {"model.backbone.pretrained": None}


RESNET_18 = {"model.backbone.net.depth": 18, "model.backbone.out_channels": 512}
SCRATCH = {"model.backbone.arch": "resnet18", "model.backbone.pretrained": None}
C3D = {
    "model.backbone.net": dict(out_dim=2048, norm_cfg=dict(type="BN3d"), dropout_ratio=0.1),
    "model.data_preprocessor.std": [64.0] * 3,
}
ROWS = {
    "two_stream_rgb": on_pixels(48, 8) | RESNET_18,
    "two_stream_flow": on_pixels(48, 5) | RESNET_18 | {"dataset.frames.length": 1},
    "end_to_end": trained(6) | SCRATCH,
    "st_convpose_dense": trained(6) | SCRATCH,
    "ntraj_knn": {},
    "stage1": {},
    "c3d": on_pixels(32, 2, 2e-4) | C3D,
}


def film(root: Path) -> None:
    (root / "videos").mkdir(exist_ok=True)
    for path in sorted(root.glob("joints/*.npy")):
        table = np.load(path)
        if not (video := root / "videos" / f"{path.stem}.mp4").exists():
            joints = (table[:, 2:].reshape(-1, 18, 3) - (*LEFT_TOP, 0)) * (SHRINK, SHRINK, 1)
            with h264_writer(video, SIZE, SIZE, rate=RATE) as write:
                for pose in joints:
                    write(draw_skeleton(np.full((SIZE, SIZE, 3), 245, np.uint8), pose, False))
            np.save(path, np.c_[table[:, :2], joints.reshape(len(table), -1)])


def report(name: str, *runs: Path) -> None:
    with contextlib.redirect_stdout(None):
        metrics = manet.score(*runs)
    for part in ("lower", "upper"):
        cells = (f"{key} {metrics[f'{part}/{key}']:.1f}" for key in SHOWN)
        print(f"{name}, {part}: {', '.join(cells)}", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="rows, such as 'two_stream*'")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/comparators"))
    args = parser.parse_args()
    generate_interviews(root := args.work_dir / "interviews", recordings=6)
    film(root)
    for name, options in ROWS.items():
        if any(fnmatch(name, pattern) for pattern in args.patterns):
            config, folder = f"body_language/{name}", args.work_dir / name
            where: dict[str, Any] = dict(data_root=root, work_dir=folder)
            if not (folder / "metrics.json").exists():
                quiet = {**options, "log_level": "ERROR"}
                last = manet.train(
                    config,
                    seed=0,
                    resume=True,
                    cfg_options=quiet | {"val_dataloader": None},
                    **where,
                )
                manet.test(config, last, cfg_options=quiet, **where)
            report(name, folder)
    streams = [args.work_dir / f"two_stream_{kind}" for kind in ("rgb", "flow")]
    if all((stream / "metrics.json").exists() for stream in streams):
        report("two streams", *streams)


if __name__ == "__main__":
    main()
