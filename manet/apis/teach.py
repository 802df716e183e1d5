"""`teach`: learn to find the classes of a coding."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from manet.coding.formats import read_coding
from manet.coding.matching import by_recording
from manet.datasets.provenance import taught_from
from manet.datasets.readers.intervals import Intervals
from manet.datasets.steps import Person, example_name
from manet.engine.checkpoint import Checkpoint
from manet.engine.config import load_config, tasks_of
from manet.errors import ManetError, first_few
from manet.inference.corrections import deleted_bouts, merged
from manet.recordings.finding import RecordingFiles, find_recordings
from manet.recordings.opening import PoseOptions, open_recording
from manet.spotting.classes import lessons_of, step_for, tasks_of_coding
from manet.spotting.detector import Detector, Spotter
from manet.spotting.learning import learn
from manet.spotting.lesson import NO_LABEL, Example, Lesson
from manet.spotting.movement import Movement
from manet.tasks import BACKGROUND, Task

MOST_UNCODED = 4 * 3600  # seconds
SEED = 0


@dataclass(frozen=True)
class Taught:
    path: Path
    # By '<part>/<label>', the percentage of examples that are found when left out.
    accuracy: dict[str, float]
    suspects: list[str]  # a sentence for each example that looks like another class


def teach(
    coding: str | Path,
    *corrections: str | Path,
    out: str | Path,
    poses: str | Path | None = None,
    fps: float | None = None,
    layout: str | None = None,
    size: str | None = None,
    orientation: str = "upright",
    tiers: Sequence[str] = (),
    recording: str | None = None,
    coder: str | None = None,
    complete: bool = False,
) -> Taught:
    """Learn the coded classes, print how well each is found, and save the model.

    Args:
        coding: A table, a file of ELAN, BORIS or Datavyu, or a folder of those.
        corrections: Further codings, such as a doubtful.csv with verdicts or a corrected bouts.csv.
        out: The checkpoint to write. Only a taught model is replaced.
        poses: The recordings' joints, or their folder. By default they lie beside the coding.
            Recordings there that are not coded are learned from too.
        fps, layout, size, orientation: As for `poses`.
        tiers: The ELAN tiers, Datavyu's columns or a table's column that hold the first coding.
        recording: The recording, where that names none. Or part of the name of the one to use,
            where it has several.
        coder: Part of the name of the coder, observation, sheet or file to use, where several
            cover the same time.
        complete: Whatever is not coded in a coded recording is background.
    """
    coding, out = Path(coding), Path(out)
    place = Path(poses or (coding if coding.is_dir() else coding.parent))
    files = {found.name: found for found in find_recordings([place], quiet=True) if found.poses}
    reader = Intervals(
        fps=fps,
        layout=layout,
        size=size,
        orientation=orientation,
        tiers=tiers,
        recording=recording,
        coder=coder,
    )
    return teach_from([coding, *map(Path, corrections)], files, place, out, reader, complete)


def teach_from(
    paths: Sequence[Path],
    files: Mapping[str, RecordingFiles],
    place: Path,
    out: Path,
    first: Intervals,
    complete: bool = False,
    progress: Callable[[str], object] = str,
) -> Taught:
    """`teach`, with the recordings found at `place`, and the reader of the `first` coding."""
    _require_replaceable(out)
    (coding, *corrections), later = paths, replace(first, tiers=(), recording=None, coder=None)
    progress("Reading the examples")
    codings = [_coded_people(first, coding, place, files)]
    codings += [_coded_people(later, path, place, files) for path in corrections]
    people = merged(codings)
    fully_coded = {(person.recording.name, person.name) for person in codings[0] if complete}
    tasks = tasks_of_coding(people, tasks_of(load_config("body_language/stage1")))
    step = step_for(people)
    if place.is_dir():
        people += _uncoded_people(files, people, first.pose_options)
    people.sort(key=lambda person: person.recording.name)
    movements = [Movement.of(person, step) for person in people]

    lessons = [
        lesson
        for task in tasks.values()
        for lesson in lessons_of(people, movements, task, step, fully_coded)
    ]
    if not lessons:
        raise ManetError(f"No example in {coding} shows its part of the body.")
    progress(f"Learning from {sum(len(lesson.examples) for lesson in lessons):,} examples")
    detectors, verdicts = zip(*(learn(lesson, SEED) for lesson in lessons), strict=True)
    model = _spotter(tasks, step, detectors)
    examples = {(p.recording, p.name): {*map(example_name, p.coding)} for p in people if p.coding}
    spec = {"model": model.config(), "step": step, "taught_from": taught_from(examples)}
    accuracy, suspects = _report(lessons, detectors, verdicts)
    Checkpoint(out, spec, model.state_dict(), {"seed": SEED, "epoch": 1, "taught": True}).write()
    print(f"Wrote {out}.")
    return Taught(out, accuracy, suspects)


def _spotter(tasks: Mapping[str, Task], step: float, detectors: Sequence[Detector]) -> Spotter:
    """With the labels that a detector has learned."""
    learned = {(d.embedding.part, rules.label) for d in detectors for rules in d.rules}
    labels: dict[str, list[str]] = {}
    for part, task in tasks.items():
        for label in task.labels[1:]:
            if (part, label) in learned:
                labels.setdefault(part, [BACKGROUND]).append(label)
            else:
                print(f"{part}/{label} is not taught: no example shows that part of the body.")
    model = Spotter(labels, step, [])
    model.detectors.extend(detectors)
    return model


def _require_replaceable(out: Path) -> None:
    """Teaching again takes seconds, so a taught model may be replaced. Nothing else may."""
    with suppress(ManetError):
        if not out.exists() or Checkpoint.read(out).progress.get("taught"):
            return
    raise ManetError(f"{out} exists, and is not a taught model. Choose another --out.")


def _coded_people(
    reader: Intervals, path: Path, poses: Path, files: Mapping[str, RecordingFiles]
) -> list[Person]:
    coding = read_coding(path, reader.selection, with_rejected=True)
    if deleted := list(deleted_bouts(path, coding)):
        print(f"{path}: {len(deleted):,} bouts were deleted or relabelled, and count as rejected.")
    if poses.is_file() and len(names := {Path(row.recording).name for row in coding}) == 1:
        files = {name: found._replace(name=name) for name in names for found in files.values()}
    absent = (
        f"{poses} has no poses for {{}}. Make them with `manet poses`, and name their folder with "
        "--poses. If the coding is of another recording, name that with --recording."
    )
    paths = {name: found.poses for name, found in files.items() if found.poses}
    coded = by_recording(coding + deleted, files, absent, paths)
    return list(reader.people(path, coded, files, "train"))


def _uncoded_people(
    files: Mapping[str, RecordingFiles], coded: Sequence[Person], options: PoseOptions
) -> Iterator[Person]:
    """Everybody else, from recordings in a random order until there are enough."""
    known = {(person.recording.name, person.name) for person in coded}
    opened = {person.recording.name: person.recording for person in coded}
    seconds, faults = 0.0, []
    for name in np.random.default_rng(SEED).permutation(sorted(files)).tolist():
        if seconds >= MOST_UNCODED:
            break
        try:
            found = opened.get(name) or open_recording(files[name], options)
            people = [Person(found, own) for own in found.people if (name, own) not in known]
        except ManetError as error:
            faults.append(str(error))
            continue
        seconds += sum(np.ptp(person.presence()) for person in people)
        yield from people
    if faults:
        print(f"Uncoded, and not learned from: {first_few(faults, 3, ' ')}", file=sys.stderr)
    print(f"Learning also from {seconds / 60:,.0f} minutes of people who are not coded.")


def _report(
    lessons: Sequence[Lesson],
    detectors: Sequence[Detector],
    verdicts: Sequence[Mapping[Example, int]],
) -> tuple[dict[str, float], list[str]]:
    accuracy, suspects = {}, []
    lines = [f"{'class':<32}examples  rejected  found when left out  kind     needs"]
    for lesson, detector, own in zip(lessons, detectors, verdicts, strict=True):
        counts = Counter((example.label, example.is_rejected) for example in lesson.examples)
        for label, rules in enumerate(detector.rules):
            title, figure = f"{lesson.part}/{rules.label}", "too few to tell"
            if hits := [found == label for example, found in own.items() if example.label == label]:
                accuracy[title] = 100 * sum(hits) / len(hits)
                figure = f"{accuracy[title]:.0f}%"
            numbers = f"{counts[label, False]:8}{counts[label, True]:10}"
            kind = "held" if rules.is_held else "gesture"
            lines.append(f"{title:<32}{numbers}  {figure:<21}{kind:<9}{', '.join(rules.limbs)}")
        suspects += [
            f"{example.name} is coded {lesson.labels[example.label]}, but looks like "
            f"{lesson.labels[found]}."
            for example, found in own.items()
            if found not in (example.label, NO_LABEL)
        ]
    print(*lines, first_few(suspects, 20, "\n"), sep="\n")
    return accuracy, suspects
