"""`demo`: generate data, then train and test on it as on any other."""

from collections import Counter
from pathlib import Path
from typing import Any

from manet.apis.review import review
from manet.apis.test import test
from manet.apis.train import train
from manet.coding.formats import coding_rows, read_coding
from manet.datasets.readers.examples import draw_examples
from manet.engine.config import PathLike, shipped_configs
from manet.errors import ManetError
from manet.io.files import write_csv
from manet.reviewing.coding_file import CODING
from manet.synthetic.films import generate
from manet.synthetic.interviews import generate_interviews
from manet.synthetic.seated import RATE

NOTICE = "The data is SYNTHETIC: drawn figures. The scores say nothing about real people."


def demo(
    which: str = "manet",
    *,
    work_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    device: str | None = None,
    shuffle_labels: bool = False,
    browser: bool = True,
) -> dict[str, float]:
    """Generate data in the work dir, train and test on it, and return the metrics.

    Whatever an earlier call finished is reused.

    Args:
        which: 'manet' for a small MANet, 'body-language' for both stages of the second paper, or
            'review' for the page on generated interviews, which has no metrics.
        shuffle_labels: A control for 'manet', which should score at chance.
        browser: As for `review`.
    """
    if which not in ("manet", "body-language", "review") or (shuffle_labels and which != "manet"):
        raise ManetError(
            "The demos are manet, which takes --shuffle-labels, body-language and review."
        )
    print(NOTICE)
    if which == "review":
        _review(Path(work_dir or "work_dirs/demo_review"), browser)
        return {}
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


def _review(folder: Path, browser: bool) -> None:
    """With six examples of each of the three commonest gestures coded already."""
    generate_interviews(root := folder / "interviews", subjects=5, recordings=2, seconds=120)
    if not (coding := folder / CODING).exists():
        rows = [
            row.at_rate(RATE) for row in read_coding(root / "intervals.csv") if row.part == "upper"
        ]
        labels = [label for label, _ in Counter(row.label for row in rows).most_common(3)]
        chosen = draw_examples(
            [row for row in rows if row.label in labels], lambda r: r.label, 0, 6
        )
        rounded = [
            row._replace(person="0", start=round(row.start, 3), end=round(row.end, 3))
            for row in chosen
        ]
        write_csv(coding, coding_rows(rounded, ("recording", "person", "label", "start", "end")))
    review(root / "joints", out=folder, fps=RATE, browser=browser)


def _run(name: str, **where: Any) -> dict[str, float]:
    config = shipped_configs()[name]
    return test(config, train(config, resume=True, **where), **where)
