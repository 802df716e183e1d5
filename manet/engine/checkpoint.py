"""The checkpoint format: tensors and plain data, so that opening one runs no code.

Version 1 is a dict of `format`, `version`, `spec`, `state_dict` and `progress`; docs/training.md
describes each.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from mmengine.registry import Registry
from torch import Tensor, nn

from manet.errors import ManetError, first_few
from manet.io.files import atomic
from manet.models.backbones.mmaction import is_mmaction_name
from manet.models.weights import load_strictly, read_torch_file
from manet.registry import MODELS, build

FORMAT, VERSION = "manet-checkpoint", 1
# Keys that would fetch or import something while the model is built.
NEVER_STORED = {"pretrained", "init_cfg", "_scope_"}
# Keys that leave the meaning of the weights as it is.
FREE_TO_DIFFER = {
    "bridge_loss", "columns", "drop_path_rate", "dropout", "frozen_stages", "loss", "loss_weight",
    "frozen", "norm_eval", "notice", "precision", "with_cp",
}  # fmt: skip
FREE_TO_RESUME = {"accumulative_counts", "columns", "notice", "precision", "with_cp"}
ONE_PHASE_ONLY = {
    "area",
    "aspect",
    "augment",
    "flip",
    "test_length",
    "test_mirror",
    "test_size",
    "test_views",
}


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    spec: dict[str, Any]  # `model`, `preprocessing` and `frame_rate`
    state_dict: dict[str, Tensor]
    progress: dict[str, Any]  # `epoch`, `seed`, and `optimizer` and `samples`, or `best`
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

    def require_same_model(self, config: Mapping[str, Any]) -> None:
        """Shapes do not show everything: fusion has no weights, and labels can be reordered."""
        stored, given = ({"model": _essentials(own)} for own in (self.spec["model"], config))
        self._require_same(stored, given, "holds another model", changed=())

    def require_same_inputs(self, dataset: Mapping[str, Any], changed: Collection[str]) -> None:
        """A test sees frames as the training did, apart from keys `changed` on purpose."""
        inputs = (_without(own, ONE_PHASE_ONLY) for own in (self.inputs, inputs_of(dataset)))
        stored, given = ({"dataset": own} for own in inputs)
        self._require_same(stored, given, "was trained on other inputs", changed)

    def require_same_training(self, cfg: Any, changed: Collection[str]) -> None:
        """Resuming without the run's --cfg-options would turn an ablation into something else."""
        there = {"model": self.spec["model"], "dataset": self.inputs}
        here = {"model": cfg.model, "dataset": inputs_of(cfg.dataset)}
        for key, value in recipe_of(cfg).items() if "recipe" in self.spec else ():
            there[key], here[key] = self.spec["recipe"].get(key), value
        stored, given = (_without(own, FREE_TO_RESUME) for own in (there, here))
        self._require_same(stored, given, "was trained otherwise", changed)
        kinds = (
            {k: v for k, v in _leaves(own) if k.endswith("optimizer.type")}
            for own in (stored, given)
        )
        self._require_same(next(kinds), next(kinds), "has another optimiser", changed=())

    @property
    def inputs(self) -> dict[str, Any]:
        return {"type": "ClipDataset", **storable(self.spec["preprocessing"])}

    def _require_same(self, there: Any, here: Any, fault: str, changed: Collection[str]) -> None:
        stored, given = (
            {key: value for key, value in _leaves(storable(own)) if not key.startswith((*changed,))}
            for own in (there, here)
        )
        differences = [
            f"  {key} is {stored.get(key)} there, and {given.get(key)} in the config"
            for key in sorted(stored.keys() | given.keys())
            if stored.get(key) != given.get(key)
        ]
        if differences:
            listed = first_few(differences, separator="\n")
            raise ManetError(
                f"{self.path} {fault} than the config describes:\n{listed}\n"
                "Use the config.py that training left in its work dir."
            )

    def in_stored_order(self, model: Mapping[str, Any]) -> dict[str, Any]:
        """The optimiser's state goes by position, so heads and parts must keep theirs."""
        ordered = dict(model)
        for key in {"heads", "parts"} & model.keys() & self.spec["model"].keys():
            if own := model[key]:
                names = [name for name in self.spec["model"][key] if name in own]
                ordered[key] = {name: own[name] for name in (*names, *own)}
        return ordered

    def load_into(self, model: nn.Module) -> None:
        load_strictly(model, self.state_dict, self.path)

    def build(self) -> Any:
        config = storable(self.spec["model"])
        self.require_registered(config, MODELS)
        self.load_into(model := build(MODELS, config))
        return model.eval()

    def require_registered(self, config: Mapping[str, Any], *registries: Registry) -> None:
        """A registry would also resolve a dotted name such as `os.system`."""
        for registry in registries:
            registry.import_from_location()
        leaves = _leaves(dict(config), "config")
        for name in (str(value) for key, value in leaves if key.endswith(".type")):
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
        return json.loads(json.dumps(_without(model, NEVER_STORED)))
    except TypeError as error:
        raise ManetError(f"`model` must hold plain data and registered names: {error}.") from error


def inputs_of(dataset: Mapping[str, Any]) -> dict[str, Any]:
    """What a model sees of its data, as opposed to where that data is."""
    where = ("root", "sources", "cache", "cache_dir", "sequences")
    return {key: value for key, value in dataset.items() if key not in where}


def recipe_of(cfg: Any) -> dict[str, Any]:
    """What else makes a run the experiment that it is, as plain data."""
    recipe = {"dataset.sources": cfg.dataset.sources, "optim_wrapper": cfg.get("optim_wrapper")}
    return json.loads(json.dumps(recipe, default=str))


def _essentials(model: Mapping[str, Any]) -> dict[str, Any]:
    model = _without(storable(model), FREE_TO_DIFFER)
    return {**model, "tasks": {n: t for n, t in model["tasks"].items() if model["heads"].get(n)}}


def _without(value: Any, keys: set[str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _without(item, keys) for key, item in value.items() if key not in keys}
    if isinstance(value, list | tuple):
        return [_without(item, keys) for item in value]
    return value


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value
