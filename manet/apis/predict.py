"""`predict`: from recordings to who did what when."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from manet.coding.elan import write_eaf
from manet.coding.interval import Coding
from manet.engine.launch import choose_device
from manet.errors import ManetError
from manet.evaluation.agreement import RECORD, record_of
from manet.evaluation.timeline import Timeline
from manet.inference.analysis import Analysis
from manet.inference.pipeline import Pipeline
from manet.inference.pose_maker import PoseMaker
from manet.io.files import write_json
from manet.io.guard import replacing, require_all_again, require_untouched
from manet.io.journal import Journal
from manet.recordings.finding import RecordingFiles, find_recordings, for_each_recording
from manet.recordings.recording import Recording
from manet.tasks import notices_of
from manet.visualization.overlay import write_overlay
from manet.visualization.report import recording_data, write_report

TABLES = ("timeline.csv", "bouts.csv", "summary.csv", "report.html", RECORD)


class _Result(NamedTuple):
    timelines: list[Timeline]
    bouts: Coding
    page: dict[str, object]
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
    fps: float | None = None,
    layout: str | None = None,
    estimator: Sequence[str] = ("balanced",),
    device: str | None = None,
    cache_dir: str | Path | None = None,
) -> Analysis:
    """Find who did what when, and return the tables.

    Writes timeline.csv, bouts.csv, summary.csv, report.html and the ELAN files to `out`.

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
        fps, layout, estimator, device, cache_dir: As for `poses`.
    """
    out, recordings = Path(out), find_recordings(inputs, poses)
    if not recordings:
        raise ManetError("Name a video, a folder or poses.")
    suffixes = [".eaf", ".overlay.mp4"] if video else [".eaf"]
    require_untouched(out, [*TABLES, *(r.name + suffix for r in recordings for suffix in suffixes)])
    require_all_again(out, [files.name for files in recordings])
    given = {"smooth": smooth, "shortest": shortest, "peak": peak}
    rules = {name: value for name, value in given.items() if value is not None}
    pipeline = Pipeline(Path(model), first_stage, choose_device(device), window, rules, threshold)
    maker = PoseMaker(out / "poses", fps, layout, estimator, device or "cpu", cache_dir)

    def analyse(files: RecordingFiles) -> _Result:
        return _analyse(pipeline, maker.recording(files), person, out, overlay=video)

    results, failures = for_each_recording(recordings, analyse)
    timelines = [timeline for result in results.values() for timeline in result.timelines]
    bouts = [bout for result in results.values() for bout in result.bouts]
    analysis = Analysis.of(timelines, bouts, pipeline.tasks, failures)
    require_untouched(out, TABLES)  # All or none, so that the tables agree.
    analysis.write(out)
    with replacing(out / RECORD) as record:
        write_json(record, record_of(pipeline.tasks, pipeline.first.step))
    notices = notices_of(pipeline.tasks.values())
    notes = notices + [f"{name} failed: {cause}" for name, cause in failures.items()]
    settings = {"model": str(model), "manet": version("manet"), **pipeline.settings()}
    with replacing(out / "report.html") as report:
        write_report(report, [result.page for result in results.values()], settings, notes)
    if not failures:
        for result in results.values():
            result.journal.remove()
    done = f"People: {len(timelines):,}. Bouts: {len(bouts):,}. Open {out / 'report.html'}."
    print(*notices, done, sep="\n")
    return analysis


def _analyse(
    pipeline: Pipeline, recording: Recording, person: str | int | None, out: Path, overlay: bool
) -> _Result:
    people = [*recording.people] if person is None else [recording.find(str(person))]
    files = pipeline.first.checkpoint.path, recording.video, recording.joints
    journal = Journal(out, *files, recording.names, people, pipeline.window, recording.rate)
    timelines = pipeline.timelines(recording, people, journal)
    bouts = [bout for timeline in timelines for bout in pipeline.bouts(timeline)]
    with replacing(out / f"{recording.name}.eaf") as eaf:
        write_eaf(eaf, bouts, recording.video)
    shown = recording.video
    if overlay:
        with replacing(out / f"{recording.name}.overlay.mp4") as shown:
            write_overlay(shown, recording, people, bouts)
    seconds = recording.playback.times[-1]
    page = recording_data(recording.name, seconds, shown, out, timelines, bouts)
    return _Result(timelines, bouts, page, journal)
