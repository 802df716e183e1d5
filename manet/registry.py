"""The parts that a config can name by `type`. Each registry imports its modules on first use."""

import runpy
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from mmengine import registry as root
from mmengine.registry import Registry

from manet.errors import ManetError, allowed, construct


def _registry(name: str, parent: Registry | None, package: str, modules: str) -> Registry:
    locations = [f"manet.{package}.{module}" for module in modules.split()]
    return Registry(name, parent=parent, scope="manet", locations=locations)


MODELS = Registry(
    "model",
    parent=root.MODELS,
    scope="manet",
    locations=["manet.models", "manet.spotting.detector"],
)
TRANSFORMS = _registry("transform", root.TRANSFORMS, "datasets.transforms", "crops frames")
HOOKS = _registry("hook", root.HOOKS, "engine", "averaging")
METRICS = _registry("metric", root.METRICS, "evaluation", "extra_metrics")
ESTIMATORS = _registry("estimator", None, "pose.estimators", "landmarker rtmpose")
MEASURES = _registry("measure", None, "measures", "movement posture touch")
SAMPLERS = _registry("sampler", None, "datasets", "samplers")
# A config's `dataset.type` names one of these.
INPUTS = _registry(
    "dataset", None, "datasets.inputs", "flow histograms keypoints motion pixels stored streams"
)
READERS = _registry(
    "reader",
    None,
    "datasets.readers",
    "bold bome by_subject intervals own_table penn_action skeleton_pickle",
)


def lookup(registry: Registry, name: Any) -> Any:
    """The class that a config's `type` stands for."""
    if not isinstance(name, str):
        return name
    if name and (found := registry.get(name)):
        return found
    registry.import_from_location()
    inherited = registry.parent.module_dict if registry.parent and registry is not MODELS else {}
    hint = allowed(name, {**registry.module_dict, **inherited})
    raise ManetError(f"type='{name}' is not a registered {registry.name}.{hint}")


def members(registry: Registry) -> dict[str, Any]:
    """By name: ours in the order of their modules, then a user's. mmengine's way imports torch."""
    order = {import_module(name).__name__: place for place, name in enumerate(registry._locations)}
    found = registry.module_dict.items()
    return dict(sorted(found, key=lambda item: order.get(item[1].__module__, len(order))))


def build(registry: Registry, config: Mapping[str, Any], **given: Any) -> Any:
    """`registry.build`, in our scope, with a mistake in the config reported as such."""
    cls = lookup(registry, name := config.get("type", ""))
    title = getattr(name, "__name__", name)
    if clash := sorted(config.keys() & given.keys()):
        raise ManetError(f"The config sets `{clash[0]}` of {title}, which manet fills in itself.")
    arguments = {key: value for key, value in config.items() if key not in ("type", "_scope_")}
    scoped = {"_scope_": "manet", **config, **given}
    return construct(cls, arguments | given, title, lambda: registry.build(scoped))


def load_plugins(paths: Sequence[str | Path]) -> None:
    """Run files that register a user's parts. One that has run is not run again."""
    for path in [paths] if isinstance(paths, str | Path) else paths:
        try:
            _run_once(Path(path).resolve())
        except Exception as error:  # A plugin is a program, and can raise anything.
            raise ManetError(f"{path} cannot be run: {type(error).__name__}: {error}") from error


_run_once = cache(lambda path: runpy.run_path(str(path)))
