"""Finding and reading a config, and applying the command line to it."""

import sys
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.utils import import_modules_from_strings

import manet
from manet.errors import ManetError, did_you_mean
from manet.tasks import Task, active_tasks

PathLike = str | Path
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
    "test_dataloader": "val_dataloader",
    "test_evaluator": "model.tasks",
    "val_evaluator": "model.tasks",
    "train_pipeline": "dataset",
    "val_pipeline": "dataset",
    "test_pipeline": "dataset",
}


def load_config(
    config: PathLike,
    cfg_options: Mapping[str, Any] | None = None,
    data_root: PathLike | None = None,
    cache_dir: PathLike | None = None,
) -> Config:
    """Read a config file, or a shipped config by name."""
    path = find_config(config)
    try:
        cfg = Config.fromfile(path, lazy_import=False, import_custom_modules=False)
    except Exception as error:  # A config is a program, and can raise anything.
        raise ManetError(f"{path} cannot be read: {type(error).__name__}: {error}") from error
    if missing := [key for key in REQUIRED if key not in cfg]:
        raise ManetError(f"{path} defines no `{missing[0]}`.")
    options = deepcopy(dict(cfg_options or {}))  # mmengine takes `_delete_` out of what it merges.
    for key in options:
        # Deeper keys are arguments of a constructor, which refuses those it does not know.
        if (top := key.split(".")[0]) not in REQUIRED + OPTIONAL:
            hint = did_you_mean(top, REQUIRED + OPTIONAL)
            raise ManetError(f"--cfg-options {key}: no run reads `{top}`.{hint}")
    for key, value in (("dataset.root", data_root), ("dataset.cache_dir", cache_dir)):
        if value is not None:
            options[key] = str(value)
    try:
        cfg.merge_from_dict(options)
    except (KeyError, TypeError) as error:
        raise ManetError(f"--cfg-options do not fit {path}: {error}") from error
    _refuse_unread_keys(cfg)
    _import_custom_modules(cfg)
    cfg.setdefault("work_dir", str(Path("work_dirs", path.stem)))
    return cfg


def _refuse_unread_keys(cfg: Config) -> None:
    """A config may hold variables of its own, but not ones that look as if they took effect."""
    for key in sorted(set(cfg) - {*REQUIRED, *OPTIONAL}):
        if key in REPLACED:
            hint = f" Use {REPLACED[key]}."
        else:
            hint = did_you_mean(key, REQUIRED + OPTIONAL, cutoff=0.8)
        if hint:
            raise ManetError(f"{cfg.filename} sets `{key}`, which no run reads.{hint}")
    if cfg.get("default_hooks", {}).get("checkpoint"):
        raise ManetError("Remove default_hooks.checkpoint: every run keeps last.pth and best.pth.")


def _import_custom_modules(cfg: Config) -> None:
    """From anywhere on Python's path, or else from the current folder or the config's."""
    if not (custom := cfg.get("custom_imports")):
        return
    # Recorded, so that the config.py in a work dir finds them too.
    folders = (
        str(Path.cwd()),
        cfg.setdefault("config_folder", str(Path(cfg.filename).resolve().parent)),
    )
    sys.path += [folder for folder in folders if folder not in sys.path]
    try:
        import_modules_from_strings(**custom)
    except ImportError as error:
        raise ManetError(
            f"custom_imports: {error.__context__ or error}. Run from the folder that holds it, or "
            "put that folder on PYTHONPATH."
        ) from error


def find_config(name: PathLike) -> Path:
    if Path(name).is_file():
        return Path(name)
    shipped, key = shipped_configs(), Path(name).as_posix()
    if key not in shipped:
        raise ManetError(f"{name} is not a file, nor a shipped config: {', '.join(shipped)}.")
    return shipped[key]


def shipped_configs() -> dict[str, Path]:
    package = Path(manet.__file__).parent
    # Inside the package when it is installed from a wheel, beside it in a clone.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in sorted(folder.rglob("*.py"))
        if path.parent.name != "_base_"
    }


def tasks_of(cfg: Config) -> dict[str, Task]:
    return active_tasks(cfg.model.get("tasks", {}), cfg.model.get("heads", {}))
