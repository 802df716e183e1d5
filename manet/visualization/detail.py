"""What the page needs of one recording only when it shows it: its clock, joints and curves.

Arrays travel as base64 of little-endian numbers.
"""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from manet.io.files import write_text
from manet.measures.body import COUNT, Body
from manet.measures.registered import all_measures
from manet.measures.signals import RATE, usual
from manet.recordings.recording import Recording

PLOTTED = ("movement", "spread", "sink", "head_drop", "lean")
EVERY = 3  # moments of a measure
MOST_POSES = 120_000  # of one recording. Beyond that, only every n-th is drawn.
UNSEEN, NO_VALUE = -32768, 255


def detail_link(name: str) -> str:
    return f"report_files/{hashlib.sha256(name.encode()).hexdigest()[:16]}.js"


def write_detail(folder: Path, name: str, detail: dict[str, Any]) -> None:
    """As a script, which is all that a page may load from a disk."""
    event = f'new CustomEvent("detail", {{ detail: {json.dumps(detail)} }})'
    write_text(folder / detail_link(name), f"document.currentScript.dispatchEvent({event});\n")


def detail_of(recording: Recording) -> dict[str, Any]:
    playback = recording.playback
    stride = sum(len(track.frames) for track in recording.people.values()) // MOST_POSES + 1
    people, corners = {}, []
    for name, track in recording.people.items():
        joints = track.joints[::stride, :COUNT]
        seen = joints[joints[..., 2] > 0][:, :2]
        corners += (
            [np.quantile(seen[:: len(seen) // 5000 + 1], (0, 1), axis=0)] if len(seen) else []
        )
        people[name] = track.frames[::stride], joints
    box = [0.0, 0.0, *(playback.size or (640, 480))]
    if corners and not playback.size:
        low, high = np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))
        margin = 0.1 * (high - low).max() + 1
        box = [*(low - margin).tolist(), *(high - low + 2 * margin).tolist()]
    return {
        "times": _packed((1e4 * playback.times).round(), "<u4"),
        "aspect": box[2] * playback.pixel_aspect / box[3],
        "people": {
            name: {"frames": _packed(frames, "<u4"), "joints": _packed(_in_box(joints, box), "<i2")}
            for name, (frames, joints) in people.items()
        },
    }


def measure_curves(recording: Recording) -> dict[str, list[dict[str, Any]]]:
    """By person. These take far longer than the rest, so the server sends them afterwards."""
    measures = all_measures()

    def curve(body: Body, name: str) -> dict[str, Any]:
        values = measures[name](body)[::EVERY]
        levels = _curve(values, body.times[0], EVERY / RATE, np.fmax(usual(values, 0.995), 0.1))
        return levels | {"name": name, "unit": vars(measures[name])["unit"]}

    bodies = ((person, Body.of(recording, person)) for person in recording.people)
    return {person: [curve(body, name) for name in PLOTTED] for person, body in bodies}


def scores_by_recording(timeline: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By recording, person and '<part>/<label>', a curve of scores."""
    columns = [name for name in timeline.columns[4:] if "/" in name]
    scores, starts = timeline[columns].to_numpy(float), timeline[["start", "end"]].to_numpy(float)
    found: dict[str, dict[str, Any]] = {}
    for (recording, person), rows in timeline.groupby(["recording", "person"]).indices.items():
        first, last = starts[rows[0]], starts[rows[-1]]
        step = (last[0] - first[0]) / (len(rows) - 1) if len(rows) > 1 else first[1] - first[0]
        found.setdefault(recording, {})[person] = {
            name: _curve(values, first[0], step, 1)
            for name, values in zip(columns, scores[rows].T, strict=True)
        }
    return found


def _in_box(joints: np.ndarray, box: list[float]) -> np.ndarray:
    """In ten-thousandths of the picture's sides."""
    places = (1e4 * (joints[..., :2] - box[:2]) / box[2:]).round().clip(-3e4, 3e4)
    return np.where(joints[..., 2:] > 0, places, UNSEEN)


def _curve(values: np.ndarray, start: float, step: float, top: float) -> dict[str, Any]:
    levels = np.nan_to_num((values / top).clip(0, 1) * (NO_VALUE - 1), nan=NO_VALUE).round()
    return {
        "start": float(start),
        "step": float(step),
        "top": float(top),
        "levels": _packed(levels, "u1"),
    }


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
