"""Bringing a folder of results into line with what a person has corrected."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from manet.coding.decisions import with_decisions
from manet.coding.elan import write_eaf
from manet.coding.formats import read_coding
from manet.coding.interval import NO_CLASS, Coding, Interval
from manet.coding.matching import by_person, by_recording
from manet.errors import ManetError
from manet.evaluation.results_record import RECORD, read_record
from manet.inference.study import BINS, LOCK, REPORT, TABLES, tasks_in, write_tables
from manet.inference.summaries import read_timeline, summary_of
from manet.io.files import relative_place, table_rows, write_csv, write_json
from manet.io.guard import is_ours, replacing, require_replaceable
from manet.io.rows import plain
from manet.io.tables import TABLE_SUFFIXES, has_column
from manet.recordings.names import is_video_name
from manet.tasks import Task
from manet.visualization.report import bout_rows, bouts_on, read_report, write_report

Page = dict[str, Any]


def correct_results(
    folder: Path, corrections: Sequence[Path], bin: float | None, heed_edits: bool = True
) -> pd.DataFrame:
    """Rewrite all that follows from the bouts, and return the summary.

    The folder's record keeps the corrections and the bin, so earlier ones go on counting. Without
    `heed_edits`, an edited bouts.csv or .eaf is an error instead of a correction.
    """
    if not all((folder / name).is_file() for name in (TABLES[0], REPORT)):
        raise ManetError(f"{folder} is not a folder that `manet predict` wrote.")
    with FileLock(folder / LOCK), ExitStack() as files:
        record, report = read_record(folder), read_report(folder / REPORT)
        pages = {page["name"]: page for page in report["recordings"]}
        edited = edited_bouts(folder, pages)
        require_replaceable(folder / name for name in edited if not heed_edits)
        earlier = [folder / place for place in record.get("corrections", ())]
        for path in (path for path in earlier if not path.exists()):
            print(f"{path} is gone, so its corrections no longer count.")
        codings = {path.resolve(): path for path in (*filter(Path.exists, earlier), *corrections)}
        in_place = {(folder / name).resolve(): folder / name for name in edited}
        timeline = read_timeline(folder / TABLES[0])
        tasks = tasks_in(record) if "tasks" in record else _tasks_of(timeline)
        before = {name: bouts_on(page, corrected=True) for name, page in pages.items()}
        _correct(pages, list((codings | in_place).values()), folder, record, tasks)

        after = {name: bouts_on(page, corrected=True) for name, page in pages.items()}
        stale = [n for n in pages if before[n] != after[n] or not (folder / f"{n}.eaf").exists()]
        record["corrections"] = [relative_place(path, folder) for path in codings.values()]
        record["bin"] = seconds = bin or record.get("bin")
        names = [*TABLES[1:], REPORT, RECORD, *(f"{n}.eaf" for n in stale), *[BINS] * bool(seconds)]
        names = [name for name in names if name not in edited]
        require_replaceable(folder / name for name in names)
        scratch = {name: files.enter_context(replacing(folder / name)) for name in names}
        summary = write_tables(scratch, pages.values(), timeline, tasks)
        for name in (name for name in stale if f"{name}.eaf" in scratch):
            write_eaf(scratch[f"{name}.eaf"], after[name], _video(folder, pages[name], record))
        write_report(scratch[REPORT], list(pages.values()), report["settings"], report["notes"])
        write_json(scratch[RECORD], record)
        if seconds:
            bouts = [bout for own in after.values() for bout in own]
            binned = summary_of(timeline, bouts, tasks, seconds)
            write_csv(scratch[BINS], table_rows(binned))
    return binned if bin else summary


def edited_bouts(folder: Path, recordings: Iterable[str]) -> list[str]:
    """The names of the files of bouts that somebody has changed."""
    own = ["bouts.csv", *(f"{name}.eaf" for name in recordings)]
    return [name for name in own if (folder / name).exists() and not is_ours(folder / name)]


def _correct(
    pages: Mapping[str, Page],
    paths: Sequence[Path],
    folder: Path,
    record: Mapping[str, Any],
    tasks: Mapping[str, Task],
) -> None:
    """A corrected copy of the bouts takes their place. Any other coding is a list of decisions."""
    replaced: dict[str, tuple[Path, Coding]] = {}
    decided: dict[str, list[Interval]] = {}
    for path in paths:
        coded = by_recording(read_coding(path, with_rejected=True), pages, None)
        if not _is_copy_of_bouts(path, folder):
            for name, rows in coded.items():
                decided.setdefault(name, []).extend(row._replace(coder="") for row in rows)
            continue
        inside = [
            n
            for n in pages
            if path.resolve() in (folder.resolve() / "bouts.csv", (folder / f"{n}.eaf").resolve())
        ]
        for name in {*coded, *inside}:
            if name in replaced:
                raise ManetError(f"{replaced[name][0]} and {path} both correct {name}. Move one.")
            replaced[name] = path, coded.get(name, [])
    for name, page in pages.items():
        names = {int(i): n for i, n in record["recordings"].get(name, {}).get("names", {}).items()}
        copies, decisions = (
            by_people_of(page, names, rows, tasks)
            for rows in (replaced.get(name, (None, []))[1], decided.get(name, []))
        )
        for person in page["people"]:
            bouts = found = bouts_on(page | {"people": [person]})
            if name in replaced:
                bouts = _marked(copies.get(person["name"], []), found)
            person.pop("corrected", None)
            if (bouts := with_decisions(bouts, decisions.get(person["name"], []))) != found:
                person["corrected"] = bout_rows(bouts)


def by_people_of(
    page: Page, names: Mapping[int, str], coding: Coding, tasks: Mapping[str, Task]
) -> dict[str, list[Interval]]:
    """One recording's coding by person, with the model's spelling and part for each label."""
    known = {plain(x): (x, name) for name, task in tasks.items() for x in task.labels}
    rows = []
    for row in (row.at_rate(None) for row in coding):
        label, part = (
            (row.label, row.part)
            if plain(row.label) in NO_CLASS
            else known.get(plain(row.label), (row.label, row.part))
        )
        row.require_within(page["seconds"], is_exact=False)
        rows.append(row._replace(label=label, part=part, end=min(row.end, page["seconds"])))
    return by_person(rows, [person["name"] for person in page["people"]], names) if rows else {}


def _marked(rows: Coding, found: Coding) -> list[Interval]:
    """Whatever is not as the model left it was checked."""
    original = {bout[2:5]: bout for bout in found}
    return [
        original.get(row[2:5], row._replace(score=None, examples=""))._replace(
            is_checked=row.is_checked or row[2:5] not in original
        )
        for row in rows
        if plain(row.label) not in NO_CLASS and not row.is_rejected
    ]


def _is_copy_of_bouts(path: Path, folder: Path) -> bool:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return path.resolve() == folder.resolve() / "bouts.csv" or has_column(path, "examples")
    return path.suffix.lower() == ".eaf" and path.resolve().is_relative_to(folder.resolve())


def _tasks_of(timeline: pd.DataFrame) -> dict[str, Task]:
    """For results without a record."""
    labels: dict[str, list[str]] = {}
    for part, _, label in (name.partition("/") for name in timeline.columns[4:] if "/" in name):
        labels.setdefault(part, []).append(label)
    return {part: Task(part, "multi_label", own) for part, own in labels.items()}


def _video(folder: Path, page: Page, record: Mapping[str, Any]) -> Path | None:
    places = record["recordings"].get(page["name"], {}).get("places", ())
    videos = [folder / place for place in places if is_video_name(Path(place))]
    return next((path.resolve() for path in videos if path.is_file()), None)
