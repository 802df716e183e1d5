"""The configs of several streams on SYNTHETIC data, in which Fear shows in the scene alone.

python benchmarks/streams.py [--work-dir DIR]

DINOv2 is the real one. Video Swin is the demo's small one, and trains as in the demo.
"""

import io
from argparse import ArgumentParser
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd

import manet
from manet.engine.config import load_config
from manet.synthetic.films import generate


def as_in_the_demo() -> dict[str, Any]:
    demo = load_config("demo")
    options = {
        key: demo[key]
        for key in (
            "train_dataloader",
            "val_dataloader",
            "param_scheduler",
            "train_cfg",
            "auto_scale_lr",
        )
    }
    swin = dict(demo.model.backbone, arch=dict(demo.model.backbone.arch, _delete_=True))
    return options | {
        "optim_wrapper": dict(demo.optim_wrapper, _delete_=True),
        "model.backbone.streams.body": swin,
        "dataset.streams.body": {key: demo.dataset[key] for key in ("tube", "frames", "crop")},
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/streams"))
    folder = parser.parse_args().work_dir
    generate(root := folder / "synthetic", lamps=True)
    longer = {"train_cfg.max_epochs": 30}
    runs: dict[str, tuple[str, dict[str, Any]]] = {
        "manet_frozen": ("manet_frozen", longer),
        "without the scene": ("manet_frozen", longer | {"dataset.streams.scene": None}),
        "manet_joints": ("manet_joints", {}),
        "manet_scene_pose": ("manet_scene_pose", as_in_the_demo()),
    }
    print("| | emotion/mAP | emotion/mAR | lma/mAP | Fear's AR |")
    for title, (config, options) in runs.items():
        where: dict[str, Any] = dict(
            data_root=root, cache_dir=folder / "cache", work_dir=folder / title
        )
        where["cfg_options"] = options | {"dataset.draws": 0, "log_level": "ERROR"}
        with redirect_stdout(io.StringIO()):
            found = manet.test(config, manet.train(config, seed=0, resume=True, **where), **where)
        fear = pd.read_csv(folder / title / "per_class.csv", index_col="label").AR["Fear"]
        cells = [*(found[key] for key in ("emotion/mAP", "emotion/mAR", "lma/mAP")), fear]
        print(f"| {title} | {' | '.join(f'{cell:.1f}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
