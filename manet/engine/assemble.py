"""From a config to checked data, a model and a runner."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import torch
from joblib import cpu_count
from mmengine.config import Config
from mmengine.runner import set_random_seed
from torch.utils.data import DataLoader

from manet.datasets.batches import collate
from manet.datasets.dataset import Dataset
from manet.engine.averaging import is_averaging
from manet.engine.checkpoint import Checkpoint
from manet.engine.compatibility import in_stored_order, require_same_model
from manet.engine.hooks import RuntimeInfoWithoutLosses
from manet.engine.keys import counts_iterations
from manet.engine.launch import Place, in_turns
from manet.engine.prepare import (
    build_datasets,
    describe,
    fill_caches,
    require_usable,
    write_left_out,
)
from manet.engine.runner import ManetRunner
from manet.engine.stopping import outlast_sigterm
from manet.errors import ManetError, construct
from manet.models.precision import uses_bf16
from manet.models.weights import load_strictly
from manet.registry import HOOKS, MODELS, SAMPLERS, build, lookup

PASSED_ON = ("env_cfg", "log_level", "visualizer")


@dataclass
class Parts:
    """What takes time to make: datasets with their caches, and a model with its downloads."""

    datasets: Mapping[str, Dataset]
    model: Any
    checkpoint: Checkpoint | None
    notes: list[str]


def build_parts(
    cfg: Config, splits: Sequence[str], checkpoint: Checkpoint | None, device: torch.device
) -> Parts:
    if checkpoint:
        require_same_model(checkpoint, cfg.model)
        cfg.model = in_stored_order(checkpoint, cfg.model)

    # Built when it is first needed, so that a mistake in the data does not wait for a download.
    @cache
    def model() -> Any:
        set_random_seed((cfg.get("randomness") or {}).get("seed") or 0)
        if not checkpoint:
            return build(MODELS, cfg.model).to(device)
        built = build(MODELS, checkpoint.offline(cfg.model))
        load_strictly(built, checkpoint.state_dict, checkpoint.path)
        return built.to(device)

    def work() -> Parts:
        datasets = build_datasets(cfg, splits, model)
        require_usable(cfg, datasets)
        notes = describe(datasets) + fill_caches(datasets, model())
        return Parts(datasets, model(), checkpoint, notes)

    return in_turns(work)


def build_runner(cfg: Config, parts: Parts, place: Place, **loops: Any) -> ManetRunner:
    """Open the log, and report the model and the data in it."""
    launcher, device = place
    default_hooks = deepcopy({**cfg.get("default_hooks", {}), "checkpoint": None})
    default_hooks.setdefault("runtime_info", RuntimeInfoWithoutLosses())
    by_epoch = not counts_iterations(cfg)
    if logger := default_hooks.setdefault("logger", {"type": "LoggerHook"}):
        logger.setdefault("log_metric_by_epoch", by_epoch)
    custom_hooks = cfg.get("custom_hooks") or []
    if "train_cfg" not in loops:  # A checkpoint's weights are the averaged ones already.
        custom_hooks = [hook for hook in custom_hooks if not is_averaging(hook)]
    runner = ManetRunner(
        device,
        parts.checkpoint,
        model=parts.model,
        work_dir=cfg.work_dir,
        default_hooks=default_hooks,
        custom_hooks=[{**hook, "type": lookup(HOOKS, hook["type"])} for hook in custom_hooks],
        log_processor={"by_epoch": by_epoch, **(cfg.get("log_processor") or {})},
        default_scope=None,
        randomness=cfg.randomness,
        # mmengine shares one logger between runs of a name that start within a second.
        experiment_name=f"{Path(cfg.filename).stem}_{uuid4().hex[:6]}",
        cfg=cfg,
        launcher=launcher,
        # Copies, or the runner would write this run's name and folder into the saved config.
        **{key: deepcopy(cfg[key]) for key in PASSED_ON if key in cfg},
        **loops,
    )
    parts.checkpoint = None  # The runner frees it once it has loaded it.
    precision = "bf16" if uses_bf16(parts.model.precision, device) else "fp32"
    weights = sum(parameter.numel() for parameter in parts.model.parameters())
    where = f"{runner.world_size} × {device.type}" if runner.distributed else device
    log = runner.logger.info
    size = f"{weights / 1e6:.1f} M" if weights >= 1e5 else f"{weights:,}"
    log(f"{size} parameters on {where} in {precision}, seed {runner.seed}.")
    for line in parts.notes:
        log(line)
    for split, dataset in parts.datasets.items():
        if dataset.left_out and runner.rank == 0:
            log(f"{split}: see {write_left_out(dataset, Path(cfg.work_dir))} for those left out.")
    return runner


def build_loader(cfg: Config, dataset: Dataset, device: torch.device) -> DataLoader:
    training = dataset.split == "train"
    options = dict(cfg.get("train_dataloader" if training else "val_dataloader") or {})
    workers = min(options.pop("num_workers", 0), cpu_count())
    defaults = {"persistent_workers": training and workers > 0, "pin_memory": device.type == "cuda"}
    order = {"type": "DefaultSampler", "shuffle": training} | (options.pop("sampler", None) or {})
    if not training and order != {"type": "DefaultSampler", "shuffle": False}:
        raise ManetError("Every sample is scored once, in order. Remove val_dataloader.sampler.")
    sampler = build(SAMPLERS, order, dataset=dataset, seed=cfg.randomness.seed)
    given = dict(
        dataset=dataset, sampler=sampler, collate_fn=collate, worker_init_fn=outlast_sigterm
    )
    if clash := sorted(options.keys() & given.keys()):
        raise ManetError(f"The config sets a loader's `{clash[0]}`, which manet fills in itself.")
    return construct(DataLoader, defaults | options | given | {"num_workers": workers})
