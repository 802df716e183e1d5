"""Children of mmengine's registries. Each imports its own modules on first use."""

from collections.abc import Mapping
from typing import Any

from mmengine import registry as root
from mmengine.registry import Registry

from manet.errors import ManetError, config_mistakes, did_you_mean


def _child(parent: Registry, *modules: str) -> Registry:
    return Registry(parent.name, parent=parent, scope="manet", locations=list(modules))


def _data(*modules: str) -> list[str]:
    return [f"manet.datasets.{module}" for module in modules]


MODELS = _child(root.MODELS, "manet.models")
LOOPS = _child(root.LOOPS, "manet.engine.loops")
DATASETS = _child(
    root.DATASETS,
    *_data(*(f"inputs.{m}" for m in ("pixels", "flow", "motion", "keypoints", "histograms"))),
)
TRANSFORMS = _child(root.TRANSFORMS, *_data("transforms.crops", "transforms.frames"))
READERS = Registry(
    "reader",
    scope="manet",
    locations=_data(
        *(
            f"readers.{m}"
            for m in (
                "bold",
                "bome",
                "intervals",
                "own_table",
                "penn_action",
                "by_subject",
                "skeleton_pickle",
            )
        )
    ),
)


def build(registry: Registry, config: Mapping[str, Any], **given: Any) -> Any:
    """`registry.build`, in our scope, with a mistake in the config reported as such."""
    name = config.get("type", "")
    title = getattr(name, "__name__", name)
    if isinstance(name, str) and not (name and registry.get(name)):
        hint = did_you_mean(name, registry.module_dict)
        raise ManetError(f"type='{name}' is not a registered {registry.name}.{hint}")
    if clash := sorted(config.keys() & given.keys()):
        raise ManetError(f"The config sets `{clash[0]}` of {title}, which manet fills in itself.")
    with config_mistakes(registry.get(name) if isinstance(name, str) else name):
        return registry.build({"_scope_": "manet", **config, **given})
