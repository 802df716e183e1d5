"""`cache`: the slow preparations of a run, for nodes that are offline or dear."""

from collections.abc import Mapping, Sequence
from typing import Any

from manet.engine.assemble import build_parts
from manet.engine.config import PathLike, load_config
from manet.engine.launch import choose_device
from manet.engine.prepare import training_splits


def cache(
    config: PathLike,
    *,
    data_root: PathLike | None = None,
    cache_dir: PathLike | None = None,
    device: str | None = None,
    splits: Sequence[str] = (),
    cfg_options: Mapping[str, Any] | None = None,
) -> None:
    """Download the pretrained weights, cut the tubes, and compute frozen streams' features.

    The arguments are those of `train`.
    """
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    parts = build_parts(cfg, splits or training_splits(cfg), None, choose_device(device))
    print(*parts.notes, sep="\n")
