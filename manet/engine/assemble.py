"""From a config and checked datasets to a runner."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import torch
from joblib import cpu_count
from mmengine.config import Config
from mmengine.runner import set_random_seed
from torch.utils.data import DataLoader

from manet.datasets.batches import EpochSampler, collate
from manet.datasets.dataset import SampleDataset
from manet.engine.checkpoint import Checkpoint
from manet.engine.prepare import describe, fill_caches, write_left_out
from manet.engine.runner import ManetRunner
from manet.models.precision import uses_bf16
from manet.registry import DATASETS, MODELS, build

PASSED_ON = ("custom_hooks", "env_cfg", "log_level", "log_processor", "visualizer")


def build_runner(
    cfg: Config,
    model: Mapping[str, Any],
    datasets: Mapping[str, SampleDataset],
    device: torch.device,
    checkpoint: Checkpoint | None,
    **loops: Any,
) -> ManetRunner:
    """Build the model, open the log, report the data in it, and fill the cache."""
    set_random_seed(cfg.randomness.seed)
    runner = ManetRunner(
        device,
        checkpoint,
        model=build(MODELS, model),
        work_dir=cfg.work_dir,
        default_hooks={**cfg.get("default_hooks", {}), "checkpoint": None},
        default_scope=None,
        randomness=cfg.randomness,
        # mmengine shares one logger between runs of a name that start within a second.
        experiment_name=f"{Path(cfg.filename).stem}_{uuid4().hex[:6]}",
        cfg=cfg,
        **{key: cfg[key] for key in PASSED_ON if key in cfg},
        **loops,
    )
    precision = "bf16" if uses_bf16(runner.model.precision, device) else "fp32"
    weights = sum(parameter.numel() for parameter in runner.model.parameters())
    log = runner.logger.info
    log(f"{weights / 1e6:.1f} M parameters on {device} in {precision}, seed {runner.seed}.")
    for line in describe(datasets):
        log(line)
    for split, dataset in datasets.items():
        if dataset.left_out:
            log(f"{split}: see {write_left_out(dataset, Path(cfg.work_dir))} for those left out.")
    for line in fill_caches(datasets):
        log(line)
    return runner


def build_loader(cfg: Config, dataset: SampleDataset, device: torch.device) -> DataLoader:
    training = dataset.split == "train"
    options = dict(cfg.get("train_dataloader" if training else "val_dataloader") or {})
    workers = min(options.pop("num_workers", 0), cpu_count())
    defaults = {"persistent_workers": training and workers > 0, "pin_memory": device.type == "cuda"}
    return build(
        DATASETS,
        {"type": DataLoader, **defaults, **options},
        dataset=dataset,
        sampler=EpochSampler(dataset, shuffle=training, seed=cfg.randomness.seed),
        num_workers=workers,
        collate_fn=collate,
    )
