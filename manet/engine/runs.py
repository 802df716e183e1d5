"""`train` and `test`."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.evaluator import Evaluator

from manet.engine.assemble import build_loader, build_runner
from manet.engine.checkpoint import Checkpoint, storable
from manet.engine.config import PathLike, load_config
from manet.engine.hooks import BEST, LAST, FiniteLossHook, SaveHook, SeedStepHook
from manet.engine.prepare import build_datasets, require_usable, training_splits
from manet.engine.runner import choose_device
from manet.engine.scoring import TaskMetrics
from manet.errors import ManetError, config_mistakes
from manet.evaluation.report import summary
from manet.files import atomic


def train(
    config: PathLike,
    *,
    data_root: PathLike | None = None,
    work_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    device: str | None = None,
    seed: int | None = None,
    resume: bool = False,
    cfg_options: Mapping[str, Any] | None = None,
) -> Path:
    """Train a config's model, and return the path of its last.pth."""
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise ManetError("manet trains in one process. Start it without torchrun.")
    if not cfg.get("train_cfg", {}).get("by_epoch"):
        raise ManetError("Set train_cfg=dict(by_epoch=True, max_epochs=N): runs save by epoch.")
    cfg.work_dir = str(work_dir or cfg.work_dir)
    folder, chosen = Path(cfg.work_dir), choose_device(device)
    resumed = _run_to_resume(folder, resume)
    cfg.merge_from_dict({"randomness.seed": _seed(cfg, seed, resumed)})
    start = resumed or (Checkpoint.read(cfg.load_from) if cfg.get("load_from") else None)
    if start:
        start.require_same_model(cfg.model)
    datasets = build_datasets(cfg, training_splits(cfg))
    require_usable(cfg, datasets)

    spec = {
        "model": storable(cfg.model),
        "preprocessing": {key: cfg.dataset.get(key) for key in ("tube", "frames", "crop")},
        "frame_rate": datasets["train"].frame_rate(),
    }
    loops = {
        key: cfg.get(key)
        for key in ("train_cfg", "optim_wrapper", "param_scheduler", "auto_scale_lr")
    }
    loops["train_dataloader"] = build_loader(cfg, datasets["train"], chosen)
    if "val" in datasets:
        loops["val_dataloader"] = build_loader(cfg, datasets["val"], chosen)
        loops.update(val_cfg={}, val_evaluator=Evaluator(TaskMetrics(datasets["val"])))
    model = storable(cfg.model) if start else cfg.model
    runner = build_runner(cfg, model, datasets, chosen, start, resume=bool(resumed), **loops)
    for hook in (SeedStepHook(), FiniteLossHook(), SaveHook(spec)):
        runner.register_hook(hook)
    if Path(cfg.filename).resolve() != (folder / "config.py").resolve():
        with atomic(folder / "config.py") as scratch:
            scratch.write_text(cfg.pretty_text, encoding="utf-8")
    del start, resumed  # The runner frees the checkpoint once it has loaded it.
    with config_mistakes():
        runner.train()
    runner.visualizer.close()
    runner.logger.info(f"Trained: {folder / LAST}")
    return folder / LAST


def test(
    config: PathLike,
    checkpoint: PathLike,
    *,
    data_root: PathLike | None = None,
    work_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    device: str | None = None,
    split: str = "val",
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[str, float]:
    """Score a split, write metrics.json, per_class.csv and scores.csv, and return the metrics."""
    if split not in ("val", "test"):
        raise ManetError(f"--split must be val or test, not {split}.")
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    stored, chosen = Checkpoint.read(checkpoint), choose_device(device)
    stored.require_same_model(cfg.model)
    folder = Path(work_dir or stored.path.parent / ("test" if split == "test" else ""))
    cfg.merge_from_dict({"work_dir": str(folder), "randomness.seed": stored.progress["seed"]})
    datasets = build_datasets(cfg, [split])
    require_usable(cfg, datasets)

    metric = TaskMetrics(datasets[split])
    runner = build_runner(
        cfg,
        storable(cfg.model),
        datasets,
        chosen,
        stored,
        test_dataloader=build_loader(cfg, datasets[split], chosen),
        test_cfg={},
        test_evaluator=Evaluator(metric),
    )
    metrics = runner.test()
    runner.visualizer.close()
    metric.write(folder)
    runner.logger.info(
        f"Wrote metrics.json, per_class.csv and scores.csv to {folder}.\n{summary(metric.by_task)}"
    )
    return metrics


def _run_to_resume(folder: Path, resume: bool) -> Checkpoint | None:
    if resume and (folder / LAST).exists():
        return Checkpoint.read(folder / LAST)
    if (folder / LAST).exists() or (folder / BEST).exists():
        way_out = "Choose" if resume else "Continue it with --resume, or choose"
        raise ManetError(f"{folder} holds a run already. {way_out} another --work-dir.")
    return None


def _seed(cfg: Config, given: int | None, resumed: Checkpoint | None) -> int:
    if resumed:
        if given not in (None, seed := resumed.progress["seed"]):
            raise ManetError(f"{resumed.path} was trained with seed {seed}; leave --seed out.")
        return seed
    seed = cfg.get("randomness", {}).get("seed") if given is None else given
    if seed is not None and not 0 <= seed < 2**32:
        raise ManetError(f"The seed must be from 0 to {2**32 - 1}.")
    return secrets.randbelow(2**31) if seed is None else seed
