"""`compare`: is the difference between two runs real?"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev

from manet.errors import ManetError
from manet.evaluation.bootstrap import ConfidenceInterval, Estimate, difference
from manet.evaluation.join import join
from manet.evaluation.metrics import TaskResult
from manet.evaluation.predictions import Predictions
from manet.evaluation.run_folders import find_scores, has_changed, origin_of
from manet.evaluation.summary import estimates, gaps, span

Run = str | Path | Sequence[str | Path]
Seeds = list[dict[str, Estimate]]


def compare(
    run_a: Run, run_b: Run, *, labels: str | Path | None = None
) -> dict[str, ConfidenceInterval]:
    """Print Markdown tables of how much higher run B scores than run A.

    Args:
        run_a, run_b: A tested run's folder, a file of scores, a folder with a run for each seed, a
            pattern, or a list of those.
        labels: A BoLD, BoME or own table, in place of the runs' labels.csv.

    Returns:
        Each difference with its `low` and `high`, by 'emotion/mAP', 'emotion/Fear/AP' and so on.
    """
    named = [[run] if isinstance(run, str | Path) else list(run) for run in (run_a, run_b)]
    a, b = (find_scores(*side) for side in named)
    joined = join([*a, *b], labels)
    _refuse_copies(a, joined[: len(a)])
    _refuse_copies(b, joined[len(a) :])
    results = [predictions.results for predictions in joined]
    if not estimates(results[0]):
        raise ManetError(f"The rows of {a[0]} have no labels to compare the runs on.")

    lines = [
        f"- {letter}: {_text(_describe(path))}"
        for letter, side in zip("AB", (a, b), strict=True)
        for path in side
    ]
    lines += [
        f"- {_text(r.task.name)}: {r.rows:,} rows in {len(r.groups):,} groups" for r in results[0]
    ]
    lines += [f"- {_text(note)}" for note in gaps(results[0])]
    differences: dict[str, ConfidenceInterval] = {}
    for title, pick in (("Metric", estimates), ("Class", _class_estimates)):
        seeds = [pick(result) for result in results]
        found, table = _table(title, seeds[: len(a)], seeds[len(a) :])
        differences |= found
        lines += ["", *table]
    covers = (
        "the choice of groups and of seeds; ± is the standard deviation over seeds"
        if len(results) > 2
        else "the choice of groups, but not of seeds, which takes several runs on a side"
    )
    lines += ["", f"The intervals cover {covers}."]
    lines += ["About one class in 20 will seem to differ by chance alone."]
    print(*lines, sep="\n")
    return differences


def _refuse_copies(paths: list[Path], seeds: list[Predictions]) -> None:
    seen: dict[bytes, Path] = {}
    for path, seed in zip(paths, seeds, strict=True):
        content = b"".join(scores.tobytes() for scores in seed.scores.values())
        if content in seen:
            raise ManetError(
                f"{seen[content]} and {path} hold the same scores, so they are not two seeds. "
                "Give each run its own --seed."
            )
        seen[content] = path


def _describe(path: Path) -> str:
    origin = origin_of(path)
    if "checkpoint" not in origin:
        return str(path)
    checkpoint = Path(origin["checkpoint"]).name
    said = f"{path.parent}, {checkpoint} of epoch {origin.get('epoch')}, seed {origin.get('seed')}"
    beside = path.with_name(checkpoint)
    if beside.is_file() and has_changed(beside, origin):
        said += " (OUTDATED: the checkpoint has changed, so test it again)"
    return said + (" (picked on val, which flatters it)" if checkpoint == "best.pth" else "")


def _class_estimates(results: list[TaskResult]) -> dict[str, Estimate]:
    return {
        f"{result.task.name}/{item.label}/{key}": estimate
        for result in results
        for item in result.classes
        for key, estimate in item.values.items()
    }


def _table(title: str, a: Seeds, b: Seeds) -> tuple[dict[str, ConfidenceInterval], list[str]]:
    differences, rows = {}, [[title, "A", "B", "B - A", "95% interval", "Higher"]]
    for name in a[0]:
        sides = [[seed[name] for seed in side] for side in (a, b)]
        found = differences[name] = difference(*sides)
        higher = "B" if (found.low or 0) > 0 else "A" if (found.high or 0) < 0 else "unclear"
        means = [_mean([estimate.value for estimate in side]) for side in sides]
        rows.append([_text(name), *means, f"{found.value:+.2f}", span(found, "+"), higher])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * max(width, 3) for width in widths])
    return differences, [_line(map(str.ljust, row, widths)) for row in rows]


def _mean(values: list[float]) -> str:
    return f"{fmean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(name: str) -> str:
    """Users' names, kept from becoming Markdown or HTML. An underscore inside a word is safe."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(name.split()))
