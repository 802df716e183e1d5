"""`features`: what each frozen stream gives for each sample, for use elsewhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from manet.datasets.feature_files import write_features
from manet.engine.assemble import build_parts
from manet.engine.config import PathLike, load_config
from manet.engine.launch import choose_device
from manet.engine.prepare import training_splits
from manet.engine.stream_config import frozen_streams
from manet.errors import ManetError
from manet.io.guard import require_replaceable


def features(
    config: PathLike,
    *,
    out: PathLike,
    data_root: PathLike | None = None,
    cache_dir: PathLike | None = None,
    device: str | None = None,
    splits: Sequence[str] = (),
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[str, Path]:
    """Write <stream>.npz to `out` for each frozen stream, and return the paths by stream.

    A file has the plain view's `features` of each sample that has the stream, with its `video`,
    `person`, `start_frame`, `end_frame`, `group` and `split`. The other arguments are those of
    `train`, whose cache this shares.
    """
    cfg = load_config(config, cfg_options, data_root, cache_dir)
    if not (paths := {name: Path(out, f"{name}.npz") for name in frozen_streams(cfg)}):
        raise ManetError(
            f"{config} has no backbone with frozen=True, so its features would change."
        )
    require_replaceable(paths.values())
    for name in paths:
        cfg.dataset.streams[name].draws = 0
    parts = build_parts(cfg, splits or training_splits(cfg), None, choose_device(device))
    print(*parts.notes, sep="\n")
    for name, path in list(paths.items()):
        rows = [
            (sample, split, dataset.input.inputs[name].views(contents[name], None)[0][0])  # type: ignore[attr-defined]
            for split, dataset in parts.datasets.items()
            for sample, contents in zip(dataset.samples, dataset.contents, strict=True)
            if name in contents
        ]
        if not rows:
            print(f"No sample has {paths.pop(name).stem}.")
            continue
        samples, of_split, vectors = zip(*rows, strict=True)
        write_features(path, samples, of_split, np.stack(vectors))
        print(f"Wrote {path}: {len(rows):,} × {len(vectors[0]):,}.")
    return paths
