"""`cache`: the slow preparations of a run, for nodes that are offline or dear."""

from collections.abc import Mapping, Sequence
from typing import Any

from manet.engine.config import PathLike, load_config
from manet.engine.prepare import (
    build_datasets,
    describe,
    fill_caches,
    require_usable,
    training_splits,
)
from manet.registry import MODELS, build


def cache(
    config: PathLike,
    *,
    data_root: PathLike | None = None,
    cache_dir: PathLike | None = None,
    splits: Sequence[str] = (),
    cfg_options: Mapping[str, Any] | None = None,
) -> None:
    """Cut the tubes and download the pretrained weights. The arguments are those of `train`."""
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    datasets = build_datasets(cfg, splits or training_splits(cfg))
    require_usable(cfg, datasets)
    print(*describe(datasets), sep="\n")
    print(*fill_caches(datasets), sep="\n")
    build(MODELS, cfg.model)
