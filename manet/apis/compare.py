"""`compare`: a table of runs, and whether their differences are real."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from manet.errors import ManetError
from manet.evaluation.bootstrap import ConfidenceInterval, Estimate, difference
from manet.evaluation.join import join
from manet.evaluation.metrics import TaskResult
from manet.evaluation.predictions import Predictions
from manet.evaluation.run_folders import SCORES, find_scores, has_changed, origin_of, run_names
from manet.evaluation.run_table import (
    Seeds,
    as_markdown,
    markdown,
    mean_text,
    require_table_path,
    run_cells,
    write_run_table,
)
from manet.evaluation.summary import estimates, gaps, span

Run = str | Path | Sequence[str | Path]


def compare(
    run_a: Run,
    run_b: Run | None = None,
    *more: Run,
    labels: str | Path | None = None,
    out: str | Path | None = None,
) -> dict[str, ConfidenceInterval]:
    """Print Markdown tables of the runs, and of how much higher each scores than the first.

    Args:
        run_a, run_b, more: Each a tested run's folder, a file of scores, a folder with a run for
            each seed, a pattern, or a list of those.
        labels: A BoLD, BoME or own table, in place of the runs' labels.csv.
        out: A .md, .csv or .tex for the table with a row for each run.

    Returns:
        Each difference with its `low` and `high`. Of two runs, by 'emotion/mAP',
        'emotion/Fear/AP' and so on. Of more, each key starts with the run's name and ': '.
    """
    if out is not None:
        require_table_path(Path(out))
    given = [run for run in (run_a, run_b, *more) if run is not None]
    sides = [find_scores(*([run] if isinstance(run, str | Path) else run)) for run in given]
    joined = iter(join([path for side in sides for path in side], labels))
    results: dict[str, list[list[TaskResult]]] = {}
    for name, side in zip(_names(sides), sides, strict=True):
        _refuse_copies(side, seeds := list(islice(joined, len(side))))
        results[name] = [seed.results for seed in seeds]
    first, *others = results
    if not estimates(scored := results[first][0]):
        raise ManetError(f"The rows of {sides[0][0]} have no labels to compare the runs on.")

    is_pair = len(sides) == 2
    notes = [
        f"{title}: {_describe(path)}"
        for title, side in zip("AB" if is_pair else results, sides, strict=True)
        for path in side
    ]
    notes += [f"{r.task.name}: {r.rows:,} rows in {len(r.groups):,} groups" for r in scored]
    lines = [f"- {as_markdown(note)}" for note in (*notes, *gaps(scored))]
    metrics = {name: [*map(estimates, seeds)] for name, seeds in results.items()}
    differences: dict[str, ConfidenceInterval] = {}
    for name in others:
        for title, pick in (("Metric", estimates), ("Class", _class_estimates)):
            found, table = _pair(title, [*map(pick, results[first])], [*map(pick, results[name])])
            differences |= found if is_pair else {f"{name}: {k}": v for k, v in found.items()}
            lines += ["", *table] if is_pair else []
    lines += [] if is_pair else ["", *markdown(run_cells(metrics))]
    covers = (
        "the choice of groups and of seeds; ± is the standard deviation over seeds"
        if max(map(len, sides)) > 1
        else "the choice of groups, but not of seeds, which takes several runs on a side"
    )
    lines += ["", f"The intervals cover {covers}."]
    lines += [
        f"About one {'class' if is_pair else 'figure'} in 20 will seem to differ by chance alone."
    ]
    print(*lines, sep="\n")
    if out is not None:
        write_run_table(Path(out), metrics)
        print(f"Wrote {out}.")
    return differences


def _names(sides: Sequence[Sequence[Path]]) -> list[str]:
    """What each run's seeds have in common, and tells it from the other runs."""
    places = []
    for side in sides:
        seeds = [
            str((p.parent if p.name == SCORES else p.with_suffix("")).absolute()) for p in side
        ]
        common = os.path.commonprefix(seeds)  # noqa: RUF071
        places.append(Path(common.rstrip("_-") if len(side) > 1 else common, SCORES))
    names = run_names(places)
    return [name if names.count(name) == 1 else f"{name} ({i})" for i, name in enumerate(names, 1)]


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


def _pair(title: str, a: Seeds, b: Seeds) -> tuple[dict[str, ConfidenceInterval], list[str]]:
    differences, rows = {}, [[title, "A", "B", "B - A", "95% interval", "Higher"]]
    for name in a[0]:
        sides = [[seed[name] for seed in side] for side in (a, b)]
        found = differences[name] = difference(*sides)
        higher = "B" if (found.low or 0) > 0 else "A" if (found.high or 0) < 0 else "unclear"
        rows.append([name, *map(mean_text, sides), f"{found.value:+.2f}", span(found, "+"), higher])
    return differences, markdown(rows)
