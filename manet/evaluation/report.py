"""Results as text for the log and as rows for a table."""

from manet.evaluation.metrics import TaskResult


def summary(results: list[TaskResult]) -> str:
    """Each metric beside its chance level and its number of rows."""
    lines = [
        f"{result.task.name + '/' + key:<16}{value:7.2f}{result.chance[key]:8.2f}{result.rows:7,}"
        for result in results
        for key, value in result.values.items()
    ]
    header = f"{'metric':<16}{'value':>7}{'chance':>8}{'rows':>7}"
    return "\n".join([header, *lines]) if lines else "These rows have no labels to score against."


def gaps(results: list[TaskResult]) -> list[str]:
    """A sentence for each task with classes that cannot be scored."""
    notes = []
    for result in results:
        names = [f"{item.label} ({item.gap})" for item in result.classes if item.gap]
        if names and result.rows:
            notes.append(f"{result.task.name}: these classes cannot be scored: {', '.join(names)}.")
    return notes


def per_class_rows(results: list[TaskResult]) -> list[list[object]]:
    """A header, then a row for each class of each task."""
    keys = sorted({key for result in results for item in result.classes for key in item.values})
    rows: list[list[object]] = [["task", "label", "rows", "positives", *keys, "note"]]
    for result in results:
        for item in result.classes:
            values = [round(item.values[key], 3) if key in item.values else None for key in keys]
            rows.append(
                [result.task.name, item.label, item.rows, item.positives, *values, item.gap]
            )
    return rows
