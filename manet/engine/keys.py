"""Refusing config keys that nothing reads, since a silent one ruins an ablation.

The keys of `model` and `dataset` are checked as those are built. The rest go to mmengine, which
passes over some that it does not know, and finds others only after the data has been prepared.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import mmengine.runner  # noqa: F401 - Registers mmengine's hooks, loops and optimisers.
from mmengine import registry
from mmengine.config import Config

from manet.errors import ManetError, did_you_mean, parameters_of
from manet.registry import LOOPS

REQUIRED = ("model", "dataset")
OPTIONAL = (
    "auto_scale_lr", "bouts", "custom_hooks", "custom_imports", "default_hooks", "env_cfg",
    "find_unused_parameters", "load_from", "log_level", "log_processor", "optim_wrapper",
    "param_scheduler", "randomness", "train_cfg", "train_dataloader", "val_dataloader",
    "visualizer", "work_dir",
)  # fmt: skip
# What an MMAction2 config would set, and what does that job here.
REPLACED = {
    "resume": "--resume",
    "launcher": "--launcher",
    "model_wrapper_cfg": "find_unused_parameters",
    "sync_bn": "a norm_cfg of type SyncBN",
    "test_dataloader": "val_dataloader",
    "test_evaluator": "model.tasks",
    "val_evaluator": "model.tasks",
    "train_pipeline": "dataset",
    "val_pipeline": "dataset",
    "test_pipeline": "dataset",
}
# Variables that look like settings, and the settings that they must then agree with.
SHADOWS = {
    "batch_size": "train_dataloader.batch_size",
    "max_epochs": "train_cfg.max_epochs",
    "optimizer": "optim_wrapper.optimizer",
    "seed": "randomness.seed",
}
DEFAULT_HOOKS = ("runtime_info", "timer", "sampler_seed", "logger", "param_scheduler")
PLAIN = {
    "auto_scale_lr": "enable base_batch_size",
    "bouts": "smooth shortest peak",
    "env_cfg": "cudnn_benchmark dist_cfg mp_cfg resource_limit",
    "env_cfg.dist_cfg": "backend timeout",
    "env_cfg.mp_cfg": "mp_start_method opencv_num_threads",
    "optim_wrapper.clip_grad": "type max_norm norm_type error_if_nonfinite foreach clip_value",
    "optim_wrapper.paramwise_cfg": "custom_keys bias_lr_mult bias_decay_mult norm_decay_mult "
    "dwconv_decay_mult flat_decay_mult dcn_offset_lr_mult bypass_duplicate",
    "optim_wrapper.paramwise_cfg.custom_keys.*": "lr_mult decay_mult lr weight_decay momentum "
    "alpha amsgrad betas dampening eps nesterov",
    "randomness": "seed deterministic diff_rank_seed",
}
# The registry, the default type, and the keys that mmengine takes out before it builds.
TYPED = {
    "custom_hooks.*": (registry.HOOKS, None, "priority"),
    "default_hooks.*": (registry.HOOKS, None, "priority"),
    "log_processor": (registry.LOG_PROCESSORS, "LogProcessor", ""),
    "optim_wrapper": (registry.OPTIM_WRAPPERS, "OptimWrapper", "constructor paramwise_cfg"),
    "optim_wrapper.optimizer": (registry.OPTIMIZERS, None, ""),
    "param_scheduler": (registry.PARAM_SCHEDULERS, None, "convert_to_iter_based"),
    "param_scheduler.*": (registry.PARAM_SCHEDULERS, None, "convert_to_iter_based"),
    "train_cfg": (LOOPS, "EpochBasedTrainLoop", "by_epoch"),
    "visualizer": (registry.VISUALIZERS, "Visualizer", ""),
    "visualizer.vis_backends.*": (registry.VISBACKENDS, None, "name"),
}


def refuse_unread_keys(cfg: Config) -> None:
    if cfg.get("default_hooks", {}).get("checkpoint"):
        raise ManetError("Remove default_hooks.checkpoint: every run keeps last.pth and best.pth.")
    maker = (cfg.get("optim_wrapper") or {}).get("constructor")
    own_rules = maker not in (None, "DefaultOptimWrapperConstructor")
    for pattern, names in PLAIN.items():
        if not (own_rules and "paramwise_cfg" in pattern):
            for path, section in _sections(cfg, pattern):
                require_known(path, section, names.split())
    for name, hook in cfg.get("default_hooks", {}).items():
        if name not in (*DEFAULT_HOOKS, "checkpoint") and "type" not in (hook or {}):
            require_known("default_hooks", [name], DEFAULT_HOOKS)
    for pattern, (kinds, default, extras) in TYPED.items():
        for path, section in _sections(cfg, pattern):
            if not (name := section.get("type", default)):
                raise ManetError(f"{path} needs a `type`.{did_you_mean('type', section)}")
            if name == "EMAHook":
                raise ManetError(
                    "Remove EMAHook: checkpoints would not hold the weights it scores."
                )
            built = _class_of(path, name, kinds)
            if "**" not in (known := parameters_of(built)):
                require_known(path, section, {"type", "_scope_", *known, *extras.split()})


def check_top_level(cfg: Config) -> None:
    """A config may hold variables of its own, but not ones that look as if they took effect."""
    for key in sorted(set(cfg) - {*REQUIRED, *OPTIONAL}):
        if key in REPLACED:
            hint = f" Use {REPLACED[key]}."
        elif key in SHADOWS:
            section, name = SHADOWS[key].split(".")
            hint = "" if (cfg.get(section) or {}).get(name) == cfg[key] else f" Use {SHADOWS[key]}."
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


def _class_of(path: str, name: Any, kinds: registry.Registry) -> Any:
    if found := kinds.get(name) if isinstance(name, str) else name:
        return found
    raise ManetError(f"{path}: '{name}' is not registered.{did_you_mean(name, kinds.module_dict)}")


def require_known(path: str, keys: Collection[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            raise ManetError(f"No run reads {path}.{key}.{did_you_mean(key, known)}")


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
