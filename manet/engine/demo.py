"""`demo`: generate data, then train and test on it as on any other."""

from pathlib import Path
from typing import Any

from manet.engine.config import PathLike, shipped_configs
from manet.engine.runs import test, train
from manet.synthetic.dataset import generate

NOTICE = "The data is SYNTHETIC: drawn figures. The scores say nothing about real people."


def demo(
    *,
    work_dir: PathLike = "work_dirs/demo",
    cache_dir: PathLike | None = None,
    device: str | None = None,
    shuffle_labels: bool = False,
) -> dict[str, float]:
    """Return the metrics of a small MANet. Whatever an earlier call finished is reused."""
    folder = Path(work_dir, "shuffled" if shuffle_labels else "")
    root, config = folder / "synthetic", shipped_configs()["demo"]
    print(NOTICE)
    generate(root, shuffle_labels=shuffle_labels)
    cache_dir = cache_dir or folder / "cache"
    where: dict[str, Any] = dict(
        data_root=root, work_dir=folder, cache_dir=cache_dir, device=device
    )
    metrics = test(config, train(config, resume=True, **where), **where)
    print(NOTICE)
    return metrics
