"""`train` and `test`."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import broadcast_object_list, is_main_process
from mmengine.evaluator import Evaluator
from mmengine.hooks import SyncBuffersHook

from manet.datasets.inputs.histograms import SequenceDataset
from manet.engine.assemble import build_loader, build_parts, build_runner
from manet.engine.checkpoint import Checkpoint, inputs_of, recipe_of, storable
from manet.engine.config import PathLike, load_config, write_config
from manet.engine.hooks import FiniteLossHook, SaveHook
from manet.engine.launch import launched
from manet.engine.loops import schedule
from manet.engine.prepare import training_splits
from manet.engine.stopping import StopHook
from manet.engine.validation import TaskMetrics
from manet.engine.work_dir import CONFIG, LAST, claimed, run_to_resume, takes_record
from manet.errors import ManetError, plain_errors
from manet.evaluation.run_folders import SCORES, source_of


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
    """Train a config's model, and return the path of its last.pth."""
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    cfg.work_dir = str(work_dir or cfg.work_dir)
    folder = Path(cfg.work_dir)
    with launched(cfg, launcher, device) as place, claimed(folder):
        start = run_to_resume(folder, resume)
        resume, recorded = bool(start), takes_record(folder, Path(cfg.filename))
        if start:
            start.require_same_training(cfg, changed=cfg_options or ())
        cfg.merge_from_dict({"randomness.seed": _from_rank_0(_seed(cfg, seed, start))})
        if cfg.get("load_from") and not resume:
            start = Checkpoint.read(cfg.load_from)
        parts = build_parts(cfg, training_splits(cfg), start)
        del start

        loops = schedule(cfg, parts.model)
        loops["train_dataloader"] = build_loader(cfg, parts.datasets["train"], place.device)
        if val := parts.datasets.get("val"):
            loops["val_dataloader"] = build_loader(cfg, val, place.device)
            metric = TaskMetrics(val, parts.model, cfg.get("bouts"))
            loops.update(val_cfg={}, val_evaluator=Evaluator(metric))
        runner = build_runner(cfg, parts, place, resume=resume, **loops)
        spec = {
            "model": storable(cfg.model),
            "preprocessing": inputs_of(cfg.dataset),
            "recipe": recipe_of(cfg),
            "bouts": cfg.get("bouts"),
            "step": next(
                (own["step"] for own in cfg.dataset.sources if own and "step" in own), None
            ),
            "frame_rate": parts.datasets["train"].frame_rate(),
        }
        # Batch norm's statistics are averaged, so that all ranks validate the saved model.
        save = SaveHook(spec, _first_stage(parts.datasets["train"]))
        for hook in (FiniteLossHook(), SyncBuffersHook(), save, stop := StopHook(save)):
            runner.register_hook(hook)
        if is_main_process() and recorded:
            write_config(cfg, folder / CONFIG)
        with plain_errors(), stop.listening():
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
    launcher: str | None = None,
) -> dict[str, float]:
    """Score a split, write its scores and metrics, and return the metrics."""
    if split not in ("val", "test"):
        raise ManetError(f"--split must be val or test, not {split}.")
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    stored = Checkpoint.read(checkpoint)
    folder = Path(work_dir or stored.path.parent / ("test" if split == "test" else ""))
    stored.require_same_inputs(cfg.dataset, changed=cfg_options or ())
    if (other := source_of(folder / SCORES).get("split", split)) != split:
        raise ManetError(f"{folder} holds the scores of {other}. Choose another --work-dir.")
    source = {key: stored.progress[key] for key in ("epoch", "seed")}
    source |= {"split": split, "checkpoint": str(stored.path.absolute())}
    cfg.merge_from_dict({"work_dir": str(folder), "randomness.seed": stored.progress["seed"]})
    with launched(cfg, launcher, device) as place:
        parts = build_parts(cfg, [split], stored)
        metric = TaskMetrics(parts.datasets[split], parts.model, cfg.get("bouts"))
        runner = build_runner(
            cfg,
            parts,
            place,
            test_dataloader=build_loader(cfg, parts.datasets[split], place.device),
            test_cfg={},
            test_evaluator=Evaluator(metric),
        )
        with plain_errors():
            runner.test()
        runner.visualizer.close()
        if metric.predictions:
            runner.logger.info(metric.predictions.write(folder, source))
        return _from_rank_0(metric.predictions.metrics if metric.predictions else {})


def _first_stage(dataset: object) -> Checkpoint | None:
    """The model behind a second stage's sequences, so that one file holds both stages."""
    if not isinstance(dataset, SequenceDataset):
        return None
    path = Path(source_of(dataset.table.with_name(SCORES)).get("checkpoint", ""))
    # One that was trained further since is no longer the model that wrote them.
    if not path.is_file() or path.stat().st_mtime > dataset.table.stat().st_mtime:
        return None
    return replace(Checkpoint.read(path), progress={})


def _from_rank_0(value: Any) -> Any:
    broadcast_object_list(holder := [value])
    return holder[0]


def _seed(cfg: Config, given: int | None, resumed: Checkpoint | None) -> int:
    if resumed:
        if given not in (None, seed := resumed.progress["seed"]):
            raise ManetError(f"{resumed.path} was trained with seed {seed}; leave --seed out.")
        return seed
    seed = cfg.get("randomness", {}).get("seed") if given is None else given
    if seed is not None and not 0 <= seed < 2**32:
        raise ManetError(f"The seed must be from 0 to {2**32 - 1}.")
    return secrets.randbelow(2**31) if seed is None else seed
