"""`predict`: from recordings to who did what when."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from manet.apis.poses import PoseMaker
from manet.coding.elan import write_eaf
from manet.coding.interval import Event
from manet.datasets.inputs.histograms import SequenceDataset
from manet.datasets.inputs.pixels import ClipDataset
from manet.engine.checkpoint import Checkpoint
from manet.engine.launch import choose_device
from manet.errors import ManetError
from manet.evaluation.bouts import Bouts
from manet.inference.analysis import Analysis
from manet.inference.predictor import Model
from manet.inference.sliding import over_joints, over_pixels, over_sequence
from manet.inference.timeline import Found, Timeline
from manet.io.guard import replacing, require_all_again, require_untouched
from manet.io.journal import Journal
from manet.recordings.finding import Source, each_source, find_sources
from manet.recordings.recording import Recording
from manet.tasks import notices_of
from manet.visualization.overlay import write_overlay
from manet.visualization.report import recording_data, write_report

CLIP_WINDOW, SEQUENCE_WINDOW, LONGEST_WINDOW = 4.0, 30.0, 60.0  # seconds
TABLES = ("timeline.csv", "bouts.csv", "summary.csv", "report.html")


def predict(
    model: str | Path,
    *inputs: str | Path,
    out: str | Path,
    poses: str | Path | None = None,
    person: str | int | None = None,
    video: bool = False,
    window: float | None = None,
    smooth: float | None = None,
    shortest: float | None = None,
    peak: float | None = None,
    threshold: float = 0.5,
    first_stage: str | Path | None = None,
    fps: float | None = None,
    layout: str | None = None,
    estimator: Sequence[str] = ("balanced",),
    device: str | None = None,
    cache_dir: str | Path | None = None,
) -> Analysis:
    """Write the tables, an ELAN file for each recording and the report, and return the tables."""
    out, sources = Path(out), find_sources(inputs, poses)
    if not sources:
        raise ManetError("Name a video, a folder or poses.")
    suffixes = (".eaf", ".overlay.mp4")[: 1 + video]
    require_untouched(out, [*TABLES, *(s.name + suffix for s in sources for suffix in suffixes)])
    require_all_again(out, [source.name for source in sources])
    stages = _stages(Path(model), first_stage, device)
    changes = {"smooth": smooth, "shortest": shortest, "peak": peak}
    rules = Bouts(
        **(stages[0].spec.get("bouts") or {}) | {k: v for k, v in changes.items() if v is not None}
    )
    window = (CLIP_WINDOW, SEQUENCE_WINDOW)[len(stages) - 1] if window is None else window
    if not (
        window >= 0.2 and (window <= LONGEST_WINDOW or len(stages) > 1) and 0 <= threshold <= 1
    ):
        raise ManetError("--window must be from 0.2 to 60 seconds, and --threshold from 0 to 1.")
    maker = PoseMaker(out / "poses", fps, layout, estimator, device or "cpu", cache_dir)
    run = _Run(Path(model), stages, maker, out, person, video, window, rules, threshold)

    results, failures = each_source(sources, run.analyse)
    tasks = {name: task for stage in stages for name, task in stage.tasks.items()}
    timelines = [timeline for result in results.values() for timeline in result.timelines]
    bouts = [bout for result in results.values() for bout in result.bouts]
    analysis = Analysis.of(timelines, bouts, tasks, failures)
    require_untouched(out, TABLES)  # All or none, so that the tables agree.
    analysis.write(out)
    notices = notices_of(tasks.values())
    notes = notices + [f"{name} failed: {cause}" for name, cause in failures.items()]
    with replacing(out / "report.html") as report:
        write_report(report, [result.page for result in results.values()], run.settings(), notes)
    for result in results.values() if not failures else ():
        result.journal.remove()
    print(
        *notices,
        f"People: {len(timelines):,}. Bouts: {len(bouts):,}. Open {out / 'report.html'}.",
        sep="\n",
    )
    return analysis


def _stages(path: Path, first_stage: str | Path | None, device: str | None) -> list[Model]:
    checkpoint, chosen = Checkpoint.read(path), choose_device(device)
    last = Model(checkpoint, chosen)
    if not isinstance(last.dataset, SequenceDataset):
        if first_stage:
            raise ManetError(f"{path} is not a second stage, so it takes no --first-stage.")
        return [last]
    if not (stored := Checkpoint.read(first_stage) if first_stage else checkpoint.first_stage):
        raise ManetError(f"{path} holds no first stage. Name a --first-stage.")
    first = Model(stored, chosen)
    for name, part in last.dataset.parts.items():
        if name not in first.tasks or first.tasks[name].labels != part.labels:
            raise ManetError(
                f"The first stage must have a task {name} with {', '.join(part.labels)}."
            )
    return [first, last]


class _Result(NamedTuple):
    timelines: list[Timeline]
    bouts: list[Found]
    page: dict[str, object]
    journal: Journal


@dataclass(frozen=True)
class _Run:
    model: Path
    stages: list[Model]
    maker: PoseMaker
    out: Path
    person: str | int | None
    overlay: bool
    window: float
    rules: Bouts
    threshold: float

    def analyse(self, source: Source) -> _Result:
        recording = self.maker.recording(source)
        people = [*recording.people] if self.person is None else [recording.find(str(self.person))]
        sources = self.stages[0].path, recording.video, recording.joints
        journal = Journal(self.out, *sources, recording.names, people, self.window)
        timelines = self._timelines(recording, people, journal)
        bouts = [
            bout
            for timeline in timelines
            for stage in self.stages
            for name, task in stage.tasks.items()
            for bout in timeline.bouts(
                task, self.rules, self.threshold, getattr(stage.network.heads[name], "examples", [])
            )
        ]
        bouts.sort(key=lambda bout: (people.index(bout.person), bout.start))
        events = [Event(b.recording, b.label, b.start, b.end, "", b.person, b.part) for b in bouts]
        with replacing(self.out / f"{source.name}.eaf") as eaf:
            write_eaf(eaf, events, recording.video)
        shown = recording.video
        if self.overlay:
            with replacing(self.out / f"{source.name}.overlay.mp4") as shown:
                write_overlay(shown, recording, people, bouts)
        page = recording_data(
            source.name, recording.playback.times[-1], shown, self.out, timelines, bouts
        )
        return _Result(timelines, bouts, page, journal)

    def _timelines(
        self, recording: Recording, people: list[str], journal: Journal
    ) -> list[Timeline]:
        first, *later = self.stages
        window = CLIP_WINDOW if later else self.window
        if isinstance(first.dataset, ClipDataset):
            timelines = over_pixels(first, recording, people, window, journal)
        else:
            timelines = [over_joints(first, recording, person, window) for person in people]
        for timeline in timelines:
            timeline.settle(first.tasks, self.rules)
            for stage in later:
                over_sequence(stage, timeline, self.window)
        return timelines

    def settings(self) -> dict[str, object]:
        found: dict[str, object] = {"model": str(self.model), "manet": version("manet")}
        for number, stage in enumerate(self.stages, 1):
            model, suffix = stage.spec["model"], f", stage {number}" * (len(self.stages) > 1)
            heads = ", ".join(f"{name} ({model['heads'][name]['type']})" for name in stage.tasks)
            found[f"network{suffix}"] = f"{model['backbone']['type']} for {heads}"
            found[f"inputs{suffix}"] = json.dumps(stage.dataset_config)
        rules = {**asdict(self.rules), "threshold": self.threshold, "window": self.window}
        return found | {"bouts": ", ".join(f"{key} {value:g}" for key, value in rules.items())}
