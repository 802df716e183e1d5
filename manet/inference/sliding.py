"""Running a model along a recording: over joints, over pixels, or over a first stage's labels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from tqdm import tqdm

from manet.datasets.inputs.footage import ReadFrames
from manet.datasets.steps import Coded, Steps
from manet.errors import ManetError
from manet.evaluation.bouts import decide
from manet.inference.lesson import person_sample
from manet.inference.predictor import Model
from manet.inference.timeline import Timeline
from manet.io.journal import Journal, join
from manet.recordings.recording import TICKS, Recording
from manet.video.codec import decode
from manet.video.tube import Tube, follow

BLOCK, MARGIN = 300, 10  # Seconds of joints repaired at a time, and on either side of those.
SAVE_EVERY = 8  # windows of pixels


def tile(first: float, last: float, window: float) -> np.ndarray:
    """Edges of equal windows, as near that length as fits."""
    return np.linspace(first, last, max(round((last - first) / window), 1) + 1)


def over_joints(model: Model, recording: Recording, person: str, window: float) -> Timeline:
    """In steps if the model looks around each, as a taught one does; else in windows."""
    whole = person_sample(recording, person)
    assert whole.poses and whole.end is not None
    if getattr(model.dataset, "window", None):
        samples = list(Steps(model.spec.get("step") or Steps.step).of(Coded(whole), {}))
    else:
        ticks = tile(whole.start, whole.end + 1, window * TICKS).round().astype(int).tolist()
        samples = [replace(whole, start=first, end=stop - 1) for first, stop in pairwise(ticks)]
    edges = np.array([*(sample.start for sample in samples), whole.end + 1]) / TICKS
    pieces = []
    for rows in np.split(np.arange(len(samples)), np.flatnonzero(np.diff(edges[:-1] // BLOCK)) + 1):
        span = (edges[[rows[0], rows[-1] + 1]] + (-MARGIN, MARGIN)) * TICKS
        near = whole.poses.between(*span)
        located = model.dataset.locate([replace(samples[i], poses=near) for i in rows])
        seen = np.array([not isinstance(content, ManetError) for content in located])
        pieces.append(
            (rows[seen], model.score(c for c in located if not isinstance(c, ManetError)))
        )
    return _timeline(model, recording, person, edges, pieces)


@dataclass
class _Held:
    """A window of one person's tube, in memory, as a ClipDataset reads footage."""

    tube: Tube
    size: int
    numbers: np.ndarray  # the video's frame at each position
    images: dict[int, np.ndarray]

    @contextmanager
    def open(self) -> Iterator[tuple[int, ReadFrames]]:
        yield len(self.numbers), lambda own: ((i, self.images[self.numbers[i]]) for i in own)


def over_pixels(
    model: Model, recording: Recording, people: Sequence[str], window: float, journal: Journal
) -> list[Timeline]:
    """Decodes the video once, and holds one window of each person at a time."""
    if recording.video is None:
        raise ManetError(f"This model reads pixels, so it needs the video of {recording.name}.")
    times = recording.playback.times
    edges = {person: _frame_edges(recording, person, window) for person in people}
    jobs = sorted(
        (stop, first, person, i)
        for person in people
        for i, (first, stop) in enumerate(pairwise(edges[person].tolist()))
        if _is_seen(recording, person, first, stop)
    )
    waiting = jobs[len(journal) * SAVE_EVERY :]
    starts = sorted(waiting, key=lambda job: -job[1])
    wanted = {number for stop, first, _, _ in waiting for number in range(first, stop)}
    held: dict[Any, _Held] = {}
    done: list[dict[str, np.ndarray]] = []
    for number, image in tqdm(
        decode(recording.video, wanted) if wanted else (), recording.name, len(wanted), disable=None
    ):
        while starts and starts[-1][1] == number:
            job = starts.pop()
            held[job] = _plan(model, recording, job[2], range(job[1], job[0]))
        for own in held.values():
            if number in own.numbers:
                own.images[number] = own.tube.cut(number, image, own.size)
        for job in sorted(job for job in held if job[0] == number + 1):
            done.append(model.score([held.pop(job)]))
            if len(done) == SAVE_EVERY or job == jobs[-1]:
                journal.append(join(done))
                done = []
    scores = journal.joined()
    timelines = []
    for person in people:
        rows = [j for j, job in enumerate(jobs) if job[2] == person]
        piece = (
            np.array([jobs[j][3] for j in rows], int),
            {key: own[rows] for key, own in scores.items()},
        )
        timelines.append(_timeline(model, recording, person, times[edges[person]], [piece]))
    return timelines


def over_sequence(model: Model, timeline: Timeline, window: float) -> None:
    """Add a second stage's scores, which are the same for all the steps of one window."""
    edges = tile(0, len(timeline.edges) - 1, window / timeline.step).round().astype(int)
    classes = {name: decide(timeline.scores[name], -1) for name in model.dataset.parts}
    contents = []
    for first, last in pairwise(timeline.edges[edges]):
        # The first stage's steps need not be the second's.
        moments = np.arange(first, last - 1e-4, model.dataset.step) + 1e-5
        rows = np.searchsorted(timeline.edges, moments, "right") - 1
        contents.append(model.dataset.count({name: own[rows] for name, own in classes.items()}))
    visible = np.max(list(classes.values()), axis=0)[:, None] >= 0
    for name, scores in model.score(contents, batch=1).items():
        timeline.scores[name] = scores.repeat(np.diff(edges), axis=0) * visible


def _frame_edges(recording: Recording, person: str, window: float) -> np.ndarray:
    playback, frames = recording.playback, recording.people[person].frames
    if len(tile(0, playback.times[-1], window)) == 2:  # A short clip is one sample, as in a test.
        return np.array([0, playback.frames])
    seconds = tile(playback.times[frames[0]], playback.times[frames[-1] + 1], window)
    return np.unique([*playback.frame_at(seconds[:-1]), frames[-1] + 1])


def _is_seen(recording: Recording, person: str, first: int, stop: int) -> bool:
    """For a second, or for a quarter of a short window."""
    times, seen = recording.playback.times, recording.people[person].between(first, stop - 1).frames
    return bool(len(seen)) and times[seen[-1] + 1] - times[seen[0]] >= min(
        1, (times[stop] - times[first]) / 4
    )


def _plan(model: Model, recording: Recording, person: str, frames: range) -> _Held:
    playback, settings = recording.playback, model.dataset.tube
    track = recording.people[person].between(frames.start, frames.stop - 1)
    tube = follow(frames, track.frames, *track.bounds(), settings, playback.pixel_aspect)
    numbers, trained = np.array(frames), model.spec["frame_rate"] or playback.fps
    # A data set mixes 24 to 30 fps as they are. Further off, movement would look too slow or fast.
    if not 2 / 3 < playback.fps / trained < 3 / 2:
        numbers = playback.frame_at(
            np.arange(playback.times[frames.start], playback.times[frames.stop], 1 / trained)
        )
    return _Held(tube, settings.size, numbers.clip(frames.start, frames.stop - 1), {})


def _timeline(
    model: Model,
    recording: Recording,
    person: str,
    edges: np.ndarray,
    pieces: list[tuple[np.ndarray, dict[str, np.ndarray]]],
) -> Timeline:
    """From the rows that could be scored, and their outputs."""
    timeline = Timeline(recording.name, person, edges, {})
    for name, task in model.tasks.items():
        shape = (len(edges) - 1, len(task.labels))
        scores, nearest = np.zeros(shape, np.float32), np.full((*shape, 3), -1, np.int32)
        timeline.scores[name] = scores
        for rows, outputs in (piece for piece in pieces if len(piece[0])):
            scores[rows] = outputs[name]
            if f"{name}.examples" in outputs:
                nearest[rows], timeline.examples[name] = outputs[f"{name}.examples"], nearest
    return timeline
