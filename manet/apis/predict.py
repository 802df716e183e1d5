"""`predict`: from recordings to who did what when."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import NamedTuple

from manet.coding.interval import Coding
from manet.engine.launch import choose_device
from manet.errors import ManetError
from manet.evaluation.timeline import Findings, Timeline
from manet.inference.analysis import Analysis
from manet.inference.pipeline import Pipeline
from manet.inference.pose_maker import PoseMaker
from manet.inference.study import REPORT, Result, Study
from manet.inference.taught import TaughtPredictor
from manet.io.guard import replacing
from manet.io.journal import Journal
from manet.recordings.finding import RecordingFiles, find_recordings
from manet.recordings.opening import PoseOptions
from manet.recordings.recording import Recording
from manet.tasks import notices_of
from manet.visualization.detail import detail_of, measure_curves
from manet.visualization.overlay import write_overlay
from manet.visualization.report import recording_data


class _Analysed(NamedTuple):
    findings: list[Findings]
    result: Result
    journal: Journal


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
    features: str | Path | Sequence[str | Path] = (),
    fps: float | None = None,
    layout: str | None = None,
    size: str | None = None,
    orientation: str = "upright",
    estimator: Sequence[str] = ("balanced",),
    device: str | None = None,
    cache_dir: str | Path | None = None,
    progress: Callable[[str], object] = str,
) -> Analysis:
    """Find who did what when, and return the tables.

    Writes timeline.csv, bouts.csv, summary.csv, transitions.csv, report.html and the ELAN files
    to `out`. Rows of other recordings and people there stay; the returned tables lack them.

    Args:
        model: A checkpoint or a taught model.
        inputs: Videos, poses, or folders of those.
        poses: The videos' poses, or their folder. Without them, they are estimated.
        person: Only this id or name.
        video: Also write each video with its skeletons and labels.
        window: Seconds in a sample, for a model of clips or a second stage.
        smooth, shortest, peak: In place of the model's rules for bouts.
        threshold: The score above which a multi-label class makes a bout.
        first_stage: For a second stage that does not hold its own.
        features: The file of a stream of stored features. With several, each is 'NAME=FILE'.
        fps, layout, size, orientation, estimator, device, cache_dir: As for `poses`.
        progress: Is told each step as it begins.
    """
    if not (inputs or poses):
        raise ManetError("Name a video, a folder or poses.")
    out, options = Path(out), PoseOptions(fps, layout, size, orientation)
    recordings = find_recordings(inputs, poses, out)
    given = {"smooth": smooth, "shortest": shortest, "peak": peak}
    rules = {name: value for name, value in given.items() if value is not None}
    pipeline = Pipeline(Path(model), first_stage, choose_device(device), window, rules, threshold)
    pipeline.read_features([features] if isinstance(features, str | Path) else features)
    maker = PoseMaker(out / "poses", options, estimator, device or "cpu", cache_dir)
    settings = {"model": str(model), "manet": version("manet"), **pipeline.settings()}
    study = Study(out, settings, pipeline.record())
    suffixes = [".eaf", ".overlay.mp4"] if video else [".eaf"]
    recordings = study.claim(recordings, suffixes, whole=person is None)

    numbers = count(1)

    def analyse(files: RecordingFiles) -> _Analysed:
        progress(f"Predicting recording {next(numbers)} of {len(recordings)}")
        return _analyse(pipeline, maker.recording(files), person, out, overlay=video)

    # A network's own operators use every core. A taught model's are too small for that.
    workers = "threads" if isinstance(pipeline.first, TaughtPredictor) else None
    done, failures = maker.for_each(recordings, analyse, workers)
    findings = [findings for found in done.values() for findings in found.findings]
    timelines, bouts = _joined(findings)
    analysis = Analysis.of(timelines, bouts, pipeline.tasks, failures)
    notices = notices_of(pipeline.tasks.values())
    if done:
        study.add({name: found.result for name, found in done.items()}, analysis, notices)
        study.ask([doubt for own in findings for doubt in own.doubts])
        counts = f"People: {len(timelines):,}. Bouts: {len(bouts):,}. Open {out / REPORT}."
        print(*notices, counts, sep="\n")
    if not failures:
        for found in done.values():
            found.journal.remove()
    return analysis


def _analyse(
    pipeline: Pipeline, recording: Recording, person: str | int | None, out: Path, overlay: bool
) -> _Analysed:
    people = [*recording.people] if person is None else [recording.find(str(person))]
    files = (
        pipeline.first.checkpoint.path,
        recording.video,
        recording.joints,
        *pipeline.feature_files,
    )
    journal = Journal(out, *files, recording.names, people, pipeline.window, recording.rate)
    timelines, bouts = _joined(findings := pipeline.findings(recording, people, journal))
    if not people:
        print(f"Nobody is in {recording.name}, so it has no rows.")
    shown = recording.video
    if overlay:
        with replacing(shown := out / f"{recording.name}.overlay.mp4") as scratch:
            write_overlay(scratch, recording, people, bouts)
    start, end = recording.playback.times[[0, -1]].tolist()
    facts: dict[str, object] = {
        "start": start,
        "end": end,
        "is_exact": bool(recording.video),
        "names": recording.names,
    }
    facts["taught"] = {name: pipeline.taught_spans(recording, name) for name in recording.people}
    page = recording_data(recording.name, end, shown, out, timelines, bouts)
    others = [name for name in recording.people if name not in people]
    detail = detail_of(recording) | {"measures": measure_curves(recording)}
    return _Analysed(findings, Result(recording.video, page, facts, detail, others), journal)


def _joined(findings: Sequence[Findings]) -> tuple[list[Timeline], Coding]:
    return [own.timeline for own in findings], [bout for own in findings for bout in own.bouts]
