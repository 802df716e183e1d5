"""Results as flat numbers, as text for the log and as rows for a table."""

from collections.abc import Mapping

from manet.evaluation.bootstrap import FEWEST_GROUPS, ConfidenceInterval, Estimate
from manet.evaluation.metrics import TaskResult
from manet.tasks import notices_of

SUFFIXES = ("", "_low", "_high")


def estimates(results: list[TaskResult]) -> dict[str, Estimate]:
    """{'emotion/mAP': ..., ...}"""
    return {f"{r.task.name}/{key}": value for r in results for key, value in r.values.items()}


def flatten(values: Mapping[str, Estimate]) -> dict[str, float]:
    """Each value under its name, then the ends of its interval as <name>_low and <name>_high."""
    return {
        name + suffix: number
        for name, estimate in values.items()
        for suffix, number in zip(SUFFIXES, estimate.interval, strict=True)
        if number is not None
    }


def span(interval: ConfidenceInterval, sign: str = "") -> str:
    if interval.low is None:
        return "none"
    return f"{interval.low:{sign}.2f} to {interval.high:{sign}.2f}"


def summary(results: list[TaskResult]) -> str:
    """Each metric beside its interval, its chance level and what it was measured on."""
    notes = [*gaps(results), *notices(results)]
    if not (named := estimates(results)):
        return "\n".join([*notes, "These rows have no labels to score against."])
    width = max(16, *(len(name) + 1 for name in named))
    lines = [
        f"{'metric':<{width}}{'value':>7}{'95% interval':>19}{'chance':>8}{'rows':>8}{'groups':>8}"
    ]
    for result in results:
        for key, estimate in result.values.items():
            chance = f"{result.chance[key]:.2f}" if key in result.chance else ""
            lines.append(
                f"{result.task.name + '/' + key:<{width}}{estimate.value:7.2f}"
                f"{span(estimate.interval):>19}{chance:>8}{result.rows:8,}{len(result.groups):8,}"
            )
    return "\n".join([*lines, *notes])


def notices(results: list[TaskResult]) -> list[str]:
    return notices_of(result.task for result in results)


def gaps(results: list[TaskResult]) -> list[str]:
    """A sentence for each task with classes that cannot be scored, or without intervals."""
    notes = [f"{result.task.name}: {result.note}" for result in results if result.note]
    for result in (result for result in results if result.rows):
        name = result.task.name
        if names := [f"{item.label} ({item.gap})" for item in result.classes if item.gap]:
            notes.append(f"{name}: these classes cannot be scored: {', '.join(names)}.")
        if len(result.groups) < FEWEST_GROUPS:
            notes.append(f"{name}: an interval needs at least {FEWEST_GROUPS} groups.")
    return notes


def per_class_rows(results: list[TaskResult]) -> list[list[object]]:
    """A header, then a row for each class of each task."""
    keys = sorted({key for result in results for item in result.classes for key in item.values})
    ends = [key + suffix for key in keys for suffix in SUFFIXES[1:]]
    rows: list[list[object]] = [["task", "label", "rows", "positives", *keys, "note", *ends]]
    for result in results:
        for item in result.classes:
            cells = {key: round(number, 3) for key, number in flatten(item.values).items()}
            counts = [result.task.name, item.label, item.rows, item.positives]
            rows.append([*counts, *map(cells.get, keys), item.gap, *map(cells.get, ends)])
    return rows
