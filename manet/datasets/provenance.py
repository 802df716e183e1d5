"""What a model has learned from, so that it is not scored on the same."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from manet.datasets.sample import Sample
from manet.errors import ManetError, first_few
from manet.recordings.recording import Recording

Spans = list[tuple[float, float]]
ExampleNames = dict[tuple[Recording, str], set[str]]  # by recording and person


def examples_in(samples: Sequence[Sample]) -> ExampleNames:
    people: ExampleNames = {}
    for sample in samples:
        if sample.example:
            people.setdefault((sample.recording, sample.person), set()).add(sample.example)
    return people


def taught_from(people: ExampleNames) -> list[dict[str, Any]]:
    """For each person with coded examples, who they are and the seconds of those."""
    return [
        {
            "recording": recording.name,
            "person": person,
            "seconds": round(float(recording.playback.times[-1]), 1),
            "joints": _digest(recording, person),
            "spans": sorted(span for name in names for _, span in _named_spans([name])),
        }
        for (recording, person), names in people.items()
    ]


def taught_spans(
    spec: Mapping[str, Any], example_names: Sequence[str], recording: Recording, person: str
) -> Spans:
    """The examples that a model took from this person in this recording, under whatever name."""
    stem, seconds = recording.name.rpartition("/")[2], recording.playback.times[-1]
    if "taught_from" not in spec:  # The names of a KNN's examples tell almost as much.
        return [span for name, span in _named_spans(example_names) if name == stem]
    digest = _digest(recording, person)
    return [
        (start, end)
        for known in spec["taught_from"]
        # The same recording has other joints once its poses have been made again.
        if known["joints"] == digest
        or (known["recording"].rpartition("/")[2] == stem and abs(known["seconds"] - seconds) < 0.5)
        for start, end in known["spans"]
    ]


def _named_spans(names: Sequence[str]) -> list[tuple[str, tuple[float, float]]]:
    found = (re.fullmatch(r"(.*) ([\d.]+) to ([\d.]+) s", name) for name in names)
    return [(match[1], (float(match[2]), float(match[3]))) for match in found if match]


def _digest(recording: Recording, person: str) -> str:
    joints = recording.people[person].joints[..., :2].round().astype("<i4")
    return hashlib.sha256(joints.tobytes()).hexdigest()[:32]


def check_apart(
    trained: Sequence[Sample], scored: Sequence[Sample], split: str, allow: bool
) -> list[str]:
    """Refuse rows that are scored and trained on alike, and return notes on lesser overlaps."""
    notes = []
    for task in dict.fromkeys(name for sample in scored for name in sample.labels):
        before, rows = ([s for s in side if task in s.labels] for side in (trained, scored))
        identities = {_identity(sample): sample for sample in before}
        # BoME's rows are optional. Its published split is used as it is, with the note below.
        same = [row for row in rows if _identity(row) in identities and not row.optional]
        if same and not allow:
            pairs = [f"{row.origin} and {identities[_identity(row)].origin}" for row in same]
            raise ManetError(
                f"{len(same):,} rows of the {split} split are training rows too: "
                f"{first_few(pairs, 3, '; ')}. Remove them, or set allow_overlap=True."
            )
        groups = {sample.group.casefold() for sample in before}
        videos = {sample.name.casefold() for sample in before}
        if shared := sum(
            row.group.casefold() in groups or row.name.casefold() in videos for row in rows
        ):
            notes.append(f"{shared:,} {task} rows share their group or video with training rows.")
        if before and _has_groups(before) != _has_groups(rows):
            notes.append(
                f"Only one of train and {split} names the groups of its {task} rows, so the same "
                "people may be in both."
            )
    return notes


def _has_groups(samples: Sequence[Sample]) -> bool:
    return any(sample.group != sample.name for sample in samples)


def _identity(sample: Sample) -> tuple[object, ...]:
    key = sample.key
    return (
        key.video.casefold(),
        str(sample.recording.joints).casefold(),
        key.person,
        *key[2:4],
        key.step,
    )
