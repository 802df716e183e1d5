"""A folder of results, to which each call of `predict` adds its recordings."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock

from manet.coding.elan import write_eaf
from manet.coding.formats import coding_rows
from manet.coding.interval import Interval
from manet.errors import ManetError, first_few
from manet.evaluation.results_record import RECORD, read_record
from manet.inference.analysis import BOUT_COLUMNS, Analysis
from manet.inference.study_names import named_in
from manet.inference.summaries import read_timeline, summary_of, transition_rows
from manet.io.files import as_text, table_rows, write_csv, write_json
from manet.io.guard import is_ours, replacing, require_replaceable
from manet.io.tables import read_table
from manet.recordings.finding import RecordingFiles
from manet.tasks import Task
from manet.visualization.detail import scores_by_recording, write_detail
from manet.visualization.report import bouts_on, read_report, write_report

REPORT = "report.html"
LOCK = ".results.lock"
QUESTIONS = 60
TABLES = ("timeline.csv", "bouts.csv", "summary.csv", "transitions.csv")
BINS = "bins.csv"


class Result(NamedTuple):
    """What one call found in one recording."""

    video: Path | None
    page: dict[str, Any]  # as the report shows it
    facts: dict[str, Any]  # as the record keeps them
    detail: dict[str, Any]  # what the report loads when it shows the recording
    others: list[str]  # its people who were not asked for, and keep their rows


class Study:
    """Args:
    settings: The model and its rules, as the report names them.
    model: What the record says of the model.
    """

    def __init__(self, folder: Path, settings: Mapping[str, str], model: Mapping[str, Any]) -> None:
        self.folder, self.settings, self.model = folder, settings, model
        self.renamed: dict[str, str] = {}  # each one's former name

    def claim(
        self, recordings: Sequence[RecordingFiles], suffixes: Sequence[str], whole: bool
    ) -> list[RecordingFiles]:
        """Give each recording its name in this folder, and check that its results can be added.

        Args:
            suffixes: Of the files that each recording will get.
            whole: All of their people will be predicted.
        """
        with self._locked():
            record = read_record(self.folder)
            pairs = list(named_in(self.folder, record["recordings"], recordings))
            named = [files for files, _ in pairs]
            self.renamed = {files.name: old for files, old in pairs if old}
            names = [files.name + suffix for files in named for suffix in suffixes]
            require_replaceable(self.folder / name for name in (*TABLES, REPORT, RECORD, *names))
            redone = {*(files.name for files in named if whole), *self.renamed.values()}
            self._require_addable(record, self._earlier_names(self._pages()) - redone)
            with replacing(self.folder / RECORD) as scratch:
                write_json(scratch, record)
        return named

    def add(self, results: Mapping[str, Result], analysis: Analysis, notices: list[str]) -> None:
        """Replace these recordings' rows, and keep all others. Nothing changes unless all can."""

        def is_kept(recording: str, person: str) -> bool:
            return recording not in results or person in results[recording].others

        with self._locked(), ExitStack() as files:
            record, pages = read_record(self.folder), self._pages()
            untouched = self._earlier_names(pages) - results.keys()
            _require_same_people(record, results, pages)
            former = {old for name, old in self.renamed.items() if name in results} - {*results}
            for name in former:
                print(f"The rows of {name} give way to those under its new name.")
                record["recordings"].pop(name, None)
                pages.pop(name, None)
            kept = {
                n for n, page in pages.items() if any(is_kept(n, p["name"]) for p in page["people"])
            }
            self._require_addable(record, kept | (untouched - former))
            names = (*TABLES, REPORT, RECORD, *(f"{name}.eaf" for name in results))
            require_replaceable(self.folder / name for name in names)
            scratch = {name: files.enter_context(replacing(self.folder / name)) for name in names}
            kept_rows = _kept_rows(self.folder / TABLES[0], results, former)
            write_csv(scratch[TABLES[0]], table_rows(analysis.timeline), kept_rows)
            timeline = read_timeline(scratch[TABLES[0]])
            scores = scores_by_recording(timeline)
            for name, result in results.items():
                earlier = [
                    p for p in pages.get(name, {}).get("people", ()) if is_kept(name, p["name"])
                ]
                pages[name] = result.page | {"people": earlier + result.page["people"]}
                write_eaf(
                    scratch[f"{name}.eaf"], bouts_on(pages[name], corrected=True), result.video
                )
                write_detail(self.folder, name, result.detail | {"scores": scores.get(name, {})})
                record["recordings"].setdefault(name, {}).update(result.facts)
            write_tables(scratch, pages.values(), timeline, tasks_in(self.model))
            if (bins := self.folder / BINS).exists() and is_ours(bins):
                bins.unlink()  # It would be out of date.
            failed = [f"{name} failed: {cause}" for name, cause in analysis.failures.items()]
            write_report(scratch[REPORT], list(pages.values()), self.settings, notices + failed)
            write_json(scratch[RECORD], {**record, **self.model})

    def ask(self, doubts: Sequence[tuple[float, Interval]]) -> None:
        """List the least clear bouts of each class in turn. A list with verdicts in it is kept."""
        by_class: dict[str, list[Interval]] = {}
        bouts = [bout for _, bout in sorted(doubts, key=lambda doubt: doubt[0])]
        turns: defaultdict[object, Iterator[int]] = defaultdict(count)
        # A person's second bout of a class comes after everybody's first.
        for bout in sorted(bouts, key=lambda bout: next(turns[bout[:3]])):
            by_class.setdefault(bout.label, []).append(bout)
        asked = [*filter(None, chain(*zip_longest(*by_class.values())))][:QUESTIONS]
        header, *rows = coding_rows(asked, BOUT_COLUMNS[:-1])
        paths = (self.folder / f"doubtful{number if number > 1 else ''}.csv" for number in count(1))
        if rows:
            with (
                self._locked(),
                replacing(next(p for p in paths if not p.exists() or is_ours(p))) as scratch,
            ):
                write_csv(scratch, [[*header, "verdict"], *([*row, ""] for row in rows)])

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with FileLock(self.folder / LOCK):
            yield

    def _pages(self) -> dict[str, dict[str, Any]]:
        return {page["name"]: page for page in read_report(self.folder / REPORT)["recordings"]}

    def _earlier_names(self, pages: Mapping[str, Any]) -> set[str]:
        """The recordings that have results here, by the report or else by the summary."""
        names = set(pages)
        if not names and (summary := self.folder / "summary.csv").exists():
            with summary.open(encoding="utf-8", newline="") as file:
                names = {row["recording"].removeprefix("'") for row in csv.DictReader(file)}
        return names

    def _require_addable(self, record: Mapping[str, Any], kept: set[str]) -> None:
        """Rows that stay must be of the same model and rules, and in every file."""
        if not kept:
            return
        way_out = f"Predict {first_few(sorted(kept))} again too, or choose another --out."
        if absent := [name for name in (*TABLES[:3], REPORT) if not (self.folder / name).exists()]:
            raise ManetError(f"{self.folder} holds results, but no longer {absent[0]}. {way_out}")
        before = read_report(self.folder / REPORT)["settings"]
        # A model is known by its digest where that was recorded, and else by its path.
        unchecked = {"manet", "model"} if "sha256" in record else {"manet"}
        differs = any(before.get(k) != v for k, v in self.settings.items() if k not in unchecked)
        if differs or record.get("sha256", self.model["sha256"]) != self.model["sha256"]:
            raise ManetError(
                f"{self.folder} holds results of another model or other rules. {way_out}"
            )


def _require_same_people(
    record: Mapping[str, Any], results: Mapping[str, Result], pages: Mapping[str, Any]
) -> None:
    """A person's rows stay only while their name still means the same ids."""
    for name, result in results.items():
        before = record["recordings"].get(name, {}).get("names", {})
        now = {str(person_id): person for person_id, person in result.facts["names"].items()}
        if result.others and name in pages and before != now:
            raise ManetError(f"The people of {name} have been renamed. Predict without --person.")


def _kept_rows(table: Path, results: Mapping[str, Result], former: set[str]) -> Iterator[list[str]]:
    if table.exists():
        others = {as_text(name): [*map(as_text, result.others)] for name, result in results.items()}
        others |= {as_text(name): [] for name in former}
        with table.open(encoding="utf-8", newline="") as file:
            next(rows := csv.reader(file))
            yield from (row for row in rows if row[0] not in others or row[1] in others[row[0]])


def doubts_in(folder: Path) -> list[Interval]:
    """The bouts that the latest call of `predict` asked about, the least clear first."""
    lists = [path for path in folder.glob("doubtful*.csv") if is_ours(path)]
    if not lists:
        return []
    return [
        Interval(
            row.text("recording"),
            row.text("person"),
            row.text("label"),
            row.number("start"),
            row.number("end"),
            row.text("part"),
            row.number("score"),
        )
        for row in read_table(max(lists, key=lambda path: path.stat().st_mtime), ("recording",))
    ]


def tasks_in(record: Mapping[str, Any]) -> dict[str, Task]:
    return {name: Task(name, **task) for name, task in record["tasks"].items()}


def write_tables(
    paths: Mapping[str, Path],
    pages: Iterable[Mapping[str, Any]],
    timeline: pd.DataFrame,
    tasks: Mapping[str, Task],
) -> pd.DataFrame:
    """Write those of the `paths` that follow from the corrected bouts, and return the summary."""
    bouts = [bout for page in pages for bout in bouts_on(page, corrected=True)]
    columns = [*BOUT_COLUMNS, *["checked"] * any(bout.is_checked for bout in bouts)]
    if "bouts.csv" in paths:
        write_csv(paths["bouts.csv"], coding_rows(bouts, columns))
    write_csv(paths["summary.csv"], table_rows(summary := summary_of(timeline, bouts, tasks)))
    write_csv(paths["transitions.csv"], transition_rows(bouts))
    return summary
