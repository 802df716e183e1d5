"""Finding and reading a config, and applying the command line to it."""

import sys
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from pprint import pformat
from typing import Any
from unittest.mock import patch

from mmengine.config import Config
from mmengine.utils import import_modules_from_strings

import manet
from manet.engine.keys import OPTIONAL, REQUIRED, check_top_level, refuse_unread_keys, require_known
from manet.engine.stream_config import pair_streams
from manet.errors import ManetError, allowed, did_you_mean
from manet.io.files import write_text
from manet.tasks import Task, active_tasks

PathLike = str | Path
SHIPPED = "manet::"  # before a `_base_` that lies among the shipped configs


def load_config(
    config: PathLike,
    cfg_options: Mapping[str, Any] | None = None,
    data_root: PathLike | None = None,
    cache_dir: PathLike | None = None,
) -> Config:
    """Read a config file, or a shipped config by name."""
    path = find_config(config)
    try:
        with patch.object(Config, "_get_cfg_path", _base_config):
            cfg = Config.fromfile(path, lazy_import=False, import_custom_modules=False)
    except ManetError as error:
        raise ManetError(f"{path}: {error}") from error
    except Exception as error:  # A config is a program, and can raise anything.
        raise ManetError(f"{path} cannot be read: {type(error).__name__}: {error}") from error
    check_top_level(cfg)
    if missing := [key for key in REQUIRED if key not in cfg]:
        raise ManetError(f"{path} defines no `{missing[0]}`.")
    options = deepcopy(dict(cfg_options or {}))  # mmengine takes `_delete_` out of what it merges.
    for key in options:
        if (top := key.split(".")[0]) not in REQUIRED + OPTIONAL:
            hint = allowed(top, REQUIRED + OPTIONAL)
            raise ManetError(f"--cfg-options {key}: no run reads `{top}`.{hint}")
    for key, value in (("dataset.root", data_root), ("dataset.cache_dir", cache_dir)):
        if value is not None:
            options[key] = str(value)
    try:
        cfg.merge_from_dict(options)
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise ManetError(f"--cfg-options do not fit {path}: {error}") from error
    _drop_delete_marks(cfg._cfg_dict)
    for key in ("default_hooks", "env_cfg", "randomness"):
        if key in cfg and cfg[key] is None:
            cfg[key] = {}
    _import_custom_modules(cfg)
    refuse_unread_keys(cfg)
    pair_streams(cfg)
    cfg.setdefault("work_dir", str(Path("work_dirs", path.stem)))
    return cfg


def _base_config(base: str, child: str) -> tuple[str, None]:
    """Where a `_base_` is. mmengine's own 'package::' needs pkg_resources, which is gone."""
    is_shipped = base.startswith(SHIPPED)
    path = (shipped_folder() if is_shipped else Path(child).parent) / base.removeprefix(SHIPPED)
    if not (path := path if path.suffix else path.with_suffix(".py")).is_file():
        names = [f"{SHIPPED}{name}.py" for name in shipped_configs()]
        hint = did_you_mean(SHIPPED + base.removeprefix(SHIPPED), names)
        raise ManetError(f"its _base_ {path} does not exist.{hint}")
    return str(path), None


def _drop_delete_marks(section: Any) -> None:
    """mmengine leaves `_delete_` in a dict that had nothing to replace."""
    if isinstance(section, dict):
        section.pop("_delete_", None)
        for value in section.values():
            _drop_delete_marks(value)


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
    require_known("custom_imports", custom, ("imports", "allow_failed_imports"))
    try:
        import_modules_from_strings(**custom)
    except ImportError as error:
        raise ManetError(
            f"custom_imports: {error.__context__ or error}. Run from the folder that holds it, or "
            "put that folder on PYTHONPATH."
        ) from error


def write_config(cfg: Config, path: Path) -> None:
    """mmengine's own text sorts the keys, and the order of the heads is part of a run."""
    # The config's own variables have done their work, and may no longer agree with the options.
    kept = {k: v for k, v in cfg.to_dict().items() if k in (*REQUIRED, *OPTIONAL, "config_folder")}
    entries = (f"{key} = {pformat(value, sort_dicts=False)}\n" for key, value in kept.items())
    write_text(path, "\n".join(entries))


def find_config(name: PathLike) -> Path:
    if Path(name).is_file():
        return Path(name)
    shipped, key = shipped_configs(), Path(name).as_posix()
    if key not in shipped:
        raise ManetError(f"{name} is not a file, nor a shipped config: {', '.join(shipped)}.")
    return shipped[key]


def shipped_folder() -> Path:
    """Inside the package when it is installed from a wheel, and beside it in a clone."""
    package = Path(manet.__file__).parent
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def shipped_configs() -> dict[str, Path]:
    folder = shipped_folder()
    return {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in sorted(folder.rglob("*.py"))
        if path.parent.name != "_base_"
    }


def tasks_of(cfg: Config) -> dict[str, Task]:
    return active_tasks(cfg.model.get("tasks", {}), cfg.model.get("heads", {}))
