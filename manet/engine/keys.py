"""Refusing config keys that nothing reads, since a silent one ruins an ablation.

The keys of `model` and `dataset` are checked as those are built. The rest go to mmengine, which
passes over some that it does not know, and finds others only after the data has been prepared.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from typing import Any

import mmengine.runner  # noqa: F401 - Registers mmengine's hooks, loops and optimisers.
from mmengine import registry
from mmengine.config import Config

from manet.errors import ManetError, allowed, did_you_mean, parameters_of
from manet.registry import HOOKS, lookup

REQUIRED = ("model", "dataset")
OPTIONAL = (
    "allow_overlap", "auto_scale_lr", "bouts", "compile", "custom_hooks", "custom_imports",
    "default_hooks", "env_cfg", "find_unused_parameters", "load_from", "log_level", "log_processor",
    "optim_wrapper", "param_scheduler", "randomness", "test_cfg", "train_cfg", "train_dataloader",
    "val_cfg", "val_dataloader", "val_evaluator", "visualizer", "work_dir",
)  # fmt: skip
# What an MMAction2 config would set, and what does that job here.
REPLACED = {
    "resume": "--resume",
    "launcher": "--launcher",
    "model_wrapper_cfg": "find_unused_parameters",
    "sync_bn": "a norm_cfg of type SyncBN",
    "test_dataloader": "val_dataloader",
    "test_evaluator": "val_evaluator",
    "train_pipeline": "dataset.transforms",
    "val_pipeline": "dataset",
    "test_pipeline": "dataset",
    "activation_checkpointing": "model.backbone.with_cp",
    "efficient_conv_bn_eval": "compile",
    "runner_type": "custom_hooks",
}
# Variables that look like settings, and the settings that they must then agree with.
SHADOWS = {
    "batch_size": "train_dataloader.batch_size",
    "blending": "model.data_preprocessor.blending",
    "data_preprocessor": "model.data_preprocessor",
    "max_epochs": "train_cfg.max_epochs",
    "max_iters": "train_cfg.max_iters",
    "optimizer": "optim_wrapper.optimizer",
    "sampler": "train_dataloader.sampler",
    "seed": "randomness.seed",
    "transforms": "dataset.transforms",
}
# By the `type` of train_cfg: the keys of each loop.
LOOPS = {
    "EpochBasedTrainLoop": "max_epochs val_begin val_interval dynamic_intervals",
    "IterBasedTrainLoop": "max_iters val_begin val_interval",
    "FitLoop": "passes",
}
DEFAULT_HOOKS = ("runtime_info", "timer", "sampler_seed", "logger", "param_scheduler", "checkpoint")
# mmengine's loops and hook under these keys are the only ones that keep a run's files right.
ONLY_TYPE = {
    "val_cfg": "ValLoop",
    "test_cfg": "TestLoop",
    "default_hooks.checkpoint": "CheckpointHook",
}
PLAIN = {
    "auto_scale_lr": "enable base_batch_size",
    "bouts": "smooth shortest peak",
    "compile": "backend dynamic fullgraph mode options",
    "default_hooks.checkpoint": "type interval by_epoch max_keep_ckpts save_best rule",
    "env_cfg": "cudnn_benchmark dist_cfg mp_cfg resource_limit",
    "env_cfg.dist_cfg": "backend timeout",
    "env_cfg.mp_cfg": "mp_start_method opencv_num_threads",
    "optim_wrapper.clip_grad": "type max_norm norm_type error_if_nonfinite foreach clip_value",
    "optim_wrapper.paramwise_cfg": "custom_keys bias_lr_mult bias_decay_mult norm_decay_mult "
    "dwconv_decay_mult flat_decay_mult dcn_offset_lr_mult bypass_duplicate layer_decay_rate",
    "optim_wrapper.paramwise_cfg.custom_keys.*": "lr_mult decay_mult lr weight_decay momentum "
    "alpha amsgrad betas dampening eps nesterov",
    "randomness": "seed deterministic diff_rank_seed",
    "test_cfg": "type",
    "val_cfg": "type",
}
# Sections that mmengine builds: the registry, the default type, and keys that it takes out first.
TYPED = {
    "custom_hooks.*": (HOOKS, None, "priority"),
    "default_hooks.*": (HOOKS, None, "priority"),
    "log_processor": (registry.LOG_PROCESSORS, "LogProcessor", ""),
    "optim_wrapper": (registry.OPTIM_WRAPPERS, "OptimWrapper", "constructor paramwise_cfg"),
    "optim_wrapper.optimizer": (registry.OPTIMIZERS, None, ""),
    "param_scheduler": (registry.PARAM_SCHEDULERS, None, "convert_to_iter_based"),
    "param_scheduler.*": (registry.PARAM_SCHEDULERS, None, "convert_to_iter_based"),
    "visualizer": (registry.VISUALIZERS, "Visualizer", ""),
    "visualizer.vis_backends.*": (registry.VISBACKENDS, None, "name"),
}


def refuse_unread_keys(cfg: Config) -> None:
    maker = (cfg.get("optim_wrapper") or {}).get("constructor")
    has_other_rules = maker not in (None, "DefaultOptimWrapperConstructor")
    if has_other_rules and not registry.OPTIM_WRAPPER_CONSTRUCTORS.get(maker):
        raise ManetError(
            f"optim_wrapper.constructor: '{maker}' is not registered. For a rate that falls layer "
            "by layer, set optim_wrapper.paramwise_cfg.layer_decay_rate."
        )
    for pattern, names in PLAIN.items():
        if not (has_other_rules and "paramwise_cfg" in pattern):
            for path, section in _sections(cfg, pattern):
                require_known(path, section, names.split())
    for pattern, only in ONLY_TYPE.items():
        for path, section in _sections(cfg, pattern):
            if section.get("type", only) != only:
                raise ManetError(f"{path}.type is '{section['type']}'. Allowed: {only}.")
    for name, hook in cfg.get("default_hooks", {}).items():
        if "type" not in (hook or {}):
            require_known("default_hooks", [name], DEFAULT_HOOKS)
    for pattern, (kinds, default, extras) in TYPED.items():
        for path, section in _sections(cfg, pattern):
            if path == "default_hooks.checkpoint":
                continue
            if not (name := section.get("type", default)):
                raise ManetError(f"{path} needs a `type`.{did_you_mean('type', section)}")
            try:
                known = parameters_of(lookup(kinds, name))
            except ManetError as error:
                raise ManetError(f"{path}: {error}") from error
            if "**" not in known:
                require_known(path, section, {"type", "_scope_", *known, *extras.split()})
    _check_loop(cfg)


def loop_type(cfg: Mapping[str, Any]) -> str:
    loop = cfg.get("train_cfg") or {}
    by_epoch = loop.get("by_epoch", True)
    return loop.get("type") or ("EpochBasedTrainLoop" if by_epoch else "IterBasedTrainLoop")


def counts_iterations(cfg: Mapping[str, Any]) -> bool:
    return loop_type(cfg) == "IterBasedTrainLoop"


def _check_loop(cfg: Config) -> None:
    if (kind := loop_type(cfg)) not in LOOPS:
        raise ManetError(f"train_cfg.type is '{kind}'.{allowed(kind, LOOPS)}")
    known = ["type", "by_epoch", *LOOPS[kind].split()]
    for key, value in (cfg.get("train_cfg") or {}).items():
        of_another_loop = key not in known and key in " ".join(LOOPS.values()).split()
        if not of_another_loop:
            require_known("train_cfg", [key], known)
        elif value is not None:
            raise ManetError(
                f"No run reads train_cfg.{key} with {kind}. Set it to None.{allowed('', known)}"
            )


def check_top_level(cfg: Config) -> None:
    """A config may hold variables of its own, but not ones that look as if they took effect."""
    for key in sorted(set(cfg) - {*REQUIRED, *OPTIONAL}):
        if key in REPLACED:
            hint = f" Use {REPLACED[key]}."
        elif key in SHADOWS:
            setting = reduce(lambda at, name: (at or {}).get(name), SHADOWS[key].split("."), cfg)
            hint = "" if setting == cfg[key] else f" Use {SHADOWS[key]}."
        else:
            hint = did_you_mean(key, REQUIRED + OPTIONAL, cutoff=0.8)
        if hint:
            raise ManetError(f"{cfg.filename} sets `{key}`, which no run reads.{hint}")


def require_known_weights(cfg: Mapping[str, Any], names: Collection[str]) -> None:
    """mmengine passes over a rule of `custom_keys` that matches no parameter."""
    for path, rules in _sections(cfg, "optim_wrapper.paramwise_cfg.custom_keys"):
        for key in rules:
            if not any(key in f".{name}" for name in names):
                parts = {part for name in names for part in name.split(".")}
                raise ManetError(f"{path}.{key} matches no parameter.{did_you_mean(key, parts)}")


def require_known(path: str, keys: Collection[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            raise ManetError(f"No run reads {path}.{key}.{allowed(key, known)}")


def _sections(value: Any, pattern: str, path: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The dicts at a dotted path, in which * is each item of a list or each dict in a dict."""
    if not pattern:
        if isinstance(value, Mapping):
            yield path[1:], value
    elif isinstance(value, list | tuple | Mapping | Config):
        first, _, rest = pattern.partition(".")
        for key, item in enumerate(value) if isinstance(value, list | tuple) else value.items():
            if first in ("*", key):
                yield from _sections(item, rest, f"{path}.{key}")
