"""The checkpoint format: tensors and plain data, so that opening one runs no code.

Version 1 is a dict of `format`, `version`, `spec`, `state_dict` and `progress`; docs/training.md
describes each.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from mmengine.registry import Registry
from torch import Tensor, nn

from manet.datasets.dataset import Dataset
from manet.datasets.provenance import examples_in, taught_from
from manet.engine.averaging import is_averaging
from manet.errors import ManetError
from manet.io.files import atomic
from manet.models.backbones.foundation import architectures_of, with_architectures
from manet.models.backbones.mmaction import is_mmaction_name
from manet.models.weights import load_strictly, read_torch_file
from manet.registry import MODELS, build

FORMAT, VERSION = "manet-checkpoint", 1
# Keys that would fetch or import something while the model is built.
NEVER_STORED = {"pretrained", "init_cfg", "_scope_"}


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    spec: dict[str, Any]  # as `spec_of` makes it
    state_dict: dict[str, Tensor]
    progress: dict[str, Any]  # `epoch`, `seed`, and what resuming or `save_best` needs
    first_stage: "Checkpoint | None" = None  # what a second stage's sequences came from

    @classmethod
    def read(cls, path: str | Path) -> "Checkpoint":
        content = read_torch_file(Path(path))
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise ManetError(
                f"{path} is not a manet checkpoint. Other projects' Swin weights go in "
                "model.backbone.pretrained."
            )
        try:
            if content["version"] > VERSION:
                raise ManetError(f"{path} has format version {content['version']}. Upgrade manet.")
            return cls._from(Path(path), content)
        except (KeyError, TypeError, ValueError) as error:
            raise ManetError(f"{path} is damaged: {error!r}.") from error

    @classmethod
    def _from(cls, path: Path, content: Mapping[str, Any]) -> "Checkpoint":
        first = cls._from(path, content["first_stage"]) if "first_stage" in content else None
        return cls(
            path, json.loads(content["spec"]), content["state_dict"], content["progress"], first
        )

    def write(self) -> None:
        with atomic(self.path) as scratch, scratch.open("wb") as file:
            torch.save({"format": FORMAT, "version": VERSION, **self._content()}, file)

    def _content(self) -> dict[str, Any]:
        return {
            "spec": json.dumps(self.spec),
            "state_dict": {key: value.cpu() for key, value in self.state_dict.items()},
            "progress": self.progress,
            **({"first_stage": self.first_stage._content()} if self.first_stage else {}),
        }

    @property
    def inputs(self) -> dict[str, Any]:
        """The config of the input that the model was trained on."""
        if "preprocessing" not in self.spec:
            raise ManetError(
                f"{self.path} was taught, and has no config. Use `manet predict` and `manet score`."
            )
        return {"type": "ClipDataset", **storable(self.spec["preprocessing"])}

    def build(self) -> Any:
        config = without(storable(self.spec["model"]), {"blending"})
        self.require_registered(config, MODELS)
        load_strictly(model := build(MODELS, self.offline(config)), self.state_dict, self.path)
        return model.eval()

    def offline(self, model: Mapping[str, Any]) -> dict[str, Any]:
        """A config of this checkpoint's model that builds it without fetching anything."""
        return with_architectures(storable(model), self.spec.get("architectures", {}))

    def require_registered(self, config: Mapping[str, Any], *registries: Registry) -> None:
        """A registry would also resolve a dotted name such as `os.system`."""
        for registry in registries:
            registry.import_from_location()
        for name in (
            str(value) for key, value in leaves(dict(config), "config") if key.endswith(".type")
        ):
            if not (any(name in r.module_dict for r in registries) or is_mmaction_name(name)):
                raise ManetError(
                    f"{self.path} asks for {name}, which is not registered. If it is a module of "
                    "your own, import it first."
                )


def load_model(path: str | Path) -> nn.Module:
    """The model in a checkpoint, on the CPU and ready to predict. It needs no config."""
    return Checkpoint.read(path).build()


def storable(model: Mapping[str, Any]) -> dict[str, Any]:
    """A model's config as plain data, which builds the model without fetching anything."""
    try:
        return json.loads(json.dumps(without(model, NEVER_STORED)))
    except TypeError as error:
        raise ManetError(f"`model` must hold plain data and registered names: {error}.") from error


def inputs_of(dataset: Mapping[str, Any]) -> dict[str, Any]:
    """What a model sees of its data, as opposed to where that data is and how it is augmented."""
    where = ("root", "sources", "cache", "cache_dir", "sequences", "transforms", "file")
    inputs = {key: value for key, value in dataset.items() if key not in where}
    if streams := inputs.get("streams"):
        inputs["streams"] = {name: inputs_of(own) for name, own in streams.items() if own}
    return inputs


def recipe_of(cfg: Any) -> dict[str, Any]:
    """What else makes a run the experiment that it is, as plain data."""
    recipe = {
        "dataset.sources": cfg.dataset.sources,
        "dataset.transforms": cfg.dataset.get("transforms"),
        "train_dataloader.sampler": (cfg.get("train_dataloader") or {}).get("sampler"),
        "optim_wrapper": cfg.get("optim_wrapper"),
        "custom_hooks": [hook for hook in cfg.get("custom_hooks") or () if is_averaging(hook)],
    }
    for name, stream in (cfg.dataset.get("streams") or {}).items():
        if stream:
            recipe |= {f"dataset.streams.{name}.{k}": stream.get(k) for k in ("transforms", "file")}
    return json.loads(json.dumps(recipe, default=str))


def spec_of(cfg: Any, dataset: Dataset, model: nn.Module) -> dict[str, Any]:
    """All that a checkpoint says of its model, given the config and the training split."""
    return {
        "model": storable(cfg.model),
        "architectures": architectures_of(model),
        "preprocessing": inputs_of(cfg.dataset),
        "recipe": recipe_of(cfg),
        "bouts": cfg.get("bouts"),
        "step": dataset.step,
        "taught_from": taught_from(examples_in(dataset.samples)),
        "frame_rate": dataset.frame_rate(),
    }


def without(value: Any, keys: set[str]) -> Any:
    """Nested dicts and lists without these keys, at any depth."""
    if isinstance(value, Mapping):
        return {key: without(item, keys) for key, item in value.items() if key not in keys}
    if isinstance(value, list | tuple):
        return [without(item, keys) for item in value]
    return value


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in nested dicts and lists, with its dotted key."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value
