"""`train`: from a config to a checkpoint."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process
from mmengine.hooks import SyncBuffersHook

from manet.engine.assemble import build_loader, build_parts, build_runner
from manet.engine.checkpoint import Checkpoint, spec_of
from manet.engine.compatibility import require_same_training
from manet.engine.config import PathLike, load_config
from manet.engine.launch import from_rank_0, launched
from manet.engine.loops import schedule
from manet.engine.prepare import training_splits
from manet.engine.saving import SaveHook
from manet.engine.stopping import StopHook
from manet.engine.validation import TaskMetrics
from manet.engine.work_dir import LAST, claimed, record_config, run_to_resume
from manet.errors import ManetError
from manet.evaluation.run_folders import SCORES, checkpoint_of, origin_of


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
    launcher: str | None = None,
) -> Path:
    """Train a config's model, and return the path of its last.pth.

    The work dir also gets best.pth, the config as it ran, and the log.

    Args:
        config: A file, or the name of a shipped config.
        data_root, work_dir, cache_dir: In place of the config's.
        device: 'cpu', 'cuda' or 'cuda:N'. By default CUDA, if there is one.
        seed: By default the config's, or else a random one.
        resume: Continue from the work dir's last.pth, if it has one.
        cfg_options: Changes to the config, by dotted key.
        launcher: 'none', 'pytorch' or 'slurm'. By default 'pytorch' under torchrun.
    """
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    cfg.work_dir = str(work_dir or cfg.work_dir)
    folder = Path(cfg.work_dir)
    with launched(cfg, launcher, device) as place, claimed(folder):
        start = run_to_resume(folder, resume, Path(cfg.filename))
        resume, first_stage = bool(start), start.first_stage if start else None
        if start:
            require_same_training(start, cfg, cfg_options or {})
        cfg.merge_from_dict({"randomness.seed": from_rank_0(_seed(cfg, seed, start))})
        if cfg.get("load_from") and not resume:
            start = Checkpoint.read(cfg.load_from)
        parts = build_parts(cfg, training_splits(cfg), start, place.device)
        del start

        data = parts.datasets["train"]
        loops = schedule(cfg, parts.model)
        loops["train_dataloader"] = build_loader(cfg, data, place.device)
        saving = dict(cfg.get("default_hooks", {}).get("checkpoint") or {})
        saving.pop("type", None)
        first_stage = _tested_in(data.input.first_stage_results) or first_stage
        save = SaveHook(spec_of(cfg, data, parts.model), first_stage, **saving)
        if val := parts.datasets.get("val"):
            loops["val_dataloader"] = build_loader(cfg, val, place.device)
            metrics = TaskMetrics(val, parts.model, cfg)
            loops.update(val_cfg={}, val_evaluator=metrics.evaluator())
            if save.save_best not in (None, "auto") and not metrics.from_mmengine:
                save.best_metric(metrics.names())  # A misspelt one is refused before the training.
        runner = build_runner(cfg, parts, place, resume=resume, **loops)
        # Batch norm's statistics are averaged, so that all ranks validate the saved model.
        for hook in (runner.losses, SyncBuffersHook(), save, stop := StopHook(save)):
            runner.register_hook(hook)
        if is_main_process():
            runner.logger.info(f"The config as it runs is {record_config(cfg, folder)}.")
        with stop.listening():
            runner.train()
        runner.logger.info(f"Trained: {folder / LAST}")
    return folder / LAST


def _tested_in(results: Path | None) -> Checkpoint | None:
    """The first stage whose test left these results, so that one file can hold both stages."""
    origin = origin_of(results / SCORES) if results else {}
    if not (results and (path := checkpoint_of(results, origin))):
        return None
    checkpoint = Checkpoint.read(path)
    if any(checkpoint.progress[key] != origin[key] for key in ("epoch", "seed")):
        return None
    return replace(checkpoint, progress={})


def _seed(cfg: Config, given: int | None, resumed: Checkpoint | None) -> int:
    if resumed:
        if given not in (None, seed := resumed.progress["seed"]):
            raise ManetError(f"{resumed.path} was trained with seed {seed}; leave --seed out.")
        return seed
    seed = cfg.get("randomness", {}).get("seed") if given is None else given
    if seed is not None and not 0 <= seed < 2**32:
        raise ManetError(f"The seed must be from 0 to {2**32 - 1}.")
    return secrets.randbelow(2**31) if seed is None else seed
