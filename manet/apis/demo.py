"""`demo`: generate data, then train and test on it as on any other."""

from pathlib import Path
from typing import Any

from manet.apis.test import test
from manet.apis.train import train
from manet.engine.config import PathLike, shipped_configs
from manet.errors import ManetError
from manet.synthetic.films import generate
from manet.synthetic.interviews import generate_interviews

NOTICE = "The data is SYNTHETIC: drawn figures. The scores say nothing about real people."


def demo(
    which: str = "manet",
    *,
    work_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    device: str | None = None,
    shuffle_labels: bool = False,
) -> dict[str, float]:
    """Generate data in the work dir, train and test on it, and return the metrics.

    Whatever an earlier call finished is reused.

    Args:
        which: 'manet' for a small MANet, or 'body-language' for both stages of the second paper.
        shuffle_labels: A control for 'manet', which should score at chance.
    """
    if which not in ("manet", "body-language") or (shuffle_labels and which != "manet"):
        raise ManetError("The demos are manet, which takes --shuffle-labels, and body-language.")
    print(NOTICE)
    if which == "manet":
        folder = Path(work_dir or "work_dirs/demo", "shuffled" if shuffle_labels else "")
        generate(root := folder / "synthetic", shuffle_labels=shuffle_labels)
        cache_dir = cache_dir or folder / "cache"
        metrics = _run("demo", data_root=root, work_dir=folder, cache_dir=cache_dir, device=device)
    else:
        metrics = _body_language(Path(work_dir or "work_dirs/demo_body_language"), device)
    print(NOTICE)
    return metrics


def _body_language(folder: Path, device: str | None) -> dict[str, float]:
    generate_interviews(root := folder / "interviews")
    where: dict[str, Any] = dict(data_root=root, device=device)
    first = folder / "stage1"
    six = {"dataset.sources.0.examples": 6}  # As if no more had been coded.
    metrics = _run("body_language/stage1", work_dir=first, cfg_options=six, **where)
    test(first / "config.py", first / "last.pth", split="test", **where)
    where["cfg_options"] = {"dataset.sequences": str(first / "test/sequences.csv")}
    for name in ("stage2", "symptom"):
        metrics |= _run(f"body_language/{name}", work_dir=folder / name, **where)
    return metrics


def _run(name: str, **where: Any) -> dict[str, float]:
    config = shipped_configs()[name]
    return test(config, train(config, resume=True, **where), **where)
