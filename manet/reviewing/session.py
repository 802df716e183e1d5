"""A study under review: the state that the page shows, and what its buttons do."""

import json
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any, Protocol

from manet.coding.decisions import with_decisions
from manet.coding.interval import NO_CLASS, Coding, Interval
from manet.coding.matching import by_recording
from manet.errors import ManetError
from manet.evaluation.results_record import read_record
from manet.inference.corrected_results import by_people_of, correct_results, edited_bouts
from manet.inference.study import REPORT, TABLES, doubts_in, tasks_in
from manet.inference.summaries import read_timeline
from manet.io.files import write_json
from manet.io.guard import require_replaceable
from manet.io.journal import stamp
from manet.io.rows import plain
from manet.recordings.opening import PoseOptions
from manet.reviewing.coding_file import CodingFile, Decision, Edit
from manet.reviewing.jobs import Jobs, Progress
from manet.reviewing.shelf import Shelved
from manet.visualization.detail import detail_of, measure_curves, scores_by_recording
from manet.visualization.report import bout_rows, bouts_on, read_report

MODEL, CLASSES = "model.pth", ".classes.json"
LONGEST_LABEL = 200
SAVING, RETRY = "Saving the tables", 3.0  # seconds


class Commands(Protocol):
    """The commands' own functions, set up for this study."""

    def teach(self, coding: Path, model: Path, progress: Progress) -> Any: ...

    def predict(self, model: Path, progress: Progress) -> Any: ...


class Results:
    """What a model left in the folder, as it was when this was made."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.report = folder, read_report(folder / REPORT)
        self.pages = {page["name"]: page for page in self.report["recordings"]}
        self.tasks = tasks_in(record) if "tasks" in (record := read_record(folder)) else {}
        self.doubts: dict[tuple[str, str], list[tuple[int, Interval]]] = {}
        for rank, bout in enumerate(doubts_in(folder)):
            self.doubts.setdefault(bout[:2], []).append((rank, bout))
        classes = folder / CLASSES
        self.classes = json.loads(classes.read_bytes()) if classes.exists() else {}

    @cached_property
    def scores(self) -> dict[str, Any]:
        path = self.folder / TABLES[0]
        return scores_by_recording(read_timeline(path)) if self.pages and path.exists() else {}


class Session:
    def __init__(
        self,
        folder: Path,
        shelf: Sequence[Shelved],
        options: PoseOptions,
        commands: Commands,
        notes: Sequence[str],
    ) -> None:
        self.folder, self.shelf, self.options, self.commands = (
            folder,
            list(shelf),
            options,
            commands,
        )
        self.coding, self.results, self.notes = CodingFile(folder), Results(folder), notes
        self.jobs, self.copying, self.lock = Jobs(), Jobs(), RLock()
        self.changes = 0  # of the model and the names
        self.published = ""  # the version that the tables were last asked to follow
        self.published_at = 0.0
        self.in_file: dict[str, Decision] = {}  # the coding's rows as it spells them, by origin

    def status(self) -> dict[str, Any]:
        """A page asks every second. It loads the state again if the `version` is new."""
        version = self._version()
        is_retry_due = SAVING in self.jobs.errors and time.monotonic() > self.published_at + RETRY
        if version != self.published or is_retry_due:
            self.published, self.published_at = version, time.monotonic()
            self.jobs.ask(SAVING, self._publish)
        return {
            "version": version,
            "busy": self.jobs.is_busy or self.copying.is_busy,
            "doing": self.jobs.doing or self.copying.doing,
            "errors": [*(self.jobs.errors | self.copying.errors).values()],
        }

    def state(self, only: int | None = None) -> dict[str, Any]:
        """As the report's data. A faulty coding.csv is named, and the model's bouts are shown."""
        with self.lock:
            notes, results, coded = (
                [*self.notes, *self.results.report.get("notes", ())],
                self.results,
                {},
            )
            try:
                names = [each.files.name for each in self.shelf]
                coded = by_recording(coding := self.coding.read(), names, None)
                self.in_file = {row.origin: Decision.of(row) for row in coding}
                if others := len(coding) - sum(map(len, coded.values())):
                    notes.append(f"{others} rows of {self.coding.path} are of other recordings.")
            except ManetError as error:
                notes.append(f"{error} Nothing can be edited until that is mended.")
            numbers = range(len(self.shelf)) if only is None else [only]
            return {
                "recordings": [self._page(i, coded, notes) for i in numbers],
                "settings": results.report["settings"],
                "notes": notes,
                "labels": list(dict.fromkeys(row.label for row in self.in_file.values())),
                "classes": results.classes,
                "edition": self.changes,
                "version": self._version(),
            }

    def _page(self, number: int, coded: Mapping[str, Coding], notes: list[str]) -> dict[str, Any]:
        shelved, results = self.shelf[number], self.results
        name, people = shelved.files.name, [dict(person) for person in shelved.people]
        page = {
            "name": name,
            "seconds": shelved.seconds,
            "people": people,
            "detail": f"detail/{number}",
        }
        if video := shelved.files.video:
            page |= {"video": f"video/{number}", "file": video.name}
        try:
            decided = by_people_of(page, shelved.names, coded.get(name, []), results.tasks)
        except ManetError as error:
            decided = {}
            notes.append(str(error))
        predicted = {p["name"]: p for p in results.pages.get(name, {}).get("people", ())}
        for person in people:
            own, found = decided.get(person["name"], []), predicted.get(person["name"], {})
            bouts = bouts_on({"name": name, "people": [found]}) if found else []
            person["hidden"] = found.get("hidden", {})
            person["bouts"] = self._rows(bouts, own, results.doubts.get((name, person["name"]), []))
        return page

    def _rows(
        self, bouts: Coding, decided: Coding, doubts: Sequence[tuple[int, Interval]]
    ) -> list[list[Any]]:
        """The report's rows, each with its state, its place in the queue, and its coded row."""
        ranks, found = {bout[2:5]: rank for rank, bout in doubts}, {bout[2:5] for bout in bouts}
        missed = with_decisions([bout for _, bout in doubts if bout[2:5] not in found], decided)
        groups = {
            "": with_decisions(bouts, decided),
            "missed": [bout for bout in missed if not bout.is_checked],
            "rejected": [row for row in decided if row.is_rejected],
            "blank": [
                row for row in decided if plain(row.label) in NO_CLASS and not row.is_rejected
            ],
        }
        return [
            [*row, state, ranks.get(bout[2:5]), self.in_file.get(bout.origin)]
            for state, group in groups.items()
            for bout, row in zip(group, bout_rows(group), strict=True)
        ]

    def detail(self, number: int) -> dict[str, Any]:
        shelved = self.shelf[number]
        scores = self.results.scores.get(shelved.files.name, {})
        return detail_of(shelved.open(self.options)) | {"scores": scores}

    def measures(self, number: int) -> dict[str, Any]:
        return {"measures": measure_curves(self.shelf[number].open(self.options))}

    def edit(self, number: int, edit: Edit) -> dict[str, Any]:
        for new in edit.add:
            is_timed = 0 <= new.start < new.end <= self.shelf[number].seconds + 1
            if not (
                is_timed
                and 0 < len(new.label) <= LONGEST_LABEL
                and len(new.label.splitlines()) == 1
            ):
                raise ManetError("A bout needs a label of one line, and an end after its start.")
        with self.lock:
            before = self._version()
            undo = self.coding.edit(edit)
            return {"undo": undo._asdict(), "before": before, **self.state(number)}

    def rename(self, number: int, names: Mapping[int, str]) -> None:
        with self.lock:
            self.shelf[number] = self.shelf[number].renamed(names, self.options)
            self.changes += 1
        if (self.folder / MODEL).exists():
            self.jobs.ask("Predicting under the new names", self._predict)

    def teach(self) -> None:
        self.jobs.errors.pop("Teaching", None)
        self.jobs.ask("Teaching", self._teach)

    def make_copy(self, number: int) -> None:
        shelved = self.shelf[number]
        title = f"Copying {shelved.files.name}"
        self.copying.ask(title, lambda say: shelved.write_copy(self.folder, self.options, say))

    def close(self) -> None:
        self.status()
        self.jobs.finish(seconds=10)

    def _version(self) -> str:
        path = self.coding.path
        return f"{stamp(path) if path.exists() else ''} {self.changes}"

    def _teach(self, progress: Progress) -> None:
        coding, names = self.coding.read(), [each.files.name for each in self.shelf]
        if all(row.is_rejected for row in coding):
            raise ManetError("Code a few examples first: about six of each behaviour.")
        by_recording(
            coding, names, "{} is not under review. Add it to the command, or remove its rows."
        )
        require_replaceable(self.folder / name for name in edited_bouts(self.folder, names))
        taught = self.commands.teach(self.coding.path, self.folder / MODEL, progress)
        classes = {"version": 1, "accuracy": taught.accuracy, "suspects": taught.suspects}
        write_json(self.folder / CLASSES, classes)
        self._predict(progress)

    def _predict(self, progress: Progress) -> None:
        self.commands.predict(self.folder / MODEL, progress)
        self._publish(progress)
        results = Results(self.folder)
        with self.lock:
            self.results, self.changes = results, self.changes + 1

    def _publish(self, progress: Progress) -> None:
        if (self.folder / REPORT).exists():
            self.coding.read()  # It catches up with the log.
            codings = [self.coding.path] if self.coding.path.exists() else []
            correct_results(self.folder, codings, None, heed_edits=False)
