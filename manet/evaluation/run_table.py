"""A paper's table: a row for each run, with intervals, as Markdown, CSV or LaTeX."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from manet.errors import ManetError
from manet.evaluation.bootstrap import ConfidenceInterval, Estimate, difference, mean_over_seeds
from manet.evaluation.summary import span
from manet.io.files import write_csv, write_text
from manet.io.guard import replacing, require_replaceable

Seeds = list[dict[str, Estimate]]  # each seed's metrics
SUFFIXES = (".md", ".csv", ".tex")
LATEX = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "Δ": r"$\Delta$",
}  # fmt: skip


def require_table_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise ManetError(f"{path} must end in {', '.join(SUFFIXES)}.")
    require_replaceable([path])


def write_run_table(path: Path, runs: Mapping[str, Seeds]) -> None:
    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            write_csv(scratch, _numbers(runs))
        else:
            lines = (markdown if path.suffix.lower() == ".md" else _latex)(run_cells(runs))
            write_text(scratch, "\n".join(lines) + "\n")


def run_cells(runs: Mapping[str, Seeds]) -> list[list[str]]:
    """Each metric, then its paired difference from the first run's."""
    first = next(iter(runs.values()))
    rows = [["Run", "Seeds"]]
    for metric in first[0]:
        rows[0] += [metric, "Δ"] if len(runs) > 1 else [metric]
    for name, seeds in runs.items():
        rows.append([name, str(len(seeds))])
        for metric in first[0]:
            ours, theirs = ([seed[metric] for seed in side] for side in (seeds, first))
            rows[-1].append(mean_text(ours) + _brackets(mean_over_seeds(ours)))
            if len(runs) > 1:
                gain = difference(theirs, ours)
                rows[-1].append(
                    "" if seeds is first else f"{gain.value:+.2f}{_brackets(gain, '+')}"
                )
    return rows


def mean_text(seeds: Sequence[Estimate]) -> str:
    values = [estimate.value for estimate in seeds]
    return f"{fmean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def markdown(cells: Sequence[Sequence[str]]) -> list[str]:
    rows = [list(map(as_markdown, row)) for row in cells]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]


def as_markdown(name: str) -> str:
    """Users' names, kept from becoming Markdown or HTML. An underscore inside a word is safe."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(name.split()))


def _brackets(interval: ConfidenceInterval, sign: str = "") -> str:
    return "" if interval.low is None else f" ({span(interval, sign)})"


def _latex(cells: Sequence[Sequence[str]]) -> list[str]:
    """It needs the booktabs package."""
    header, *rows = (" & ".join(map(_as_latex, row)) + r" \\" for row in cells)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
    return [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]


def _as_latex(cell: str) -> str:
    text = " ".join(cell.split()).translate(str.maketrans(LATEX))
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", text)


def _numbers(runs: Mapping[str, Seeds]) -> Iterable[Sequence[object]]:
    ends = ("difference", "difference_low", "difference_high")
    yield "run", "metric", "seeds", "sd", "value", "low", "high", *ends
    first = next(iter(runs.values()))
    for name, seeds in runs.items():
        for metric in first[0]:
            ours, theirs = ([seed[metric] for seed in side] for side in (seeds, first))
            spread = stdev(each.value for each in ours) if len(ours) > 1 else None
            gain = [None] * 3 if seeds is first else difference(theirs, ours)
            numbers = (spread, *mean_over_seeds(ours), *gain)
            yield name, metric, len(seeds), *(n if n is None else round(n, 4) for n in numbers)
