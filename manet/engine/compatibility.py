"""Whether a config describes the model, the inputs and the training that a checkpoint holds."""

from collections.abc import Collection, Mapping
from typing import Any

from manet.engine.checkpoint import Checkpoint, inputs_of, leaves, recipe_of, storable, without
from manet.errors import ManetError, first_few

# Keys that leave the meaning of the weights as it is.
FREE_TO_DIFFER = {
    "blending", "bridge_loss", "columns", "drop_path_rate", "dropout", "frozen_stages", "loss",
    "loss_weight", "frozen", "norm_eval", "notice", "precision", "with_cp",
}  # fmt: skip
FREE_TO_RESUME = {"accumulative_counts", "columns", "notice", "precision", "with_cp"}
# Keys that only training reads, or only testing.
ONE_PHASE_ONLY = {
    "area", "aspect", "augment", "draws", "flip", "optional", "test_length", "test_mirror",
    "test_size", "test_views",
}  # fmt: skip


def require_same_model(checkpoint: Checkpoint, model: Mapping[str, Any]) -> None:
    """Shapes do not show everything: fusion has no weights, and labels can be reordered."""
    stored, given = ({"model": _essentials(m)} for m in (checkpoint.spec["model"], model))
    _require_same(checkpoint, stored, given, "holds another model")


def require_same_inputs(
    checkpoint: Checkpoint, dataset: Mapping[str, Any], options: Mapping[str, Any]
) -> None:
    """A test sees frames as the training did, apart from what --cfg-options changes on purpose."""
    stored, given = (
        {"dataset": without(inputs, ONE_PHASE_ONLY)}
        for inputs in (checkpoint.inputs, inputs_of(dataset))
    )
    _require_same(checkpoint, stored, given, "was trained on other inputs", _named_keys(options))


def require_same_training(checkpoint: Checkpoint, cfg: Any, options: Mapping[str, Any]) -> None:
    """Resuming without the run's --cfg-options would turn an ablation into something else."""
    stored = {"model": checkpoint.spec["model"], "dataset": checkpoint.inputs}
    given = {"model": cfg.model, "dataset": inputs_of(cfg.dataset)}
    if "recipe" in checkpoint.spec:
        stored, given = stored | checkpoint.spec["recipe"], given | recipe_of(cfg)
    stored, given = (without(side, FREE_TO_RESUME) for side in (stored, given))
    _require_same(checkpoint, stored, given, "was trained otherwise", _named_keys(options))
    stored, given = (
        {key: value for key, value in leaves(side) if key.endswith("optimizer.type")}
        for side in (stored, given)
    )
    _require_same(checkpoint, stored, given, "has another optimiser")


def in_stored_order(checkpoint: Checkpoint, model: Mapping[str, Any]) -> dict[str, Any]:
    """The optimiser's state goes by position, so heads and parts must keep theirs."""
    ordered, stored = dict(model), checkpoint.spec["model"]
    for key in {"heads", "parts"} & model.keys() & stored.keys():
        if section := model[key]:
            ordered[key] = _in_order_of(stored[key], section)
    if streams := ordered.get("backbone", {}).get("streams"):  # So must their channels.
        in_order = _in_order_of(stored["backbone"].get("streams", ()), streams)
        ordered["backbone"] = {**ordered["backbone"], "streams": in_order}
    return ordered


def _in_order_of(names: Collection[str], section: Mapping[str, Any]) -> dict[str, Any]:
    return {name: section[name] for name in (*names, *section) if name in section}


def _require_same(
    checkpoint: Checkpoint, there: Any, here: Any, fault: str, changed: Collection[str] = ()
) -> None:
    stored, given = (
        {key: value for key, value in leaves(storable(side)) if not key.startswith((*changed,))}
        for side in (there, here)
    )
    differences = [
        f"  {key} is {stored.get(key)} there, and {given.get(key)} in the config"
        for key in sorted(stored.keys() | given.keys())
        if stored.get(key) != given.get(key)
    ]
    if differences:
        listed = first_few(differences, separator="\n")
        raise ManetError(
            f"{checkpoint.path} {fault} than the config describes:\n{listed}\n"
            "Use the config.py that training left in its work dir."
        )


def _named_keys(options: Mapping[str, Any], prefix: str = "") -> list[str]:
    """The dotted keys that options set. A dict sets only those in it, unless it replaces all."""
    keys = []
    for key, value in options.items():
        merges = isinstance(value, Mapping) and not value.get("_delete_")
        keys += _named_keys(value, f"{prefix}{key}.") if merges else [prefix + key]
    return keys


def _essentials(model: Mapping[str, Any]) -> dict[str, Any]:
    model = without(storable(model), FREE_TO_DIFFER)
    return {**model, "tasks": {n: t for n, t in model["tasks"].items() if model["heads"].get(n)}}
